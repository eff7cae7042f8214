"""The tracker gauge on a terminal."""

import math
from collections.abc import Iterator

from rich.text import Text

from gaugelet.errors import printable
from gaugelet.outputs import wording
from gaugelet.outputs.gauge_view import Event, GaugeView
from gaugelet.records import Row, Rows, Status

_STREAMING = 3  # points in one report, beyond which they are not listed one by one


def _place(row: Row) -> str:
    if math.isnan(row["x_mm"]):
        return "no value"
    place = f"{row['x_mm']:.3f}, {row['y_mm']:.3f}, {row['z_mm']:.3f} mm (u {row['u_mm']:.3f})"
    return place + (f", {row['residual_mm']:.3f} off" if row["reference"] else "")


def _label(row: Row) -> str:
    name = str(row["name"]) or f"point {row['point']}"
    return name if row["reference"] in ("", name) else f"{name} at {row['reference']}"


def _state(event: Row) -> str:
    if event["status"] == Status.INVALID:
        return wording.standing(event)
    parts = [f"{event['references']} references"]
    parts += [f"left out {event['left_out']}"] if event["left_out"] else []
    if not math.isnan(event["drift_mm"]):
        parts.append(
            f"drift {event['drift_mm']:.3f} mm (u {event['u_drift_mm']:.3f}) and "
            f"{event['drift_arcsec']:.1f}″ (u {event['u_drift_arcsec']:.1f})"
        )
    return ", ".join([*parts, wording.standing(event)])


class TrackerView(GaugeView):
    stream, sample, headline = "points", "point", "point"
    shown_events = 8

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._station = "not oriented: measure the references"

    def value(self, row: Row) -> str:
        return f"{_label(row)}: {_place(row)}"

    def details(self, row: Row) -> Iterator[tuple[str, str | Text]]:
        yield from ()

    def totals(self) -> str:
        """With the station's state, which holds however long ago the last point came."""
        return printable(f"{super().totals()}; station: {self._station}")

    def events(self, kinds: dict[str, Rows]) -> list[Event]:
        points, changes = kinds["points"], kinds["events"]
        if len(changes):
            self._station = _state(changes[-1])
        told = points if len(points) <= _STREAMING else points[points["name"] != ""][-20:]
        lines = [(row, _label(row), f"{_place(row)}, {wording.standing(row)}") for row in told]
        for row in changes[(changes["event"] != "oriented") & (changes["event"] != "checked")]:
            lines.append((row, str(row["event"]), _state(row)))
        return [
            Event(label, self.coloured(line, row), f"{self.name} {label}: {line}")
            for row, label, line in sorted(lines, key=lambda entry: entry[0]["point"])
        ]
