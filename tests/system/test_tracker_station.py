"""The real station against the emulated instruments, and the examples of the manual."""

import shlex

import numpy as np
import pandas as pd
import pytest

from gaugelet.cli.main import main
from gaugelet_sim.tracker.bench import Bench
from tests.support.commands import rows_in, started, stopped, wait_for
from tests.support.surveys import xyz_of
from tests.system.test_docs import examples


def assert_true(points, survey, numbers):
    truth = np.array([survey.reading(number).true_mm for number in numbers])
    errors = np.linalg.norm(xyz_of(points) - truth, axis=1) / points["u_mm"]
    assert errors.max() < 4 and 0.5 < np.sqrt(np.nanmean(errors**2)) < 1.4


@pytest.mark.parametrize(("driver", "port"), [("points", ["--tcp"]), ("geocom", []), ("gsi", [])])
def test_a_bump_and_a_knock_through_each_driver(driver, port, tmp_path):
    station, faults = tmp_path / "station.toml", ["bumped", "knocked", "noise"]
    options = [f"--driver={driver}", "--speed=20", *port, *(f"--fault={name}" for name in faults)]
    with started("sim", "tracker", *options, "--station", station):
        wait_for(station.exists)
        with started("run", station) as running:
            wait_for(lambda: rows_in(tmp_path / "points.csv") >= 90 or running.poll() is not None)
            printed = stopped(running)
    points, events = pd.read_csv(tmp_path / "points.csv")[:90], pd.read_csv(tmp_path / "events.csv")
    arrived = [number for number in range(100) if number % 17 != 16][:90]
    assert_true(points, Bench(driver, faults=faults).survey, arrived)
    assert (points["status"] == "ok").mean() > 0.75 and points["reason"][16] == "frames lost"
    assert events["left_out"].iloc[-1] == "ERS-05" and "station moved" in printed


def test_the_demo_measures_the_planned_layout(tmp_path):
    with started("demo", "tracker", "--seconds=3", "--out", tmp_path / "R.csv") as demo:
        printed, _ = demo.communicate(timeout=120)
    assert demo.returncode == 0, printed
    points = pd.read_csv(tmp_path / "R.csv")
    assert len(points) > 20 and points["name"][11] == "ERS-12"
    assert_true(points, Bench(faults=["bumped", "knocked"]).survey, range(len(points)))


@pytest.mark.parametrize("page", ["tracker.md", "planner.md"])
def test_the_commands_of_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in examples(page, "sh").splitlines():
        assert main(shlex.split(line)[1:]) == 0, line


def test_the_python_example_of_the_manual():
    exec(examples("tracker.md", "python"), names := {})
    assert names["rows"]["z_mm"][-1] == pytest.approx(2100)
    assert names["row"]["reference"] == 1
