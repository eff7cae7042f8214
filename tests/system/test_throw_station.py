"""The real station against the emulated tracker, through TCP and ptys."""

import re

import numpy as np
import pandas as pd
import pytest

from gaugelet import InputError, measure_throw
from gaugelet.cli.main import main
from gaugelet.records.throw import Sighting
from gaugelet.station.config import load_station
from gaugelet_sim.throw import demo, stream
from gaugelet_sim.throw.flights import Flights
from tests.support.commands import rows_in, started, stopped, wait_for
from tests.support.shared_data import DATA
from tests.support.throws import XYZ, part, real_tracks, rms, true_crossings


def through_a_station(folder, throws, *arguments):
    station = folder / "station.toml"
    with started("sim", "throw", "--speed=8", "--station", station, *arguments):
        wait_for(station.exists)
        with started("run", station) as running:
            wait_for(lambda: rows_in(folder / "throws.csv") >= throws or running.poll() is not None)
            printed = stopped(running)
    return printed, *(pd.read_csv(folder / f"{name}.csv") for name in ("predictions", "throws"))


def test_simulated_throws_over_tcp_cross_where_the_station_says(tmp_path):
    options = "--thrower=LPT", "--spin=5", "--wind=1", "--noise=0.002", "--fault=dropouts"
    printed, _, throws = through_a_station(tmp_path, 4, "--throws=4", *options)
    truth = true_crossings(Flights(demo.Conditions("LPT", 5, 1), 16, 1.2))[:4]
    np.testing.assert_allclose(throws[[f"catch_{n}" for n in XYZ]], truth[:, 1:4], atol=0.01)
    assert "caught 4 of 4" in printed and " 0 lost" in printed


def test_real_flights_over_a_pty_give_what_the_function_does(tmp_path, shared_data):
    file = DATA / "throw" / "juggling_ball" / "test.csv"
    _, rows, throws = through_a_station(tmp_path, 3, "--pty", "--throws=3", "--play", file)
    tracks = real_tracks("juggling_ball", "test")
    sent = part(tracks, np.isin(tracks.throw, np.unique(tracks.throw)[:3]))
    expected = measure_throw(rows["t_s"], sent.xyz_m, continuous=True)
    np.testing.assert_allclose(rows["z_m"], expected["z_m"], atol=1e-8)
    assert len(throws) == 3 and (rows["status"] == "ok").mean() > 0.8


def test_the_demo_predicts_and_catches(tmp_path):
    with started("demo", "throw", "--seconds=4", "--out", tmp_path / "R.csv") as running:
        printed, _ = running.communicate(timeout=120)
    assert running.returncode == 0 and "flight 1: caught" in printed and "off by" in printed, (
        printed
    )
    rows = pd.read_csv(tmp_path / "R.csv").query("throw == 1 and status == 'ok' and t_s < 1.05")
    since_s = rows["t_s"].to_numpy() - stream.RELEASE_S + 0.3
    truth = Flights(demo.CONDITIONS, 16, 1.2).at(0, since_s)
    assert len(rows) > 10 and rms(np.linalg.norm(rows[XYZ] - truth, axis=1)) < 0.025


@pytest.fixture
def template(tmp_path, capsys):
    assert main(["init", "throw"]) == 0
    return tmp_path / "station.toml", capsys.readouterr().out


def test_the_template_loads_with_every_key_of_the_gauge(template):
    path, text = template
    path.write_text(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", text))
    assert load_station(path).gauges["throw"].catch.reach_m == 0.5
    path.write_text(text + "catch = { point_m = [0, 0, 0], reach_m = -1 }")
    with pytest.raises(InputError, match="reach and grip must be above zero"):
        load_station(path)


def test_only_one_of_several_named_markers_is_followed(template):
    path, text = template
    path.write_text(text + 'marker = "ball"')
    station = load_station(path)
    live = station.gauges["throw"].start("throw", station.sensors, path.parent)
    live.add("tracker", [Sighting(1, 1, 1, 1, 5, name, False) for name in ("hand", "ball")], 0.0)
    live.advance(0.0)
    assert live.take_rows()["predictions"]["unix_s"].tolist() == [5]
