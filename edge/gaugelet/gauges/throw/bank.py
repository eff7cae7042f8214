"""A bank of Kalman filters, weighted by how well each has foreseen the samples.

Each has a position p, a velocity v and a push a on each axis. The axes share no covariance, and
the filters lie side by side, so that every loop over them vectorizes.
"""

import math

import numpy as np

from gaugelet.gauges.throw.flight import acceleration, bounced, fly, hits_floor
from gaugelet.gauges.throw.hypotheses import ANYWHERE, BY_CLOCK, LANES
from gaugelet.gauges.throw.parameters import TIE_S
from gaugelet.gauges.throw.vectors import ZERO, column, minus, norm, plus, put, put_column, triple
from gaugelet.kernels.jit import kernel, summing_kernel
from gaugelet.kernels.small_algebra import Triple, dot, higher, lower
from gaugelet.records import Floats, Row

_MOMENTS = ("pp", "pv", "pa", "vv", "va", "aa")
BANK = np.dtype(
    [
        *((name, float, (3, LANES)) for name in ("p", "v", "a", *_MOMENTS)),
        *((name, float, LANES) for name in ("weight", "least_weight", "new_weight", "doubted")),
        # Copied from the hypotheses, so that the compiler can see that nothing overlaps.
        *((name, float, LANES) for name in ("noise", "walk", "push_walk")),
        ("likelihood", float),  # of the last sample scored, up to a constant factor
        ("first_lane", np.uint64),  # unsigned, so that indexing need not allow for negatives
        ("padding", float, 6),  # to whole cache lines
    ]
)
# The bank as one estimate. Its moments and walks are summed over the axes.
BLEND = [
    *((name, float, 3) for name in "pva"),
    *((name, float) for name in (*_MOMENTS, "walk", "push_walk")),
]

_END = np.uint64(LANES)
_UNKNOWN_PLACE_M, _UNKNOWN_SPEED_M_S = 1.0, 12.0
_OLDEST_LAUNCH_S, _U_AGE_S = 3.0, 0.005
_LONGEST_STEP_S = 0.04 + TIE_S
_DRAG_FADING = 0.7  # the change of that push over one second, as a share of it
_NEAR_LAUNCH_M2 = 3.0**2
_DEGREES = 13.0  # of the Student's t that scores a miss; its exponent (13 + 3) / 2 is three squares
_DOUBTED, _STRAY = 14.0, 32.0  # squared misses in standard deviations: 1 in 300, and in 2 million
_MOST_DOUBT = 30.0
_ALIVE, _LEAST_WEIGHT = 1e-4, 1e-12  # a filter that has lost can still come back
NEVER_STRAY_M = 0.015  # motion capture jumps this far when it sees a marker more or less


@kernel
def _sum(values: Floats, lane: int) -> float:
    return values[0, lane] + values[1, lane] + values[2, lane]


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
    bank.first_lane = guesses.first_lane
    launched &= guesses.weight[0] > 0 and guesses.start[0] != ANYWHERE
    by_place_s = _age_at(world, guesses, place) if launched else 0.0
    for lane in range(bank.first_lane, _END):
        kind, bank.noise[lane] = guesses.start[lane], guesses.noise[lane]
        bank.walk[lane], bank.push_walk[lane] = guesses.walk[lane], guesses.push_walk[lane]
        timed = kind == BY_CLOCK and -0.05 <= clock_s <= _OLDEST_LAUNCH_S
        weight = guesses.weight[lane] if launched or kind == ANYWHERE else 0.0
        age_s, position, moving = clock_s if timed else by_place_s, place, ZERO
        known = kind != ANYWHERE and weight > 0
        if known:
            position, moving, _ = fly(world, launch, velocity, ZERO, age_s)
            # Pulled to a sample far away, a filter would gain a speed at which its drag overflows.
            spread = _sum(guesses.position_variance, lane)
            spread += _sum(guesses.velocity_variance, lane) * age_s**2
            if norm(minus(place, position)) ** 2 > _NEAR_LAUNCH_M2 + _STRAY * spread:
                known, weight, position, moving = False, 0.0, place, ZERO
        bank.weight[lane], bank.least_weight[lane] = weight, _LEAST_WEIGHT * (weight > 0)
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


@kernel
def doubt_drag(bank: Row, guesses: Row, velocity: Triple) -> None:
    """After `start`. Another drag is a push along the path, which fades as the object slows."""
    speed = norm(velocity)
    for lane in range(bank.first_lane, _END):
        per_speed = guesses.u_drag[lane] * speed
        bank.push_walk[lane] += (_DRAG_FADING * per_speed * speed) ** 2
        for axis in range(3):
            bank.aa[axis, lane] += (per_speed * velocity[axis]) ** 2


@summing_kernel
def _step(bank: Row, world: Row, dt: float) -> None:
    for lane in range(bank.first_lane, _END):
        velocity, push = column(bank.v, lane), column(bank.a, lane)
        midway = plus(velocity, dt / 2, acceleration(world, velocity, push))
        put_column(bank.p, lane, plus(column(bank.p, lane), dt, midway))
        put_column(bank.v, lane, plus(velocity, dt, acceleration(world, midway, push)))
    half = dt * dt / 2
    for axis in range(3):
        for lane in range(
            bank.first_lane, _END
        ):  # F P Fᵀ + Q, for white noise in acceleration and in jerk
            walk, jerk = bank.walk[lane] * dt, bank.push_walk[lane] * dt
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
    for lane in range(bank.first_lane, _END):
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
def advance(bank: Row, world: Row, span_s: float) -> bool:
    """Returns whether the object bounced."""
    steps, bouncing = int(span_s / _LONGEST_STEP_S) + 1, False
    for _ in range(steps):
        _step(bank, world, span_s / steps)
        if world.floor_m > -math.inf:
            bouncing |= _bounce(bank, world, span_s / steps)
    return bouncing


@summing_kernel
def score(bank: Row, place: Triple) -> bool:
    """Find each filter's miss. Returns whether any that still counts can explain the sample."""
    explaining = total = 0.0
    for lane in range(bank.first_lane, _END):
        x, y, z = minus(place, column(bank.p, lane))
        noise = bank.noise[lane]
        sx, sy, sz = bank.pp[0, lane] + noise, bank.pp[1, lane] + noise, bank.pp[2, lane] + noise
        inverse = 1 / (sx * sy * sz)
        miss = (x * x * sy * sz + y * y * sx * sz + z * z * sx * sy) * inverse
        tail = _DEGREES / (_DEGREES + miss)
        tail *= tail
        tail *= tail
        weight = higher(bank.weight[lane], bank.least_weight[lane])
        bank.new_weight[lane] = weight * (tail * tail * math.sqrt(inverse) + 1e-200)
        total += bank.new_weight[lane]
        # A doubted sample counts for less, but enough to pull a filter back to the track.
        bank.doubted[lane] = noise * lower(higher(miss * (1 / _DOUBTED), 1.0), _MOST_DOUBT)
        near = (miss < _STRAY) | (x * x + y * y + z * z < NEVER_STRAY_M**2)
        explaining += weight * near
    bank.likelihood = total
    return explaining > _ALIVE


@summing_kernel
def update(bank: Row, place: Triple) -> None:
    """After `score`."""
    share = 1 / bank.likelihood
    for lane in range(bank.first_lane, _END):
        bank.weight[lane] = bank.new_weight[lane] * share
    for axis in range(3):
        measured = place[axis]
        for lane in range(bank.first_lane, _END):
            pp, pv, pa = bank.pp[axis, lane], bank.pv[axis, lane], bank.pa[axis, lane]
            noise = bank.doubted[lane]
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


@summing_kernel
def blend(bank: Row, into: Row) -> None:
    """The weighted mean, and moments that include the filters' disagreement."""
    p = v = a = ZERO
    pp = pv = pa = vv = va = aa = walk = push_walk = 0.0
    for lane in range(bank.first_lane, _END):
        weight = bank.weight[lane]
        p, v = plus(p, weight, column(bank.p, lane)), plus(v, weight, column(bank.v, lane))
        a = plus(a, weight, column(bank.a, lane))
        walk += weight * bank.walk[lane]
        push_walk += weight * bank.push_walk[lane]
    for lane in range(bank.first_lane, _END):
        weight, dp = bank.weight[lane], minus(column(bank.p, lane), p)
        dv, da = minus(column(bank.v, lane), v), minus(column(bank.a, lane), a)
        pp += weight * (_sum(bank.pp, lane) + dot(dp, dp))
        pv += weight * (_sum(bank.pv, lane) + dot(dp, dv))
        pa += weight * (_sum(bank.pa, lane) + dot(dp, da))
        vv += weight * (_sum(bank.vv, lane) + dot(dv, dv))
        va += weight * (_sum(bank.va, lane) + dot(dv, da))
        aa += weight * (_sum(bank.aa, lane) + dot(da, da))
    put(into.p, p)
    put(into.v, v)
    put(into.a, a)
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
