"""Tables are read alike, however they were saved."""

import json
import math
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlab import UserError
from agentlab.support.spreadsheets import as_table, find_column, number, numbers, read_table

CLEAN = "name,gain,count\n07,0.25,3\nZoë,-1.125,\n"


def saved(tmp_path, text, name="table.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def assert_clean(table, rows):
    assert list(table.index) == rows
    assert list(table[find_column(table, "name")]) == ["07", "Zoë"]
    np.testing.assert_equal(numbers(table, find_column(table, "gain")), [0.25, -1.125])
    np.testing.assert_equal(numbers(table, find_column(table, "count")), [3, math.nan])


@pytest.mark.parametrize(
    ("text", "encoding", "rows"),
    [
        (CLEAN, "utf-8", [2, 3]),
        (CLEAN.replace("\n", "\r"), "cp1252", [2, 3]),
        (CLEAN.replace("\n", "\r\n").replace(",", "\t"), "utf-16", [2, 3]),
        ("A study, in May;;\n;;\nName;GAIN;Count\n07;0,25;3\n\nZoë;-1,125;NA\n;;\n", "utf-8-sig", [4, 6]),
        (',name, gain ,count,\n0,"07","0,25",3,\n1, Zoë ,"−1,125",None,\nEND OF FILE\n', "utf-8", [2, 3]),
        ("name  gain count\n07 25% 3\nname  gain count\nZoë -1.125 n/a\n", "utf-8", [2, 4]),
    ],
)
def test_text_as_people_save_it(tmp_path, text, encoding, rows):
    assert_clean(read_table(saved(tmp_path, text, encoding=encoding)), rows)


def test_workbooks_json_and_frames(tmp_path):
    rows = [["name", "gain", "count"], ["07", 0.25, 3.0], ["Zoë", -1.125, None]]
    book = openpyxl.Workbook()
    for row in [["A study"], [], *rows]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert_clean(read_table(tmp_path / "book.xlsx"), [4, 5])
    book.create_sheet("more").append(rows[0])
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(UserError, match="several sheets: Sheet, more"):
        read_table(tmp_path / "book.xlsx")
    assert_clean(read_table(tmp_path / "book.xlsx", "Sheet"), [4, 5])

    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    columns = {name: [record[name] for record in records] for name in rows[0]}
    for form in (records, {"version": 2, "trials": records}, columns):
        assert_clean(read_table(saved(tmp_path, json.dumps(form), "table.json")), [1, 2])
    assert_clean(as_table(pd.DataFrame(records).set_index("name")), [1, 2])


def test_one_column_of_decimal_commas(tmp_path):
    assert list(numbers(read_table(saved(tmp_path, "gain\n0,5\n1,250\n2\n")), "gain")) == [0.5, 1.25, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1;2\n1,250;3\n", "row 3, column a: 1,250 may be 1.250 or 1250"),
        ("a;b\n1.250;0,5\n", "row 2, column a: 1.250 may be"),
        ("a,b\n1,2\n\nfast,3\n", "row 4, column a: 'fast' is not a number"),
        ("a,b\n1e999,2\n", "'1e999' is not a number"),
        ("a,b\n1,2\n1,2\n1,5,2\n", "row 4 has more cells"),
        ("a,b,a\n1,2,3\n", "two columns called a"),
        ("1,2\n3,4.5\n", "no header"),
        ("", "no header"),
        ('a,b\n1,"2\n3,4\n', "cannot be read as a table"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        numbers(read_table(saved(tmp_path, text)), "a")


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_survives_either_decimal_mark(value):
    assert number(repr(value)) == number(repr(value).replace(".", ","), ",") == value


def test_pandas_is_imported_only_to_read():
    code = "import sys, agentlab.support.spreadsheets; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
