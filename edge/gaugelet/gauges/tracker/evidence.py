"""Weighing the explanations of a misfit: moved references, a change of scale, or general scatter.

An explanation is a subset of sound references, with the scale held or free. Its evidence is the
probability of the residuals in the linearized model, integrated over the pose and summed over an
unknown extra error τ of every coordinate.
"""

import math
from typing import NamedTuple

import numpy as np

from gaugelet.gauges.tracker.rigid import majority, span_a_plane
from gaugelet.records import Flags, Floats

_MOVED_ODDS = 0.02  # of each reference; its shift is then log-uniform over _LOG_RANGE
_SCALE_ODDS, _SCALE_SPREAD = 0.02, 2e-4  # steel that is 17 K from its nominal temperature
_FITTED_SCALE_SPREAD = 0.1
_SCATTER_ODDS, _SCATTER_STEP = 0.4, 1.5  # τ is zero, or log-uniform over _LOG_RANGE
_LOG_RANGE = 8.0
_MOST_ROUNDS = 8

# How a point at (x, y, z) from the centre moves with three turns, three shifts and the scale:
# by x · MOTION[0] + y · MOTION[1] + z · MOTION[2] + MOTION[3].
MOTION = np.zeros((4, 3, 7))
MOTION[:3, :, :3] = np.cross(np.eye(3), np.eye(3)[:, None]).mT
MOTION[3, :, 3:6] = MOTION[:3, :, 6] = np.eye(3)


def motion_of(levers: Floats) -> Floats:
    return (levers @ MOTION[:3].reshape(3, -1)).reshape(-1, 3, 7) + MOTION[3]


class Explanations(NamedTuple):
    """Past `sound`, the second axis is for the scale held and free."""

    sound: Flags  # (explanations, references)
    log_evidence: Floats
    scatter_mm: Floats  # the likeliest τ
    steps: Floats  # of the seven parameters, from where the model was linearized

    def of(self, sound: Flags) -> "Explanations | None":
        same = (self.sound == sound).all(axis=1)
        columns = self.log_evidence[same], self.scatter_mm[same], self.steps[same]
        return Explanations(sound[None], *columns) if same.any() else None

    def probabilities(self) -> Floats:
        return np.exp(self.log_evidence - self.total())

    def total(self) -> float:
        return float(np.logaddexp.reduce(self.log_evidence, axis=None))


class Misfit:
    """The residuals about a pose that is nearly right for most references."""

    def __init__(self, levers: Floats, residuals: Floats, noise: Floats, fit_scale: bool) -> None:
        self._levers, self._residuals, self._motion = levers, residuals, motion_of(levers)
        variances, axes = np.linalg.eigh(noise)
        self._noise_mm2 = variances.sum(axis=1)
        least = math.sqrt(variances[:, 0].mean()) / 2
        count = math.ceil(math.log(max(abs(residuals).max() / least, 2), _SCATTER_STEP)) + 2
        self._scatters = np.r_[0, least * _SCATTER_STEP ** np.arange(count)]
        odds = _SCATTER_ODDS * math.log(_SCATTER_STEP) / _LOG_RANGE
        self._log_prior = np.r_[0, np.full(count, math.log(odds))][:, None]
        self._scale_spread = _FITTED_SCALE_SPREAD if fit_scale else _SCALE_SPREAD
        self._scale_prior = np.array([-np.inf, 0] if fit_scale else [0, math.log(_SCALE_ODDS)])

        variances = variances + self._scatters[:, None, None] ** 2
        rows = axes.mT @ np.dstack([self._motion, residuals]) / np.sqrt(variances)[..., None]
        self._normal = (rows.mT @ rows).reshape(count + 1, -1, 64)
        self._log_volume = np.log(2 * np.pi * variances).sum(axis=2)

    def weigh(self, sound: Flags) -> Explanations:
        members = sound.astype(float)
        normal = (members @ self._normal).reshape(len(self._scatters), -1, 8, 8)
        normal[..., 6, 6] += self._scale_spread**-2
        normal[..., 7, 7] += 1e-9 * normal[..., 7, 7] + 1e-9  # or a perfect fit would be singular
        # The scale comes last of the parameters, so one factorization serves it held and free.
        root = np.linalg.cholesky(normal)
        diagonal = root.diagonal(axis1=2, axis2=3)
        common = self._log_prior - np.log(diagonal[..., :6]).sum(axis=2)
        common -= (self._log_volume @ members.T + diagonal[..., 7] ** 2) / 2
        held, free = root[..., 7, 6] ** 2 / 2, np.log(diagonal[..., 6] * self._scale_spread)
        evidence = common[..., None] - np.stack([held, free], axis=2)

        likeliest = evidence[1:].argmax(axis=0) + 1
        scattered = np.logaddexp.reduce(evidence[1:])
        likeliest[evidence[0] >= scattered] = 0
        roots = root[likeliest, np.arange(len(sound))[:, None]]
        roots[:, 0, 7, 6] = 0
        steps = np.linalg.solve(roots[..., :7, :7].mT, roots[..., 7, :7, None])[..., 0]
        moves = (steps @ self._motion.reshape(-1, 7).T).reshape(len(sound), 2, -1, 3)
        shifts_mm2 = ((self._residuals - moves) ** 2).sum(axis=3) + 9 * self._noise_mm2
        moved = math.log(_MOVED_ODDS / (4 * np.pi * _LOG_RANGE)) - 1.5 * np.log(shifts_mm2)
        total = np.logaddexp(evidence[0], scattered) + (moved * ~sound[:, None]).sum(axis=2)
        return Explanations(sound, total + self._scale_prior, self._scatters[likeliest], steps)

    def explain(self, noise_mm: float) -> Explanations:
        """Leave out ever more of the worst; then try the neighbours of the best until it stays."""
        count = len(self._levers)
        rank = ((self._residuals**2).sum(axis=1) / self._noise_mm2).argsort().argsort()
        nested = rank < np.arange(count, majority(count) - 1, -1)[:, None]
        trials, seen = np.r_[nested, ~np.eye(count, dtype=bool)], set[bytes]()
        found: list[Explanations] = []
        for _ in range(_MOST_ROUNDS):
            fresh = {row.tobytes(): i for i, row in enumerate(trials) if row.tobytes() not in seen}
            seen.update(fresh)
            trials = trials[list(fresh.values())]
            trials = trials[trials.sum(axis=1) >= majority(count)]
            if not len(trials := trials[span_a_plane(self._levers, trials, noise_mm)]):
                break
            found.append(self.weigh(trials))
            joined = Explanations(*map(np.concatenate, zip(*found, strict=True)))
            best = joined.sound[joined.log_evidence.max(axis=1).argmax()]
            if best.all():  # whose neighbours were in the first round
                break
            trials = best ^ np.eye(count, dtype=bool)
        return joined
