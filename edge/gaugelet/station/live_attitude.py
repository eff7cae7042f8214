"""An attitude gauge as part of a station: samples and fixes in, attitudes out."""

import math
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gaugelet.gauges.attitude.gauge import AttitudeGauge
from gaugelet.gauges.attitude.mounting import diagnose
from gaugelet.gauges.attitude.rows import ROW
from gaugelet.gauges.attitude.stream import LATEST_FIX_S
from gaugelet.models.folder import load_model
from gaugelet.outputs.attitude_view import AttitudeView
from gaugelet.outputs.messages import GaugeOutputs
from gaugelet.records import Reason, Rows, join_rows
from gaugelet.records.attitude import Fix, ImuSamples
from gaugelet.station.attitude_settings import AttitudeStation
from gaugelet.station.live import row_kinds
from gaugelet.timing.clock import DeviceClock
from gaugelet.timing.stamps import StampOffset

_TIMES = ("t_s", "imu_t_s", "unix_s")
_MEASURED = list(ROW.names or ())[1:]
ATTITUDE = np.dtype([*((name, np.float64) for name in _TIMES), *((n, ROW[n]) for n in _MEASURED)])
_REMEMBERED, _REMEMBERED_S, _DIAGNOSE_EVERY_S = 6000, 30.0, 5.0


class LiveAttitude:
    """The gauge works on the IMU's own clock, which no burst or stall disturbs."""

    def __init__(self, name: str, settings: AttitudeStation, folder: Path) -> None:
        self._settings = settings
        self._model = load_model(folder / settings.model) if settings.model else None
        self._gauge = AttitudeGauge(self._model, at_samples=True)
        self._cold, self._gain = self._gauge.snapshot(), self._gauge.gain
        self._begin()
        self._rows: list[Rows] = []
        columns = {"attitudes": ATTITUDE.names or ()}
        self.outputs = GaugeOutputs(AttitudeView(name), row_kinds(settings, folder, columns))

    def _begin(self) -> None:
        self._clock = DeviceClock()
        self._stamps = StampOffset(self._clock)
        self._samples, self._count = np.zeros((_REMEMBERED, 4)), 0  # a ring of time and rates
        self._fixes: deque[tuple[float, ...]] = deque()
        self._fault, self._diagnosed_s = Reason.SENSORS_DISAGREE, -math.inf

    def warm_up(self) -> None:
        self._gauge.warm_up()
        t_s, turned = np.arange(9.0), np.array([[1.0, 0, 0, 0], [0.6, 0.8, 0, 0]] * 4)
        diagnose(t_s, np.ones((9, 3)), t_s[1:], turned, search_offset=False)

    def add(self, sensor: str, blocks: Sequence[Any], now: float) -> None:
        for block in blocks:
            if isinstance(block, ImuSamples):
                self._add_samples(block, now)
            elif isinstance(block, Fix):
                self._add_fix(block, now)

    def advance(self, now: float) -> None:
        """Each sample was answered as it came."""

    def finish(self) -> None:
        """Nothing is held back."""

    def take_rows(self) -> dict[str, Rows]:
        taken, self._rows = self._rows, []
        return {"attitudes": join_rows(taken, ATTITUDE)}

    def _add_samples(self, block: ImuSamples, now: float) -> None:
        if block.restarted and self._count:
            self._gauge.restore(self._cold)
            self._begin()
        self._clock.observe(block.t_s, block.period_s, now - block.held_s)
        places = np.arange(self._count, self._count + len(block.t_s)) % _REMEMBERED
        self._samples[places, 0], self._samples[places, 1:] = block.t_s, block.gyro_rad_s
        self._count += len(places)
        measured = self._gauge.push(block.t_s, block.gyro_rad_s, block.after_gap)
        rows = np.empty(len(measured), ATTITUDE)
        rows[_MEASURED], rows["imu_t_s"] = measured[_MEASURED], block.t_s
        rows["t_s"] = measured["t_s"] + self._stamps.at(block.t_s[-1])
        rows["unix_s"] = block.unix_s - now + self._clock.host_s(block.t_s)
        if measured["reason"][-1] == Reason.SENSORS_DISAGREE:
            rows["reason"][measured["reason"] == Reason.SENSORS_DISAGREE] = self._named_fault(now)
        self._rows.append(rows)

    def _add_fix(self, fix: Fix, now: float) -> None:
        if not self._clock.caught_up:
            return
        latest_s = float(self._samples[(self._count - 1) % _REMEMBERED, 0])
        silence_s = now - float(self._clock.host_s(latest_s))
        if silence_s > LATEST_FIX_S:
            return
        age_s = (0.0 if math.isnan(fix.age_s) else fix.age_s) + self._settings.latency_ms / 1e3
        slip_s: float | None = 0.0
        t_s, jitter_s = latest_s + silence_s - age_s, self._settings.jitter_ms / 1e3
        if not math.isnan(fix.t_s):
            slip_s = self._stamps.observe(fix.t_s + age_s, latest_s + silence_s, now)
            t_s, jitter_s = fix.t_s - self._stamps.at(t_s), 0.0
        if slip_s is not None:
            self._gauge.add_fixes(
                t_s, fix.q, fix.distance_m, fix.u_deg, jitter_s=jitter_s, slip_s=slip_s
            )
            self._fixes.append((t_s, *fix.q))
            while self._fixes[0][0] < t_s - _REMEMBERED_S:
                self._fixes.popleft()

    def _named_fault(self, now: float) -> Reason:
        if now >= self._diagnosed_s + _DIAGNOSE_EVERY_S and self._fixes:
            self._diagnosed_s, fixes = now, np.array(sorted(self._fixes))
            samples = np.roll(self._samples, -self._count, axis=0)[-self._count :]
            t_s, rates = samples[:, 0], samples[:, 1:] @ self._gain.T
            q = self._gauge.corrector.in_frames(fixes[:, 1:])
            if fault := diagnose(t_s, rates, fixes[:, 0], q, search_offset=False):
                self._fault = fault.reason
        return self._fault
