"""The attitudes that follow from the anchor's by the gyro alone."""

import math

import numpy as np

from gaugelet.gauges.attitude.track import (
    ACCELERATION,
    GAP_NOISE,
    GAP_VARIANCE,
    GYRO_NOISE,
    RATE,
    READING,
    STEP,
    TILE,
    TURN,
    attitude,
    put,
    put_attitude,
    triple,
)
from gaugelet.kernels.jit import fusing_kernel, kernel, viewing_kernel
from gaugelet.kernels.rotations import from_vector, product, quaternion_at
from gaugelet.kernels.scratch import scratch
from gaugelet.kernels.small_algebra import Triple, cross, dot, higher, mix
from gaugelet.records import Floats, Row

# The gyro's nominal noise in rad/√s: at rest, and more for each rad/s and each rad/s².
_WHITE, _BY_RATE, _BY_ACCELERATION = math.radians(0.015), 2e-4, 3e-5


@viewing_kernel
def _rate(node: Row, reading: Triple) -> Triple:
    gain, bias = node["gain"], node["bias"]
    return (
        dot((gain[0, 0], gain[0, 1], gain[0, 2]), reading) + bias[0],
        dot((gain[1, 0], gain[1, 1], gain[1, 2]), reading) + bias[1],
        dot((gain[2, 0], gain[2, 1], gain[2, 2]), reading) + bias[2],
    )


@kernel
def begin_at(node: Row, track: Floats, sample: int) -> None:
    put_attitude(track, sample, quaternion_at(node["q"]))
    put(track, RATE, sample, _rate(node, triple(track, READING, sample)))
    put(track, TURN, sample, (0.0, 0.0, 0.0))
    track[GYRO_NOISE, sample] = track[GAP_NOISE, sample] = 0.0
    if track[STEP, sample] == 0:
        put(track, ACCELERATION, sample, (0.0, 0.0, 0.0))


@fusing_kernel
def _integrate_tile(state: Row, node: Row, track: Floats, first: int, count: int) -> None:
    # On the stack, where the compiler can see that nothing overlaps and so vectorizes.
    rates, steps = scratch((3, 136), np.float64), scratch((10, 128), np.float64)
    swept, turns, accelerations, noise = 0, 3, 6, 9
    shortest_s, shape_s2 = state["period_s"] / 2, node["shape_s2"]
    put(rates, 0, 0, triple(track, RATE, first - 1))
    for i in range(count):
        put(rates, 0, i + 1, _rate(node, triple(track, READING, first + i)))
    for i in range(count):
        before, rate, step_s = (
            triple(rates, 0, i),
            triple(rates, 0, i + 1),
            track[STEP, np.uint64(first + i)],
        )
        # Stamps that bunch, as a host's do, must not make accelerations.
        per_step = (step_s > 0) / higher(higher(step_s, shortest_s), 1e-9)
        change, sweep = (
            mix(per_step, rate, -per_step, before),
            mix(step_s / 2, before, step_s / 2, rate),
        )
        # Bortz's coning term, for a rate that is linear but for the gyro's own response.
        coning = step_s * step_s * (1 / 12) - shape_s2 * (step_s > 0)
        put(steps, swept, i, sweep)
        put(steps, turns, i, mix(1.0, sweep, coning, cross(before, rate)))
        put(steps, accelerations, i, change)
        density = (
            _WHITE**2 + _BY_RATE**2 * dot(rate, rate) + _BY_ACCELERATION**2 * dot(change, change)
        )
        steps[noise, i] = step_s * density
    q, turn = attitude(track, first - 1), triple(track, TURN, first - 1)
    gyro_noise, gap_noise = track[GYRO_NOISE, first - 1], track[GAP_NOISE, first - 1]
    for i in range(count):
        at = np.uint64(first + i)
        q = product(q, from_vector(triple(steps, turns, i)))
        turn = mix(1.0, turn, 1.0, triple(steps, swept, i))
        gyro_noise, gap_noise = gyro_noise + steps[noise, i], gap_noise + track[GAP_VARIANCE, at]
        put_attitude(track, first + i, q)
        put(track, TURN, first + i, turn)
        track[GYRO_NOISE, at], track[GAP_NOISE, at] = gyro_noise, gap_noise
    for axis in range(3):
        rate_row, change_row = track[RATE + axis, first:], track[ACCELERATION + axis, first:]
        for i in range(count):
            rate_row[i], change_row[i] = rates[axis, i + 1], steps[accelerations + axis, i]


@kernel
def integrate(state: Row, node: Row, track: Floats, first: int, stop: int) -> None:
    """Fill in these samples, going on from the one before."""
    for start in range(first, stop, TILE):
        _integrate_tile(state, node, track, start, min(TILE, stop - start))
