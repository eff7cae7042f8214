"""A user's text table: its cells, its columns by their usual names, and their units."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from bs4 import UnicodeDammit

from gaugelet.errors import InputError, suggestion
from gaugelet.records import Floats, Integers
from gaugelet.tables.layout import BLANKS, COMMENT, find_layout
from gaugelet.tables.numbers import CellError, Decimal, could_be_thousands, parse_numbers

LARGEST_FILE = 2 << 30
MOST_COLUMNS = 20_000

MM_PER_UNIT = {"mm": 1.0, "m": 1e3, "cm": 10.0, "um": 1e-3, "nm": 1e-6, "in": 25.4, "inch": 25.4}
DEG_PER_UNIT = {"deg": 1.0, "°": 1.0, "degree": 1.0, "degrees": 1.0, "rad": 180 / np.pi}
S_PER_UNIT = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
TIME_STEMS = ("t", "time", "timestamp")
NO_RETURN_VALUES = (-32.768, -999.999, -999.997, -99999.9999)
_USUAL_UNITS = MM_PER_UNIT | DEG_PER_UNIT
_NAME_AND_UNIT = re.compile(
    r"(.*?)(?:[ _/.,-]*[(\[](.*)[)\]]|[ _/.,-]+([a-z°]+(?:[_/ ]s(?:\^?2|²)?)?)|(mm))?"
)


def _plain(name: str) -> str:
    return name.strip().lower().replace("µ", "u").replace("μ", "u")


def _split_unit(name: str, stems: tuple[str, ...], units: Collection[str]) -> str | None:
    """The unit in a header that is one of `stems`, empty if it has none. None for another name."""
    plain = _plain(name)
    if re.sub(r"[ _.-]", "", plain) in stems:
        return ""
    parts = _NAME_AND_UNIT.fullmatch(plain)
    if not parts or re.sub(r"[ _.-]", "", parts[1]) not in stems:
        return None
    unit = (parts[2] or parts[3] or parts[4] or "").strip()
    unit = re.sub(r"\^2|²", "2", re.sub("[/ ]", "_", unit))
    return unit if parts[2] or unit in units or unit in _USUAL_UNITS else None


@dataclass
class Table:
    source: str
    names: list[str]  # "1", "2", … where the file has no header
    has_header: bool
    cells: list[pl.Series]
    lines: Integers  # of each row in the file, from 1
    separator: str
    decimal: Decimal
    assumed: list[str] = field(default_factory=list)  # to tell the user

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.source}, line {self.lines[row]}: {problem}")

    def _only(self, found: list[int]) -> int | None:
        if len(found) > 1:
            names = " and ".join(repr(self.names[column]) for column in found)
            raise InputError(f"{self.source}: the columns {names} mean the same; remove one")
        return found[0] if found else None

    def find(self, *stems: str, units: Collection[str] = ()) -> int | None:
        """The column whose name, less its unit, is the earliest of `stems` that any has."""
        for stem in stems:
            found = [
                i
                for i, name in enumerate(self.names)
                if _split_unit(name, (stem,), units) is not None
            ]
            if found:
                return self._only(found)
        return None

    def named(self, name: str) -> int:
        """The column that a user typed, in any letter case and punctuation."""
        for form in (str, lambda text: re.sub(r"[\W_]", "", _plain(text))):
            if found := [i for i, other in enumerate(self.names) if form(other) == form(name)]:
                self._only(found)
                return found[0]
        raise InputError(f"{self.source} has no column {name!r}; {suggestion(name, self.names)}")

    def numbers(self, column: int) -> Floats:
        """NaN where a cell is empty."""
        try:
            parsed = parse_numbers(self.cells[column], self.separator, self.decimal)
        except CellError as error:
            raise self.error(error.row, f"in column {self.names[column]!r}, {error}") from None
        return parsed.to_numpy(writable=True)

    def heights(self, column: int) -> Floats:
        """The same, and NaN for the values that profilers' software writes for no return."""
        values = self.numbers(column)
        values[np.isin(values, NO_RETURN_VALUES)] = np.nan
        return values

    def scale(self, column: int, stems: tuple[str, ...], units: dict[str, float]) -> float:
        """The factor from the column's unit to the first of `units`, which is assumed for none."""
        name, usual = self.names[column], next(iter(units))
        unit = _split_unit(name, stems, units)
        if not unit:
            self.assumed.append(f"column {name} is in {usual}")
        elif unit not in units:
            raise InputError(
                f"{self.source}: column {name!r} is not in a known unit for it; "
                + suggestion(unit, units)
            )
        elif unit in ("um", "nm") and not self.decimal and could_be_thousands(self.cells[column]):
            raise InputError(
                f"{self.source}: the marks in column {name!r} could be decimal or thousands marks; "
                "pass --decimal point or comma"
            )
        return units[unit or usual]

    def quantity(self, stems: tuple[str, ...], units: dict[str, float]) -> Floats:
        """A column that must be there, in the first of `units`."""
        column = self.find(*stems, units=units)
        if column is None:
            found = ", ".join(self.names[:20]) if self.has_header else "no header"
            name = f"{stems[0]}_{next(iter(units))}"
            raise InputError(f"{self.source} needs the column {name}, but has {found}")
        return self.numbers(column) * self.scale(column, stems, units)

    def labels(self, column: int) -> pl.Series:
        """A column that names things: whole numbers if all its cells are, or else text."""
        text = self.cells[column].str.strip_chars().fill_null("")
        if (text == "").any():
            raise self.error((text == "").arg_true()[0], f"column {self.names[column]!r} is empty")
        whole = text.cast(pl.Int64, strict=False)
        if whole.null_count():
            whole = text.str.replace(r"[.,]0*$", "").cast(pl.Int64, strict=False)
        if whole.null_count():  # as numpy.savetxt writes them
            real = text.cast(pl.Float64, strict=False)
            whole = real.cast(pl.Int64, strict=False) if (real == real.round()).all() else whole
        return text if whole.null_count() else whole


def _text_of(path: Path) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than {LARGEST_FILE >> 30} GiB; split it")
    stored = path.read_bytes() or b"\n"
    text = UnicodeDammit(stored, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is not a text file; save it as CSV")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a")


def read_table(path: Path, decimal: Decimal = None) -> Table:
    text = _text_of(path)
    layout = find_layout(text, str(path))
    if layout.width > MOST_COLUMNS:
        raise InputError(f"{path} has {layout.width:,} columns; the limit is {MOST_COLUMNS:,}")
    body = text.split("\n", layout.skipped_lines)[-1]
    if any(mark in body for mark in ("#", "/", "%")):
        body = COMMENT.sub("", body)
    separator = layout.separator
    if separator == BLANKS:
        body = (
            pl.Series([body]).str.replace_all(r"(?m)^[ \t]+", "").str.replace_all("[ \t]+", " ")[0]
        )
    # Two columns more than there should be, to catch rows that are too long.
    schema = {str(i): pl.String for i in range(layout.width + 2)}
    try:
        frame = pl.read_csv(
            (separator * (layout.width + 1) + "\n" + body).encode(),
            has_header=False,
            separator=separator,
            schema=schema,
            truncate_ragged_lines=True,
            quote_char='"' if '"' in body and re.search(rf'(?m)(^|[{separator}])"', body) else None,
        )
    except pl.exceptions.PolarsError as error:
        odd = next((i for i, line in enumerate(body.split("\n")) if line.count('"') % 2), None)
        where = "" if odd is None else f", line {layout.skipped_lines + odd + 1}"
        problem = str(error).splitlines()[0] if odd is None else "a quotation mark is not closed"
        raise InputError(f"{path}{where}: {problem}") from None

    def is_filled(column: str) -> pl.Expr:
        return (pl.col(column).str.strip_chars() != "").fill_null(False)

    names = layout.names or [str(i + 1) for i in range(layout.width)]
    repeats_header = pl.all_horizontal(
        pl.col(str(i)).str.strip_chars(' "').eq_missing(n) for i, n in enumerate(names) if n
    )
    wanted = pl.any_horizontal(map(is_filled, schema)) & ~(repeats_header & bool(layout.names))
    frame = frame.with_row_index("line", layout.skipped_lines).filter(wanted)
    *cells, extra, further = frame.drop("line").get_columns()
    lines = np.asarray(frame["line"])
    table = Table(str(path), names, bool(layout.names), cells, lines, separator, decimal)
    too_long = frame.select(is_filled(extra.name) | is_filled(further.name)).to_series()
    if too_long.any():
        hint = " (decimal commas need another separator)" if separator == "," else ""
        raise table.error(too_long.arg_true()[0], f"more than {layout.width} cells{hint}")
    return table
