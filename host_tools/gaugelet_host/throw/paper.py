"""The paper's time-delay networks, trained as MATLAB's toolbox does: by Levenberg–Marquardt."""

from collections.abc import Sequence

import numpy as np

from gaugelet.errors import InputError
from gaugelet.gauges.throw.parameters import PAPER_DELAYS, Paper, Predictor, Up
from gaugelet.models.network import Network
from gaugelet.records import Integers
from gaugelet_host.networks.dense import DenseNetwork, Floats, Layer
from gaugelet_host.networks.export import export_network
from gaugelet_host.networks.training import Recipe, initial_layers
from gaugelet_host.throw.recordings import Throw, jitter_m

_JOINT_UNITS, _AXIS_UNITS, _SIDEWAYS_UNITS = 4, 6, 2
_DECAYS = (1e-4, 1e-3, 1e-2, 0.1, 1.0)
_FOLDS, _STEPS, _MOST_ROWS = 3, 40, 4000
_MARGIN = 0.15  # of the training positions' span, within which a position counts as covered


def _examples(
    throws: Sequence[Throw], period_s: float, horizon_s: float
) -> tuple[Floats, Floats, Integers]:
    """Inputs in the order of `delayed_places`, targets, and each row's throw."""
    tables = []
    for number, throw in enumerate(throws):
        past = [throw.at(throw.t_s - delay * period_s) for delay in range(PAPER_DELAYS)]
        inputs, targets = np.stack(past, axis=2).reshape(len(throw.t_s), -1), throw.t_s + horizon_s
        tables.append(np.column_stack([inputs, throw.at(targets), np.full(len(inputs), number)]))
    table = np.concatenate(tables)
    table = table[np.isfinite(table).all(axis=1)]
    table = table[:: -(-len(table) // _MOST_ROWS) or 1]
    return table[:, :-4], table[:, -4:-1], np.unique(table[:, -1], return_inverse=True)[1]


def _levenberg_marquardt(x: Floats, y: Floats, units: int, decay: float) -> DenseNetwork:
    """One tanh layer. Inputs are mapped to ±1, and outputs by one scale, as they share a unit."""
    middle, gain = (x.max(axis=0) + x.min(axis=0)) / 2, 2 / (np.ptp(x, axis=0) + 1e-6)
    shift, scale = y.mean(axis=0), np.ptp(y, axis=0).max() / 2 + 1e-6
    x, y = np.column_stack([(x - middle) * gain, np.ones(len(x))]), (y - shift) / scale
    ones, outputs, split = x[:, -1:], y.shape[1], x.shape[1] * units

    def unpacked(weights: Floats) -> tuple[Floats, Floats, Floats]:
        first, second = weights[:split].reshape(-1, units), weights[split:].reshape(-1, outputs)
        return first, second, np.hstack([np.tanh(x @ first), ones])

    def cost(weights: Floats) -> float:
        _, second, hidden = unpacked(weights)
        return float(np.sum((hidden @ second - y) ** 2) + decay * weights @ weights)

    layers = initial_layers(x.shape[1] - 1, outputs, Recipe((units,)))
    weights = np.concatenate([np.vstack(layer).ravel() for layer in layers]) / 2
    damping, identity = 0.01, np.eye(len(weights))
    for _ in range(_STEPS):
        _, second, hidden = unpacked(weights)
        by_first = np.einsum(
            "ni,nh,ho->noih", x, 1 - hidden[:, :-1] ** 2, second[:-1], optimize=True
        )
        by_second = np.einsum("nh,op->nohp", hidden, np.eye(outputs))
        jacobian = np.hstack([by.reshape(y.size, -1) for by in (by_first, by_second)])
        slope = jacobian.T @ (hidden @ second - y).ravel() + decay * weights
        normal, before = jacobian.T @ jacobian + decay * identity, cost(weights)
        while damping < 1e10:
            tried = weights - np.linalg.solve(normal + damping * identity, slope)
            if cost(tried) < before:
                weights, damping = tried, damping / 10
                break
            damping *= 10
        if cost(weights) > before * (1 - 1e-5):
            break
    first, second, _ = unpacked(weights)
    into, out = Layer(first[:-1], first[-1]), Layer(second[:-1], second[-1])
    return DenseNetwork((into.after(gain, -middle * gain), out.before(scale, shift)), "tanh")


def _exported(x: Floats, y: Floats, fold: Integers, units: int) -> tuple[bytes, float]:
    """With the weight decay that is best on held-out throws, and its squared error there."""

    def held_out(decay: float) -> float:
        squares = 0.0
        for held in (fold == k for k in np.unique(fold)):
            network = _levenberg_marquardt(x[~held], y[~held], units, decay)
            squares += float(np.sum((network.predict(x[held]) - y[held]) ** 2))
        return squares / len(x)

    square, decay = min((held_out(decay), decay) for decay in _DECAYS)
    network = _levenberg_marquardt(x, y, units, decay)
    # The paper's networks extrapolate, where an exported one stops at its calibrated range.
    wider = np.vstack([x, x.min(axis=0) - 1, x.max(axis=0) + 1])
    content = export_network(network, wider, (x, y)).content
    rounding = np.sum((Network(content).predict(x) - network.predict(x)) ** 2) / len(x)
    return content, square + float(rounding)


def train_paper(
    throws: Sequence[Throw], horizon_s: float, up: Up
) -> tuple[Paper, dict[str, bytes]]:
    period_s = float(np.median(np.concatenate([np.diff(throw.t_s) for throw in throws])))
    x, y, throw = _examples(throws, period_s, horizon_s)
    if len(set(throw)) < 2:
        raise InputError(
            f"the paper's method needs two throws with {PAPER_DELAYS} samples and then "
            f"{horizon_s:g} s more"
        )
    latest, fold = x[:, ::PAPER_DELAYS], throw % _FOLDS
    travel = abs(y - latest).mean(axis=0)
    travel["xyz".index(up[-1])] = np.inf
    results = {"joint": _exported(x, y, fold, _JOINT_UNITS)}
    for axis, past in enumerate(np.split(x, 3, axis=1)):
        units = _SIDEWAYS_UNITS if axis == travel.argmin() else _AXIS_UNITS
        results["xyz"[axis]] = _exported(past, y[:, [axis]], fold, units)
    errors: dict[Predictor, float] = {
        "joint": results["joint"][1] ** 0.5,
        "per-axis": sum(results[axis][1] for axis in "xyz") ** 0.5,
    }
    margin = _MARGIN * np.ptp(latest, axis=0) + 0.02
    low, high = (latest.min(axis=0) - margin).tolist(), (latest.max(axis=0) + margin).tolist()
    better, corners = min(errors, key=errors.__getitem__), (tuple(low), tuple(high))
    paper = Paper(period_s, better, errors, jitter_m(throws), corners)
    return paper, {name: content for name, (content, _) in results.items()}
