import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from gaugelet.cli.main import main
from gaugelet.station.config import load_station
from tests.conftest import require
from tests.support.surveys import AT960, AT960_POSITION_MM, Field, polar_of, xyz_of

MEASURE = ["measure", "tracker", "seen.csv", "--reference", "seen_reference.csv", "--out", "R.csv"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, names, **columns):
    pd.DataFrame({"name": names} | columns).to_csv(path, index=False)


def save_field(field, azimuth_sign=None):
    x, y, z = field.reference.T
    save("seen_reference.csv", field.names[: field.count], x_mm=x, y_mm=y, z_mm=z)
    distance, azimuth, zenith = polar_of(field.measured()).T
    if azimuth_sign == 1:
        angles = {"Azimuth (rad)": azimuth, "elevation_deg": 90 - np.degrees(zenith)}
    else:  # in the second face
        angles = {"Hz [gon]": 200 - azimuth * 200 / np.pi, "V [gon]": 400 - zenith * 200 / np.pi}
    save("seen.csv", field.names, range_m=distance / 1e3, **angles)


def test_the_simulators_files(capsys):
    assert main(["sim", "tracker", "--out=seen.csv", "--fault=bumped", "--fault=warm"]) == 0
    assert main([*MEASURE, "--pose=pose.csv", "--temperature=28", "--expansion=11.5"]) == 0
    rows, truth = pd.read_csv("R.csv"), pd.read_csv("seen_truth.csv")
    assert ",".join(rows) == "name,x_mm,y_mm,z_mm,u_mm,residual_mm,status,reason"
    assert (np.linalg.norm(xyz_of(rows) - xyz_of(truth), axis=1) < 3 * rows["u_mm"]).all()
    assert list(rows["name"][rows["status"] != "ok"]) == ["ERS-05"]
    assert "Reference ERS-05 has moved by 1." in capsys.readouterr().out
    np.testing.assert_allclose(xyz_of(pd.read_csv("pose.csv")), [[-5500, -1000, 1600]], atol=0.05)
    assert main(MEASURE) == 0 and "pass --scale" in capsys.readouterr().out


@pytest.mark.parametrize(("sign", "sense"), [(1, "counterclockwise"), (-1, "clockwise")])
def test_polar_points_in_either_sense(sign, sense, capsys):
    save_field(field := Field(0), sign)
    assert main(MEASURE) == 0 and f"azimuth runs {sense}" in capsys.readouterr().out
    assert field.errors_mm(pd.read_csv("R.csv")).max() < 0.2


def test_real_readings_in_two_faces_with_a_drift_check_are_ok(tmp_path):
    require(AT960.is_dir(), "the reference data in ../shared/data")
    report = (line.split(";") for line in (AT960 / "report.csv").read_text("utf-8").splitlines())
    groups = (["BFIT1"], ["FIDS1"], ["DriftCheck1"])
    lines = [";".join(row[2:6]) for row in report if row[1:2] in groups and row[-1] == "Yes"]
    (tmp_path / "seen.csv").write_text("\n".join(["name;hz_gon;v_gon;range_mm", *lines]))
    assert main([*MEASURE, f"--reference={AT960 / 'station1.csv'}", "--pose=pose.csv"]) == 0
    assert list(pd.read_csv("R.csv")["status"]) == ["ok"] * 109
    assert np.linalg.norm(xyz_of(pd.read_csv("pose.csv")) - AT960_POSITION_MM) < 0.005


def test_angles_named_horizontal_and_vertical(tmp_path):
    save_field(field := Field(0))
    text = (seen := tmp_path / "seen.csv").read_text()
    seen.write_text(text.replace("Hz [", "Horizontal [").replace("V [", "Vertical ["))
    assert main(MEASURE) == 0 and field.errors_mm(pd.read_csv("R.csv")).max() < 0.2


def test_references_in_a_plane_leave_the_sense_open(capsys):
    save_field(field := Field(0, flat=True), 1)
    assert main(MEASURE) == 2 and "--azimuth" in capsys.readouterr().err
    assert main([*MEASURE, "--azimuth=counterclockwise"]) == 0
    assert field.errors_mm(pd.read_csv("R.csv")).max() < 0.2


def test_an_upright_instrument_over_floor_references_has_the_usual_sense(capsys):
    field = Field(0, flat=True)
    field.truth = field.rotation.apply(field.truth - field.position, inverse=True)
    field.reference, field.position = field.truth[:8], np.zeros(3)
    field.rotation = Rotation.from_rotvec([0, 0, 2])
    save_field(field, -1)
    assert main(MEASURE) == 0 and field.errors_mm(pd.read_csv("R.csv")).max() < 0.2
    save_field(field, 1)
    assert main(MEASURE) == 2 and "--azimuth" in capsys.readouterr().err
    assert main([*MEASURE, "--azimuth=clockwise"]) == 0 and "MIRRORED" in capsys.readouterr().out


def test_cartesian_points_in_another_frame_than_the_instruments(capsys):
    save_field(field := Field(0))
    measured, results = field.measured(), []
    for at, options in (
        ([0, 0, 0], []),
        ([-9e3, 4e8, 5], ["--instrument-at", "-9000", "4e8", "5"]),
    ):
        x, y, z = (measured + at).T
        save("seen.csv", field.names, x_mm=x, y_mm=y, z_mm=z)
        assert main([*MEASURE, *options]) == 0
        assert ("stood at the points' origin" in capsys.readouterr().out) == (not options)
        results.append(pd.read_csv("R.csv"))
    pd.testing.assert_frame_equal(*results, atol=1e-5)


def test_names_stay_as_written_and_a_missing_number_is_invalid(tmp_path):
    known = "007;1000;0;0\n7;0;2000,5;0\n1.10;0;0;3000\n1.1;-900;0;0\n"
    (tmp_path / "seen_reference.csv").write_text(f"Point;X;Y;Z\n{known}")
    (tmp_path / "seen.csv").write_text(f"Point;X;Y;Z\n{known}=1+1;5;6;7\nlost;;;\n")
    assert main(MEASURE) == 0
    rows = pd.read_csv("R.csv", dtype={"name": str})
    assert list(rows["name"]) == ["007", "7", "1.10", "1.1", "'=1+1", "lost"]
    assert list(rows["status"]) == ["ok"] * 5 + ["invalid"] and np.isnan(rows["x_mm"][5])


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("seen.csv", "x_mm,y_mm,z_mm\n1,2,3\n", "needs the column name"),
        ("seen.csv", "name,x_mm,y_mm,z_mm\nR0,1,2,3\n", "seen.csv: 1 of the references"),
        ("seen.csv", "name,range_mm,azimuth_gon,elevation_gon\nR0,1,2,112\n", "line 2: the elev"),
        ("seen_reference.csv", "name,x,y,z\na,1,2,3\nb,1,,3\nc,3,2,1\n", "line 3: a coordinate"),
        ("seen_reference.csv", "name,x,y,z\na,1,0,0\nb,2,0,0\nc,3,0,0\n", "one line"),
    ],
)
def test_bad_files(file, text, cause, tmp_path, capsys):
    save_field(Field(0))
    (tmp_path / file).write_text(text)
    assert main(MEASURE) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "R.csv").exists()


def test_the_example_scene_does_not_replace_a_users(tmp_path, capsys):
    assert main(["sim", "tracker", "--scene=hall"]) == main(["sim", "tracker", "--scene=hall"]) == 0
    (tmp_path / "hall" / "scene.toml").write_text("mine")
    assert main(["sim", "tracker", "--scene=hall"]) == 2 and "exists" in capsys.readouterr().err


def test_a_total_station_must_be_given_its_own_errors(tmp_path, capsys):
    assert main(["init", "tracker"]) == 0
    (station := tmp_path / "station.toml").write_text(text := capsys.readouterr().out)
    assert load_station(station).gauges["tracker"].reference == "reference.csv"
    station.write_text(text.replace('driver = "points"', 'driver = "geocom"'))
    assert main(["run", str(station)]) == 2 and "total station" in capsys.readouterr().err
