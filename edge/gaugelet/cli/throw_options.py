"""The options of `gaugelet measure throw`."""

import argparse
from pathlib import Path
from typing import Any

from gaugelet.cli.options import add_reading_options, positive

UPS = ["x", "y", "z", "-x", "-y", "-z"]


def configure(gauges: Any) -> None:
    parser = gauges.add_parser(
        "throw",
        help="where a flying object will be, from its track so far",
        epilog="example: gaugelet measure throw tracks.csv --model model --out R.csv",
    )
    parser.add_argument(
        "file",
        type=Path,
        metavar="TRACKS.csv",
        help="throw,t_s,x_m,y_m,z_m; without `throw`, releases and landings are found",
    )
    parser.add_argument("--model", type=Path, help="from `gaugelet train throw`; or physics alone")
    parser.add_argument("--out", type=Path, metavar="R.csv", help="a row per sample")
    parser.add_argument("--throws", type=Path, metavar="THROWS.csv", help="a row per throw")
    parser.add_argument(
        "--horizon", type=positive, metavar="S", help="how far ahead (the model's, or 0.3)"
    )
    parser.add_argument("--up", choices=UPS, help="the vertical axis (the model's, or z)")
    parser.add_argument("--method", choices=["default", "paper"], help="check the model is of it")
    parser.add_argument(
        "--predictor", choices=["joint", "per-axis"], help="of the paper's (the better in training)"
    )
    add_reading_options(parser)
    catch = parser.add_argument_group(
        "catch plane", "With --reach, exit status 1 unless every throw crosses within it."
    )
    three: dict[str, Any] = {"type": float, "nargs": 3, "metavar": ("X", "Y", "Z")}
    catch.add_argument("--catch-point", **three, help="the gripper's home, in m")
    catch.add_argument("--catch-normal", **three, help="of the plane through it (up)")
    catch.add_argument("--reach", type=positive, metavar="M", help="from the home")
    catch.add_argument("--grip", type=positive, metavar="M", help="the largest miss caught (0.05)")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    from gaugelet.cli.measure_throw import run

    return run(options)
