"""An arm's joint readings, positions and nominal dimensions from tables."""

import numpy as np

from gaugelet.errors import InputError, suggestion
from gaugelet.records import Flags, Floats
from gaugelet.tables.table import DEG_PER_UNIT, MM_PER_UNIT, Table

_KINDS = {
    "revolute": False,
    "r": False,
    "rotary": False,
    "prismatic": True,
    "p": True,
    "linear": True,
}


def _column(table: Table, stems: tuple[str, ...], in_mm: bool) -> Floats:
    return table.quantity(stems, MM_PER_UNIT if in_mm else DEG_PER_UNIT)


def _joint_stems(joint: int) -> tuple[str, ...]:
    return f"q{joint}", f"j{joint}", f"joint{joint}", f"axis{joint}"


def read_joints(table: Table, prismatic: Flags) -> Floats:
    for extra in (0, len(prismatic) + 1):
        if (column := table.find(*_joint_stems(extra))) is not None:
            raise InputError(
                f"{table.source} has the column {table.names[column]}, but the arm's joints are "
                f"numbered 1 to {len(prismatic)}"
            )
    columns = [_column(table, _joint_stems(i + 1), slides) for i, slides in enumerate(prismatic)]
    return np.column_stack(columns)


def read_positions(table: Table) -> Floats:
    return np.column_stack([_column(table, (name,), in_mm=True) for name in "xyz"])


def _complete(table: Table, values: Floats) -> Floats:
    if (missing := ~np.isfinite(values).all(axis=1)).any():
        raise table.error(int(missing.argmax()), "a number is missing")
    return values


def read_tool(table: Table) -> Floats:
    if len(table.lines) != 1:
        raise InputError(f"{table.source} must hold one point, not {len(table.lines)}")
    return _complete(table, read_positions(table))[0]


def read_dh(table: Table) -> tuple[Floats, Flags]:
    """Rows of a, alpha, d and theta, and which joints are prismatic."""
    stems = ("a", "r"), ("alpha", "α"), ("d",), ("theta", "θ", "offset", "thetaoffset")
    values = np.column_stack(
        [_column(table, names, in_mm=i % 2 == 0) for i, names in enumerate(stems)]
    )
    values, prismatic = _complete(table, values), np.zeros(len(values), bool)
    if (column := table.find("type", "kind", "jointtype")) is not None:
        for row, kind in enumerate(str(label).lower() for label in table.labels(column)):
            if kind not in _KINDS:
                raise table.error(row, f"a joint cannot be {kind!r}; {suggestion(kind, _KINDS)}")
            prismatic[row] = _KINDS[kind]
    if (column := table.find("joint")) is not None and table.labels(column).dtype.is_integer():
        order = table.labels(column).arg_sort().to_numpy()
        return values[order], prismatic[order]
    return values, prismatic
