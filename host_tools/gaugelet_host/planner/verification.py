"""A layout put to the test with simulated measurements, and the K-means layout to compare."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.spatial.transform import Rotation

from gaugelet.gauges.tracker.noise import covariances
from gaugelet.kernels.small_algebra import Triple
from gaugelet.records import Floats
from gaugelet.records.tracker import from_polar
from gaugelet_host.planner.paper.library import to_polar
from gaugelet_host.planner.scene import SceneFile, Station

TRIALS = 5000
_TARGET_DRAWS, _LEAST_TRIALS = 200_000, 100  # of the targets' own noise, where they are many
_KMEANS_STARTS = 3


class Simulated(NamedTuple):
    """Mean square errors at each target."""

    without_mm2: Floats
    with_mm2: Floats

    def overall(self) -> "Simulated":
        return Simulated(self.without_mm2.mean(), self.with_mm2.mean())

    def rie_um(self) -> Floats:
        return 1e3 * (np.sqrt(self.with_mm2) - np.sqrt(self.without_mm2))

    def rilr_percent(self) -> Floats:
        return 100 * (np.sqrt(self.with_mm2 / self.without_mm2) - 1)


def _measured(points: Floats, errors: Triple, trials: int, random: np.random.Generator) -> Floats:
    distance, azimuth, zenith = to_polar(points).T
    noise = random.standard_normal((3, trials, len(points)))
    distance = distance + (errors[0] + errors[1] * distance) * noise[0]
    return from_polar(distance, azimuth + errors[2] * noise[1], zenith + errors[2] * noise[2])


def _own_mm2(targets: Floats, errors: Triple, random: np.random.Generator) -> Floats:
    trials = int(np.clip(_TARGET_DRAWS // len(targets), _LEAST_TRIALS, TRIALS))
    parts = np.array_split(targets, trials * len(targets) // _TARGET_DRAWS + 1)
    squares = (((_measured(p, errors, trials, random) - p) ** 2).sum(axis=2) for p in parts)
    return np.concatenate([square.mean(axis=0) for square in squares])


def monte_carlo(rules: SceneFile, station: Station, *layouts: Floats) -> list[Simulated]:
    """Each trial counts twice, with the targets' noise in either sign.

    The product of that noise and the pose's error then cancels, which would otherwise swamp RIE.
    """
    errors, random = rules.instrument.errors, np.random.default_rng(1)
    targets = station.targets.xyz_mm - station.position_mm
    own_mm2, found = _own_mm2(targets, errors, random), []
    for layout in layouts:
        points, extra_mm = layout - station.position_mm, rules.reference_error_um / 1e3
        measured = _measured(points, errors, TRIALS, random)
        misses = points + extra_mm * random.standard_normal(measured.shape) - measured
        whitening = np.broadcast_to(np.eye(3), (len(points), 3, 3))
        if rules.fit == "weighted":
            noise = covariances(errors, points) + extra_mm**2 * np.eye(3)
            whitening = np.linalg.inv(np.linalg.cholesky(noise))
        # From the true pose, one Gauss–Newton step is exact to the square of some microradians.
        turns = np.cross(np.eye(3), points[:, None]).mT
        design = whitening @ np.dstack([turns, np.broadcast_to(np.eye(3), turns.shape)])
        solver = np.linalg.pinv(design.reshape(-1, 6)).reshape(6, -1, 3)
        poses = misses.reshape(TRIALS, -1) @ np.einsum("pij,ijk->ikp", solver, whitening).reshape(
            -1, 6
        )
        moves = np.dstack(
            [Rotation.from_rotvec(poses[:, :3]).as_matrix() - np.eye(3), poses[:, 3:]]
        )
        form, places = (moves.mT @ moves).mean(axis=0), np.c_[targets, np.ones(len(targets))]
        found.append(Simulated(own_mm2, own_mm2 + (places @ form * places).sum(axis=1)))
    return found


def kmeans_layout(candidates: Floats, count: int) -> Floats:
    """The candidates nearest the centres of the best of a few clusterings."""
    found = []
    with warnings.catch_warnings(action="ignore"):  # of an empty cluster, which keeps its centre
        for seed in range(_KMEANS_STARTS):
            centres, labels = kmeans2(candidates, count, 20, minit="++", rng=seed)
            found.append((((candidates - centres[labels]) ** 2).sum(), centres))
    centres = min(found, key=lambda pair: pair[0])[1]
    return candidates[np.linalg.norm(candidates[:, None] - centres, axis=2).argmin(axis=0)]
