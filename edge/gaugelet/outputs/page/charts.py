"""A gauge's trend and its picture, as Plotly figures."""

import math
from collections import deque
from typing import Any

import numpy as np

from gaugelet.outputs.messages import GaugeDescription
from gaugelet.outputs.page.pictures import COLOURS, PICTURES, Figure, Scene, axis, line
from gaugelet.records import Rows, join_rows

_SPAN_S, _BIN_S = 60.0, 0.25
_KEPT_ROWS, _KEPT_BLOCKS = 400, 200
_TRENDS = {
    "bar": ("diameter, mm", ("diameter_mm",)),
    "arm": ("tip, mm", ("x_mm", "y_mm", "z_mm")),
    "attitude": ("angles, °", ("azimuth_deg", "pitch_deg", "roll_deg")),
    "throw": ("uncertainty of the prediction, m", ("u_m",)),
    "tracker": ("residual at references, mm", ("residual_mm",)),
}


class Charts:
    def __init__(self, gauge: GaugeDescription) -> None:
        self._gauge, self._kind = gauge, gauge.settings["kind"]
        self._title, self._columns = _TRENDS[self._kind]
        # Each bin's least and greatest values, so that a spike shows however brief it is.
        self._bins: deque[tuple[int, list[float], list[float]]] = deque(
            maxlen=int(_SPAN_S / _BIN_S)
        )
        self._blocks: deque[Rows] = deque(maxlen=_KEPT_BLOCKS)
        self.sketch: dict[str, Any] = {}

    def add(self, kind: str, rows: Rows, now: float) -> None:
        if kind != self._gauge.view.stream:
            return
        self._blocks.append(rows[-_KEPT_ROWS:])
        values, number = np.array([rows[column] for column in self._columns]), int(now / _BIN_S)
        if self._bins and self._bins[-1][0] == number:
            values = np.column_stack((values, *self._bins.pop()[1:]))
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        self._bins.append((number, low.tolist(), high.tolist()))

    def figures(self, now: float, fresh: bool) -> dict[str, Figure]:
        recent = join_rows(self._blocks, self._gauge.dtypes[self._gauge.view.stream])[-_KEPT_ROWS:]
        scene = Scene(recent, self.sketch if fresh else {}, self._gauge.settings, fresh)
        return {"trend": self._trend(now), "picture": PICTURES[self._kind](scene)}

    def _trend(self, now: float) -> Figure:
        traces, span_s = (
            [],
            min(max(now - self._bins[0][0] * _BIN_S if self._bins else 0, 10), _SPAN_S),
        )
        for i, column in enumerate(self._columns):
            points, before = [], math.inf
            for number, low, high in self._bins:
                t_s = round(number * _BIN_S - now, 2)
                points += [(t_s, math.nan)] * (number > before + 2)  # no line across a silence
                ends = (low[i], high[i])
                falling = bool(points) and abs(points[-1][1] - high[i]) < abs(
                    points[-1][1] - low[i]
                )
                points += zip((t_s, t_s + _BIN_S / 2), ends[::-1] if falling else ends, strict=True)
                before = number
            mode = "markers" if self._kind == "tracker" else "lines"
            traces.append(
                line(np.reshape(points, (-1, 2)), COLOURS[i], column.rsplit("_", 1)[0], mode)
            )
        tolerance = self._gauge.settings.get("tolerance") or {}
        for limit in filter(None, (tolerance.get(f"{end}_diameter_mm") for end in ("min", "max"))):
            edge = line(np.array([[-_SPAN_S, limit], [0, limit]]), "#f87171")
            traces.append(edge | {"line": {"color": "#f87171", "dash": "dash", "width": 2}})
        layout = {"xaxis": axis("seconds") | {"range": [-span_s, 0]}, "yaxis": axis(self._title)}
        return {"data": traces, "layout": layout | {"showlegend": len(self._columns) > 1}}
