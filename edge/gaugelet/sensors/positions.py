"""The driver of a tracking system that sends a marker's positions as text lines."""

import math
from typing import Literal

from gaugelet.records.throw import Sighting
from gaugelet.sensors.driver import Listener, StreamSettings
from gaugelet.sensors.text_lines import LineDecoder, number

TAG = "POS1"
_LATEST_S, _FARTHEST_M = 1e11, 1e7


class PositionsSettings(StreamSettings, frozen=True, kw_only=True):
    driver: Literal["positions"]

    def new_driver(self) -> Listener:
        return Listener(PositionsDecoder())  # a tracker may be silent while it sees nothing


class PositionsDecoder(LineDecoder):
    def restart(self) -> None:
        super().restart()
        self._lost_by_last_line = -1

    def read(self, tag: str, fields: list[str], unix_s: float) -> list[Sighting]:
        if tag != TAG:
            raise ValueError(f"it starts with {tag[:20]!r}, not {TAG}")
        if len(fields) not in (4, 5):
            raise ValueError(
                f"{TAG} has t_s,x_m,y_m,z_m and perhaps a name, not {len(fields)} fields"
            )
        if math.isnan(t_s := number(fields[0], _LATEST_S)):
            raise ValueError("it has no time")
        x, y, z = (number(field, _FARTHEST_M) for field in fields[1:4])
        after_gap = self.lost_frames != self._lost_by_last_line
        self._lost_by_last_line = self.lost_frames
        return [Sighting(t_s, x, y, z, unix_s, "".join(fields[4:]), after_gap)]
