"""Unweighted rigid fits in closed form, which give the weighted fit its start."""

from functools import cache
from itertools import combinations

import numpy as np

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


def span_a_plane(points: Floats, subsets: Flags, noise_mm: float) -> Flags:
    """For each row of `subsets`, whether those points are clearly not in one line."""
    centred = points - points.mean(axis=0)
    shares = subsets / np.maximum(subsets.sum(axis=1, keepdims=True), 1)
    means = shares @ centred
    squares = shares @ (centred[:, :, None] * centred[:, None]).reshape(-1, 9)
    spreads = np.linalg.eigvalsh(squares.reshape(-1, 3, 3) - means[:, :, None] * means[:, None])
    return spreads[:, 1] > np.maximum(_THINNEST**2 * spreads[:, 2], (_NOISES_WIDE * noise_mm) ** 2)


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
