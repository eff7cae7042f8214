"""A bank of Kalman filters, weighted by how well each has foreseen the samples.

Each has a position p, a velocity v and a push a on each axis. The axes share no covariance, and
the filters lie side by side, so that every loop over them vectorizes.
"""

import math

import numpy as np

from gaugelet.gauges.throw.flight import acceleration, bounced, fly, hits_floor
from gaugelet.gauges.throw.hypotheses import ANYWHERE, BY_CLOCK, LANES
from gaugelet.gauges.throw.vectors import ZERO, column, minus, plus, put_column, triple
from gaugelet.kernels.jit import kernel, summing_kernel
from gaugelet.kernels.small_algebra import Triple, dot, higher, lower
from gaugelet.records import Row

_MOMENTS = ("pp", "pv", "pa", "vv", "va", "aa")
BANK = np.dtype(
    [
        *((name, float, (3, LANES)) for name in ("p", "v", "a", *_MOMENTS)),
        *((name, float, LANES) for name in ("weight", "least_weight", "miss", "likelihood")),
    ]
)
# The bank as one estimate. Its moments and walks are summed over the axes.
BLEND = [
    *((name, float, 3) for name in "pva"),
    *((name, float) for name in (*_MOMENTS, "walk", "push_walk")),
]

_UNKNOWN_PLACE_M, _UNKNOWN_SPEED_M_S = 1.0, 12.0
_OLDEST_LAUNCH_S, _U_AGE_S = 3.0, 0.005
_LONGEST_STEP_S = 0.04
_DEGREES = 13.0  # of the Student's t that scores a miss; its exponent (13 + 3) / 2 is three squares
_DOUBTED, _STRAY = 14.0, 32.0  # squared misses in standard deviations: 1 in 300, and in 2 million
_ALIVE, _LEAST_WEIGHT = 1e-4, 1e-12  # a filter that has lost can still come back
_NEVER_STRAY_M = 0.015  # motion capture jumps this far when it sees a marker more or less


@kernel
def _age_at(world: Row, guesses: Row, place: Triple) -> float:
    """When the usual throw passes closest to this place."""
    launch, velocity = triple(guesses.launch_position), triple(guesses.launch_velocity)
    age_s, position, moving = 0.0, launch, velocity
    for _ in range(4):
        age_s += dot(minus(place, position), moving) / (dot(moving, moving) + 1.0)
        age_s = min(max(age_s, 0.0), _OLDEST_LAUNCH_S)
        position, moving, _ = fly(world, launch, velocity, ZERO, age_s)
    return age_s


@kernel
def start(
    bank: Row, world: Row, guesses: Row, place: Triple, clock_s: float, launched: bool
) -> None:
    """Before the first sample. `clock_s` may be the time since the launch."""
    launch, velocity = triple(guesses.launch_position), triple(guesses.launch_velocity)
    by_place_s = _age_at(world, guesses, place) if launched and guesses.start[0] else 0.0
    for lane in range(LANES):
        kind = guesses.start[lane]
        timed = kind == BY_CLOCK and -0.05 <= clock_s <= _OLDEST_LAUNCH_S
        weight = guesses.weight[lane] if launched or kind == ANYWHERE else 0.0
        bank.weight[lane], bank.least_weight[lane] = weight, _LEAST_WEIGHT * (weight > 0)
        age_s, position, moving = clock_s if timed else by_place_s, place, ZERO
        known = kind != ANYWHERE and weight > 0
        if known:
            position, moving, _ = fly(world, launch, velocity, ZERO, age_s)
        for axis in range(3):
            pp, pv, vv = _UNKNOWN_PLACE_M**2, 0.0, _UNKNOWN_SPEED_M_S**2
            pa, va, aa = 0.0, 0.0, guesses.push[lane]
            if known:
                vv, slip = guesses.velocity_variance[axis, lane], 0.0 if timed else _U_AGE_S**2
                pa, va = aa * age_s**2 / 2, aa * age_s
                pp = guesses.position_variance[axis, lane] + (vv + pa / 2) * age_s**2
                pv, vv = (vv + pa) * age_s, vv + va * age_s + guesses.walk[lane] * abs(age_s)
                pp, vv = pp + slip * moving[axis] ** 2, vv + slip * world.constant[axis] ** 2
            bank.p[axis, lane], bank.v[axis, lane] = position[axis], moving[axis]
            bank.a[axis, lane], bank.pp[axis, lane], bank.pv[axis, lane] = 0.0, pp, pv
            bank.pa[axis, lane], bank.vv[axis, lane] = pa, vv
            bank.va[axis, lane], bank.aa[axis, lane] = va, aa


@summing_kernel
def _step(bank: Row, world: Row, guesses: Row, dt: float) -> None:
    for lane in range(LANES):
        velocity, push = column(bank.v, lane), column(bank.a, lane)
        midway = plus(velocity, dt / 2, acceleration(world, velocity, push))
        put_column(bank.p, lane, plus(column(bank.p, lane), dt, midway))
        put_column(bank.v, lane, plus(velocity, dt, acceleration(world, midway, push)))
    half = dt * dt / 2
    for axis in range(3):
        for lane in range(LANES):  # F P Fᵀ + Q, for white noise in acceleration and in jerk
            walk, jerk = guesses.walk[lane] * dt, guesses.push_walk[lane] * dt
            pv, pa = bank.pv[axis, lane], bank.pa[axis, lane]
            vv, va, aa = bank.vv[axis, lane], bank.va[axis, lane], bank.aa[axis, lane]
            new_pa, new_va = pa + dt * va + half * aa, va + dt * aa
            mixed = pv + dt * vv + half * va
            grown = dt * (pv + mixed) + half * (pa + new_pa)
            bank.pp[axis, lane] += grown + walk * (dt * dt / 3) + jerk * (half * half / 5)
            bank.pv[axis, lane] = mixed + dt * new_pa + walk * (dt / 2) + jerk * (dt * half / 4)
            bank.pa[axis, lane] = new_pa + jerk * (half / 3)
            bank.vv[axis, lane] = vv + dt * (va + new_va) + walk + jerk * (dt * dt / 3)
            bank.va[axis, lane], bank.aa[axis, lane] = new_va + jerk * (dt / 2), aa + jerk


@kernel
def _bounce(bank: Row, world: Row, dt: float) -> bool:
    share = 0.0
    for lane in range(LANES):
        position, velocity = column(bank.p, lane), column(bank.v, lane)
        if hits_floor(world, plus(position, -dt, velocity), position, velocity):
            position, velocity = bounced(world, position, velocity)
            put_column(bank.p, lane, position)
            put_column(bank.v, lane, velocity)
            for axis in range(3):
                bank.pp[axis, lane] = 2 * bank.pp[axis, lane] + world.bounce_variance * dt * dt
                bank.vv[axis, lane] += world.bounce_variance
            share += bank.weight[lane]
    return share > 0.1


@kernel
def advance(bank: Row, world: Row, guesses: Row, span_s: float) -> bool:
    """Returns whether the object bounced."""
    steps, bouncing = int(span_s / _LONGEST_STEP_S) + 1, False
    for _ in range(steps):
        _step(bank, world, guesses, span_s / steps)
        if world.floor_m > -math.inf:
            bouncing |= _bounce(bank, world, span_s / steps)
    return bouncing


@summing_kernel
def score(bank: Row, guesses: Row, place: Triple) -> bool:
    """Find each filter's miss. Returns whether any that still counts can explain the sample."""
    explaining = 0.0
    for lane in range(LANES):
        x, y, z = minus(place, column(bank.p, lane))
        noise = guesses.noise[lane]
        sx, sy, sz = bank.pp[0, lane] + noise, bank.pp[1, lane] + noise, bank.pp[2, lane] + noise
        inverse = 1 / (sx * sy * sz)
        miss = (x * x * sy * sz + y * y * sx * sz + z * z * sx * sy) * inverse
        tail = _DEGREES / (_DEGREES + miss)
        tail *= tail
        tail *= tail
        bank.miss[lane], bank.likelihood[lane] = miss, tail * tail * math.sqrt(inverse)
        near = (miss < _STRAY) | (x * x + y * y + z * z < _NEVER_STRAY_M**2)
        explaining += bank.weight[lane] if near else 0.0
    return explaining > _ALIVE


@summing_kernel
def update(bank: Row, guesses: Row, place: Triple) -> float:
    """After `score`. Returns the sample's likelihood, up to a constant factor."""
    total = 1e-300
    for lane in range(LANES):
        total += bank.weight[lane] * bank.likelihood[lane]
    for lane in range(LANES):
        weight = bank.weight[lane] * bank.likelihood[lane] * (1 / total)
        bank.weight[lane] = higher(weight, bank.least_weight[lane])
    for axis in range(3):
        measured = place[axis]
        for lane in range(LANES):
            pp, pv, pa = bank.pp[axis, lane], bank.pv[axis, lane], bank.pa[axis, lane]
            # A doubted sample counts for less, but enough to pull a filter back to the track.
            doubt = lower(higher(bank.miss[lane] * (1 / _DOUBTED), 1.0), 30.0)
            noise = guesses.noise[lane] * doubt
            gain, miss = 1 / (pp + noise), measured - bank.p[axis, lane]
            bank.p[axis, lane] += pp * gain * miss
            bank.v[axis, lane] += pv * gain * miss
            bank.a[axis, lane] += pa * gain * miss
            bank.vv[axis, lane] -= pv * gain * pv
            bank.va[axis, lane] -= pv * gain * pa
            bank.aa[axis, lane] -= pa * gain * pa
            kept = noise * gain
            bank.pp[axis, lane], bank.pv[axis, lane] = pp * kept, pv * kept
            bank.pa[axis, lane] = pa * kept
    return total


@summing_kernel
def blend(bank: Row, guesses: Row, into: Row) -> None:
    """The weighted mean, and moments that include the filters' disagreement."""
    pp = pv = pa = vv = va = aa = walk = push_walk = total = 0.0
    for lane in range(LANES):
        total += bank.weight[lane]
        walk += bank.weight[lane] * guesses.walk[lane]
        push_walk += bank.weight[lane] * guesses.push_walk[lane]
    for axis in range(3):
        p = v = a = 0.0
        for lane in range(LANES):
            p += bank.weight[lane] * bank.p[axis, lane]
            v += bank.weight[lane] * bank.v[axis, lane]
            a += bank.weight[lane] * bank.a[axis, lane]
        p, v, a = p * (1 / total), v * (1 / total), a * (1 / total)
        into.p[axis], into.v[axis], into.a[axis] = p, v, a
        for lane in range(LANES):
            weight = bank.weight[lane]
            dp, dv, da = bank.p[axis, lane] - p, bank.v[axis, lane] - v, bank.a[axis, lane] - a
            pp += weight * (bank.pp[axis, lane] + dp * dp)
            pv += weight * (bank.pv[axis, lane] + dp * dv)
            pa += weight * (bank.pa[axis, lane] + dp * da)
            vv += weight * (bank.vv[axis, lane] + dv * dv)
            va += weight * (bank.va[axis, lane] + dv * da)
            aa += weight * (bank.aa[axis, lane] + da * da)
    into.pp, into.pv, into.pa, into.vv, into.va, into.aa = pp, pv, pa, vv, va, aa
    into.walk, into.push_walk = 3 * walk, 3 * push_walk


@summing_kernel
def variance_after(blended: Row, t: float) -> float:
    """Of the position, summed over the axes."""
    high = blended.va + blended.walk / 3 + t * (blended.aa / 4 + t * blended.push_walk / 20)
    return blended.pp + t * (2 * blended.pv + t * (blended.vv + blended.pa + t * high))


@summing_kernel
def velocity_variance_after(blended: Row, t: float) -> float:
    high = blended.aa + t * blended.push_walk / 3
    return blended.vv + t * (2 * blended.va + blended.walk + t * high)
