import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, Slerp

from gaugelet.errors import InputError
from gaugelet.kernels.interpolation import KINDS, interpolate


def times(seed, count):
    """Uneven samples, and queries that are in order, shuffled or backward, and hit every sample."""
    rng = np.random.default_rng(seed)
    t = rng.uniform(-50, 50) + np.cumsum(
        rng.uniform(0.05, 1, count) * rng.choice([1, 1, 30], count)
    )
    at = np.sort([*rng.uniform(t[0], t[-1], rng.integers(8 * count)), *t[:: 1 + seed % 2]])
    return rng, t, [at, rng.permutation(at), at[::-1]][seed % 3]


@given(st.integers(0, 999), st.integers(1, 300))
def test_linear_is_numpys(seed, count):
    rng, t, at = times(seed, count)
    values, at = rng.normal(size=(count, 2)), np.r_[at, t[0] - 1, t[-1] + 1, at[:3]]
    expected = np.column_stack([np.interp(at, t, v, np.nan, np.nan) for v in values.T])
    np.testing.assert_allclose(interpolate(t, values, at), expected, atol=1e-12)
    np.testing.assert_allclose(interpolate(t, values[:, 0], at), expected[:, 0], atol=1e-12)


@given(st.integers(0, 999), st.integers(2, 40))
def test_cubic_is_scipys(seed, count):
    rng, t, at = times(seed, count)
    values = rng.normal(size=(count, 2))
    expected = CubicSpline(t, values)(at)
    np.testing.assert_allclose(interpolate(t, values, at, "cubic"), expected, 1e-8, 1e-8)


@given(st.integers(0, 999), st.integers(2, 40), st.sampled_from([0, -180]))
def test_angles_go_the_short_way_and_keep_their_range(seed, count, lowest):
    rng, t, at = times(seed, count)
    travel = lowest + 1 + np.cumsum([0, *rng.uniform(-179, 179, count - 1)])
    found = interpolate(t, (travel - lowest) % 360 + lowest, at, "angle")
    np.testing.assert_allclose((found - np.interp(at, t, travel) + 180) % 360, 180)
    assert lowest <= found.min() and found.max() < lowest + 360


@given(st.integers(0, 999), st.integers(2, 40), st.sampled_from([1e-9, 0.1, 3]))
def test_slerp_is_scipys_for_either_sign_and_any_length(seed, count, spread):
    rng, t, at = times(seed, count)
    turns = Rotation.from_rotvec(rng.normal([1, 2, 0], spread, (count, 3)))
    q = turns.as_quat(scalar_first=True) * rng.choice([1, -1, 2.5], (count, 1))
    found = interpolate(t, q, at, "slerp")
    errors = Rotation.from_quat(found, scalar_first=True) * Slerp(t, turns)(at).inv()
    assert errors.magnitude().max() < 1e-9
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1)


@pytest.mark.parametrize("kind", [*KINDS, "one channel", "dense"])
@pytest.mark.parametrize("order", [1, -1])
def test_no_gap_or_nan_is_bridged_and_samples_beside_them_stay(kind, order):
    t, values = [0, 1, 2, 5, 6, 7, 8, 9], np.full((8, 4), 0.5)
    values[5] = np.nan
    known, unknown = [0, 0.5, 2, 5, 5.5, 6, 8, 8.5, 9], [-0.1, 2.1, 4.9, 6.5, 7, 7.5, 9.1, np.inf]
    at = np.array([*sorted(known + unknown), np.nan])[::order]
    if kind not in KINDS:
        kind, values, at = "linear", values[:, 0], at.repeat(3 if kind == "dense" else 1)
    found = interpolate(t, values, at, kind, max_gap=1).reshape(len(at), -1)
    assert (found[np.isin(at, known)] == 0.5).all() and np.isnan(found[~np.isin(at, known)]).all()


def test_a_spline_takes_nothing_from_beyond_a_gap():
    t = np.r_[0:5, 20:25]
    found = interpolate(t, np.where(t < 9, t**3, -1e9), [0.5, 3.5], "cubic", max_gap=2)
    np.testing.assert_allclose(found, [0.5**3, 3.5**3])


@pytest.mark.parametrize("start", [0, -3, 1.8e9])
def test_rounded_times_make_no_gap(start):
    t = start + np.arange(500) * 0.01
    assert not np.isnan(interpolate(t, t, t[1:] - 0.005, max_gap=0.01)).any()


def test_any_array_like_and_any_shape_of_at():
    assert interpolate(pd.Series([0, 2]), np.float32([1, 9, 3])[::2], 1) == 2
    assert interpolate([0, 2], [[0, 1], [2, 3]], [[1], [2], [0]]).shape == (3, 1, 2)
    assert interpolate([0, 2], [0, 1], []).shape == (0,)
    assert np.isnan(interpolate([0, 1], [[1, 0, 0, 0], [0, 0, 0, 0]], [0.5, 1], "slerp")).all()


@pytest.mark.parametrize(
    ("t", "options", "message"),
    [
        ([0, 1, 1], {}, r"t\[2\] is 1.0 after 1.0"),
        ([2, 1, 0], {}, "must rise"),
        ([0, np.nan, 2], {}, r"t\[1\] is nan"),
        ([0, 1, np.inf], {}, "finite"),
        ([], {}, "at least one"),
        ([0, 1], {}, "each of the 2 times"),
        ([0, 1, 2], {"kind": "cubik"}, "did you mean 'cubic'"),
        ([0, 1, 2], {"kind": "slerp"}, "w, x, y, z"),
        ([0, 1, 2], {"max_gap": np.nan}, "max_gap"),
    ],
)
def test_mistakes_are_named(t, options, message):
    with pytest.raises(InputError, match=message):
        interpolate(t, [1, 2, 3], [0.5], **options)
