"""The turntable's moves, with exact attitudes and rates."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gaugelet.records import Floats

SPEED_DEG_S = 5.0
AZIMUTHS_DEG, PITCHES_DEG, DISTANCES_M = (15, 25, 35, 45, 55), (10, 20, 30, 40, 50), (4.0, 8.0)
STOPS_DEG = [(a, 0) for a in AZIMUTHS_DEG] + [(0, p) for p in PITCHES_DEG]  # the paper's
_RAMP_S = 0.25


class Stop(NamedTuple):
    azimuth_deg: float
    pitch_deg: float
    dwell_s: float
    distance_m: float


def _ramped(t_s: Floats) -> tuple[Floats, Floats]:
    """Travel and speed, for a speed that rises smoothly from 0 to 1 from time zero on."""
    share = np.clip(t_s / _RAMP_S, 0, 1)
    travel = _RAMP_S * (share**3 - share**4 / 2) + np.maximum(t_s - _RAMP_S, 0)
    return travel, 3 * share**2 - 2 * share**3


class Programme:
    """It starts at the first stop, and stays at the last unless it `repeats`."""

    def __init__(self, stops: Iterable[Stop], speed: float = 1.0, repeats: bool = False) -> None:
        table = np.array(list(stops), float)
        self._places, self._distances_m, dwells_s = table[:, :2], table[:, 3], table[:, 2]
        self._steps = np.diff(self._places, axis=0, prepend=self._places[:1])
        self._moves_s = np.maximum(np.hypot(*self._steps.T) / (speed * SPEED_DEG_S), _RAMP_S)
        ends_s = np.cumsum(self._moves_s + _RAMP_S + dwells_s)
        self.arrivals_s, self.duration_s, self._repeats = ends_s - dwells_s, ends_s[-1], repeats
        self._starts_s = self.arrivals_s - self._moves_s - _RAMP_S

    def at(self, t_s: Floats) -> tuple[Floats, Floats, Floats]:
        """Azimuth and pitch in degrees, their speeds, and the distance."""
        t_s = t_s % self.duration_s if self._repeats else t_s
        move = np.maximum(self._starts_s.searchsorted(t_s, "right") - 1, 0)
        since_s, whole_s = t_s - self._starts_s[move], self._moves_s[move]
        (gone, speed), (spared, braked) = _ramped(since_s), _ramped(since_s - whole_s)
        steps = self._steps[move] / whole_s[:, None]
        angles = self._places[move] + steps * (gone - spared - whole_s)[:, None]
        return angles, steps * (speed - braked)[:, None], self._distances_m[move]


def out_and_back(distances_m: Iterable[float], repeats: int, dwell_s: float = 2.0) -> list[Stop]:
    """From zero to each of the paper's stops and back."""
    stops = []
    for distance_m in distances_m:
        stops.append(rest := Stop(0, 0, dwell_s, distance_m))
        for place in STOPS_DEG * repeats:
            stops += [Stop(*place, dwell_s, distance_m), rest]
    return stops


def quaternions(angles_deg: Floats) -> Floats:
    """Of Ry(pitch) · Rx(azimuth)."""
    (ca, cp), (sa, sp) = np.cos(np.radians(angles_deg.T) / 2), np.sin(np.radians(angles_deg.T) / 2)
    return np.column_stack((cp * ca, cp * sa, sp * ca, -sp * sa))


def body_rates_rad_s(angles_deg: Floats, speeds_deg_s: Floats) -> Floats:
    azimuth, (by_azimuth, by_pitch) = np.radians(angles_deg[:, 0]), np.radians(speeds_deg_s.T)
    return np.column_stack((by_azimuth, by_pitch * np.cos(azimuth), -by_pitch * np.sin(azimuth)))


def ups(angles_deg: Floats) -> Floats:
    """The tracker's vertical x axis, in the target's frame."""
    (ca, cp), (sa, sp) = np.cos(np.radians(angles_deg.T)), np.sin(np.radians(angles_deg.T))
    return np.column_stack((cp, sp * sa, sp * ca))
