"""Show the rates, losses and latency of the stations that run on this machine."""

import argparse
from pathlib import Path

from gaugelet.cli.options import deferred


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: gaugelet status. Exit status 1 if anything has a problem."
    parser.add_argument("station", nargs="?", type=Path, help="only the one with this station file")
    parser.add_argument("--json", action="store_true", help="an object per station, for programs")
    parser.set_defaults(run=deferred("gaugelet.cli.status_run"))
