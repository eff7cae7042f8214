"""The fit of a whole file, against made-up truth, SciPy and SpatialAnalyzer."""

import numpy as np
import pandas as pd
import pytest

from gaugelet import InputError, Instrument, TrackerGauge, TrackerSettings, measure_tracker
from tests.conftest import require
from tests.support.surveys import AT960, Field, at960_misses, scipy_fit, xyz_of


def normalized_errors(fields, **settings):
    pairs = [(field, field.rows(**settings)) for field in fields]
    return np.array([field.errors_mm(rows) / rows["u_mm"] for field, rows in pairs])


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("both", [True, False])
def test_two_real_stations_agree_with_spatial_analyzer(both):
    require(AT960.is_dir(), "the reference data in ../shared/data")
    shift_um, turn_arcsec = at960_misses(reference_is_station=both)
    assert shift_um < 3 and turn_arcsec < 0.5


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_fit_is_the_weighted_least_squares_one(method):
    field = Field(1)
    measured = field.measured()
    rotation, position = scipy_fit(measured[:8], field.reference)
    expected = rotation.apply(measured) + position
    rows = field.rows(measured, method=method)
    np.testing.assert_allclose(xyz_of(rows), expected, rtol=0, atol=2e-5)
    residuals = np.linalg.norm(expected[:8] - field.reference, axis=1)
    np.testing.assert_allclose(rows["residual_mm"][:8], residuals, atol=2e-5)
    assert np.isnan(rows["residual_mm"][8:]).all() and set(rows["status"]) == {"ok"}


@pytest.mark.parametrize(
    ("references", "error_mm", "stated_um"), [(3, 0, 0), (8, 0, 0), (8, 0.05, 50)]
)
def test_u_is_the_rms_error_of_references_and_targets(references, error_mm, stated_um):
    fields = [Field(seed, references, reference_error_mm=error_mm) for seed in range(100)]
    errors = normalized_errors(fields, reference_error_um=stated_um)
    assert 0.88 < rms(errors[:, :references]) < 1.15 and 0.88 < rms(errors[:, references:]) < 1.15


def test_u_allows_for_unstated_scatter_being_the_references_or_the_instruments():
    theirs = normalized_errors(Field(seed, reference_error_mm=0.05) for seed in range(60))
    better = Instrument(range_error_um=2.5, range_error_um_per_m=0.1, angle_error_arcsec=0.25)
    its = normalized_errors((Field(seed) for seed in range(60)), instrument=better)
    assert 0.65 < rms(theirs[:, 8:]) < 1 < rms(its[:, 8:]) < 1.5


@pytest.mark.parametrize("again", [1, 3, 8])
def test_references_measured_again_after_a_knock_are_not_averaged_into_an_ok(again):
    for seed in range(10):
        field = Field(seed)
        before = field.measured(slice(13))
        field.knock(0.5, 0)
        order = np.r_[:18, :again]
        measured = np.r_[before, field.measured(order[13:])]
        rows = measure_tracker(field.names[order], measured, field.names[:8], field.reference)
        assert set(rows["reason"][8:18]) == {"reference or station moved"}
        assert (field.errors_mm(rows, order) < 2 * rows["u_mm"]).all()


@pytest.mark.parametrize("bump_mm", [0, 2])
def test_a_second_round_vouches_for_the_station(bump_mm):
    field, order = Field(0), np.r_[:18, :8]
    first = field.measured()
    field.bump(2, bump_mm)
    measured = np.r_[first, field.measured(slice(8))]
    rows = measure_tracker(field.names[order], measured, field.names[:8], field.reference)
    assert set(rows["name"][rows["status"] != "ok"]) == ({"R2"} if bump_mm else set())


def test_a_left_handed_frame_is_not_ok_with_references_on_the_floor():
    points = Field(3).measured()
    points[:8, 2] = -1500
    for axes, status in (([0, 1, 2], "ok"), ([1, 0, 2], "degraded")):
        rows = measure_tracker(range(18), points, range(8), points[:8, axes])
        assert set(rows["status"]) == {status}


def test_an_instrument_may_hang_upside_down_among_references_at_several_heights():
    points = Field(3).measured()
    rows = measure_tracker(range(18), points, range(8), points[:8] * [1, -1, -1])
    assert set(rows["status"]) == {"ok"}


def test_points_measured_in_a_survey_grid_are_not_called_collinear():
    field = Field(0)
    with pytest.raises(InputError, match="500 km from the origin"):
        field.rows(field.measured() + np.array([5e8, 0, 0]))


@pytest.mark.parametrize("error_mm", [0, 0.03, 0.3])
def test_sound_references_are_not_accused(error_mm):
    rows = [Field(seed, reference_error_mm=error_mm).rows() for seed in range(60)]
    assert sum((each["reason"] == "reference moved").sum() for each in rows) <= 1


@pytest.mark.parametrize(
    ("references", "bumps_mm"), [(5, [1]), (8, [0.4]), (8, [0.5, 3000]), (14, [0.5, 1, 2, 50])]
)
def test_bumped_references_are_named_and_left_out(references, bumps_mm):
    for seed in range(10):
        field = Field(seed, references)
        for number, size in enumerate(bumps_mm):
            field.bump(number, size)
        rows = field.rows()
        assert list(rows["name"][rows["status"] != "ok"]) == list(field.names[: len(bumps_mm)])
        assert set(rows["reason"][: len(bumps_mm)]) == {"reference moved"}
        np.testing.assert_allclose(rows["residual_mm"][: len(bumps_mm)], bumps_mm, atol=0.2)
        assert (field.errors_mm(rows) < 3.5 * rows["u_mm"]).all()


def test_a_bump_that_cannot_be_placed_accuses_none_and_widens_u():
    square = np.array([[3, 3, -1], [3, -3, -1], [-3, -3, -1], [-3, 3, -1], [1, 2, 1]]) * 1e3
    seen = square + np.outer([2, 0, 0, 0, 0], [0, 0, 1])
    rows = measure_tracker(list("abcde"), seen, list("abcd"), square[:4])
    assert set(rows["reason"]) == {"references disagree"}
    assert np.linalg.norm(xyz_of(rows)[4] - square[4]) < 2 * rows["u_mm"][4]


def test_three_references_are_said_to_be_unchecked():
    assert set(Field(0, 3).rows()["reason"]) == {"references unchecked"}


def test_temperature():
    field = Field(2)
    warm = field.measured(scale=1 + 23e-6 * 6)
    for settings in ({"fit_scale": True}, {"temperature_c": 26, "expansion_ppm_per_k": 23}):
        rows = field.rows(warm, **settings)
        assert set(rows["status"]) == {"ok"} and field.errors_mm(rows).max() < 0.15
    rows = field.rows(warm)
    assert set(rows["reason"]) == {"scale differs"}
    assert (field.errors_mm(rows) < 2 * rows["u_mm"]).all()


def test_coplanar_references_never_give_a_mirrored_fit():
    assert normalized_errors(Field(seed, 4, flat=True) for seed in range(50)).max() < 4


@pytest.mark.parametrize("off_the_floor", [1, 6])
def test_a_left_handed_frame_is_named_and_not_taken_for_bumps(off_the_floor):
    points = Field(3).measured()[:8]
    points[off_the_floor:, 2] = -1500
    with pytest.raises(InputError, match="mirror image"):
        measure_tracker(range(8), points[:, [1, 0, 2]], range(8), points)


def test_collinear_references_are_refused():
    line = np.outer([1, 2, 3, 5], [1000.0, 300, 20]) + Field(0).random.normal(0, 0.02, (4, 3))
    with pytest.raises(InputError, match="one line"):
        measure_tracker(range(4), line, range(4), line)
    with pytest.raises(InputError, match="4 measured references lie in one line"):
        measure_tracker(range(4), line, range(5), np.r_[line, [[0, 4000, 0]]])


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("fit_scale", [False, True])
@pytest.mark.parametrize("scale", [1e-3, 1 / 25.4, 1e3])
def test_another_unit_is_refused(scale, fit_scale, method):
    field = Field(4)
    with pytest.raises(InputError, match="check the units"):
        field.rows(field.measured() * scale, fit_scale=fit_scale, method=method)


def test_shuffled_names_are_refused():
    field = Field(4)
    with pytest.raises(InputError, match="check the units and the names"):
        field.rows(np.roll(field.measured(), 1, axis=0))


def test_a_survey_grid_far_from_its_origin_changes_nothing():
    field = Field(6)
    measured, offset = field.measured(), np.array([5e8, 6e9, 1e5])
    near = field.rows(measured)
    field.reference += offset
    far = field.rows(measured)
    np.testing.assert_allclose(xyz_of(far) - offset, xyz_of(near), rtol=0, atol=1e-4)
    np.testing.assert_allclose(far["u_mm"], near["u_mm"], rtol=1e-3)


def test_missing_readings_are_invalid_and_spoil_nothing():
    field = Field(7)
    measured = field.measured()
    measured[[0, 1, 9, 10], :] = [[0] * 3, [np.nan, 1, 2], [np.inf, 0, 0], [1e200, 0, 0]]
    rows = field.rows(measured)
    assert list(np.flatnonzero(rows["status"] != "ok")) == [0, 1, 9, 10]
    assert np.isnan(rows["u_mm"][[0, 1, 9, 10]]).all() and np.nanmax(field.errors_mm(rows)) < 0.2


def test_two_faces_are_averaged_and_names_match_in_any_case():
    field = Field(8)
    one = field.measured()
    names = [*field.names, *(f" {name.lower()}" for name in field.names[:8])]
    error = np.r_[np.full((8, 3), 0.3), np.zeros((10, 3))]
    rows = measure_tracker(names, np.r_[one + error, (one - error)[:8]], names[:8], field.reference)
    np.testing.assert_allclose(xyz_of(rows)[8:18], xyz_of(field.rows(one))[8:], atol=1e-6)


def test_a_target_whose_name_differs_from_a_references_in_case_alone():
    field = Field(8)
    field.names[9] = "r2"
    rows = field.rows()
    assert set(rows["status"]) == {"ok"} and np.isnan(rows["residual_mm"][9])


def test_lists_integers_float32_and_frames_are_accepted():
    corners = [[1000, 0, 0], [0, 2000, 0], [0, 0, 3000], [-4000, 0, 5]]
    for form in (list, np.asfortranarray, np.float32, pd.DataFrame):
        rows = measure_tracker(
            pd.Series([1, 2, 3, 4]), form(corners), ["1", "2", "3", "4"], form(corners)
        )
        np.testing.assert_allclose(xyz_of(rows), corners, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TrackerGauge("aab", np.eye(3)), "1 names for 3"),
        (lambda: TrackerGauge(list("aab"), np.eye(3)), "'a' is given at two"),
        (lambda: TrackerGauge(list("ab"), np.eye(3)[:2]), "3 to 1000"),
        (lambda: TrackerGauge(list("abc"), np.full((3, 3), np.nan)), "usable coordinate"),
        (lambda: TrackerGauge(list("abc"), np.eye(3)).push(np.eye(2)), "shaped"),
        (lambda: TrackerGauge(list("abc"), np.eye(3)).push(np.eye(3), after_gap=[True]), "1 flags"),
        (lambda: measure_tracker(list("xyz"), np.eye(3), list("abc"), np.eye(3)), "names agree"),
        (lambda: TrackerSettings(temperature_c=25), "go together"),
        (lambda: Instrument(angle_error_arcsec=np.nan), "angle_error_arcsec"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()
