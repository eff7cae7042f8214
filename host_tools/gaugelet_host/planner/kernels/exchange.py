"""Fedorov's exchange: each point of a layout in turn gives way to the best that there is."""

import math

import numpy as np

from gaugelet.kernels.jit import fusing_kernel
from gaugelet.kernels.scratch import scratch
from gaugelet.records import Floats, Integers
from gaugelet_host.planner.kernels.information import LANES, PACKED, pose_variances

EMPTY = -1
_MOST_TERMS = 2 * PACKED
_WORTH_A_MOVE = 1 - 1e-5


@fusing_kernel
def _count_neighbours(xyz: Floats, point: int, spacing: float, step: int, counts: Integers) -> None:
    x, y, z = xyz[0], xyz[1], xyz[2]
    here = x[point], y[point], z[point]
    for i in range(len(counts)):
        square = (x[i] - here[0]) ** 2 + (y[i] - here[1]) ** 2 + (z[i] - here[2]) ** 2
        counts[i] += step * (square < spacing * spacing)


@fusing_kernel
def _best_addition(
    terms: Floats, others: Floats, weights: Floats, blocked: Integers, holder: int
) -> tuple[int, float]:
    sums = scratch((_MOST_TERMS, LANES), np.float64)[: len(terms)]
    diagonal, costs = scratch((6, LANES), np.float64), scratch(LANES, np.float64)
    sums[:] = 1.0
    best, least, held = EMPTY, math.inf, math.inf
    for start in range(0, len(blocked), LANES):
        width = min(LANES, len(blocked) - start)
        for place in range(len(terms)):
            row, added, base = sums[place], terms[place][start:], others[place]
            for lane in range(width):
                row[lane] = base + added[lane]
        pose_variances(sums, diagonal)
        costs[:] = 0.0
        for k in range(6):
            variance, weight = diagonal[k], weights[k]
            for lane in range(LANES):
                costs[lane] += weight * variance[lane]
        for lane in range(width):
            if 0 < costs[lane] < least and not blocked[start + lane]:
                best, least = start + lane, costs[lane]
        if start <= holder < start + width:
            held = costs[holder - start]
    return (best, least) if holder == EMPTY or least < _WORTH_A_MOVE * held else (holder, held)


@fusing_kernel
def exchange(
    terms: Floats,
    xyz: Floats,
    base: Floats,
    weights: Floats,
    spacing: float,
    most_turns: int,
    blocked: Integers,
    chosen: Integers,
) -> float:
    """Fill and improve `chosen` in place. Returns its cost, which is infinite if it is not full.

    `terms` and `xyz` have a column for each candidate; `base` is what is known without any.
    """
    others, cost, unchanged = scratch(_MOST_TERMS, np.float64), math.inf, 0
    blocked[:] = 0
    for point in chosen:
        if point != EMPTY:
            _count_neighbours(xyz, point, spacing, 1, blocked)
    for turn in range(most_turns):
        slot = turn % len(chosen)
        holder = chosen[slot]
        for place in range(len(terms)):
            others[place] = base[place]
            for point in chosen:
                if point != EMPTY and point != holder:
                    others[place] += terms[place, point]
        if holder != EMPTY:
            _count_neighbours(xyz, holder, spacing, -1, blocked)
        chosen[slot], cost = _best_addition(terms, others, weights, blocked, holder)
        if chosen[slot] != EMPTY:
            _count_neighbours(xyz, chosen[slot], spacing, 1, blocked)
        unchanged = unchanged + 1 if chosen[slot] == holder else 1
        if unchanged == len(chosen):
            break
    for point in chosen:
        if point == EMPTY:
            return math.inf
    return cost
