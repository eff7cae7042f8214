"""The attitude station with emulated devices, in simulated time."""

import numpy as np

from gaugelet import with_text
from gaugelet.station.config import load_station
from gaugelet_sim.attitude.bench import CAMERA_CLOCK_S, Bench, recorded
from tests.support.attitudes import errors_deg, rms


def playing(recording, **options):
    r = recording
    unknown = np.full(len(r.fix_s), np.nan)
    return Bench(*recorded(r.gyro_rad_s, r.accel_m_s2, r.fix_s, r.fix_q, unknown), **options)


def run_bench(bench, folder, seconds, model=None, poll_s=0.01, keys=""):
    """The rows, with words. The host polls at a jittery pace."""
    ports = {name: {"serial": name} for name in ("imu", "camera")}
    (folder / "station.toml").write_text(bench.station_text(ports, model) + keys)
    station = load_station(folder / "station.toml")
    gauge = station.gauges["attitude"].start("attitude", station.sensors, folder)
    drivers = {name: sensor.new_driver() for name, sensor in station.sensors.items()}
    for driver in drivers.values():
        driver.connected(0.0)
    steps = np.random.default_rng(0).uniform(0.1, 1.9, round(seconds / poll_s)) * poll_s
    for now in steps.cumsum().tolist():
        for name, device in (("imu", bench.imu), ("camera", bench.camera)):
            if command := drivers[name].to_send(now):
                device.hear(command, now)
            if received := device.sent_by(now):
                gauge.add(name, drivers[name].on_data(received, 1.8e9 + now), now)
    return with_text(gauge.take_rows()["attitudes"])


def live_errors_deg(rows, recording):
    """Against the truth at each row's own time on the camera's clock; NaN where there is none.

    Between samples it is on the cubic through four: a straight line would smooth its noise away.
    """
    places = (np.asarray(rows["t_s"]) - CAMERA_CLOCK_S - recording.t_s[0]) * 100
    inside = (places >= 1) & (places < len(recording.t_s) - 2)
    first = np.floor(np.where(inside, places, 1)).astype(int)
    near, s = recording.truth[first[:, None] + np.arange(-1, 3)], places - first
    near *= np.sign((near * near[:, 1:2]).sum(axis=2, keepdims=True))
    weights = [
        -s * (s - 1) * (s - 2) / 6,
        (s * s - 1) * (s - 2) / 2,
        -s * (s + 1) * (s - 2) / 2,
        s * (s * s - 1) / 6,
    ]
    truth = np.einsum("kn,nkq->nq", np.array(weights), near)
    return errors_deg(rows, np.where(inside[:, None], truth, np.nan))


def live_rms_deg(rows, recording):
    errors = live_errors_deg(rows, recording)
    assert np.isfinite(errors).sum() > 0.9 * np.isfinite(recording.truth[:, 0]).sum()
    return rms(errors[np.isfinite(errors)])
