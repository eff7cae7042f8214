"""What training finds, against what the simulator was given, and on real flights."""

import numpy as np
import pytest

from gaugelet import InputError, load_model
from gaugelet.gauges.throw.parameters import ThrowParameters
from gaugelet.models.folder import save_model
from gaugelet_host.throw.calibrate import calibrate
from gaugelet_host.throw.lessons import lessons_from
from gaugelet_host.throw.train import split_throws
from gaugelet_sim.throw.camera import Camera
from gaugelet_sim.throw.flights import Conditions
from tests.support.throws import (
    HPT,
    errors_m,
    filmed,
    measured,
    paper_score_cm,
    real_score_cm,
    real_tracks,
    rms,
    sample_numbers,
    trained,
)

LPT, SHARP = Conditions("LPT"), Camera(noise_m=0.001)


def found(model):
    return model.parameters_for("throw", ThrowParameters)


@pytest.mark.parametrize("faults", [(), ("dropouts", "strays", "swaps", "jitter")])
def test_ten_throws_give_the_noise_drag_and_launch(faults):
    model = trained(LPT, Camera(faults=faults))
    forces, noise, launch = found(model).forces, found(model).noise, found(model).launch
    assert forces.constant_m_s2 == pytest.approx((0, 0, -9.81), abs=0.05)
    assert forces.drag_per_m == pytest.approx(0.02, abs=0.007)
    assert noise.position_m == pytest.approx(0.01, rel=0.1)
    assert launch.position_m == pytest.approx((0, 0, 0), abs=0.004)
    assert launch.velocity_spread_m_s == pytest.approx((0.1, 0.35, 0.5), rel=0.5)
    assert not model.networks


@pytest.mark.parametrize(("axes", "up"), [([2, 1, 0], "x"), ([1, 2, 0], "y")])
def test_up_and_a_tilted_frame_are_learned(axes, up):
    tracks, angle = filmed(LPT, SHARP)[1], np.radians(2.3)
    tilt = [[1, 0, 0], [0, np.cos(angle), -np.sin(angle)], [0, np.sin(angle), np.cos(angle)]]
    turn = np.array(tilt)[axes]
    parameters = found(calibrate(split_throws(tracks.throw, tracks.t_s, tracks.xyz_m @ turn.T)))
    assert parameters.up == up
    assert parameters.forces.constant_m_s2 == pytest.approx(turn @ [0, 0, -9.81], abs=0.04)


def test_backspin_is_learned_as_lift():
    forces = found(trained(Conditions("LPT", spin_rev_s=20), SHARP, with_network=False)).forces
    assert forces.lift_per_m == pytest.approx(6e-4 * 2 * np.pi * 20 / 3.5, rel=0.4)


def test_a_bounce_is_foreseen():
    bouncing = Conditions("LPT", floor_m=-0.2)
    model = trained(bouncing, SHARP, 10, 120, with_network=False)
    floor = found(model).floor
    assert (floor.height_m, floor.restitution, floor.grip) == pytest.approx((-0.2, 0.75, 0.8), 0.02)
    flights, tracks = filmed(bouncing, SHARP, 20, 120, 5)
    rows = measured(tracks, model)[sample_numbers(tracks.throw) >= 10]
    assert rms(errors_m(rows, flights)) < min(0.01, 2 * rms(rows["u_m"]))


@pytest.mark.parametrize(("predictor", "printed_cm"), [("joint", 2.42), ("per-axis", 2.57)])
def test_the_papers_networks_do_as_well_as_it_says(predictor, printed_cm):
    model, unseen = trained(method="paper"), filmed(HPT, count=150, seed=100)
    assert sorted(model.networks) == ["joint", "x", "y", "z"]
    assert paper_score_cm(model, *unseen, predictor=predictor) == pytest.approx(printed_cm, 0.25)


def test_the_papers_networks_own_up_to_a_sloppier_thrower():
    flights, tracks = filmed(LPT, count=150, seed=100)
    rows = measured(tracks, trained(method="paper"))[sample_numbers(tracks.throw) >= 10]
    errors = errors_m(rows, flights)
    assert rms(errors) > 0.1 and (errors < 3 * rows["u_m"]).mean() > 0.9


def test_the_network_is_not_taught_rounding_errors():
    """In axes that turn with the throw, its sideways speed is zero but for them."""
    throws = split_throws(*filmed(LPT)[1])
    inputs = lessons_from(throws, found(trained(LPT)), turning=True).inputs
    assert np.flatnonzero(np.ptp(inputs, axis=0) < 1e-3).tolist() == [1] and not inputs[:, 1].any()


def test_the_juggling_ball_with_its_int8_network(shared_data, tmp_path):
    save_model(calibrate(split_throws(*real_tracks("juggling_ball", "train"))), tmp_path)
    model, test = load_model(tmp_path), real_tracks("juggling_ball", "test")
    assert model.network("residual", 44, 9).precision == "int8"
    error_cm, u_cm = real_score_cm(measured(test, model), test)
    assert error_cm <= 1.4 and 0.5 <= error_cm / u_cm <= 2


def test_a_boomerang_from_a_sixth_of_its_throws(shared_data):
    """All of them take too long for a test: `make accuracy` has that figure."""
    model = calibrate(split_throws(*real_tracks("boomerang", "train"))[::6])
    test = real_tracks("boomerang", "test")
    error_cm, u_cm = real_score_cm(measured(test, model), test)
    assert error_cm <= 3.5 and 0.5 <= error_cm / u_cm <= 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda k, t, xyz: (k, t, 1000 * xyz), "in metres"),
        (lambda k, t, xyz: (k, 1000 * t, xyz), "t_ms"),
        (lambda k, t, xyz: (k[:100], t[:100], xyz[:100]), "3 or more throws"),
        (lambda k, t, xyz: (k, 0 * t, xyz), "rising times"),
        (lambda k, t, xyz: (k, t, 0 * xyz), "found 0"),
        (lambda k, t, xyz: (k[t < 0.2], t[t < 0.2], xyz[t < 0.2]), "longer than the horizon"),
    ],
)
def test_unusable_throws_are_refused_with_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        calibrate(split_throws(*change(*filmed(LPT)[1])))
