"""The driver of a microcontroller node that reads joint encoders, a probe switch or an IMU."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from gaugelet.errors import InputError
from gaugelet.records import JOINT_STAMP, Joints, Rows
from gaugelet.records.attitude import ImuSamples
from gaugelet.sensors import node_frames as wire
from gaugelet.sensors.conditioning import (
    ConditionedDriver,
    ConditionedSettings,
    Conditioner,
    ImuConditioner,
)
from gaugelet.sensors.encoders import Encoders, JointSettings
from gaugelet.sensors.imu_decoder import USABLE_RANGE
from gaugelet.sensors.joint_conditioning import JointConditioner
from gaugelet.timing.counters import shortest_step

_LATE = 1.5  # periods between two samples, beyond which the node has skipped one
_IMU_UNITS = np.repeat([math.radians(1), 9.80665], 3)  # of the ranges of rate and acceleration


class NodeSettings(ConditionedSettings, frozen=True, kw_only=True):
    driver: Literal["node"]
    joints: list[JointSettings] = field(default_factory=list)
    imu: bool = False
    node: Annotated[int, Meta(ge=0, le=255)] | None = None  # guards against swapped ports

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.joints or self.imu):
            raise InputError("needs the key `joints`, or imu = true")
        if len(set(self.channels())) < len(self.joints):
            raise InputError("two joints read the same channel")

    def channels(self) -> list[int]:
        """Counted from 0."""
        return [(joint.channel or place + 1) - 1 for place, joint in enumerate(self.joints)]

    def new_driver(self) -> ConditionedDriver:
        decoder, conditioners = NodeDecoder(self), list[Conditioner]()
        despike = [self.despike if j.despike is None else j.despike for j in self.joints]
        if self.joints:
            conditioners.append(JointConditioner(self, despike, lambda: decoder.encoders))
        if self.imu:
            conditioners.append(ImuConditioner(self, bool(self.despike)))
        # It only listens: on a board's REPL port, a byte 0x03 would stop the firmware.
        driver = ConditionedDriver(decoder, conditioners, longest_silence_s=5.0)
        certain = True in despike or bool(self.imu and self.despike)
        driver.note = self.delay_note(certain or None in despike)
        if self.imu and self.resample_hz:
            driver.note += "; an IMU's by up to half the new period more"
        if None in despike and not certain:
            driver.note += "; encoders that all have checksums are not despiked"
        return driver


def _descriptions(frames: Rows) -> Rows:
    """Per frame, all that stays the same while a node runs."""
    channels = frames["channels"]
    return np.column_stack(
        (frames["node"], frames["boot"], frames["rate_hz"], channels["kind"], channels["range"])
    )


class NodeDecoder:
    def __init__(self, settings: NodeSettings) -> None:
        self._settings, self._channels = settings, np.array(settings.channels(), int)
        self._finder = wire.FrameFinder()
        self._description = b""
        self.encoders: Encoders  # known from the first frame
        self._last: Rows | None = None  # frame
        self._sample = self._time_us = 0
        self._mismatch = self._trouble = ""
        self.frames = self.lost_frames = 0

    @property
    def skipped_bytes(self) -> int:
        return self._finder.skipped_bytes

    @property
    def problem(self) -> str:
        return self._finder.unreadable or self._mismatch or self._trouble

    def restart(self) -> None:
        """The counters are kept: a node that ran on meanwhile tells what was lost."""
        self._finder.restart()
        self._trouble = "no frame yet"

    def decode(self, received: bytes, unix_s: float) -> list[Joints | ImuSamples]:
        blocks = []
        for frames in self._finder.find(received):
            descriptions = _descriptions(frames)
            for run in wire.runs((descriptions[1:] != descriptions[:-1]).any(axis=1)):
                if (description := descriptions[run.start].tobytes()) != self._description:
                    self._description, self._last = description, None
                    self._mismatch = self._compared_with_settings(frames[run.start])
                if not self._mismatch:
                    blocks += self._blocks(frames[run], unix_s)
        return blocks

    def _compared_with_settings(self, frame: Rows) -> str:
        if self._settings.node not in (None, frame["node"]):
            return f"this is node {frame['node']}, not {self._settings.node}; are ports swapped?"
        if not frame["rate_hz"]:
            return "it states no sampling rate"
        for joint, place in zip(self._settings.joints, self._channels, strict=True):
            if place >= len(frame["channels"]):
                return f"it has no channel {place + 1}"
            kind, _, bits, _ = frame["channels"][place].tolist()
            if kind not in (wire.ABSOLUTE, wire.INCREMENTAL) or not 2 <= bits <= 32:
                return f"its channel {place + 1} is no encoder"
            if kind == wire.INCREMENTAL and not (joint.deg_per_count or joint.mm_per_count):
                return f"its channel {place + 1} is a counter: set deg_per_count or mm_per_count"
        if self._settings.imu:
            channels = frame["channels"]
            if not set(wire.ANGULAR_RATE) <= set(channels["kind"][channels["range"] > 0].tolist()):
                return "it sends no angular rate about three axes"
        return ""

    def _blocks(self, frames: Rows, unix_s: float) -> list[Joints | ImuSamples]:
        """A new block starts where a counter steps back, as after a restart."""
        before = frames[:1] if self._last is None else self._last

        def rises(field: str) -> Rows:
            values = np.concatenate((before[field], frames[field]), dtype=np.int64)
            return values[1:] - values[:-1]

        steps = shortest_step(rises("sequence"), wire.COUNTER_SPAN)
        # The sequence tells how often the clock wrapped during a long outage.
        nominal_us = steps * 1_000_000 // int(frames["rate_hz"][0])
        steps_us = nominal_us + shortest_step(rises("time_us") - nominal_us, wire.COUNTER_SPAN)
        touches = rises("touches") % wire.TOUCHES_SPAN
        restarts = (steps <= 0) | (steps_us <= 0)
        new = (steps != 0) | (steps_us != 0)  # a frame sent twice is no restart
        new[0] |= self._last is None
        self._last = frames[-1:]
        if not new.all():
            frames, restarts = frames[new], restarts[new]
            steps, steps_us, touches = steps[new], steps_us[new], touches[new]
        blocks: list[Joints | ImuSamples] = []
        for run in wire.runs(restarts[1:]) if len(frames) else []:
            if restarted := bool(restarts[run.start]):
                self._begin(frames[run.start])
                steps[run.start] = steps_us[run.start] = touches[run.start] = 0
            stamps = self._stamps(frames[run], steps[run], steps_us[run], touches[run])
            stamps["unix_s"] = unix_s
            self._trouble = ""
            if self._settings.joints:
                blocks.append(self._joints(frames[run], stamps, restarted))
            if self._settings.imu:
                blocks.append(self._imu_samples(frames[run], stamps, restarted))
        return blocks

    def _begin(self, frame: Rows) -> None:
        self._sample, self._time_us = int(frame["sequence"]), int(frame["time_us"])
        if joints := self._settings.joints:
            channels = frame["channels"][self._channels]
            absolute = channels["kind"] == wire.ABSOLUTE
            self.encoders = Encoders(joints, channels["range"].astype(int), absolute)

    def _stamps(self, frames: Rows, steps: Rows, steps_us: Rows, touches: Rows) -> Rows:
        stamps = np.zeros(len(frames), JOINT_STAMP)
        times_us = self._time_us + steps_us.cumsum()
        stamps["sample"], stamps["t_s"] = self._sample + steps.cumsum(), times_us / 1e6
        self._sample, self._time_us = int(stamps["sample"][-1]), int(times_us[-1])
        late = steps_us * frames["rate_hz"] > _LATE * 1e6
        stamps["after_gap"] = (steps > 1) | late | ((steps == 0) & (self.frames > 0))
        stamps["touch"] = frames["probe"] & wire.TOUCH
        lost = np.maximum(steps - 1, 0)
        stamps["missed_touches"] = np.minimum(np.maximum(touches - stamps["touch"], 0), lost)
        self.frames += len(frames)
        self.lost_frames += int(lost.sum())
        return stamps

    def _joints(self, frames: Rows, stamps: Rows, restarted: bool) -> Joints:
        flags = frames["channels"]["flags"][:, self._channels]
        sent = frames["channels"]["value"][:, self._channels].view(np.uint32)
        counts = np.where(flags & wire.ERROR, np.nan, sent)
        values = self.encoders.positions(counts, stamps["t_s"], (flags & wire.CHECKED) > 0)
        stamps["warned"] = (flags & wire.WARNING).any(axis=1)

        for j in np.flatnonzero(np.isnan(values[-1]))[:1]:
            flagged = flags[-1, j] & wire.ERROR
            cause = "reports an error" if flagged else "reads as if it were unplugged"
            self._trouble = f"the encoder on channel {self._channels[j] + 1} {cause}"
        period_s = 1 / int(frames["rate_hz"][0])
        return Joints(values, stamps, self.encoders.cycles, period_s, restarted)

    def _imu_samples(self, frames: Rows, stamps: Rows, restarted: bool) -> ImuSamples:
        kinds = np.array(wire.ANGULAR_RATE + wire.ACCELERATION)
        channels = frames["channels"]
        channels = channels[:, (channels["kind"][0] == kinds[:, None]).argmax(axis=1)]
        shares = channels["value"] / wire.FULL_SCALE
        failed = (channels["flags"] & wire.ERROR) > 0
        known = (channels["kind"] == kinds) & ~failed & (abs(shares) < USABLE_RANGE)
        known &= channels["range"] > 0
        values = (shares * channels["range"] * _IMU_UNITS).reshape(-1, 2, 3)
        values[~known.reshape(-1, 2, 3).all(axis=2)] = np.nan
        if failed[-1, :3].any():
            self._trouble = "its gyro reports an error"
        gyro, accel = values[:, 0].copy(), values[:, 1].copy()
        t_s, after_gap = stamps["t_s"].copy(), stamps["after_gap"].copy()
        period_s, unix_s = 1 / int(frames["rate_hz"][0]), float(stamps["unix_s"][0])
        return ImuSamples(t_s, gyro, accel, after_gap, period_s, unix_s, restarted)
