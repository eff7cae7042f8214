"""The attitude gauge on real recordings and on the paper's turntable."""

import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from gaugelet_host.attitude.calibrate import calibrate, calibrate_by_paper
from gaugelet_sim.attitude import motion
from gaugelet_sim.attitude.rig import Rig
from tests.benchmarks.table import met, show
from tests.support.attitude_bench import live_rms_deg
from tests.support.attitudes import (
    TARGETS,
    errors_deg,
    for_training,
    measured,
    real,
    score,
    turntable_errors_deg,
    turntable_training,
    with_wrong_fixes,
)
from tests.support.commands import rows_in, started, stopped, wait_for
from tests.support.shared_data import DATA


def through_stations():
    """All recordings at once, in real time, from `sim attitude` over ptys into `run`."""
    with TemporaryDirectory() as top, ExitStack() as stack:
        running = {}
        for name in TARGETS:
            files = [
                f"--{file}={DATA / 'attitude' / name / file}.csv" for file in ("imu", "vision")
            ]
            station = Path(top, name, "station.toml")
            sim = stack.enter_context(started("sim", "attitude", *files, "--station", station))
            wait_for(station.exists)
            running[name] = sim, stack.enter_context(started("run", station))
            wait_for(lambda station=station: rows_in(station.with_name("attitudes.csv")))
        for sim, station in running.values():
            sim.wait(timeout=200)
            stopped(station)
        return {
            n: live_rms_deg(pd.read_csv(Path(top, n, "attitudes.csv")), real(n)) for n in TARGETS
        }


def recordings():
    stations = through_stations()
    for name, (most_live, most_smoothed) in TARGETS.items():
        recording = real(name)
        (live, ratio), (smoothed, smoothed_ratio) = (
            score(measured(recording, s), recording) for s in (0, 1)
        )
        wrong = [
            score(measured(with_wrong_fixes(recording, seed)), recording)[0] for seed in range(20)
        ]
        worse = np.array(wrong) / live - 1
        yield (
            name,
            f"{live:.3f}° (≤ {most_live}: {met(live <= most_live)})",
            f"{smoothed:.4f}° (≤ {most_smoothed}: {met(smoothed <= most_smoothed)})",
            f"{stations[name]:.3f}° ({met(stations[name] <= most_live)})",
            f"{worse.mean():+.1%}, at worst {worse.max():+.1%}",
            f"{ratio:.2f}, {smoothed_ratio:.2f}",
        )


def tables_2_and_3(models):
    errors = {name: turntable_errors_deg(model) for name, model in models.items()}

    def cells(index):
        return [f"{e[index].mean():.3f} / {e[index].max():.3f}" for e in errors.values()]

    for d, distance_m in enumerate(motion.DISTANCES_M):
        for s, (azimuth, pitch) in enumerate(motion.STOPS_DEG):
            stop = f"azimuth {azimuth}°" if azimuth else f"pitch {pitch}°"
            yield f"{distance_m:g} m, {stop}", *cells(np.s_[d, s, :, 0])
    yield "all, on arrival", *cells(np.s_[..., 0])
    yield "all, 2 s later", *cells(np.s_[..., 1])


def on_other_runs(model):
    """The mean square error of an angle against truth, and the largest error."""
    test = Rig(seed=3).record(motion.Programme(motion.out_and_back(motion.DISTANCES_M, 1)))
    errors = errors_deg(measured(test, model=model), test.truth)[300:-100]
    return f"{np.mean(errors**2) / 3:.4f}", f"{errors.max():.2f}°"


def by_paper(**options):
    return calibrate_by_paper(*for_training(turntable_training()), **options)[0]


def table_1(models):
    for name, model in models.items():
        scores = (
            f"{model.scores[k]:.{n}f}" if k in model.scores else ""
            for k, n in (("mse_deg2", 5), ("r", 6))
        )
        yield name, *scores, *on_other_runs(model)


def sweep():
    for hidden in range(6, 16):
        start = time.process_time()
        model = by_paper(hidden=hidden)
        yield hidden, *on_other_runs(model), f"{time.process_time() - start:.1f} s"


def main():
    header = ["Recording", "Live", "Smoothed", "Through a station", "5 wrong fixes", "Error ÷ u"]
    show("RMS error on real recordings", header, recordings())
    models = {"default": calibrate(*for_training(turntable_training()))[0]}
    models |= {f"paper, {target}": by_paper(target=target) for target in ("truth", "neighbourhood")}
    show(
        "The paper's Tables 2 and 3: mean / largest error in degrees",
        ["Stop", *models],
        tables_2_and_3(models),
    )
    models |= {
        "paper, imu": by_paper(target="imu"),
        "paper, truth, its own optimizer": by_paper(optimizer="momentum"),
    }
    show(
        "The paper's Table 1",
        ["Method, target", "MSE to target", "R", "MSE to truth", "Largest"],
        table_1(models),
    )
    show("Hidden units, against truth", ["Units", "MSE to truth", "Largest", "Training"], sweep())
