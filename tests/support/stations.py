"""Each gauge's station with emulated devices and known truth, stepped in simulated time."""

import itertools
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import gaugelet_models
from gaugelet.outputs.messages import Happening, Step, rows_of
from gaugelet.records import Status, join_rows
from gaugelet.station.config import station_of
from gaugelet.station.core import Core
from gaugelet_sim.arm.bench import Bench as ArmBench
from gaugelet_sim.attitude import bench as attitude
from gaugelet_sim.attitude import motion
from gaugelet_sim.attitude.rig import SIDEWAYS, Rig
from gaugelet_sim.bar import line
from gaugelet_sim.bar.optics import Profiler
from gaugelet_sim.bar.shapes import Bar
from gaugelet_sim.devices.gocator_messages import MM_PER_TICK, profile_message, stamp_message
from gaugelet_sim.station_files import as_toml
from gaugelet_sim.throw import demo as throw_demo
from gaugelet_sim.throw import stream
from gaugelet_sim.tracker import hall
from gaugelet_sim.tracker.bench import Bench as TrackerBench
from tests.support.arm_bench import tip_errors_mm
from tests.support.attitudes import errors_deg


@dataclass
class Scenario:
    text: str  # of the station file
    devices: dict
    wrong: Callable  # the main rows -> whether each is far outside its uncertainty


def _ports(*names):
    return {name: {"serial": name} for name in names}


@cache
def profile_messages(points=640):
    frames = line.passing([Bar(length_mm=150), None], [Profiler(points=points)], 1.0, 0)
    return [profile_message(*frame.profiles[0], range_mm=frame.range_mm) for frame in frames]


def profile_frame(number, points=640):
    messages = profile_messages(points)
    return stamp_message(number, number / 100, number) + messages[number % len(messages)]


class _Profiler:
    sent = 0

    def sent_by(self, t_s):
        numbers, self.sent = range(self.sent, int(t_s * 100)), int(t_s * 100)
        return b"".join(map(profile_frame, numbers))


def _bar():
    sensor = {"driver": "gocator", "serial": "head", "mm_per_tick": MM_PER_TICK}
    limits = {"min_diameter_mm": 19.9, "max_diameter_mm": 20.1}
    text = as_toml(
        {
            "sensors.head": sensor,
            "gauges.bar": {"kind": "bar", "sensors": ["head"], "tolerance": limits},
        }
    )
    return Scenario(
        text,
        {"head": _Profiler()},
        lambda r: abs(r["diameter_mm"] - 20) > 0.005 + 5 * r["u_diameter_mm"],
    )


def _arm():
    bench = ArmBench(with_gnss=True, rate_hz=100)
    text = bench.station_text(_ports(*bench.devices), gaugelet_models.folder("arm"))
    return Scenario(
        text, bench.devices, lambda rows: tip_errors_mm(bench, rows) > 1 + 5 * rows["u_mm"]
    )


def _attitude(protocol="xsens", faults=("counter-wrap",)):
    tour = attitude.tour()
    bench = attitude.Bench(*attitude.turntable(Rig(axes=SIDEWAYS), tour), protocol, faults=faults)

    def wrong(rows):
        truth = motion.quaternions(tour.at(rows["t_s"] - attitude.CAMERA_CLOCK_S)[0])
        return errors_deg(rows, truth) > 0.05 + 5 * rows["u_deg"]

    text = bench.station_text(_ports("imu", "camera"), gaugelet_models.folder("attitude"))
    return Scenario(text, {"imu": bench.imu, "camera": bench.camera}, wrong)


def _throw():
    def clips():
        return stream.simulated(throw_demo.CONDITIONS, throw_demo.CAMERA, seed=0)

    def wrong(rows):
        """Against where the marker was later seen, while that is above the catch plane."""
        count = int(rows["t_s"].max(initial=0) / stream.CYCLE_S) + 2
        t_s, seen = map(np.concatenate, zip(*itertools.islice(clips(), count), strict=True))
        later = np.column_stack([np.interp(rows["t_s"] + 0.3, t_s, axis) for axis in seen.T])
        found = np.column_stack([rows[f"{axis}_m"] for axis in "xyz"])
        return (later[:, 2] > 0) & (np.linalg.norm(found - later, axis=1) > 0.01 + 5 * rows["u_m"])

    gauge = {
        "kind": "throw",
        "sensors": ["tracker"],
        "model": str(gaugelet_models.folder("throw")),
        "catch": stream.CATCH,
    }
    text = as_toml(
        {"sensors.tracker": {"driver": "positions", "serial": "tracker"}, "gauges.throw": gauge}
    )
    return Scenario(text, {"tracker": stream.Sender(clips())}, wrong)


def _tracker(driver="points"):
    bench = TrackerBench(driver, rate=20)
    true = np.array(list((hall.references() | hall.targets()).values()))

    def wrong(rows):
        found = np.column_stack([rows[f"{axis}_mm"] for axis in "xyz"])
        return np.linalg.norm(found[:, None] - true, axis=2).min(axis=1) > 5 * rows["u_mm"]

    return Scenario(bench.station_file(_ports("instrument")), {"instrument": bench.device}, wrong)


SCENARIOS = {"bar": _bar, "arm": _arm, "attitude": _attitude, "throw": _throw, "tracker": _tracker}


def core_of(text):
    return Core(station_of(tomllib.loads(text), Path("station.toml")), Path())


class Faults:
    """One fault about every `every_s`, of a random kind, on a random sensor."""

    KINDS = ("noise", "cut frame", "burst", "silence", "unplugging", "wall clock")

    def __init__(self, seed, every_s=1.5):
        self.random, self.count, self.unix_s = np.random.default_rng(seed), 0, 1.8e9
        self._every_s, self._due_s, self._spells, self._held = every_s, 3 * every_s, {}, {}

    def begin(self, sensors, now):
        if now >= self._due_s:
            kind, sensor = self.random.choice(self.KINDS), self.random.choice(sensors)
            lasts_s = self.random.uniform(0.02, 1.2)
            self.unix_s += self.random.choice([-1e8, -3600, 0.7, 86400]) * (kind == "wall clock")
            self._spells[sensor], self.count = (kind, now + lasts_s), self.count + 1
            self._due_s = now + lasts_s + 0.1 + self.random.exponential(self._every_s)

    def happenings(self, sensor, data, now):
        kind, until_s = self._spells.get(sensor, ("", 0))
        if kind and now >= until_s:
            del self._spells[sensor]
            again = [Happening(sensor, "connected"), Happening(sensor, "ready")] * (
                kind == "unplugging"
            )
            return [*again, Happening(sensor, "received", self._held.pop(sensor, b"") + data)]
        if kind == "unplugging":
            return [Happening(sensor, "closed", b"unplugged")]
        if kind == "burst":
            self._held[sensor] = self._held.get(sensor, b"") + data
        if kind in ("burst", "silence") or not data:
            return []
        at, count = self.random.integers([0, 1], [len(data), 9])
        if kind == "noise" and self.random.random() < 0.3:
            data = data[:at] + self.random.bytes(count) + data[at:]
        if kind == "cut frame" and self.random.random() < 0.3:
            data = data[:at] + data[at + count :]
        return [Happening(sensor, "received", data)]


def stepped(core, devices, seconds, faults=None, step_s=0.01):
    """Yields each step with its results."""
    faults, random = faults or Faults(0, every_s=np.inf), np.random.default_rng(1)
    happenings, now = (
        [Happening(name, event) for name in devices for event in ("connected", "ready")],
        0.0,
    )
    for number in itertools.count(1):
        now += step_s * random.uniform(0.2, 1.8)
        faults.begin(list(devices), now)
        for name, device in devices.items():
            happenings += faults.happenings(name, device.sent_by(now), now)
        step = Step(number, now, faults.unix_s + now, happenings, last=now >= seconds)
        outcome, happenings = core.step(step), []
        for name, _, command in outcome.commands:
            devices[name].hear(command, now)
        for name, cause in outcome.broken.items():
            happenings += [
                Happening(name, e, cause.encode()) for e in ("closed", "connected", "ready")
            ]
        yield step, outcome.results
        if step.last:
            return


def main_rows(core, steps):
    (gauge,) = core.descriptions.values()
    kind = gauge.view.stream
    blocks = [
        rows_of(r, core.descriptions) for _, results in steps for r in results if r.kind == kind
    ]
    return join_rows(blocks, gauge.dtypes[kind])


def through_faults(scenario, seconds, seed=0):
    """Counts of faults, ok rows, wrong ones among those, and failures of the gauge."""
    core, faults = core_of(scenario.text), Faults(seed)
    rows = main_rows(core, stepped(core, scenario.devices, seconds, faults))
    ok = rows[rows["status"] == Status.OK]
    return faults.count, len(ok), int(scenario.wrong(ok).sum()), core.gauge_health()[0].lost
