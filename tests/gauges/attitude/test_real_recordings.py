import numpy as np
import pytest

from tests.support.attitudes import TARGETS, measured, real, score, with_wrong_fixes

pytestmark = [pytest.mark.usefixtures("shared_data"), pytest.mark.parametrize("name", TARGETS)]


@pytest.mark.parametrize("smooth", [False, True])
def test_error_and_uncertainty(name, smooth):
    rows = measured(real(name), smooth)
    error, ratio = score(rows, real(name))
    assert error <= TARGETS[name][smooth] and 0.5 <= ratio <= 2
    assert (rows["status"][1000:] == "ok").mean() > 0.95


@pytest.mark.parametrize("smooth", [False, True])
def test_wrong_fixes_cost_little(name, smooth):
    clean = score(measured(real(name), smooth), real(name))[0]
    errors = [
        score(measured(with_wrong_fixes(real(name), s), smooth), real(name))[0] for s in range(5)
    ]
    assert np.mean(errors) <= 1.1 * clean


def test_a_wrong_fix_costs_no_more_than_a_missing_one(name):
    recording = real(name)
    for at in range(15, 85):
        wrong, missing = recording.fix_q.copy(), recording.fix_q.copy()
        wrong[at], missing[at] = np.roll(wrong[at], 1), np.nan
        errors = [
            score(measured(recording._replace(fix_q=q)), recording)[0] for q in (wrong, missing)
        ]
        assert errors[0] < 1.05 * errors[1], at


def test_an_uncalibrated_gyro_with_a_wrong_clock_is_learned(name):
    recording = real(name)
    gain = [[1.02, 0.03, -0.01], [-0.02, 0.985, 0.02], [0.015, -0.03, 1.01]]
    rough = recording._replace(gyro_rad_s=np.roll(recording.gyro_rad_s, -4, axis=0) @ gain + 0.02)
    learned = (recording.t_s > 30) & (recording.t_s < 89)
    rough = rough._replace(truth=np.where(learned[:, None], recording.truth, np.nan))
    assert score(measured(rough), rough)[0] < 1.3 * TARGETS[name][0]
