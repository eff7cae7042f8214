"""Rejected samples: whether they are strays, another marker, or the object after an impact."""

import math

from gaugelet.gauges.throw.flight import fly
from gaugelet.gauges.throw.state import (
    CONFIRMED,
    LONGEST_SWAP_S,
    MOVED_M,
    SAME_INSTANT_S,
    STILL_M_S,
    WAITING,
)
from gaugelet.gauges.throw.vectors import column, minus, norm, plus, put, put_column, triple
from gaugelet.kernels.jit import kernel
from gaugelet.kernels.small_algebra import Triple, dot
from gaugelet.records import Row

_FASTEST_M_S = 150.0


@kernel
def _waiting_form_a_path(track: Row) -> bool:
    first, last = column(track.waiting_places, 0), column(track.waiting_places, 2)
    share = (track.waiting_s[1] - track.waiting_s[0]) / (track.waiting_s[2] - track.waiting_s[0])
    off = minus(column(track.waiting_places, 1), plus(first, share, minus(last, first)))
    return norm(off) < 0.06 + 0.15 * norm(minus(last, first))


@kernel
def wait(track: Row, t_s: float, place: Triple) -> None:
    """Keep a rejected sample, behind the earlier ones that it could follow."""
    span_s = t_s - track.waiting_s[WAITING - 1]
    moved = norm(minus(place, column(track.waiting_places, WAITING - 1)))
    follows = SAME_INSTANT_S < span_s < LONGEST_SWAP_S and moved < _FASTEST_M_S * span_s
    track.waiting = track.waiting + 1 if follows else 1
    for i in range(WAITING - 1):
        track.waiting_s[i] = track.waiting_s[i + 1]
        put_column(track.waiting_places, i, column(track.waiting_places, i + 1))
    track.waiting_s[WAITING - 1] = t_s
    put_column(track.waiting_places, WAITING - 1, place)
    if track.waiting >= WAITING and not _waiting_form_a_path(track):
        track.waiting = 2
    if track.waiting <= 2:
        first = WAITING - track.waiting
        track.rival_since_s = track.waiting_s[first]
        put(track.rival_from, column(track.waiting_places, first))


@kernel
def _miss(state: Row, t_s: float, place: Triple) -> Triple:
    then, span_s = state.estimate, t_s - state.track.last_s
    return minus(place, fly(state.world, triple(then.p), triple(then.v), triple(then.a), span_s)[0])


@kernel
def was_struck(state: Row, t_s: float, place: Triple) -> bool:
    """After an impact the misses grow from nothing, where another marker's start with a jump."""
    track = state.track
    earlier = _miss(state, track.rival_since_s, triple(track.rival_from))
    later, span_s = _miss(state, t_s, place), t_s - track.rival_since_s
    growth, noise = minus(later, earlier), math.sqrt(6 * state.history.noise_m2)
    if not 3 * noise < norm(growth) < 2.5 * (norm(triple(state.estimate.v)) + 1) * span_s:
        return False
    furthest = (track.rival_since_s - track.last_s + 2 * track.period_s) / span_s
    back = min(max(dot(earlier, growth) / dot(growth, growth), 0.0), furthest)
    return norm(plus(earlier, -back, growth)) < 0.3 * norm(later)


@kernel
def is_the_rivals(state: Row, t_s: float, place: Triple) -> bool:
    """A coasting track grows unsure enough to take another marker, which this prevents."""
    track = state.track
    if track.waiting < 2:
        return False
    last, last_s = column(track.waiting_places, 2), track.waiting_s[2]
    stride = minus(last, column(track.waiting_places, 1))
    rival = plus(last, (t_s - last_s) / (last_s - track.waiting_s[1]), stride)
    miss = _miss(state, t_s, place)
    alongside = norm(minus(miss, _miss(state, last_s, last)))
    return norm(miss) > MOVED_M + 1.5 * min(norm(minus(place, rival)), alongside)


@kernel
def rival_is_likelier(state: Row, t_s: float, place: Triple) -> bool:
    """Of the object and a marker that lies about, the object is the one that moves."""
    track = state.track
    moved = norm(minus(place, triple(track.rival_from)))
    if moved < MOVED_M or moved < STILL_M_S * (t_s - track.rival_since_s):
        return False
    slow = norm(triple(state.estimate.v)) < 2 * STILL_M_S
    still = not track.moved or (slow and not track.flying)
    outnumbered = track.samples < max(CONFIRMED, min(track.waiting, 2 * CONFIRMED))
    return still or outnumbered or t_s - track.last_s > LONGEST_SWAP_S
