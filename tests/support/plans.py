"""Scenes for the planner, and checks of its plans that share no code with it."""

import json
import tomllib

import numpy as np
import pandas as pd
import trimesh
from scipy.spatial.distance import pdist

from gaugelet.cli.main import main
from gaugelet_sim.tracker.hall import scene_files
from tests.support.shared_data import DATA
from tests.support.surveys import covariances_of, xyz_of

JET = DATA / "tracker" / "regional_jet" / "scene.toml"


def hall(folder, top="", bottom="", **replaced):
    """The simulator's scene, with lines added and keys given other values."""
    for name, content in scene_files().items():
        (folder / name).write_bytes(content)
    lines = (folder / "scene.toml").read_text().splitlines()
    for key, value in replaced.items():
        (at,) = (i for i, line in enumerate(lines) if line.startswith(f"{key} ="))
        lines[at] = f"{key} = {value}"
    (folder / "scene.toml").write_text("\n".join([top, *lines, bottom]))
    return folder / "scene.toml"


def jet_with(folder, spacing_mm=300.0, aircraft=None):
    """A scene file in `folder` that points to the jet's files where they lie."""
    text = JET.read_text().replace("= 300.0", f"= {spacing_mm}")
    for key in ("file", "targets"):
        text = text.replace(f'{key} = "', f'{key} = "{JET.parent}/')
    if aircraft:
        text = text.replace(str(JET.parent / "aircraft.glb"), str(aircraft))
    (folder / "scene.toml").write_text(text)
    return folder / "scene.toml"


def planned(scene, out, *options, status=0):
    assert main(["plan", str(scene), "--out", str(out), *map(str, options)]) == status
    return pd.read_csv(out / "points.csv"), json.loads((out / "summary.json").read_text())


def first_hit_mm(triangles, origin, towards):
    """Möller and Trumbore's test, on every triangle."""
    beam = (towards - origin) / np.linalg.norm(towards - origin)
    first, second = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    p, start = np.cross(beam, second), origin - triangles[:, 0]
    q, determinant = np.cross(start, first), (first * p).sum(axis=1)
    with np.errstate(all="ignore"):
        u, v, t = np.array([(start * p).sum(1), q @ beam, (second * q).sum(1)]) / determinant
        return t[(u >= -1e-9) & (v >= -1e-9) & (u + v <= 1 + 1e-9) & (t > 0)].min(initial=np.inf)


def rie_um(points, origin, targets, weighted=True, reference_error_mm=0.0):
    def motions(places):
        return np.array([np.c_[np.cross(np.eye(3), place).T, np.eye(3)] for place in places])

    noise = covariances_of(points - origin) + reference_error_mm**2 * np.eye(3)
    design = motions(points - origin)
    gains = design.mT @ np.linalg.inv(noise) if weighted else design.mT
    gains = np.linalg.inv((gains @ design).sum(axis=0)) @ gains
    pose, there = (gains @ noise @ gains.mT).sum(axis=0), motions(targets - origin)
    added = np.trace(there @ pose @ there.mT, axis1=1, axis2=2).mean()
    own = np.trace(covariances_of(targets - origin), axis1=1, axis2=2).mean()
    return 1e3 * (np.sqrt(own + added) - np.sqrt(own))


class Inspector:
    def __init__(self, path):
        self.folder, self.rules = path.parent, tomllib.loads(path.read_text())
        meshes = [(self._triangles(mesh), mesh.get("mountable")) for mesh in self.rules["mesh"]]
        self.triangles = np.concatenate([triangles for triangles, _ in meshes])
        self.mountable = np.concatenate([triangles for triangles, may in meshes if may])
        self.stations = {station["name"]: station for station in self.rules["station"]}

    def _triangles(self, mesh):
        triangles = trimesh.load_mesh(self.folder / mesh["file"], skip_materials=True).triangles
        x, y, z = np.moveaxis(triangles * {"m": 1e3, "mm": 1}[mesh["unit"]], -1, 0)
        return np.dstack([x, -z, y] if mesh.get("up") == "y" else [x, y, z])

    def faults(self, points):
        """In words; none for a plan that can be built and measured."""
        return [
            f"{row.name}: {fault}"
            for row in points.itertuples()
            for fault in self._faults(row.station, np.array([row.x_mm, row.y_mm, row.z_mm]))
        ] + ["too close"] * int(
            pdist(xyz_of(points.drop_duplicates("name"))).min() < self.rules["min_spacing_mm"]
        )

    def _faults(self, station, point):
        origin, reach = np.array(self.stations[station]["position_mm"]), self.rules["instrument"]
        distance, offset = np.linalg.norm(point - origin), self.rules.get("nest_offset_mm", 0)
        if not reach["range_m"][0] <= distance / 1e3 <= reach["range_m"][1]:
            yield "out of range"
        low, high = reach["elevation_deg"]
        if not low <= np.degrees(np.arcsin((point - origin)[2] / distance)) <= high:
            yield "out of view"
        if first_hit_mm(self.triangles, origin, point) < distance - 0.2:
            yield "hidden"
        nearest = trimesh.triangles.closest_point(self.mountable, [point] * len(self.mountable))
        heights = np.linalg.norm(nearest - point, axis=1), [point[2] - self.triangles[..., 2].min()]
        if abs(np.concatenate(heights) - offset).min() > 0.01:
            yield "not mounted"
        for zone in self.rules.get("keep_out", []):
            if (point >= zone["min_mm"]).all() and (point <= zone["max_mm"]).all():
                yield "in a keep-out zone"

    def rie_um(self, points, station):
        about = self.stations[station]
        return rie_um(
            xyz_of(points[points["station"] == station]),
            np.array(about["position_mm"]),
            xyz_of(pd.read_csv(self.folder / about["targets"])),
            self.rules.get("fit") != "unweighted",
            self.rules.get("reference_error_um", 0) / 1e3,
        )
