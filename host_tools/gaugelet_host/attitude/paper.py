"""Training the paper's 6-11-3 network against truth, the IMU, or its neighbourhood search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gaugelet.errors import InputError
from gaugelet.gauges.attitude.parameters import Paper
from gaugelet.models.network import Network
from gaugelet_host.networks.dense import ACTIVATIONS, DenseNetwork, Floats, Layer
from gaugelet_host.networks.export import Exported, export_network

Optimizer = Literal["levenberg-marquardt", "momentum"]

HIDDEN, SAMPLES, _SHARES = 11, 10_000, (0.7, 0.85)  # training, validation, test
_FEWEST_SAMPLES = 500
_EPOCHS, _LEARNING_RATE, _MOMENTUM = 600, 0.01, 0.9  # the last is MATLAB's default
_STEPS = 60


def neighbourhood_targets(inputs: Floats) -> Floats:
    """Equations 10 to 13, for successive samples.

    a, b and c are convex weights that bring the camera's step as near to the IMU's as they can,
    while moving its value by no more than the least error ΔE.
    """
    before, now, after = (
        np.vstack((inputs[:1], inputs[:-1])),
        inputs,
        np.vstack((inputs[1:], inputs[-1:])),
    )
    camera, imu = np.hsplit(np.fmin(abs(after - now), abs(now - before)), 2)
    least = np.minimum(camera, abs(imu - camera))
    wanted = before[:, :3] + (now - before)[:, 3:]
    moved = now[:, :3] + np.clip(np.nan_to_num(wanted - now[:, :3]), -least, least)
    near = np.stack((before, now, after))[:, :, :3]
    return np.clip(moved, np.fmin.reduce(near), np.fmax.reduce(near))


def _layers(weights: Floats) -> tuple[Layer, Layer]:
    hidden = (len(weights) - 3) // 10
    first, second = weights[: 7 * hidden].reshape(7, hidden), weights[7 * hidden :].reshape(-1, 3)
    return Layer(first[:-1], first[-1]), Layer(second[:-1], second[-1])


def _errors(weights: Floats, x: Floats, y: Floats) -> Floats:
    return DenseNetwork(_layers(weights), "sigmoid").predict(x) - y


def _normal_equations(weights: Floats, x: Floats, y: Floats, curved: bool) -> tuple[Floats, Floats]:
    """JᵀJ, if `curved`, and Jᵀe. The outputs share all but their own weights, which saves work."""
    first, second = _layers(weights)
    units, ones = ACTIVATIONS["sigmoid"](first(x)), np.ones((len(x), 1))
    x, slopes, errors = np.hstack((x, ones)), units * (1 - units), second(units) - y
    units = np.hstack((units, ones))
    gradient = np.r_[
        (x.T @ (slopes * (errors @ second.weights.T))).ravel(), (units.T @ errors).ravel()
    ]
    if not curved:
        return np.empty(0), gradient
    inner, onward = (
        (x[:, :, None] * slopes[:, None]).reshape(len(x), -1),
        np.tile(second.weights, (7, 1)),
    )
    mixed = ((inner.T @ units)[:, :, None] * onward[:, None]).reshape(len(onward), -1)
    own = inner.T @ inner * (onward @ onward.T)
    return np.block([[own, mixed], [mixed.T, np.kron(units.T @ units, np.eye(3))]]), gradient


def _by_momentum(weights: Floats, x: Floats, y: Floats, note: Callable[[Floats], None]) -> None:
    """The paper's: 600 epochs of gradient descent."""
    step = np.zeros_like(weights)
    for _ in range(_EPOCHS):
        gradient = 2 * _normal_equations(weights, x, y, curved=False)[1] / y.size
        step = _MOMENTUM * step - _LEARNING_RATE * gradient
        note(weights := weights + step)


def _by_damped_steps(weights: Floats, x: Floats, y: Floats, note: Callable[[Floats], None]) -> None:
    """Levenberg–Marquardt. SciPy's would need the whole Jacobian, and ten times as long."""
    damping, cost = 1.0, (_errors(weights, x, y) ** 2).sum()
    for _ in range(_STEPS):
        curvature, gradient = _normal_equations(weights, x, y, curved=True)
        while damping < 1e9:
            trial = weights - np.linalg.solve(curvature + damping * np.eye(len(weights)), gradient)
            if (trial_cost := (_errors(trial, x, y) ** 2).sum()) < cost:
                note(weights := trial)
                cost, damping = trial_cost, max(damping / 5, 1e-9)
                break
            damping *= 4


@dataclass(frozen=True)
class Fusion:
    exported: Exported
    paper: Paper
    mse_deg2: float  # per angle, against the targets, on the test samples
    r: float


def train_fusion(
    inputs: Floats,
    targets: Floats,
    hidden: int = HIDDEN,
    optimizer: Optimizer = "levenberg-marquardt",
    seed: int = 0,
) -> Fusion:
    random = np.random.default_rng(seed)
    usable = np.flatnonzero(np.isfinite(inputs).all(axis=1) & np.isfinite(targets).all(axis=1))
    if len(usable) < _FEWEST_SAMPLES:
        raise InputError(f"{len(usable)} samples lie between fixes; {_FEWEST_SAMPLES} are needed")
    chosen = random.permutation(usable)[:SAMPLES]
    training, validation, test = np.split(chosen, [int(s * len(chosen)) for s in _SHARES])
    # One scale for all angles, or a roll that is only noise would be stretched to the others' size.
    centre, scale = inputs[chosen].mean(axis=0), max(inputs[chosen].std(axis=0).max(), 1e-3)
    x, y = (inputs - centre) / scale, (targets - centre[:3]) / scale
    start, held_out = random.normal(0, 0.5, 10 * hidden + 3), (x[validation], y[validation])
    seen = [start]
    descend = _by_momentum if optimizer == "momentum" else _by_damped_steps
    descend(start, x[training], y[training], seen.append)
    first, second = _layers(min(seen, key=lambda weights: (_errors(weights, *held_out) ** 2).sum()))
    layers = first.after(np.full(6, 1 / scale), -centre / scale), second.before(scale, centre[:3])
    # Somewhat beyond the training range, which a run at another speed or drift soon leaves.
    span = np.vstack((inputs[usable] - 1, inputs[usable] + 1))[:: len(usable) // SAMPLES + 1]
    exported = export_network(
        DenseNetwork(layers, "sigmoid"), span, (inputs[validation], targets[validation])
    )
    found = Network(exported.content).predict(inputs[test])
    mse = float(((found - targets[test]) ** 2).mean())
    low, high = inputs[usable].min(axis=0).tolist(), inputs[usable].max(axis=0).tolist()
    paper = Paper(low_deg=low, high_deg=high, u_deg=(3 * mse) ** 0.5)
    return Fusion(
        exported, paper, mse, float(np.corrcoef(found.ravel(), targets[test].ravel())[0, 1])
    )
