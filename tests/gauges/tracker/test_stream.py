"""Orienting, recognizing references and noticing drift, point by point."""

import numpy as np
import pytest

from gaugelet import Reason, Status, TrackerGauge
from tests.support.surveys import Field

REFERENCES, TARGETS = np.arange(8), np.arange(8, 18)


def shoot(gauge, field, which, named=True, **scale):
    return gauge.push(field.measured(which, **scale), field.names[which] if named else None)


def oriented(seed=0, **settings):
    field = Field(seed)
    gauge = field.gauge(**settings)
    shoot(gauge, field, REFERENCES)
    gauge.take_events()
    return field, gauge


def assert_true_and_ok(gauge, field):
    rows = shoot(gauge, field, TARGETS)
    assert (rows["status"] == Status.OK).all() and rows["u_mm"].max() < 0.2
    assert (field.errors_mm(rows, TARGETS) < 3.5 * rows["u_mm"]).all()


def test_a_stream_reaches_the_fit_of_the_whole_file():
    field = Field(0)
    measured = field.measured()
    rows = field.gauge().push(measured, field.names)
    expected = [Reason.NOT_ORIENTED] * 2 + [Reason.REFERENCES_UNCHECKED, Reason.NONE]
    assert rows["reason"][:4].tolist() == expected and np.isnan(rows["x_mm"][:2]).all()
    for column in ("x_mm", "u_mm"):
        np.testing.assert_allclose(rows[column][7:], field.rows(measured)[column][7:], atol=1e-9)


def test_any_four_unnamed_references_orient_it_and_the_rest_are_recognized():
    field, order = Field(1), [12, 9, 6, 6, 2, 7, 0, 10, 3, 5]
    gauge = field.gauge()
    rows = shoot(gauge, field, order, named=False)
    assert rows["reference"].tolist() == [-1] * 6 + [0, -1, 3, 5]
    assert gauge.registration.used.sum() == 6
    assert_true_and_ok(gauge, field)


def test_a_symmetric_pattern_waits_for_a_point_that_decides():
    known = np.array([[3, 2, -1], [3, -2, -1], [-3, -2, -1], [-3, 2, -1], [1, 5, 1]]) * 1e3
    rows = TrackerGauge(range(5), known).push(known)
    assert rows["status"].tolist() == [Status.INVALID] * 4 + [Status.OK]
    assert rows["reference"][4] == 4


@pytest.mark.parametrize("named", [True, False])
def test_a_bumped_reference_casts_doubt_until_another_is_in_its_place(named):
    field, gauge = oriented()
    field.bump(2, 1.0)
    rows = shoot(gauge, field, [2, 9, 3, 10, 2], named)
    doubt = Reason.REFERENCE_OR_STATION_MOVED
    assert rows["reason"].tolist() == [doubt, doubt, 0, 0, Reason.REFERENCE_MOVED]
    assert gauge.take_events()[["event", "left_out"]][0].item() == ("reference moved", "R2")
    assert_true_and_ok(gauge, field)
    field.truth[2] = field.reference[2]
    assert shoot(gauge, field, [2], named)["status"] == Status.OK and not gauge.left_out


@pytest.mark.parametrize("bumped", range(4))
def test_a_reference_bumped_before_the_first_round_is_found(bumped):
    field = Field(2)
    field.bump(bumped, 2.0)
    gauge = field.gauge()
    shoot(gauge, field, np.arange(8))
    assert gauge.left_out == [f"R{bumped}"]
    assert_true_and_ok(gauge, field)


@pytest.mark.parametrize(
    ("shift_mm", "turn_arcsec", "named"),
    [(0.5, 20, True), (0.5, 20, False), (900, 90_000, True), (900, 90_000, False)],
)
def test_a_station_that_moved_is_reported_and_oriented_again(shift_mm, turn_arcsec, named):
    field, gauge = oriented()
    field.knock(shift_mm, turn_arcsec)
    shoot(gauge, field, REFERENCES, named)
    events = gauge.take_events()
    assert events["event"].tolist().count("station moved") == 1 and not gauge.left_out
    assert abs(events["drift_mm"][-1] - shift_mm) < 3 * events["u_drift_mm"][-1] < 0.2
    assert abs(events["drift_arcsec"][-1] - turn_arcsec) < 3 * events["u_drift_arcsec"][-1] < 8
    assert_true_and_ok(gauge, field)


def test_points_after_a_knock_are_doubted_by_as_much():
    field, gauge = oriented()
    field.knock(2, 0)
    rows = shoot(gauge, field, [0, 9, 10])
    assert (rows["status"] == Status.DEGRADED).all()
    np.testing.assert_allclose(rows["u_mm"], field.errors_mm(rows, [0, 9, 10]), rtol=0.1)


def test_slow_drift_does_not_creep_in():
    (field, gauge), errors = oriented(3), []
    for _ in range(25):
        field.knock(0.01, 0.2)
        shoot(gauge, field, REFERENCES)
        rows = shoot(gauge, field, TARGETS)
        errors.append(field.errors_mm(rows, TARGETS) / rows["u_mm"])
    assert "station moved" in gauge.take_events()["event"]
    assert np.sqrt(np.mean(np.square(errors))) < 1.5


def test_a_fitted_scale_follows_the_temperature():
    field, gauge = oriented(fit_scale=True)
    shoot(gauge, field, REFERENCES, scale=1.0001)
    assert gauge.take_events()["scale_ppm"][-1] == pytest.approx(-100, abs=4)


def test_a_steady_station_raises_no_alarm():
    field, gauge = oriented(4)
    rows = shoot(gauge, field, np.tile(np.arange(18), 25), named=False)
    assert (rows["status"] == Status.OK).all() and set(gauge.take_events()["event"]) == {"checked"}


def test_a_point_that_the_instrument_warns_of_stays_out_of_the_fit():
    field = Field(0)
    gauge = field.gauge()
    rows = gauge.push(field.measured(), field.names, warned=np.arange(18) == 6)
    assert rows["reason"][6] == Reason.INSTRUMENT_WARNING and gauge.registration.used.sum() == 7


def test_recognition_can_be_switched_off():
    field, gauge = oriented(recognize_within_mm=0)
    assert (shoot(gauge, field, REFERENCES, named=False)["reference"] == -1).all()
