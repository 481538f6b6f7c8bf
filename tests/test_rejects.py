"""Rows that cannot be scored go to a second file, and reasons can be limited to one side."""

import gzip
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from table_support import command, scored

import fastfit
from fastfit import score_file

pytestmark = pytest.mark.usefixtures("_in_a_folder")

TABLE = pl.DataFrame({"x": [1.0, 2, 3, 4], "town": ["Ely", "Rye", "Ely", "Rye"]})
MODEL = fastfit.LinearRegression(encoder=fastfit.TableEncoder()).fit(TABLE, [1, 12, 3, 14])
TEXT = 'id,x,town\na,1,Ely\n"b\nb",2,Rye\n\nc,oops,Ely\nd,,Rye\n'
TEXT += "e,5,Hay\nf,6,Ely,more\ng,inf,Ely\nh,8,Rye\n"


def both(source, **options):
    options = {"keep": ["id"], "max_rejects": 1} | options
    return scored(source, MODEL, rejects="bad.parquet", **options), pl.read_parquet("bad.parquet")


@pytest.mark.parametrize(
    ("strict", "lines"),
    [(False, []), ("missing", [7]), ("levels", [8]), (True, [7, 8])],
)
def test_each_row_ends_in_one_file_and_a_reject_has_its_line(strict, lines):
    Path("in.csv").write_text(TEXT, newline="")
    good, bad = both("in.csv", strict=strict)
    assert bad["line"].to_list() == [6, *lines, 9, 10]
    assert sorted([*good["id"], *bad["id"]]) == ["a", "b\nb", *"cdefgh"]
    assert bad.row(0)[:5] == ("in.csv", 6, "c", "x", "oops")
    assert_allclose(good["prediction"].to_numpy()[[0, 1, -1]], [1, 12, 18])


@pytest.mark.parametrize(("suffix", "first_line"), [("csv", 2), ("parquet", 1)])
def test_long_files_in_a_list_keep_their_order(rng, suffix, first_line):
    rows, expected = 400_000, []
    for name in (f"b.{suffix}", f"a.{suffix}"):
        x, bad = np.arange(rows, dtype=float), np.sort(rng.choice(rows, 30, replace=False))
        x[bad] = np.inf
        table = pl.DataFrame({"id": np.arange(rows), "x": x}).with_columns(town=pl.lit("Ely"))
        getattr(table, f"write_{suffix}")(name)
        expected += [(name, k + first_line, k) for k in bad]
    good, bad = both([f"b.{suffix}", f"a.{suffix}"], keep=True, max_rejects=0.01)
    assert bad.select("file", "line", pl.col("id").cast(int)).rows() == expected
    assert good.columns == ["id", "x", "town", "prediction"]
    assert len(good) == 2 * (rows - 30)
    assert_allclose(good["prediction"], good["id"].cast(float), atol=1e-6)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["in.csv", "in.csv.gz"])
def test_rejects_below_the_first_rows_have_their_lines(rng, monkeypatch, line_end, name):
    monkeypatch.setattr("fastfit._table.files.csv_text._BLOCK_BYTES", 64)
    good = ["{},1,Ely", '"{},\n\n""",1,Ely', "{},1,", "{},1,Ely,,"]
    bad = ["{},1", "{},1,Ely,more", '{},1,Ely,,"a\nb"', "{},oops,Ely", "{}"]
    text, rejected, kept = "id,x,town\n" + "k,1,Ely\n" * 1000, [], 1000
    for k, shape in enumerate(rng.choice([*good, *bad, "", ",", " "], 300)):
        if shape in bad:
            rejected.append((text.count("\n") + 1, f"k{k}"))
        kept += shape in good
        text += shape.format(f"k{k}") + "\n"
    data = text.replace("\n", line_end).removesuffix(line_end).encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    scores, rejects = both(name)
    assert rejects.select("line", "id").rows() == rejected
    assert len(scores) == kept


def test_a_bad_cell_does_not_change_how_the_others_are_read():
    Path("in.csv").write_text("x;town\n1,5;Ely\n2;Ely\noops;Ely\n1.000;Ely\n-999;Ely\n1.5;Ely\n")
    good, bad = both("in.csv", keep=[], decimal=",", missing=["-999"])
    assert_allclose(good["prediction"], [1.5, 2, 1000, 2.5])
    assert bad.select("line", "cell").rows() == [(4, "oops"), (7, "1.5")]


def test_too_many_rejects_leave_earlier_outputs_as_they_were():
    Path("in.csv").write_text(TEXT)
    for name in ("out.csv", "bad.csv"):
        Path(name).write_text("earlier")
    with pytest.raises(ValueError, match="3 of 8 rows cannot be scored"):
        score_file(MODEL, "in.csv", "out.csv", rejects="bad.csv")
    with pytest.raises(ValueError, match="line"):
        score_file(MODEL, "in.csv", "out.csv")
    assert sorted(os.listdir()) == ["bad.csv", "in.csv", "out.csv"]
    assert {Path(name).read_text() for name in ("out.csv", "bad.csv")} == {"earlier"}


@pytest.mark.parametrize("failing", ["out.csv", "bad.csv"])
@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_the_files_appear_together_or_not_at_all(monkeypatch, failing, error):
    Path("in.csv").write_text(TEXT)
    for name in ("out.csv", "bad.csv"):
        Path(name).write_text("earlier")
    replace, errors = os.replace, [error]

    def fail_once(old, new):
        if Path(new).name == failing and errors:
            raise errors.pop()
        replace(old, new)

    monkeypatch.setattr(os, "replace", fail_once)
    with pytest.raises(type(error)):
        score_file(MODEL, "in.csv", "out.csv", rejects="bad.csv", max_rejects=1)
    assert sorted(os.listdir()) == ["bad.csv", "in.csv", "out.csv"]
    assert {Path(name).read_text() for name in ("out.csv", "bad.csv")} == {"earlier"}


def test_a_clean_file_has_no_rejects_and_a_bad_one_no_scores():
    Path("in.csv").write_text("id,x,town\na,1,Ely\n")
    assert [len(own) for own in both("in.csv")] == [1, 0]
    Path("in.csv").write_text("id,x,town\na,one,Ely\n")
    assert [len(own) for own in both("in.csv")] == [0, 1]


@pytest.mark.parametrize("name", ["in.csv", "out.csv"])
def test_rejects_overwrite_neither_the_source_nor_the_scores(name):
    Path("in.csv").write_text(TEXT)
    with pytest.raises(ValueError, match=r"in\.csv|another file"):
        score_file(MODEL, "in.csv", "out.csv", rejects=name)


def test_the_command_writes_a_rejected_formula_as_text():
    Path("in.csv").write_text("id,x,town\na,=1+2,Ely\nb,2,Rye\n")
    fastfit.save(MODEL, "m.json")
    facts, _ = command("score m.json in.csv --out o.csv --rejects bad.csv --max-rejects 0.5")
    assert (facts["rows"], facts["rejected"]) == (1, 1)
    assert pl.read_csv("bad.csv")["cell"].to_list() == ["'=1+2"]


@pytest.mark.parametrize(("label", "sign"), [("yes", 1), ("no", -1)])
def test_reasons_for_a_class_are_its_largest_contributions(rng, label, sign):
    X = pl.DataFrame(rng.normal(size=(200, 4)), list("abcd"))
    y = np.where(X.to_numpy() @ [1, -2, 3, 1] + rng.normal(size=200) > 0, "yes", "no")
    model = fastfit.LogisticRegression(encoder=fastfit.TableEncoder()).fit(X, y)
    X.write_parquet("in.parquet")
    found = scored("in.parquet", model, reasons=2, reasons_for=label)
    ranked = -np.sort(-sign * fastfit.contributions(model, X).values.reshape(200, 4))[:, :2]
    values = found.select("contribution_1", "contribution_2").to_numpy()
    assert_allclose(sign * values, ranked.clip(0))
    assert found["reason_2"].is_null().to_list() == (ranked[:, 1] <= 0).tolist()


@pytest.mark.parametrize("above", [4, 1100])
def test_a_shifted_row_is_rejected_though_its_ends_are_empty(above):
    good = "1,Ely,\n" * above
    Path("in.csv").write_text(f"x,town,note\n{good}1,200,Ely,\n,,,1,Ely\n2,Rye,,\n")
    scores, bad = both("in.csv", keep=[])
    assert bad["line"].to_list() == [above + 2, above + 3]
    assert len(scores) == above + 1


def test_a_stray_decimal_mark_changes_no_other_cell():
    Path("in.csv").write_text("x;town\n1.5;Ely\n" + "0,25;Ely\n" * 50)
    scores, bad = both("in.csv", keep=[])
    assert_allclose(scores["prediction"], [0.25] * 50)
    assert bad["cell"].to_list() == ["1.5"]
    Path("in.csv").write_text('x,town\n"3,5",Ely\n' + "2.125,Ely\n" * 50)
    with pytest.raises(ValueError, match=r"decimal mark of .* is ambiguous"):
        score_file(MODEL, "in.csv", "out.csv")
