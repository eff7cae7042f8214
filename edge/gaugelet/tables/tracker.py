"""Named points from tables, in Cartesian or polar form."""

import numpy as np

from gaugelet.errors import InputError
from gaugelet.records import Floats
from gaugelet.records.tracker import FARTHEST_MM, from_polar
from gaugelet.tables.arm import read_positions
from gaugelet.tables.table import DEG_PER_UNIT, MM_PER_UNIT, Table

_NAME = ("name", "pointname", "point", "pointid", "target", "targetname", "id", "label", "number")
_RANGE = ("range", "distance", "slopedistance", "dist", "sd", "d", "r")
_AZIMUTH = ("azimuth", "az", "hz", "horizontalangle", "horizontal")
_ZENITH = ("zenith", "zenithangle", "v", "verticalangle", "vertical")
_ELEVATION = ("elevation", "el")
_ANGLE_UNITS = DEG_PER_UNIT | {"gon": 0.9, "grad": 0.9}


def is_polar(table: Table) -> bool:
    return table.find("x") is None and table.find(*_AZIMUTH, units=_ANGLE_UNITS) is not None


def read_names(table: Table, required: bool = True) -> list[str]:
    """As they were written: 007 is not 7."""
    column = table.find(*_NAME) if table.has_header else (0 if len(table.names) == 4 else None)
    if column is not None:
        return table.cells[column].str.strip_chars().fill_null("").to_list()
    if required:
        found = ", ".join(table.names[:20]) if table.has_header else "no header"
        raise InputError(f"{table.source} needs the column name, but has {found}")
    return [str(number + 1) for number in range(len(table.lines))]


def _read_polar(table: Table) -> Floats:
    azimuth = table.quantity(_AZIMUTH, _ANGLE_UNITS)
    if table.find(*_ELEVATION, units=_ANGLE_UNITS) is None:
        zenith = table.quantity(_ZENITH, _ANGLE_UNITS)
    else:
        zenith = 90 - table.quantity(_ELEVATION, _ANGLE_UNITS)
        if (steep := abs(zenith - 90) > 90).any():
            problem = "the elevation is beyond 90°; if these are zenith angles, name the column so"
            raise table.error(int(steep.argmax()), problem)
    with np.errstate(invalid="ignore"):
        return from_polar(table.quantity(_RANGE, MM_PER_UNIT), *np.radians([azimuth, zenith]))


def read_xyz(table: Table) -> Floats:
    """NaN where a number is missing. An azimuth is taken as clockwise."""
    if not table.has_header and len(table.names) in (3, 4):
        table.assumed.append(f"{table.source} ends its rows with x, y and z in mm")
        return np.column_stack([table.numbers(column) for column in (-3, -2, -1)])
    return _read_polar(table) if is_polar(table) else read_positions(table)


def read_known_points(table: Table, need_names: bool = True) -> tuple[list[str], Floats]:
    """Points that must all be whole, and in Cartesian form."""
    if is_polar(table):
        raise InputError(f"{table.source} must give x_mm, y_mm and z_mm, not angles")
    names, points = read_names(table, need_names), read_xyz(table)
    if (unusable := ~(abs(points) < FARTHEST_MM).all(axis=1)).any():
        raise table.error(int(unusable.argmax()), "a coordinate is missing or far too large")
    if "" in names:
        raise table.error(names.index(""), "the name is missing")
    return names, points
