"""`sim throw`, `train throw` and `measure throw` on files."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gaugelet import load_model, measure_throw
from gaugelet.cli.main import main
from gaugelet_sim.throw.camera import Camera
from gaugelet_sim.throw.flights import Conditions
from tests.support.throws import XYZ, continuous, rms

PAGE = (Path(__file__).parents[2] / "docs" / "throw.md").read_text()


def gaugelet(line):
    return main(shlex.split(line))


@pytest.fixture
def tracks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert gaugelet("sim throw --thrower lpt --seconds 0.8 --out T.csv --truth truth.csv") == 0
    return pd.read_csv("T.csv")


def test_the_examples_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines():
        assert gaugelet(line.removeprefix("gaugelet ")) == 0, line
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert names["rows"]["status"][-1] == "ok" and names["row"]["verdict"] == 0


@pytest.mark.parametrize(("method", "most_m"), [("default", 0.025), ("paper", 0.1)])
def test_the_command_gives_what_the_function_does(tracks, method, most_m):
    assert gaugelet(f"train throw T.csv --method {method} --out model") == 0
    assert gaugelet(f"measure throw T.csv --model model --method {method} --out R.csv") == 0
    rows, truth = pd.read_csv("R.csv"), pd.read_csv("truth.csv")
    assert list(rows)[:6] == ["throw", "t_s", *XYZ, "u_m"]
    assert rows[["throw", "t_s"]].equals(tracks[["throw", "t_s"]])
    same = measure_throw(tracks["t_s"], tracks[XYZ], load_model("model"), throw=tracks["throw"])
    np.testing.assert_allclose(rows["z_m"], same["z_m"], atol=1e-8)
    later = truth[(truth["t_s"] > 0.295) & (truth["t_s"] < 1.095)][XYZ].to_numpy()
    errors = np.linalg.norm(rows[XYZ] - later, axis=1)
    assert rms(errors[rows["t_s"].between(0.085, 0.45)]) < most_m
    assert rows["x_m"].isna().equals(rows["status"] == "invalid")
    assert "invalid" not in set(rows["status"][rows["t_s"] > 0.085])


def test_other_units_names_labels_and_order_give_the_same(tracks):
    assert gaugelet("measure throw T.csv --out R.csv") == 0
    order = np.argsort(tracks["t_s"], kind="stable")
    other = pd.DataFrame({f"{name[0].upper()} (mm)": 1000 * tracks[name] for name in XYZ})
    other = other.assign(Time_ms=1000 * tracks["t_s"], Flight="=" + tracks["throw"].astype(str))
    other.iloc[order].to_csv("other.csv", sep=";", decimal=",", index=False)
    assert gaugelet("measure throw other.csv --out other_R.csv") == 0
    expected, found = pd.read_csv("R.csv").iloc[order], pd.read_csv("other_R.csv")
    np.testing.assert_allclose(found[XYZ], expected[XYZ], atol=1e-7)
    assert found["throw"].tolist() == [f"'={throw}" for throw in expected["throw"]]


def test_a_throw_out_of_reach_sets_the_exit_status(tracks):
    command = "measure throw T.csv --catch-point 2.45 0 0 --throws throws.csv --reach"
    assert (gaugelet(f"{command} 2"), gaugelet(f"{command} 0.2")) == (0, 1)
    throws = pd.read_csv("throws.csv")
    assert throws["throw"].tolist() == list(range(10)) and {"pass", "fail"} <= {*throws["verdict"]}


def test_an_unbroken_recording_trains_and_measures(tracks, capsys):
    t_s, xyz_m, _ = continuous(Conditions("LPT"), Camera(noise_m=0.003), 10)
    pd.DataFrame(xyz_m, columns=XYZ).assign(t_s=t_s).to_csv("all.csv", index=False)
    assert gaugelet("train throw all.csv --network none --out model") == 0
    assert load_model("model").parameters["forces"]["drag_per_m"] == pytest.approx(0.02, abs=0.003)
    assert gaugelet("measure throw all.csv --model model --catch-point 2.45 0 0") == 0
    assert "caught 10 of 10" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("column", "factor", "hint"), [(XYZ, 1000, "in metres"), ("t_s", 1000, "t_ms")]
)
def test_wrong_units_give_no_ok_row_and_a_hint(tracks, capsys, column, factor, hint):
    tracks[column] *= factor
    tracks.to_csv("wrong.csv", index=False)
    gaugelet("measure throw wrong.csv --out R.csv")
    assert hint in capsys.readouterr().out and "ok" not in set(pd.read_csv("R.csv")["status"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("measure throw T.csv --method paper --out R.csv", "needs a --model"),
        ("measure throw T.csv --reach 1 --out R.csv", "need --catch-point"),
        ("measure throw T.csv --out T.csv", "already an input"),
        ("measure throw flat.csv --out R.csv", "needs the column z_m"),
        ("train throw T.csv --horizon 1.5 --out R.csv", "longer than the horizon"),
        ("sim throw --noise -1 --out R.csv", "--noise must be"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(tracks, capsys, command, message):
    tracks.drop(columns="z_m").to_csv("flat.csv", index=False)
    assert gaugelet(command) == 2
    assert message in capsys.readouterr().err and not Path("R.csv").exists()


def test_an_id_that_numbers_the_rows_does_not_name_throws(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    t_s, xyz_m, _ = continuous(Conditions("LPT"), Camera(), 3)
    pd.DataFrame(xyz_m, columns=XYZ).assign(t_s=t_s).to_csv("T.csv", index_label="id")
    assert gaugelet("measure throw T.csv --out R.csv") == 0
    assert set(pd.read_csv("R.csv").query("status == 'ok'")["throw"]) == {1, 2, 3}
