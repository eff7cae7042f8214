"""What each filter of the bank assumes about the launch, the noise and the object."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gaugelet.gauges.throw.parameters import Noise, ThrowParameters
from gaugelet.records import Rows

LANES, PROBES = 16, 4  # filters side by side; with a model, the last few only feed its network
FIRST_PROBE = LANES - PROBES
PLAIN = (
    FIRST_PROBE - 1
)  # the filter with the learned noise and no launch, which the network corrects
# How a filter starts: knowing nothing, or from the launch, as long ago as the clock or place says.
ANYWHERE, BY_CLOCK, BY_PLACE = range(3)
_U_DRAG_PER_M = 0.06  # of an unknown ball: a steel one has none, and a table-tennis ball 0.13

HYPOTHESES = np.dtype(
    [
        *((name, float, LANES) for name in ("weight", "noise", "push", "push_walk", "walk")),
        ("u_drag", float, LANES),
        ("first_lane", np.uint64),
        ("start", np.int64, LANES),
        ("position_variance", float, (3, LANES)),
        ("velocity_variance", float, (3, LANES)),
        ("launch_position", float, 3),
        ("launch_velocity", float, 3),
    ]
)


class _Guess(NamedTuple):
    weight: float
    noise: Noise
    start: int = ANYWHERE
    # Each spread of the launch is multiplied by the first number, and widened by the second.
    position: tuple[float, float] = (1.0, 0.0)
    velocity: tuple[float, float] = (1.0, 0.0)
    u_drag_per_m: float = 0.0


# From sluggish to quick. Between them they show the network how the path has bent and wobbled.
_PROBES = [
    Noise(0.01, 0.5, 0.3, 0.0),
    Noise(0.01, 5.0, 5.0, 0.0),
    Noise(0.01, 20.0, 80.0, 0.0),
    Noise(0.01, 80.0, 1000.0, 0.0),
]


def _untrained() -> list[_Guess]:
    """Trackers from motion capture to webcams, and objects from balls to gliders.

    A filter that allows a large push allows much noise too, or it would take a marker's wobble for
    a change of course.
    """
    calm, spinning = (0.25, 0.1, 0.01), (0.8, 0.4, 0.05)
    any_ball = partial(_Guess, u_drag_per_m=_U_DRAG_PER_M)
    return [
        *(_Guess(1.0, Noise(noise_m, *calm)) for noise_m in (0.001, 0.003, 0.006, 0.0105, 0.028)),
        *(any_ball(0.1, Noise(noise_m, *spinning)) for noise_m in (0.003, 0.006, 0.0105, 0.028)),
        any_ball(0.1, Noise(0.001, 0.3, 0.2, 0.15)),
        _Guess(0.1, Noise(0.0005, 0.3, 0.2, 0.25)),
        _Guess(0.1, Noise(0.003, 0.3, 0.2, 0.2)),
        *(_Guess(0.005, Noise(noise_m, 5.0, 3.5, 0.2)) for noise_m in (0.005, 0.011, 0.028)),
        _Guess(0.001, Noise(0.008, 10.0, 30.0, 1.0)),
    ]


def _trained(noise: Noise, launched: bool) -> list[_Guess]:
    def freer(push_m_s2: float, push_walk: float, velocity_walk: float) -> Noise:
        return Noise(
            noise.position_m,
            math.hypot(noise.push_m_s2, push_m_s2),
            math.hypot(noise.push_walk, push_walk),
            math.hypot(noise.velocity_walk, velocity_walk),
        )

    share, gusty = float(launched), replace(noise, push_m_s2=3 * noise.push_m_s2)
    return [
        _Guess(0.50 * share, noise, BY_CLOCK),
        _Guess(0.12 * share, gusty, BY_CLOCK, velocity=(1.0, 0.1)),
        _Guess(0.28 * share, noise, BY_CLOCK, velocity=(1.5, 0.35)),
        _Guess(0.01 * share, noise, BY_CLOCK, position=(3.0, 0.02), velocity=(3.0, 1.0)),
        _Guess(0.007 * share, noise, BY_PLACE),
        _Guess(0.005 * share, noise, BY_PLACE, velocity=(2.0, 0.35)),
        _Guess(0.01, freer(1.5, 1.0, 0.03)),
        _Guess(0.002, replace(freer(4.0, 3.0, 0.1), position_m=max(noise.position_m, 0.004))),
        _Guess(0.002, freer(8.0, 10.0, 0.5)),
        _Guess(0.004, replace(noise, position_m=noise.position_m * 2.5)),
        _Guess(0.002, replace(noise, position_m=max(noise.position_m * 6, 0.008))),
        _Guess(0.13, noise),
        *(_Guess(0.0, probe) for probe in _PROBES),
    ]


def hypotheses_of(parameters: ThrowParameters) -> Rows:
    launch, tables = parameters.launch, np.zeros(1, HYPOTHESES)
    guesses = _trained(parameters.noise, bool(launch)) if parameters.noise else _untrained()
    table = tables[0]
    for lane, guess in enumerate(guesses):
        noise = guess.noise
        table["weight"][lane], table["noise"][lane] = guess.weight, noise.position_m**2
        table["push"][lane], table["push_walk"][lane] = noise.push_m_s2**2, noise.push_walk**2
        table["walk"][lane], table["start"][lane] = noise.velocity_walk**2, guess.start
        table["u_drag"][lane] = guess.u_drag_per_m
        if launch:
            for name, spread, (factor, more) in (
                ("position_variance", launch.position_spread_m, guess.position),
                ("velocity_variance", launch.velocity_spread_m_s, guess.velocity),
            ):
                table[name][:, lane] = (factor * np.array(spread)) ** 2 + more**2
    # A network takes over what the launch tells, so half of the filters can rest.
    table["first_lane"] = resting = LANES // 2 if parameters.residual else 0
    table["weight"][:resting] = 0
    table["weight"] /= table["weight"].sum()
    if launch:
        table["launch_position"] = np.array(launch.axes) @ launch.position_m
        table["launch_velocity"] = np.array(launch.axes) @ launch.velocity_m_s
    return tables
