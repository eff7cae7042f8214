"""From encoders' counts to their joints' degrees or mm."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from gaugelet.errors import InputError
from gaugelet.kernels.node_frames import map_counts, screen_counts
from gaugelet.records import Flags, Floats, Integers
from gaugelet.timing.counters import shortest_step

LONGEST_REST_S = 0.25  # on all ones or all zeros, before that counts as a dead line
_REMEMBERED = 3  # samples: enough for a speed and an acceleration

Count = Annotated[int, Meta(ge=-(2**31), le=2**32)]


class JointSettings(Struct, frozen=True, kw_only=True):
    channel: Annotated[int, Meta(ge=1)] | None = None  # by default, the joint's place in the list
    zero_count: Count = 0
    direction: Literal[1, -1] = 1
    deg_per_count: float | None = None  # by default, one turn over an absolute encoder's range
    mm_per_count: float | None = None  # makes the joint a sliding one
    wrap_count: Count | None = None  # a count that the joint never reaches
    despike: bool | None = None  # by default, as its sensor says

    def __post_init__(self) -> None:
        scales = [scale for scale in (self.deg_per_count, self.mm_per_count) if scale is not None]
        if len(scales) > 1:
            raise InputError("give either deg_per_count or mm_per_count")
        if scales and not 0 < scales[0] < math.inf:
            raise InputError(f"a count must be worth more than zero, not {scales[0]}")


def _mapping(joint: JointSettings, span: float, absolute: bool) -> tuple[float, float, float]:
    """The count at which the joint wraps, its zero counted from there, and a count's worth."""
    # A linear scale runs from its first count to its last; all else either way from zero.
    usual_wrap = 0 if joint.mm_per_count and absolute else joint.zero_count + span / 2
    wrap = usual_wrap if joint.wrap_count is None else joint.wrap_count
    scale = joint.mm_per_count or joint.deg_per_count or 360 / span
    return wrap, (joint.zero_count - wrap) % span, scale * joint.direction


def _credible_s(counts: Floats, t_s: Floats, span: float) -> float:
    """How long the last count may stand; negative if the motion did not lead there."""
    slack = 4 + span / 32768  # counts of noise
    steps, intervals = shortest_step(np.diff(counts), span), np.diff(t_s)
    earlier, expected, found = steps / intervals * intervals[-1]
    change, expected = np.nan_to_num([expected - earlier, expected])  # unknown: at rest
    allowed = slack + 0.1 * abs(expected) + 2 * abs(change)
    if not (abs(found - expected) <= allowed and intervals[-1] <= LONGEST_REST_S):
        return -math.inf
    # A step of one count says nothing of the speed.
    speed = max(abs(found) - 1, 0) / intervals[-1]
    return slack / max(speed, slack / LONGEST_REST_S)


class Encoders:
    """Those of one node. Counts and positions are shaped (samples, joints)."""

    def __init__(self, joints: list[JointSettings], bits: Integers, absolute: Flags) -> None:
        self._spans, self._absolute = 2.0**bits, absolute
        mappings = list(map(_mapping, joints, self._spans, absolute))
        wraps, zeros, self._scales = np.transpose(mappings)
        self._mapping = np.column_stack((wraps, self._spans, zeros, self._scales))
        self.cycles = abs(self._scales) * self._spans
        self.per_count = abs(self._scales)
        self.checked = np.zeros(len(joints), bool)  # has an encoder shown that it has a checksum?
        self._highest = np.where(absolute, self._spans - 1, np.inf)
        self._counts = np.full((_REMEMBERED, len(joints)), np.nan)
        self._t_s = np.full(_REMEMBERED, np.nan)
        self._believed_until = np.full(len(joints), -math.inf)

    def positions(self, counts: Floats, t_s: Floats, checked: Flags) -> Floats:
        """NaN stays NaN. `checked` readings passed the encoder's own checksum."""
        suspect = screen_counts(counts, checked, self._highest, self.checked)
        all_counts, all_t_s = (
            np.concatenate((self._counts, counts)),
            np.concatenate((self._t_s, t_s)),
        )
        if suspect:
            self._strike_dead_lines(all_counts, all_t_s, checked)
        self._counts, self._t_s = all_counts[-_REMEMBERED:], all_t_s[-_REMEMBERED:]
        map_counts(all_counts[_REMEMBERED:], self._mapping, values := np.empty(counts.shape))
        return values

    def _strike_dead_lines(self, counts: Floats, t_s: Floats, checked: Flags) -> None:
        """An unplugged line reads all ones or zeros; a joint gets there only by moving there."""
        new = counts[_REMEMBERED:]
        suspect = ((new == 0) | (new == self._highest)) & self._absolute & ~checked
        for sample, j in zip(*suspect.nonzero(), strict=True):
            i, recent = sample + _REMEMBERED, slice(sample, sample + _REMEMBERED + 1)
            if math.isnan(counts[i - 1, j]):
                self._believed_until[j] = -math.inf
            elif counts[i, j] != counts[i - 1, j]:
                credible_s = _credible_s(counts[recent, j], t_s[recent], self._spans[j])
                self._believed_until[j] = t_s[i] + credible_s
            if t_s[i] > self._believed_until[j]:
                counts[i, j] = np.nan
