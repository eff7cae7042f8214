"""Predictions against the simulator's truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import gaugelet
import gaugelet_models
from gaugelet import CatchPlane, InputError, ThrowGauge, measure_throw
from gaugelet_sim.throw import demo
from gaugelet_sim.throw.camera import Camera
from gaugelet_sim.throw.flights import THROWERS, Conditions
from tests.support.throws import (
    PAPER_CAMERA,
    continuous,
    demo_model,
    errors_m,
    filmed,
    measured,
    paper_score_cm,
    part,
    places,
    rms,
    sample_numbers,
    trained,
    true_crossings,
)

LPT, CATCH = Conditions("LPT"), CatchPlane((2.45, 0, 0), reach_m=0.3)


def unseen(conditions=LPT, camera=PAPER_CAMERA, frames=50):
    return filmed(conditions, camera, 150, frames, 100)


def test_the_simulated_ball_obeys_the_equation_of_motion():
    flights, _ = filmed(LPT)

    def rates(_, state):
        return [*state[3:], *([0, 0, -9.81] - 0.02 * np.linalg.norm(state[3:]) * state[3:])]

    solved = solve_ivp(rates, (0, 0.8), [0, 0, 0, *flights.launch_m_s[0]], rtol=1e-9)
    np.testing.assert_allclose(flights.at(0, 0.8), solved.y[:3, -1], atol=3e-4)


@pytest.mark.parametrize("tested", THROWERS)
@pytest.mark.parametrize("taught", THROWERS)
def test_ten_throws_meet_the_targets_on_any_thrower(taught, tested):
    target = {"HPT": 2.0, "HPA": 2.5, "LPT": 3.0}[tested] if taught == tested else 3.3
    assert paper_score_cm(trained(Conditions(taught)), *unseen(Conditions(tested))) <= target


@pytest.mark.parametrize("clock_knows", [True, False])
def test_tracking_may_start_late(clock_knows):
    flights, tracks = unseen()
    late = part(tracks, tracks.t_s > 0.145)
    rows = measured(late._replace(t_s=late.t_s - 0.15 * (not clock_knows)), trained(LPT))
    rows["t_s"] = late.t_s
    assert rms(errors_m(rows, flights)[sample_numbers(late.throw) >= 10]) < 0.025


def test_a_launch_from_elsewhere_is_not_pulled_to_the_usual_one():
    flights, tracks = unseen()
    moved = tracks._replace(xyz_m=tracks.xyz_m + np.array([0.1, -0.2, 0.05]))
    rows, late = measured(moved, trained(Conditions("HPT"))), sample_numbers(tracks.throw) >= 10
    truth = flights.at(tracks.throw, tracks.t_s + 0.31) + np.array([0.1, -0.2, 0.05])
    errors = np.linalg.norm(places(rows) - truth, axis=1)
    assert rms(errors[late]) < 0.035 and (errors < 3 * rows["u_m"])[late].mean() > 0.99


@pytest.mark.parametrize(("noise_m", "most_cm"), [(0.01, 5.0), (0.001, 1.7)])
def test_physics_alone_finds_the_noise(noise_m, most_cm):
    assert paper_score_cm(None, *unseen(camera=Camera(noise_m=noise_m)), horizon_s=0.31) < most_cm


@pytest.mark.parametrize(("drag_per_m", "speed_m_s"), [(0.13, 5), (0.13, 10), (0.0, 10)])
def test_physics_alone_owns_up_to_an_unknown_drag(drag_per_m, speed_m_s):
    def rates(_, state):
        return [*state[3:], *([0, 0, -9.81] - drag_per_m * np.linalg.norm(state[3:]) * state[3:])]

    launch = [0, 0, 1, 0.8 * speed_m_s, 0, 0.6 * speed_m_s]
    path = solve_ivp(rates, (0, 1), launch, rtol=1e-9, dense_output=True).sol
    t_s = np.tile(np.arange(70) / 100, 20)
    xyz_m = path(t_s)[:3].T + np.random.default_rng(0).normal(0, 0.001, (len(t_s), 3))
    rows = measure_throw(t_s, xyz_m, throw=np.cumsum(t_s == 0))
    ratios = np.linalg.norm(places(rows) - path(t_s + 0.3)[:3].T, axis=1) / rows["u_m"]
    assert rms(ratios[rows["status"] == "ok"]) < 1.5


@pytest.mark.parametrize("away_m", [30, 1e4, 5e6])
def test_a_throw_far_from_the_learned_launch_is_followed(away_m):
    flights, tracks = filmed(LPT)
    rows = measured(tracks._replace(xyz_m=tracks.xyz_m + away_m), trained(LPT))
    late, truth = tracks.t_s > 0.085, flights.at(tracks.throw, tracks.t_s + 0.31) + away_m
    assert set(rows["status"][late]) == {"ok"}
    assert rms(np.linalg.norm(places(rows) - truth, axis=1)[late]) < 0.035


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("wind_m_s", [1.5, 3])
def test_ten_noisy_throws_in_varying_wind_give_a_true_uncertainty(wind_m_s, seed):
    windy = Conditions("LPT", wind_m_s=wind_m_s)
    flights, tracks = unseen(windy, frames=70)
    rows = measured(tracks, trained(windy, seed=seed))
    errors = errors_m(rows, flights)
    for from_s in (0.1, 0.3, 0.5):
        then = (tracks.t_s >= from_s) & (tracks.t_s < from_s + 0.2)
        assert 0.6 < rms(errors[then]) / rms(rows["u_m"][then]) < 1.5


@pytest.mark.parametrize("horizon_s", [0.03, 0.2])
@pytest.mark.parametrize("with_network", [False, True])
def test_a_wobble_counts_at_every_horizon(with_network, horizon_s):
    flights, tracks = unseen(demo.CONDITIONS, demo.CAMERA)
    filter_only = trained(demo.CONDITIONS, demo.CAMERA, frames=85, with_network=False)
    rows = measured(tracks, demo_model() if with_network else filter_only, horizon_s=horizon_s)
    rows = rows[tracks.t_s > 0.25]
    assert 0.7 < rms(errors_m(rows, flights, horizon_s)) / rms(rows["u_m"]) < 1.3


@pytest.mark.parametrize("with_network", [False, True])
def test_rounding_in_the_input_is_not_amplified(with_network):
    t_s, xyz_m, _ = continuous(demo.CONDITIONS if with_network else LPT, demo.CAMERA, 8)
    nudged_m = np.nextafter(xyz_m, np.random.default_rng(0).choice([-9, 9], xyz_m.shape))
    first, second = (
        measure_throw(*samples, demo_model() if with_network else None, continuous=True)
        for samples in ((t_s, xyz_m), (t_s + 100, nudged_m))
    )
    assert (first["status"] == "ok").sum() > 300
    for name in ("x_m", "y_m", "z_m", "u_m"):
        np.testing.assert_allclose(first[name], second[name], atol=1e-8)


def test_another_axis_may_be_up():
    _, tracks = filmed(LPT)
    turned = measured(tracks._replace(xyz_m=tracks.xyz_m[:, [1, 2, 0]]), None, up="y")
    np.testing.assert_allclose(places(turned), places(measured(tracks, None))[:, [1, 2, 0]])


def test_the_network_helps_and_stands_back_from_strange_throws():
    flights, tracks = unseen(demo.CONDITIONS, demo.CAMERA)
    late = sample_numbers(tracks.throw) >= 10
    ours, plain = (errors_m(measured(tracks, m), flights, 0.3) for m in (demo_model(), None))
    assert rms(ours[late]) < min(0.015, rms(plain[late]) / 3)

    t_s = np.arange(50) / 100
    fast = np.outer(t_s, [12, 0, 1]) + np.outer(t_s**2, [0, 0, -4.905]) + 1
    rows = measure_throw(t_s, fast, demo_model())
    assert set(rows["reason"][10:]) == {"unlike the training throws"}
    assert (np.linalg.norm(places(rows)[10:20] - fast[40:], axis=1) < 2 * rows["u_m"][10:20]).all()


@pytest.mark.parametrize("kind", ["none", "filter", "network", "paper", "continuous"])
@settings(max_examples=15)
@given(cut=st.integers(1, 149), seed=st.integers(0, 99))
def test_later_samples_never_change_an_earlier_prediction(kind, cut, seed):
    _, tracks = filmed(LPT, Camera(faults=("strays", "dropouts", "swaps")), 3)
    models = {"filter": trained(LPT), "network": demo_model(), "paper": trained(method="paper")}
    options = {"catch": None if kind == "paper" else CATCH, "continuous": kind == "continuous"}
    other = tracks.xyz_m.copy()
    other[cut:] += np.random.default_rng(seed).normal(0, 0.3, other[cut:].shape)
    first, second = (
        ThrowGauge(models.get(kind), **options).push(tracks.t_s, xyz_m, starts=tracks.t_s == 0)
        for xyz_m in (tracks.xyz_m, other)
    )
    assert first[:cut].tobytes() == second[:cut].tobytes()


@pytest.mark.parametrize("sample", [10, 25, 45, 50])
@pytest.mark.parametrize("with_network", [False, True])
def test_the_crossing_and_its_uncertainties_are_true(sample, with_network):
    flights, tracks = unseen(demo.CONDITIONS, demo.CAMERA) if with_network else unseen()
    rows = measured(tracks, demo_model() if with_network else trained(LPT), catch=CATCH)
    rows, truth = rows[sample_numbers(tracks.throw) == sample], true_crossings(flights)
    velocity = np.column_stack([rows[f"catch_v{axis}_m_s"] for axis in "xyz"])
    point = np.linalg.norm(places(rows, "catch_") - truth[:, 1:4], axis=1)
    assert 0.5 < rms(rows["catch_t_s"] - truth[:, 0]) / rms(rows["u_catch_t_s"]) < 1.5
    assert 0.5 < rms(point) / rms(rows["u_catch_m"]) < 1.3 and rms(point) < 0.9 / min(sample, 40)
    centres = unseen(replace(demo.CONDITIONS, wobble_m=0))[0] if with_network else flights
    off_m_s = np.linalg.norm(velocity - true_crossings(centres)[:, 4:], axis=1)
    assert 0.3 < rms(off_m_s) / rms(rows["u_catch_m_s"]) < 1.5
    reachable = np.linalg.norm(truth[:, 1:4] - CATCH.point_m, axis=1) <= CATCH.reach_m
    assert (rows["verdict"] == "pass").any() and (rows["verdict"] == "fail").any()
    assert np.mean(rows["verdict"] == np.where(reachable, "fail", "pass")) < 0.015


@pytest.mark.parametrize("normal", [(1, 0, 0), (-2, 0, 0)])
def test_an_upright_plane_is_crossed_from_either_side_and_the_crossing_stands(normal):
    flights, tracks = filmed(LPT)
    rows = measured(tracks, trained(LPT), catch=CatchPlane(np.array([1, 0, 0]), normal))
    last = rows[tracks.t_s > 0.485]
    assert (last["catch_t_s"] < 0.45).all()
    np.testing.assert_allclose(flights.at(last["throw"], last["catch_t_s"])[:, 0], 1, atol=0.015)


def test_a_plane_that_is_never_reached_fails_with_no_crossing():
    _, tracks = filmed(LPT)
    rows = measured(tracks, trained(LPT), catch=CatchPlane((2, 0, 1.5)))[tracks.t_s > 0.2]
    assert np.isnan(rows["catch_t_s"]).all() and set(rows["verdict"]) == {"fail"}


def test_any_kind_of_array_is_taken_and_each_call_starts_afresh():
    one = part(filmed(LPT)[1], slice(50))
    expected = measure_throw(one.t_s, one.xyz_m, trained(LPT))
    for t_s, xyz_m in [
        (one.t_s.tolist(), one.xyz_m.tolist()),
        (pd.Series(one.t_s), pd.DataFrame(one.xyz_m)),
        (one.t_s.astype(np.float32), np.asfortranarray(one.xyz_m, np.float32)),
    ]:
        found = measure_throw(t_s, xyz_m, trained(LPT))
        np.testing.assert_allclose(places(found), places(expected), atol=1e-5)
        assert found[["throw", "status"]].tolist() == expected[["throw", "status"]].tolist()
    assert len(measure_throw([], np.empty((0, 3)))) == 0


def test_throws_may_be_interleaved_or_told_by_their_clocks():
    _, tracks = filmed(LPT)
    expected, order = measured(tracks, trained(LPT)), np.argsort(tracks.t_s, kind="stable")
    assert measured(part(tracks, order), trained(LPT)).tobytes() == expected[order].tobytes()
    unlabelled, late = measure_throw(tracks.t_s, tracks.xyz_m, trained(LPT)), tracks.t_s > 0.015
    np.testing.assert_allclose(places(unlabelled)[late], places(expected)[late], atol=1e-9)
    assert (unlabelled["throw"] == tracks.throw + 1)[late].all()


def test_a_snapshot_of_another_set_up_is_not_taken():
    assert not ThrowGauge(catch=CATCH).restore(ThrowGauge(catch=CatchPlane((0, 0, 0))).snapshot())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: measure_throw([0, 1], [[0, 0, 0]]), "a row of x, y and z for each t_s"),
        (lambda: measure_throw([0], [[0, 0, 0]], horizon_s=300), "at most 2 s"),
        (lambda: measure_throw([0], [[0, 0, 0]], up="w"), "up must be"),
        (lambda: measure_throw([0], [[0, 0, 0]], throw=[1, 2]), "a label for each"),
        (lambda: ThrowGauge(trained(), up="y"), "trained with z up"),
        (lambda: ThrowGauge(gaugelet.load_model(gaugelet_models.folder("arm"))), "for the arm"),
        (lambda: ThrowGauge(trained(method="paper"), catch=CATCH), "no catch plane"),
        (lambda: ThrowGauge(trained(method="paper"), horizon_s=0.1), "0.31 s ahead and no other"),
        (lambda: CatchPlane((0, 0, 0), (0, 0, 0)), "not all zero"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
