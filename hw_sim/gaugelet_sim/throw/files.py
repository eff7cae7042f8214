"""Simulated throws as files."""

from pathlib import Path

import polars as pl

from gaugelet.outputs.csv_files import write_csv
from gaugelet_sim.throw.camera import Camera, Tracks
from gaugelet_sim.throw.flights import Conditions, Flights


def _write(tracks: Tracks, path: Path) -> None:
    x, y, z = tracks.xyz_m.round(6).T
    columns = {"throw": tracks.throw, "t_s": tracks.t_s.round(6), "x_m": x, "y_m": y, "z_m": z}
    write_csv(pl.DataFrame(columns), path)


def write_throws(
    path: Path,
    conditions: Conditions,
    camera: Camera,
    count: int,
    seconds: float,
    seed: int,
    truth: Path | None = None,
) -> None:
    """Each from its release. `truth` gets frames without noise or faults, for 0.5 s more."""
    flights = Flights(conditions, count, seconds + 0.5 + 2 / camera.rate_hz, seed)
    _write(camera.film(flights, round(seconds * camera.rate_hz), seed), path)
    if truth:
        frames = round((seconds + 0.5) * camera.rate_hz)
        _write(Camera(camera.rate_hz, noise_m=0.0).film(flights, frames), truth)
