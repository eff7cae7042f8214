import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gaugelet import AttitudeGauge, InputError, measure_attitude, with_text
from tests.support.attitudes import errors_deg, measured, quaternions, rms, rotation, score, waved

WAVED = waved(seconds=60)
both_ways = pytest.mark.parametrize("smooth", [False, True])


def in_world(turn_deg, q):
    return (Rotation.from_rotvec(turn_deg, degrees=True) * rotation(q)).as_quat(scalar_first=True)


def assert_honest(rows, truth):
    errors, valued = errors_deg(rows, truth), rows["status"] != "invalid"
    assert np.isfinite(errors[valued]).all() and np.isnan(rows["qw"][~valued]).all()
    assert (errors < 4 * rows["u_deg"])[rows["status"] == "ok"].all()


def test_bias_gain_and_clock_offset_are_learned():
    gain = np.array([[1.01, 0.004, 0], [-0.006, 0.992, 0.003], [0.005, 0, 1]])
    gauge = AttitudeGauge()
    gauge.add_fixes(WAVED.fix_s + 0.03, WAVED.fix_q)
    gauge.push(WAVED.t_s, WAVED.gyro_rad_s @ gain.T)
    np.testing.assert_allclose(gauge.gain @ gain * 1.002, np.eye(3), atol=0.001)
    np.testing.assert_allclose(np.degrees(gauge.bias_rad_s), [-0.3, 0.2, -0.5], atol=0.02)
    assert gauge.clock_offset_s == pytest.approx(0.03, abs=0.001)
    assert gauge.fixes["taken"] == 60


@both_ways
@pytest.mark.parametrize("late", [-8, -3, 3])
def test_rows_are_for_their_time_on_the_cameras_clock(late, smooth):
    shifted = WAVED._replace(gyro_rad_s=np.roll(WAVED.gyro_rad_s, late, axis=0))
    errors = errors_deg(measured(shifted, smooth), WAVED.truth)
    assert rms(errors[1500:-100]) < 0.11


def test_later_samples_and_fixes_change_no_earlier_row():
    whole, cut = measured(WAVED), 2345
    known = WAVED.fix_s < WAVED.t_s[cut]
    early = measure_attitude(
        WAVED.t_s[:cut], WAVED.gyro_rad_s[:cut], WAVED.fix_s[known], WAVED.fix_q[known]
    )
    np.testing.assert_allclose(quaternions(early), quaternions(whole)[:cut], atol=1e-13)


def test_a_late_fix_is_applied_at_its_own_time():
    prompt, late = measured(WAVED), measured(WAVED, latency_s=0.6)
    caught_up = (WAVED.t_s % 1 > 0.61) & (WAVED.t_s > 15)
    assert errors_deg(late, quaternions(prompt))[caught_up].max() < 0.01
    assert (late["status"][:60] == "invalid").all()


def test_a_fix_from_long_ago_is_counted_and_not_used():
    gauge = AttitudeGauge()
    gauge.add_fixes(WAVED.fix_s[:20], WAVED.fix_q[:20])
    gauge.push(WAVED.t_s[:3000], WAVED.gyro_rad_s[:3000])
    gauge.add_fixes([1e9, 21], WAVED.fix_q[20:22])
    gauge.add_fixes(30, WAVED.fix_q[30])
    rows = with_text(gauge.push(WAVED.t_s[3000:3050], WAVED.gyro_rad_s[3000:3050]))
    assert gauge.fixes["too_late"] == 1 and rows["status"][-1] == "ok"


@both_ways
@pytest.mark.parametrize("wrong", [[0], [1], [2], [30], [30, 31]])
def test_wrong_fixes_are_rejected_even_among_the_first(wrong, smooth):
    q = WAVED.fix_q.copy()
    q[wrong] = in_world([8, -5, 3], q[wrong])
    rows = measured(WAVED._replace(fix_q=q), smooth)
    assert_honest(rows, WAVED.truth)
    assert rms(errors_deg(rows, WAVED.truth)[1500:]) < 0.11


@pytest.mark.parametrize("wrong", [0, 1, 2])
@pytest.mark.parametrize("size_deg", [1, 30])
def test_the_smoother_sees_through_a_wrong_first_fix(wrong, size_deg):
    moving = waved(still_s=-3)
    moving.fix_q[wrong] = in_world([size_deg, 0, 0], moving.fix_q[wrong])
    assert errors_deg(measured(moving, smooth=True), moving.truth).max() < 0.25


def test_a_wrong_last_fix_leaves_the_smoothers_uncertainty_alone():
    q = WAVED.fix_q.copy()
    q[-1] = in_world([30, 0, 0], q[-1])
    last = measured(WAVED._replace(fix_q=q), smooth=True)[-1]
    assert last["reason"] == "fix rejected" and last["u_deg"] < 0.3


@pytest.mark.parametrize(
    "change",
    [
        {"gyro_rad_s": WAVED.gyro_rad_s + np.radians(1) * (WAVED.t_s[:, None] > 30)},
        {"gyro_rad_s": np.r_[WAVED.gyro_rad_s[:3000], np.roll(WAVED.gyro_rad_s, -10, 0)[3000:]]},
    ],
    ids=["the bias steps", "the clock steps"],
)
def test_the_smoother_does_not_vouch_for_rows_that_right_fixes_contradict(change):
    rows = measured(WAVED._replace(**change), smooth=True)
    assert_honest(rows[:5800], WAVED.truth[:5800])
    assert errors_deg(rows, WAVED.truth)[1500:2900].max() < 0.2


def test_the_smoother_does_not_know_the_instant_of_a_jump():
    q = np.r_[WAVED.fix_q[:30], in_world([0, 3, 0], WAVED.fix_q[30:])]
    rows = measured(WAVED._replace(fix_q=q), smooth=True)
    assert (rows["status"][2901:3000] == "degraded").all() and rows["status"][2850] == "ok"


@both_ways
@pytest.mark.parametrize("size_deg", [1, 3, 40, 179])
def test_a_real_jump_is_followed(size_deg, smooth):
    turn, q, truth = [0, size_deg, 0], WAVED.fix_q.copy(), WAVED.truth.copy()
    q[30:], truth[2999:] = in_world(turn, q[30:]), in_world(turn, truth[2999:])
    rows = measured(WAVED._replace(fix_q=q), smooth)
    assert_honest(rows[3002:], truth[3002:])
    assert rms(errors_deg(rows, truth)[3500:]) < 0.15 and (rows["status"][3500:] == "ok").all()


@both_ways
def test_it_coasts_through_an_occlusion_with_growing_uncertainty(smooth):
    q = WAVED.fix_q.copy()
    q[26:35], q[35:45] = np.nan, 0
    rows = measured(WAVED._replace(fix_q=q), smooth)
    assert_honest(rows, WAVED.truth)
    assert rows["u_deg"][2510] < rows["u_deg"][3000] < rows["u_deg"][3500] < 1
    assert (rows["reason"][2900:4100] == "no recent fix").all() and rows["status"][4600] == "ok"


@both_ways
@pytest.mark.parametrize("noise_deg", [0.01, 0.05, 0.3, 1.0])
def test_the_cameras_noise_is_learned(noise_deg, smooth):
    recording = waved(3, 120, noise_deg=noise_deg)
    recording.truth[:3000] = np.nan
    error, ratio = score(measured(recording, smooth), recording)
    assert error < 1.2 * noise_deg + 0.04 and 0.3 < ratio < 1.3


@both_ways
@pytest.mark.parametrize("missing", [1, 5, 40, 300])
def test_missing_samples_show_and_are_recovered_from(missing, smooth):
    kept = np.r_[:3020, 3020 + missing : 6000]
    rows = measure_attitude(
        WAVED.t_s[kept], WAVED.gyro_rad_s[kept], WAVED.fix_s, WAVED.fix_q, smooth
    )
    assert_honest(rows, WAVED.truth[kept])
    assert (rows["status"][3015:3025] != "ok").any()
    assert rms(errors_deg(rows, WAVED.truth[kept])[4000:]) < 0.11


def test_the_smoother_beats_the_filter_and_reaches_back_before_the_first_fix():
    late = WAVED._replace(fix_s=WAVED.fix_s[5:], fix_q=WAVED.fix_q[5:])
    live, smoothed = (errors_deg(measured(late, smooth), WAVED.truth) for smooth in (False, True))
    assert np.isnan(live[:500]).all() and smoothed.max() < 0.2
    assert rms(smoothed[1500:]) < 0.8 * rms(live[1500:])


@pytest.mark.parametrize(("imu_hz", "camera_hz"), [(20, 0.5), (100, 30), (100, 200), (5000, 0.2)])
@both_ways
def test_other_rates(imu_hz, camera_hz, smooth):
    t_s, fix_s = np.arange(0, 30, 1 / imu_hz), np.arange(0, 30, 1 / camera_hz)

    def truth(t_s):
        return Rotation.from_rotvec(np.sin(t_s)[:, None] * [0.3, 0.4, 0]).as_quat(scalar_first=True)

    rows = measure_attitude(
        t_s, np.cos(t_s)[:, None] * [0.3, 0.4, 0] + 0.005, fix_s, truth(fix_s), smooth
    )
    assert errors_deg(rows, truth(t_s))[t_s > 21].max() < 0.1


def test_any_array_like_and_three_angles_are_taken():
    angles = rotation(WAVED.fix_q).as_euler("YXZ", degrees=True)[:, [1, 0, 2]]
    rows = measure_attitude(
        WAVED.t_s.tolist(), np.asfortranarray(WAVED.gyro_rad_s, np.float32), range(60), angles
    )
    assert errors_deg(rows, quaternions(measured(WAVED))).max() < 1e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gyro_rad_s": WAVED.gyro_rad_s.T}, "needs x, y, z"),
        ({"fix_q": WAVED.fix_q[1:]}, "for each of 60 times"),
        ({"fix_q": 2 * WAVED.fix_q}, "has length 2"),
        ({"fix_q": 0 * WAVED.fix_q}, "no fix"),
    ],
)
def test_unusable_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        measured(WAVED._replace(**change))
