import numpy as np
from scipy.spatial.transform import Rotation

from gaugelet.kernels import rotation_arrays as ours
from tests.support.attitudes import rotation

TURNS = Rotation.random(2000, rng=0)
Q = TURNS.as_quat(scalar_first=True)


def apart(q, turns):
    return (rotation(q).inv() * turns).magnitude().max()


def test_angles_are_the_papers():
    r = TURNS.as_matrix()
    expected = (
        -np.arcsin(r[:, 1, 2]),
        np.arctan2(r[:, 0, 2], r[:, 2, 2]),
        np.arctan2(r[:, 1, 0], r[:, 1, 1]),
    )
    for sign in (1, -1):
        np.testing.assert_allclose(ours.to_angles(sign * Q), np.degrees(expected).T, atol=1e-8)
    assert apart(ours.from_angles(np.degrees(expected).T), TURNS) < 1e-12


def test_angles_fit_together_where_two_axes_coincide():
    turns = Rotation.from_euler("YXZ", [[30, 90, 10], [-170, -90, 40]], degrees=True)
    assert apart(ours.from_angles(ours.to_angles(turns.as_quat(scalar_first=True))), turns) < 1e-9


def test_vectors_and_products_agree_with_scipy():
    vectors = TURNS.as_rotvec() * np.logspace(-9, 0, len(Q))[:, None]
    assert apart(ours.from_vectors(vectors), Rotation.from_rotvec(vectors)) < 1e-13
    np.testing.assert_allclose(ours.to_vectors(-ours.from_vectors(vectors)), vectors, 1e-11)
    assert apart(ours.products(ours.inverses(Q[0]), Q), TURNS[0].inv() * TURNS) < 1e-13
