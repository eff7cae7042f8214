"""Emulated instruments that report a survey: as text lines, as GSI, or when asked over GeoCOM."""

import math
import re
from collections.abc import Callable, Collection

from gaugelet_sim.devices.wiring import text_line
from gaugelet_sim.tracker.survey import Reading

Readings = Callable[[int], Reading]
_FAULT_EVERY = 17  # points; the first is spared
_REQUEST = re.compile(rb"%R1Q,(\d+)(?:,(\d+))?:")


def _strikes(fault: str, faults: Collection[str], number: int) -> bool:
    return fault in faults and number % _FAULT_EVERY == _FAULT_EVERY - 1


def point_line(reading: Reading, number: int) -> bytes:
    return text_line("XYZ1", reading.name, *(f"{value:.4f}" for value in reading.xyz_mm))


def gsi_line(reading: Reading, number: int) -> bytes:
    """GSI-16 in gon and 0.01 mm, with the running point numbers that an instrument gives."""
    words = (
        f"11{(number + 1) % 10_000:04}+{number + 1:016}",
        f"21.322+{round(reading.azimuth_rad / math.tau * 400e5):016}",
        f"22.322+{round(reading.zenith_rad / math.tau * 400e5):016}",
        f"31..08+{round(reading.range_mm * 100):016}",
        "51....+000000000000+000",
    )
    return f"*{' '.join(words)} \r\n".encode()


class Talker:
    """Sends a line for each point, unasked."""

    def __init__(
        self,
        readings: Readings,
        line_of: Callable[[Reading, int], bytes],
        period_s: float,
        faults: Collection[str],
    ) -> None:
        self._readings, self._line_of, self._period_s = readings, line_of, period_s
        self._faults, self._sent = faults, 0

    def sent_by(self, t_s: float) -> bytes:
        numbers = range(self._sent, math.floor(t_s / self._period_s) + 1)
        self._sent += len(numbers)
        return b"".join(map(self._line, numbers))

    def _line(self, number: int) -> bytes:
        reading = self._readings(number)
        if _strikes("no-prism", self._faults, number):
            reading = reading._replace(range_mm=0.0)
        line = self._line_of(reading, number)
        return line[:12] + line[20:] if _strikes("noise", self._faults, number) else line


class GeocomServer:
    """The operator aims at the next point whenever a distance has been fetched."""

    def __init__(self, readings: Readings, measuring_s: float, faults: Collection[str]) -> None:
        self._readings, self._measuring_s, self._faults = readings, measuring_s, faults
        self._heard, self._reply, self._reply_s = b"", b"", 0.0
        self._measured_s: float | None = None
        self._number = 0

    def hear(self, received: bytes, t_s: float) -> None:
        *lines, self._heard = (self._heard + received).split(b"\n")
        for request in filter(None, map(_REQUEST.match, lines)):
            link, answer = self._answer(int(request[1]), t_s)
            self._reply += f"%R1P,{link},{int(request[2] or 0)}:{answer}\r\n".encode()

    def sent_by(self, t_s: float) -> bytes:
        if t_s < self._reply_s:
            return b""
        reply, self._reply = self._reply, b""
        return reply

    def _answer(self, call: int, t_s: float) -> tuple[int, str]:
        if call == 2008:
            self._measured_s = t_s + self._measuring_s
            return 0, "0"
        if call != 2108:
            return 3081, "0"  # no such procedure
        number, reading = self._number, self._readings(self._number)
        angles = f"{reading.azimuth_rad:.15f},{reading.zenith_rad:.15f}"
        if self._measured_s is None:
            return 0, f"1285,{angles},0"  # only the angles are valid
        self._reply_s, self._measured_s, self._number = self._measured_s, None, number + 1
        if _strikes("no-prism", self._faults, number):
            return 0, f"1292,{angles},0"
        if _strikes("noise", self._faults, number):
            return 0, f"0,{angles}"
        return 0, f"0,{angles},{reading.range_mm / 1e3:.15f}"
