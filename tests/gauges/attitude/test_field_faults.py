"""Inputs that have broken other attitude filters."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gaugelet import AttitudeGauge, InputError, measure_attitude, with_text
from gaugelet.gauges.attitude.rows import VALUES
from gaugelet_sim.attitude import motion
from gaugelet_sim.attitude.rig import Rig
from tests.support.attitudes import errors_deg, measured, quaternions, rms, waved

WAVED = waved()
both_ways = pytest.mark.parametrize("smooth", [False, True])
MISMATCHES = {
    "degrees per second, but were taken as radians": np.degrees(np.eye(3)),
    "radians per second, but were taken as degrees": np.radians(np.eye(3)),
    "swapped: the target's x, y, z are its z, x, y": np.eye(3)[[1, 2, 0]],
    "swapped: the target's x, y, z are its x, −y, −z": np.diag([1, -1, -1]),
    "mirrored: the target's x, y, z are its y, x, z": np.eye(3)[[1, 0, 2]],
    "mirrored: the target's x, y, z are its x, y, −z": np.diag([1, 1, -1]),
    "mirrored: the target's x, y, z are its −x, −y, −z": -np.eye(3),
    r"turned by (29|30)\.\d°": Rotation.from_euler("z", 30, degrees=True).as_matrix(),
    r"reads (1\.9|2\.0)\d times": 2 * np.eye(3),
}


@both_ways
def test_perfectly_still_input(smooth):
    rows = measure_attitude(
        np.arange(9000) / 100, np.zeros((9000, 3)), range(90), [[1, 0, 0, 0]] * 90, smooth
    )
    assert (quaternions(rows) == [1, 0, 0, 0]).all() and (rows["status"][300:] == "ok").all()
    assert np.isfinite(rows["u_deg"]).all() and abs(rows["pitch_deg"]).max() < 1e-9


@both_ways
@pytest.mark.parametrize("axis", np.eye(3))
def test_whole_turns_with_fixes_of_either_sign_are_continuous(axis, smooth):
    t_s = np.arange(3000) / 100
    truth = Rotation.from_rotvec(30 * t_s[:, None] * axis, degrees=True).as_quat(scalar_first=True)
    signs = np.random.default_rng(0).choice([-1, 1], (30, 1))
    rows = measure_attitude(
        t_s, np.radians(30) * axis + 0 * truth[:, 1:], t_s[::100], signs * truth[::100], smooth
    )
    assert (
        errors_deg(rows, truth).max() < 1e-3
        and abs(np.diff(quaternions(rows), axis=0)).max() < 0.003
    )
    angles = np.column_stack([rows[f"{name}_deg"] for name in ("pitch", "azimuth", "roll")])
    assert (
        errors_deg(rows, Rotation.from_euler("YXZ", angles, True).as_quat(scalar_first=True)).max()
        < 1e-6
    )


@pytest.mark.parametrize("message", MISMATCHES)
def test_another_unit_or_other_axes_are_named(message):
    with pytest.raises(InputError, match=message):
        measured(WAVED._replace(gyro_rad_s=WAVED.gyro_rad_s @ MISMATCHES[message].T))


@pytest.mark.parametrize("message", MISMATCHES)
def test_in_a_stream_they_never_give_a_wrong_ok(message):
    gauge = AttitudeGauge()
    gauge.add_fixes(WAVED.fix_s, WAVED.fix_q)
    rows = with_text(gauge.push(WAVED.t_s, WAVED.gyro_rad_s @ MISMATCHES[message].T))
    errors = errors_deg(rows, WAVED.truth)
    # A gyro that feels next to nothing cannot be found out before the first fix of a turn.
    checked = WAVED.t_s > 4.2 * message.startswith("radians")
    assert (errors < 1.5 + 4 * rows["u_deg"])[(rows["status"] == "ok") & checked].all()
    assert rows["status"][-1] == "invalid" or errors[-1] < 1  # a turn of 30° is learned in time


@both_ways
def test_a_gyro_at_the_end_of_its_range_is_no_reading(smooth):
    quick = waved(size_deg=60)
    clipped = quick.gyro_rad_s.clip(*np.radians([-125, 125]))
    rows = measured(quick._replace(gyro_rad_s=clipped), smooth)
    assert (
        (rows["reason"] == "no gyro reading").sum()
        > 0.8 * (clipped != quick.gyro_rad_s).any(1).sum()
        > 0
    )
    assert (errors_deg(rows, quick.truth) < 0.5 + 4 * rows["u_deg"])[rows["status"] == "ok"].all()


def test_degrees_are_named_in_a_violent_motion():
    violent = waved(size_deg=60)
    quick = violent._replace(t_s=violent.t_s / 5, gyro_rad_s=np.degrees(5 * violent.gyro_rad_s))
    with pytest.raises(InputError, match="degrees per second, but were taken as radians"):
        measured(quick._replace(fix_s=np.arange(8.0), fix_q=violent.fix_q[::5]))


def test_swapped_axes_are_named_in_a_slow_motion():
    stops = [motion.Stop(*place, 4, 4) for place in ((0, 0), (30, 0), (30, 30))]
    slow = Rig(axes=np.eye(3)[[1, 2, 0]]).record(motion.Programme(stops, speed=0.2))
    with pytest.raises(InputError, match="the target's x, y, z are its z, x, y"):
        measured(slow)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fix_q": WAVED.fix_q * [1, -1, -1, -1]}, "from the world to the target"),
        ({"fix_q": WAVED.fix_q[:, [1, 2, 3, 0]]}, "w must come first"),
        ({"gyro_rad_s": 0 * WAVED.gyro_rad_s}, "readings never change"),
    ],
)
def test_fixes_of_another_convention_and_a_dead_gyro_are_named(change, message):
    with pytest.raises(InputError, match=message):
        measured(WAVED._replace(**change))


def test_clocks_far_apart_are_named():
    with pytest.raises(InputError, match=r"clock is \+1\.[23]\d s from"):
        measured(WAVED._replace(fix_s=WAVED.fix_s + 1.3))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"t_s": 0 * WAVED.t_s}, "IMU's timestamps are all the same"),
        ({"t_s": WAVED.t_s[::-1]}, "repeat or run backward"),
        ({"t_s": WAVED.t_s * 1000}, "is their unit not seconds"),
        ({"fix_s": 0 * WAVED.fix_s}, "camera's timestamps are all the same"),
        ({"fix_s": WAVED.fix_s + 1.8e9}, "do not overlap"),
        ({"fix_s": WAVED.fix_s * 1000}, "fixes are 1000 s apart"),
        (
            {"t_s": WAVED.t_s % 19.5, "fix_s": WAVED.fix_s % 19.5},
            "start again, the camera's at 0.5",
        ),
    ],
)
def test_useless_timestamps_are_named(change, message):
    with pytest.raises(InputError, match=message):
        measured(WAVED._replace(**change))


@both_ways
@pytest.mark.parametrize("row", [0, 2050])
@pytest.mark.parametrize(
    ("step_s", "reason"),
    [
        (-0.01, "time repeated"),
        (-0.2, "time ran backward"),
        (-1e8, "time ran backward"),
        (1e8, "time jumped"),
        (np.nan, "time jumped"),
    ],
)
def test_one_bad_timestamp_is_named_and_not_integrated(row, step_s, reason, smooth):
    t_s = WAVED.t_s.copy()
    t_s[row] = round(t_s[row] + step_s, 2)
    rows = measured(WAVED._replace(t_s=t_s), smooth)
    assert not row or (rows[row]["reason"], rows[row]["status"]) == (reason, "invalid")
    assert rms(np.delete(errors_deg(rows, WAVED.truth), row)[1500:]) < 0.11


@both_ways
@pytest.mark.parametrize("camera_too", [False, True])
def test_a_jump_of_years_is_not_integrated(camera_too, smooth):
    t_s = WAVED.t_s + 1e9 * (WAVED.t_s > 20.5)
    fix_s = WAVED.fix_s + 1e9 * (WAVED.fix_s > 20.5) * camera_too
    rows = measured(WAVED._replace(t_s=t_s, fix_s=fix_s), smooth)
    errors = errors_deg(rows, WAVED.truth)
    assert rows["reason"][2051] == "time jumped" and rms(errors[1500:2040]) < 0.11
    assert rms(errors[3000:]) < 0.11 if camera_too else (rows["status"][2051:] == "invalid").all()


@both_ways
def test_times_since_1970_lose_nothing(smooth):
    rows = measured(WAVED._replace(t_s=WAVED.t_s + 1.8e9, fix_s=WAVED.fix_s + 1.8e9), smooth)
    assert errors_deg(rows, quaternions(measured(WAVED, smooth)))[1000:].max() < 0.01


ODD = st.sampled_from([np.nan, np.inf, -np.inf, 0.0, 1e300, -1e9, 1e-300, 3.0, 9999.0])


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 999), st.integers(1, 300), ODD), max_size=6
    ),
    st.booleans(),
)
def test_any_damage_gives_whole_rows_or_a_message(damage, smooth):
    t_s, gyro, fix_s = WAVED.t_s[:1000].copy(), WAVED.gyro_rad_s[:1000].copy(), WAVED.fix_s.copy()
    for which, at, count, value in damage:
        target = (t_s, gyro, fix_s)[which]
        part = target[at % len(target) :][:count]
        part[:] = value if count % 2 else part + np.clip(value, -1e9, 1e9)
    try:
        rows = measure_attitude(t_s, gyro, fix_s, WAVED.fix_q, smooth)
    except InputError:
        return
    for name in VALUES:
        np.testing.assert_array_equal(np.isfinite(rows[name]), rows["status"] != "invalid")
