"""Emulated IMUs: when they sample and send, and what goes wrong."""

import math
from collections.abc import Callable, Collection

import numpy as np

from gaugelet.errors import InputError, suggestion
from gaugelet.records import Floats, Integers
from gaugelet_sim.devices import imu_protocols as protocols
from gaugelet_sim.devices.node import BURST_S, damaged

Source = Callable[[Integers], tuple[Floats, Floats]]
_MAKES: dict[str, type[protocols.Firmware]] = {
    "xsens": protocols.Xsens,
    "vectornav": protocols.VectorNav,
    "vectornav-text": protocols.VectorNavText,
    "witmotion": protocols.WitMotion,
    "node": protocols.Node,
}
PROTOCOLS = tuple(_MAKES)
FAULTS = ("lost-frames", "noise", "bursts", "reboot", "counter-wrap", "factory-settings")
REBOOT_EVERY_S, REBOOT_LASTS_S = 8.0, 0.5
_RUNNING_FOR_S, _BOOT_S, _WRAP_AFTER_S = 12.0, 0.3, 2.0


class EmulatedImu:
    """It is set up as its station wants it, unless it starts with "factory-settings"."""

    def __init__(
        self,
        make: type[protocols.Firmware],
        source: Source,
        rate_hz: float,
        faults: Collection[str],
        seed: int,
        drift_ppm: float,
    ) -> None:
        self._source, self._rate_hz, self._faults = source, rate_hz, faults
        self._random, self._pace = np.random.default_rng(seed), 1 + drift_ppm / 1e6
        self._burst_phase_s = self._random.uniform(0, BURST_S)
        self._firmware = make(rate_hz, "factory-settings" in faults)
        self._zero_s = -_RUNNING_FOR_S  # when its clock read zero
        if "counter-wrap" in faults:
            self._zero_s = _WRAP_AFTER_S - self._firmware.wrap_s / self._pace
            self._firmware.counter = -round(_WRAP_AFTER_S * rate_hz / 2)
        self._sampled = self._boots = 0
        self.ended = False

    def settings(self) -> dict[str, object]:
        return self._firmware.settings()

    def hear(self, received: bytes, t_s: float) -> None:
        if not self._is_booting(t_s):
            self._firmware.hear(received, t_s)

    def sent_by(self, t_s: float) -> bytes:
        if "bursts" in self._faults:
            t_s -= (t_s - self._burst_phase_s) % BURST_S
        numbers = np.arange(self._sampled, math.floor(t_s * self._rate_hz + 1e-9) + 1)
        sent = [self._firmware.take_replies()]
        if len(numbers) and not self.ended:
            gyro_rad_s, accel_m_s2 = self._source(numbers)
            self._sampled, self.ended = self._sampled + len(numbers), len(gyro_rad_s) < len(numbers)
            for number, gyro, accel in zip(numbers.tolist(), gyro_rad_s, accel_m_s2, strict=False):
                sent.append(damaged(self._sample(number, gyro, accel), self._faults, self._random))
        return b"".join(sent)

    def _is_booting(self, t_s: float) -> bool:
        return "reboot" in self._faults and t_s % REBOOT_EVERY_S >= REBOOT_EVERY_S - REBOOT_LASTS_S

    def _sample(self, number: int, gyro_rad_s: Floats, accel_m_s2: Floats) -> bytes:
        t_s = number / self._rate_hz
        if self._is_booting(t_s):
            return b""
        if "reboot" in self._faults and (boots := int(t_s // REBOOT_EVERY_S)) > self._boots:
            self._boots, self._zero_s = boots, t_s - _BOOT_S
            self._firmware.boot()
        return self._firmware.sample(
            number, (t_s - self._zero_s) * self._pace, gyro_rad_s.tolist(), accel_m_s2.tolist()
        )


def emulated_imu(
    protocol: str,
    source: Source,
    rate_hz: float = 100,
    faults: Collection[str] = (),
    seed: int = 0,
    drift_ppm: float = 0.0,
) -> EmulatedImu:
    """`source` gives the samples of these numbers; number k is taken at k / rate_hz.

    It gives fewer once it has ended. `drift_ppm` is how fast the times that the device sends run.
    The device takes its rate for the nearest one that its maker offers, so 101 Hz is 1% fast.
    """
    for name, known in [(protocol, PROTOCOLS), *((fault, FAULTS) for fault in faults)]:
        if name not in known:
            raise InputError(f"an emulated IMU knows no {name!r}; {suggestion(name, known)}")
    return EmulatedImu(_MAKES[protocol], source, rate_hz, faults, seed, drift_ppm)
