"""Emulate sensors on loopback ports or ptys."""

import argparse
from pathlib import Path

from gaugelet.cli.options import add_reading_options, deferred, positive
from gaugelet_sim.cli import sim_tracker, throw_options
from gaugelet_sim.cli.faults import add_fault_option

FAULTS = ["dropouts", "clutter", "supports", "lost-frames"]
ARM_FAULTS = ["lost-frames", "noise", "bursts", "unplugged", "encoder-error", "reboot", "no-fix"]
IMU_FAULTS = ["lost-frames", "noise", "bursts", "reboot", "counter-wrap", "factory-settings"]
IMU_PROTOCOLS = ["xsens", "vectornav", "vectornav-text", "witmotion", "node"]


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, zero or more")
    return int(text)


def _add_port_options(parser: argparse.ArgumentParser) -> None:
    ports = parser.add_argument_group("ports")
    ports.add_argument("--pty", action="store_true", help="stream over ptys instead of TCP")
    ports.add_argument(
        "--port",
        type=_count,
        default=3190,
        help="the first head's control port (3190); data is 6 higher, each next head 10; 0: any",
    )
    ports.add_argument("--station", type=Path, help="write a station file for these ports")
    ports.add_argument("--rate", type=positive, default=200.0, help="profiles a second (200)")
    ports.add_argument("--speed", type=positive, default=1.0, help="times real time (1)")


def _add_fault_options(parser: argparse.ArgumentParser, faults: list[str]) -> None:
    add_fault_option(parser, faults)
    parser.add_argument("--seed", type=_count, default=0)


def _configure_arm(arm: argparse.ArgumentParser) -> None:
    arm.add_argument(
        "--out",
        type=Path,
        metavar="FILE.csv",
        help="write the hole board's training data, and FILE_dh.csv; serve no ports",
    )
    arm.add_argument("--per-link", action="store_true", help="a node for each joint")
    arm.add_argument("--gnss", action="store_true", help="on a drifting vessel with a receiver")
    arm.add_argument("--model", type=Path, help="for the station file (the demo's)")
    arm.add_argument("--station", type=Path, help="write a station file for the ptys")
    arm.add_argument("--rate", type=_count, default=200, help="samples a second (200)")
    arm.add_argument("--speed", type=positive, default=1.0, help="of the arm's motion (1)")
    _add_fault_options(arm, ARM_FAULTS)
    arm.set_defaults(run=deferred("gaugelet_sim.cli.sim_arm", "simulate"))


def _configure_attitude(table: argparse.ArgumentParser) -> None:
    table.add_argument(
        "--out", type=Path, metavar="DIR", help="write imu, vision and truth.csv; serve no ports"
    )
    table.add_argument("--protocol", choices=IMU_PROTOCOLS, default="xsens", help="the IMU's")
    table.add_argument("--camera", choices=["quaternion", "angles", "pixels"], default="quaternion")
    table.add_argument("--tcp", action="store_true", help="put the camera on TCP instead of a pty")
    table.add_argument(
        "--sideways", action="store_true", help="mount the IMU as in the demo, and use its model"
    )
    table.add_argument("--model", type=Path, help="for the station file")
    table.add_argument("--station", type=Path, help="write a station file for the ports")
    table.add_argument("--speed", type=positive, default=1.0, help="of the turntable (1)")
    _add_fault_options(table, ["occlusion", "wrong-fixes", *IMU_FAULTS])
    play = table.add_argument_group("to play a recording instead")
    play.add_argument("--imu", type=Path)
    play.add_argument("--vision", type=Path)
    add_reading_options(table)
    table.set_defaults(run=deferred("gaugelet_sim.cli.sim_attitude", "simulate"))


def configure(parser: argparse.ArgumentParser) -> None:
    sources = parser.add_subparsers(metavar="GAUGE|play", required=True)
    _configure_arm(
        sources.add_parser(
            "arm",
            help="a five-joint arm probing a part",
            epilog="example: gaugelet sim arm --per-link --fault bursts --station station.toml",
        )
    )
    _configure_attitude(
        sources.add_parser(
            "attitude",
            help="a turntable with an IMU, and a camera",
            epilog="example: gaugelet sim attitude --fault occlusion --station station.toml",
        )
    )
    bar = sources.add_parser(
        "bar",
        help="bars passing laser profilers",
        epilog="example: gaugelet sim bar --fault supports --station station.toml",
    )
    bar.add_argument("--out", type=Path, metavar="FILE.csv", help="write profiles; serve no ports")
    bar.add_argument("--heads", type=int, choices=[1, 2, 3, 4], default=1)
    bar.add_argument("--bars", type=_count, help="how many (endless; one with --out)")
    bar.add_argument("--reference", action="store_true", help="a perfect bar in four positions")
    _add_fault_options(bar, FAULTS)
    part = bar.add_argument_group("the bars and the profilers, in mm")
    for name, kind, default, meaning in (
        ("diameter", positive, 20.0, "the mean"),
        ("spread", float, 0.0, "standard deviation of the diameter between bars"),
        ("length", positive, 300.0, "of a bar"),
        ("step", positive, 1.0, "travel between profiles"),
        ("ovality", float, 0.0, "major minus minor axis"),
        ("lobing", float, 0.0, "peak to valley"),
        ("lobes", _count, 3, "how many"),
        ("bow", float, 0.0, "of the middle from straight"),
        ("tilt", float, 0.0, "to the travel, in degrees"),
        ("points", _count, 640, "in a profile"),
        ("noise", float, 0.01, "standard deviation in z"),
        ("spike", float, 1.0, "height of four single and two double spikes"),
    ):
        part.add_argument(f"--{name}", type=kind, default=default, help=f"{meaning} ({default})")
    _add_port_options(bar)
    bar.set_defaults(run=deferred("gaugelet_sim.cli.sim_bar", "simulate"))

    throw_options.configure(sources)
    tracker = sources.add_parser("tracker", help="a laser tracker or total station on its rounds")
    sim_tracker.configure(tracker)
    _add_fault_options(tracker, sim_tracker.FAULTS)

    play = sources.add_parser(
        "play",
        help="a station's recording, or profile files as a profiler would send them",
        epilog="example: gaugelet sim play profiles.csv --station station.toml",
    )
    play.add_argument("files", nargs="+", type=Path, metavar="FILE")
    play.add_argument("--loop", action="store_true", help="start again at the end")
    add_fault_option(play)
    add_reading_options(play)
    _add_port_options(play)
    play.set_defaults(run=deferred("gaugelet_sim.cli.sim_bar", "play"))
