"""The errors of the turntable's IMU and camera, and recordings made with them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gaugelet.outputs.csv_files import write_csv
from gaugelet.records import Floats
from gaugelet_sim.attitude import motion

RATE_HZ, FIX_EVERY_S, LATENCY_S = 100, 1.0, 0.08
SIDEWAYS = np.array(
    [[0.0, 1, 0], [0, 0, -1], [-1, 0, 0]]
)  # an IMU that is not square with its target
_GYRO_NOISE_DEG_S, _BIAS_DEG_S, _SCALE = 0.055, (0.4, -0.4, 0.4), (1.003, 0.997, 1.003)
_NOISE_DEG_PER_M, _GRAVITY_M_S2 = 0.005, 9.80665


class Recording(NamedTuple):
    t_s: Floats
    gyro_rad_s: Floats
    accel_m_s2: Floats
    truth: Floats  # quaternions at t_s
    fix_s: Floats
    fix_q: Floats
    distance_m: Floats


def turned(q: Floats, turns_rad: Floats) -> Floats:
    """Each quaternion after a further turn about its own axes."""
    angles = np.linalg.norm(turns_rad, axis=1, keepdims=True)
    w, v = np.cos(angles / 2), turns_rad * np.sinc(angles / (2 * np.pi)) / 2
    scalar = q[:, :1] * w - (q[:, 1:] * v).sum(axis=1, keepdims=True)
    return np.hstack((scalar, q[:, :1] * v + w * q[:, 1:] + np.cross(q[:, 1:], v)))


def systematic_deg(angles_deg: Floats, distance_m: Floats) -> Floats:
    """Smooth, and 0.3° in pitch at 50° and 8 m."""
    across, up = np.sin(np.radians(angles_deg.T)) / np.sin(np.radians(50))
    errors = 0.1 * across * (1.4 - 0.4 * across**2) + 0.02 * up, 0.3 * up * (0.7 + 0.3 * up**2)
    return np.column_stack(errors) * distance_m[:, None] / 8


@dataclass
class Rig:
    seed: int = 0
    axes: Floats = field(default_factory=lambda: np.eye(3))  # from the target's to the IMU's
    systematic: bool = True

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)

    def imu(self, programme: motion.Programme, t_s: Floats) -> tuple[Floats, Floats]:
        angles, speeds, _ = programme.at(t_s)
        noise = self.random.normal(_BIAS_DEG_S, _GYRO_NOISE_DEG_S, (len(t_s), 3))
        gyro = motion.body_rates_rad_s(angles, speeds) @ self.axes.T * _SCALE + np.radians(noise)
        return gyro, self.random.normal(_GRAVITY_M_S2 * motion.ups(angles) @ self.axes.T, 0.02)

    def camera(self, programme: motion.Programme, t_s: Floats) -> tuple[Floats, Floats]:
        """Quaternions and distances."""
        angles, _, distance_m = programme.at(t_s)
        seen = motion.quaternions(angles + self.systematic * systematic_deg(angles, distance_m))
        noise_deg = self.random.normal(0, _NOISE_DEG_PER_M * distance_m[:, None], (len(t_s), 3))
        return turned(seen, np.radians(noise_deg)), distance_m

    def record(self, programme: motion.Programme) -> Recording:
        t_s = np.arange(round(programme.duration_s * RATE_HZ)) / RATE_HZ
        fix_s = np.arange(self.random.uniform(0, FIX_EVERY_S), t_s[-1], FIX_EVERY_S)
        truth = motion.quaternions(programme.at(t_s)[0])
        return Recording(
            t_s, *self.imu(programme, t_s), truth, fix_s, *self.camera(programme, fix_s)
        )


def training_programme() -> motion.Programme:
    return motion.Programme(motion.out_and_back(motion.DISTANCES_M, repeats=3))


def write_recording(recording: Recording, folder: Path) -> list[Path]:
    """imu.csv, vision.csv and truth.csv."""
    t_s, gyro, accel, truth, *fixes = recording
    q = ["qw", "qx", "qy", "qz"]
    imu = [*(f"g{axis}_rad_s" for axis in "xyz"), *(f"a{axis}_m_s2" for axis in "xyz")]
    tables = {
        "imu": (imu, (t_s, gyro, accel)),
        "vision": ([*q, "distance_m"], fixes),
        "truth": (q, (t_s, truth)),
    }
    for name, (columns, values) in tables.items():
        frame = pl.DataFrame(np.column_stack(values).round(8), ["t_s", *columns], orient="row")
        write_csv(frame, folder / f"{name}.csv")
    return [folder / f"{name}.csv" for name in tables]
