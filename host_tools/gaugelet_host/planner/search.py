"""The layout that adds least error at the targets, by exchange from many starts."""

import math
from collections.abc import Callable

import numpy as np

from gaugelet.records import Floats, Integers
from gaugelet_host.planner.kernels.exchange import EMPTY, exchange
from gaugelet_host.planner.kernels.information import PACKED, PLACE
from gaugelet_host.planner.objective import Objective, descent
from gaugelet_host.planner.screening import SPACING_MARGIN_MM, Candidates
from gaugelet_host.planner.seats import STEP

_RIDGE = 1e-9  # of a mean point's terms: ranks layouts of fewer than three points
_PROMISING, _OTHERS = 256, 128  # candidates in a shortlist: by their slope, and at random
_KICKS = 1000  # divided by the square of the count: small layouts have more local optima
_LEAST_KICKS = 4
_LAST_PASS = 2000
_MOST_PASSES = 8
_REFINEMENTS = (STEP, STEP / 4)  # radii, as shares of the range
_NEARBY = 48  # candidates about each point, in each refinement


class Pool:
    """Candidates, and the points that are in the layout whatever is chosen."""

    def __init__(
        self, objective: Objective, points: Floats, kept: Floats, spacing_mm: float
    ) -> None:
        self._terms, self._xyz = objective.terms(points), np.ascontiguousarray(points.T)
        self._weights, self._spacing = objective.search_weights, spacing_mm + SPACING_MARGIN_MM
        self._base = objective.terms(kept).sum(axis=1)
        for first in range(0, len(self._base), PACKED):
            diagonal = first + PLACE.diagonal()
            self._base[diagonal] += _RIDGE * self._terms[diagonal].mean(axis=1)

    def improve(
        self, chosen: Integers, among: Integers | None = None, passes: int = _MOST_PASSES
    ) -> float:
        """In place. `among` must be sorted and hold what is chosen."""
        terms, xyz, local = self._terms, self._xyz, chosen
        if among is not None:
            terms, xyz = terms.take(among, axis=1), xyz.take(among, axis=1)
            local = np.where(chosen == EMPTY, EMPTY, among.searchsorted(chosen))
        rules = self._base, self._weights, self._spacing, passes * len(chosen)
        cost = exchange(terms, xyz, *rules, np.empty(xyz.shape[1], np.int32), local)
        if among is not None:
            chosen[:] = np.where(local == EMPTY, EMPTY, among[local])
        return cost

    def _promising(self, chosen: Integers, count: int) -> Integers:
        sums = self._base + self._terms[:, chosen].sum(axis=1)
        gains = descent(sums, self._weights)[1] @ self._terms
        return gains.argpartition(-min(count, len(gains)))[-count:]

    def _packed(self, count: int) -> Integers:
        """Sweeping across the room fits more points in than choosing the best first."""
        best: list[int] = []
        for axis in range(3):
            left, found = np.lexsort(np.roll(self._xyz, axis, axis=0)), list[int]()
            while len(left) and len(found) < count:
                found.append(left[0])
                apart = np.linalg.norm(self._xyz[:, left] - self._xyz[:, left[:1]], axis=0)
                left = left[apart >= self._spacing]
            best = max(best, found, key=len)
        return np.array(best)

    def choose(self, count: int, random: np.random.Generator) -> Integers:
        """Fewer than `count` where the spacing leaves no room for more."""
        size, best = self._xyz.shape[1], np.full(count, EMPTY)
        least = self.improve(best, np.unique(random.integers(size, size=4 * _OTHERS)))
        if least == math.inf:
            if len(best := self._packed(count)) < count:
                return best
            least = self.improve(best)
        for _ in range(max(_KICKS // max(count, 4) ** 2, _LEAST_KICKS)):
            trial = random.permutation(best)
            others = random.integers(size, size=_OTHERS)
            among = np.unique(np.r_[best, self._promising(best, _PROMISING), others])
            # A few points are forced elsewhere, and the rest adapt before these may return.
            for slot in range(-min(2, count), 0):
                apart = np.linalg.norm(
                    self._xyz[:, others, None] - self._xyz[:, None, trial], axis=0
                )
                trial[slot] = next(iter(others[apart.min(axis=1) >= self._spacing]), trial[slot])
            if (cost := self.improve(trial, among)) < least:
                best, least = trial, cost
        self.improve(best, np.union1d(best, self._promising(best, _LAST_PASS)), passes=1)
        return best


def refine(
    layout: Candidates,
    pool_of: Callable[[Floats], Pool],
    candidates_towards: Callable[[Floats], Candidates],
    origin: Floats,
    random: np.random.Generator,
) -> tuple[Candidates, Floats]:
    """Move the points among ever closer neighbours. Also returns all the places that were tried."""
    tried = []
    for radius in _REFINEMENTS:
        beams = np.repeat(layout.xyz_mm - origin, _NEARBY, axis=0)
        # Half of the steps stay level: on the floor, those up and down stretch far.
        scales = radius * np.linalg.norm(beams, axis=1, keepdims=True) * np.ones(3)
        scales[::2, 2] = 0
        nearby = candidates_towards(beams + scales * random.uniform(-1, 1, beams.shape))
        both = layout.then(nearby)
        chosen = np.arange(len(layout.xyz_mm))
        pool_of(both.xyz_mm).improve(chosen)
        layout = both.only(chosen)
        tried.append(nearby.xyz_mm)
    return layout, np.concatenate(tried)
