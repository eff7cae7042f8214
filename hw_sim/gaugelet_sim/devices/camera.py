"""An emulated camera, written from docs/sensors.md."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gaugelet.errors import InputError, suggestion
from gaugelet.records import Floats
from gaugelet_sim.devices.wiring import text_line

Image = tuple[float, Sequence[float] | Floats | None, float]  # t_s, w x y z or unseen, distance_m
FORMS = ("quaternion", "angles", "pixels")
_FOCAL_PX, _CENTER_PX, _K1 = 8000.0, (1224.0, 1024.0), -0.1
_POINTS_MM = [[120, 0, 0], [0, 120, 0], [-120, 0, 0], [0, -120, 0]]
_POINTS_MM += [[60, 60, 80], [-60, 60, 40], [-60, -60, 80], [60, -60, 40]]
# The source's attitudes already hold their error. This u_px states it as 0.035° at 4 m.
_NOISE_PX, _U_PX = 0.005, 0.16
_USUAL_DISTANCE_M = 4.0


def _matrix(q: Floats) -> Floats:
    w, v = q[0], q[1:]
    return (w * w - v @ v) * np.eye(3) + 2 * np.outer(v, v) + 2 * w * np.cross(np.eye(3), v)


def _angles_deg(r: Floats) -> list[float]:
    """Azimuth, pitch and roll of Ry(pitch) · Rx(azimuth) · Rz(roll)."""
    azimuth = math.atan2(-r[1, 2], math.hypot(r[1, 0], r[1, 1]))
    return np.degrees(
        [azimuth, math.atan2(r[0, 2], r[2, 2]), math.atan2(r[1, 0], r[1, 1])]
    ).tolist()


class EmulatedCamera:
    """`source` gives each image by its number, and None once it has ended."""

    def __init__(
        self,
        source: Callable[[int], Image | None],
        latency_s: float = 0.08,
        form: str = "quaternion",
        clock_offset_s: float = 0.0,
        sends_time: bool = True,
        sends_age: bool = True,
        seed: int = 0,
    ) -> None:
        if form not in FORMS:
            raise InputError(f"an emulated camera knows no {form!r}; {suggestion(form, FORMS)}")
        self._source, self._latency_s, self._form = source, latency_s, form
        self._offset_s, self._sends_time, self._sends_age = clock_offset_s, sends_time, sends_age
        self._random, self._sent, self._next = np.random.default_rng(seed), 0, source(0)

    @property
    def ended(self) -> bool:
        return self._next is None

    def settings(self) -> dict[str, object]:
        optics: dict[str, object] = {
            "focal_px": [_FOCAL_PX, _FOCAL_PX],
            "center_px": list(_CENTER_PX),
            "distortion": [_K1, 0.0, 0.0, 0.0],
            "points_mm": _POINTS_MM,
            "u_px": _U_PX,
        }
        return {"driver": "camera"} | (optics if self._form == "pixels" else {})

    def sent_by(self, t_s: float) -> bytes:
        lines = []
        while self._next is not None and self._next[0] + self._latency_s <= t_s:
            lines.append(self._line(*self._next, now_s=t_s))
            self._sent += 1
            self._next = self._source(self._sent)
        return b"".join(lines)

    def _line(
        self, t_s: float, q: Sequence[float] | Floats | None, distance_m: float, now_s: float
    ) -> bytes:
        times = (
            f"{t_s + self._offset_s:.6f}" if self._sends_time else "",
            f"{now_s - t_s:.6f}" if self._sends_age else "",
        )
        if q is None or np.isnan(q).any():
            return text_line("NONE1", *times)
        unit = np.divide(q, np.linalg.norm(q))
        if self._form == "pixels":
            pixels = self._pixels(_matrix(unit), distance_m)
            return text_line("PIX1", *times, *(f"{value:.3f}" for value in pixels))
        tag, values = ("FIX1", unit.tolist())
        if self._form == "angles":
            tag, values = "ANG1", _angles_deg(_matrix(unit))
        return text_line(tag, *times, *(f"{value:.8f}" for value in values), f"{distance_m:.4f}")

    def _pixels(self, rotation: Floats, distance_m: float) -> Floats:
        ahead_mm = 1e3 * (_USUAL_DISTANCE_M if math.isnan(distance_m) else distance_m)
        up, right, ahead = rotation @ np.transpose(_POINTS_MM)
        rays = np.column_stack((right, -up)) / (ahead + ahead_mm)[:, None]
        rays *= 1 + _K1 * (rays**2).sum(axis=1, keepdims=True)
        return self._random.normal(_FOCAL_PX * rays + _CENTER_PX, _NOISE_PX).ravel()
