import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from gaugelet.cli.main import main
from gaugelet_sim.attitude.rig import SIDEWAYS, write_recording
from tests.support.attitudes import errors_deg, measured, quaternions, rms, rotation, waved

WAVED = waved()._replace(distance_m=np.full(40, 4.0))
FILES = ["--imu", "imu.csv", "--vision", "vision.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recording(WAVED, tmp_path)
    return tmp_path


def result(*options):
    assert main(["measure", "attitude", *FILES, "--out", "R.csv", *options]) == 0
    return pd.read_csv("R.csv")


@pytest.mark.parametrize("smooth", [False, True])
def test_the_command_gives_the_functions_rows(smooth, capsys):
    rows = result(*["--smooth"] * smooth)
    assert ",".join(rows) == "t_s,qw,qx,qy,qz,azimuth_deg,pitch_deg,roll_deg,u_deg,status,reason"
    assert errors_deg(rows, quaternions(measured(WAVED, smooth))).max() < 1e-4
    assert "40 fixes: 40 taken" in capsys.readouterr().out


def test_other_units_names_and_marks_give_the_same():
    clean = result()
    rates = dict(
        zip(
            ["Gyro X (°/s)", "Gyro Y [deg/s]", "gyro_z_dps"],
            np.degrees(WAVED.gyro_rad_s.T),
            strict=True,
        )
    )
    pd.DataFrame(rates | {"Time (ms)": WAVED.t_s * 1e3}).to_csv(
        "imu.csv", sep=";", decimal=",", index=False
    )
    angles = rotation(WAVED.fix_q).as_euler("YXZ").T
    columns = dict(zip(["Pitch (rad)", "azimuth_rad", "ROLL [rad]"], angles, strict=True))
    pd.DataFrame(columns | {"timestamp_ns": np.arange(40) * 10**9}).to_csv(
        "vision.csv", sep="\t", index=False
    )
    assert errors_deg(result(), quaternions(clean))[1000:].max() < 0.01


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("imu.csv", "gy_rad_s", "other", "imu.csv needs the column gy_rad_s"),
        ("imu.csv", "_rad_s", "_deg_s", "in radians per second, but were taken as degrees"),
        ("vision.csv", "qw", "other", "needs the columns qw, qx, qy, qz or azimuth_deg"),
        ("vision.csv", "qw,qx,qy,qz", "other,yaw,pitch,roll", "can be meant in several orders"),
        ("vision.csv", "\n2.0,", "\n2.0,1", "vision.csv, line 4: the quaternion has length"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_written(folder, capsys, file, old, new, message):
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    assert main(["measure", "attitude", *FILES, "--out", "R.csv"]) == 2
    assert message in capsys.readouterr().err and not (folder / "R.csv").exists()


def test_bad_times_are_named_by_their_lines(folder, capsys):
    t_s, fix_s = WAVED.t_s.copy(), WAVED.fix_s.copy()
    t_s[2000], fix_s[5] = 0, 4
    write_recording(WAVED._replace(t_s=t_s, fix_s=fix_s), folder)
    assert result().loc[2000].isna().sum() == 8
    printed = capsys.readouterr().out
    assert "time ran backward: 1, first at line 2002" in printed and "vision.csv, line 7" in printed


def test_training_cures_a_sideways_imu_and_a_turned_camera(folder, capsys):
    camera = Rotation.from_euler("YXZ", [20, 10, 30], degrees=True)
    seen = (camera.inv() * rotation(WAVED.fix_q)).as_quat(scalar_first=True)
    write_recording(WAVED._replace(gyro_rad_s=WAVED.gyro_rad_s @ SIDEWAYS.T, fix_q=seen), folder)
    assert main(["measure", "attitude", *FILES]) == 2
    assert (
        main(["train", "attitude", *FILES, "--camera-angles", "10", "20", "30", "--out", "m"]) == 0
    )
    assert all("x, y, z are its −z, x, −y" in text for text in capsys.readouterr())
    assert rms(errors_deg(result("--model", "m"), WAVED.truth)[300:]) < 0.1
    assert main(["measure", "attitude", *FILES, "--model", "m", "--method", "paper"]) == 2
