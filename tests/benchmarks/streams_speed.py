"""Interpolation and the IMU decoders beside their peers."""

from functools import partial

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, Slerp

from gaugelet.kernels.interpolation import interpolate
from tests.benchmarks.table import show
from tests.benchmarks.timing import HEADER, compared


def interpolation():
    rng = np.random.default_rng(0)
    t = np.arange(100_000) / 100 + rng.uniform(0, 0.001, 100_000)
    values = rng.normal(size=(len(t), 3))
    one, turns = values[:, 0].copy(), Rotation.from_rotvec(values.cumsum(axis=0) / 50)
    q = turns.as_quat(scalar_first=True)
    same, finer = (np.linspace(t[0], t[-1], count) for count in (len(t), 10 * len(t)))

    def row(name, ours, peer, at, target):
        return compared(name, partial(ours, at), partial(peer, at), len(at), "ns", target)

    line, numpys = partial(interpolate, t, one), lambda at: np.interp(at, t, one)
    yield row("linear, at the same rate", line, numpys, same, 1)
    yield row("linear, ten times finer", line, numpys, finer, 1)
    yield row("linear, shuffled", line, numpys, rng.permutation(same), 1)
    yield row(
        "linear, three channels",
        partial(interpolate, t, values),
        lambda at: [np.interp(at, t, channel) for channel in values.T],
        same,
        1,
    )
    yield row(
        "linear, 100 samples",
        partial(interpolate, t[:100], one[:100]),
        lambda at: np.interp(at, t[:100], one[:100]),
        same[:100],
        None,
    )
    cubic, slerp = (partial(interpolate, t, v, kind=k) for v, k in [(one, "cubic"), (q, "slerp")])
    yield row("cubic, against CubicSpline", cubic, lambda at: CubicSpline(t, one)(at), same, 2)
    yield row("slerp, against Slerp", slerp, lambda at: Slerp(t, turns)(at), same, 10)


def main():
    show("Interpolation against NumPy and SciPy, a query", HEADER, interpolation())


if __name__ == "__main__":
    main()
