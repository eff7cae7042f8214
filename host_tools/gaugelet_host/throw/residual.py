"""The network that corrects the plain filter.

A ridge regression takes what is linear. Five networks, each without a fifth of the throws, take the
rest, and give errors on throws that they never saw. One small network then learns their mean.
"""

from collections.abc import Sequence
from dataclasses import replace as changed
from typing import NamedTuple

import numpy as np

from gaugelet.gauges.throw.forecast import AGES_S
from gaugelet.gauges.throw.parameters import Residual, ThrowParameters
from gaugelet.models.network import Network
from gaugelet.records import Flags, Floats, Integers
from gaugelet_host.networks.dense import DenseNetwork
from gaugelet_host.networks.export import export_network
from gaugelet_host.networks.training import Recipe, train_network
from gaugelet_host.throw.lessons import FOLDS, Lessons, lessons_from
from gaugelet_host.throw.recordings import Throw

_MOST_ROWS, _FEWEST_IN_CLASS = 50_000, 20
_RIDGES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_FIXED_AXES_GAIN, _WORTHWHILE = 0.8, 0.9  # shares of the squared error
_TEACHER = Recipe((48, 48), "relu", learning_rate=2e-3, patience=20, label="network")
_STUDENT = changed(_TEACHER, learning_rate=1.5e-3, weight_decay=0.03, label="distilling")
_MOST_VISITS = 3_000_000  # of rows, in training one network


class Trained(NamedTuple):
    error_m: float  # on held-out throws
    residual: Residual | None  # None if it does not help
    content: bytes = b""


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
    random = np.random.default_rng(recipe.seed)
    size = min(int((taught | watched).sum()), _MOST_ROWS)
    own, other = (
        np.resize(random.permutation(np.flatnonzero(rows)), count)
        for rows, count in ((taught, size), (watched, size // 3))
    )
    batch = int(np.clip(size // 60, 32, 256))
    recipe = changed(recipe, batch_size=batch, most_epochs=min(_MOST_VISITS // size, 200))
    return train_network(x[own], y[own], (x[other], y[other]), recipe)


def _teach(lessons: Lessons, linear: Floats, held_linear: Floats) -> tuple[Floats, Floats, float]:
    """The five networks' mean answer for each lead, what each leaves of its held-out rows, and the
    share of that squared error which is left once they are averaged."""
    x, known = lessons.inputs, lessons.known(0)
    mean, left = np.zeros(lessons.drifts.shape), lessons.drifts - held_linear
    members = []
    decay = float(np.clip(0.15 * np.sqrt(_MOST_ROWS / known.sum()), 0.15, 1.0))
    for fold in range(FOLDS):
        held, rest = lessons.fold == fold, lessons.drifts - linear[fold]
        recipe = changed(_TEACHER, seed=fold, weight_decay=decay)
        network = _fitted(x, rest[0], known & ~held, known & held, recipe)
        exported = export_network(network, x, (x[known & held], rest[0, known & held]), "int8")
        members.append(network.predict(x))
        taught = np.repeat([members[-1]], len(rest), axis=0)
        left[0, held] -= Network(exported.content).predict(x[held])
        # The other leads are read off its last hidden layer.
        hidden = DenseNetwork(network.layers[:-1], "relu").predict(x).clip(min=0)
        for lead in range(1, len(rest)):
            taught[lead] = _with_ones(hidden) @ _ridge(hidden, rest[lead], lessons.fold)[0][fold]
            left[lead, held] -= taught[lead, held]
        # Past a recording's end a lead would be free to say anything, yet a crossing just before
        # that end is interpolated towards it.
        both = np.hstack([x, hidden])
        for lead, guessed in enumerate(lessons.guessed - linear[fold]):
            if (rows := np.isfinite(guessed[:, 0])).sum() >= _FEWEST_IN_CLASS:
                weights = _ridge(both[rows], guessed[rows], lessons.fold[rows])[0].mean(axis=0)
                taught[lead, rows] = _with_ones(both[rows]) @ weights
        mean += taught / FOLDS
    # The mean's squared error is the members' less their variance about it.
    scatter = np.var(members, axis=0)[known].mean()
    return mean, left, max(1 - scatter / float(np.mean(left[0, known] ** 2)), 0.6)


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
    turned, fixed = (lessons_from(throws, parameters, turning) for turning in (True, False))
    if not turned or not fixed:
        return None
    turning = _linear_error(fixed) > _FIXED_AXES_GAIN * _linear_error(turned)
    lessons = turned if turning else fixed
    fits = [_ridge(lessons.inputs, drifts, lessons.fold) for drifts in lessons.drifts]
    weights, held_answers = (np.array(part) for part in zip(*fits, strict=True))
    by_fold = _with_ones(lessons.inputs) @ weights.swapaxes(0, 1)
    answers, left, share = _teach(lessons, by_fold, held_answers)
    squares = (left**2).sum(axis=2) * lessons.leads_s[:, None] ** 2

    def helps() -> bool:
        rows = lessons.scored
        ours, bank = squares[0, rows], np.nan_to_num(lessons.bank_square_m2[rows])
        wins = np.bincount(lessons.fold[rows], bank - ours) > 0
        return bool(ours.mean() < _WORTHWHILE * bank.mean() and wins.sum() >= FOLDS - 1)

    content = b""
    if helps():
        offsets = weights.mean(axis=1)[:, -1:]  # the network carries these too
        content, lost = _distilled(lessons, answers + offsets, left)
        squares = share * squares + lost * lessons.leads_s[:, None] ** 2
    error_m = float(np.sqrt(squares[0, lessons.scored].mean()))
    if not helps():
        return Trained(error_m, None)
    order, (floors, gains) = np.argsort(lessons.leads_s), _error_tables(lessons, squares)
    linear = np.hstack(list(weights.mean(axis=1)[order, :-1]))
    scaling = lessons.middle.tolist(), lessons.radius.tolist()
    tables = linear.tolist(), floors[:, order].tolist(), gains[:, order].tolist()
    residual = Residual(lessons.leads_s[order].tolist(), turning, *scaling, *tables)
    return Trained(error_m, residual, content)
