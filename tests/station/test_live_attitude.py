"""Emulated IMUs and cameras, through their drivers, into the live gauge."""

import numpy as np
import pytest

import gaugelet_models
from gaugelet import InputError
from gaugelet.station.config import load_station
from gaugelet_sim.attitude import motion
from gaugelet_sim.attitude.bench import CAMERA_CLOCK_S, Bench, tour, turntable
from gaugelet_sim.attitude.rig import SIDEWAYS, Rig
from gaugelet_sim.devices.camera import EmulatedCamera
from gaugelet_sim.devices.imus import PROTOCOLS
from tests.support.attitude_bench import live_errors_deg, live_rms_deg, playing, run_bench
from tests.support.attitudes import TARGETS, errors_deg, real, rms, waved

WAVED = waved(seconds=25)


def assert_honest(rows, errors):
    scored = (rows["status"] == "ok") & np.isfinite(errors)
    assert scored.sum() > 300 and (errors < 4 * rows["u_deg"])[scored].all()


@pytest.mark.parametrize("name", TARGETS)
def test_real_recordings_meet_the_same_figures(shared_data, tmp_path, name):
    rows = run_bench(playing(real(name), faults=["bursts"]), tmp_path, 91)
    assert live_rms_deg(rows, real(name)) <= TARGETS[name][0]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_imu_protocol(tmp_path, protocol):
    rows = run_bench(playing(WAVED, protocol=protocol, faults=["lost-frames"]), tmp_path, 25)
    assert_honest(rows, errors := live_errors_deg(rows, WAVED))
    assert np.nanmedian(errors[-1000:]) < 0.15


@pytest.mark.parametrize("fault", ["reboot", "counter-wrap", "noise", "occlusion", "wrong-fixes"])
def test_no_fault_gives_a_wrong_ok(tmp_path, fault):
    rows = run_bench(playing(WAVED, faults=[fault]), tmp_path, 25)
    assert_honest(rows, live_errors_deg(rows, WAVED))


def test_rows_carry_the_wall_clock_of_their_sampling(tmp_path):
    rows = run_bench(playing(WAVED, faults=["bursts"]), tmp_path, 25)[1500:]
    assert abs((rows["unix_s"] - 1.8e9) - (rows["t_s"] - CAMERA_CLOCK_S)).max() < 0.004


def test_a_camera_that_sends_no_time(tmp_path):
    bench = playing(WAVED)
    images = [(t_s, q, np.nan) for t_s, q in zip(WAVED.fix_s, WAVED.fix_q, strict=True)] + [None]
    bench.camera = EmulatedCamera(images.__getitem__, 0.3, sends_time=False, sends_age=False)
    rows = run_bench(bench, tmp_path, 25, poll_s=0.003, keys="latency_ms = 280")
    assert np.isnan(rows["t_s"]).all()
    assert rms(errors_deg(rows, WAVED.truth[: len(rows)])[1500:]) < 0.25


def test_a_camera_whose_clock_is_set(tmp_path):
    bench = playing(WAVED)
    sent_by = bench.camera.sent_by

    def set_back(t_s):
        bench.camera._offset_s = CAMERA_CLOCK_S if t_s > 8 else 5e8
        return sent_by(t_s)

    bench.camera.sent_by = set_back
    rows = run_bench(bench, tmp_path, 25)
    assert_honest(rows, live_errors_deg(rows, WAVED))


@pytest.mark.parametrize(
    ("axes", "reason"),
    [
        (SIDEWAYS, "imu axes turned"),
        (np.diag([1, -1, 1]), "imu axes mirrored"),
        (np.eye(3) / 57.3, "gyro unit wrong"),
    ],
)
def test_a_wrong_mounting_is_named(tmp_path, axes, reason):
    rows = run_bench(playing(WAVED._replace(gyro_rad_s=WAVED.gyro_rad_s @ axes.T)), tmp_path, 25)
    assert (rows["status"][-1], rows["reason"][-1]) == ("invalid", reason)


@pytest.mark.parametrize("form", ["angles", "pixels"])
def test_the_demos_model_takes_out_the_cameras_error(tmp_path, form):
    bench = Bench(*turntable(Rig(axes=SIDEWAYS), tour()), form=form)
    rows = run_bench(bench, tmp_path, 16.8, gaugelet_models.folder("attitude"))[-200:]
    truth = motion.quaternions(tour().at(rows["t_s"] - CAMERA_CLOCK_S)[0])
    assert rows["pitch_deg"][-1] == pytest.approx(50, abs=0.1) and (rows["status"] == "ok").all()
    assert errors_deg(rows, truth).max() < 0.15


def test_a_sensor_that_is_no_imu_is_refused(tmp_path):
    text = playing(WAVED).station_text({"imu": {"serial": "a"}, "camera": {"serial": "b"}}, None)
    (tmp_path / "station.toml").write_text(text.replace('imu = "imu"', 'imu = "camera"'))
    with pytest.raises(InputError, match="to be an IMU"):
        load_station(tmp_path / "station.toml")
