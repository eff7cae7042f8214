"""Outside data, read where it lies and without the product's own reader."""

import csv
from pathlib import Path

import numpy as np

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
BAR_DATA = DATA / "bar"


def nist_circles():
    """Yields x, y, the certified centre and the certified diameter."""
    for path in sorted(BAR_DATA.glob("nist_circles/*.ds")):
        points = np.loadtxt(path, skiprows=1)
        certified = np.loadtxt(path.with_suffix(".fit"))
        in_plane = np.ptp(points, axis=0) > 0
        yield *points[:, in_plane].T, certified[:3][in_plane], certified[6]


def real_spheres():
    """Yields each profile's path, its expected diameter and the allowed difference."""
    with (BAR_DATA / "spheres_expected.csv").open() as file:
        for row in csv.DictReader(file):
            path = BAR_DATA / "spheres" / row["file"]
            yield path, float(row["diameter_mm"]), float(row["within_mm"])


def sphere_points(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)


def profiles_without_a_bar():
    return sorted(BAR_DATA.glob("keyence_not_round/*.csv"))
