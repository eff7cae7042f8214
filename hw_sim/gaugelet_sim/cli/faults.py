"""The --fault option of every simulation."""

import argparse
from collections.abc import Sequence
from typing import Any

PORT_FAULTS = ["stray-bytes", "cut-frames", "stalls", "silence", "unplug"]


class _Sorted(argparse.Action):
    def __call__(self, _: Any, options: argparse.Namespace, fault: Any, __: Any = None) -> None:
        name = "port_faults" if fault in PORT_FAULTS else "fault"
        setattr(options, name, [*getattr(options, name), fault])


def add_fault_option(parser: argparse.ArgumentParser, own: Sequence[str] = ()) -> None:
    """The device's `own` faults go to `fault`, and those of its port to `port_faults`."""
    parser.add_argument(
        "--fault", choices=[*own, *PORT_FAULTS], action=_Sorted, help="may be repeated"
    )
    parser.set_defaults(fault=[], port_faults=[])
