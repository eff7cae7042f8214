"""Emulated IMUs into their drivers, in simulated time."""

from types import SimpleNamespace

import msgspec
import numpy as np

from gaugelet.sensors.node import NodeSettings
from gaugelet.sensors.vectornav import VectorNavSettings
from gaugelet.sensors.witmotion import WitMotionSettings
from gaugelet.sensors.xsens import XsensSettings
from tests.support.shared_data import DATA

SETTINGS = {
    "xsens": XsensSettings,
    "vectornav": VectorNavSettings,
    "witmotion": WitMotionSettings,
    "node": NodeSettings,
}
RECORDINGS = ["broad_slow_rotation", "broad_fast_rotation", "broad_vibration", "tumvi_room4"]
_STEP_RAD_S = 0.01


def new_driver(driver, **keys):
    table = {"driver": driver, "serial": "unused", **keys}
    made = msgspec.convert(table, SETTINGS[driver]).new_driver()
    made.connected(0.0)
    return made


def numbered(numbers):
    """A source whose gyro tells each sample's number."""
    gyro = _STEP_RAD_S * np.column_stack([numbers % 100, numbers // 100, -(numbers % 7)])
    return gyro, np.column_stack([numbers % 5, 0 * numbers - 2, 0 * numbers + 9.8])


def numbers_of(samples):
    digits = np.round(samples.gyro_rad_s[:, :2] / _STEP_RAD_S)
    return (digits @ [1, 100]).astype(int)


def recording(name):
    """Its gyro and acceleration."""
    table = np.loadtxt(DATA / "attitude" / name / "imu.csv", delimiter=",", skiprows=1)
    return table[:, 1:4], table[:, 4:7]


def joined(blocks):
    """With `run`, each sample's count of restarts before it."""
    names = "t_s", "gyro_rad_s", "accel_m_s2", "after_gap"
    columns = {name: np.concatenate([getattr(block, name) for block in blocks]) for name in names}
    runs = np.cumsum([block.restarted for block in blocks]) - 1
    return SimpleNamespace(**columns, run=runs.repeat([len(block.t_s) for block in blocks]))


def decoded(driver, *pieces):
    blocks = [block for piece in pieces for block in driver.on_data(piece, 0.0)]
    return joined([*blocks, *driver.flush(0.0)])


def played(device, seconds, stalls=(), seed=0, **keys):
    """The samples and the driver. The host polls every 1 to 3 ms, except during `stalls`."""
    driver, blocks = new_driver(**device.settings() | keys), []
    polls = np.random.default_rng(seed).uniform(0.001, 0.003, int(seconds * 510)).cumsum()
    for start_s, end_s in [*stalls, (seconds, np.inf)]:
        polls = polls[(polls < start_s) | (polls > end_s)]
    for now in polls.tolist():
        if command := driver.to_send(now):
            device.hear(command, now)
        if received := device.sent_by(now):
            blocks += driver.on_data(received, 1.8e9 + now)
    return joined([*blocks, *driver.flush(1.8e9 + seconds)]), driver


def time_errors_s(samples, rate_hz):
    """Of each sample's time against the true one, but for each run's offset."""
    errors = samples.t_s - numbers_of(samples) / rate_hz
    for run in np.unique(samples.run):
        errors[samples.run == run] -= np.median(errors[samples.run == run])
    return errors
