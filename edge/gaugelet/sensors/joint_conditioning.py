"""Despiking and resampling of a node's joints."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gaugelet.records import Floats, Joints, Rows
from gaugelet.sensors.conditioning import ConditionedSettings
from gaugelet.sensors.encoders import Encoders
from gaugelet.timing.alignment import HeldJoints
from gaugelet.timing.despiking import Despiker
from gaugelet.timing.resampling import Resampler

# An outlier is left alone if noise explains it, or this acceleration within one period.
_NOISE_COUNTS, _ACCELERATION = 8, 1000.0  # °/s² or mm/s²
_JOLT = 20  # times that: what a probe's impact may add


class JointConditioner:
    """A spike becomes NaN: a position that nobody measured would pass for a measurement."""

    takes: type = Joints

    def __init__(
        self,
        settings: ConditionedSettings,
        despike: Sequence[bool | None],
        encoders: Callable[[], Encoders],
    ) -> None:
        """A joint whose `despike` is None is despiked unless its encoder has a checksum."""
        self._always, self._unless_checked = (
            np.array([wish is value for wish in despike]) for value in (True, None)
        )
        window = settings.despike_half_window, settings.despike_threshold
        self._despiker = Despiker(*window) if set(despike) != {False} else None
        self._resampler = Resampler(settings.resample_hz) if settings.resample_hz else None
        self._resample_hz, self._encoders = settings.resample_hz, encoders
        self._smallest: Floats  # spike, by joint
        self._latest: Joints | None = None
        self._restarted = False

    def push(self, block: Joints) -> list[Joints]:
        encoders, unix_s = self._encoders(), block.stamps["unix_s"][0]
        wanted = self._always | (self._unless_checked & ~encoders.checked)
        despikes = True in wanted.tolist()
        blocks = self.flush(unix_s) if block.restarted or not despikes else []
        if block.restarted and self._resampler:
            self._resampler.restart()
        self._latest, self._restarted = block, self._restarted or block.restarted
        values, stamps = block.values, block.stamps
        if self._despiker and despikes:
            noise, reach = _NOISE_COUNTS * encoders.per_count, _ACCELERATION * block.period_s**2 / 2
            self._smallest = np.where(wanted, np.maximum(noise, reach), math.inf)
            values, stamps = self._despiked(self._despiker, values, stamps, block.cycles)
        return blocks + self._passed(block, values, stamps, unix_s)

    def flush(self, unix_s: float) -> list[Joints]:
        if not ((latest := self._latest) and self._despiker and self._despiker.holding):
            return []
        rest = self._despiked(self._despiker, latest.values[:0], latest.stamps[:0], latest.cycles)
        return self._passed(latest, *rest, unix_s)

    def _despiked(
        self, despiker: Despiker, values: Floats, stamps: Rows, cycles: Floats
    ) -> tuple[Floats, Rows]:
        values, stamps, excess = despiker.push(values, stamps, self._smallest, cycles)
        if not excess.any():
            return values, stamps
        spikes = excess != 0
        jolts = spikes & stamps["touch"][:, None] & (abs(excess) < _JOLT * self._smallest)
        stamps = stamps.copy()
        stamps["warned"] |= jolts.any(axis=1)
        return np.where(spikes & ~jolts, np.nan, values), stamps

    def _passed(self, latest: Joints, values: Floats, stamps: Rows, unix_s: float) -> list[Joints]:
        if self._resampler and len(stamps):
            values, stamps = self._resampler.positions(values, stamps, latest.cycles)
        if not len(stamps):
            return []
        stamps["unix_s"], restarted, self._restarted = unix_s, self._restarted, False
        period_s = 1 / self._resample_hz if self._resample_hz else latest.period_s
        held_s = float(latest.stamps["t_s"][-1] - stamps["t_s"][-1])
        return [HeldJoints(values, stamps, latest.cycles, period_s, restarted, held_s)]
