"""Tracks of thrown objects from tables."""

from typing import NamedTuple

import numpy as np
import polars as pl

from gaugelet.errors import InputError
from gaugelet.records import Floats, Integers
from gaugelet.tables.table import MM_PER_UNIT, S_PER_UNIT, TIME_STEMS, Table

_M_PER_UNIT = {"m": 1.0} | {unit: mm / 1e3 for unit, mm in MM_PER_UNIT.items()}
_THROW_STEMS = ("throw", "throwid", "throwno", "flight", "trajectory", "track", "trial", "id")


class Tracks(NamedTuple):
    t_s: Floats
    xyz_m: Floats
    labels: pl.Series | None  # of each row's throw; None for one unbroken recording

    def numbers(self) -> Integers:
        """The labels as whole numbers."""
        if self.labels is None:
            return np.zeros(len(self.t_s), int)
        return (
            self.labels if self.labels.dtype.is_integer() else self.labels.rank("dense")
        ).to_numpy()


def read_tracks(table: Table) -> Tracks:
    t_s = table.quantity(TIME_STEMS, S_PER_UNIT)
    xyz_m = np.column_stack([table.quantity((axis,), _M_PER_UNIT) for axis in "xyz"])
    if not len(t_s):
        raise InputError(f"{table.source} has no rows")
    column = table.find(*_THROW_STEMS)
    labels = None if column is None else table.labels(column)
    if labels is not None and labels.is_unique().all() and column == table.find("id"):
        labels = None  # it numbers the rows
    return Tracks(t_s, xyz_m, labels)
