"""A picture for each kind of gauge."""

import html
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gaugelet.records import Floats, Rows, Status

Figure = dict[str, Any]
COLOURS = ("#38bdf8", "#fbbf24", "#c084fc", "#4ade80")
_FAINT = "#64748b"
_BY_STATUS = np.array(["#4ade80", "#fbbf24", "#f87171"])


class Scene(NamedTuple):
    rows: Rows  # the recent ones
    sketch: dict[str, Any]  # from the live gauge
    settings: dict[str, Any]
    fresh: bool


def axis(title: str) -> dict[str, Any]:
    return {"title": {"text": title}, "gridcolor": "#1e293b", "zeroline": False, "automargin": True}


def line(points: Floats, colour: str, name: str = "", mode: str = "lines", size: int = 7) -> Figure:
    x, y = np.round(points, 5).T.tolist()
    style = {
        "line": {"color": colour, "width": max(size // 3, 2)},
        "marker": {"color": colour, "size": size},
    }
    return {"x": x, "y": y, "mode": mode, "name": name, "showlegend": bool(name)} | style


def _to_scale(traces: list[Figure], across: str, up: str) -> Figure:
    layout = {"xaxis": axis(across), "yaxis": axis(up) | {"scaleanchor": "x"}}
    return {"data": traces, "layout": layout}


def _columns(rows: Rows, *names: str) -> Floats:
    return np.column_stack([rows[name] for name in names])


def _section(scene: Scene) -> Figure:
    traces = []
    if scene.fresh:
        row, turn = scene.rows[-1], np.linspace(0, 2 * np.pi, 91)
        ring = row["diameter_mm"] / 2 * np.column_stack((np.cos(turn), np.sin(turn)))
        traces.append(line(ring + _columns(scene.rows[-1:], "center_x_mm", "center_z_mm"), _FAINT))
    for head, points in enumerate(scene.sketch.get("heads", [])):
        traces.append(
            line(np.reshape(points, (-1, 2)), COLOURS[head], f"head {head + 1}", "markers", 4)
        )
    return _to_scale(traces, "x, mm", "z, mm")


def _arm(scene: Scene) -> Figure:
    joints, traces = np.reshape(scene.sketch.get("joints", []), (-1, 3)), []
    tips = _columns(scene.rows, "x_mm", "y_mm", "z_mm")
    for across, name in enumerate(("seen along y", "seen along x")):
        traces.append(line(tips[:, [across, 2]], _FAINT))
        traces.append(line(joints[:, [across, 2]], COLOURS[across], name, "lines+markers", 14))
    return _to_scale(traces, "x and y, mm", "z, mm")


def _angles(scene: Scene) -> Figure:
    """Where the target points, with a bar that shows its roll."""
    path = _columns(scene.rows, "azimuth_deg", "pitch_deg")
    traces, reach = (
        [line(path, _FAINT)],
        30 * np.ceil(np.fmax.reduce(abs(path), None, initial=59) / 30),
    )
    if scene.fresh:
        roll = np.radians(scene.rows["roll_deg"][-1])
        bar = path[-1] + np.outer([-1, 0, 1], [np.cos(roll), np.sin(roll)]) * reach / 4
        traces += [
            line(bar, COLOURS[2], size=15),
            line(path[-1:], COLOURS[0], mode="markers", size=18),
        ]
    figure = _to_scale(traces, "azimuth, °", "pitch, °")
    for name in ("xaxis", "yaxis"):
        figure["layout"][name] |= {"range": [-float(reach), float(reach)], "constrain": "domain"}
    return figure


def _flight(scene: Scene) -> Figure:
    """The last throw's predictions from the side, and where it was expected to be caught."""
    rows = scene.rows[scene.rows["status"] != Status.INVALID]
    rows = rows[rows["throw"] == rows["throw"][-1]] if len(rows) else rows
    up = "xyz".index((scene.settings.get("up") or "z")[-1])
    places = _columns(rows, "x_m", "y_m", "z_m")
    spans = np.ptp(places, axis=0) if len(rows) else np.zeros(3)
    across = max((i for i in range(3) if i != up), key=lambda i: spans[i])
    traces = [line(places[:, [across, up]], COLOURS[0], "predicted", "markers")]
    if catch := scene.settings.get("catch"):
        crossings = _columns(rows, "catch_x_m", "catch_y_m", "catch_z_m")[:, [across, up]]
        home = np.array([catch["point_m"]])[:, [across, up]]
        traces += [
            line(crossings, COLOURS[1], "catch", "markers"),
            line(home, COLOURS[3], "gripper", "markers", 16),
        ]
    return _to_scale(traces, f"{'xyz'[across]}, m", f"{'xyz'[up]}, m")


def _residuals(scene: Scene) -> Figure:
    """Each reference's latest."""
    known = scene.rows[(scene.rows["reference"] != "") & np.isfinite(scene.rows["residual_mm"])][
        ::-1
    ]
    rows = known[np.unique(known["reference"], return_index=True)[1]]
    bars = {
        "type": "bar",
        "x": [
            html.escape(name, quote=False) for name in rows["reference"].tolist()
        ],  # Plotly reads tags
        "y": rows["residual_mm"].tolist(),
        "marker": {"color": _BY_STATUS[rows["status"]].tolist()},
    }
    layout = {"xaxis": axis("reference") | {"type": "category"}, "yaxis": axis("residual, mm")}
    return {"data": [bars], "layout": layout}


PICTURES: dict[str, Callable[[Scene], Figure]] = {
    "bar": _section,
    "arm": _arm,
    "attitude": _angles,
    "throw": _flight,
    "tracker": _residuals,
}
