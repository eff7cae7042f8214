"""A Leica total station that sends each recorded point as a line of GSI-8 or GSI-16 words."""

import math
import re
from typing import Literal

from gaugelet.records.tracker import Shot, from_polar
from gaugelet.sensors.driver import Baud, Listener, StreamSettings
from gaugelet.sensors.point_lines import ShotDecoder

# A word is its index, four characters of information that end in the unit, a sign and the data.
_WORD = {
    width: re.compile(rf"(\d\d)[\d.]{{3}}([\d.])([-+])(.{{{width}}})(?: |$)") for width in (8, 16)
}
_MM_PER_DIGIT = {"0": 1.0, "1": 0.3048, "6": 0.1, "7": 0.03048, "8": 0.01}
_DIGITS_PER_TURN = {"2": 400e5, "3": 360e5, "4": 360 * 36_000, "5": 6400e4}
_POLAR, _GRID = ("31", "21", "22"), ("81", "82", "83")

Words = dict[str, tuple[str, str]]  # by index: the unit, and the signed data


class GsiSettings(StreamSettings, frozen=True, kw_only=True):
    driver: Literal["gsi"]
    baud: Baud = 115_200
    # E, N and H of the instrument's axis. With it, words 81 to 83 are read instead of the angles.
    station_mm: tuple[float, float, float] | None = None

    def new_driver(self) -> Listener:
        return Listener(GsiDecoder(self.station_mm))


def _words_in(line: str) -> Words:
    words, at = Words(), int(line.startswith("*"))
    pattern = _WORD[16 if at else 8]
    while at < len(line):
        if not (word := pattern.match(line, at)):
            raise ValueError(f"{line[at : at + 24]!r} is no GSI word")
        if word[1] in words and word[1] in ("11", *_POLAR, *_GRID):
            raise ValueError("two lines have run together")
        words[word[1]], at = (word[2], word[3] + word[4]), word.end()
    return words


def _digits(words: Words, index: str, units: dict[str, float]) -> tuple[int, str]:
    unit, data = words[index]
    if unit not in units or not re.fullmatch(r"[-+][0-9]+", data):
        raise ValueError(f"word {index} has the unit {unit!r} and the data {data!r}")
    return int(data), unit


def _mm(words: Words, index: str) -> float:
    digits, unit = _digits(words, index, _MM_PER_DIGIT)
    return digits * _MM_PER_DIGIT[unit]


def _radians(words: Words, index: str) -> float:
    digits, unit = _digits(words, index, _DIGITS_PER_TURN)
    size = abs(digits)
    if unit == "4":  # DDDMMSSs
        degrees, minutes, tenths = size // 100_000, size // 1000 % 100, size % 1000
        size = (degrees * 60 + minutes) * 600 + tenths if minutes < 60 and tenths <= 600 else 10**9
    if size > _DIGITS_PER_TURN[unit]:
        raise ValueError(f"word {index} is no angle")
    return math.copysign(2 * math.pi * size / _DIGITS_PER_TURN[unit], digits)


class GsiDecoder(ShotDecoder):
    def __init__(self, station_mm: tuple[float, float, float] | None = None) -> None:
        super().__init__()
        self._station_mm = station_mm

    def _body(self, line: bytes) -> bytes:
        """As one field in hexadecimal: GSI has no checksum, and its commas and blanks are data."""
        return b"GSI," + line.hex().encode()

    def read(self, tag: str, fields: list[str], unix_s: float) -> list[Shot]:
        words = _words_in(bytes.fromhex(fields[0]).decode("latin-1"))
        if not words.keys() & {*_POLAR, *_GRID}:
            return []  # a code or a station's record
        # Angles and coordinates have different origins, so they are never mixed.
        if not words.keys() >= set(wanted := _GRID if self._station_mm else _POLAR):
            raise ValueError(f"it lacks one of the words {', '.join(sorted(wanted))}")
        if self._station_mm:
            xyz_mm = [
                _mm(words, index) - at for index, at in zip(_GRID, self._station_mm, strict=True)
            ]
            xyz_mm[2] += _mm(words, "87") if "87" in words else 0  # H is that of the pole's foot
        else:
            xyz_mm = from_polar(
                _mm(words, "31"), _radians(words, "21"), _radians(words, "22")
            ).tolist()
        name = words["11"][1][1:].lstrip("0").strip() if "11" in words else ""
        return [self.shot(name, xyz_mm, unix_s)]
