"""Lost, stray and swapped markers, bad clocks, impacts, releases and landings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaugelet import CatchPlane, Reason, Status, ThrowGauge, measure_throw
from gaugelet.gauges.throw.log import ThrowLog
from gaugelet_sim.throw import demo, stream
from gaugelet_sim.throw.camera import Camera
from gaugelet_sim.throw.flights import Conditions
from tests.support.throws import (
    continuous,
    demo_model,
    errors_m,
    filmed,
    measured,
    part,
    places,
    rms,
    sample_numbers,
    trained,
    true_crossings,
)

LPT, CATCH = Conditions("LPT"), CatchPlane((2.45, 0, 0), reach_m=0.3)


@pytest.fixture(params=["trained", "physics"])
def model(request):
    return trained(LPT) if request.param == "trained" else None


def assert_a_gap_not_a_position(model, tracks, damaged_m, struck, reason):
    """The rows keep a value, and the others are as if those frames had never been sent."""
    rows = measured(tracks._replace(xyz_m=damaged_m), model, horizon_s=0.31)
    without = measured(part(tracks, ~struck), model, horizon_s=0.31)
    np.testing.assert_allclose(places(rows)[~struck], places(without), atol=1e-9)
    assert set(rows[["status", "reason"]][struck].tolist()) == {("degraded", reason)}
    assert (errors_m(rows, filmed(LPT)[0]) < 3 * rows["u_m"])[struck].all()


@pytest.mark.parametrize("lost", [0.0, np.nan, np.inf, 9e99])
def test_a_lost_marker_is_a_gap(model, lost):
    _, tracks = filmed(LPT)
    struck = np.isin(sample_numbers(tracks.throw), [4, 12, 13, 14, 15, 30])
    damaged = np.where(struck[:, None], lost, tracks.xyz_m)
    assert_a_gap_not_a_position(model, tracks, damaged, struck, "marker lost")


def test_a_frozen_marker_is_a_gap(model):
    _, tracks = filmed(LPT)
    numbers, damaged = sample_numbers(tracks.throw), tracks.xyz_m.copy()
    struck = (numbers > 20) & (numbers <= 26)
    damaged[struck] = np.repeat(damaged[numbers == 20], 6, axis=0)
    assert_a_gap_not_a_position(model, tracks, damaged, struck, "marker lost")


@pytest.mark.parametrize("frames", [1, 4, 20])
@pytest.mark.parametrize("other", ["lying", "flying alongside"])
def test_two_swapped_markers_are_a_gap(model, other, frames):
    _, tracks = filmed(LPT)
    numbers = sample_numbers(tracks.throw)
    struck = (numbers > 15) & (numbers <= 15 + frames)
    noise = np.random.default_rng(0).normal(0, 0.01, tracks.xyz_m.shape)
    second = noise + (1.0 if other == "lying" else tracks.xyz_m + np.array([0.1, 0.25, 0]))
    damaged = np.where(struck[:, None], second, tracks.xyz_m)
    assert_a_gap_not_a_position(model, tracks, damaged, struck, "stray marker")


@pytest.mark.parametrize("fault", ["lost-frames", "jitter", "strays", "dropouts"])
def test_rows_from_the_tenth_on_keep_a_true_value(model, fault):
    flights, tracks = filmed(LPT, Camera(faults=(fault,)), 100, 60, 3)
    rows = measured(tracks, model, horizon_s=0.31)[late := sample_numbers(tracks.throw) >= 10]
    errors = errors_m(rows, flights)
    assert rms(errors) < (0.02 if model else 0.04) and (errors < 3 * rows["u_m"]).all()
    if fault == "lost-frames":  # half of them
        after_gap = (np.diff(tracks.t_s, prepend=0) > 0.015)[late]
        assert (rows["reason"] == "frames lost")[after_gap].mean() > 0.9
        assert set(rows["status"][~after_gap]) == {"ok"}


def test_a_track_that_starts_on_the_wrong_marker_is_given_up(model):
    flights, tracks = filmed(LPT)
    numbers = sample_numbers(tracks.throw)
    lying = np.random.default_rng(0).normal(1, 0.01, tracks.xyz_m.shape)
    damaged = np.where(numbers[:, None] <= 6, lying, tracks.xyz_m)
    rows = measured(tracks._replace(xyz_m=damaged), model, horizon_s=0.31)
    assert "ok" not in rows["status"][numbers <= 8]
    assert rms(errors_m(rows, flights)[numbers > 20]) < 0.04


@pytest.mark.parametrize(
    ("t_s", "reason"),
    [
        (np.nan, "no usable time"),
        (0.0, "no usable time"),
        (1e6, "track lost"),
        (0.19, "time out of order"),
        (0.17, "time out of order"),
    ],
)
def test_one_bad_time_spoils_one_row(t_s, reason):
    one = part(filmed(LPT)[1], slice(50))
    rows = measure_throw(np.where(np.arange(50) == 20, t_s, one.t_s), one.xyz_m, trained(LPT))
    without = measure_throw(np.delete(one.t_s, 20), np.delete(one.xyz_m, 20, 0), trained(LPT))
    assert rows["reason"][20] == reason
    np.testing.assert_allclose(places(rows)[21:], places(without)[20:])


def test_an_impact_that_no_model_knows_of_is_followed():
    flights, tracks = filmed(Conditions("LPT", floor_m=-0.2), Camera(noise_m=0.001), 10, 105)
    rows = measured(tracks, None, horizon_s=0.05)
    assert rms(errors_m(rows, flights, 0.05)[tracks.t_s > 0.99]) < 0.01


@pytest.mark.parametrize("noise_m", [0.01, 0.0005])
def test_an_object_that_has_landed_is_not_said_to_fall(model, noise_m):
    t_s, xyz_m, flights = continuous(LPT, Camera(noise_m=noise_m), 1)
    flight = (t_s >= stream.RELEASE_S) & (t_s < 1.8)
    rows = measure_throw(t_s[flight] - stream.RELEASE_S, xyz_m[flight], model)
    landed = rows["t_s"] > true_crossings(flights, -0.3)[0, 0] + 0.02
    assert landed.sum() > 30 and set(rows["status"][landed]) == {"degraded"}


@pytest.mark.parametrize("xyz_m", [np.ones(3), np.array([0, 9.81 / 2, 0])])
def test_what_does_not_fall_is_not_ok(xyz_m):
    t_s = np.arange(60) / 100
    path = np.outer(t_s**2 if xyz_m[0] == 0 else 1 + 0 * t_s, xyz_m)
    rows = measure_throw(t_s, path + np.random.default_rng(0).normal(1, 0.001, path.shape))
    assert set(rows["reason"][25:]) == {"unlike free flight"}


def test_the_wrong_axis_up_is_told_by_the_tenth_row(model):
    _, tracks = filmed(LPT, Camera(noise_m=0.0003))
    rows = measured(tracks._replace(xyz_m=tracks.xyz_m[:, [0, 2, 1]]), model)
    assert "ok" not in rows["status"][sample_numbers(tracks.throw) >= 10]


@pytest.mark.parametrize("noise_m", [0.01, 0.0005])
@pytest.mark.parametrize("faults", [(), ("dropouts", "strays", "jitter")])
def test_releases_and_landings_are_found_in_a_stream(model, noise_m, faults):
    t_s, xyz_m, flights = continuous(LPT, Camera(noise_m=noise_m, faults=faults), 16)
    gauge = ThrowGauge(model, catch=CATCH, continuous=True)
    log, rows = ThrowLog(gauge), gauge.push(t_s, xyz_m)
    for block in np.array_split(rows, 97):
        log.add(block)
    throws, since_s = log.take(), t_s % stream.CYCLE_S - stream.RELEASE_S
    assert throws["throw"].tolist() == list(range(1, 17))
    releases_s = stream.RELEASE_S + stream.CYCLE_S * np.arange(16)
    assert np.median(abs(throws["release_t_s"] - releases_s)) < 0.02
    landings_s = true_crossings(flights, -0.3)[:, 0]
    np.testing.assert_allclose(throws["landing_t_s"] - releases_s, landings_s, atol=0.05)
    idle = (since_s < 0) | (since_s > landings_s[(t_s // stream.CYCLE_S).astype(int)] + 0.12)
    assert set(rows["reason"][idle]) == {Reason.NOT_IN_FLIGHT} and np.isnan(rows["x_m"][idle]).all()
    truth = true_crossings(flights)[:, 1:4]
    np.testing.assert_allclose(places(throws, "catch_"), truth, atol=0.03)
    beyond = np.linalg.norm(truth - CATCH.point_m, axis=1) - CATCH.reach_m
    assert not throws["caught"][beyond > 0.03].any() and (beyond > 0.03).any()
    assert throws["caught"][beyond < 0].mean() > 0.75


@pytest.mark.parametrize("gap_s", [0.1, 0.2, 0.35])
def test_a_release_hidden_by_a_gap_gives_no_wrong_ok(gap_s):
    t_s, xyz_m, _ = continuous(demo.CONDITIONS, demo.CAMERA, 100)
    cycle, since_s = (t_s // stream.CYCLE_S).astype(int), t_s % stream.CYCLE_S - stream.RELEASE_S
    from_s = np.random.default_rng(1).uniform(-0.12, 0.1, 101)[cycle]
    seen = (since_s < from_s) | (since_s > from_s + gap_s)
    rows = ThrowGauge(demo_model(), continuous=True).push(t_s[seen], xyz_m[seen])
    later = np.column_stack([np.interp(rows["t_s"] + 0.3, t_s, axis) for axis in xyz_m.T])
    judged = (rows["status"] == Status.OK) & (later[:, 2] > 0.03)
    assert rows["throw"].max() > 90
    assert (np.linalg.norm(places(rows) - later, axis=1) < 5 * rows["u_m"])[judged].all()


def test_an_object_carried_about_is_never_in_flight():
    t_s = np.arange(6000) / 100
    path = 0.2 * np.sin(np.outer(t_s, [3.1, 2.3, 4.0])) + 1
    noisy = path + np.random.default_rng(0).normal(0, 0.003, path.shape)
    assert not ThrowGauge(continuous=True).push(t_s, noisy)["throw"].any()


_ODD = st.sampled_from([0.0, np.nan, np.inf, -1e300, 1e-300, 1e6, -1.0, 0.2, 0.21, 3.0])


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 3), _ODD)),
    st.booleans(),
    st.sampled_from(["filter", "network", "paper"]),
)
def test_whatever_the_input_a_row_is_finite_or_invalid(damage, streaming, kind):
    tracks = part(filmed(LPT)[1], slice(100))
    table = np.column_stack([tracks.t_s, tracks.xyz_m])
    for row, column, value in damage:
        table[row, column] = value
    model = {"filter": trained(LPT), "network": demo_model(), "paper": trained(method="paper")}
    gauge = ThrowGauge(model[kind], catch=None if kind == "paper" else CATCH, continuous=streaming)
    rows = gauge.push(table[:, 0], table[:, 1:])
    finite = np.isfinite(places(rows)).all(axis=1) & (rows["u_m"] > 0)
    assert (finite == (rows["status"] != Status.INVALID)).all()
