"""Made-up tracker surveys with known truth, and a weighted fit that shares no code with ours."""

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

import gaugelet
from tests.support.shared_data import DATA

ARCSEC = np.radians(1 / 3600)
AT960 = DATA / "tracker" / "at960_two_stations"
AT960_POSITION_MM = np.array([-798.8969, -2878.0033, 4.7068])
AT960_ROTATION = Rotation.from_quat([-0.000037000, -0.000056429, 0.989097928, 0.147259243])


def xyz_of(rows):
    return np.column_stack([rows["x_mm"], rows["y_mm"], rows["z_mm"]])


def polar_of(points):
    """Range, counterclockwise azimuth and zenith angle."""
    distance = np.linalg.norm(points, axis=-1)
    azimuth = np.arctan2(points[..., 1], points[..., 0])
    return np.stack([distance, azimuth, np.arccos(points[..., 2] / distance)], axis=-1)


def cartesian_of(polar):
    d, a, z = np.moveaxis(polar, -1, 0)
    return np.stack([d * np.sin(z) * np.cos(a), d * np.sin(z) * np.sin(a), d * np.cos(z)], axis=-1)


def spreads_of(polar):
    return np.column_stack([0.01 + 0.4e-6 * polar[:, 0], np.full((len(polar), 2), ARCSEC)])


def noisy(points, random):
    polar = polar_of(points)
    return cartesian_of(random.normal(polar, spreads_of(polar)))


def covariances_of(points):
    """By differencing the conversion from polar form."""
    polar = polar_of(points)
    steps = spreads_of(polar) * np.eye(3)[:, None]
    columns = (cartesian_of(polar + steps) - cartesian_of(polar - steps)) / 2
    return np.einsum("kni,knj->nij", columns, columns)


def scipy_fit(measured, reference):
    """The rotation and position of the instrument, for exact references."""
    whitening = np.linalg.inv(np.linalg.cholesky(covariances_of(measured)))
    here, there = measured.mean(axis=0), reference.mean(axis=0)
    start = Rotation.align_vectors(reference - there, measured - here)[0]

    def misses(pose):
        seen = (Rotation.from_rotvec(pose[:3]) * start).apply(reference - pose[3:], inverse=True)
        return np.einsum("nij,nj->ni", whitening, seen - measured).ravel()

    first = np.r_[0, 0, 0, there - start.apply(here)]
    pose = least_squares(misses, first, method="lm", x_scale=[1e-4] * 3 + [1] * 3).x
    return Rotation.from_rotvec(pose[:3]) * start, pose[3:]


class Field:
    """References, then targets, within 8 m of an instrument in any pose."""

    def __init__(self, seed, references=8, targets=10, flat=False, reference_error_mm=0.0):
        self.random, self.count = np.random.default_rng(seed), references
        local = self.random.uniform(-1, 1, (references + targets, 3)) * [8000, 8000, 1500]
        if flat:
            local[:references, 2] = -1500
        self.rotation, self.position = (
            Rotation.random(rng=self.random),
            self.random.normal(0, 5e3, 3),
        )
        self.truth = self.rotation.apply(local) + self.position
        self.reference = self.random.normal(self.truth[:references], reference_error_mm)
        self.names = np.array(
            [f"R{i}" for i in range(references)] + [f"T{i}" for i in range(targets)]
        )

    def bump(self, number, size_mm):
        direction = self.random.normal(size=3)
        self.truth[number] += size_mm * direction / np.linalg.norm(direction)

    def knock(self, shift_mm, turn_arcsec):
        self.position = self.position + np.array([0.6, 0.8, 0]) * shift_mm
        self.rotation = self.rotation * Rotation.from_rotvec([0, 0, turn_arcsec * ARCSEC])

    def measured(self, which=slice(None), scale=1.0):
        local = self.rotation.apply(self.truth[which] - self.position, inverse=True)
        return noisy(scale * local, self.random)

    def gauge(self, **settings):
        settings = gaugelet.TrackerSettings(**settings)
        return gaugelet.TrackerGauge(self.names[: self.count], self.reference, settings)

    def rows(self, measured=None, **settings):
        measured = self.measured() if measured is None else measured
        known = self.names[: self.count], self.reference
        return gaugelet.measure_tracker(
            self.names, measured, *known, gaugelet.TrackerSettings(**settings)
        )

    def errors_mm(self, rows, which=slice(None)):
        return np.linalg.norm(xyz_of(rows) - self.truth[which], axis=1)


def at960_misses(**settings):
    """From SpatialAnalyzer's pose of the second station, in µm and arcseconds."""
    first, second = (pd.read_csv(AT960 / f"station{n}.csv", index_col=0) for n in (1, 2))
    gauge = gaugelet.TrackerGauge(first.index, first, gaugelet.TrackerSettings(**settings))
    gauge.orient(second, second.index)
    found = gauge.registration
    assert found.used.sum() == 16 and found.reason == gaugelet.Reason.NONE
    turn = Rotation.from_quat(found.quaternion, scalar_first=True) * AT960_ROTATION.inv()
    return 1e3 * np.linalg.norm(found.position_mm - AT960_POSITION_MM), turn.magnitude() / ARCSEC
