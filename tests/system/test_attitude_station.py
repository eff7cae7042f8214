"""The real station against the simulated turntable, through ptys and TCP."""

import pandas as pd

from gaugelet_sim.attitude import motion
from gaugelet_sim.attitude.bench import CAMERA_CLOCK_S, tour
from gaugelet_sim.attitude.rig import write_recording
from tests.support.attitude_bench import live_errors_deg
from tests.support.attitudes import errors_deg, rms, waved
from tests.support.commands import rows_in, started, stopped, wait_for


def test_the_demo_gives_the_true_attitude(tmp_path):
    with started("demo", "attitude", "--seconds=6", "--out", tmp_path / "R.csv") as demo:
        printed, _ = demo.communicate(timeout=120)
    assert demo.returncode == 0, printed
    rows = pd.read_csv(tmp_path / "R.csv").query("status == 'ok'")
    truth = motion.quaternions(tour().at(rows["t_s"].to_numpy() - CAMERA_CLOCK_S)[0])
    assert len(rows) > 150 and rms(errors_deg(rows, truth)) < 0.3


def test_a_recording_plays_through_an_emulated_imu(tmp_path):
    recording, station = waved(still_s=0, size_deg=8), tmp_path / "station.toml"
    imu, vision, _ = write_recording(recording._replace(distance_m=recording.fix_s + 1), tmp_path)
    options = "--protocol=vectornav", "--tcp", "--imu", imu, "--vision", vision
    with started("sim", "attitude", *options, "--station", station):
        wait_for(station.exists)
        with started("run", station) as running:
            wait_for(
                lambda: rows_in(tmp_path / "attitudes.csv") > 800 or running.poll() is not None
            )
            stopped(running)
    rows = pd.read_csv(tmp_path / "attitudes.csv").tail(200)
    assert rms(live_errors_deg(rows, recording)) < 0.3
