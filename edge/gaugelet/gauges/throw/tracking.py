"""Following one object through lost frames, stray markers, impacts, releases and landings."""

import math

import numpy as np

from gaugelet.gauges.throw import bank as filters
from gaugelet.gauges.throw.bank import BANK, BLEND, NEVER_STRAY_M
from gaugelet.gauges.throw.features import FEATURES, PAPER_FEATURES, delayed_places, describe
from gaugelet.gauges.throw.flight import fly, world_of
from gaugelet.gauges.throw.history import HISTORY, bend, place_of, remember, time_of, window
from gaugelet.gauges.throw.hypotheses import PLAIN, hypotheses_of
from gaugelet.gauges.throw.parameters import ThrowParameters
from gaugelet.gauges.throw.vectors import along, column, minus, norm, plus, put, put_column, triple
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, dot
from gaugelet.records import Flags, Floats, Reason, Row, Rows, raw

ESTIMATE = np.dtype(
    [
        *BLEND,  # at the last accepted sample
        *((f"plain_{name}", float, 3) for name in "pva"),
        ("t_s", float),  # of the row
        ("coasted_s", float),  # since that sample
        ("age_s", float),  # of the track by then
        ("likelihood", float),
        ("excess_m_s2", float),  # of the acceleration over the forces', where that was checked
        ("throw", np.int64),
        ("samples", np.int64),  # accepted on this track
        ("reason", np.int64),
        ("used", np.int64),  # whether this row's sample was accepted
    ]
)
_WAITING = 3  # rejected samples in a row that can start a new track
_TRACK = np.dtype(
    [
        *((name, float) for name in ("first_s", "last_s", "row_s", "period_s", "rival_since_s")),
        *((name, float, 3) for name in ("first_place", "rival_from")),
        ("waiting_s", float, _WAITING),
        ("waiting_places", float, (3, _WAITING)),
        *((name, np.int64) for name in ("waiting", "samples", "throw", "flying", "fresh")),
    ]
)
_SETTINGS = np.dtype(
    [*((name, float) for name in ("window_s", "slack_m_s2", "delay_s")), ("continuous", np.int64)]
)

_FARTHEST_M, _LATEST_S, _FASTEST_M_S = 1e7, 1e11, 150.0
_SAME_INSTANT_S, _SLIGHTLY_LATE_S = 1e-5, 0.05
_LONGEST_SWAP_S, _LONGEST_COAST_S = 0.3, 3.0
_CONFIRMED = 5  # samples before a track is trusted against rivals
_CHECK_EVERY = 8  # samples, in flight
_GAP_PERIODS, _CACHE_LINE = 1.75, 64
_STILL_M_S, _GLIDING_M_S, _MOVED_M = 0.3, 2.0, 0.07


@kernel
def _accept(state: Row, t_s: float, place: Triple) -> None:
    """After the filters have scored the sample."""
    filters.update(state.bank, place)
    state.estimate.likelihood = state.bank.likelihood
    state.track.last_s, state.track.waiting = t_s, 0
    state.track.samples += 1


@kernel
def _replay(state: Row, first: int, clock_s: float, launched: bool) -> None:
    """Start the filters again from a remembered sample."""
    track, history = state.track, state.history
    filters.start(
        state.bank, state.world, state.guesses, place_of(history, first), clock_s, launched
    )
    history.first, track.samples = first, 0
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
    for i in range(_WAITING - count, _WAITING):
        remember(history, track.waiting_s[i], column(track.waiting_places, i))
    continuous = state.settings.continuous
    track.flying = not continuous
    _replay(state, first, time_of(history, first), launched and not continuous)


@kernel
def _waiting_form_a_path(track: Row) -> bool:
    first, last = column(track.waiting_places, 0), column(track.waiting_places, 2)
    share = (track.waiting_s[1] - track.waiting_s[0]) / (track.waiting_s[2] - track.waiting_s[0])
    off = minus(column(track.waiting_places, 1), plus(first, share, minus(last, first)))
    return norm(off) < 0.06 + 0.15 * norm(minus(last, first))


@kernel
def _wait(track: Row, t_s: float, place: Triple) -> None:
    """Keep a rejected sample, behind the earlier ones that it could follow."""
    span_s = t_s - track.waiting_s[_WAITING - 1]
    moved = norm(minus(place, column(track.waiting_places, _WAITING - 1)))
    follows = _SAME_INSTANT_S < span_s < _LONGEST_SWAP_S and moved < _FASTEST_M_S * span_s
    track.waiting = track.waiting + 1 if follows else 1
    for i in range(_WAITING - 1):
        track.waiting_s[i] = track.waiting_s[i + 1]
        put_column(track.waiting_places, i, column(track.waiting_places, i + 1))
    track.waiting_s[_WAITING - 1] = t_s
    put_column(track.waiting_places, _WAITING - 1, place)
    if track.waiting >= _WAITING and not _waiting_form_a_path(track):
        track.waiting = 2
    if track.waiting <= 2:
        first = _WAITING - track.waiting
        track.rival_since_s = track.waiting_s[first]
        put(track.rival_from, column(track.waiting_places, first))


@kernel
def _waiting_miss(state: Row, i: int) -> Triple:
    then, span_s = state.estimate, state.track.waiting_s[i] - state.track.last_s
    expected = fly(state.world, triple(then.p), triple(then.v), triple(then.a), span_s)[0]
    return minus(column(state.track.waiting_places, i), expected)


@kernel
def _was_struck(state: Row) -> bool:
    """After an impact the misses grow from nothing, where another marker's start with a jump."""
    track = state.track
    earlier, later = _waiting_miss(state, 0), _waiting_miss(state, 2)
    span_s, growth = track.waiting_s[2] - track.waiting_s[0], minus(later, earlier)
    if not norm(growth) < 2.5 * (norm(triple(state.estimate.v)) + 1) * span_s:
        return False
    furthest = (track.waiting_s[0] - track.last_s) / span_s + 1.5
    back = min(max(dot(earlier, growth) / dot(growth, growth), 0.0), furthest)
    return norm(plus(earlier, -back, growth)) < 0.3 * norm(later)


@kernel
def _has_not_moved(state: Row) -> bool:
    moved = minus(triple(state.estimate.p), triple(state.track.first_place))
    return dot(moved, moved) < _MOVED_M**2 and state.estimate.age_s < _LONGEST_SWAP_S


@kernel
def _is_the_rivals(state: Row, t_s: float, place: Triple) -> bool:
    """A coasting track grows unsure enough to take another marker, which this prevents."""
    track, then = state.track, state.estimate
    if track.waiting < 2:
        return False
    last, last_s = column(track.waiting_places, 2), track.waiting_s[2]
    stride = minus(last, column(track.waiting_places, 1))
    rival = plus(last, (t_s - last_s) / (last_s - track.waiting_s[1]), stride)
    own = fly(state.world, triple(then.p), triple(then.v), triple(then.a), t_s - track.last_s)[0]
    return norm(minus(place, own)) > _MOVED_M + 3 * norm(minus(place, rival))


@kernel
def _rival_is_likelier(state: Row, t_s: float, place: Triple) -> bool:
    """Of the object and a marker that lies about, the object is the one that moves."""
    track = state.track
    moved = norm(minus(place, triple(track.rival_from)))
    if moved < _MOVED_M or moved < _STILL_M_S * (t_s - track.rival_since_s):
        return False
    still = _has_not_moved(state)
    still |= not track.flying and norm(triple(state.estimate.v)) < 2 * _STILL_M_S
    outnumbered = track.samples < max(_CONFIRMED, min(track.waiting, 2 * _CONFIRMED))
    return still or outnumbered or t_s - track.last_s > _LONGEST_SWAP_S


@kernel
def _reject(state: Row, t_s: float, place: Triple) -> bool:
    """Returns whether a new track starts after all, from this and the last rejected samples."""
    track, continuous = state.track, state.settings.continuous
    _wait(track, t_s, place)
    if track.waiting < _WAITING:
        return False
    if not 0 < t_s - track.last_s <= _LONGEST_COAST_S:  # the clock starts again
        track.throw += not continuous and track.samples >= _CONFIRMED
        _start_with_waiting(state, _WAITING, True)
    elif (continuous and not track.flying) or _rival_is_likelier(state, t_s, place):
        _start_with_waiting(state, _WAITING, True)
    elif _was_struck(state):
        _start_with_waiting(state, _WAITING, False)
    return track.waiting == 0


@kernel
def _take(state: Row, t_s: float, place: Triple) -> int:
    """Use the sample if it belongs to the track. Returns the reason if it does not."""
    track, history = state.track, state.history
    if track.samples == 0:
        _wait(track, t_s, place)
        _start_with_waiting(state, 1, True)
        return Reason.NONE.value
    span_s = t_s - track.last_s
    if abs(span_s) <= _SAME_INSTANT_S:
        return Reason.TIME_OUT_OF_ORDER.value
    if 0 < span_s <= _LONGEST_COAST_S and not _is_the_rivals(state, t_s, place):
        if track.flying and norm(minus(place, place_of(history, history.count - 1))) == 0:
            return Reason.MARKER_LOST.value  # some trackers repeat the last position
        # Most samples are plainly on course, and need no way back.
        ahead = plus(triple(state.estimate.p), span_s, triple(state.estimate.v))
        off = minus(place, ahead)
        plain = dot(off, off) < max(NEVER_STRAY_M**2, 12 * history.noise_m2)
        if not (plain := plain and track.samples >= 2 * _CONFIRMED and span_s < _SLIGHTLY_LATE_S):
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
    state.estimate.excess_m_s2 = excess
    if track.flying:
        resting = speed < _STILL_M_S and found < excess
        track.flying = not resting and excess < 2 * settings.slack_m_s2 + 3 * u
    elif excess < settings.slack_m_s2 + 1.5 * u and (excess < found / 2 or speed > _GLIDING_M_S):
        track.flying = True
        track.throw += settings.continuous
        # A parabola hardly feels its first quarter, so that may still have been in the hand.
        _replay(state, state.history.count - samples + samples // 4, math.nan, True)


@kernel
def _follows_a_gap(track: Row, t_s: float) -> bool:
    span_s, period_s = t_s - track.row_s, track.period_s
    track.row_s = t_s
    if not span_s > _SAME_INSTANT_S:
        return False
    track.period_s = period_s + 0.2 * (min(span_s, 2 * period_s) - period_s) if period_s else span_s
    return 0 < period_s < span_s / _GAP_PERIODS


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
    if track.samples < (2 * _CONFIRMED if _has_not_moved(state) else _CONFIRMED):
        return Reason.FEW_POINTS.value
    return (Reason.FRAMES_LOST if after_gap else Reason.NONE).value


@kernel
def _follow(state: Row, t_s: float, measured: Triple, after_gap: bool) -> None:
    track, estimate = state.track, state.estimate
    reason, timed = Reason.MARKER_LOST.value, abs(t_s) < _LATEST_S
    estimate.t_s, estimate.excess_m_s2 = t_s, math.nan
    if timed:
        after_gap |= _follows_a_gap(track, t_s)
        if state.settings.continuous and t_s - track.last_s > _LONGEST_SWAP_S:
            track.flying = False
        if 0 < dot(measured, measured) < _FARTHEST_M**2:  # a lost marker is often sent as 0, 0, 0
            reason = _take(state, t_s, along(state.world.axes, measured))
    if not reason:
        if not track.flying or track.samples % _CHECK_EVERY == 0:
            _check_flight(state)
        filters.blend(state.bank, estimate)
        put(estimate.plain_p, column(state.bank.p, PLAIN))
        put(estimate.plain_v, column(state.bank.v, PLAIN))
        put(estimate.plain_a, column(state.bank.a, PLAIN))
    estimate.coasted_s = t_s - track.last_s if timed else math.nan
    estimate.age_s, estimate.samples = track.last_s - track.first_s, track.samples
    estimate.throw, estimate.used = track.throw, not reason
    estimate.reason = _reason(state, reason, after_gap)


@kernel
def _track(
    states: Rows,
    t_s: Floats,
    xyz_m: Floats,
    starts: Flags,
    after_gap: Flags,
    estimates: Rows,
    seen: Floats,
) -> None:
    state = states[0]
    track = state.track
    for i in range(len(t_s)):
        if starts[i] or track.fresh:
            track.samples = track.waiting = track.flying = track.fresh = 0
            track.row_s, track.period_s, state.history.noise_samples = math.nan, 0.0, 0.0
            track.throw += not state.settings.continuous
        _follow(state, t_s[i], (xyz_m[i, 0], xyz_m[i, 1], xyz_m[i, 2]), after_gap[i])
        estimates[i] = state.estimate
        if track.samples < 2:
            seen[i] = 0.0
        elif seen.shape[1] == FEATURES:
            describe(state.bank, state.world, state.estimate.age_s, seen[i])
        elif seen.shape[1] == PAPER_FEATURES:
            delayed_places(state.history, state.world, t_s[i], state.settings.delay_s, seen[i])


class Tracker:
    """Gives an estimate for each sample. `state` is all that it knows."""

    def __init__(self, parameters: ThrowParameters, continuous: bool = False) -> None:
        self.world, guesses = world_of(parameters), hypotheses_of(parameters)
        parts = {"bank": BANK, "spare": BANK, "guesses": guesses.dtype, "world": self.world.dtype}
        parts |= {"history": HISTORY, "track": _TRACK, "estimate": ESTIMATE, "settings": _SETTINGS}
        layout = np.dtype(list(parts.items()))
        room = np.zeros(layout.itemsize + _CACHE_LINE, np.uint8)  # vectors load faster aligned
        self.state = room[-room.ctypes.data % _CACHE_LINE :][: layout.itemsize].view(layout)
        self.state["world"], self.state["guesses"] = self.world, guesses
        delay_s = parameters.paper.period_s if parameters.paper else 0.0
        self.state["settings"] = parameters.window_s, parameters.slack_m_s2, delay_s, continuous
        self.state["track"]["fresh"] = True
        self._fresh = raw(self.state).copy()

    def follow(
        self,
        t_s: Floats,
        xyz_m: Floats,
        starts: Flags,
        after_gap: Flags,
        estimates: Rows,
        seen: Floats,
    ) -> None:
        """`starts` marks each throw's first row. `seen` gets a network's inputs, if it has room."""
        _track(self.state, t_s, xyz_m, starts, after_gap, estimates, seen)

    def reset(self) -> None:
        raw(self.state)[:] = self._fresh

    def is_set_up_as(self, state: Rows) -> bool:
        other, fixed = state.view(self.state.dtype), ("world", "guesses", "settings")
        return all(other[name].tobytes() == self.state[name].tobytes() for name in fixed)
