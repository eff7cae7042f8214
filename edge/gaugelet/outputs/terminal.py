"""The live view: a panel on a terminal, or a line now and then in a log."""

import time
from contextlib import suppress

import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from gaugelet.errors import printable
from gaugelet.outputs import wording
from gaugelet.outputs.messages import Batch, Health, rows_of
from gaugelet.outputs.serving import Output, Setup

_REDRAW_S, _LOG_EVERY_S = 0.2, 5.0


def _health_lines(health: Health) -> dict[str, tuple[str, Text]]:
    """By part: its problem, and its line. Gauges and outputs that are well have none."""
    lines = {f"sensor {s.name}": (s.problem, wording.sensor_line(s)) for s in health.sensors}
    for group, parts in (("gauge", health.gauges), ("output", health.outputs)):
        lines |= {
            f"{group} {p.name}": (p.problem, wording.part_line(p, group))
            for p in parts
            if p.problem or p.lost
        }
    return {
        key: (problem, Text(printable(line), "red" if problem else "dim"))
        for key, (problem, line) in lines.items()
    }


class TerminalOutput(Output):
    def __init__(self, setup: Setup) -> None:
        self._gauges = setup.gauges
        self._views = [gauge.view for gauge in setup.gauges.values()]
        self._console = Console(highlight=False, markup=False)
        self._live = Live(console=self._console, auto_refresh=False)
        self._due = 0.0
        self._lines: dict[str, tuple[str, Text]] = {}

    def _say(self, line: str | Text) -> None:
        with suppress(OSError, SystemExit):  # a closed terminal must not stop the page
            self._console.print(printable(line) if isinstance(line, str) else line, soft_wrap=True)

    def take(self, batch: Batch) -> None:
        for name, gauge in self._gauges.items():
            kinds = {kind: np.zeros(0, dtype) for kind, dtype in gauge.dtypes.items()}
            if own := [results for results in batch.results if results.gauge == name]:
                kinds |= {results.kind: rows_of(results, self._gauges) for results in own}
                for event in gauge.view.add(kinds, max(results.now for results in own)):
                    if not self._console.is_terminal:
                        self._say(event.log_line)
        if batch.health:
            before, self._lines = self._lines, _health_lines(batch.health)
            if not self._console.is_terminal:
                self._log_changes(before)

    def _log_changes(self, before: dict[str, tuple[str, Text]]) -> None:
        for key, (problem, line) in self._lines.items():
            if key not in before or before[key][0] != problem:
                self._say(line)
        for key in before.keys() - self._lines.keys():
            self._say(f"{key.split(' ', 1)[1]}: working")

    def tick(self) -> None:
        if (now := time.monotonic()) < self._due or not self._lines:
            return
        self._due = now + (_REDRAW_S if self._console.is_terminal else _LOG_EVERY_S)
        if self._console.is_terminal:
            self._redraw(now)
            return
        for view in self._views:
            self._say(f"{view.name}: {view.reading(now).plain}; {view.totals()}")

    def _redraw(self, now: float) -> None:
        panels, lines = (
            (view.panel(now) for view in self._views),
            (line for _, line in self._lines.values()),
        )
        with suppress(OSError, SystemExit):
            self._live.start()
            self._live.update(Group(*panels, *lines), refresh=True)

    async def stop(self) -> None:
        if self._console.is_terminal:
            self._redraw(time.monotonic())
            with suppress(OSError, SystemExit):
                self._live.stop()
            return
        for _, line in self._lines.values():
            self._say(line)
        for view in self._views:
            self._say(f"{view.name}: {view.totals()}")
