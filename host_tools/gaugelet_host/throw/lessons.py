"""What the network learns from: the plain filter's errors on the training throws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gaugelet.gauges.throw.features import FEATURES, STEADY_FEATURES
from gaugelet.gauges.throw.forecast import FEWEST_FOR_NETWORK
from gaugelet.gauges.throw.parameters import Residual, ThrowParameters
from gaugelet.records import Flags, Floats, Integers
from gaugelet_host.throw.recordings import FEWEST_SAMPLES, Throw, continued, follow, misses

FOLDS = 5
_LEADS = (1.0, 1 / 3, 2.0, 3.0)  # in horizons
_FEWEST_ROWS = 100
_LEAST_RADIUS = 0.3  # of a speed or height, in m/s or m
_ROUNDING = 1e-7  # an input that varies less is a constant


class Lessons(NamedTuple):
    """A row for each sample that the network could be asked about."""

    inputs: Floats  # within ±1
    drifts: Floats  # (leads, rows, 3); the first lead is the horizon; NaN where unknown
    guessed: Floats  # the same where it is unknown, if the filter carries the recording on
    fold: Integers
    scored: Flags  # as a user would: of the throws as recorded, from their tenth samples on
    bank_square_m2: Floats  # at the horizon, without a network
    variances_m2: Floats  # (leads, rows)
    age_class: Integers
    leads_s: Floats
    middle: Floats
    radius: Floats

    def known(self, lead: int) -> Flags:
        return np.isfinite(self.drifts[lead, :, 0])


def _copies(throws: Sequence[Throw]) -> list[Throw]:
    """Each throw as recorded, then seen late, then also with frames missing."""
    random, copies = np.random.default_rng(0), list(throws)
    for most_lost in (0.0, 0.6):
        for throw in throws:
            count = len(throw.t_s)
            rows = np.arange(random.integers(count // (4 if most_lost else 2)), count)
            seen = random.random(len(rows)) >= most_lost * random.random()
            copies.append(throw.part(rows[seen | (rows == rows[0])]))
    return copies


def lessons_from(
    throws: Sequence[Throw], parameters: ThrowParameters, turning: bool
) -> Lessons | None:
    framed = replace(parameters, residual=Residual([], turning, [], [], [], [], []))
    copies, truth = _copies(throws), [*throws] * 3
    followed = follow(copies, framed, FEATURES)
    leads_s = parameters.horizon_s * np.array(_LEADS)
    found = [misses(followed, truth, lead_s, plain=True) for lead_s in leads_s]
    samples, original = followed.estimates["samples"], followed.throw < len(throws)
    rows = (followed.estimates["used"] > 0) & (samples >= FEWEST_FOR_NETWORK)
    # A young track's errors are large, and would otherwise take up the network.
    rows &= (samples >= FEWEST_SAMPLES) | ((samples + followed.throw) % 2 == 0)
    fold = followed.throw % len(throws) % FOLDS
    known = [rows & np.isfinite(each.square_m2) for each in found]
    enough = [k.sum() >= _FEWEST_ROWS and len(set(fold[k])) == FOLDS for k in known]
    scored = known[0] & original & (followed.sample >= FEWEST_SAMPLES - 1)
    if not enough[0] or len(set(fold[scored])) < FOLDS:
        return None
    low, high = np.percentile(followed.seen[rows], [0.1, 99.9], axis=0)
    middle, radius = (low + high) / 2, np.maximum((high - low) / 2, 1e-6)
    radius[:STEADY_FEATURES] = np.maximum(radius[:STEADY_FEATURES], _LEAST_RADIUS)
    inputs = ((followed.seen[rows] - middle) / radius).clip(-1, 1)
    # Such as the sideways speed in axes that turn. Training and export stretch every input that
    # varies at all, and would make a signal of its rounding errors.
    inputs[:, high - low < _ROUNDING] = 0.0
    longer = continued(throws, parameters, leads_s.max()) * 3
    guessed = np.array([misses(followed, longer, s, plain=True).drift_m_s[rows] for s in leads_s])
    guessed[np.array(known)[:, rows]] = np.nan
    return Lessons(
        inputs,
        np.array([each.drift_m_s[rows] for each in found])[enough],
        guessed[enough],
        fold[rows],
        scored[rows],
        misses(follow(copies, parameters), truth, parameters.horizon_s).square_m2[rows],
        np.array([each.variance_m2[rows] for each in found])[enough],
        found[0].age_class[rows],
        leads_s[enough],
        middle,
        radius,
    )
