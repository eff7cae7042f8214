"""The scene file, and the meshes and points that it names."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from gaugelet.errors import InputError
from gaugelet.gauges.tracker.references import points_by_name
from gaugelet.gauges.tracker.settings import Instrument
from gaugelet.records import Floats, Integers
from gaugelet.station.config import converted
from gaugelet.tables.numbers import Decimal
from gaugelet.tables.table import MM_PER_UNIT, read_table
from gaugelet.tables.tracker import read_known_points
from gaugelet_host.planner.meshes import read_triangles

FORMAT_VERSION = 1
MOST_TARGETS, MOST_EXISTING = 100_000, 1000

Coordinate = Annotated[float, Meta(gt=-1e10, lt=1e10)]
Place = tuple[Coordinate, Coordinate, Coordinate]
Size = Annotated[float, Meta(ge=0, le=1e6)]


class Reach(Instrument, frozen=True, kw_only=True):
    range_m: tuple[float, float] = (1.0, 25.0)
    elevation_deg: tuple[float, float] = (-45.0, 45.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.range_m[0] < self.range_m[1] <= 5000:
            raise InputError("range_m must rise, within 0 to 5000")
        if not -90 <= self.elevation_deg[0] < self.elevation_deg[1] <= 90:
            raise InputError("elevation_deg must rise, within -90 to 90")


class MeshFile(Struct, frozen=True, kw_only=True):
    file: str
    unit: Literal["mm", "cm", "m", "um", "in", "inch", "ft"] | None = None
    up: Literal["z", "y"] = "z"
    mountable: bool = False


class StationEntry(Struct, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1, max_length=50)]
    position_mm: Place
    targets: str


class KeepOut(Struct, frozen=True, kw_only=True):
    min_mm: Place
    max_mm: Place

    def __post_init__(self) -> None:
        if any(low > high for low, high in zip(self.min_mm, self.max_mm, strict=True)):
            raise InputError("min_mm must not exceed max_mm")


class SceneFile(Struct, frozen=True, kw_only=True):
    format_version: int = 1
    min_spacing_mm: Size = 300.0
    fit: Literal["weighted", "unweighted"] = "weighted"
    reference_error_um: Size = 0.0
    nest_offset_mm: Size = 0.0
    clearance_mm: Size = 10.0
    floor_margin_mm: Size | None = None
    required_u_um: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    share_points: bool = False
    existing: str | None = None
    instrument: Reach = Reach()
    mesh: Annotated[list[MeshFile], Meta(min_length=1)]
    station: Annotated[list[StationEntry], Meta(min_length=1, max_length=100)]
    keep_out: list[KeepOut] = []


class Named(NamedTuple):
    names: list[str]
    xyz_mm: Floats


class Station(NamedTuple):
    name: str
    position_mm: Floats
    targets: Named


@dataclass(frozen=True)
class Scene:
    rules: SceneFile
    triangles: Floats  # (triangles, corners, 3)
    mesh_of: Integers  # each triangle's place in rules.mesh
    bounds_mm: Floats  # the least and the greatest corner
    stations: list[Station]
    existing: Named
    files: list[Path]
    assumed: list[str]

    @property
    def floor_mm(self) -> float:
        return float(self.bounds_mm[0, 2])

    def is_mountable(self, triangles: Integers | slice) -> np.ndarray:
        return np.array([mesh.mountable for mesh in self.rules.mesh])[self.mesh_of[triangles]]


def _read_rules(path: Path) -> SceneFile:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        if isinstance(version := table.get("format_version"), int) and version > FORMAT_VERSION:
            raise InputError(f"it has format version {version}: upgrade gaugelet")
        rules: SceneFile = converted(table, SceneFile)
        names = [station.name for station in rules.station]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two stations are named {repeated[0]!r}")
    except UnicodeDecodeError:
        raise InputError(f"{path}: a scene file must be saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
    return rules


def _placed_triangles(mesh: MeshFile, path: Path, assumed: list[str]) -> Floats:
    unit = mesh.unit or ("m" if path.suffix.lower() in (".glb", ".gltf") else "mm")
    if not mesh.unit:
        assumed.append(f"{mesh.file} is in {unit}")
    triangles = read_triangles(path) * (MM_PER_UNIT | {"ft": 304.8})[unit]
    if not 100 < (size_mm := np.ptp(triangles.reshape(-1, 3), axis=0).max()) < 2e6:
        assumed.append(f"{mesh.file} really is {size_mm:,.1f} mm across (check its unit)")
    return triangles[..., [0, 2, 1]] * [1, -1, 1] if mesh.up == "y" else triangles


def load_scene(path: Path, decimal: Decimal = None) -> Scene:
    rules, files, assumed = _read_rules(path), [path], list[str]()

    def points_in(file: str, most: int, need_names: bool) -> Named:
        files.append(path.parent / file)
        table = read_table(files[-1], decimal)
        if len(table.lines) > most:
            raise InputError(
                f"{table.source} has {len(table.lines):,} points; the limit is {most:,}"
            )
        points = Named(*read_known_points(table, need_names))
        assumed.extend(table.assumed)
        return points

    stations = [
        Station(each.name, np.array(each.position_mm), points_in(each.targets, MOST_TARGETS, False))
        for each in rules.station
    ]
    existing = Named([], np.zeros((0, 3)))
    if rules.existing:
        by_name = points_by_name(*points_in(rules.existing, MOST_EXISTING, True))
        existing = Named(list(by_name), np.array(list(by_name.values())))
    meshes = [_placed_triangles(mesh, path.parent / mesh.file, assumed) for mesh in rules.mesh]
    triangles = np.ascontiguousarray(np.concatenate(meshes))
    mesh_of = np.repeat(np.arange(len(meshes), dtype=np.int32), list(map(len, meshes)))
    bounds = np.transpose([(triangles[..., k].min(), triangles[..., k].max()) for k in range(3)])
    for station in stations:
        if station.position_mm[2] <= bounds[0, 2]:
            raise InputError(
                f"{path}: station {station.name!r} is not above the floor, which is the meshes' "
                f"lowest point at z = {bounds[0, 2]:.1f} mm; check their `unit` and `up`"
            )
        if (near := abs(station.targets.xyz_mm - station.position_mm).max(axis=1) < 1).any():
            name = station.targets.names[near.argmax()]
            raise InputError(f"{path}: target {name!r} lies at its station {station.name!r}")
    return Scene(rules, triangles, mesh_of, bounds, stations, existing, files, assumed)
