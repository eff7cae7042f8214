"""Simulated and real throws, and scoring that shares no code with the gauge."""

from functools import cache

import numpy as np
import pandas as pd

import gaugelet
import gaugelet_models
from gaugelet_host.throw.calibrate import calibrate
from gaugelet_host.throw.train import split_throws
from gaugelet_sim.throw import stream
from gaugelet_sim.throw.camera import Camera, Tracks
from gaugelet_sim.throw.flights import Conditions, Flights
from tests.support.shared_data import DATA

PAPER_HORIZON_S = 0.31  # its equation 7
XYZ = ["x_m", "y_m", "z_m"]
HPT, PAPER_CAMERA = Conditions("HPT"), Camera()


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def places(rows, prefix=""):
    return np.column_stack([rows[prefix + name] for name in XYZ])


def sample_numbers(throw):
    """From 1 within each throw."""
    return pd.Series(throw).groupby(throw).cumcount().to_numpy() + 1


@cache
def filmed(conditions=HPT, camera=PAPER_CAMERA, count=10, frames=50, seed=0):
    flights = Flights(conditions, count, frames / camera.rate_hz + 0.65, seed)
    return flights, camera.film(flights, frames, seed)


@cache
def trained(conditions=HPT, camera=PAPER_CAMERA, count=10, frames=50, seed=0, **options):
    tracks = filmed(conditions, camera, count, frames, seed)[1]
    return calibrate(split_throws(*tracks), **{"horizon_s": PAPER_HORIZON_S} | options)


@cache
def demo_model():
    return gaugelet.load_model(gaugelet_models.folder("throw"))


def measured(tracks, model, **options):
    return gaugelet.measure_throw(tracks.t_s, tracks.xyz_m, model, throw=tracks.throw, **options)


def errors_m(rows, flights, horizon_s=PAPER_HORIZON_S):
    return np.linalg.norm(places(rows) - flights.at(rows["throw"], rows["t_s"] + horizon_s), axis=1)


def paper_score_cm(model, flights, tracks, **options):
    """Of the predictions made at samples 10 to 19."""
    rows, numbers = measured(tracks, model, **options), sample_numbers(tracks.throw)
    return 100 * rms(errors_m(rows, flights)[(numbers >= 10) & (numbers <= 19)])


def part(tracks, rows):
    return Tracks(*(column[rows] for column in tracks))


def continuous(conditions, camera, count, seed=0):
    """Times and positions of that many of the simulator's cycles, and their flights."""
    clips = stream.simulated(conditions, camera, seed)
    t_s, xyz_m = map(np.concatenate, zip(*(next(clips) for _ in range(count)), strict=True))
    return t_s, xyz_m, Flights(conditions, 16, 1.4, seed)


def true_crossings(flights, height_m=0.0):
    """Each flight's time, point and velocity on its way down through that height."""
    found = []
    for path in flights.paths_m:
        step = np.flatnonzero((path[:-1, 2] > height_m) & (path[1:, 2] <= height_m))[0]
        change = path[step + 1] - path[step]
        share = (height_m - path[step, 2]) / change[2]
        found.append([(step + share) * 1e-3, *(path[step] + share * change), *(change * 1e3)])
    return np.array(found)


def real_tracks(name, split):
    table = pd.read_csv(DATA / "throw" / name / f"{split}.csv")
    return Tracks(table["throw"].to_numpy(), table["t_s"].to_numpy(), table[XYZ].to_numpy())


def real_score_cm(rows, tracks, horizon_s=0.3):
    """RMS error and RMS u from each throw's tenth row on, against the interpolated recording."""
    truth = np.full((len(rows), 3), np.nan)
    for throw in np.unique(rows["throw"]):
        own, recorded = rows["throw"] == throw, part(tracks, tracks.throw == throw)
        for axis, values in enumerate(recorded.xyz_m.T):
            later_s = rows["t_s"][own] + horizon_s - 1e-9
            truth[own, axis] = np.interp(later_s, recorded.t_s, values, right=np.nan)
    scored = np.isfinite(truth[:, 0]) & (sample_numbers(rows["throw"]) >= 10)
    errors = np.linalg.norm(places(rows) - truth, axis=1)
    return 100 * rms(errors[scored]), 100 * rms(rows["u_m"][scored])
