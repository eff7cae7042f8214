"""The options of `gaugelet sim throw`."""

from pathlib import Path
from typing import Any

from gaugelet.cli.options import add_reading_options, deferred, positive
from gaugelet_sim.cli.faults import add_fault_option

FAULTS = ["dropouts", "lost-frames", "jitter", "strays", "swaps"]


def configure(sources: Any) -> None:
    parser = sources.add_parser(
        "throw",
        help="a ball thrown past a tracking system, or recorded flights",
        epilog="example: gaugelet sim throw --thrower LPT --fault dropouts --station station.toml",
    )
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE.csv", help="write flights; serve no port")
    add("--truth", type=Path, metavar="FILE.csv", help="with --out, also their true positions")
    add("--throws", type=int, help="how many (endless; ten with --out)")
    add("--seconds", type=positive, default=0.5, help="of each flight, with --out (0.5)")
    add_fault_option(parser, FAULTS)
    add("--seed", type=int, default=0)
    add = parser.add_argument_group("the throws and the tracker").add_argument
    add("--thrower", type=str.upper, choices=["HPT", "HPA", "LPT"], default="HPT", help="(HPT)")
    add("--spin", type=float, default=0.0, metavar="REV_S", help="backspin (0)")
    add("--wind", type=float, default=0.0, metavar="M_S", help="from the side (0)")
    add("--wobble", type=float, default=0.0, metavar="M", help="of the marker from the centre (0)")
    add("--floor", type=float, metavar="M", help="a height, 0 or below, at which the ball bounces")
    add("--noise", type=float, default=0.01, metavar="M", help="on each axis (0.01)")
    add("--rate", type=positive, default=100.0, help="frames a second (100)")
    add = parser.add_argument_group("the port").add_argument
    add("--play", type=Path, metavar="TRACKS.csv", help="send these recorded flights instead")
    add("--loop", action="store_true", help="start them again at the end")
    add("--pty", action="store_true", help="stream over a pty instead of TCP")
    add("--speed", type=positive, default=1.0, help="times real time (1)")
    add("--station", type=Path, help="write a station file for the port")
    add("--model", type=Path, help="for the station file (none)")
    add_reading_options(parser)
    parser.set_defaults(run=deferred("gaugelet_sim.cli.sim_throw", "simulate"))
