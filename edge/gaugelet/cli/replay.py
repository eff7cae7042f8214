"""Put a recording through the same code that measured it."""

import argparse
from pathlib import Path

from gaugelet.cli.options import deferred


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: gaugelet replay recording --out R.csv"
    parser.add_argument("recording", nargs="+", type=Path, metavar="DIR|FILE")
    parser.add_argument("--out", type=Path, metavar="R.csv", help="as the live gauge's csv")
    parser.add_argument("--station", type=Path, help="measure again by this station file")
    parser.add_argument("--gauge", help="whose rows to write, if there are several")
    parser.add_argument("--rows", metavar="KIND", help="such as bars, instead of the main ones")
    parser.set_defaults(run=deferred("gaugelet.cli.replay_run"))
