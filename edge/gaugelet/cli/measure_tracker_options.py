"""The options of `gaugelet measure tracker`, apart from it so that `--help` stays quick."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gaugelet.cli.options import add_reading_options

if TYPE_CHECKING:
    from gaugelet.gauges.tracker.settings import Instrument

_INSTRUMENT = {"range_error_um": 10, "range_error_um_per_m": 0.4, "angle_error_arcsec": 1}


def add_instrument_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the instrument's standard uncertainties")
    for name, usual in _INSTRUMENT.items():
        group.add_argument(
            f"--{name.replace('_', '-')}", type=float, metavar="U", help=f"({usual})"
        )


def instrument_from(options: argparse.Namespace) -> "Instrument":
    from gaugelet.gauges.tracker.settings import Instrument

    given = {name: getattr(options, name) for name in _INSTRUMENT}
    return Instrument(**{name: value for name, value in given.items() if value is not None})


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: gaugelet measure tracker seen.csv --reference known.csv --out R.csv"
    add = parser.add_argument
    add("file", type=Path, metavar="MEASURED.csv", help="name,x_mm,y_mm,z_mm, or polar")
    add(
        "--reference", type=Path, required=True, metavar="REFERENCE.csv", help="name,x_mm,y_mm,z_mm"
    )
    add("--out", type=Path, metavar="R.csv", help="a row per measured point")
    add("--pose", type=Path, metavar="POSE.csv", help="the instrument's position and rotation")
    add("--method", choices=["default", "paper"], default="default")
    add(
        "--azimuth",
        choices=["clockwise", "counterclockwise"],
        help="of polar points, seen from above, where the references leave it open",
    )
    add(
        "--instrument-at",
        type=float,
        nargs=3,
        metavar=("X", "Y", "Z"),
        help="in mm, where it stood in the frame of Cartesian points (0 0 0)",
    )
    add_reading_options(parser)
    add_instrument_options(parser)
    add = parser.add_argument_group("the references' errors").add_argument
    add("--reference-error-um", type=float, default=0.0, metavar="U", help="of each coordinate (0)")
    add(
        "--reference-is-station",
        action="store_true",
        help="REFERENCE.csv is what a like instrument measured from its own origin",
    )
    add = parser.add_argument_group("temperature").add_argument
    add("--scale", action="store_true", help="fit a scale as well")
    add("--temperature", type=float, metavar="C", help="of the part: results are then for 20 °C")
    add(
        "--expansion", type=float, metavar="PPM_PER_K", help="of the part: steel 11.5, aluminium 23"
    )
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    from gaugelet.cli.measure_tracker import run

    return run(options)
