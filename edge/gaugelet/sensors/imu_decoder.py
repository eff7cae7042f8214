"""An IMU's bytes to blocks of samples, whatever its protocol."""

import math
from typing import NamedTuple

import numpy as np

from gaugelet.kernels.imu_frames.layout import FRAMING, READING
from gaugelet.kernels.imu_frames.scan import scan
from gaugelet.kernels.imu_frames.stamps import CLOCK, take_samples
from gaugelet.records.attitude import ImuSamples
from gaugelet.timing.counted import CountedTime

USABLE_RANGE = 0.99  # a device that subtracts its bias saturates a little short of its range
_CHUNK = 2048  # readings, which then stay in the processor's cache


class Wire(NamedTuple):
    protocol: int
    ticks_per_s: float = 1.0
    tick_spans: tuple[float, float] = (math.inf, math.inf)
    accel_range_m_s2: float = math.inf


class ImuDecoder:
    problem = ""  # its driver knows more

    def __init__(self, wire: Wire, rate_hz: float, gyro_range_deg_s: float) -> None:
        self._protocol, self._unread, self._origin = wire.protocol, b"", 0
        self._framing, self._readings = np.zeros(1, FRAMING), np.zeros(_CHUNK, READING)
        self._clock = clock = np.zeros(1, CLOCK)
        clock["ticks_per_s"], clock["spans"] = wire.ticks_per_s, wire.tick_spans
        clock["gyro_limit"] = USABLE_RANGE * math.radians(gyro_range_deg_s)
        clock["accel_limit"] = USABLE_RANGE * wire.accel_range_m_s2
        clock["period_s"], clock["ticks"], clock["stray"] = 1 / rate_hz, math.nan, math.nan
        self._period_s, self._counted = clock["period_s"], CountedTime(1 / rate_hz)
        self.timed = False  # by the device itself
        self.other_frame = b""  # the latest that held no sample
        self.decode(b"", 0.0)  # these two load the kernels
        self._take(0, 0, 0.0)

    @property
    def frames(self) -> int:
        return int(self._clock["samples"][0])

    @property
    def lost_frames(self) -> int:
        return int(self._clock["lost"][0]) + self._counted.lost

    @property
    def skipped_bytes(self) -> int:
        framing = self._framing[0]
        return int(framing["skipped_bytes"] + max(self._origin - framing["frame_end"], 0))

    @property
    def period_s(self) -> float:
        return self._period_s.item() if self.timed else self._counted.period_s

    def restart(self) -> None:
        """The device's time is kept: one that ran on meanwhile tells what was lost."""
        self._unread, self._origin = b"", self._origin + len(self._unread)
        self._clock["reopened"], self.other_frame = True, b""
        self._counted.restart()

    def decode(self, received: bytes, unix_s: float) -> list[ImuSamples]:
        stream = self._unread + received
        data, at, count = np.frombuffer(stream, np.uint8), 0, _CHUNK
        blocks: list[ImuSamples] = []
        while count == _CHUNK:
            count, at, other, other_end = scan(
                self._protocol, data, at, self._origin, self._framing, self._readings
            )
            if other_end:
                self.other_frame = stream[other:other_end]
            first = 0
            while first < count:
                used, taken = self._take(first, count - first, float(unix_s))
                first += used
                blocks += taken
        self._unread, self._origin = stream[at:], self._origin + at
        return blocks

    def flush(self, unix_s: float) -> list[ImuSamples]:
        return self._counted.flush(unix_s)

    def _take(self, first: int, most: int, unix_s: float) -> tuple[int, list[ImuSamples]]:
        t_s, after_gap = np.empty(most), np.empty(most, bool)
        gyro, accel = np.empty((most, 3)), np.empty((most, 3))
        used, count, timed, restarted = take_samples(
            self._readings, first, unix_s, self._clock, t_s, gyro, accel, after_gap
        )
        if not count:
            return used, []
        if count < most:
            t_s, gyro, accel, after_gap = (
                t_s[:count],
                gyro[:count],
                accel[:count],
                after_gap[:count],
            )
        if timed != self.timed:
            self.timed = timed
            self._counted.restart()
        if not timed:
            return used, self._counted.add(t_s, gyro, accel, unix_s)
        period_s = self._period_s.item()
        return used, [ImuSamples(t_s, gyro, accel, after_gap, period_s, unix_s, restarted)]
