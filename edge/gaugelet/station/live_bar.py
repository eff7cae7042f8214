"""A bar gauge as part of a station: its sensors' blocks in, its rows gathered for the outputs."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gaugelet.gauges.bar.gauge import BarGauge
from gaugelet.gauges.bar.heads import head_maps
from gaugelet.gauges.bar.rows import SECTION
from gaugelet.models.folder import load_model
from gaugelet.outputs.bar_view import BarView
from gaugelet.outputs.messages import GaugeOutputs
from gaugelet.records import Profiles, Rows, join_rows
from gaugelet.sensors.gocator import GocatorSettings
from gaugelet.station.kinds import BarStation
from gaugelet.station.live import row_kinds
from gaugelet.timing.matching import HeadMatcher

_SKETCHED_POINTS = 120
_STOPPED_S = 0.5  # without a profile, after which sections held for their tilt are answered


class LiveBar:
    def __init__(
        self, name: str, settings: BarStation, profilers: list[GocatorSettings], folder: Path
    ) -> None:
        model = load_model(folder / settings.model) if settings.model else None
        self.gauge = BarGauge(settings, model)
        self.gauge.interrupt()
        self._first_head, heads = {}, 0
        for sensor, profiler in zip(settings.sensors, profilers, strict=True):
            self._first_head[sensor] = heads
            heads += len(profiler.sources)
        self._maps = head_maps(self.gauge.mastering, heads)  # refuses another station's model
        self._latest: Profiles | None = None
        within_mm = settings.match_within_mm if settings.match == "encoder" else None
        self._matcher = HeadMatcher(heads, within_mm)
        self._rows: list[Rows] = []
        self._last_arrival = math.inf

        columns = {"sections": self.gauge.columns(live=True), "bars": self.gauge.bar_columns()}
        view = BarView(name, self.gauge.has_tolerance)
        self.outputs = GaugeOutputs(view, row_kinds(settings, folder, columns))

    def warm_up(self) -> None:
        self.gauge.warm_up()

    def add(self, sensor: str, blocks: Sequence[tuple[int, Profiles]], now: float) -> None:
        for source, block in blocks:
            self._matcher.add(self._first_head[sensor] + source, block, now)
            self._last_arrival = now

    def advance(self, now: float) -> None:
        for sections in self._matcher.sections(now):
            self._rows.append(self.gauge.feed(sections))
            self._latest = sections[-1:]
        if now - self._last_arrival > _STOPPED_S:
            self._rows.append(self.gauge.release())
            self._last_arrival = math.inf

    def finish(self) -> None:
        self.advance(math.inf)
        self._rows.append(self.gauge.release())
        self.gauge.interrupt()
        self.gauge.finish()

    def take_rows(self) -> dict[str, Rows]:
        sections, self._rows = join_rows(self._rows, SECTION), []
        return {"sections": sections, "bars": self.gauge.take_bars()}

    def sketch(self) -> dict[str, Any]:
        """Some of the latest points of each head, in the station's frame."""
        if self._latest is None:
            return {}
        some = np.s_[0, :, :: self._latest.z_mm.shape[2] // _SKETCHED_POINTS + 1]
        x_mm, z_mm = self._latest.x_mm[some], self._latest.z_mm[some]
        heads = []
        for x, z, to_station in zip(x_mm, z_mm, self._maps, strict=True):
            seen = np.isfinite(z)
            heads.append(
                (np.column_stack((x, z))[seen] @ to_station[:, :2].T + to_station[:, 2]).tolist()
            )
        return {"heads": heads}
