"""Despiking and resampling between a decoder and the gauges. Samples keep their true times."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Protocol, get_args

import numpy as np
from msgspec import Meta

from gaugelet.errors import InputError
from gaugelet.records import Floats, Rows
from gaugelet.records.attitude import ImuSamples
from gaugelet.sensors.driver import Decoder, Listener, StreamSettings
from gaugelet.timing.despiking import Despiker
from gaugelet.timing.resampling import Resampler

ImuChannel = Literal["gx", "gy", "gz", "ax", "ay", "az"]
# Smaller outliers are left alone, as they may be real. At the usual ranges, a fault in the high
# byte of a gyro's count is worth at least 0.27 rad/s. A real knock can be 2 g for one sample.
_SMALLEST_SPIKES = (0.25,) * 3 + (20.0,) * 3  # rad/s, m/s²
_IMU_STAMP = np.dtype([("t_s", np.float64), ("after_gap", np.bool_)], align=True)


class ConditionedSettings(StreamSettings, frozen=True, kw_only=True):
    despike: bool | None = None  # by default, where no checksum guards a reading
    despike_half_window: Annotated[int, Meta(ge=1, le=50)] = 3
    despike_threshold: Annotated[float, Meta(ge=1, le=1000)] = 6.0
    despike_channels: list[ImuChannel] | None = None  # of an IMU; by default all
    resample_hz: Annotated[float, Meta(ge=0.1, le=10_000)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.despike_channels is not None and not self.despike:
            raise InputError("despike_channels needs despike = true")

    def delay_note(self, despiked: bool, rate_hz: float | None = None) -> str:
        """`rate_hz` is the device's, where that is known beforehand."""
        delays = []
        if despiked:
            samples = self.despike_half_window
            in_ms = f" ({1e3 * samples / rate_hz:.3g} ms)" if rate_hz else ""
            delays.append(f"{samples} samples{in_ms} for despiking")
        if self.resample_hz:
            most = "one sample"
            if rate_hz:
                most = f"{500 * (1 / rate_hz + 1 / min(self.resample_hz, rate_hz)):.4g} ms"
            delays.append(f"up to {most} for resampling to {self.resample_hz:g} Hz")
        return f"readings are delayed by {', and '.join(delays)}" if delays else ""


class Conditioner(Protocol):
    takes: type

    def push(self, block: Any) -> Sequence[Any]: ...
    def flush(self, unix_s: float) -> Sequence[Any]: ...


class ConditionedDriver(Listener):
    def __init__(
        self, decoder: Decoder, conditioners: Sequence[Conditioner], longest_silence_s: float
    ) -> None:
        super().__init__(decoder, longest_silence_s)
        self._conditioners = {conditioner.takes: conditioner for conditioner in conditioners}

    def on_data(self, received: bytes, unix_s: float) -> Sequence[Any]:
        return self.conditioned(self.decoder.decode(received, unix_s))

    def flush(self, unix_s: float) -> Sequence[Any]:
        return [block for each in self._conditioners.values() for block in each.flush(unix_s)]

    def conditioned(self, blocks: Sequence[Any]) -> Sequence[Any]:
        return [
            result for block in blocks for result in self._conditioners[type(block)].push(block)
        ]


class ImuConditioner:
    """A spike is brought into line with its neighbours."""

    takes: type = ImuSamples

    def __init__(self, settings: ConditionedSettings, despike: bool) -> None:
        window = settings.despike_half_window, settings.despike_threshold
        self._despiker = Despiker(*window) if despike else None
        self._resampler = Resampler(settings.resample_hz) if settings.resample_hz else None
        self._resample_hz, channels = settings.resample_hz, get_args(ImuChannel)
        wanted = channels if settings.despike_channels is None else settings.despike_channels
        self._smallest = np.where(np.isin(channels, wanted), _SMALLEST_SPIKES, math.inf)
        self._latest: ImuSamples | None = None
        self._restarted = False

    def push(self, block: ImuSamples) -> list[ImuSamples]:
        if not (self._despiker or self._resampler):
            return [block]
        blocks = self.flush(block.unix_s) if block.restarted else []
        if block.restarted and self._resampler:
            self._resampler.restart()
        self._latest, self._restarted = block, self._restarted or block.restarted
        stamps = np.empty(len(block.t_s), _IMU_STAMP)
        stamps["t_s"], stamps["after_gap"] = block.t_s, block.after_gap
        values = np.concatenate((block.gyro_rad_s, block.accel_m_s2), axis=1)
        return blocks + self._passed(block, values, stamps, block.unix_s)

    def flush(self, unix_s: float) -> list[ImuSamples]:
        if not (self._latest and self._despiker and self._despiker.holding):
            return []
        return self._passed(self._latest, np.empty((0, 6)), np.empty(0, _IMU_STAMP), unix_s)

    def _passed(
        self, latest: ImuSamples, values: Floats, stamps: Rows, unix_s: float
    ) -> list[ImuSamples]:
        if self._despiker:
            values, stamps, excess = self._despiker.push(values, stamps, self._smallest)
            values = values - excess
        if self._resampler and len(stamps):
            values, stamps = self._resampler.means(values, stamps, latest.period_s)
        if not len(stamps):
            return []
        t_s, restarted, self._restarted = stamps["t_s"].copy(), self._restarted, False
        period_s = 1 / self._resample_hz if self._resample_hz else latest.period_s
        held_s = float(latest.held_s + latest.t_s[-1] - t_s[-1])
        columns = t_s, values[:, :3].copy(), values[:, 3:].copy(), stamps["after_gap"].copy()
        return [ImuSamples(*columns, period_s, unix_s, restarted, held_s)]
