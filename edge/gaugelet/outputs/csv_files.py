"""Results as CSV."""

from pathlib import Path

import numpy as np
import polars as pl

from gaugelet.files import replacing
from gaugelet.records import WORDS, Rows

_DECIMALS = 9


def as_frame(rows: Rows, columns: list[str]) -> pl.DataFrame:
    """With words for codes, and nothing where there is no value."""

    def column(name: str) -> pl.Series:
        values = pl.Series(name, np.ascontiguousarray(rows[name]), nan_to_null=True)
        if name in WORDS:
            words = [word or None for word in WORDS[name].tolist()]
            return pl.Series(name, words).gather(values.cast(pl.UInt32))
        return values.round(_DECIMALS) if values.dtype.is_float() else values

    return pl.DataFrame([column(name) for name in columns])


def _kept_as_text(text: pl.Expr) -> pl.Expr:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it."""
    risky = text.str.contains(r"^\s*[=+@-]") & text.cast(pl.Float64, strict=False).is_null()
    return pl.when(risky).then("'" + text).otherwise(text)


def csv_bytes(frame: pl.DataFrame, with_header: bool) -> bytes:
    texts = [name for name, kind in frame.schema.items() if kind == pl.String]
    frame = frame.with_columns(
        _kept_as_text(pl.nth(frame.get_column_index(name))).alias(name) for name in texts
    )
    if with_header:
        frame.columns = (
            pl.select(_kept_as_text(pl.lit(pl.Series(frame.columns)))).to_series().to_list()
        )
    return frame.write_csv(include_header=with_header).encode()


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    with replacing(path) as file:
        file.write(csv_bytes(frame, with_header=True))
