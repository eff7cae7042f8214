"""The disk cache of compiled kernels.

Numba's own cache goes stale when a function called from another file changes, raises on a torn
file, and needs a writable folder at import. This one is keyed by all kernel sources, checksums
each entry, and can only ever cost a recompilation. It is attached to our functions alone.
"""

import hashlib
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.compiler import CompileResult

from gaugelet.files import replacing

_PACKAGE = Path(__file__).parent.parent
_KERNEL_SOURCES = ("records/*.py", "kernels/**/*.py", "gauges/**/*.py")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def build_name() -> str:
    """Changes whenever a compiled kernel could."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {np.__version__}".encode())
    for pattern in _KERNEL_SOURCES:
        for source in sorted(_PACKAGE.glob(pattern)):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@cache
def cache_folder() -> Path | None:
    """This build's folder in the first place that is ours alone: entries are executable code."""
    places = (
        Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir(), "gaugelet"),
        Path(tempfile.gettempdir(), f"gaugelet-{os.getuid()}"),
    )
    for place in places:
        with suppress(OSError):
            place.mkdir(mode=0o700, parents=True, exist_ok=True)
            about = place.lstat()
            if about.st_uid == os.getuid() and not about.st_mode & 0o022:
                folder = place / build_name()
                folder.mkdir(exist_ok=True)
                if os.access(folder, os.W_OK):
                    return folder
    return None


@cache
def _announce_compiling() -> None:
    logging.getLogger("gaugelet").info(
        "Compiling kernels for this machine; later starts skip this."
    )


class KernelCache:
    """The interface of numba.core.caching.Cache, with one file per signature and processor."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__name__
        self._identity = f"{function.__module__}.{function.__qualname__}"
        if not (folder := Path(function.__code__.co_filename).parent).is_relative_to(_PACKAGE):
            # A host tool's kernel, which may call ours and those in its own folder.
            sources = b"".join(source.read_bytes() for source in sorted(folder.glob("*.py")))
            self._identity += hashlib.sha256(sources).hexdigest()

    @property
    def cache_path(self) -> Path | None:
        return cache_folder()

    def _entry(self, signature: Any, codegen: Any) -> Path | None:
        key = hashlib.sha256(f"{self._identity}{signature}{codegen.magic_tuple()}".encode())
        return self.cache_path and self.cache_path / f"{self._name}-{key.hexdigest()[:16]}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if entry := self._entry(signature, context.codegen()):
            with suppress(OSError):
                stored = entry.read_bytes()
                checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if hashlib.sha256(payload).digest() == checksum:
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        entry = self._entry(signature, compiled.codegen)
        if entry and not compiled.library.has_dynamic_globals:
            payload = serialize.dumps(compiled._reduce())
            with suppress(OSError), replacing(entry) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
