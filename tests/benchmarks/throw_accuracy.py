"""The throw gauge on the paper's simulation and on real flights."""

from dataclasses import replace

import numpy as np

import gaugelet
from gaugelet.gauges.throw.log import ThrowLog
from gaugelet_host.throw.calibrate import calibrate
from gaugelet_host.throw.train import split_throws
from gaugelet_sim.throw.camera import Camera
from gaugelet_sim.throw.flights import ELEVATION_RAD, SPEED_M_S, THROWERS, Conditions, integrate
from tests.benchmarks.table import met, show
from tests.support.throws import (
    PAPER_CAMERA,
    continuous,
    filmed,
    measured,
    paper_score_cm,
    part,
    places,
    real_score_cm,
    real_tracks,
    rms,
    sample_numbers,
    trained,
    true_crossings,
)

SETS, LPT = range(5), Conditions("LPT")
# In cm. Rows are the tested thrower, and columns the one trained on.
PAPER_TABLE_1 = {
    "joint": [[2.42, 4.30, 5.14], [3.75, 4.40, 5.60], [17.68, 19.71, 8.93]],
    "per-axis": [[2.57, 3.30, 5.63], [3.60, 3.42, 5.47], [19.73, 18.55, 7.39]],
}
PAPER_TABLE_2 = [(5.94, 8.03), (5.82, 7.49), (8.55, 7.39), (8.20, 8.00), (8.47, 6.06)]
SAME_THROWER_CM, OTHER_THROWER_CM = {"HPT": 2.0, "HPA": 2.5, "LPT": 3.0}, 3.3
REAL_CM = {"juggling_ball": 1.4, "boomerang": 2.5}
METHODS = {
    "joint": ({"method": "paper"}, {"predictor": "joint"}),
    "per-axis": ({"method": "paper"}, {"predictor": "per-axis"}),
    "default": ({}, {}),
}


def unseen(conditions, camera=PAPER_CAMERA, frames=50):
    return filmed(conditions, camera, 500, frames, 100)


def bayes_floor_cm(thrower):
    """With the true drag, noise, origin and spreads, linearized about the nominal throw."""
    spreads = np.array(THROWERS[thrower])[[0, 1, 1]]
    speed, up, side = (
        np.vstack([np.zeros(3), 1e-4 * np.eye(3)]) + np.array([SPEED_M_S, ELEVATION_RAD, 0])
    ).T
    launches = (speed * [np.cos(up) * np.cos(side), np.cos(up) * np.sin(side), np.sin(up)]).T
    paths = integrate(launches, 0 * launches, 0 * launches, -np.inf, 500)[:, ::10]
    slopes = 1e4 * (paths[1:] - paths[0]).transpose(1, 2, 0)
    known = np.cumsum(slopes.transpose(0, 2, 1) @ slopes, axis=0) / 0.01**2 + np.diag(spreads**-2)
    ahead = slopes[40:50] @ np.linalg.inv(known[9:19]) @ slopes[40:50].transpose(0, 2, 1)
    return 100 * np.sqrt(np.trace(ahead, axis1=1, axis2=2).mean())


def table_1():
    for row, tested in enumerate(THROWERS):
        for column, taught in enumerate(THROWERS):
            cells = [tested, taught]
            for method, (training, using) in METHODS.items():
                models = [trained(Conditions(taught), seed=seed, **training) for seed in SETS]
                scores = [paper_score_cm(m, *unseen(Conditions(tested)), **using) for m in models]
                printed = PAPER_TABLE_1.get(method)
                aside = f"{printed[row][column]:.2f}" if printed else f"worst {max(scores):.2f}"
                cells.append(f"{rms(scores):.2f} ({aside})")
            target = SAME_THROWER_CM[tested] if tested == taught else OTHER_THROWER_CM
            yield *cells, f"{bayes_floor_cm(tested):.2f}", f"{target}: {met(max(scores) <= target)}"


def table_2():
    columns = []
    for method in ("per-axis", "default"):
        training, using = METHODS[method]
        scores = np.full((5, 5), np.nan)
        for taught, tested in zip(*np.nonzero(1 - np.eye(5)), strict=True):
            model = trained(LPT, seed=int(taught), **training)
            scores[taught, tested] = paper_score_cm(model, *filmed(LPT, seed=int(tested)), **using)
        columns += [np.nanmean(scores, axis=1), np.nanmean(scores, axis=0)]
    for number, printed, found in zip(SETS, PAPER_TABLE_2, np.transpose(columns), strict=True):
        yield f"LPT-{number + 1}", *(f"{value:.2f}" for value in (*printed, *found))


def harder_cases():
    flights, tracks = unseen(LPT)
    late = part(tracks, tracks.t_s > 0.145)
    cases = {"as trained": (flights, tracks), "first seen after 0.15 s": (flights, late)}
    for fault in ("jitter", "dropouts", "strays"):
        cases[fault] = unseen(LPT, Camera(faults=(fault,)))
    cases["spin of 10 rev/s, 3 m/s of wind, not trained on"] = unseen(Conditions("LPT", 10, 3))
    for name, (truth, seen) in cases.items():
        scores = [paper_score_cm(m, truth, seen, horizon_s=0.31) for m in (trained(LPT), None)]
        yield name, *(f"{score:.2f}" for score in scores)


def real_flights():
    for name, target in REAL_CM.items():
        throws, test = split_throws(*real_tracks(name, "train")), real_tracks(name, "test")
        paper = calibrate(throws, method="paper")
        others = [
            measured(test, None),
            *(measured(test, paper, predictor=predictor) for predictor in ("joint", "per-axis")),
            measured(test, calibrate(throws, with_network=False)),
        ]
        error, u = real_score_cm(measured(test, calibrate(throws)), test)
        ten = real_score_cm(measured(test, calibrate(throws[:: len(throws) // 10][:10])), test)
        yield (
            name,
            *(f"{real_score_cm(rows, test)[0]:.2f}" for rows in others),
            f"{error:.2f}",
            f"{target}: {met(error <= target)}",
            f"{error / u:.2f}: {met(0.5 <= error / u <= 2)}",
            f"{ten[0]:.2f} ({ten[0] / ten[1]:.2f})",
        )


def catching():
    flights, tracks = unseen(LPT, frames=60)
    rows = measured(tracks, trained(LPT), catch=gaugelet.CatchPlane((2.45, 0, 0)))
    truth = true_crossings(flights)[rows["throw"]]
    velocity = np.column_stack([rows[f"catch_v{axis}_m_s"] for axis in "xyz"])
    errors = {
        "u_catch_t_s": (rows["catch_t_s"] - truth[:, 0], 1e3),
        "u_catch_m": (np.linalg.norm(places(rows, "catch_") - truth[:, 1:4], axis=1), 100),
        "u_catch_m_s": (np.linalg.norm(velocity - truth[:, 4:], axis=1), 100),
    }
    for number in (10, 20, 40):
        at = sample_numbers(tracks.throw) == number
        yield (
            number,
            *(
                f"{unit * rms(error[at]):.1f} ({unit * rms(rows[u][at]):.1f})"
                for u, (error, unit) in errors.items()
            ),
        )


def releases():
    for noise_m in (0.01, 0.001):
        camera = Camera(noise_m=noise_m)
        faulty = replace(camera, faults=("dropouts", "strays", "jitter"))
        t_s, xyz_m, _ = continuous(LPT, faulty, 100)
        catch = gaugelet.CatchPlane((2.45, 0, 0), reach_m=0.5)
        gauge = gaugelet.ThrowGauge(trained(LPT, camera), catch=catch, continuous=True)
        log, rows = ThrowLog(gauge), gauge.push(t_s, xyz_m)
        log.add(rows)
        throws, first = log.take(), np.flatnonzero(np.diff(rows["throw"])) + 1
        delays = np.median(t_s[first] % 2 - 0.6), rms(throws["release_t_s"] % 2 - 0.6)
        yield (
            f"{1e3 * noise_m:g} mm",
            len(throws),
            *(f"{1e3 * d:.0f} ms" for d in delays),
            throws["caught"].sum(),
        )


def main():
    header = [
        "Tested",
        "Trained",
        "Joint (paper)",
        "Per axis (paper)",
        "Default",
        "Floor",
        "Target",
    ]
    show("The paper's Table 1, RMS in cm", header, list(table_1()))
    header = [f"{who}, {use}" for who in ("Paper", "Per axis", "Default") for use in ("σ1", "σ2")]
    show("The paper's Table 2, in cm", ["Set", *header], list(table_2()))
    show("Harder LPT throws, RMS in cm", ["Case", "Ten throws", "No model"], list(harder_cases()))
    header = ["At sample", "Time, ms", "Point, cm", "Velocity, cm/s"]
    show("The catch plane: RMS error (RMS u)", header, list(catching()))
    header = ["Noise", "Throws found", "Told after", "Error of the release time", "Caught"]
    show("100 throws in one stream", header, list(releases()))
    header = ["Set", "No model", "Joint", "Per axis", "Filter", "Default", "Target", "Error ÷ u"]
    show("Real flights, RMS in cm", [*header, "Ten throws (÷ u)"], list(real_flights()))
