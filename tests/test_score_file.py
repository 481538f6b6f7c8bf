"""Scoring from file to file, and the encoding of real tables."""

import datetime
import decimal
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from support import alternating, posix_only, run_python
from table_support import FORMATS, SUM, scores_of, write

from fastfit import LinearRegression, LogisticRegression, TableEncoder, load, save, score_file

pytestmark = pytest.mark.usefixtures("_in_a_folder")


@alternating(source=FORMATS, destination=FORMATS)
def test_order_and_ids_across_many_batches(rng, source, destination):
    n = 300_000
    table = pl.DataFrame(
        {
            "b": rng.normal(size=n),
            "id": pl.int_range(n, eager=True).cast(pl.String).str.zfill(7),
            "other": "x",
            "a": np.arange(n),
        }
    )
    getattr(table, f"write_{FORMATS[source]}")(f"in.{source}")
    assert score_file(SUM, f"in.{source}", f"out.{destination}", keep=["id"]).rows == n
    options = {"schema_overrides": {"id": pl.String}} if destination == "csv" else {}
    found = getattr(pl, f"read_{FORMATS[destination]}")(f"out.{destination}", **options)
    assert found.columns == ["id", "prediction"]
    assert found["id"].equals(table["id"])
    assert_allclose(found["prediction"], table["a"] + 10 * table["b"], rtol=1e-12, atol=1e-12)


def test_kept_columns_keep_their_types_and_odd_names():
    kept = pl.DataFrame(
        {
            "*": [2**63 - 1, None],
            "^a$": pl.Series(["x", "y"], dtype=pl.Categorical),
            "row": [decimal.Decimal("1.10"), None],
            "0": [[1], []],
            "when": [datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC), None],
            "a": pl.Series([1, 2], dtype=pl.UInt8),
        }
    )
    kept.hstack([pl.Series("b", [True, False])]).write_parquet("in[1].parquet")
    score_file(SUM, "in[1].parquet", "out.parquet", keep=kept.columns)
    found = pl.read_parquet("out.parquet")
    assert_allclose(found.drop_in_place("prediction"), [11, 2])
    assert found.schema == kept.schema
    assert found.rows() == kept.rows()


def test_folders_and_globs(tmp_path):
    (tmp_path / "parts").mkdir()
    write("parts/p-10.csv", "b;A\n1;0\n")
    write("parts/p-2.csv", "a,b\n2,0\n")
    write("parts/p-3.csv", "a,b\n")
    write("parts/_SUCCESS", "")
    for source in ("parts", "parts/p-*.csv"):
        score_file(SUM, source, "out.arrow")
        assert_allclose(pl.read_ipc("out.arrow")["prediction"], [2, 10])
    with pytest.raises(ValueError, match="one of the inputs"):
        score_file(SUM, "parts", "parts/../parts/p-2.csv")


def test_arrays(rng):
    X = rng.normal(size=(50, 3)).astype(np.float32)
    model = LogisticRegression().fit(X, np.array(list("abc"))[X.argmax(1)])
    np.save("in.npy", np.asfortranarray(X))
    score_file(model, "in.npy", "out.npy")
    score_file(model, "in.npy", "out.csv")
    for found in (np.load("out.npy"), pl.read_csv("out.csv")):
        assert_array_equal(found["prediction"], model.predict(X))
        assert_allclose(found["probability_c"], model.predict_proba(X)[:, 2])
    X[7, 1] = np.nan
    np.save("in.npy", X)
    for destination in ("out.npy", "out.csv"):
        with pytest.raises(ValueError, match=r"in.npy\[7, 1\] is nan"):
            score_file(model, "in.npy", destination)


def test_positive_class_and_threshold():
    model = LogisticRegression(C=np.inf).fit([[0]] * 4 + [[1]] * 4, list("nnnynyyy"))
    assert scores_of("x\n0\n1\n", model).rows() == [
        ("n", pytest.approx(0.25)),
        ("y", pytest.approx(0.75)),
    ]
    found = scores_of("x\n0\n1\n", model, pos_label="n", threshold=0.2)
    assert found.rows() == [("n", pytest.approx(0.75)), ("n", pytest.approx(0.25))]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\n1500.5,2\n-3,0.5", {}),
        ("\ufeff A ;B\r\n1500,5;2\r\n\r\n;\r\n-3;0,5\r\n", {}),
        ("a;b\n1.500,5;2\n−3;0,5\n", {}),
        ('"a","b"\n"1,500.5", 2 \n-3,5e-1\n', {}),
        ('a,b\n"1500,5",2\n-3,"0,5"\n', {}),
        ("Sales of a, by month\n\na\tb\tc\n1500.5\t2\t\n-3\t.5\tx\n", {}),
        ("sep=|\na|b|\n1 500.5|2|\n-3|0.5|\n", {}),
        ("a,b\r1500.5,2,\r-3,0.5,\r", {}),
        ('note,a,b\n"two\nlines, ""quoted""",1500.5,2\n,-3,0.5\n', {}),
        ("é,a,b\né,1500.5,2\né,-3,0.5\n".encode("utf-16"), {"encoding": "utf-16"}),
        ("a,b,c\n1500.5,2\n-3,0.5,x\n", {"short_rows": True}),
        ("a b\n1500.5 2\n-3 0.5\n", {"separator": " "}),
    ],
)
def test_files_as_people_save_them(text, options):
    assert_allclose(scores_of(text, **options)["prediction"], [1520.5, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'title\nc,a,b\n"x\ny",1,2\n\nz,3,four\n',
            r"in.csv, line 6, column 'b': 'four' is not a number",
        ),
        ("a,b\n1,NA\n", "line 2, column 'b': the value is missing"),
        ("a,b\n1,2\nnan,2\n", "line 3, column 'a': the value is missing"),
        ("a,b\n1,-inf\n", "line 2, column 'b': -inf is infinite"),
        ("a,b\n1,2\n1,1e308\n", "line 3: the score overflows"),
        ("a;b\n1.234;2\n", "line 2.*'1.234' is ambiguous.*decimal="),
        ('a,b\n"1,234",2\n', "'1,234' is ambiguous.*decimal="),
        ("a,b\n1,2\n1,2,3\n", "line 3 has 3 fields"),
        ("a,b\n" + "1,2\n" * 2000 + "1,2,3\n", "line 2002 has 3 fields"),
        ("a,b,c\n1,2,3\n1,2\n", "line 3 has 2 fields.*short_rows=True"),
        ('a,b\n1,2\n1,"2\n3,4\n', "after line 2: a quote"),
        ('a,b,c\n1,2,5" nail\n3,4,x\n', "line 2.*quote"),
        (b"a,b,c\n1,2,\xe9\n", "`encoding`"),
        (b"a,b,c\n" + b"1,2,x\n" * 300_000 + b"1,2,\xe9\n", "`encoding`"),
        ("a,c\n1,2\n", "no column 'b'. It has 'a', 'c'"),
        ("a,b,b\n1,2,3\n", "no single column for 'b'"),
        ("", "empty"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_explained_and_nothing_is_lost(text, message, tmp_path):
    write("out.parquet", "earlier")
    with pytest.raises(ValueError, match=message):
        scores_of(text)
    assert (tmp_path / "out.parquet").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_damaged_parquet_file():
    write("in.parquet", "PAR1 and no more")
    with pytest.raises(ValueError, match=r"Cannot read in\.parquet"):
        score_file(SUM, "in.parquet", "out.csv")


@posix_only
@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("ending", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_write_that_is_cut_short_leaves_the_earlier_file(rng, suffix, ending, tmp_path):
    pl.DataFrame({"a": rng.normal(size=50_000), "b": 1}).write_parquet("in.parquet")
    save(SUM, "m.json")
    write(f"out.{suffix}", "earlier")
    process = run_python(
        f"""
        import resource, signal, fastfit, fastfit._scoring.table_route
        signal.signal(signal.SIGXFSZ, signal.{ending})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        fastfit.score_file(fastfit.load("m.json"), "in.parquet", "out.{suffix}")""",
        PYTHONDONTWRITEBYTECODE="1",
    )
    assert process.returncode < 0 if ending == "SIG_DFL" else "Cannot write" in process.stderr
    assert (tmp_path / f"out.{suffix}").read_text() == "earlier"


def test_formulas_stay_text_and_numbers_stay_numbers():
    cells = ["=1+1", "+cmd|x", "@SUM(A1)", "-2+3", " =1", "-5", "+1e3", "-1,5", "a=b", "007", "-"]
    pl.DataFrame({"=name": cells, "a": -1, "b": 0}).write_parquet("in.parquet")
    report = score_file(SUM, "in.parquet", "out.csv", keep=["=name"])
    assert pl.read_csv("out.csv")["'=name"].to_list() == ["'" + c for c in cells[:5]] + cells[5:]
    assert report.escaped == {"(header)": 1, "=name": 5}
    assert not score_file(
        SUM, "in.parquet", "out.csv", keep=["=name"], escape_formulas=False
    ).escaped
    assert pl.read_csv("out.csv")["=name"].to_list() == cells


def test_the_encoder():
    table = pl.DataFrame(
        {
            "n": ["1.0", "NA", " 5", "3"],
            "day": ["1970-01-02", "1970-01-03T12:00", None, "06.01.1970"],
            "town": ["Rye", "Ely", "Rye ", ""],
            "zip": [1, 2, 2, 2],
            "nothing": None,
        }
    )
    encoder = TableEncoder(drop_reference=True, text=["zip"]).fit(table)
    expected = {
        "n": [1, 3, 5, 3],
        "day": [1, 2.5, 8.5 / 3, 5],
        "town=(missing)": [0, 0, 0, 1],
        "town=Ely": [0, 1, 0, 0],
        "zip=1": [1, 0, 0, 0],
    }
    for frame in (table, table.to_pandas(), table.to_arrow()):
        assert_frame_equal(
            encoder.transform(frame), pl.DataFrame(expected, strict=False), check_dtypes=False
        )
    assert (
        len(TableEncoder().fit(pl.DataFrame({"t": ["a b", "a\u00a0b"]})).get_feature_names_out())
        == 1
    )
    with pytest.warns(UserWarning, match="'town'"):
        encoder.transform(table.with_columns(town=pl.lit("Bath")))
    for cells, message in [
        (["1", "2", "n.a."], "row 2, column 'x': 'n.a.' is not a number"),
        (["$1", "2 or 3", "$2"], "is not a number"),
        (["01/02/2024"], "`date_format`"),
        ([f"id{k}" for k in range(101)], "more than 100 levels.*`max_levels`"),
    ]:
        with pytest.raises(ValueError, match=message):
            TableEncoder(max_levels=100).fit(pl.DataFrame({"x": cells}))


def test_filled_cells_and_unseen_levels_are_counted_or_refused():
    table = pl.DataFrame({"n": [0, 2, 4, 2], "t": ["a", "a", "a", "b"]})
    encoder = TableEncoder(drop_reference=True).fit(table)
    save(LinearRegression().fit(encoder.transform(table), [0, 2, 4, 12]), "m.json", encoder=encoder)
    write("in.csv", "n,t\n1,b\nNaN,a\n1,c\n5,\n")
    report = score_file(load("m.json"), "in.csv", "out.csv")
    assert (report.filled, report.unseen) == ({"n": 1, "t": 1}, {"t": 1})
    assert_allclose(pl.read_csv("out.csv")["prediction"], [11, 2, 1, 5])
    with pytest.raises(ValueError, match="line 2, column 't': the level 'c'"):
        scores_of("n,t\n1,c\n", load("m.json"), strict=True)
    with pytest.raises(ValueError, match="line 2, column 'n': the value is missing"):
        scores_of("n,t\nNaN,a\n", load("m.json"), strict=True)


def test_a_column_may_have_a_methods_name():
    frame = pl.DataFrame({"a": np.ones(40_000), "b": 1, "slice": 0})
    assert_allclose(SUM.predict(frame.to_pandas()), 11)
    with pytest.raises(TypeError, match="lazy"):
        SUM.predict(frame.lazy())


def test_a_frame_in_chunks(rng):
    frame = pl.concat(
        [pl.DataFrame({"a": rng.normal(size=50_000), "b": float(k)}) for k in range(4)],
        rechunk=False,
    )
    assert frame.n_chunks() == 4
    for X in (frame, frame.to_arrow()):
        assert_allclose(SUM.predict(X), frame["a"] + 10 * frame["b"], atol=1e-12)
    with pytest.raises(ValueError, match="row 200000, column 'a'"):
        SUM.predict(frame.vstack(pl.DataFrame({"a": np.nan, "b": 0.0})))


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_text_column_does_not_show_the_decimal_mark(separator):
    table = pl.DataFrame({"price": [1.0, 2, 3, 5], "choice": ["a", "1,2", "a", "b"]})
    encoder = TableEncoder(drop_reference=True)
    save(
        LinearRegression().fit(encoder.fit_transform(table), table["price"]),
        "m.json",
        encoder=encoder,
    )
    text = 'price|choice\n2.500|"1,2"\n'.replace("|", separator)
    if separator == ",":
        assert_allclose(scores_of(text, load("m.json"))["prediction"], [2.5])
    else:
        with pytest.raises(ValueError, match="ambiguous"):
            scores_of(text, load("m.json"))


@pytest.mark.parametrize("text", ['a,b\n1.250,"1,2"\n', "a;b\n1,250;1.2\n"])
def test_another_column_cannot_turn_the_usual_mark_into_thousands(text):
    with pytest.raises(ValueError, match="decimal="):
        scores_of(text)


def test_a_first_row_of_numbers_is_no_header():
    nameless = LinearRegression().fit([[0, 0], [1, 0], [0, 1]], [0, 1, 10])
    with pytest.raises(ValueError, match="line 1 holds numbers"):
        scores_of("1,2\n3,4\n", nameless)
    assert_allclose(scores_of("0,1\n3,4\n", nameless)["prediction"], [43])
    assert_allclose(scores_of("2023,2024\n3,4\n", nameless, skip_rows=0)["prediction"], [43])
    with pytest.raises(ValueError, match=r"no header after line 9\."):
        scores_of("a,b\n3,4\n", skip_rows=9)


def test_keys_of_hive_folders_keep_their_zeros(tmp_path):
    for folder in ("b=1/shop=007", "b=2/shop=A%2F1", "b=3/shop=__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / "in" / folder).mkdir(parents=True)
        pl.DataFrame({"a": [1]}).write_parquet(f"in/{folder}/part.parquet")
    score_file(SUM, "in", "out.parquet", keep=["shop", "b"])
    expected = pl.DataFrame(
        {"shop": ["007", "A/1", None], "b": [1, 2, 3], "prediction": [11.0, 21, 31]}
    )
    assert_frame_equal(pl.read_parquet("out.parquet"), expected)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("dtype", [pl.Int32, pl.Float32, pl.Float64])
def test_a_number_may_stand_for_missing(kind, dtype):
    table = pl.DataFrame({"a": pl.Series([1, -999], dtype=dtype), "b": 0})
    getattr(table, f"write_{kind}")(f"in.{kind}")
    with pytest.raises(ValueError, match="'a': the value is missing"):
        score_file(SUM, f"in.{kind}", "out.csv", missing=["-999"])


def test_whole_numbers_are_the_same_level_however_saved():
    encoder = TableEncoder(text="zip").fit(pl.DataFrame({"zip": ["1.0", "2"]}))
    assert encoder.transform(pl.DataFrame({"zip": ["1", "2.0"]})).rows() == [(1, 0), (0, 1)]


def test_a_pandas_column_of_mixed_types_names_its_word():
    with pytest.raises(ValueError, match="row 2, column 'a': 'x' is not a number"):
        TableEncoder().fit(pd.DataFrame({"a": [1, 2.5, "x", None, 4]}))


def test_kept_names_that_escaping_would_make_equal_are_refused(tmp_path):
    pl.DataFrame({"x": [1.0], "=id": ["a"], "'=id": ["b"]}).write_parquet(tmp_path / "q.parquet")
    model = LinearRegression().fit(pl.DataFrame({"x": [0, 1]}), [1, 3])
    with pytest.raises(ValueError, match="Two kept columns would be named"):
        score_file(model, tmp_path / "q.parquet", tmp_path / "o.csv", keep=["=id", "'=id"])


@pytest.mark.skipif(sys.platform != "win32", reason="other systems replace a file that is open")
def test_a_destination_that_is_open_is_named_and_kept():
    write("in.csv", "a,b\n1,2\n")
    write("out.csv", "earlier")
    with open("out.csv") as held, pytest.raises(PermissionError, match="open in another program"):
        score_file(SUM, "in.csv", held.name)
    assert sorted(os.listdir()) == ["in.csv", "out.csv"]
    assert Path("out.csv").read_text() == "earlier"
