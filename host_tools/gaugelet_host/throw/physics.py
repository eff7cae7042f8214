"""The flight filter's parameters from training throws."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

from gaugelet.gauges.throw.paper import without_noise
from gaugelet.gauges.throw.parameters import Noise, ThrowParameters
from gaugelet.records import Floats
from gaugelet_host.throw.bounces import between_bounces, fit_floor
from gaugelet_host.throw.forces import arcs_of, fit_forces
from gaugelet_host.throw.launch import fit_launch
from gaugelet_host.throw.recordings import (
    Followed,
    Throw,
    follow,
    jitter_m,
    misses,
    scored,
    some_of,
)

_MOST_SAMPLES = 5000  # that the noise is fitted on
# Position, push, its walk, and the velocity's walk. No forces are known better than the least.
_LEAST, _MOST = np.array([2e-5, 0.03, 0.01, 0.002]), np.array([0.2, 20.0, 100.0, 5.0])
_STEADY_PUSHES_M_S2 = np.geomspace(_LEAST[1], 0.48, 9)  # as by wind that varies between throws
_CLEAR_GAIN = 8.0  # in log-likelihood, before flights count as rougher than a steady push explains
_FRESH_SHARE = 0.5  # of the evidence on a push: the launch and forces were fitted to it already


def _least(cost: Callable[[Floats], float], first: Floats, least: Floats) -> Floats:
    """Over the logs of a noise's four figures."""
    first = np.log(np.clip(first, least, _MOST / 3))
    options = {"initial_simplex": [first, *(first + np.eye(4))], "xatol": 0.1, "fatol": 0.3}
    bounds = np.log([least, _MOST]).T
    result = minimize(cost, first, method="Nelder-Mead", bounds=bounds, options=options)
    return result.x


def _fit_noise(throws: Sequence[Throw], parameters: ThrowParameters) -> tuple[Noise, bool]:
    """By maximum likelihood if the forces explain the flights, or else for the best predictions:
    a filter that is best at the next sample follows every wobble."""

    def followed(logs: Floats) -> Followed:
        return follow(throws, replace(parameters, noise=Noise(*np.exp(logs).tolist())))

    def surprise(logs: Floats) -> float:
        estimates = followed(logs).estimates
        return -np.log(estimates["used"] * estimates["likelihood"] + 1e-3).sum()

    def error(logs: Floats) -> float:
        found = followed(logs)
        square, variance = scored(found, misses(found, throws, lead_s))
        # The network builds on the plain filter, so the fallbacks must not be what does the work.
        plain = scored(found, misses(found, throws, lead_s, plain=True))[0]
        return 300 * (np.log(square + plain) + 0.05 * np.log(square / variance) ** 2)

    rough = _least(surprise, np.array([jitter_m(throws), 0.5, 0.5, 0.05]), _LEAST)
    steady = np.log([[1, push_m_s2, *_LEAST[2:]] for push_m_s2 in _STEADY_PUSHES_M_S2])
    steady[:, 0] = rough[0]
    surprises = np.array([surprise(logs) for logs in steady])
    if surprises.min() < surprise(rough) + _CLEAR_GAIN:
        # Few noisy throws cannot rule a push out, so it is the RMS of those that they allow.
        odds = np.exp(_FRESH_SHARE * (surprises.min() - surprises))
        push_m_s2 = float(np.sqrt(np.average(_STEADY_PUSHES_M_S2**2, weights=odds)))
        # Student's t fits Gaussian noise with a scale about 4% short.
        return Noise(1.04 * float(np.exp(rough[0])), push_m_s2, *_LEAST[2:].tolist()), True
    lead_s, least = parameters.horizon_s, np.array([min(np.exp(rough[0]), 0.05), *_LEAST[1:]])
    firsts = np.exp(rough), np.array([0.003, 0.5, 0.5, 0.03])
    best = min((_least(error, first, least) for first in firsts), key=error)
    return Noise(*np.exp(best).tolist()), False


def _with_flight_test(throws: Sequence[Throw], parameters: ThrowParameters) -> ThrowParameters:
    """The shortest window over which a wobbling object's acceleration is nearly steady."""
    slacks = {}
    for window_s in (0.08, 0.12, 0.16, 0.24):
        lenient = replace(parameters, window_s=window_s, slack_m_s2=1e3)
        excess = follow(throws, lenient).estimates["excess_m_s2"]
        if np.isfinite(excess).any():
            slacks[window_s] = max(float(np.nanpercentile(excess, 95)), parameters.slack_m_s2)
    for window_s, slack in slacks.items():
        if slack <= 1.25 * min(slacks.values()):
            return replace(parameters, window_s=window_s, slack_m_s2=slack)
    return parameters


def _with_true_uncertainty(throws: Sequence[Throw], parameters: ThrowParameters) -> ThrowParameters:
    followed = follow(throws, parameters)
    square, variance = scored(followed, misses(followed, throws, parameters.horizon_s))
    square = without_noise(square, jitter_m(throws))
    return replace(parameters, u_scale=float(np.sqrt(square / variance)))


def fit_physics(throws: Sequence[Throw], start: ThrowParameters) -> tuple[ThrowParameters, bool]:
    """Also says whether the forces explain the flights down to the noise."""
    arcs = arcs_of(between_bounces(throws, start.up))
    forces, u_forces_m_s2, hinted_m_s2 = fit_forces(arcs, start.up)
    parameters = replace(start, forces=forces)
    launch = fit_launch(arcs, parameters)
    parameters = replace(parameters, floor=fit_floor(throws, start.up))
    few = some_of([throw for throw in throws if throw.outlasts(start.horizon_s)], _MOST_SAMPLES)
    noise, calm = _fit_noise(few, replace(parameters, launch=launch, slack_m_s2=1e3))
    push_m_s2 = max(noise.push_m_s2, u_forces_m_s2)
    noise = replace(noise, push_m_s2=math.hypot(push_m_s2, hinted_m_s2) if calm else push_m_s2)
    parameters = _with_flight_test(few, replace(parameters, noise=noise, launch=launch))
    return (parameters if calm else _with_true_uncertainty(throws, parameters)), calm
