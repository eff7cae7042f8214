"""Commands that need more than the device has."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec

from gaugelet.cli.options import deferred
from gaugelet.errors import InputError

_LIBRARIES = ("scipy", "jax", "optax", "trimesh")


def on_a_host(module: str, job: str) -> Callable[[argparse.Namespace], int]:
    def run(options: argparse.Namespace) -> int:
        if not all(map(find_spec, _LIBRARIES)):
            raise InputError(f'{job} needs the host tools: pip install ".[host]"')
        return deferred(module)(options)

    return run
