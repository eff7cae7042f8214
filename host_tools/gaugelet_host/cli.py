"""Calibrate a gauge from measurements of a known thing."""

import argparse
from pathlib import Path

from gaugelet.cli.options import (
    add_profile_options,
    add_reading_options,
    add_recording_options,
    deferred,
    positive,
)
from gaugelet_host.extras import on_a_host
from gaugelet_host.planner.cli import configure_training
from gaugelet_host.throw import options as throw_options


def configure(parser: argparse.ArgumentParser) -> None:
    gauges = parser.add_subparsers(metavar="GAUGE", required=True)
    bar = gauges.add_parser(
        "bar",
        help="master and align the heads on a reference bar",
        description="Scan a round reference bar at three or more places that are not in a line.",
        epilog="example: gaugelet train bar reference.csv --diameter 20 --out model",
    )
    add_profile_options(bar)
    bar.add_argument("--diameter", type=positive, required=True, metavar="MM", help="certified")
    bar.add_argument("--out", type=Path, required=True, metavar="MODEL", help="a folder")
    bar.add_argument(
        "--angles",
        type=float,
        nargs="+",
        metavar="DEG",
        help="of the heads, counter-clockwise, for when the bar was scanned at one place only",
    )
    bar.add_argument(
        "--method", choices=["default", "paper"], default="default", help="to score the model with"
    )
    bar.set_defaults(run=deferred("gaugelet_host.bar.train"))

    arm = gauges.add_parser(
        "arm",
        help="calibrate a serial arm from known positions or sockets",
        epilog="example: gaugelet train arm board.csv --dh dh.csv --out model",
    )
    arm.add_argument("file", type=Path, metavar="TRAIN.csv", help="q1_deg…, in the order moved")
    arm.add_argument("--dh", type=Path, required=True, help="a_mm,alpha_deg,d_mm,theta_deg[,type]")
    arm.add_argument("--convention", choices=["standard", "modified"], default="standard")
    arm.add_argument("--tool", type=Path, help="x_mm,y_mm,z_mm of the tip in the last frame")
    arm.add_argument(
        "--socket-distance", type=positive, metavar="MM", help="between the two sockets"
    )
    arm.add_argument(
        "--up", choices=["x", "y", "z"], default="z", help="the base's vertical axis (z)"
    )
    arm.add_argument("--method", choices=["default", "paper"], default="default")
    arm.add_argument(
        "--network",
        choices=["auto", "int8", "float32", "none"],
        default="auto",
        help="auto takes int8 unless that costs accuracy",
    )
    arm.add_argument("--out", type=Path, required=True, metavar="MODEL", help="a folder")
    add_reading_options(arm)
    arm.set_defaults(run=on_a_host("gaugelet_host.arm.train", "calibrating an arm"))

    attitude = gauges.add_parser(
        "attitude",
        help="find an IMU's mounting and, from a turntable's truth, the camera's errors",
        epilog="example: gaugelet train attitude --imu imu.csv --vision vision.csv "
        "--truth truth.csv --out model",
    )
    add_recording_options(attitude)
    frames = attitude.add_mutually_exclusive_group()
    frames.add_argument("--truth", type=Path, help="the target in the tracker's frame, as --vision")
    frames.add_argument(
        "--camera-angles",
        type=float,
        nargs=3,
        metavar=("AZIMUTH", "PITCH", "ROLL"),
        help="of the camera in the tracker's frame, in degrees",
    )
    attitude.add_argument("--out", type=Path, required=True, metavar="MODEL", help="a folder")
    attitude.add_argument("--method", choices=["default", "paper"], default="default")
    paper = attitude.add_argument_group("the paper's method")
    paper.add_argument(
        "--target",
        choices=["truth", "imu", "neighbourhood"],
        help="to train against (truth if given, or else neighbourhood)",
    )
    paper.add_argument("--hidden", type=int, choices=range(3, 33), metavar="N", help="units (11)")
    attitude.set_defaults(run=on_a_host("gaugelet_host.attitude.train", "calibrating an IMU"))

    throw_options.configure(gauges)
    configure_training(gauges.add_parser("tracker", help="the planning paper's surrogates"))
