"""A value of V that no layout among the candidates can go below, whatever its spacing."""

import numpy as np

from gaugelet.records import Floats
from gaugelet_host.planner.objective import Objective, descent

_STEPS = 400


def least_added_mm2(objective: Objective, kept: Floats, chosen: Floats, others: Floats) -> float:
    """For any sum of terms with value f and slopes g, no layout beats f² ÷ its own sum of g.

    Frank–Wolfe steps towards the best mixture of layouts tighten this. It is that of the weighted
    fit, which by the Gauss–Markov theorem no other fit beats.
    """
    base, weights = objective.terms(kept, weighted=True).sum(axis=1), objective.weights
    terms, count = (
        objective.terms(np.unique(np.r_[chosen, others], axis=0), weighted=True),
        len(chosen),
    )
    sums = base + objective.terms(chosen, weighted=True).sum(axis=1)
    if not count:
        return descent(sums, weights)[0]
    bound = 0.0
    for step in range(_STEPS):
        value, slopes = descent(sums, weights)
        corner = base + terms[:, (slopes @ terms).argpartition(-count)[-count:]].sum(axis=1)
        bound = max(bound, value**2 / (slopes @ corner))
        sums = sums + 2 / (step + 20) * (corner - sums)
    return bound
