"""Measure from files."""

import argparse
from pathlib import Path

from gaugelet.cli import measure_tracker_options, throw_options
from gaugelet.cli.options import (
    add_profile_options,
    add_reading_options,
    add_recording_options,
    deferred,
    positive,
)


def configure(parser: argparse.ArgumentParser) -> None:
    gauges = parser.add_subparsers(metavar="GAUGE", required=True)
    bar = gauges.add_parser(
        "bar",
        help="diameter and form from laser profiles",
        epilog="example: gaugelet measure bar bars.csv --nominal 20 --tolerance 0.05 --out R.csv",
    )
    add_profile_options(bar)
    bar.add_argument("--out", type=Path, metavar="R.csv", help="a row per section")
    bar.add_argument("--bars", type=Path, metavar="BARS.csv", help="a row per bar")
    bar.add_argument("--model", type=Path, help="from `gaugelet train bar`")
    bar.add_argument("--method", choices=["default", "paper"], default="default")
    bar.add_argument("--filter-upr", type=int, default=50, help="of the form filter, 5 to 50 (50)")
    bar.add_argument(
        "--gap-sections", type=int, default=3, help="empty sections that end a bar (3)"
    )
    bar.add_argument("--nominal", type=positive, metavar="MM", help="the expected diameter")
    limits = bar.add_argument_group("limits", "With any, exit status 1 unless every bar passes.")
    limits.add_argument("--tolerance", type=positive, metavar="MM", help="± about the nominal")
    for name in (
        "min-diameter",
        "max-diameter",
        "max-ovality",
        "max-roundness",
        "max-straightness",
    ):
        limits.add_argument(f"--{name}", type=positive, metavar="MM")
    bar.set_defaults(run=deferred("gaugelet.cli.measure_bar"))

    arm = gauges.add_parser(
        "arm",
        help="corrected tip positions from joint readings",
        epilog="example: gaugelet measure arm joints.csv --model model --out R.csv",
    )
    arm.add_argument("file", type=Path, metavar="JOINTS.csv", help="q1_deg…, in the order moved")
    arm.add_argument("--model", type=Path, required=True, help="from `gaugelet train arm`")
    arm.add_argument("--out", type=Path, metavar="R.csv", help="a row per pose")
    arm.add_argument("--method", choices=["default", "paper"], help="check that the model is of it")
    add_reading_options(arm)
    arm.set_defaults(run=deferred("gaugelet.cli.measure_arm"))

    attitude = gauges.add_parser(
        "attitude",
        help="an attitude for each IMU sample, from a gyro and a slow camera",
        epilog="example: gaugelet measure attitude --imu imu.csv --vision vision.csv --out R.csv",
    )
    add_recording_options(attitude)
    attitude.add_argument("--model", type=Path, help="from `gaugelet train attitude`")
    attitude.add_argument("--smooth", action="store_true", help="use later samples and fixes too")
    attitude.add_argument(
        "--latency",
        type=float,
        default=0.0,
        metavar="S",
        help="hold each fix back as a camera would",
    )
    attitude.add_argument("--out", type=Path, metavar="R.csv", help="a row per IMU sample")
    attitude.add_argument("--method", choices=["default", "paper"], help="that of the model")
    attitude.set_defaults(run=deferred("gaugelet.cli.measure_attitude"))

    throw_options.configure(gauges)
    measure_tracker_options.configure(
        gauges.add_parser("tracker", help="a tracker's points in the frame of its references")
    )
