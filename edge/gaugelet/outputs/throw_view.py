"""The throw gauge on a terminal."""

import math
from collections.abc import Iterator

import numpy as np
from rich.text import Text

from gaugelet.outputs.gauge_view import Event, GaugeView
from gaugelet.records import Reason, Row, Rows, Status

_REACH = ("within reach", "at the edge of reach", "out of reach")  # by Verdict
_SHOWN_LEADS_S = (0.45, 0.3, 0.15, 0.05)
_KEPT_ROWS = 4000


def _place(row: Row, prefix: str = "") -> str:
    return ", ".join(f"{row[f'{prefix}{axis}_m']:.3f}" for axis in "xyz") + " m"


def _points(rows: Rows) -> np.ndarray:
    return np.array([rows[f"catch_{axis}_m"] for axis in "xyz"]).T


def catch_rate(caught: int, throws: int) -> str:
    return f"caught {caught} of {throws} ({caught / max(throws, 1):.0%})"


def throw_line(throw: Row, with_catch: bool) -> str:
    flight = f"flew {throw['landing_t_s'] - throw['release_t_s']:.2f} s"
    if not with_catch:
        return f"{flight}, {throw['samples']} samples"
    if math.isnan(throw["catch_t_s"]) or throw["status"] != Status.OK:
        return f"{flight}, and was not seen to cross the catch plane"
    outcome = "caught" if throw["caught"] else "missed"
    return f"{outcome} at {_place(throw, 'catch_')}, {_REACH[throw['verdict']]}"


class ThrowView(GaugeView):
    stream, sample, headline = "predictions", "position", "ahead"
    shown_events = 6

    def __init__(self, name: str, horizon_s: float, with_catch: bool) -> None:
        super().__init__(name)
        self._horizon_s, self._with_catch = horizon_s, with_catch
        self._recent: Rows | None = None
        self._throws = self._caught = 0

    def add(self, kinds: dict[str, Rows], now: float) -> list[Event]:
        rows = kinds[self.stream]
        rows = rows[rows["status"] != Status.INVALID]
        self._recent = rows if self._recent is None else np.concatenate([self._recent, rows])
        self._throws += int(np.sum(kinds["throws"]["status"] == Status.OK))
        self._caught += int(kinds["throws"]["caught"].sum()) if self._with_catch else 0
        events = super().add(kinds, now)
        self._recent = self._recent[-_KEPT_ROWS:]
        return events

    def reading(self, now: float) -> Text:
        text = super().reading(now)
        waiting = self._latest is not None and self._latest["reason"] == Reason.NOT_IN_FLIGHT
        return Text("waiting for a throw", "dim") if waiting and "flight" in text.plain else text

    def value(self, row: Row) -> str:
        if math.isnan(row["x_m"]):
            return "no value"
        return f"{_place(row)} (u {row['u_m']:.3f}) in {self._horizon_s:g} s"

    def details(self, row: Row) -> Iterator[tuple[str, str | Text]]:
        if not self._with_catch:
            return
        if math.isnan(row["catch_t_s"]):
            yield "catch", "none ahead"
            return
        left_s = row["catch_t_s"] - row["t_s"]
        speed = math.hypot(*(row[f"catch_v{axis}_m_s"] for axis in "xyz"))
        words = (
            f"{_place(row, 'catch_')} (u {row['u_catch_m']:.3f}) "
            f"{f'in {left_s:.2f} s' if left_s > 0 else 'passed'} at {speed:.1f} m/s, "
            + _REACH[row["verdict"]]
        )
        yield "catch", self.coloured(words, row, by="verdict")

    def totals(self) -> str:
        rate = catch_rate(self._caught, self._throws)
        return f"{super().totals()}; {rate if self._with_catch else f'{self._throws} throws'}"

    def _closing_in(self, throw: Row) -> str:
        """How far from the crossing it was expected, at several times before."""
        if not self._with_catch or throw["status"] != Status.OK or self._recent is None:
            return ""
        rows, steps = self._recent[self._recent["throw"] == throw["throw"]], []
        for lead_s in _SHOWN_LEADS_S:
            early = rows[rows["t_s"] <= throw["catch_t_s"] - lead_s][-1:]
            if len(early) and not math.isnan(early["catch_t_s"][0]):
                miss_cm = 100 * np.linalg.norm(_points(early) - _points(throw))
                steps.append((f"{miss_cm:.1f}", f"{lead_s:g}"))
        if not steps:
            return ""
        misses, leads = (", ".join(parts) for parts in zip(*steps, strict=True))
        return f"off by {misses} cm at {leads} s before"

    def events(self, kinds: dict[str, Rows]) -> list[Event]:
        events = []
        for throw in kinds["throws"]:
            label = f"flight {throw['throw']}"
            lines = [throw_line(throw, self._with_catch), *filter(None, [self._closing_in(throw)])]
            colour = "red" if self._with_catch and not throw["caught"] else "green"
            colour = colour if throw["status"] == Status.OK else "yellow"
            log_line = f"{self.name} {label}: {'; '.join(lines)}"
            events.append(Event(label, Text("\n".join(lines), colour), log_line))
        return events
