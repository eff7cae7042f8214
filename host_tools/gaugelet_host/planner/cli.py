"""Plan a laser tracker's reference points."""

import argparse
from collections.abc import Callable
from pathlib import Path

from gaugelet.cli.measure_tracker_options import add_instrument_options
from gaugelet.cli.options import add_reading_options, positive
from gaugelet_host.extras import on_a_host


def _whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {least} to {most}"
            )
        return int(text)

    return parse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: gaugelet plan scene.toml --points 14 --out plan"
    parser.add_argument("scene", type=Path, metavar="SCENE.toml")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder")
    parser.add_argument(
        "--points", type=_whole(3, 200), metavar="N", help="for each station (chosen from 4 up)"
    )
    parser.add_argument(
        "--uncertainty", type=positive, metavar="UM", help="the u required at every target, in µm"
    )
    parser.add_argument("--method", choices=["default", "paper"], default="default")
    add_reading_options(parser)
    paper = parser.add_argument_group("with --method paper")
    paper.add_argument("--model", type=Path, help="from `gaugelet train tracker`")
    paper.add_argument("--population", type=_whole(10, 1_000_000), metavar="N", help="(50000)")
    paper.add_argument("--generations", type=_whole(1, 10_000), metavar="N", help="(100)")
    parser.set_defaults(run=on_a_host("gaugelet_host.planner.command", "planning"))


def configure_training(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: gaugelet train tracker --out model"
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="a folder")
    parser.add_argument("--method", choices=["default", "paper"], help="both mean the paper's")
    parser.add_argument("--points", type=int, nargs="+", metavar="N", help="only these (4 to 15)")
    parser.add_argument(
        "--range", type=positive, nargs=2, default=(4, 15), metavar="M", help="of the points (4 15)"
    )
    parser.add_argument(
        "--samples",
        type=_whole(100, 500_000),
        metavar="N",
        help="layouts for each network (50000 to 10 points, then 100000)",
    )
    parser.add_argument("--epochs", type=_whole(1, 100_000), default=500, metavar="N", help="(500)")
    parser.add_argument("--seed", type=_whole(0, 2**31), default=0)
    add_instrument_options(parser)
    parser.set_defaults(run=on_a_host("gaugelet_host.planner.paper.train", "training surrogates"))
