import csv

import numpy as np
import polars as pl
import pytest

from gaugelet import InputError
from gaugelet.files import replacing
from gaugelet.outputs.csv_files import as_frame, csv_bytes, write_csv
from gaugelet.outputs.result_files import GrowingFile

ROWS = np.array([(1.5, 0), (np.nan, 2)], [("size_mm", float), ("status", np.uint8)])
COLUMNS = ["size_mm", "status"]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_csv(pl.DataFrame({"=name": ["=1+1", "@x", "-5", "a,b", "-2+cmd"]}), tmp_path / "out.csv")
    cells = [row[0] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert cells == ["'=name", "'=1+1", "'@x", "-5", "a,b", "'-2+cmd"]


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("good")
    with pytest.raises(ZeroDivisionError), replacing(path) as file:
        file.write(b"half" * (1 // 0))
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out.csv", "good")]


def test_a_restart_adds_to_the_file_even_after_a_torn_line(tmp_path):
    path = tmp_path / "out.csv"
    for torn in ("", "2."):
        file = GrowingFile(path, ",".join(COLUMNS))
        file.append(csv_bytes(as_frame(ROWS, COLUMNS), with_header=False))
        file.close()
        path.write_text(path.read_text() + (torn or "7."))
    assert path.read_text() == "size_mm,status\n1.5,ok\n,invalid\n7.\n1.5,ok\n,invalid\n2."


def test_a_file_with_other_columns_is_left_alone(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("size_mm,status,verdict\n")
    with pytest.raises(InputError, match="other columns"):
        GrowingFile(path, ",".join(COLUMNS))
    assert path.read_text() == "size_mm,status,verdict\n"
