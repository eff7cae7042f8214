"""Recordings for the attitude gauge, and their errors by SciPy's rotations."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from gaugelet import measure_attitude
from gaugelet.gauges.attitude.camera import usable_fixes
from gaugelet_sim.attitude import motion
from gaugelet_sim.attitude.rig import LATENCY_S, Recording, Rig, training_programme
from tests.support.shared_data import DATA

# RMS in degrees, live and smoothed.
TARGETS = {
    "broad_slow_rotation": (0.24, 0.19),
    "broad_fast_rotation": (0.33, 0.27),
    "broad_vibration": (0.15, 0.11),
    "tumvi_room4": (0.43, 0.40),
}
SCORED_FROM_S = 10


def rotation(q):
    return Rotation.from_quat(q, scalar_first=True)


def quaternions(rows):
    return np.column_stack([rows[name] for name in ("qw", "qx", "qy", "qz")])


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def errors_deg(rows, truth):
    """NaN where either is missing."""
    q, errors = quaternions(rows), np.full(len(truth), np.nan)
    both = np.isfinite(q[:, 0] + truth[:, 0])
    errors[both] = np.degrees((rotation(q[both]).inv() * rotation(truth[both])).magnitude())
    return errors


@cache
def real(name):
    """Its truth is NaN where there is none, and before scoring starts."""
    imu, vision, truth = (
        np.loadtxt(DATA / "attitude" / name / f"{file}.csv", delimiter=",", skiprows=1)
        for file in ("imu", "vision", "truth")
    )
    scored, true = truth[truth[:, 0] >= SCORED_FROM_S], np.full((len(imu), 4), np.nan)
    true[np.round(scored[:, 0] * 100).astype(int)] = scored[:, 1:]
    return Recording(imu[:, 0], imu[:, 1:4], imu[:, 4:], true, vision[:, 0], vision[:, 1:], None)


def measured(recording, smooth=False, model=None, **options):
    r = recording
    return measure_attitude(
        r.t_s, r.gyro_rad_s, r.fix_s, r.fix_q, smooth, model, distance_m=r.distance_m, **options
    )


def score(rows, recording):
    """The RMS error, and its ratio to the RMS uncertainty."""
    scored = np.isfinite(recording.truth[:, 0])
    error = rms(errors_deg(rows, recording.truth)[scored])
    return error, error / rms(rows["u_deg"][scored])


def with_wrong_fixes(recording, seed, count=5):
    """Turned by 5° to 60° about any axis."""
    random, q = np.random.default_rng(seed), recording.fix_q.copy()
    wrong, axes = random.choice(len(q), count, replace=False), random.normal(size=(count, 3))
    turns = axes / np.linalg.norm(axes, axis=1)[:, None] * random.uniform(5, 60, (count, 1))
    q[wrong] = (rotation(q[wrong]) * Rotation.from_rotvec(turns, True)).as_quat(scalar_first=True)
    return recording._replace(fix_q=q)


def waved(seed=0, seconds=40, size_deg=25, noise_deg=0.05, still_s=3):
    """A smooth motion about all axes, whose rates come from its attitudes by differences."""
    random = np.random.default_rng(seed)
    hertz, phases = random.uniform(0.05, 0.4, (2, 3)), random.uniform(0, 7, (2, 3))

    def attitude(t_s):
        waves = np.sin(2 * np.pi * hertz * t_s[:, None, None] + phases).sum(axis=1)
        grown = np.clip((t_s - still_s) / 3, 0, 1)[:, None]
        return Rotation.from_rotvec(size_deg * waves * grown**2 * (3 - 2 * grown), degrees=True)

    t_s, fix_s = np.arange(seconds * 100) / 100, np.arange(seconds) + 0.0
    rates = (attitude(t_s - 1e-4).inv() * attitude(t_s + 1e-4)).as_rotvec() / 2e-4
    gyro = rates * 1.002 + np.radians(random.normal([0.3, -0.2, 0.5], 0.15, rates.shape))
    noise = Rotation.from_rotvec(random.normal(0, noise_deg, (seconds, 3)), degrees=True)
    truth, seen = (r.as_quat(scalar_first=True) for r in (attitude(t_s), attitude(fix_s) * noise))
    return Recording(t_s, gyro, np.full_like(gyro, np.nan), truth, fix_s, seen, None)


def for_training(recording, with_truth=True):
    """The arguments of `calibrate`."""
    r = recording
    truth = usable_fixes(r.t_s, r.truth) if with_truth else None
    return r.t_s, r.gyro_rad_s, usable_fixes(r.fix_s, r.fix_q, r.distance_m), truth


@cache
def turntable_training():
    return Rig(seed=1).record(training_programme())


def turntable_errors_deg(model, repeats=10, axes=None):
    """The paper's Tables 2 and 3, each run from a cold start.

    Shaped (distance, stop, repeat, instant): of the moved angle on arrival, and 2 s later.
    """
    errors = np.empty((len(motion.DISTANCES_M), len(motion.STOPS_DEG), repeats, 2))
    rig = Rig(seed=2) if axes is None else Rig(seed=2, axes=axes)
    for d, s, repeat in np.ndindex(errors.shape[:3]):
        distance_m, place = motion.DISTANCES_M[d], motion.STOPS_DEG[s]
        stops = [motion.Stop(0, 0, 5, distance_m), motion.Stop(*place, 4, distance_m)]
        recording = rig.record(programme := motion.Programme(stops))
        rows = measured(recording, model=model, latency_s=LATENCY_S)
        at = recording.t_s.searchsorted(programme.arrivals_s[1] + np.array([0, 2]))
        errors[d, s, repeat] = rows["azimuth_deg" if place[0] else "pitch_deg"][at] - max(place)
    return abs(errors)
