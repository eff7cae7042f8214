"""The attitude gauge beside VQF, the fastest open attitude filter."""

import contextlib
import io
import itertools
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from vqf import VQF, offlineVQF

from gaugelet import AttitudeGauge
from gaugelet.cli.main import main as command
from gaugelet_sim.attitude.rig import write_recording
from tests.benchmarks.table import show
from tests.benchmarks.timing import HEADER, compared, fastest
from tests.support.attitudes import TARGETS, measured, real, waved


def against_vqf(name, recording, target=None, smooth=False):
    r = recording._replace(gyro_rad_s=np.ascontiguousarray(recording.gyro_rad_s))
    accel = np.ascontiguousarray(np.nan_to_num(r.accel_m_s2, nan=5.66))

    def peer():
        if smooth:
            return offlineVQF(r.gyro_rad_s, accel, None, 0.01)
        return VQF(0.01).updateBatch(r.gyro_rad_s, accel)

    return compared(name, lambda: measured(r, smooth), peer, len(r.t_s), "ns", target)


def batches():
    for name in TARGETS:
        yield against_vqf(name, real(name), 2)
    yield against_vqf("10 s, simulated", waved(seconds=10))
    yield against_vqf("an hour, simulated", waved(seconds=3600), 2)
    yield against_vqf("smoothed, against offlineVQF", real("broad_fast_rotation"), smooth=True)


def other_interfaces():
    recording, gauge, numbers = waved(seconds=3600), AttitudeGauge(), itertools.count()
    gauge.add_fixes(recording.fix_s, recording.fix_q)

    def hundred():
        for k in itertools.islice(numbers, 100):
            gauge.push(recording.t_s[k : k + 1], recording.gyro_rad_s[k : k + 1])

    yield "`AttitudeGauge.push`, one sample", f"{fastest(hundred, rounds=3)[0] * 1e4:.1f} µs"
    with TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        imu, vision, out = write_recording(
            recording._replace(distance_m=recording.fix_s), Path(folder)
        )
        words = ["measure", "attitude", f"--imu={imu}", f"--vision={vision}", f"--out={out}"]
        (seconds,) = fastest(lambda: command(words), rounds=3)
    yield "`measure attitude` on an hour, after start-up", f"{seconds:.2f} s"


def main():
    show("measure_attitude against VQF's updateBatch, a sample", HEADER, batches())
    show("Other interfaces", ["Case", "gaugelet"], list(other_interfaces()))
