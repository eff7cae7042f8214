"""What every gauge's live view does: keep count, list events, and never show a stale reading."""

import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from gaugelet.errors import printable
from gaugelet.outputs import wording
from gaugelet.records import WORDS, Row, Rows, Status

STALE_S = 1.0  # after which a streamed reading, or word from the loop, is no longer fresh
_UNCERTAINTY = re.compile(r"( mm| m|°) \(u ([^)]*)\)")
_COLOURS = ("green", "yellow", "red")  # by Status, and by Verdict


class Event(NamedTuple):
    """Something that is finished, such as a bar or a feature."""

    label: str
    text: Text
    log_line: str


class GaugeView(ABC):
    stream: ClassVar[str]  # the kind of row that comes steadily
    sample: ClassVar[str]  # what each is measured from
    headline: ClassVar[str]  # the label of the reading
    shown_events: ClassVar[int] = 4

    def __init__(self, name: str, judged: bool = False) -> None:
        self.name, self.judged = name, judged
        self._latest: Row = None
        self._arrivals: deque[tuple[float, int]] = deque(maxlen=30)
        self._counts = np.zeros(len(Status), int)
        self._events: deque[Event] = deque(maxlen=self.shown_events)

    @abstractmethod
    def value(self, row: Row) -> str: ...

    @abstractmethod
    def details(self, row: Row) -> Iterable[tuple[str, str | Text]]:
        """Labelled lines that go with a fresh reading."""

    @abstractmethod
    def events(self, kinds: dict[str, Rows]) -> list[Event]: ...

    def coloured(self, words: str, row: Row, by: str = "") -> Text:
        return Text(printable(words), _COLOURS[row[by or ("verdict" if self.judged else "status")]])

    def add(self, kinds: dict[str, Rows], now: float) -> list[Event]:
        if len(rows := kinds[self.stream]):
            self._latest = rows[-1]
            self._counts += np.bincount(rows["status"], minlength=len(Status))
            self._arrivals.append((now, self._counts.sum()))
        events = self.events(kinds)
        self._events.extend(events)
        return events

    def reading(self, now: float) -> Text:
        if (row := self._latest) is None:
            return Text(f"waiting for {self.sample}s", "yellow")
        if (silence := now - self._arrivals[-1][0]) > STALE_S:
            return Text(f"no {self.sample} for {silence:.0f} s", "red")
        return self.coloured(f"{self.value(row)}  {wording.standing(row, self.judged)}", row)

    def totals(self) -> str:
        counts = ", ".join(f"{self._counts[status]} {status.name.lower()}" for status in Status)
        return f"{self._counts.sum()} {self.stream}: {counts}"

    def is_fresh(self, now: float) -> bool:
        return bool(self._arrivals) and now - self._arrivals[-1][0] <= STALE_S

    def summary(self, now: float) -> dict[str, Any]:
        """The same as the panel, in parts for the page."""
        reading, row = self.reading(now), self._latest
        value, doubt, verdict, reason, details = "—", "", "WAITING", reading.plain, []
        if self.is_fresh(now) and reading.style != "dim":
            value = _UNCERTAINTY.sub(r"\1", text := self.value(row))
            doubt = "".join(number + unit for unit, number in _UNCERTAINTY.findall(text))
            verdict, reason = (
                str(WORDS["status"][row["status"]]),
                str(WORDS["reason"][row["reason"]]),
            )
            if self.judged and row["status"] != Status.INVALID:
                verdict = str(WORDS["verdict"][row["verdict"]])
            details = [f"{label}: {text}" for label, text in self.details(row) if label != "trend"]
        return {
            "name": self.name,
            "headline": self.headline,
            "value": value,
            "uncertainty": doubt and f"standard uncertainty {doubt}",
            "verdict": verdict.upper(),
            "reason": reason,
            "colour": reading.style,
            "details": [*details, self.totals()],
            "events": [(f"{e.label}: {e.text}", e.text.style) for e in reversed(self._events)],
        }

    def panel(self, now: float) -> Panel:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="dim", no_wrap=True)
        reading = self.reading(now)
        reading.stylize("bold")
        grid.add_row(self.headline, reading)
        if self.is_fresh(now):
            for label, detail in self.details(self._latest):
                grid.add_row(label, detail)
            since, before = self._arrivals[0]
            grid.add_row("rate", f"{(self._counts.sum() - before) / max(now - since, 0.05):.0f} /s")
        grid.add_row("so far", self.totals())
        for event in reversed(self._events):
            grid.add_row(Text(printable(event.label)), event.text)
        return Panel(grid, title=Text(printable(self.name)), title_align="left")
