"""What a model misses of its own training throws, beyond the uncertainty that it gives.

The filter follows the centre of a tumbling object, and the network knows the marker's place about
that centre only at its few leads. So the error at the horizon says little of that at other times
ahead, and a crossing may be at any of them.
"""

from collections.abc import Sequence

import numpy as np

from gaugelet.gauges.throw.forecast import WOBBLE_SPANS
from gaugelet.gauges.throw.gauge import ThrowGauge
from gaugelet.gauges.throw.paper import XYZ
from gaugelet.gauges.throw.parameters import LONGEST_HORIZON_S, Wobble
from gaugelet.models.folder import Model
from gaugelet.records import Status
from gaugelet_host.throw.recordings import FEWEST_SAMPLES, Throw, jitter_m, some_of

_HORIZONS, _MOST_SAMPLES, _FEWEST_ROWS = 3, 10_000, 50
_UNSTRUCK_PERCENT = 98  # the largest misses may be of impacts, which no uncertainty covers


def fit_wobble(throws: Sequence[Throw], model: Model, horizon_s: float) -> Wobble:
    throws = some_of(throws, _MOST_SAMPLES)
    t_s, xyz_m = (np.concatenate(parts) for parts in zip(*throws, strict=True))
    sample = np.concatenate([np.arange(len(throw.t_s)) for throw in throws])
    step_s = min(_HORIZONS * horizon_s, LONGEST_HORIZON_S) / (WOBBLE_SPANS - 1)
    noise_m2, excess_m2, squares_m2 = 3 * jitter_m(throws) ** 2, 0.0, []
    for span_s in (step_s * np.arange(WOBBLE_SPANS)).clip(step_s / 100, LONGEST_HORIZON_S):
        rows = ThrowGauge(model, horizon_s=float(span_s)).push(t_s, xyz_m, starts=sample == 0)
        truth = np.concatenate([throw.at(throw.t_s + span_s) for throw in throws])
        missed = ((np.column_stack([rows[name] for name in XYZ]) - truth) ** 2).sum(axis=1)
        known = np.isfinite(missed) & (rows["status"] == Status.OK) & (sample >= FEWEST_SAMPLES - 1)
        if known.sum() >= _FEWEST_ROWS:  # or else the last one stands
            missed, expected = missed[known], rows["u_m"][known] ** 2
            missed = missed.clip(max=np.percentile(missed, _UNSTRUCK_PERCENT))
            excess_m2 = float(np.average(missed - expected - noise_m2, weights=expected**-2))
        squares_m2.append(max(excess_m2, 0.0))
    return Wobble(step_s, squares_m2)
