"""The options of `gaugelet train throw`."""

from pathlib import Path
from typing import Any

from gaugelet.cli.options import add_reading_options, positive
from gaugelet.cli.throw_options import UPS
from gaugelet_host.extras import on_a_host


def configure(gauges: Any) -> None:
    parser = gauges.add_parser(
        "throw",
        help="learn an object's flight and a thrower's habits from recorded throws",
        epilog="example: gaugelet train throw throws.csv --out model",
    )
    parser.add_argument("file", type=Path, metavar="TRAIN.csv", help="throw,t_s,x_m,y_m,z_m")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="a folder")
    parser.add_argument(
        "--horizon", type=positive, default=0.3, metavar="S", help="how far ahead to predict (0.3)"
    )
    parser.add_argument("--up", choices=UPS, help="the vertical axis (found from the flights)")
    parser.add_argument("--method", choices=["default", "paper"], default="default")
    parser.add_argument(
        "--network", choices=["auto", "none"], default="auto", help="auto keeps one if it helps"
    )
    add_reading_options(parser)
    parser.set_defaults(run=on_a_host("gaugelet_host.throw.train", "training on throws"))
