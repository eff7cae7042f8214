"""The paper's throwers and tennis ball, with z up and x towards the catcher."""

import math
from dataclasses import dataclass

import numpy as np

from gaugelet.records import Floats

# Standard deviations of the speed in m/s, and of each angle in radians.
THROWERS = {"HPT": (0.01, 0.01), "HPA": (0.1, 0.01), "LPT": (0.1, 0.1)}
SPEED_M_S, ELEVATION_RAD, STEP_S = 5.0, math.pi / 4, 0.001
GRAVITY_M_S2, DRAG_PER_M = np.array([0, 0, -9.81]), 0.02
_MAGNUS = 6e-4  # acceleration ÷ |spin × velocity|: a tennis ball's lift coefficient of ω r / v
_RESTITUTION, _GRIP = 0.75, 0.8


@dataclass(frozen=True)
class Conditions:
    thrower: str = "HPT"
    spin_rev_s: float = 0.0  # backspin; from throw to throw it varies by a tenth, in any direction
    wind_m_s: float = 0.0  # from the side; from throw to throw it varies by a third
    wobble_m: float = 0.0  # of the marker from the centre of mass, about which it spins
    floor_m: float = -math.inf  # the height at which the ball bounces


class Flights:
    """The marker's true paths, a millisecond apart from the release on."""

    def __init__(self, conditions: Conditions, count: int, seconds: float, seed: int = 0) -> None:
        random = np.random.default_rng([seed, 0])
        of_speed, of_angle = THROWERS[conditions.thrower]
        speed, elevation, azimuth = random.normal(
            [SPEED_M_S, ELEVATION_RAD, 0], [of_speed, of_angle, of_angle], (count, 3)
        ).T
        level = np.cos(elevation)
        direction = [level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)]
        self.launch_m_s = (speed * np.array(direction)).T
        spin = 2 * np.pi * conditions.spin_rev_s * random.normal([0, -1, 0], 0.1, (count, 3))
        wind = conditions.wind_m_s * random.normal([0, 1, 0], [1 / 3, 1 / 3, 0], (count, 3))
        self.t_s = np.arange(math.ceil(seconds / STEP_S) + 2) * STEP_S
        self.paths_m = integrate(self.launch_m_s, spin, wind, conditions.floor_m, len(self.t_s))
        turned = np.outer(np.linalg.norm(spin, axis=1), self.t_s)
        turned += random.uniform(0, 2 * np.pi, (count, 1))
        self.paths_m[..., 0] += conditions.wobble_m * np.cos(turned)
        self.paths_m[..., 2] += conditions.wobble_m * np.sin(turned)

    def at(self, throw: object, t_s: Floats) -> Floats:
        """For a throw's number, or one for each time."""
        steps = np.asarray(t_s) / STEP_S
        before = np.floor(steps).astype(int)
        first, second = (self.paths_m[np.asarray(throw), before + i] for i in (0, 1))
        return first + (steps - before)[..., None] * (second - first)


def integrate(velocity: Floats, spin: Floats, wind: Floats, floor_m: float, steps: int) -> Floats:
    """The paper's equations 2 to 4."""
    paths = np.zeros((steps, len(velocity), 3))
    magnus = _MAGNUS * np.cross(spin[:, None], np.eye(3))
    for step in range(1, steps):
        air = velocity - wind
        drag = -DRAG_PER_M * np.sqrt(np.einsum("ni,ni->n", air, air))[:, None] * air
        later = velocity + STEP_S * (GRAVITY_M_S2 + drag + np.einsum("ni,nij->nj", air, magnus))
        paths[step], velocity = paths[step - 1] + STEP_S * (velocity + later) / 2, later
        if floor_m > -math.inf and (hit := paths[step, :, 2] < floor_m).any():
            paths[step, hit, 2] = floor_m + _RESTITUTION * (floor_m - paths[step, hit, 2])
            velocity[hit] *= [_GRIP, _GRIP, -_RESTITUTION]
    return paths.transpose(1, 0, 2)
