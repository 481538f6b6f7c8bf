"""Which files and lines are a table's rows."""

import csv
import gzip
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import posix_only
from table_support import (
    COMPRESSORS,
    FORMATS,
    SUM,
    command,
    predictions,
    scored,
    scores_of,
    write,
    write_table,
)

from fastfit import LinearRegression, LogisticRegression, load, score_file

pytestmark = pytest.mark.usefixtures("_in_a_folder")


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("source", ["p", "p/", "p/*", "p/**", "p/**/*.{}", "p/**/part*", "[p]"])
def test_a_folder_and_its_globs_pass_over_the_same_leftovers(source, suffix):
    write_table(f"p/part-1.{suffix}", a=[1], b=[0])
    write_table(f"p/part-2.{suffix}", a=[2], b=[0])
    write_table(f"p/_temporary/0/part-1.{suffix}", a=[1], b=[0])
    write_table(f"p/.staging/part-2.{suffix}", a=[2], b=[0])
    with pytest.warns(UserWarning, match=r"staging/part-2.*_temporary/0/part-1"):
        assert predictions(source.format(suffix)) == [1, 2]


def test_markers_and_notes_need_no_warning():
    write_table("_p/a.csv", a=[1], b=[0])
    for name in ("_SUCCESS", "_metadata", ".a.csv.crc", "._a.csv", ".DS_Store", "README.txt"):
        write(f"_p/{name}", "x")
    assert predictions("_p") == predictions("_p/*") == predictions("_*/a.csv") == [1]


@pytest.mark.parametrize("name", ["b.xlsx", "b.csv.zip", "part-00001", "_b.csv", "b.jsonl"])
def test_a_file_that_is_left_out_is_named(name):
    write("p/a.csv", "a,b\n1,0\n2,1\n4,0\n")
    write(f"p/{name}", "a,b\n5,0\n")
    with pytest.warns(UserWarning, match=name):
        assert predictions("p") == [1, 12, 4]
    for line in ("fit p --target a --model ols --out m.json", "evaluate m.json p"):
        found, said = command(line)
        assert found["rows"] == 3
        assert said.count(name) == 1


def test_an_empty_part_is_named():
    write("p/part-0.csv", "")
    write("p/part-1.csv", "a,b\n1,0\n")
    with pytest.warns(UserWarning, match="empty: 'p/part-0.csv'"):
        assert predictions("p") == [1]


@pytest.mark.parametrize("source", ["p", "p/k=1", "p/*/*.parquet", "**/*.parquet"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_with_a_log_is_refused(source, log, kind):
    write_table("p/k=1/stale.parquet", a=[1], b=[0])
    write(f"p/{log}", "{}")
    with pytest.raises(ValueError, match=f"{kind}.*{log.split('/')[0]}"):
        scored(source)
    assert predictions("p/k=1/stale.parquet") == [1]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_csv(suffix):
    compress = COMPRESSORS[suffix]
    write("p/a.csv", "a,b\n1,0\n")
    write(f"p/b.csv.{suffix}", compress(b"\xef\xbb\xbfb;a\n1;0,5\n") + compress(b"2;0\n"))
    assert predictions("p") == [1, 10.5, 20]
    write("p/b.csv", "a,b\n1,0\n")
    with pytest.raises(ValueError, match="may hold the same rows"):
        scored("p")


@pytest.mark.parametrize("suffix", ["gz", "zst"])
@pytest.mark.parametrize("rows", [100, 200_000])
def test_a_compressed_file_that_is_cut_short(suffix, rows):
    whole = COMPRESSORS[suffix](b"a,b\n" + b"".join(b"%d,1\n" % k for k in range(rows)))
    write(f"in.csv.{suffix}", whole[:-20])
    with pytest.raises(ValueError, match=f"in.csv.{suffix}"):
        scored(f"in.csv.{suffix}")


def test_mixed_formats_are_named():
    write_table("p/a.csv", a=[1], b=[0])
    write_table("p/b.parquet", a=[2], b=[0])
    with pytest.raises(ValueError, match=r"'p/a.csv', 'p/b.parquet'"):
        scored("p")


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("keep", [[], ["a", "b"]])
def test_a_folder_scored_into_itself(suffix, keep):
    write_table("p/in.parquet", a=[1, 2], b=[0, 0])
    for source in ("p", "p", "p/*"):
        assert score_file(SUM, source, f"p/scores.{suffix}", keep=keep).rows == 2
    with pytest.warns(UserWarning, match=f"scores.{suffix}"):
        assert score_file(SUM, "p", f"p/again.{suffix}", keep=keep).rows == 2


def test_a_folder_of_arrays_scored_into_itself_with_classes_beyond_ascii():
    X, classes = np.eye(3), ["café", "чай", "水"]
    model = LogisticRegression().fit(X, classes)
    os.mkdir("p")
    np.save("p/in.npy", X)
    for _ in range(2):
        score_file(model, "p", "p/scores.npy")
        found = np.load("p/scores.npy")
        assert found["prediction"].tolist() == classes
        assert found["probability_水"] == pytest.approx(model.predict_proba(X)[:, 2])


@posix_only
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_file_reached_twice_is_read_once(link):
    write_table("p/a.csv", a=[1], b=[0])
    link(Path("p/a.csv").resolve(), "p/latest.csv")
    os.symlink(Path("p").resolve(), "p/loop")
    for source in ("p", "p/**/**/*.csv"):
        with pytest.warns(UserWarning, match="latest.csv"):
            assert predictions(source) == [1]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("name", ["id", "i\rd", "i\nd"])
@pytest.mark.parametrize("order", [1, -1])
def test_line_ends_and_returns_in_quotes(end, name, order):
    ids = ["p", "q\rr", "s\r", "\rt", "u"]
    rows = [[f'"{name}"', "a", "b"], *([f'"{id}"', str(k), "0"] for k, id in enumerate(ids))]
    text = "".join(",".join(row[::order]).replace('"p"', "p") + end for row in rows)
    found = scores_of(text, keep=[name])
    assert found[name].to_list() == ids
    assert found["prediction"].round(9).to_list() == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match=f"line {text.count(end[-1]) + 1}, column 'a'"):
        scores_of(text + ",".join(["v", "?", "0"][::order]))


def test_returns_in_a_quoted_cell_are_kept():
    assert scores_of('a,b,id\n1,0,"p\r\r\nq"\n', keep=["id"])["id"].to_list() == ["p\r\r\nq"]


@pytest.mark.parametrize("name", ["x^2", "xڠ"])
def test_a_header_that_starts_as_zlib_does(name):
    assert scores_of(f"{name},a,b\n7,1,2\n", keep=[name]).rows() == [("7", pytest.approx(21))]


@pytest.mark.parametrize("size", [200_000, 3_000_000])
def test_a_long_field(size):
    limit, cell = csv.field_size_limit(), "a line\n" * (size // 7)
    found = scores_of(f'a,b,note\n1,0,"{cell}"\n2,0,\n', keep=["note"])
    assert found["note"].to_list() == [cell, None]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("rows", [1500, 400_000])
def test_a_trailing_separator_far_down(rows):
    write("in.csv", "a,b\n" + "1,0\n" * rows + "0,1,\n2,0,,\n")
    assert predictions("in.csv") == [1] * rows + [10, 2]
    assert command("fit in.csv --target a --model ols --out m.json")[0]["rows"] == rows + 2


@posix_only
@pytest.mark.parametrize("suffix", [*FORMATS, "csv.gz", "csv.zst"])
@pytest.mark.parametrize("start", ["file:", "file:p/", "s3:p/x:"])
def test_a_name_that_starts_as_a_url_does(start, suffix):
    kind, _, compression = suffix.partition(".")
    write_table(f"plain.{kind}", a=[1, 2, 4], b=[0, 0, 1])
    name = f"{start}x.{suffix}"
    write(name, COMPRESSORS.get(compression, bytes)(Path(f"plain.{kind}").read_bytes()))
    assert predictions(name) == predictions(f"{start}*") == [1, 2, 14]
    command(f"fit {name} --target a --model ols --out file:m.json")
    assert command(f"score file:m.json {name} --out {start}s.{kind}")[0]["rows"] == 3
    assert Path(f"{start}s.{kind}").exists()


def test_a_date_in_a_later_file_settles_the_order_of_day_and_month():
    write("p/1.csv", "day,y\n01/02/2024,1\n02/02/2024,2\n")
    write("p/2.csv", "day,y\n13/02/2024,13\n")
    command("fit p --target y --model ols --out m.json")
    assert predictions("p", load("m.json")) == pytest.approx([1, 2, 13])


def test_spaces_around_the_names_show_that_those_around_cells_mean_nothing():
    model = LinearRegression().fit(pl.DataFrame({"z": ["a", "a", "b"]}), [1, 1, 2])
    assert scores_of("id, z\n1, b\n", model)["prediction"].to_list() == pytest.approx([2])


def test_the_target_shows_the_decimal_mark_in_scoring_as_in_the_fit():
    write("t.csv", "x;y\n1,234;2,5\n2,234;3,5\n4,234;5,5\n")
    command("fit t.csv --target y --model ols --out m.json")
    assert predictions("t.csv", load("m.json")) == [2.5, 3.5, 5.5]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.csv.gz", gzip.compress(b"a,b,prediction\n2,0,9\n", mtime=0)),
        ("b.csv", "a;b;prediction\n2;0;9\n"),
        ("b.csv", '\ufeff"prediction","a","b"\r\n9,2,0\r\n'),
    ],
    ids=["compressed", "semicolons", "reordered"],
)
def test_a_table_that_has_a_column_called_prediction_is_read_whole(name, content):
    write("p/a.csv", "a,b,prediction\n1,0,9\n")
    write(f"p/{name}", content)
    assert predictions("p") == [1, 2]


def test_earlier_scores_that_were_compressed_are_left_out():
    write("p/a.csv", "a,b\n1,0\n")
    write("p/scores.csv.gz", gzip.compress(b"a,b,prediction\n1,0,1\n"))
    with pytest.warns(UserWarning, match="scores.csv.gz"):
        assert predictions("p") == [1]


def test_scores_with_reasons_are_not_read_as_data():
    write_table("p/in.parquet", a=[1, 2], b=[0, 0])
    with pytest.warns(UserWarning, match="from zero"):
        score_file(SUM, "p", "p/scores.parquet", keep=["a", "b"], reasons=1)
    with pytest.warns(UserWarning, match=r"scores\.parquet"):
        assert score_file(SUM, "p", "again.parquet").rows == 2
