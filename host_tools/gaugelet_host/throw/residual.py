"""The network that corrects the plain filter.

A ridge regression takes what is linear. Five networks, each without a fifth of the throws, take the
rest, and give errors on throws that they never saw. One small network then learns their mean.
"""

from collections.abc import Sequence
from dataclasses import replace as changed
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gaugelet.gauges.throw.features import FEATURES, STEADY_FEATURES
from gaugelet.gauges.throw.forecast import AGES_S, FEWEST_FOR_NETWORK
from gaugelet.gauges.throw.parameters import Residual, ThrowParameters
from gaugelet.models.network import Network
from gaugelet.records import Flags, Floats, Integers
from gaugelet_host.networks.dense import DenseNetwork
from gaugelet_host.networks.export import export_network
from gaugelet_host.networks.training import Recipe, train_network
from gaugelet_host.throw.recordings import FEWEST_SAMPLES, Throw, follow, misses

FOLDS = 5
_LEADS = (1.0, 1 / 3, 2.0, 3.0)  # in horizons
_MOST_ROWS, _FEWEST_ROWS, _FEWEST_IN_CLASS = 50_000, 100, 20
_RIDGES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_LEAST_RADIUS = 0.3  # of a speed or height, in m/s or m
_FIXED_AXES_GAIN, _WORTHWHILE = 0.8, 0.9  # shares of the squared error
_TEACHER = Recipe((48, 48), "relu", learning_rate=2e-3, patience=20, label="network")
_STUDENT = changed(_TEACHER, learning_rate=1.5e-3, weight_decay=0.03, label="distilling")
_MOST_VISITS = 3_000_000  # of rows, in training one network


class Lessons(NamedTuple):
    """A row for each sample that the network could be asked about."""

    inputs: Floats  # within ±1
    drifts: Floats  # (leads, rows, 3); the first lead is the horizon; NaN where unknown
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


class Trained(NamedTuple):
    error_m: float  # on held-out throws
    residual: Residual | None  # None if it does not help
    content: bytes = b""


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


def _lessons(throws: Sequence[Throw], parameters: ThrowParameters, turning: bool) -> Lessons | None:
    framed = replace(parameters, residual=Residual([], turning, [], [], [], [], []))
    copies, truth = _copies(throws), [*throws] * 3
    followed = follow(copies, framed, FEATURES)
    leads_s = parameters.horizon_s * np.array(_LEADS)
    found = [misses(followed, truth, lead_s, plain=True) for lead_s in leads_s]
    samples, original = followed.estimates["samples"], followed.throw < len(throws)
    rows = (followed.estimates["used"] > 0) & (samples >= FEWEST_FOR_NETWORK)
    rows &= np.isfinite(found[0].square_m2) | np.isfinite(found[1].square_m2)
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
    return Lessons(
        ((followed.seen[rows] - middle) / radius).clip(-1, 1),
        np.array([each.drift_m_s[rows] for each in found])[enough],
        fold[rows],
        scored[rows],
        misses(follow(copies, parameters), truth, parameters.horizon_s).square_m2[rows],
        np.array([each.variance_m2[rows] for each in found])[enough],
        found[0].age_class[rows],
        leads_s[enough],
        middle,
        radius,
    )


def _with_ones(x: Floats) -> Floats:
    return np.column_stack([x, np.ones(len(x))])


def _ridge(x: Floats, y: Floats, fold: Integers) -> tuple[Floats, Floats]:
    """Weights for `_with_ones(x)` without each fold, and held-out answers, at the best penalty."""
    known, design = np.isfinite(y[:, 0]), _with_ones(x)
    parts = [(design[rows], y[rows]) for rows in (known & (fold == k) for k in range(FOLDS))]
    normals, rights = np.array([a.T @ a for a, _ in parts]), np.array([a.T @ b for a, b in parts])
    penalty = np.diag([*(x[known].var(axis=0) + 1e-4), 1e-6]) * known.sum()
    others = normals.sum(axis=0) - normals, rights.sum(axis=0) - rights
    tried = [np.linalg.solve(others[0] + ridge * penalty, others[1]) for ridge in _RIDGES]
    weights = min(tried, key=lambda w: np.sum(w * (normals @ w - 2 * rights)))
    return weights, (design @ weights)[fold, np.arange(len(x))]


def _linear_error(lessons: Lessons) -> float:
    answers = _ridge(lessons.inputs, lessons.drifts[0], lessons.fold)[1]
    return float(np.mean((answers - lessons.drifts[0])[lessons.scored] ** 2))


def _fitted(x: Floats, y: Floats, taught: Flags, watched: Flags, recipe: Recipe) -> DenseNetwork:
    """Rows are repeated up to sizes that all folds share, so that JAX compiles once."""
    random, size = (
        np.random.default_rng(recipe.seed),
        min(int((taught | watched).sum()), _MOST_ROWS),
    )
    own, other = (
        np.resize(random.permutation(np.flatnonzero(rows)), count)
        for rows, count in ((taught, size), (watched, size // 3))
    )
    batch = int(np.clip(size // 60, 32, 256))
    recipe = changed(recipe, batch_size=batch, most_epochs=min(_MOST_VISITS // size, 200))
    return train_network(x[own], y[own], (x[other], y[other]), recipe)


def _teach(lessons: Lessons, rests: Floats, held_rests: Floats) -> tuple[Floats, Floats]:
    """The five networks' mean answer for each lead, and what each leaves of its held-out rows."""
    x, known = lessons.inputs, lessons.known(0)
    mean, left = np.zeros(rests.shape[1:]), held_rests.copy()
    decay = float(np.clip(0.15 * np.sqrt(_MOST_ROWS / known.sum()), 0.15, 1.0))
    for fold in range(FOLDS):
        held, rest = lessons.fold == fold, rests[fold]
        recipe = changed(_TEACHER, seed=fold, weight_decay=decay)
        network = _fitted(x, rest[0], known & ~held, known & held, recipe)
        exported = export_network(network, x, (x[known & held], rest[0, known & held]), "int8")
        mean[0] += network.predict(x) / FOLDS
        left[0, held] -= Network(exported.content).predict(x[held])
        # The other leads are read off its last hidden layer.
        hidden = DenseNetwork(network.layers[:-1], "relu").predict(x).clip(min=0)
        for lead in range(1, len(rest)):
            answers = _with_ones(hidden) @ _ridge(hidden, rest[lead], lessons.fold)[0][fold]
            mean[lead] += answers / FOLDS
            left[lead, held] -= answers[held]
    return mean, left


def _distilled(lessons: Lessons, answers: Floats, left: Floats) -> tuple[bytes, Floats]:
    """An int8 file with leads in rising order, and its squared error from `answers` at each."""
    order, x = np.argsort(lessons.leads_s), lessons.inputs
    # Each lead counts by how well it can be known, and the horizon most.
    scales = np.sqrt(np.nanmean(left**2, axis=(1, 2))) * np.where(np.arange(len(left)), 2, 1)
    scales, y = np.repeat(scales[order], 3), np.hstack(list(answers[order]))
    repeats = max(_MOST_ROWS // 3 // len(x), 1)
    watched = np.tile(np.arange(len(x)) % 10 == 0, repeats)
    tiled = np.tile(x, (repeats, 1)), np.tile(y / scales, (repeats, 1))
    network = _fitted(*tiled, ~watched, watched, _STUDENT)
    network = DenseNetwork((*network.layers[:-1], network.layers[-1].before(scales)), "relu")
    content = export_network(network, x, (x, y), "int8").content
    squares = ((Network(content).predict(x) - y) ** 2).reshape(len(x), -1, 3).sum(axis=2)
    return content, squares.T[np.argsort(order)]


def _error_tables(lessons: Lessons, squares_m2: Floats) -> tuple[Floats, Floats]:
    """Half of each class's squared error is taken as steady, and half to follow the filter's."""
    floors, gains = np.zeros((2, len(AGES_S) + 1, len(squares_m2)))
    for age, lead in np.ndindex(floors.shape):
        rows = lessons.known(lead)
        if (rows & (lessons.age_class == age)).sum() >= _FEWEST_IN_CLASS:
            rows = rows & (lessons.age_class == age)
        floors[age, lead] = squares_m2[lead, rows].mean() / 2
        gains[age, lead] = floors[age, lead] / lessons.variances_m2[lead, rows].mean()
    return floors, gains


def train_residual(throws: Sequence[Throw], parameters: ThrowParameters) -> Trained | None:
    """None if there are too few throws to try."""
    turned, fixed = (_lessons(throws, parameters, turning) for turning in (True, False))
    if not turned or not fixed:
        return None
    turning = _linear_error(fixed) > _FIXED_AXES_GAIN * _linear_error(turned)
    lessons = turned if turning else fixed
    fits = [_ridge(lessons.inputs, drifts, lessons.fold) for drifts in lessons.drifts]
    weights, held_answers = (np.array(part) for part in zip(*fits, strict=True))
    rests = lessons.drifts - _with_ones(lessons.inputs) @ weights.swapaxes(0, 1)
    answers, left = _teach(lessons, rests, lessons.drifts - held_answers)
    squares = (left**2).sum(axis=2) * lessons.leads_s[:, None] ** 2

    def helps() -> bool:
        rows = lessons.scored
        ours, bank = squares[0, rows], np.nan_to_num(lessons.bank_square_m2[rows])
        wins = np.bincount(lessons.fold[rows], bank - ours) > 0
        return bool(ours.mean() < _WORTHWHILE * bank.mean() and wins.sum() >= FOLDS - 1)

    content = b""
    if helps():
        content, lost = _distilled(lessons, answers, left)
        squares += lost * lessons.leads_s[:, None] ** 2
    error_m = float(np.sqrt(squares[0, lessons.scored].mean()))
    if not helps():
        return Trained(error_m, None)
    order, (floors, gains) = np.argsort(lessons.leads_s), _error_tables(lessons, squares)
    linear = np.hstack(list(weights.mean(axis=1)[order]))
    scaling = lessons.middle.tolist(), lessons.radius.tolist()
    tables = linear.tolist(), floors[:, order].tolist(), gains[:, order].tolist()
    residual = Residual(lessons.leads_s[order].tolist(), turning, *scaling, *tables)
    return Trained(error_m, residual, content)
