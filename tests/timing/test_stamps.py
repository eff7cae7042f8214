import numpy as np
import pytest

from gaugelet.timing.clock import DeviceClock
from gaugelet.timing.stamps import StampOffset


def followed(offset_s, seconds=600):
    """The errors of the offset and the stated slips, with delays of up to 4 ms."""
    clock = DeviceClock()
    stamps, delays = StampOffset(clock), np.random.default_rng(0).uniform(0, 0.004, seconds)
    errors, slips = [], []
    for t_s, delay_s in enumerate(delays):
        clock.observe(np.array([t_s]), 1.0, t_s)
        slips.append(stamps.observe(t_s + offset_s(t_s), t_s + delay_s, t_s + delay_s))
        errors.append(stamps.at(t_s) - offset_s(t_s))
    return np.array(errors), slips


@pytest.mark.parametrize("drift", [0, 1e-4, -1e-4])
def test_drift_is_followed_without_steps(drift):
    errors, slips = followed(lambda t_s: 5e8 + drift * t_s)
    assert abs(errors).max() < 0.005 and abs(np.diff(errors))[60:].max() < 2e-5
    assert max(slips[60:]) < 5e-5


def test_one_wild_stamp_is_refused_and_a_set_clock_is_followed():
    errors, slips = followed(lambda t_s: 100.0 * (t_s == 20) - 7.0 * (t_s >= 40), 60)
    assert slips[20] is None and abs(np.delete(errors, [20, 40, 41])).max() < 0.004
    assert slips[42] > 0.01
