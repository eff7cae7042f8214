"""Run a real station against simulated sensors."""

import argparse
from importlib import import_module
from pathlib import Path

from gaugelet.cli.options import positive


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: gaugelet demo bar --seconds 10 --out results.csv"
    parser.add_argument("gauge", choices=["arm", "attitude", "bar", "throw", "tracker"])
    parser.add_argument("--seconds", type=positive, default=20.0, help="from being ready (20)")
    parser.add_argument("--out", type=Path, metavar="R.csv", help="keep the results")
    parser.add_argument("--record", type=Path, metavar="DIR", help="for `gaugelet replay`")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    return import_module(f"gaugelet_sim.{options.gauge}.demo").DEMO.run(
        options.seconds, options.out, options.record
    )
