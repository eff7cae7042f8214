import numpy as np
import pytest
from scipy.spatial.distance import pdist

import gaugelet_models
from gaugelet import Instrument, load_model
from gaugelet.cli.main import main
from gaugelet.records.tracker import from_polar
from gaugelet_host.networks.dense import DenseNetwork
from gaugelet_host.networks.recipe import Recipe
from gaugelet_host.networks.training import initial_layers
from gaugelet_host.planner.paper import method
from gaugelet_host.planner.paper.conjugate import minimize
from gaugelet_host.planner.paper.library import log_labels, sample_layouts
from gaugelet_host.planner.paper.surrogates import Effort
from gaugelet_sim.tracker.hall import STATION_MM
from tests.support.plans import Inspector, hall, planned
from tests.support.surveys import covariances_of, xyz_of

SMALL = "--method=paper", "--population=600", "--generations=40"


def sensitivity(points):
    design = np.array([np.c_[np.cross(np.eye(3), point).T, np.eye(3)] for point in points])
    return np.linalg.inv(
        (design.mT @ np.linalg.inv(covariances_of(points)) @ design).sum(0)
    ).trace()


def test_the_library_is_sorted_spaced_and_labelled_with_the_trace():
    polar = sample_layouts(100, 6, (4e3, 15e3), np.random.default_rng(0))
    layouts = from_polar(*np.moveaxis(polar, -1, 0))
    assert (np.diff(polar[..., 0]) < 0).all() and min(pdist(each).min() for each in layouts) > 300
    labels = 10 ** log_labels(Instrument().errors, polar)
    np.testing.assert_allclose(labels[:, 6], list(map(sensitivity, layouts)), rtol=1e-4)


def test_scaled_conjugate_gradient_fits_a_smooth_function():
    x = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    y = np.sin(2 * x[:, :1]) * x[:, 1:]
    layers = minimize(
        initial_layers(2, 1, Recipe((10, 6))), (x[:400], y[:400]), (x[400:], y[400:]), 400
    )
    assert np.std(DenseNetwork(tuple(layers), "tanh").predict(x) - y) < 0.01


@pytest.mark.parametrize("count", [4, 9, 15])
def test_the_supplied_surrogates_have_the_error_that_they_state(count):
    model, name = load_model(gaugelet_models.folder("tracker")), f"points_{count:02}"
    polar = sample_layouts(400, count, (4e3, 15e3), np.random.default_rng(99))
    found = 10 ** model.network(name, 3 * count, 7).predict(polar.reshape(400, -1))[:, 6]
    errors = abs(found / list(map(sensitivity, from_polar(*np.moveaxis(polar, -1, 0)))) - 1)
    assert np.median(errors) == pytest.approx(model.scores[name]["median_error"], rel=0.2)


def test_the_search_is_valid_beats_chance_and_loses_to_the_default(tmp_path):
    inspector = Inspector(scene := hall(tmp_path))
    points, _ = planned(scene, tmp_path, "--points=9", *SMALL)
    unbred, _ = planned(scene, tmp_path, "--points=9", *SMALL, "--population=10", "--generations=1")
    ours, _ = planned(scene, tmp_path, "--points=9")
    beams = xyz_of(points) - STATION_MM
    assert not inspector.faults(points) and np.linalg.norm(beams, axis=1).min() >= 4000
    assert sensitivity(beams) < sensitivity(xyz_of(unbred) - STATION_MM)
    assert inspector.rie_um(ours, "ERS") < inspector.rie_um(points, "ERS")


def test_the_five_percent_rule(tmp_path, monkeypatch):
    def evolve(*arguments, real=method.evolve):
        bred = real(*arguments)
        return bred._replace(sensitivity={10: 1.06, 11: 1.04, 14: 1.0}.get(len(bred.chosen), 2))

    monkeypatch.setattr(method, "evolve", evolve)
    assert len(planned(hall(tmp_path), tmp_path, *SMALL)[0]) == 11


def test_a_model_is_trained_and_used_for_its_own_instrument_only(tmp_path, capsys):
    model, small = tmp_path / "model", ["--points=5", "--samples=1500", "--epochs=60"]
    assert main(["train", "tracker", f"--out={model}", *small, "--angle-error-arcsec=2"]) == 0
    assert "0.9876 and 3.79%" in capsys.readouterr().out and (model / "points_05.tflite").is_file()
    options = "--points=5", f"--model={model}", *SMALL
    assert len(planned(hall(tmp_path, angle_error_arcsec=2.0), tmp_path, *options)[0]) == 5
    planned(hall(tmp_path), tmp_path, *options, status=2)
    assert "other instrument errors" in capsys.readouterr().err


def test_surrogates_are_trained_for_a_scene_that_the_supplied_ones_do_not_fit(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(method, "_WHILE_WAITING", Effort(30, 500))
    points, _ = planned(scene := hall(tmp_path, range_m=[1.0, 3.9]), tmp_path, "--points=5", *SMALL)
    assert len(points) == 5 and not Inspector(scene).faults(points)
