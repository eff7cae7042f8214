"""The clock fit, the times of IMUs that send none, and what despiking does to real motion."""

import numpy as np

from gaugelet_sim.devices.imus import emulated_imu
from tests.benchmarks.table import met, show
from tests.support.arrivals import clock_errors_s, varying_s
from tests.support.imus import (
    RECORDINGS,
    decoded,
    new_driver,
    numbered,
    numbers_of,
    played,
    recording,
)

LINKS = {
    "timer jitter of ±1 ms": {"timer_s": 1e-3},
    "the same, and stalls of 0.6 s": {"timer_s": 1e-3, "stalls": True},
    "timer jitter of ±0.25 ms": {"timer_s": 2.5e-4},
    "a rigid timer of 16.13 ms": {"burst_s": 0.01613},
    "a rigid timer, in step every 80 ms": {},
    "the same, and stalls": {"stalls": True},
    "a rigid timer at 125 Hz, wholly in step": {"rate_hz": 125},
}


def clock_fits():
    for name, link in LINKS.items():
        runs = [
            clock_errors_s(240, drift=drift, seed=seed, **link)[:2]
            for seed, drift in enumerate([1e-4, -1e-4] * 3)
        ]
        worst_ms = [1e3 * max(varying_s(*run, from_s) for run in runs) for from_s in (10, 45, 170)]
        yield name, *(f"{ms:.2f} ms" for ms in worst_ms), f"< 0.5 ms: {met(worst_ms[1] < 0.5)}"


def counted_times():
    for true_hz, faults in [
        (100, ["bursts", "noise"]),
        (100, ["lost-frames"]),
        (100, ["bursts", "noise", "lost-frames"]),
        (98, ["bursts", "noise"]),
        (99.8, ["bursts", "noise"]),
        (50, ["bursts", "noise"]),
    ]:
        device = emulated_imu("witmotion", numbered, true_hz, faults)
        samples, driver = played(device, 60, rate_hz=100, send_commands=False)
        period_s = driver.decoder.period_s
        slips = np.round(samples.t_s / period_s) - numbers_of(samples)
        misplaced = (slips != np.median(slips)).mean()
        yield (
            f"{true_hz} Hz",
            ", ".join(faults),
            f"{misplaced:.1%}",
            f"{period_s * true_hz - 1:+.2%}",
        )


def despiked_recordings():
    for name in RECORDINGS:
        gyro, accel = recording(name)
        spikes = np.zeros_like(gyro)
        spikes[50::100] = np.random.default_rng(0).choice([-4.4, 4.4], spikes[50::100].shape)
        found = []
        for sent in (gyro, gyro + spikes):
            device = emulated_imu(
                "vectornav", lambda k, sent=sent, accel=accel: (sent[k], accel[k])
            )
            stream = device.sent_by((len(gyro) - 1) / 100)
            found.append(decoded(new_driver("vectornav", despike=True), stream))
        changed = abs(np.hstack([found[0].gyro_rad_s - gyro, found[0].accel_m_s2 - accel])) > 1e-4
        removed = abs(found[1].gyro_rad_s - gyro)[spikes != 0] < 2.2
        yield name, f"{changed.sum()} of {changed.size}", f"{removed.mean():.1%}"


def main():
    header = [
        "100 ppm, 16 ms bursts, 100 Hz",
        "from 10 s",
        "from 45 s",
        "from 170 s",
        "Target, from 45 s",
    ]
    show("The clock fit's largest varying error, worst of six runs", header, clock_fits())
    header = ["True rate", "Faults", "Samples a period off", "Error of the period"]
    show("A WitMotion's times, with rate_hz = 100", header, counted_times())
    header = ["Recording", "Real readings changed", "Spikes of 250 °/s removed"]
    show("Despiking", header, despiked_recordings())


if __name__ == "__main__":
    main()
