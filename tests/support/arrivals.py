"""A sampling device behind a USB adapter and a busy host."""

import numpy as np

from gaugelet.timing.clock import DeviceClock


def clock_errors_s(
    seconds, rate_hz=100, drift=1e-4, burst_s=0.016, timer_s=0.0, stalls=False, wander=0.0, seed=0
):
    """Each read's true time, the fit's error then, and its stated uncertainty.

    The adapter's timer jitters by `timer_s`, and the host wakes 0.3 ms late on average. With
    `stalls` it sleeps through 0.6 s of every 5. `wander` is how far the drift swings in 10 minutes.
    """
    rng, clock = np.random.default_rng(seed), DeviceClock()
    device_s = np.arange(0, seconds, 1 / rate_hz)
    true_s = device_s * (1 + drift) + wander * 100 * np.sin(device_s / 100) + rng.uniform(0, 0.016)
    bursts_s = true_s
    if burst_s:
        bursts_s = np.arange(0, true_s[-1], burst_s)
        bursts_s += rng.uniform(-timer_s, timer_s, len(bursts_s))
    bursts_s = bursts_s[(bursts_s % 5 < 4.4) | (not stalls)]
    ends, found, start = true_s.searchsorted(bursts_s, "right"), [], 0
    for end, now in zip(ends, bursts_s + rng.exponential(3e-4, len(ends)), strict=True):
        if end > start:
            clock.observe(7 + device_s[start:end], 1 / rate_hz, 1000 + now)
            error_s = clock.host_s(7 + device_s[end - 1]) - 1000 - true_s[end - 1]
            found.append((true_s[end - 1], error_s, clock.u_s))
            start = end
    return np.transpose(found)


def varying_s(t_s, errors_s, from_s):
    """The largest departure from the mean error, since a steady delay cannot be seen."""
    later = errors_s[t_s >= from_s]
    return abs(later - later.mean()).max()
