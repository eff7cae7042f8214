"""Interpolation beside its peers, and one sample through each IMU driver."""

import itertools
from functools import partial

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, Slerp

from gaugelet.kernels.interpolation import interpolate
from gaugelet_sim.devices.imus import PROTOCOLS, emulated_imu
from tests.benchmarks.table import show
from tests.benchmarks.timing import HEADER, compared, fastest
from tests.support.imus import new_driver, numbered

FRAMES = 20_000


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


def wire(protocol):
    device = emulated_imu(protocol, lambda numbers: numbered(numbers % 5000))
    return [device.sent_by(k / 100) for k in range(FRAMES)], device.settings()


def one_by_one():
    cases = [(protocol, {}) for protocol in PROTOCOLS]
    for protocol, keys in [*cases, ("xsens", {"despike": True}), ("xsens", {"resample_hz": 50})]:
        frames, settings = wire(protocol)
        driver, arrivals = new_driver(**settings | keys), enumerate(itertools.cycle(frames))

        def hundred(driver=driver, arrivals=arrivals):
            for k, frame in itertools.islice(arrivals, 100):
                driver.on_data(frame, k / 100)

        for _ in range(3):  # a device without a clock is timed first
            hundred()
        yield ", ".join([protocol, *keys]), f"{fastest(hundred, rounds=3)[0] * 1e4:.1f} µs"


def main():
    show("Interpolation against NumPy and SciPy, a query", HEADER, interpolation())
    show("One sample through a driver", ["Case", "gaugelet"], one_by_one())


if __name__ == "__main__":
    main()
