"""V = trace(A Q): the mean square error that a layout's fit adds at a station's targets."""

import math

import numpy as np

from gaugelet.gauges.tracker.evidence import motion_of
from gaugelet.gauges.tracker.noise import covariances
from gaugelet.records import Floats
from gaugelet_host.planner.kernels.information import PACKED, PLACE, UPPER, fill_terms
from gaugelet_host.planner.scene import SceneFile, Station

# Targets in a line would not mind references in a line, which no fit accepts. The search therefore
# sees targets as spread by at least this share of their range.
_LEAST_SPREAD = 0.02
_ENTRIES = np.where(UPPER[0] == UPPER[1], 1, 2)  # of a whole matrix, for each packed one


def inverse_and_covariance(sums: Floats) -> tuple[Floats, Floats]:
    """The inverse of the normal matrix, and Q."""
    inverse = np.linalg.inv(sums[PLACE])
    return inverse, inverse if len(sums) == PACKED else inverse @ sums[PACKED + PLACE] @ inverse


def descent(sums: Floats, weights: Floats) -> tuple[float, Floats]:
    """V, and how fast it falls as each packed entry of `sums` grows."""
    inverse, covariance = inverse_and_covariance(sums)
    slopes = [covariance * weights @ inverse]
    if len(sums) > PACKED:
        slopes = [slopes[0] + slopes[0].T, -inverse * weights @ inverse]
    value = float(weights @ covariance.diagonal())
    return value, np.concatenate([_ENTRIES * s[UPPER] for s in slopes])


class Objective:
    """Turns are about the targets' principal axes, which makes A the diagonal `weights`."""

    def __init__(self, rules: SceneFile, station: Station) -> None:
        self._errors, self._origin = rules.instrument.errors, station.position_mm
        self._extra_mm2 = (rules.reference_error_um / 1e3) ** 2
        self.weighted = rules.fit == "weighted"
        targets = station.targets.xyz_mm - self._origin
        self._centre = targets.mean(axis=0)
        levers = targets - self._centre
        spread = levers.T @ levers / len(levers)
        inertia, axes = np.linalg.eigh(np.trace(spread) * np.eye(3) - spread)
        self._axes = np.ascontiguousarray(axes.T)
        self._motion = motion_of(levers)[:, :, :6]
        self._motion[:, :, :3] = self._motion[:, :, :3] @ axes
        self.weights = np.r_[np.maximum(inertia, 0), 1, 1, 1]
        least = _LEAST_SPREAD**2 * (targets**2).sum(axis=1).mean()
        self.search_weights = np.r_[np.maximum(inertia, least), 1, 1, 1]
        self.own_mm2 = covariances(self._errors, targets).trace(axis1=1, axis2=2)

    def terms(self, points: Floats, weighted: bool = False) -> Floats:
        """A column for each point; for a weighted fit if the scene or the caller says so."""
        terms = np.zeros((PACKED * (1 if weighted or self.weighted else 2), len(points)))
        about = tuple(self._centre), self._axes
        fill_terms(self._errors, self._extra_mm2, points - self._origin, *about, terms)
        return terms

    def added_mm2(self, layout: Floats) -> Floats:
        """At each target."""
        covariance = inverse_and_covariance(self.terms(layout).sum(axis=1))[1]
        return (self._motion @ covariance * self._motion).sum(axis=(1, 2))

    def rie_um(self, added_mm2: float) -> float:
        own_mm2 = self.own_mm2.mean()
        return 1e3 * (math.sqrt(own_mm2 + added_mm2) - math.sqrt(own_mm2))

    def layout_rie_um(self, layout: Floats) -> float:
        return self.rie_um(self.added_mm2(layout).mean())

    def worst_u_um(self, layout: Floats) -> float:
        return 1e3 * math.sqrt((self.own_mm2 + self.added_mm2(layout)).max())
