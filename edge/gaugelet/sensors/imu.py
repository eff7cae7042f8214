"""What the settings and drivers of all IMUs share."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from gaugelet.errors import InputError
from gaugelet.sensors.conditioning import ConditionedDriver, ConditionedSettings, ImuConditioner
from gaugelet.sensors.driver import Baud
from gaugelet.sensors.imu_decoder import ImuDecoder, Wire

Range = Annotated[float, Meta(gt=0)]
Fields = dict[str, tuple[float, ...]]
_COMMAND_EVERY_S = 0.1  # a WitMotion misses a command that follows another at once
_CHECK_EVERY_S = 1.0


class ImuSettings(ConditionedSettings, frozen=True, kw_only=True):
    baud: Baud = 115_200
    rate_hz: Annotated[float, Meta(ge=10, le=2000)] = 100
    gyro_range_deg_s: Range = math.inf
    send_commands: bool = True

    def wire(self) -> Wire:
        raise NotImplementedError

    def commands(self, attempt: int) -> list[bytes]:
        """Attempt 0 is on connecting or on suspicion; the rest count proven failures."""
        raise NotImplementedError

    def complaint(self, frame: bytes) -> str:
        """Why a device that sends this intact frame gives no samples."""
        raise NotImplementedError

    def has_checksum(self) -> bool:
        return True

    def check_rate(self, rates_hz: Sequence[float], sample_bytes: int) -> None:
        """Before the device is asked for something that it cannot do."""
        if self.rate_hz not in rates_hz:
            choices = ", ".join(f"{rate:g}" for rate in rates_hz)
            raise InputError(f"rate_hz cannot be {self.rate_hz:g}; the device offers {choices}")
        if self.serial and self.baud < (needed := 10 * sample_bytes * self.rate_hz):
            raise InputError(
                f"{self.rate_hz:g} Hz needs over {needed:.0f} baud, not {self.baud}: lower "
                "rate_hz, or raise the device's baud rate with its maker's software"
            )

    def new_driver(self) -> "ImuDriver":
        return ImuDriver(self)


class ImuDriver(ConditionedDriver):
    decoder: ImuDecoder

    def __init__(self, settings: ImuSettings) -> None:
        decoder = ImuDecoder(settings.wire(), settings.rate_hz, settings.gyro_range_deg_s)
        despike = not settings.has_checksum() if settings.despike is None else settings.despike
        super().__init__(decoder, [ImuConditioner(settings, despike)], longest_silence_s=10.0)
        self._settings, self.note = settings, settings.delay_note(despike, settings.rate_hz)
        self._unsent: list[bytes] = []
        self._send_at = self._check_at = -math.inf
        self._frames_checked = self._attempts = 0
        self._flowing = False

    @property
    def problem(self) -> str:
        if not self._flowing and self.decoder.frames == self._frames_checked:
            if self.decoder.other_frame:
                return self._settings.complaint(self.decoder.other_frame)
            return "no samples; are driver and baud right?"
        if not self._rate_is_right():
            found, wanted = 1 / self.decoder.period_s, self._settings.rate_hz
            return f"it sends {found:.4g} samples a second, and rate_hz is {wanted:g}"
        return ""

    def connected(self, now: float) -> None:
        super().connected(now)
        self._unsent, self._check_at = self._commands(0), now + _CHECK_EVERY_S
        self._flowing, self._frames_checked = False, self.decoder.frames

    def flush(self, unix_s: float) -> Sequence[Any]:
        return [*self.conditioned(self.decoder.flush(unix_s)), *super().flush(unix_s)]

    def to_send(self, now: float) -> bytes:
        if now >= self._check_at:  # a reboot undoes the commands
            frames, self._check_at = self.decoder.frames, now + _CHECK_EVERY_S
            share = (frames - self._frames_checked) / (_CHECK_EVERY_S * self._settings.rate_hz)
            self._flowing, self._frames_checked = share > 0, frames
            if not (self._flowing and self._rate_is_right()):
                self._attempts += 1
                self._unsent = self._commands(self._attempts)
            elif not 0.7 < share < 1.4:  # perhaps only a stall of ours
                self._unsent = self._commands(0)
        if not self._unsent or now < self._send_at:
            return b""
        self._send_at = now + _COMMAND_EVERY_S
        return self._unsent.pop(0)

    def _commands(self, attempt: int) -> list[bytes]:
        return self._settings.commands(attempt) if self._settings.send_commands else []

    def _rate_is_right(self) -> bool:
        return abs(self.decoder.period_s * self._settings.rate_hz - 1) < 0.1
