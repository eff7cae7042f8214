"""Places on the floor and on mountable surfaces that could carry a reference point."""

from typing import NamedTuple

import numpy as np

from gaugelet.records import Flags, Floats, Integers
from gaugelet_host.planner.kernels.rays import View
from gaugelet_host.planner.meshes import area_vectors
from gaugelet_host.planner.scene import Scene

FLOOR = -1
STEP = 0.06  # between a station's own seats, as a share of their range
_EVEN_SEATS = 4000  # on the floor, and as many on the mountable meshes
_EVEN_MARGIN_MM = 2000.0  # of the even floor grid, about the meshes and the stations


class Seats(NamedTuple):
    xyz_mm: Floats
    normals: Floats  # to either side
    carrier: Integers  # a place among the meshes, or FLOOR

    def only(self, which: Flags | Integers) -> "Seats":
        return Seats(self.xyz_mm[which], self.normals[which], self.carrier[which])


def joined(*parts: Seats) -> Seats:
    return Seats(*map(np.concatenate, zip(*parts, strict=True)))


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def _on_floor(scene: Scene, xy_mm: Floats) -> Seats:
    if (margin := scene.rules.floor_margin_mm) is not None:
        low, high = scene.bounds_mm[:, :2]
        xy_mm = xy_mm[((xy_mm >= low - margin) & (xy_mm <= high + margin)).all(axis=1)]
    xyz_mm = np.column_stack([xy_mm, np.full(len(xy_mm), scene.floor_mm)])
    return Seats(xyz_mm, np.tile([0.0, 0.0, 1.0], (len(xy_mm), 1)), np.full(len(xy_mm), FLOOR))


def _on_meshes(scene: Scene, xyz_mm: Floats, triangles: Integers) -> Seats:
    return Seats(xyz_mm, unit(area_vectors(scene.triangles[triangles])), scene.mesh_of[triangles])


def even_seats(scene: Scene) -> Seats:
    """As in the paper: a floor grid, and surface samples thinned to one in each voxel."""
    stations, far = [each.position_mm for each in scene.stations], scene.rules.instrument.range_m[1]
    outline = np.r_[scene.bounds_mm, stations][:, :2]
    low = np.maximum(outline.min(axis=0) - _EVEN_MARGIN_MM, np.min(stations, 0)[:2] - 1e3 * far)
    high = np.minimum(outline.max(axis=0) + _EVEN_MARGIN_MM, np.max(stations, 0)[:2] + 1e3 * far)
    step = np.sqrt((high - low).prod() / _EVEN_SEATS)
    grid = np.meshgrid(*(np.arange(low[axis], high[axis], step) for axis in range(2)))
    floor = _on_floor(scene, np.reshape(grid, (2, -1)).T)

    mountable = np.flatnonzero(scene.is_mountable(slice(None)))
    areas = np.linalg.norm(area_vectors(scene.triangles[mountable]), axis=1) / 2
    if not areas.sum() > 0:
        return floor
    random = np.random.default_rng(0)
    drawn = random.choice(mountable, 3 * _EVEN_SEATS, p=areas / areas.sum())
    samples = np.einsum("ij,ijk->ik", random.dirichlet([1] * 3, len(drawn)), scene.triangles[drawn])
    voxels = np.floor(samples / np.sqrt(areas.sum() / _EVEN_SEATS))
    kept = np.unique(voxels, axis=0, return_index=True)[1]
    return joined(floor, _on_meshes(scene, samples[kept], drawn[kept]))


def seats_along(scene: Scene, view: View, beams: Floats, with_floor: bool = True) -> Seats:
    """Where these beams end, if that is on the floor or on something mountable."""
    beams, origin = unit(beams), view.origin
    reach, triangles = view.first_hits(beams)
    held = np.isfinite(reach) & scene.is_mountable(triangles)
    to_floor = (scene.floor_mm - origin[2]) / np.minimum(beams[:, 2], -1e-9)
    down = ~held & (beams[:, 2] < 0) & (reach > to_floor - 0.1) & with_floor  # a mesh may lie on it
    return joined(
        _on_floor(scene, origin[:2] + to_floor[down, None] * beams[down, :2]),
        _on_meshes(scene, origin + reach[held, None] * beams[held], triangles[held]),
    )


def seats_about(scene: Scene, view: View) -> Seats:
    """Denser near the station, where a step changes more, whatever the size of the scene."""
    reach, height = scene.rules.instrument, view.origin[2] - scene.floor_mm
    turns = np.arange(0, 2 * np.pi, STEP)
    radii = 1e3 * reach.range_m[1] * np.exp(-np.arange(STEP / 2, 9, STEP))
    radii = radii[(radii > height / 20) & (np.hypot(radii, height) > 1e3 * reach.range_m[0])]
    rings = radii[:, None, None] * np.column_stack([np.cos(turns), np.sin(turns)])
    low, high = np.radians(reach.elevation_deg)
    azimuth, elevation = np.meshgrid(
        np.arange(0, 2 * np.pi, STEP / 2), np.arange(low, high, STEP / 2)
    )
    beams = np.dstack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation + 1e-4)]).reshape(-1, 3)
    floor = _on_floor(scene, view.origin[:2] + rings.reshape(-1, 2))
    return joined(floor, seats_along(scene, view, beams, with_floor=False))
