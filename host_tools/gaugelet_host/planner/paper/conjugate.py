"""Møller's scaled conjugate gradient (Neural Networks 6, 1993) on a tanh network."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gaugelet.records import Floats
from gaugelet_host.networks.dense import Layer

_CHUNK = 1024  # rows whose activations stay in the cache
_PROBE = 2e-3  # the step that measures curvature; Møller's 1e-4 would drown in float32's rounding
_CHECK_EVERY, _PATIENCE = 10, 30  # epochs, and checks without a better validation loss


class _Problem:
    """The mean squared error as a function of all weights in one vector."""

    def __init__(self, widths: Sequence[int], x: Floats, y: Floats) -> None:
        self._widths, self._x, self._y = widths, x.astype(np.float32), y.astype(np.float32)

    def layers(self, vector: Floats) -> list[Layer]:
        """As views of `vector`."""
        layers, at = [], 0
        for inputs, outputs in pairwise(self._widths):
            block = vector[at : (at := at + (inputs + 1) * outputs)].reshape(-1, outputs)
            layers.append(Layer(block[:-1], block[-1]))  # type: ignore[arg-type]
        return layers

    def loss_and_gradient(self, vector: Floats) -> tuple[float, Floats]:
        gradient, loss, ones = np.zeros_like(vector), 0.0, np.ones(_CHUNK, np.float32)
        layers, slopes = self.layers(vector.astype(np.float32)), self.layers(gradient)
        for start in range(0, len(self._x), _CHUNK):
            values = [self._x[start : start + _CHUNK]]
            for layer in layers[:-1]:
                values.append(np.tanh(layer(values[-1])))  # type: ignore[arg-type]
            error = layers[-1](values[-1]) - self._y[start : start + _CHUNK]  # type: ignore[arg-type]
            loss += float(np.vdot(error, error))
            for depth in reversed(range(len(layers))):
                slopes[depth].weights[:] += values[depth].T @ error
                slopes[depth].bias[:] += ones[: len(error)] @ error
                if depth:
                    error = error @ layers[depth].weights.T
                    error *= 1 - values[depth] * values[depth]
        return loss / self._y.size, gradient * (2 / self._y.size)


def minimize(
    start: list[Layer], training: tuple[Floats, Floats], held: tuple[Floats, Floats], epochs: int
) -> list[Layer]:
    """The layers that fit `held` best."""
    widths = [len(start[0].weights), *(len(layer.bias) for layer in start)]
    problem, validation = _Problem(widths, *training), _Problem(widths, *held)
    weights = np.concatenate([part.ravel() for layer in start for part in layer])
    loss, gradient = problem.loss_and_gradient(weights)
    direction, damping, curvature = -gradient, 1e-6, math.nan
    best, best_loss, best_epoch = weights, np.inf, 0
    for epoch in range(1, epochs + 1):
        square, descent = float(direction @ direction), -float(direction @ gradient)
        if math.isnan(curvature):
            probe = _PROBE / np.sqrt(square)
            change = problem.loss_and_gradient(weights + probe * direction)[1] - gradient
            curvature = float(direction @ change) / probe
        if curvature + damping * square <= 0:
            damping = -2 * curvature / square
        damped = curvature + damping * square
        trial = weights + descent / damped * direction
        new_loss, new_gradient = problem.loss_and_gradient(trial)
        agreement = 2 * damped * (loss - new_loss) / descent**2  # with the quadratic model
        if agreement >= 0:
            carried = new_gradient @ (new_gradient - gradient) / descent
            direction = (carried if epoch % len(weights) else 0) * direction - new_gradient
            weights, loss, gradient, curvature = trial, new_loss, new_gradient, math.nan
        if agreement >= 0.75:
            damping /= 4
        elif agreement < 0.25:
            damping += damped * (1 - agreement) / square
        stalled = not damping < 1e12
        if epoch % _CHECK_EVERY == 0 or epoch == epochs or stalled:
            if (held_loss := validation.loss_and_gradient(weights)[0]) < best_loss:
                best, best_loss, best_epoch = weights, held_loss, epoch
            if stalled or epoch - best_epoch >= _PATIENCE * _CHECK_EVERY:
                break
    return problem.layers(best)
