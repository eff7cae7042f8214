"""Following one object through lost frames, stray markers, impacts, releases and landings."""

import math

import numpy as np

from gaugelet.gauges.throw import bank as filters
from gaugelet.gauges.throw.bank import NEVER_STRAY_M
from gaugelet.gauges.throw.features import FEATURES, PAPER_FEATURES, delayed_places, describe
from gaugelet.gauges.throw.history import (
    KEPT,
    bend,
    place_of,
    remember,
    surely_flying,
    time_of,
    window,
)
from gaugelet.gauges.throw.hypotheses import PLAIN
from gaugelet.gauges.throw.parameters import TIE_S
from gaugelet.gauges.throw.rivals import (
    is_the_rivals,
    rival_is_likelier,
    wait,
    was_struck,
)
from gaugelet.gauges.throw.state import (
    CONFIRMED,
    LONGEST_SWAP_S,
    MOVED_M,
    SAME_INSTANT_S,
    STILL_M_S,
    WAITING,
)
from gaugelet.gauges.throw.vectors import ZERO, along, column, minus, norm, plus, put, triple
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, dot
from gaugelet.records import Flags, Floats, Reason, Row, Rows

_FARTHEST_M, _LATEST_S = 1e7, 1e11
_SLIGHTLY_LATE_S, _LONGEST_COAST_S = 0.05 + TIE_S, 3.0 + TIE_S
_CHECK_EVERY = 8  # samples, in flight
_GAP_PERIODS, _GLIDING_M_S = 1.75, 2.0


@kernel
def _accept(state: Row, t_s: float, place: Triple) -> None:
    """After the filters have scored the sample."""
    filters.update(state.bank, place)
    state.estimate.likelihood = state.bank.likelihood
    state.track.last_s, state.track.waiting = t_s, 0
    state.track.samples += 1


@kernel
def _replay(state: Row, first: int, clock_s: float, launched: bool, velocity: Triple) -> None:
    """Start the filters again from a remembered sample. `velocity` is zero if it is not known."""
    track, history = state.track, state.history
    filters.start(
        state.bank, state.world, state.guesses, place_of(history, first), clock_s, launched
    )
    filters.doubt_drag(state.bank, state.guesses, velocity)
    track.paced = dot(velocity, velocity) > 0
    history.first, track.samples, track.moved = first, 0, False
    put(track.first_place, place_of(history, first))
    track.first_s = track.last_s = time_of(history, first)
    for sample in range(first, history.count):
        t_s, place = time_of(history, sample), place_of(history, sample)
        filters.advance(state.bank, state.world, t_s - track.last_s)
        filters.score(state.bank, place)
        _accept(state, t_s, place)


@kernel
def _start_with_waiting(state: Row, count: int, launched: bool) -> None:
    track, history = state.track, state.history
    first = history.smooth_from = history.count
    if track.samples < CONFIRMED:  # what was taken for noise may have been strays
        history.noise_m2 = history.noise_samples = 0.0
    for i in range(WAITING - count, WAITING):
        remember(history, track.waiting_s[i], column(track.waiting_places, i))
    continuous = state.settings.continuous
    track.flying, track.checked = not continuous, False
    _replay(state, first, time_of(history, first), launched and not continuous, ZERO)


@kernel
def _reject(state: Row, t_s: float, place: Triple) -> bool:
    """Returns whether a new track starts after all, from this and the last rejected samples."""
    track, continuous = state.track, state.settings.continuous
    wait(track, t_s, place)
    if track.waiting < WAITING:
        return False
    if not 0 < t_s - track.last_s <= _LONGEST_COAST_S:  # the clock starts again
        track.throw += not continuous and track.samples >= CONFIRMED
        _start_with_waiting(state, WAITING, True)
    elif (continuous and not track.flying) or rival_is_likelier(state, t_s, place):
        _start_with_waiting(state, WAITING, True)
    elif was_struck(state, t_s, place):
        _start_with_waiting(state, WAITING, False)
    return track.waiting == 0


@kernel
def _take(state: Row, t_s: float, place: Triple) -> int:
    """Use the sample if it belongs to the track. Returns the reason if it does not."""
    track, history = state.track, state.history
    if track.samples == 0:
        wait(track, t_s, place)
        _start_with_waiting(state, 1, True)
        return Reason.NONE.value
    span_s = t_s - track.last_s
    if abs(span_s) <= SAME_INSTANT_S:
        return Reason.TIME_OUT_OF_ORDER.value
    if 0 < span_s <= _LONGEST_COAST_S and not is_the_rivals(state, t_s, place):
        if track.flying and norm(minus(place, place_of(history, history.count - 1))) == 0:
            return Reason.MARKER_LOST.value  # some trackers repeat the last position
        # Most samples are plainly on course, and need no way back.
        ahead = plus(triple(state.estimate.p), span_s, triple(state.estimate.v))
        off = minus(place, ahead)
        plain = dot(off, off) < max(NEVER_STRAY_M**2, 12 * history.noise_m2)
        if not (plain := plain and track.samples >= 2 * CONFIRMED and span_s < _SLIGHTLY_LATE_S):
            state.spare = state.bank
        bouncing = filters.advance(state.bank, state.world, span_s)
        if filters.score(state.bank, place) or plain:
            _accept(state, t_s, place)
            history.smooth_from = history.count + 1 if bouncing else history.smooth_from
            remember(history, t_s, place)
            return Reason.NONE.value
        state.bank = state.spare
    if _reject(state, t_s, place):
        return Reason.NONE.value
    return (Reason.STRAY_MARKER if span_s > 0 else Reason.TIME_OUT_OF_ORDER).value


@kernel
def _check_flight(state: Row) -> None:
    """Find the release or the landing."""
    track, settings = state.track, state.settings
    samples = window(state.history, settings.window_s)
    if not samples:
        return
    speed, found, excess, u = bend(state.history, state.world, samples)
    state.estimate.excess_m_s2, track.checked = excess, True
    if track.flying:
        resting = speed < STILL_M_S and found < excess
        track.flying = not resting and excess < 2 * settings.slack_m_s2 + 3 * u
    elif excess < settings.slack_m_s2 + 1.5 * u and (excess < found / 2 or speed > _GLIDING_M_S):
        track.flying = True
        track.throw += settings.continuous
        _replay(state, surely_flying(state.history, samples), math.nan, True, ZERO)


@kernel
def _follows_a_gap(track: Row, t_s: float) -> bool:
    span_s, period_s = t_s - track.row_s, track.period_s
    track.row_s = t_s
    if not span_s > SAME_INSTANT_S:
        return False
    track.period_s = period_s + 0.2 * (min(span_s, 2 * period_s) - period_s) if period_s else span_s
    # Where many frames are missing the mean spacing is no guide, but the steps still share a grid.
    steps = max(span_s / track.grid_s, track.grid_s / span_s)
    track.on_grid = track.on_grid + 1 if abs(steps - np.rint(steps)) < 0.05 else 0
    track.grid_s = min(track.grid_s, span_s) if track.on_grid else span_s
    return 0 < (track.grid_s if track.on_grid >= CONFIRMED else period_s) < span_s / _GAP_PERIODS


@kernel
def _reason(state: Row, of_sample: int, after_gap: bool) -> int:
    track, coasted_s = state.track, state.estimate.coasted_s
    if track.samples and not coasted_s > -_SLIGHTLY_LATE_S:
        return Reason.NO_USABLE_TIME.value
    if state.settings.continuous and not track.flying:
        return Reason.NOT_IN_FLIGHT.value
    if track.samples < 2:
        return Reason.TOO_FEW_POINTS.value
    if coasted_s > _LONGEST_COAST_S:
        return Reason.TRACK_LOST.value
    if of_sample:
        return of_sample
    if not track.flying:
        return Reason.UNLIKE_FREE_FLIGHT.value
    if track.samples < CONFIRMED or (state.estimate.age_s < LONGEST_SWAP_S and not track.moved):
        return Reason.FEW_POINTS.value
    return (Reason.FRAMES_LOST if after_gap else Reason.NONE).value


@kernel
def _blend(state: Row) -> None:
    """An unknown drag matters by the speed, so once that shows, the filters start again."""
    track, estimate = state.track, state.estimate
    filters.blend(state.bank, estimate)
    if not track.moved:
        track.moved = norm(minus(triple(estimate.p), triple(track.first_place))) > MOVED_M
    due = track.flying and track.moved and not track.paced and WAITING <= track.samples <= KEPT
    if due and state.settings.unknown_drag:
        _replay(state, state.history.first, math.nan, False, triple(estimate.v))
        filters.blend(state.bank, estimate)
        track.moved = True


@kernel
def _follow(state: Row, t_s: float, measured: Triple, after_gap: bool) -> None:
    track, estimate = state.track, state.estimate
    reason, timed = Reason.MARKER_LOST.value, abs(t_s) < _LATEST_S
    estimate.t_s, estimate.excess_m_s2 = t_s, math.nan
    if timed:
        after_gap |= _follows_a_gap(track, t_s)
        if state.settings.continuous and LONGEST_SWAP_S < t_s - track.last_s <= _LONGEST_COAST_S:
            track.flying = False
        if 0 < dot(measured, measured) < _FARTHEST_M**2:  # a lost marker is often sent as 0, 0, 0
            reason = _take(state, t_s, along(state.world.axes, measured))
    if not reason:
        if not (track.flying and track.checked) or track.samples % _CHECK_EVERY == 0:
            _check_flight(state)
        _blend(state)
        put(estimate.plain_p, column(state.bank.p, PLAIN))
        put(estimate.plain_v, column(state.bank.v, PLAIN))
        put(estimate.plain_a, column(state.bank.a, PLAIN))
    estimate.coasted_s = t_s - track.last_s if timed else math.nan
    estimate.age_s, estimate.samples = track.last_s - track.first_s, track.samples
    estimate.throw, estimate.used = track.throw, not reason
    estimate.reason = _reason(state, reason, after_gap)


@kernel
def follow_samples(
    states: Rows,
    t_s: Floats,
    xyz_m: Floats,
    starts: Flags,
    after_gap: Flags,
    estimates: Rows,
    seen: Floats,
) -> None:
    """`starts` marks each throw's first row. `seen` gets a network's inputs, if it has room."""
    state = states[0]
    track = state.track
    for i in range(len(t_s)):
        if starts[i] or track.fresh:
            track.samples = track.waiting = track.flying = track.fresh = 0
            track.row_s, track.period_s, track.grid_s = math.nan, 0.0, 0.0
            track.throw += not state.settings.continuous
        _follow(state, t_s[i], (xyz_m[i, 0], xyz_m[i, 1], xyz_m[i, 2]), after_gap[i])
        estimates[i] = state.estimate
        if track.samples < 2:
            seen[i] = 0.0
        elif seen.shape[1] == FEATURES:
            describe(state.bank, state.world, state.estimate.age_s, seen[i])
        elif seen.shape[1] == PAPER_FEATURES:
            delayed_places(state.history, state.world, t_s[i], state.settings.delay_s, seen[i])
