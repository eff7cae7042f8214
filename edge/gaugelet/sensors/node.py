"""The driver of a microcontroller node that reads joint encoders, a probe switch or an IMU."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from gaugelet.errors import InputError
from gaugelet.kernels.node_frames import COUNTERS, ERROR, SIZE_AT, VERSION_AT, is_alike, read_run
from gaugelet.records import JOINT_STAMP, Flags, Floats, Integers, Joints, Rows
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


class NodeDecoder:
    def __init__(self, settings: NodeSettings) -> None:
        self._settings, self._channels = settings, np.array(settings.channels(), np.int64)
        self._finder, self._counters = wire.FrameFinder(), np.zeros(1, COUNTERS)
        self._model = b""  # the first frame of this run of the node
        self.encoders: Encoders  # known from that frame
        self._mismatch = self._trouble = ""
        self._period_s = math.nan
        self._load_kernels()

    def _load_kernels(self) -> None:
        data, starts = self._finder.find(b"")
        self._read(data, starts, False, 0.0)
        is_alike(np.frombuffer(bytes(8), np.uint8), 0, data)
        Encoders([JointSettings()], np.array([8]), np.ones(1, bool)).positions(
            np.ones((1, 1)), np.zeros(1), np.ones((1, 1), bool)
        )

    @property
    def frames(self) -> int:
        return int(self._counters["frames"][0])

    @property
    def lost_frames(self) -> int:
        return int(self._counters["lost"][0])

    @property
    def skipped_bytes(self) -> int:
        return self._finder.skipped_bytes

    @property
    def problem(self) -> str:
        return self._mismatch or self._trouble

    def restart(self) -> None:
        """The counters are kept: a node that ran on meanwhile tells what was lost."""
        self._finder.restart()
        self._trouble = "no frame yet"

    def decode(self, received: bytes, unix_s: float) -> list[Joints | ImuSamples]:
        """A new block starts where the node's description changes, or a counter steps back."""
        (data, starts), begins = self._finder.find(received), False
        blocks: list[Joints | ImuSamples] = []
        while len(starts):
            if self._mismatch and is_alike(data, starts[0], np.frombuffer(self._model, np.uint8)):
                starts = starts[1:]
                continue
            done, news = (0, []) if self._mismatch else self._read(data, starts, begins, unix_s)
            blocks, starts, begins = blocks + news, starts[done:], done < len(starts)
            if begins:
                self._begin(data[starts[0] :][: data[starts[0] + SIZE_AT]].tobytes())
        return blocks

    def _begin(self, model: bytes) -> None:
        self._model, frame_type = model, wire.frame_type(len(model))
        if (version := model[VERSION_AT]) != wire.VERSION:
            self._mismatch = f"it sends format version {version}, and this reads {wire.VERSION}"
        elif frame_type is None:
            self._mismatch = f"its frames of {len(model)} bytes hold no whole number of channels"
        else:
            frame = np.frombuffer(model, frame_type)[0]
            self._mismatch = self._compared_with_settings(frame)
            self._period_s = 1 / max(int(frame["rate_hz"]), 1)
            if self._settings.joints and not self._mismatch:
                channels = frame["channels"][self._channels]
                absolute = channels["kind"] == wire.ABSOLUTE
                self.encoders = Encoders(
                    self._settings.joints, channels["range"].astype(int), absolute
                )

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

    def _read(
        self, data: Integers, starts: Integers, begins: bool, unix_s: float
    ) -> tuple[int, list[Joints | ImuSamples]]:
        shape, model = (len(starts), len(self._channels)), np.frombuffer(self._model, np.uint8)
        stamps, counts, checked = (
            np.zeros(len(starts), JOINT_STAMP),
            np.empty(shape),
            np.empty(shape, bool),
        )
        done, samples = read_run(
            data,
            starts,
            model,
            self._counters,
            begins,
            self._channels,
            unix_s,
            stamps,
            counts,
            checked,
        )
        blocks: list[Joints | ImuSamples] = []
        if samples:
            self._trouble, stamps = "", stamps[:samples]
            if self._settings.joints:
                blocks.append(self._joints(counts[:samples], checked[:samples], stamps, begins))
            if self._settings.imu:
                frames = data[starts[:samples, None] + np.arange(len(model))]
                blocks.append(
                    self._imu_samples(
                        frames.view(wire.frame_type(len(model)))[:, 0], stamps, begins
                    )
                )
        return done, blocks

    def _joints(self, counts: Floats, checked: Flags, stamps: Rows, restarted: bool) -> Joints:
        sent = counts[-1].tolist()
        values = self.encoders.positions(counts, stamps["t_s"], checked)
        for channel, count, value in zip(
            self._channels.tolist(), sent, values[-1].tolist(), strict=True
        ):
            if math.isnan(value):
                cause = "reports an error" if math.isnan(count) else "reads as if it were unplugged"
                self._trouble = self._trouble or f"the encoder on channel {channel + 1} {cause}"
        return Joints(values, stamps, self.encoders.cycles, self._period_s, restarted)

    def _imu_samples(self, frames: Rows, stamps: Rows, restarted: bool) -> ImuSamples:
        kinds = np.array(wire.ANGULAR_RATE + wire.ACCELERATION)
        channels = frames["channels"]
        channels = channels[:, (channels["kind"][0] == kinds[:, None]).argmax(axis=1)]
        shares = channels["value"] / wire.FULL_SCALE
        failed = (channels["flags"] & ERROR) > 0
        known = (channels["kind"] == kinds) & ~failed & (abs(shares) < USABLE_RANGE)
        known &= channels["range"] > 0
        values = (shares * channels["range"] * _IMU_UNITS).reshape(-1, 2, 3)
        values[~known.reshape(-1, 2, 3).all(axis=2)] = np.nan
        if failed[-1, :3].any():
            self._trouble = "its gyro reports an error"
        gyro, accel = values[:, 0].copy(), values[:, 1].copy()
        t_s, after_gap = stamps["t_s"].copy(), stamps["after_gap"].copy()
        unix_s = float(stamps["unix_s"][0])
        return ImuSamples(t_s, gyro, accel, after_gap, self._period_s, unix_s, restarted)
