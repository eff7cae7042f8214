"""The driver of a GNSS receiver or compass that speaks NMEA 0183: GGA, HDT, and tilt in XDR."""

import math
import re
from typing import Any, Literal

import pynmea2

from gaugelet.records import Navigation
from gaugelet.sensors.driver import Baud, Listener, StreamSettings

_LONGEST = 200  # bytes; the standard says 82, which precise receivers exceed
_SENTENCE = re.compile(rb"\$([^$*\x00-\x1f\x7f-\xff]{5,%d})\*[0-9A-Fa-f]{2}" % _LONGEST)
_NUMBER = re.compile(r"[+-]?\d+\.?\d*")
_MEASURED = (1, 2, 3, 4, 5, 9)  # GGA qualities; 6 to 8 are reckoned, typed in or simulated
_NO_FIX = (math.nan,) * 6


class NmeaSettings(StreamSettings, frozen=True, kw_only=True):
    driver: Literal["nmea"]
    baud: Baud = 115_200

    def new_driver(self) -> Listener:
        return Listener(NmeaDecoder(), longest_silence_s=15.0)


def _number(text: str, limit: float) -> float:
    """NaN for an empty field. Raises ValueError for anything else that is out of place."""
    if text and not (_NUMBER.fullmatch(text) and abs(float(text)) <= limit):
        raise ValueError(text)
    return float(text or "nan")


def _fix(gga: Any) -> tuple[float, ...]:
    # pynmea2 gives 0° for an empty coordinate or hemisphere.
    placed = gga.lat and gga.lon and gga.lat_dir in ("N", "S") and gga.lon_dir in ("E", "W")
    if gga.gps_qual not in _MEASURED or not placed or gga.altitude_units != "M":
        return _NO_FIX
    minutes = _number(gga.lat, 9000) % 100, _number(gga.lon, 18000) % 100
    if max(minutes) >= 60 or "0" in (gga.lat, gga.lon):
        raise ValueError(gga.lat, gga.lon)
    altitude = _number(gga.data[gga.name_to_idx["altitude"]], 1e5)
    rest = _number(gga.geo_sep, 200), gga.gps_qual, _number(gga.horizontal_dil, 1e4)
    return _NO_FIX if math.isnan(altitude) else (gga.latitude, gga.longitude, altitude, *rest)


def _tilt(xdr: Any) -> tuple[float, ...] | None:
    """Each transducer is a type, a value, a unit and a name; an angle in degrees is A and D."""
    transducers = zip(*(xdr.data[field::4] for field in range(4)), strict=False)
    angles = {name.upper(): text for kind, text, unit, name in transducers if kind + unit == "AD"}
    pitch, roll = angles.get("PTCH", angles.get("PITCH")), angles.get("ROLL")
    return None if pitch is None or roll is None else (_number(pitch, 90), _number(roll, 180))


class NmeaDecoder:
    def __init__(self) -> None:
        self.frames = self.lost_frames = self.skipped_bytes = 0
        self._fix_time = ""
        self.restart()

    def restart(self) -> None:
        self._unread, self.problem = b"", "no sentence yet; is baud right?"

    def decode(self, received: bytes, unix_s: float = math.nan) -> list[Navigation]:
        stream, news, at = self._unread + received, [], 0
        for match in _SENTENCE.finditer(stream):
            self._pass_over(stream[at : match.start()])
            at = match.end()
            try:
                news += self._read(match[0].decode())
            except ValueError:
                self._pass_over(match[0])
            else:
                self.frames += 1
        begun = stream.rfind(b"$", max(at, len(stream) - _LONGEST - 3))
        kept = len(stream) if begun < 0 else begun
        self._pass_over(stream[at:kept])
        self._unread = stream[kept:]
        return news

    def _pass_over(self, damaged: bytes) -> None:
        self.skipped_bytes += len(damaged.translate(None, b"\r\n"))
        self.lost_frames += damaged.count(b"$")

    def _read(self, text: str) -> list[Navigation]:
        if not self.problem.startswith("no fix"):
            self.problem = ""
        if text[1] == "P" or text[3:7] not in ("GGA,", "HDT,", "XDR,"):
            return []
        sentence = pynmea2.parse(text, check=True)
        if isinstance(sentence, pynmea2.HDT):
            return [Navigation("heading", (_number(sentence.data[0], 360),))]
        if isinstance(sentence, pynmea2.XDR):
            return [Navigation("tilt", tilt)] if (tilt := _tilt(sentence)) else []
        fix = _fix(sentence)
        self.problem = "no fix" if fix is _NO_FIX else ""
        # A receiver or gateway that hangs may repeat its last fix, which is then not news.
        repeated, self._fix_time = sentence.data[0] == self._fix_time, sentence.data[0]
        return [] if repeated and fix is not _NO_FIX else [Navigation("fix", fix)]
