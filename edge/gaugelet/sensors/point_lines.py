"""A tracker's points as text lines, from a script beside the maker's own software."""

import math
from collections.abc import Sequence
from typing import Literal

from gaugelet.records.tracker import FARTHEST_MM, LONGEST_NAME, Shot, from_polar
from gaugelet.sensors.driver import Baud, Listener, StreamSettings
from gaugelet.sensors.text_lines import LineDecoder, number


class PointsSettings(StreamSettings, frozen=True, kw_only=True):
    driver: Literal["points"]
    baud: Baud = 115_200

    def new_driver(self) -> Listener:
        return Listener(PointDecoder())


class ShotDecoder(LineDecoder):
    """Marks the first point after a line or the connection was lost."""

    _lost_before = 0

    def restart(self) -> None:
        super().restart()
        self._reconnected = self.frames > 0

    def shot(self, name: str, xyz_mm: Sequence[float], unix_s: float, warned: bool = False) -> Shot:
        if len(name) > LONGEST_NAME:
            raise ValueError(f"its name is longer than {LONGEST_NAME} characters")
        after_gap = self._reconnected or self.lost_frames > self._lost_before
        self._reconnected, self._lost_before = False, self.lost_frames
        return Shot(name, tuple(xyz_mm), unix_s, after_gap, warned)


class PointDecoder(ShotDecoder):
    def read(self, tag: str, fields: list[str], unix_s: float) -> list[Shot]:
        if tag not in ("XYZ1", "POL1"):
            raise ValueError(f"its tag is {tag[:20]!r}, not XYZ1 or POL1")
        if len(fields) != 4:
            raise ValueError(f"it has {len(fields)} fields after {tag}, not a name and 3 numbers")
        values = [number(field, FARTHEST_MM) for field in fields[1:]]
        if tag == "POL1":
            values = from_polar(values[0], *map(math.radians, values[1:])).tolist()
        return [self.shot(fields[0], values, unix_s)]
