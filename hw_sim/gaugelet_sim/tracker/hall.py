"""The example scene: a fuselage barrel on two cradles, between four posts."""

import csv
from itertools import product

import numpy as np

import gaugelet_models
from gaugelet.records import Floats

STATION_MM = np.array([-5500.0, -1000.0, 1600.0])
_RADIUS_MM, _AXIS_MM, _HALF_LENGTH_MM, _FACETS = 1400.0, 2300.0, 5000.0, 72

_SCENE = f"""\
# The floor is at the lowest point of the meshes. A commented key shows an example or its default.
format_version = 1
min_spacing_mm = 300.0
floor_margin_mm = 5000.0    # how far the floor reaches beyond the meshes; without it, endlessly
# fit = "weighted"          # or "unweighted"
# reference_error_um = 0.0  # of each reference coordinate
# nest_offset_mm = 0.0      # from the surface to the reflector's centre
# clearance_mm = 10.0       # kept free about the beam
# required_u_um = 70.0      # at every target: takes the fewest points that meet it
# share_points = false      # true: later stations reuse the points of earlier ones
# existing = "existing.csv" # name,x_mm,y_mm,z_mm of points that are already there

[instrument]                # standard uncertainties; the two parts of the range error add
range_error_um = 10.0
range_error_um_per_m = 0.4
angle_error_arcsec = 1.0
range_m = [1.0, 25.0]
elevation_deg = [-45.0, 45.0]

[[mesh]]
file = "barrel.stl"         # or .obj, .ply, .glb
unit = "mm"
# up = "z"                  # "y": (x, y, z) in the file is (x, -z, y) in the scene

[[mesh]]
file = "fixture.stl"
unit = "mm"
mountable = true

[[keep_out]]                # a walkway
min_mm = [-4400.0, -12000.0, -1.0]
max_mm = [-3400.0, 12000.0, 2000.0]

[[station]]
name = "ERS"
position_mm = {STATION_MM.tolist()}
targets = "targets.csv"
"""


def _prism(bottom: Floats, top: Floats) -> Floats:
    """The triangles of a closed body between two convex outlines."""
    after, above = np.roll(bottom, -1, axis=0), np.roll(top, -1, axis=0)
    walls = [np.stack([bottom, after, above], 1), np.stack([bottom, above, top], 1)]
    fan = np.array([(0, i, i + 1) for i in range(1, len(bottom) - 1)])
    return np.concatenate([*walls, bottom[fan[:, ::-1]], top[fan]])


def _box(x: float, y: float, width: float, depth: float, height: float) -> Floats:
    outline = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * [width / 2, depth / 2, 0]
    return _prism(outline + np.array([x, y, 0]), outline + np.array([x, y, height]))


def _on_barrel(angle_rad: Floats, y_mm: Floats | float) -> Floats:
    x, z = -_RADIUS_MM * np.cos(angle_rad), _AXIS_MM + _RADIUS_MM * np.sin(angle_rad)
    return np.column_stack(np.broadcast_arrays(x, y_mm, z))


def _stl(triangles: Floats) -> bytes:
    facets = np.zeros(
        len(triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")]
    )
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    facets["normal"], facets["corners"] = (
        normals / np.linalg.norm(normals, axis=1)[:, None],
        triangles,
    )
    return b"gaugelet".ljust(80) + len(facets).to_bytes(4, "little") + facets.tobytes()


def targets() -> dict[str, Floats]:
    angles, places = np.meshgrid(np.radians([-35, -10, 15, 40]), [-4500, -2200, 0, 2200, 4500])
    points = _on_barrel(angles.ravel(), places.ravel()).round(1)
    return {f"T{number}": point for number, point in enumerate(points, 1)}


def references() -> dict[str, Floats]:
    """What `gaugelet plan` chose for this scene."""
    with (gaugelet_models.folder("tracker_plan") / "points.csv").open(encoding="utf-8") as file:
        return {name: np.array(xyz, float) for _, name, *xyz in list(csv.reader(file))[1:]}


def as_csv(points: dict[str, Floats]) -> bytes:
    rows = (f"{name},{x:.4f},{y:.4f},{z:.4f}\n" for name, (x, y, z) in points.items())
    return "".join(["name,x_mm,y_mm,z_mm\n", *rows]).encode()


def scene_files() -> dict[str, bytes]:
    around = np.linspace(0, 2 * np.pi, _FACETS, endpoint=False)
    barrel = _prism(_on_barrel(around, -_HALF_LENGTH_MM), _on_barrel(around, _HALF_LENGTH_MM))
    posts = [_box(x, y, 300, 300, 4500) for x, y in product((-2200, 2200), (-5600, 5600))]
    cradles = [_box(0, y, 3600, 400, _AXIS_MM - _RADIUS_MM) for y in (-3300, 3300)]
    return {
        "scene.toml": _SCENE.encode(),
        "barrel.stl": _stl(barrel),
        "fixture.stl": _stl(np.concatenate(posts + cradles)),
        "targets.csv": as_csv(targets()),
    }
