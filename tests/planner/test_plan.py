"""`gaugelet plan`, held to independent checks of sight, mounting and RIE."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import trimesh

from gaugelet.cli.main import main
from gaugelet_host.planner.bound import least_added_mm2
from gaugelet_host.planner.objective import Objective
from gaugelet_host.planner.scene import load_scene
from gaugelet_host.planner.search import Pool
from gaugelet_sim.tracker.hall import STATION_MM, references
from tests.conftest import require
from tests.support.plans import JET, Inspector, hall, jet_with, planned, rie_um
from tests.support.surveys import xyz_of

SECOND = '[[station]]\nname = "second"\nposition_mm = [{}]\ntargets = "targets.csv"'


@pytest.fixture
def jet():
    require(JET.is_file(), "the reference data in ../shared/data")
    return JET


def checked(scene, out, *options):
    points, summary = planned(scene, out, *options)
    inspector = Inspector(scene)
    assert not inspector.faults(points)
    for station in summary["stations"]:
        figures = station["layout"]
        assert figures["rie_um"] == pytest.approx(inspector.rie_um(points, station["name"]), 1e-4)
        assert figures["monte_carlo_rie_um"] == pytest.approx(figures["rie_um"], rel=0.05)
        assert station["lower_bound_rie_um"] <= figures["rie_um"] * (1 + 1e-9)
    return points, summary


def test_the_regional_jet(jet, tmp_path):
    points, summary = checked(jet, tmp_path, "--points=14")
    assert list(points) == ["station", "name", "x_mm", "y_mm", "z_mm"]
    assert len(points) == points["name"].nunique() == 28
    for station, most_um in zip(summary["stations"], (1.68, 2.10), strict=True):
        assert station["layout"]["rie_um"] <= min(most_um, 0.6 * station["kmeans"]["rie_um"])


def test_the_gap_without_spacing(jet, tmp_path):
    _, summary = planned(jet_with(tmp_path, spacing_mm=0.0), tmp_path, "--points=14")
    assert max(station["gap_percent"] for station in summary["stations"]) <= 1


@pytest.mark.parametrize("fit", ["weighted", "unweighted"])
def test_search_and_bound_against_every_layout_of_a_few_candidates(fit, tmp_path):
    scene = load_scene(hall(tmp_path, f'fit = "{fit}"'))
    objective, random = Objective(scene.rules, scene.stations[0]), np.random.default_rng(0)
    points, targets = random.uniform(-1, 1, (12, 3)) * [9e3, 9e3, 2e3], scene.stations[0].targets
    every = {
        some: rie_um(points[list(some)], STATION_MM, targets.xyz_mm, fit == "weighted")
        for some in combinations(range(12), 4)
    }
    chosen = Pool(objective, points, points[:0], 0.0).choose(4, random)
    assert tuple(sorted(chosen)) == min(every, key=every.get)
    bound = objective.rie_um(least_added_mm2(objective, points[:0], points[:4], points))
    assert 0.6 * min(every.values()) < bound <= min(every.values())


@pytest.mark.parametrize("rule", ['fit = "unweighted"', "reference_error_um = 30.0"])
def test_a_plan_is_best_under_its_own_fit(rule, tmp_path):
    usual, _ = checked(hall(tmp_path), tmp_path, "--points=8")
    points, _ = checked(scene := hall(tmp_path, rule), tmp_path, "--points=8")
    assert Inspector(scene).rie_um(points, "ERS") < 0.98 * Inspector(scene).rie_um(usual, "ERS")


@pytest.mark.parametrize(
    "changes",
    [
        {"top": "nest_offset_mm = 25.4"},
        {"min_spacing_mm": 4000.0},
        {"range_m": [5.0, 7.0], "elevation_deg": [-15.0, 10.0]},
        {"bottom": "[[keep_out]]\nmin_mm = [-3e3, -9e3, -1]\nmax_mm = [3e3, 9e3, 9e3]"},
        {"bottom": SECOND.format("-5400, -900, 1600")},
    ],
)
def test_constraints_are_kept(changes, tmp_path):
    points, _ = checked(hall(tmp_path, **changes), tmp_path, "--points=10")
    assert (points["station"] == "ERS").sum() == 10


@pytest.mark.parametrize("targets", ["T,-1400,0,2300", "a,-1400,0,2300\nb,-1400,900,2300"])
def test_one_target_or_a_line_of_them(targets, tmp_path):
    scene = hall(tmp_path)
    (tmp_path / "targets.csv").write_text(f"name,x_mm,y_mm,z_mm\n{targets}\n")
    checked(scene, tmp_path, "--points=5")


def test_the_number_of_points(tmp_path):
    scene = hall(tmp_path)
    points, summary = planned(scene, tmp_path)
    curve = {step["points"]: step for step in summary["stations"][0]["curve"]}
    assert list(curve) == list(range(4, 16)) and len(points) in (7, 8)  # 1/N has its knee at √60
    required_um = curve[11]["worst_u_um"] + 1e-6
    fewest = min(count for count in curve if curve[count]["worst_u_um"] <= required_um)
    assert len(planned(scene, tmp_path, f"--uncertainty={required_um}")[0]) == fewest
    planned(scene, tmp_path, f"--uncertainty={required_um}", "--points=4", status=1)


def test_existing_points_come_first_where_they_are_seen(tmp_path):
    scene = hall(tmp_path, 'existing = "old.csv"')
    seen = [f"ERS-0{i},{-8000 + 700 * i},{2000 + 300 * i * i},0" for i in range(1, 6)]
    (tmp_path / "old.csv").write_text("\n".join(["name,x,y,z", *seen, "behind,2200,-5400,0"]))
    scene.write_text(scene.read_text().replace("-4400.0", "-3500.0"))
    points, _ = checked(scene, tmp_path, "--points=8")
    assert list(points["name"]) == [f"ERS-0{i}" for i in range(1, 9)]
    assert list(points["x_mm"][:5]) == [-8000 + 700 * i for i in range(1, 6)]
    fewer, _ = checked(scene, tmp_path, "--points=4")
    assert set(fewer["name"]) < set(points["name"][:5])


def test_later_stations_reuse_points_on_request(tmp_path):
    scene = hall(tmp_path, "share_points = true", SECOND.format("-6000, 3000, 1600"))
    points, _ = checked(scene, tmp_path, "--points=8")
    assert len(points) == 16 and points["name"].nunique() < 13


def test_targets_that_no_station_sees_are_named(tmp_path, capsys):
    scene = hall(tmp_path, bottom=SECOND.format("5500, 0, 1600"))
    with (tmp_path / "targets.csv").open("a") as targets:
        targets.write("far side,1400,0,2300\ninside,0,0,2300\n")
    _, summary = planned(scene, tmp_path, "--points=4")
    assert summary["unseen_targets"] == ["ERS/inside", "second/inside"]
    assert "Targets hidden by the meshes: far side, inside" in capsys.readouterr().out


def test_figures_for_each_target_and_the_text_form(tmp_path):
    points, summary = planned(hall(tmp_path, name='"=a b,c"'), tmp_path, "--points=6")
    targets = xyz_of(pd.read_csv(tmp_path / "targets.csv"))
    expected = [rie_um(xyz_of(points), STATION_MM, target[None]) for target in targets]
    found = [target["rie_um"] for target in summary["stations"][0]["targets"]]
    np.testing.assert_allclose(found, expected, rtol=0.06)
    text = pd.read_csv(tmp_path / "points.txt", skiprows=2, header=None, skipinitialspace=True)
    assert list(text[1]) == list(points["name"]) and set(points["station"]) == {"'=a b,c"}
    np.testing.assert_array_equal(text[[2, 3, 4]], xyz_of(points))


def test_the_demos_layout_is_a_plan_of_its_scene(tmp_path):
    points, summary = planned(scene := hall(tmp_path), tmp_path, "--points=12")
    points[["x_mm", "y_mm", "z_mm"]] = list(references().values())
    assert not Inspector(scene).faults(points)
    assert (
        Inspector(scene).rie_um(points, "ERS") < 1.01 * summary["stations"][0]["layout"]["rie_um"]
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"range_m": [0.1, 0.5]}, "because of range_m"),
        ({"elevation_deg": [60.0, 80.0]}, "because of elevation_deg"),
        ({"min_spacing_mm": 30_000.0}, "min_spacing_mm = 30000"),
        ({"position_mm": [0, 0, 2300]}, "because of occlusion"),
        ({"min_mm": [-1e5] * 3, "max_mm": [1e5] * 3}, "because of keep_out"),
        ({"position_mm": [-5500, 0, -10]}, "not above the floor"),
        ({"top": "required_u_um = 20.0"}, "instrument's own error"),
        ({"top": "min_spacing = 3"}, "did you mean 'min_spacing_mm'"),
        ({"top": "nest_offset_mm = nan"}, "nest_offset_mm"),
        ({"range_m": [25.0, 1.0]}, "range_m must rise"),
        ({"position_mm": [1, 2]}, "position_mm"),
        ({"format_version": 2}, "upgrade gaugelet"),
        ({"targets": '"none.csv"'}, "none.csv: No such file"),
    ],
)
def test_an_impossible_scene_names_its_cause_and_writes_nothing(changes, cause, tmp_path, capsys):
    assert main(["plan", str(hall(tmp_path, **changes)), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("keep_out = [{min_mm = [-4e3, -3e3, -1], max_mm = [4e3, 3e3, 1]}]", "because of keep_out"),
        ("instrument = {range_m = [9.0, 25.0]}", "because of range_m"),
    ],
)
def test_the_walls_of_a_closed_room_are_not_blamed(rule, cause, tmp_path, capsys):
    trimesh.creation.box(bounds=[[-4e3, -3e3, 0], [4e3, 3e3, 3e3]]).export(tmp_path / "room.stl")
    (tmp_path / "targets.csv").write_text("name,x_mm,y_mm,z_mm\nT,2000,0,1000\n")
    station = SECOND.format("0, 0, 1400")
    (tmp_path / "room.toml").write_text(f'{rule}\n[[mesh]]\nfile = "room.stl"\n{station}')
    assert main(["plan", str(tmp_path / "room.toml"), "--out", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err


def test_a_target_at_its_station_is_refused(tmp_path, capsys):
    scene = hall(tmp_path, position_mm=[-5000, 0, 1500])
    (tmp_path / "targets.csv").write_text("name,x_mm,y_mm,z_mm\nhead,-5000,0,1500\n")
    assert main(["plan", str(scene), "--out", str(tmp_path)]) == 2
    assert "'head' lies at its station" in capsys.readouterr().err


def test_an_input_is_not_overwritten(tmp_path, capsys):
    scene = hall(tmp_path, targets='"points.csv"')
    (tmp_path / "targets.csv").rename(tmp_path / "points.csv")
    assert main(["plan", str(scene), "--out", str(tmp_path)]) == 2
    assert "already an input" in capsys.readouterr().err
