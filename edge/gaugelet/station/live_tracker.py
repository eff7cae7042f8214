"""The tracker gauge at work in a station."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gaugelet.errors import InputError
from gaugelet.gauges.tracker.gauge import EVENT, RESULT_COLUMNS, TrackerGauge, with_columns
from gaugelet.outputs.messages import GaugeOutputs
from gaugelet.outputs.tracker_view import TrackerView
from gaugelet.records import Rows, join_rows
from gaugelet.records.tracker import LONGEST_NAME, Shot
from gaugelet.station.live import row_kinds
from gaugelet.station.tracker_settings import TrackerStation
from gaugelet.tables.table import read_table
from gaugelet.tables.tracker import read_known_points

_NAME = f"U{LONGEST_NAME}"


class LiveTracker:
    def __init__(self, name: str, settings: TrackerStation, folder: Path) -> None:
        table = read_table(folder / settings.reference)
        names, points = read_known_points(table)
        try:
            self._gauge = TrackerGauge(names, points, settings)
        except InputError as error:
            raise InputError(f"{table.source}: {error}") from None
        self._known = np.array([*self._gauge.references.names, ""], _NAME)  # −1 is none
        self._count = 0
        self._rows: dict[str, list[Rows]] = {"points": [], "events": []}
        self._types = {kind: rows.dtype for kind, rows in self._measure([]).items()}
        columns = {kind: dtype.names or () for kind, dtype in self._types.items()}
        self.outputs = GaugeOutputs(TrackerView(name), row_kinds(settings, folder, columns))

    def warm_up(self) -> None:
        self._gauge.warm_up()

    def add(self, sensor: str, blocks: Sequence[Shot], now: float) -> None:
        if blocks:
            for kind, rows in self._measure(blocks).items():
                self._rows[kind].append(rows)

    def advance(self, now: float) -> None:
        """Nothing waits: every point has its row at once."""

    def finish(self) -> None:
        """Nothing waits."""

    def take_rows(self) -> dict[str, Rows]:
        taken, self._rows = self._rows, {kind: [] for kind in self._types}
        return {kind: join_rows(blocks, self._types[kind]) for kind, blocks in taken.items()}

    def _measure(self, shots: Sequence[Shot]) -> dict[str, Rows]:
        seen = np.array([shot.xyz_mm for shot in shots]).reshape(-1, 3)
        names, unix_s = (
            np.array([s.name for s in shots], _NAME),
            np.array([s.unix_s for s in shots]),
        )
        flags = np.array([(shot.after_gap, shot.warned) for shot in shots], bool).reshape(-1, 2)
        rows, events = self._gauge.push(seen, names, *flags.T), self._gauge.take_events()
        first, self._count = self._count + 1, self._count + len(shots)
        known = self._known[rows["reference"]]
        points = with_columns(
            rows,
            RESULT_COLUMNS,
            point=np.arange(first, self._count + 1),
            unix_s=unix_s,
            name=np.where(names == "", known, names),
            reference=known,
            **{f"measured_{axis}_mm": values for axis, values in zip("xyz", seen.T, strict=True)},
        )
        times = unix_s[events["point"] - first]
        return {"points": points, "events": with_columns(events, EVENT.names or (), unix_s=times)}
