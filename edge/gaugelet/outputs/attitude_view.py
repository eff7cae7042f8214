"""The attitude gauge on a terminal."""

import math
from collections.abc import Iterator

import numpy as np
from rich.text import Text

from gaugelet.outputs import wording
from gaugelet.outputs.gauge_view import Event, GaugeView
from gaugelet.records import Reason, Row, Rows


class AttitudeView(GaugeView):
    stream, sample, headline = "attitudes", "sample", "attitude"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._reason = int(Reason.NO_CAMERA_FIX)

    def value(self, row: Row) -> str:
        if math.isnan(row["u_deg"]):
            return "no value"
        angles = (f"{name} {row[f'{name}_deg']:.3f}°" for name in ("azimuth", "pitch", "roll"))
        return f"{', '.join(angles)} (u {row['u_deg']:.3f})"

    def details(self, row: Row) -> Iterator[tuple[str, str | Text]]:
        if not math.isnan(row["qw"]):
            yield "quaternion", "  ".join(f"{row[f'q{part}']:.6f}" for part in "wxyz")

    def events(self, kinds: dict[str, Rows]) -> list[Event]:
        """Each change of standing, but for the lone rows that a lost frame marks."""
        rows = kinds[self.stream]
        rows = rows[~np.isin(rows["reason"], (Reason.FRAMES_LOST, Reason.NO_GYRO_READING))]
        reasons = np.r_[self._reason, rows["reason"]]
        self._reason, events = int(reasons[-1]), []
        for row in rows[reasons[1:] != reasons[:-1]][-self.shown_events :]:
            label, words = f"at {row['imu_t_s']:.1f} s", wording.standing(row)
            events.append(Event(label, self.coloured(words, row), f"{self.name} {label}: {words}"))
        return events
