"""A closing row of totals is refused, and a footer can be skipped."""

import gzip
import re
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from table_support import FORMATS, SUM, command, predictions, scored, write, write_table

from fastfit import score_file

pytestmark = pytest.mark.usefixtures("_in_a_folder")

A, B = [1, 2, 3, 4, 5, 6, 7, 8], [5, 7, 9, 11, 13, 15, 17, 19]
ROWS = "name,a,b\n" + "".join(f"n{a},{a},{b}\n" for a, b in zip(A, B, strict=True))
FIT = "fit {} --target b --features a --model ols --out m.json"


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_command_refuses_it_and_can_skip_it(suffix):
    name = f"in.{suffix}"
    write_table(name, label=[*"stuvwxyz", "Total"], a=[*A, 36], b=[*B, 96])
    place = re.escape(name) + (", line 10" if suffix == "csv" else ", row 9")
    lines = [FIT, FIT + " --stream", "evaluate m.json {}", "score m.json {} --out s.csv"]
    for line in (line.format(name) for line in lines):
        before = set(Path().iterdir())
        assert re.search(f"{place} .*totals.*--skip-footer 1\\.", command(line, 1)[1])
        assert set(Path().iterdir()) == before
        assert command(f"{line} --skip-footer 0")[0]["rows"] == 9
        found, said = command(f"{line} --skip-footer 1")
        assert (found["rows"], said) == (8, "")
        assert found.get("coefficients", [[2]]) == [[pytest.approx(2)]]
    with pytest.raises(ValueError, match=f"{place}.*`skip_footer=1`"):
        scored(name)
    assert predictions(name, skip_footer=6) == [51, 72, 93]
    assert predictions(name, skip_footer=20) == []


@pytest.mark.parametrize(
    ("footer", "rows"),
    [
        ("Total,36,96\n\n,,\n", 1),
        (",36,96", 1),
        ("Yhteensä,36,96", 1),
        ("x,4.5,96", 1),
        ("TOTAL:,36,", 1),
        ("Grand total,50,130", 1),
        ("Total,36,96\n\nSource: the shop,,\n", 2),
        ("Total,36,96\nMean,4.5,12\n", 2),
        ("Subtotal,36,96\nTotal,36,96\n", 2),
        ('Total,36,96\n"Two\nlines",,\n', 2),
        (",Total,96", 1),
        ("Total,36", 1),
        ("Source: the shop\nPrices, in $, of 2024, or later\n", 2),
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_the_refusal_counts_the_footer(footer, rows, name):
    write(name, (gzip.compress if name.endswith("gz") else bytes)((ROWS + footer).encode()))
    write("clean.csv", ROWS)
    command("fit clean.csv --target b --features a --model ols --out m.json")
    said = command(f"score m.json {name} --out s.csv", 1)[1]
    assert re.search(f"line 10 .*--skip-footer {rows}\\.", said)
    command(f"score m.json {name} --out s.csv --skip-footer {rows}")
    assert pl.read_csv("s.csv")["prediction"].to_list() == pytest.approx(B)


def test_skipping_a_note_does_not_let_the_total_in():
    write("t.csv", ROWS + "Total,36,96\nSource: the shop\n")
    with pytest.raises(ValueError, match=r"line 10 .*`skip_footer=2`"):
        scored("t.csv", skip_footer=1)


def test_a_fit_skips_a_total_that_has_no_target():
    write("t.csv", ROWS + "Total,36,\n")
    found, _ = command(FIT.format("t.csv"))
    assert (found["unlabelled_rows"], found["coefficients"]) == (1, [[pytest.approx(2)]])


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("label", ["Total", "Grand Total", "sum", "All", "EU total", None])
@pytest.mark.parametrize("a", [[1, 2, 3], [100, 1, 2, 103], [5, -7, 4, 2]], ids=str)
def test_a_label_shows_a_total_that_is_not_large(suffix, label, a):
    write_table(f"t.{suffix}", label=["x"] * (len(a) - 1) + [label], a=a, b=[0] * len(a))
    with pytest.raises(ValueError, match=f"its 'a', {a[-1]}, is the sum"):
        scored(f"t.{suffix}")


@pytest.mark.parametrize(
    ("a", "b", "label"),
    [
        ([1, 2, 3], [2, 4, 6], "c"),
        ([1, 2, 3, 6], [2, 4, 6, 12], "d"),
        ([1, 2, 3, 4], [1, 1, 1, 3], "d"),
        ([1, 2, 3, 4, 5], [1, 2, 3, 4, 10], "e"),
        ([1, 2, 3, 4], [1, 2, 3, 1000], "d"),
        ([0, 0, 1, 1], [0, 0, 0, 0], None),
        ([1, 2, 3, 4], [9, 7, 8, 8], "Total"),
        ([1], [1], "Total"),
    ],
)
def test_ordinary_last_rows_are_data(a, b, label):
    write_table("t.csv", label=["x"] * (len(a) - 1) + [label], a=a, b=b)
    assert predictions("t.csv") == [x + 10 * y for x, y in zip(a, b, strict=True)]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_long_file_that_is_not_the_last(suffix):
    count = 300_000
    write_table(f"p/1.{suffix}", a=[1] * count + [count], b=[0] * (count + 1))
    write_table(f"p/2.{suffix}", a=[1, 2], b=[0, 0])
    with pytest.raises(ValueError, match=rf"1\.{suffix}, (line 300002|row 300001) .*every file"):
        scored("p")
    assert predictions("p", skip_footer=1) == [1] * (count + 1)


def test_the_total_of_all_files():
    write("p/1.csv", ROWS)
    write("p/2.csv", "name,a,b\nTotal,36,96\n")
    with pytest.raises(ValueError, match=r"2\.csv, line 2 "):
        scored("p")


def test_a_total_of_the_weights_alone():
    write("t.csv", "a,b,w\n1,2,10\n2,4,20\n3,7,30\n4,8,20\n5,9,20\n,6,100\n")
    assert "its 'w', 100" in command(FIT.format("t.csv") + " --weight w", 1)[1]


def test_a_footer_in_an_arrow_stream_and_in_an_array():
    table = pa.table({"a": [1, 2, 3, 4], "b": [0] * 4})
    with pa.ipc.new_stream("t.arrows", table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
    assert predictions("t.arrows", skip_footer=2) == [1, 2]
    np.save("t.npy", np.eye(3, 2))
    assert predictions("t.npy", skip_footer=1) == [1, 10]
    with pytest.raises(ValueError, match="skip_footer must"):
        score_file(SUM, "t.npy", "s.npy", skip_footer=-1)
