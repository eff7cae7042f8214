"""Unweighted rigid fits in closed form, which give the weighted fit its start."""

from functools import cache
from itertools import combinations

import numpy as np

from gaugelet.kernels.jit import kernel
from gaugelet.kernels.scratch import scratch
from gaugelet.kernels.small_algebra import higher
from gaugelet.records import Flags, Floats, Integers

_THINNEST = 1e-3  # width over length, below which points count as a line
_NOISES_WIDE = 10  # nor may the width be lost in the noise
_MOST_TRIPLES = 220  # with half the references wrong, all of these miss once in 10¹²


def fit_rigid(measured: Floats, reference: Floats) -> tuple[Floats, Floats]:
    """Kabsch's rotation and translation, never a reflection, for one set of points or a stack."""
    here, there = measured.mean(axis=-2, keepdims=True), reference.mean(axis=-2, keepdims=True)
    left, _, right = np.linalg.svd((reference - there).mT @ (measured - here))
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotation = left @ right
    return rotation, (there - here @ rotation.mT)[..., 0, :]


@kernel
def _fill_spans(points: Floats, subsets: Flags, least_mm2: float, spans: Flags) -> None:
    sums, offset = scratch((4, 4), np.float64), scratch(4, np.float64)
    for row in range(len(subsets)):
        sums[:], offset[3] = 0.0, 1.0
        for i in range(len(points)):
            for a in range(3):
                offset[a] = points[i, a] - points[0, a]
            for a in range(4 * subsets[row, i]):
                for b in range(a, 4):
                    sums[a, b] += offset[a] * offset[b]
        for a in range(3):
            for b in range(a, 3):
                sums[a, b] = (sums[a, b] - sums[a, 3] * sums[b, 3] / sums[3, 3]) / sums[3, 3]
        # Near a line, the principal minors sum to the variance along it times that across it.
        along, minors = sums[0, 0] + sums[1, 1] + sums[2, 2], 0.0
        for a in range(2):
            for b in range(a + 1, 3):
                minors += sums[a, a] * sums[b, b] - sums[a, b] ** 2
        spans[row] = along > least_mm2 and minors > along * higher(_THINNEST**2 * along, least_mm2)


def span_a_plane(points: Floats, subsets: Flags, noise_mm: float) -> Flags:
    """For each row of `subsets`, whether those points are clearly not in one line."""
    spans, least_mm2 = np.empty(len(subsets), bool), max(_NOISES_WIDE * noise_mm, 1e-3) ** 2
    _fill_spans(np.ascontiguousarray(points), subsets, least_mm2, spans)
    return spans


def majority(count: int) -> int:
    return max(3, count // 2 + 1)


@cache
def _triples(count: int) -> Integers:
    if count * (count - 1) * (count - 2) <= 6 * _MOST_TRIPLES:
        return np.array(list(combinations(range(count), 3)))
    return np.random.default_rng(0).random((_MOST_TRIPLES, count)).argpartition(3)[:, :3].copy()


def fit_majority(measured: Floats, reference: Floats, noise_mm: float) -> tuple[Floats, Floats]:
    """The pose that brings most references closest, however far off the others are."""
    rotation, translation = fit_rigid(measured, reference)
    if abs(measured @ rotation.T + translation - reference).max() < 5 * noise_mm:
        return rotation, translation
    triples = _triples(len(measured))
    members = (triples[:, :, None] == np.arange(len(measured))).any(axis=1)
    triples = triples[span_a_plane(reference, members, noise_mm)]
    rotations, translations = fit_rigid(measured[triples], reference[triples])
    rotations, translations = np.r_[rotations, [rotation]], np.r_[translations, [translation]]
    misses = np.sort(((measured @ rotations.mT + translations[:, None] - reference) ** 2).sum(2))
    best = misses[:, majority(len(measured)) - 1].argmin()
    return rotations[best], translations[best]
