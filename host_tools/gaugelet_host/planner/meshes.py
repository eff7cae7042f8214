"""Mesh files as plain triangles."""

from pathlib import Path

import numpy as np
import trimesh

from gaugelet.errors import InputError
from gaugelet.records import Floats

KINDS = ("stl", "obj", "ply", "glb")
LARGEST_FILE = 1 << 30


def read_triangles(path: Path) -> Floats:
    """Shaped (triangles, corners, 3), with the placements of a GLB's parts applied."""
    if (kind := path.suffix.lower()[1:]) not in KINDS:
        raise InputError(f"{path} is not a mesh of a known kind; export it as {', '.join(KINDS)}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than {LARGEST_FILE >> 30} GiB; export it more coarsely")
    with path.open("rb") as file:
        try:
            parts = trimesh.load_scene(file, kind, process=False, skip_materials=True)
            found = [np.zeros((0, 3, 3))]
            for node in parts.graph.nodes_geometry:
                placement, name = parts.graph[node]
                if isinstance(part := parts.geometry[name], trimesh.Trimesh) and len(part.faces):
                    corners = trimesh.transform_points(part.vertices, placement)
                    found.append(corners[np.asarray(part.faces)])
        except Exception as error:  # trimesh passes on whatever a damaged file causes
            raise InputError(f"{path} cannot be read as {kind.upper()}: {error}") from None
    if not np.isfinite(triangles := np.concatenate(found)).all():
        raise InputError(f"{path} has corners that are not numbers")
    if not len(triangles) or not all(np.ptp(part) > 0 for part in found[1:]):
        raise InputError(f"{path} lacks triangles: is it cut short, compressed, or a point cloud?")
    return triangles


def area_vectors(triangles: Floats) -> Floats:
    """Along each normal, and twice the area long."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
