"""An IMU's samples and a camera's or turntable's attitudes from tables."""

import math
from typing import NamedTuple

import numpy as np

from gaugelet.errors import InputError
from gaugelet.records import Floats
from gaugelet.tables.table import DEG_PER_UNIT, MM_PER_UNIT, S_PER_UNIT, TIME_STEMS, Table

_DEGREE = math.radians(1)
_RAD_S_PER_UNIT = {"rad_s": 1.0, "rads": 1.0, "rad_sec": 1.0, "rad": 1.0}
_RAD_S_PER_UNIT |= dict.fromkeys(("deg_s", "°_s", "dps", "degs", "deg_sec", "deg"), _DEGREE)
_M_S2_PER_UNIT = {"m_s2": 1.0, "g": 9.80665}
_M_PER_UNIT = {"m": 1.0} | {unit: mm / 1e3 for unit, mm in MM_PER_UNIT.items()}
_ANGLES = (("azimuth", "yaw"), ("pitch", "elevation"), ("roll",))


class Attitudes(NamedTuple):
    t_s: Floats
    values: Floats  # w, x, y, z; or azimuth, pitch and roll in degrees
    distance_m: Floats | None
    u_deg: Floats | None


def _rate_stems(axis: str) -> tuple[str, ...]:
    return tuple(name + axis for name in ("g", "gyro", "gyr", "gyroscope", "w", "omega", "rate"))


def _optional(table: Table, stems: tuple[str, ...], units: dict[str, float]) -> Floats | None:
    return None if table.find(*stems, units=units) is None else table.quantity(stems, units)


def read_imu(table: Table) -> tuple[Floats, Floats]:
    """Times, and rates in rad/s."""
    t_s = table.quantity(TIME_STEMS, S_PER_UNIT)
    return t_s, np.column_stack([table.quantity(_rate_stems(a), _RAD_S_PER_UNIT) for a in "xyz"])


def read_accelerations(table: Table) -> Floats:
    """NaN where the table has none."""
    stems = [tuple(name + axis for name in ("a", "acc", "accel")) for axis in "xyz"]
    columns = [_optional(table, names, _M_S2_PER_UNIT) for names in stems]
    missing = np.full(len(table.lines), np.nan)
    return np.column_stack([missing if column is None else column for column in columns])


def read_attitudes(table: Table) -> Attitudes:
    t_s = table.quantity(TIME_STEMS, S_PER_UNIT)
    parts = [table.find(f"q{part}", f"quat{part}", f"quaternion{part}", part) for part in "wxyz"]
    if None not in parts:
        values = np.column_stack([table.numbers(part) for part in parts if part is not None])
        lengths = np.linalg.norm(values, axis=1)
        if (odd := (lengths > 0) & (abs(lengths - 1) > 0.05)).any():
            row = int(odd.argmax())
            raise table.error(row, f"the quaternion has length {lengths[row]:.3g}, not 1")
    elif any(table.find(*stems) is not None for stems in _ANGLES):
        if table.find("azimuth") is None and table.find("yaw") is not None:
            raise InputError(
                f"{table.source}: yaw, pitch and roll can be meant in several orders. Give qw, qx, "
                "qy, qz, or name it azimuth if the attitude is Ry(pitch) Rx(azimuth) Rz(roll)"
            )
        values = np.column_stack([table.quantity(stems, DEG_PER_UNIT) for stems in _ANGLES])
    else:
        found = ", ".join(table.names[:20]) if table.has_header else "no header"
        raise InputError(
            f"{table.source} needs the columns qw, qx, qy, qz or azimuth_deg, pitch_deg, "
            f"roll_deg, but has {found}"
        )
    distance_m = _optional(table, ("distance", "range"), _M_PER_UNIT)
    return Attitudes(t_s, values, distance_m, _optional(table, ("u",), DEG_PER_UNIT))
