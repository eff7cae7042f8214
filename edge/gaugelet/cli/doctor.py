"""List the serial ports, say what is on each, and explain what would keep a station from it."""

import argparse

from gaugelet.cli.options import deferred, positive


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "example: gaugelet doctor. It never writes to a port; exit status 1 on a problem."
    )
    parser.add_argument("ports", nargs="*", metavar="PORT", help="instead of all that are found")
    parser.add_argument("--baud", type=int, nargs="+", help="instead of the usual rates")
    parser.add_argument(
        "--seconds", type=positive, default=1.2, help="to listen at each rate (1.2)"
    )
    parser.set_defaults(run=deferred("gaugelet.cli.doctor_run"))
