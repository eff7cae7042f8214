"""From an estimate and the network's corrections to the path ahead, with its uncertainty."""

import math

import numpy as np

from gaugelet.gauges.throw.bank import variance_after
from gaugelet.gauges.throw.features import FEATURES, STEADY_FEATURES, heading_axes
from gaugelet.gauges.throw.flight import acceleration, fly
from gaugelet.gauges.throw.parameters import TIE_S, ThrowParameters
from gaugelet.gauges.throw.vectors import ZERO, from_parts, minus, plus, times, triple
from gaugelet.kernels.jit import kernel, summing_kernel
from gaugelet.kernels.small_algebra import Triple, dot, higher, lower
from gaugelet.records import FIRST_INVALID_REASON, Floats, Reason, Row, Rows

MOST_LEADS, FEWEST_FOR_NETWORK, WOBBLE_SPANS = 4, 4, 37
AGES_S = (0.04, 0.08, 0.14, 0.25, 0.45)  # divide a track's ages into classes of like error
_DOUBTFUL = 0.6  # trust in the network

LEARNED = np.dtype(
    [
        ("u_scale", float),
        ("wobble_steps_per_s", float),
        ("wobble_m2", float, WOBBLE_SPANS),
        ("leads", np.int64),
        ("leads_s", float, MOST_LEADS),
        *((name, float, FEATURES) for name in ("middle", "per_radius")),
        *((name, float, (len(AGES_S) + 1, MOST_LEADS)) for name in ("floor_m2", "gain")),
    ]
)


def learned_of(parameters: ThrowParameters) -> Rows:
    tables = np.zeros(1, LEARNED)
    table = tables[0]
    table["u_scale"] = parameters.u_scale
    if wobble := parameters.wobble:
        if not wobble.step_s > 0:
            raise ValueError("the wobble's step is not above zero")
        table["wobble_steps_per_s"], table["wobble_m2"] = 1 / wobble.step_s, wobble.squares_m2
    if residual := parameters.residual:
        table["leads"] = leads = len(residual.leads_s)
        table["leads_s"][:leads], table["middle"] = residual.leads_s, residual.middle
        table["per_radius"] = 1 / np.maximum(residual.radius, 1e-9)
        table["floor_m2"][:, :leads], table["gain"][:, :leads] = residual.floor_m2, residual.gain
    return tables


@summing_kernel
def _scaled(learned: Row, seen: Floats) -> float:
    """To within ±1. Returns 1 if they were like those of training, falling to 0 if far from it."""
    furthest = beyond = 0.0
    for i in range(STEADY_FEATURES):
        furthest = higher(furthest, abs(seen[i] - learned.middle[i]) * learned.per_radius[i])
    for i in range(FEATURES):
        scaled = (seen[i] - learned.middle[i]) * learned.per_radius[i]
        seen[i] = lower(higher(scaled, -1.0), 1.0)
        beyond += abs(scaled - seen[i])
    return min(max(1 - max(furthest - 1.5, 4 * beyond / FEATURES - 0.5), 0.0), 1.0)


@kernel
def scale_inputs(tables: Rows, estimates: Rows, seen: Floats, trust: Floats) -> None:
    for i in range(len(seen)):
        trust[i] = _scaled(tables[0], seen[i]) * (estimates[i].samples >= FEWEST_FOR_NETWORK)


@kernel
def trusted_state(estimate: Row, trust: float) -> tuple[Triple, Triple, Triple]:
    """The position, velocity and push: the plain filter's as far as the network is trusted."""
    position, velocity, push = triple(estimate.p), triple(estimate.v), triple(estimate.a)
    return (
        plus(position, trust, minus(triple(estimate.plain_p), position)),
        plus(velocity, trust, minus(triple(estimate.plain_v), velocity)),
        plus(push, trust, minus(triple(estimate.plain_a), push)),
    )


@kernel
def _between_leads(learned: Row, span_s: float) -> tuple[int, int, float]:
    """The leads on either side, and the share of the way from one to the other."""
    later = 0
    while later < learned.leads - 1 and learned.leads_s[later] < span_s:
        later += 1
    if later == 0 or learned.leads_s[later] < span_s:
        return later, later, 0.0
    earlier_s = learned.leads_s[later - 1]
    return later - 1, later, (span_s - earlier_s) / (learned.leads_s[later] - earlier_s)


@kernel
def correction(
    world: Row, learned: Row, estimate: Row, drifts: Floats, span_s: float
) -> tuple[Triple, Triple]:
    """Of the position and the velocity. `drifts` are the network's: at each lead, the filter's
    error in the heading's axes, divided by that lead."""
    if not learned.leads:
        return ZERO, ZERO
    earlier, later, share = _between_leads(learned, span_s)
    first = drifts[3 * earlier], drifts[3 * earlier + 1], drifts[3 * earlier + 2]
    change = minus((drifts[3 * later], drifts[3 * later + 1], drifts[3 * later + 2]), first)
    drift = speeding = plus(first, share, change)
    if later > earlier:
        speeding = plus(drift, span_s / (learned.leads_s[later] - learned.leads_s[earlier]), change)
    forward, left, up = heading_axes(world, triple(estimate.plain_v))
    moved = plus(plus(times(drift[0], forward), drift[1], left), drift[2], up)
    sped = plus(plus(times(speeding[0], forward), speeding[1], left), speeding[2], up)
    return times(span_s, moved), sped


@kernel
def age_class(age_s: float) -> int:
    older = 0
    for limit_s in AGES_S:
        older += age_s > limit_s + TIE_S
    return older


@kernel
def filter_variance(world: Row, estimate: Row, span_s: float, after_bounce_s: float) -> float:
    return variance_after(estimate, span_s) + 3 * world.bounce_variance * after_bounce_s**2


@kernel
def wobble_square(learned: Row, span_s: float) -> float:
    steps = span_s * learned.wobble_steps_per_s
    steps = min(steps, WOBBLE_SPANS - 1.0) if steps > 0 else 0.0
    step = min(int(steps), WOBBLE_SPANS - 2)
    before, after = learned.wobble_m2[step], learned.wobble_m2[step + 1]
    return before + (steps - step) * (after - before)


@kernel
def expected_square(
    world: Row, learned: Row, estimate: Row, span_s: float, own: float, trust: float, shift: Triple
) -> float:
    """Of the 3-D error, from the filter's `own` variance and the network's whole `shift`."""
    plain = own * learned.u_scale**2
    if not learned.leads:
        return plain
    earlier, later, share = _between_leads(learned, span_s)
    age, square = age_class(estimate.age_s), 0.0
    for lead, weight in ((earlier, 1 - share), (later, share)):
        ratio = span_s / learned.leads_s[lead]
        growth = max(ratio * ratio, 0.6) * max(ratio, 1.0)
        square += weight * (learned.floor_m2[age, lead] * growth + learned.gain[age, lead] * own)
    if trust == 1:
        return square
    # For a throw unlike those of training, what was learned of the air is in doubt as well.
    air = minus(acceleration(world, triple(estimate.v), ZERO), triple(world.constant))
    return square + (1 - trust) * (plain + dot(shift, shift) + dot(air, air) * span_s**4 / 4)


@kernel
def predict(
    worlds: Rows,
    tables: Rows,
    estimates: Rows,
    trust: Floats,
    drifts: Floats,
    horizon_s: float,
    rows: Rows,
) -> None:
    world, learned = worlds[0], tables[0]
    for i in range(len(rows)):
        estimate, row = estimates[i], rows[i]
        reason, span_s = estimate.reason, horizon_s + estimate.coasted_s
        row.throw, row.t_s = estimate.throw, estimate.t_s
        row.x_m = row.y_m = row.z_m = row.u_m = row.tracked_s = math.nan
        if reason < FIRST_INVALID_REASON.value:
            position, velocity, push = trusted_state(estimate, trust[i])
            position, _, after_s = fly(world, position, velocity, push, span_s)
            shift = correction(world, learned, estimate, drifts[i], span_s)[0]
            own = filter_variance(world, estimate, span_s, after_s)
            row.x_m, row.y_m, row.z_m = from_parts(world.axes, plus(position, trust[i], shift))
            square = expected_square(world, learned, estimate, span_s, own, trust[i], shift)
            row.u_m = math.sqrt(square + wobble_square(learned, span_s))
            row.tracked_s = estimate.age_s + estimate.coasted_s
            if learned.leads and trust[i] < _DOUBTFUL and estimate.samples >= FEWEST_FOR_NETWORK:
                reason = max(reason, Reason.UNLIKE_THE_TRAINING_THROWS.value)
            if not math.isfinite(row.x_m + row.y_m + row.z_m + row.u_m):
                row.x_m = row.y_m = row.z_m = row.u_m = row.tracked_s = math.nan
                reason = Reason.TRACK_LOST.value
        row.reason, row.status = reason, (reason > 0) + (reason >= FIRST_INVALID_REASON.value)


@kernel
def filter_paths(worlds: Rows, estimates: Rows, lead_s: float, trust: float, found: Floats) -> None:
    """For training. Each row gets the filter's position after the lead, its variance, the age's
    class, and the heading's three axes."""
    world = worlds[0]
    for i in range(len(estimates)):
        estimate = estimates[i]
        position, velocity, push = trusted_state(estimate, trust)
        span_s = lead_s + estimate.coasted_s
        if not math.isfinite(span_s):
            continue
        position, _, after_s = fly(world, position, velocity, push, span_s)
        forward, left, up = heading_axes(world, velocity)
        found[i, 3] = filter_variance(world, estimate, span_s, after_s)
        found[i, 4] = age_class(estimate.age_s)
        for axis in range(3):
            found[i, axis], found[i, 5 + axis] = position[axis], forward[axis]
            found[i, 8 + axis], found[i, 11 + axis] = left[axis], up[axis]
