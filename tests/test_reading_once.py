"""A file is parsed as seldom as can be, and no answer depends on where its batches are cut."""

import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from table_support import command, scored, write

import fastfit
from fastfit import _fastfit_core as core
from fastfit._table.files.csv_file import CsvFile
from fastfit._table.files.options import ReadOptions

pytestmark = pytest.mark.usefixtures("_in_a_folder")

POISSON = "fit t.csv --target y --model poisson --alpha 0.01 --out m.json"
RIDGE = "fit t.csv --target y --model ridge --alpha 1 --out m.json"


@pytest.fixture(autouse=True)
def reads(monkeypatch):
    """Cuts CSV files into small batches, and lists the passes over them."""
    monkeypatch.setattr("fastfit._table.files.csv_file._BATCH_CELLS", 200)
    monkeypatch.setattr("fastfit._table.files.csv_file._LEAST_JOINED_BYTES", 200)
    monkeypatch.setattr("fastfit._table.files.csv_file._SAMPLE_ROWS", 50)
    passes, frames = [], CsvFile._frames
    monkeypatch.setattr(CsvFile, "_frames", lambda *a, **k: passes.append(1) or frames(*a, **k))
    return passes


@pytest.fixture
def counts(rng):
    """Writes a table, and returns a check of the model that the command has saved."""
    X = pl.DataFrame({"x": rng.normal(size=300), "town": rng.choice(["Ely", "Rye", "Wye"], 300)})
    y = rng.poisson(np.exp(X["x"].to_numpy() / 3))
    X.with_columns(y=y).write_csv("t.csv")
    expected = fastfit.PoissonRegressor(alpha=0.01).fit(X, y).predict(X)
    return lambda: assert_allclose(fastfit.load("m.json").predict(X), expected, rtol=1e-6)


@pytest.mark.parametrize(("how", "passes"), [("", 1), ("--stream", 2)])
def test_a_fit_of_many_iterations_reads_its_file_at_most_twice(how, passes, counts, reads):
    assert command(f"{POISSON} {how} --skip-footer 0")[0]["rows"] == 300
    counts()
    assert len(reads) == passes


@pytest.mark.parametrize("fault", ["little room", "full", "no folder"])
def test_a_stream_without_room_on_disk_reads_again(fault, counts, reads, monkeypatch):
    if fault == "little room":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=3000))
    elif fault == "no folder":
        monkeypatch.setattr(tempfile, "tempdir", "absent")
    elif Path("/dev/full").exists():
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "w+b"))  # noqa: SIM115
    else:
        pytest.skip("needs a device that is always full")
    assert command(f"{POISSON} --stream --skip-footer 0")[0]["rows"] == 300
    counts()
    assert len(reads) > 3


def test_long_texts_make_short_batches(monkeypatch):
    monkeypatch.setattr("fastfit._table.files.csv_file._BATCH_CHARACTERS", 5000)
    write("t.csv", "x,review\n" + f"1,{'word ' * 200}\n" * 100)
    sizes = [len(frame) for frame in CsvFile(Path("t.csv"), ReadOptions(), {}, ["x"]).frames([0])]
    assert sum(sizes) == 100
    assert max(sizes) == 5


def test_a_folders_files_are_not_all_read_ahead(monkeypatch):
    """Each would hold its first batches in memory until its turn."""
    Path("parts").mkdir()
    for k in range(20):
        write(f"parts/{k:02}.csv", "a,b\n" + "1,2\n" * 100)
    events, batches_of, nonempty_rows = [], CsvFile._batches_of, CsvFile.nonempty_rows

    def reading(file, scan):
        def note(frame):
            events.append(("read", file.path.stem))
            return frame

        return batches_of(file, scan.map_batches(note, streamable=True))

    def scoring(file, frame):
        events.extend([("scored", file.path.stem)] * bool(len(frame)))
        return nonempty_rows(file, frame)

    monkeypatch.setattr(CsvFile, "_batches_of", reading)
    monkeypatch.setattr(CsvFile, "nonempty_rows", scoring)
    assert len(scored("parts")) == 2000
    assert events.index(("scored", "10")) < events.index(("read", "19"))


def test_a_stream_leaves_no_file(counts, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", "scratch")
    command(f"{POISSON} --stream")
    assert not list(Path("scratch").iterdir())


@pytest.mark.parametrize("how", ["", "--stream"])
@pytest.mark.parametrize(
    "cells",
    [
        ["1.50", "2"] * 150 + ["007"],
        ["1.50", "2"] * 150 + ["-01"],
        ["1.50", "2"] * 150 + ['"+00.5"'],
        ["1.50", "2"] * 60 + ["word"] * 200,
        ["word"] * 200 + ["1.50", "2"] * 90,
        [""] * 150 + ["1.50", "2", "word", "word", "word"] * 30,
    ],
)
def test_a_column_that_proves_to_be_text_keeps_its_spellings(cells, how):
    write("t.csv", "z,y\n" + "".join(f"{cell},{k % 3}\n" for k, cell in enumerate(cells)))
    command(f"{RIDGE} {how}")
    (column,) = fastfit.load("m.json").encoder_.columns_
    assert set(column["levels"]) == {cell.strip('"') or None for cell in cells}


@pytest.mark.parametrize("how", ["", "--stream"])
def test_a_column_that_proves_to_be_numbers(how):
    cells = ["NA"] * 120 + ["1.5", "NA", '""', "0.5"] * 50 + [" 4"] * 100
    write("t.csv", "z,y\n" + "".join(f"{cell},{k % 3}\n" for k, cell in enumerate(cells)))
    assert command(f"{RIDGE} {how}")[0]["filled"] == {"z": 220}
    assert fastfit.load("m.json").encoder_.columns_[0]["fill"] == pytest.approx(2.5)


@pytest.mark.parametrize("how", ["", "--stream"])
@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("word,1", "line 302, column 'z': 'word' is not a number"),
        ("1e999,1", "line 302, column 'z': '1e999' is infinite"),
        ("1,word", "line 302, column 'y': 'word' is not a number"),
        ("1,2,3", "line 302 has 3 fields"),
    ],
)
def test_a_fault_in_a_late_batch_is_named(row, problem, how):
    rows = "".join(f"{k % 7}.5,{k % 3}\n" for k in range(300))
    write("t.csv", f"z,y\n{rows}{row}\n{rows}")
    assert problem in command(f"{RIDGE} {how}", 1)[1]


def test_leading_zeros_are_found_in_any_field(rng):
    others = ["0", "0.05", "-0.001", "1e-05", "100", "2024-01-02", "01/02/2024", "08:00", "a 01"]
    for code in ("", "007", "-01", '"00.5"', " 01 "):
        for _ in range(100):
            cells = rng.choice(others, rng.integers(100)).tolist()
            cells.insert(rng.integers(len(cells) + 1), code)
            text = "".join(rng.choice([";", "\n"]) + cell for cell in cells)[1:]
            assert core.any_field_leads_with_zero(text.encode(), ";") == bool(code)


def test_groups_of_a_numeric_feature_keep_their_digits():
    write("t.csv", "z,y\n1,1\n2,2\n3,4\n")
    command(RIDGE)
    write("t.csv", "z,y\n" + "".join(f"{2**60 + k % 2},{k}\n" for k in range(8)))
    assert str(2**60 + 1) in str(command("evaluate m.json t.csv --by z")[0])


@pytest.mark.parametrize("end", ["\n", "\r"])
@pytest.mark.parametrize("size", [4, 25])
def test_quotes_are_checked_a_block_at_a_time(end, size, monkeypatch):
    monkeypatch.setattr("fastfit._table.files.csv_text._BLOCK_BYTES", size)
    monkeypatch.setattr("fastfit._table.files.csv_text._LEAST_PART_BYTES", 1)
    monkeypatch.setattr("fastfit._table.files.csv_text.get_num_threads", lambda: 3)
    notes = [f"one{end}two{end}three", "plain"] * 6
    lines = ["a,b,note", *(f'1,0,"{note}"' for note in notes)]
    write("t.csv", end.join(lines))
    assert scored("t.csv", keep=["note"])["note"].to_list() == notes
    for bad in range(12):
        write(
            "t.csv", end.join(["a,b,note", *["1,0,x"] * bad, '1,0,5" x', *["1,0,x"] * (11 - bad)])
        )
        with pytest.raises(ValueError, match=f"line {bad + 2} has a quote"):
            scored("t.csv")
