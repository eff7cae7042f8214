"""The kernels and the bar gauge beside their fastest peers."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import gaugelet
from gaugelet_sim.bar.optics import Profiler
from gaugelet_sim.bar.shapes import Bar
from tests.benchmarks.table import show
from tests.benchmarks.timing import HEADER, compared, fastest
from tests.support.bars import mastered_ring, scanned, spiked_arcs
from tests.support.commands import GAUGELET
from tests.support.gsl import GslHampel, library


def hampel_rows():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=100_000) + 10 * (rng.random(100_000) < 0.01)
    cases = [
        (f"k={k}, noise with 1% spikes", noise, k, goal)
        for k, goal in [(3, 100), (7, 40), (15, 25), (100, 4)]
    ]
    cases += [
        ("k=3, profiles end to end", spiked_arcs(157)[1].ravel()[:100_000], 3, 100),
        ("k=3, whole numbers with many ties", noise.round(), 3, None),
        ("k=3, constant", 0 * noise, 3, None),
        ("k=3, one profile of 640 points", noise[:640], 3, None),
    ]
    for name, x, half, goal in cases:
        gsl = GslHampel(len(x), half)
        yield compared(name, partial(gaugelet.hampel, x, half), partial(gsl, x), len(x), "ns", goal)
    gaps, gsl = np.where(rng.random(100_000) < 0.1, np.nan, noise), GslHampel(100_000, 3)
    ours = partial(gaugelet.hampel, gaps)
    yield compared("k=3, 10% NaN (GSL: without them)", ours, partial(gsl, noise), 100_000, "ns")


def hampel_then_opencv(x, z):
    """The peer, with its returns picked out, converted and its workspace made beforehand."""
    profiles = [
        (np.c_[x, row][~np.isnan(row)].astype(np.float32), row[~np.isnan(row)]) for row in z
    ]
    filters = {count: GslHampel(count, 3) for count in {len(row) for _, row in profiles}}

    def measure():
        for points, row in profiles:
            cv2.fitEllipseDirect(points.compress(~filters[len(row)](row)[1], axis=0))

    return measure


def bar_rows():
    cases = [("120° arc with spikes", *spiked_arcs(1000)[:2], 10)]
    for name, head in [
        ("bar on supports", Profiler(supports=True)),
        ("bar among strays", Profiler(field_mm=60, clutter=1)),
    ]:
        x, z, _ = scanned([Bar(length_mm=999)], [head])
        cases.append((name, x[0], z[:, 0].copy(), None))
    flat = np.random.default_rng(0).normal(0, 0.01, (1000, 640))
    for name, x, z, goal in [*cases, ("empty belt", cases[1][1], flat, None)]:
        yield compared(
            name, partial(gaugelet.measure_bar, x, z), hampel_then_opencv(x, z), 1000, "µs", goal
        )


def other_function_rows():
    x, (z,), _ = spiked_arcs(1, singles=0, doubles=0)
    points, series = np.c_[x, z].astype(np.float32), pd.Series(np.tile(z, 150))
    direct, opencv = (
        partial(gaugelet.fit_ellipse, x, z, "direct"),
        partial(cv2.fitEllipseDirect, points),
    )
    yield compared("`fit_ellipse`, direct, against OpenCV", direct, opencv, 1, "µs")

    def by_scipy():
        least_squares(lambda p: np.hypot(x - p[0], z - p[1]) - p[2], [0, 0, 10], method="lm")

    yield compared(
        "`fit_circle` against SciPy", partial(gaugelet.fit_circle, x, z), by_scipy, 1, "µs"
    )

    def by_pandas():
        rolling = series.rolling(29, center=True, min_periods=1)
        return abs(series - rolling.mean()) > 3 * rolling.std()

    ours = partial(gaugelet.moving_mean_outliers, series, 29)
    yield compared(
        "`moving_mean_outliers` against pandas, a sample", ours, by_pandas, len(series), "ns"
    )


def own_rows():
    heads, model = mastered_ring(4)
    four, (x, z, _) = scanned([Bar(length_mm=499, lobing_mm=0.05)], heads), spiked_arcs(500)
    gauge = gaugelet.BarGauge()
    for name, job, count in [
        (
            "`fit_ellipse`, geometric, 640 points",
            partial(gaugelet.fit_ellipse, x, np.sqrt(100 - x**2) + 0.01 * np.sin(99 * x)),
            1,
        ),
        (
            "`measure_bar`, four heads, a section",
            partial(gaugelet.measure_bar, *four, model=model),
            500,
        ),
        (
            "`measure_bar`, the paper's method, a section",
            partial(gaugelet.measure_bar, x, z, method="paper"),
            500,
        ),
        ("`BarGauge.push`, one profile", partial(gauge.push, x, z[0]), 1),
    ]:
        job()
        yield name, f"{fastest(job)[0] / count * 1e6:.1f} µs"

    with tempfile.TemporaryDirectory() as folder:
        for name, length in [("one profile", 0.5), ("2,000 profiles (1.3 million rows)", 1999)]:
            path = Path(folder, "bars.csv")
            run = partial(subprocess.run, check=True, capture_output=True)
            run([*GAUGELET, "sim", "bar", f"--length={length}", "--out", path])
            job = partial(run, [*GAUGELET, "measure", "bar", path, "--out", Path(folder, "R.csv")])
            yield f"`gaugelet measure bar`, {name}", f"{fastest(job, rounds=3)[0]:.2f} s"


def main():
    if library() is None:
        sys.exit("The peer is missing: install GSL (Debian: libgsl-dev).")
    cv2.setNumThreads(1)
    show("`hampel` against GSL, 100,000 float64 samples, a sample", HEADER, hampel_rows())
    show(
        "`measure_bar` against GSL + OpenCV, 1,000 profiles of 640 points, a profile",
        HEADER,
        bar_rows(),
    )
    show("Other functions", HEADER, other_function_rows())
    show("With no peer", ["Case", "Time"], own_rows())
