"""Options and checks that several commands share."""

import argparse
import math
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path

from gaugelet.errors import InputError, printable


def deferred(module: str, function: str = "run") -> Callable[[argparse.Namespace], int]:
    """A command's work, imported only when it runs, so that `--help` stays quick."""
    return lambda options: getattr(import_module(module), function)(options)


def positive(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above zero")
    return number


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--decimal",
        choices=["point", "comma"],
        help="the decimal mark, where a file leaves it open",
    )


def add_profile_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="x_mm,z_mm points")
    add_reading_options(parser)
    parser.add_argument(
        "--match-within",
        type=positive,
        metavar="MM",
        help="match heads by travel (y_mm) this close, instead of by profile number",
    )
    parser.add_argument(
        "--no-tilt", action="store_true", help="the bar sways without tilting: do not correct"
    )


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--imu", type=Path, required=True, help="t_s,gx_rad_s,gy_rad_s,gz_rad_s")
    parser.add_argument(
        "--vision",
        type=Path,
        required=True,
        help="t_s and qw,qx,qy,qz or three angles[,distance_m]",
    )
    add_reading_options(parser)


def refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is already an input or output of this command")
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        taken.add(path.resolve())


def say(line: str) -> None:
    print(printable(line), flush=True)


def say_assumed(assumed: list[str]) -> None:
    if assumed:
        say(f"Assumed: {'; '.join(dict.fromkeys(assumed))}.")
