"""Which columns are features, and what becomes of each type of column."""

import datetime
import decimal
import os
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from table_support import FORMATS, SUM, command, predictions, scored, write, write_table

from fastfit import LinearRegression, TableEncoder, load, save, score_file

pytestmark = pytest.mark.usefixtures("_in_a_folder")

FIT = "fit {} --target y --model ols --out m.json"
FILTERED = pd.DataFrame({"x": [3.0, 1, 4, 5], "y": [7.0, 3, 9, 11]}, index=[0, 2, 3, 7])
MOMENT = datetime.datetime(2024, 1, 2, 3, 4, 5)
WIDE = decimal.Decimal("1" * 45 + ".25")
ODD_COLUMNS = {
    "offset": pa.array([MOMENT, None], pa.timestamp("us", "+05:30")),
    "west": pa.array([MOMENT, None], pa.timestamp("ns", "-03:30")),
    "hours": pa.array([MOMENT, None], pa.timestamp("ms", "+02:00")),
    "zone": pa.array([MOMENT, None], pa.timestamp("us", "Asia/Kolkata")),
    "seconds": pa.array([MOMENT, None], pa.timestamp("s")),
    "nested": pa.array([[MOMENT], None], pa.list_(pa.timestamp("us", "+05:30"))),
    "decimal256": pa.array([WIDE, None], pa.decimal256(50, 2)),
    "short256": pa.array([decimal.Decimal("1.10"), None], pa.decimal256(20, 2)),
    "decimal32": pa.array([decimal.Decimal("1.10"), None], pa.decimal32(5, 2)),
    "float16": pa.array(np.array([1.5, 2], np.float16)),
    "uint64": pa.array([2**64 - 1, None], pa.uint64()),
    "uuid": pa.array([uuid.UUID(int=7).bytes, None], pa.uuid()),
    "json": pa.array(["{}", None], pa.json_()),
    "date64": pa.array([datetime.date(9999, 12, 31), None], pa.date64()),
    "time": pa.array([datetime.time(1, 2, 3), None], pa.time32("ms")),
    "duration": pa.array([5, None], pa.duration("s")),
    "bytes": pa.array([b"\xff\0", None], pa.binary(2)),
    "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
    "dictionary": pa.array([10, None]).dictionary_encode(),
    "words": pa.array(["NA", None]).dictionary_encode(),
    "null": pa.nulls(2),
}
ONLY_IN_ARROW = {
    "interval": pa.array([(1, 2, 3), None], pa.month_day_nano_interval()),
    "runs": pa.RunEndEncodedArray.from_arrays([2], [1]),
    "union": pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, 2])]),
}


def write_arrow(name, table):
    if name.endswith(".parquet"):
        pq.write_table(table, name)
        return
    with (pa.ipc.new_stream if "stream" in name else pa.ipc.new_file)(name, table.schema) as file:
        file.write_table(table, max_chunksize=1)


def read_arrow(name):
    return pq.read_table(name) if name.endswith(".parquet") else pa.ipc.open_file(name).read_all()


@pytest.mark.parametrize(
    ("name", "index", "saving"),
    [
        ("t.parquet", "__index_level_0__", lambda t, name: t.to_parquet(name)),
        ("t.parquet", "case", lambda t, name: t.rename_axis("case").to_parquet(name)),
        ("t.arrow", "__index_level_0__", lambda t, name: write_arrow(name, pa.table(t))),
        ("t.csv", "", lambda t, name: t.to_csv(name)),
        ("t.csv", "Unnamed: 0", lambda t, name: t.to_csv(name, index_label="Unnamed: 0")),
        ("t.csv", "...1", lambda t, name: t.to_csv(name, index_label="...1")),
    ],
)
def test_a_saved_index_is_no_feature_unless_asked_for(name, index, saving):
    saving(FILTERED, name)
    found, _ = command(FIT.format(name))
    assert found["left_out"] == [index]
    assert_allclose(found["coefficients"], [[2]])
    nameless = LinearRegression().fit([[0], [1]], [0, 1])
    with pytest.warns(UserWarning, match=f"saved index.*'{index}'"):
        assert predictions(name, nameless, keep=["y"]) == [3, 1, 4, 5]
    if index.isidentifier():
        assert command(f"{FIT.format(name)} --features x {index}")[0]["left_out"] == []


def test_the_encoder_leaves_out_a_saved_index():
    for frame in (pa.table(FILTERED), FILTERED.reset_index(names="Unnamed: 0")):
        with pytest.warns(UserWarning, match="saved index"):
            assert TableEncoder().fit(frame).get_feature_names_out() == ["x", "y"]


def test_a_column_called_index_is_doubted_if_it_numbers_the_rows():
    FILTERED.reset_index().to_csv("t.csv", index=False)
    assert "'index' of t.csv is taken as a feature" in command(FIT.format("t.csv"))[1]
    assert command(FIT.format("t.csv") + " --features index x")[1] == ""
    with pytest.warns(UserWarning, match="'index' of X"):
        TableEncoder().fit(FILTERED.reset_index())
    assert TableEncoder().fit(pl.DataFrame({"index": [99.5, 101]})).columns_[0]["name"] == "index"


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("flag", ["", " --stream"])
def test_a_column_of_a_later_file_is_not_dropped(suffix, flag):
    write_table(f"p/1.{suffix}", x=[1, 2], y=[2, 4])
    write_table(f"p/2.{suffix}", x=[3, 5], z=[1, 0], y=[6, 10])
    assert f"p{os.sep}2.{suffix} has the column 'z'" in command(FIT.format("p") + flag, 1)[1]
    assert command(FIT.format("p") + flag + " --drop z")[0]["left_out"] == ["z"]
    with pytest.raises(ValueError, match=f"1.{suffix} has no column 'z'"):
        scored("p", load("m.json"), keep=["z"])


@pytest.mark.parametrize("suffix", FORMATS)
def test_keys_of_folders_through_a_glob(suffix):
    for b in (1, 2):
        write_table(f"run=7/b={b}/part.{suffix}", a=[1, 2], y=[1 + 10 * b, 2 + 10 * b])
    for source in ("run=7", "run=7/**/*", f"run=7/b=*/*.{suffix}", "run=7/*"):
        assert scored(source, keep=["b"])["b"].to_list() == [1, 1, 2, 2]
        assert_allclose(command(FIT.format(source))[0]["coefficients"], [[1, 10]])
    for source in ("run=7/b=2", "run=7/b=2/*", f"run=7/b=2/part.{suffix}"):
        assert predictions(source) == [21, 22]


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "stream.arrow"])
def test_a_column_that_is_not_used_cannot_fail(name, capfd):
    odd = dict(ODD_COLUMNS)
    if name != "t.parquet" or int(pa.__version__.split(".")[0]) >= 25:  # It can then write this.
        odd["view"] = pa.array([[1], None], pa.list_view(pa.int8()))
    odd |= {} if name == "t.parquet" else ONLY_IN_ARROW
    encoder = TableEncoder().fit(pl.DataFrame({"a": [1]}))
    save(SUM, "sum.json", target="z")
    for column in odd.values():
        table = pa.table({"z": column, "a": [1, 2], "b": [0, 1]})
        write_arrow(name, table)
        assert predictions(name, load("sum.json")) == [1, 12]
        assert command(f"fit {name} --target b --drop z --model ols --out m.json")[0]["rows"] == 2
        assert encoder.transform(table)["a"].to_list() == [1, 2]
    table = pa.table([[0], [0], [1], [2]], names=["z", "z", "a", "b"])
    for frame in (table, table.to_pandas()):
        assert encoder.transform(frame).rows() == [(1,)]
    write_arrow(name, table)
    assert predictions(name) == [21]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ODD_COLUMNS)
@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_a_kept_column_comes_out_as_it_went_in(kind, suffix):
    write_arrow(f"in.{suffix}", pa.table({"z": ODD_COLUMNS[kind], "a": [1, 2], "b": [0, 1]}))
    score_file(SUM, f"in.{suffix}", f"out.{suffix}", keep=["z"])
    before, after = (read_arrow(f"{name}.{suffix}")["z"] for name in ("in", "out"))
    assert list(map(str, after.to_pylist())) == list(map(str, before.to_pylist()))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("offset", "2024-01-02T08:34:05+05:30"),
        ("west", "2024-01-01T23:34:05-03:30"),
        ("decimal256", str(WIDE)),
        ("uuid", "00000000-0000-0000-0000-000000000007"),
        ("date64", "9999-12-31"),
        ("duration", "PT5S"),
        ("float16", "1.5"),
    ],
)
def test_a_kept_column_in_csv(kind, text):
    write_arrow("in.arrow", pa.table({"z": ODD_COLUMNS[kind], "a": [1, 2], "b": [0, 1]}))
    score_file(SUM, "in.arrow", "out.csv", keep=["z"])
    assert pl.read_csv("out.csv", infer_schema=False)["z"][0] == text


@pytest.mark.parametrize("suffix", FORMATS)
def test_int96_timestamps_beyond_nanoseconds(suffix):
    ends = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1), None]
    for k, moments in enumerate(([MOMENT] * 3, ends)):
        table = pa.table({"z": moments, "a": [1, 2, 3], "b": [0, 0, 0]})
        pq.write_table(table, f"{k}.parquet", use_deprecated_int96_timestamps=True)
    score_file(SUM, "[01].parquet", f"out.{suffix}", keep=["z"])
    options = {"try_parse_dates": True} if suffix == "csv" else {}
    found = getattr(pl, f"read_{FORMATS[suffix]}")(f"out.{suffix}", **options)
    assert found["z"].to_list() == [MOMENT] * 3 + ends
    command("fit 1.parquet --target a --features z --model ols --out m.json")
    days = [(end - datetime.datetime(1970, 1, 1)).days for end in ends[:2]]
    assert load("m.json").encoder_.columns_[0]["fill"] == np.mean(days)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pl.Series([1], dtype=pl.Int32), [2**40]),
        ([None], ["x"]),
        ([1], [2.5]),
        (pl.Series(["x"], dtype=pl.Categorical), ["y"]),
        (pl.Series([MOMENT], dtype=pl.Datetime("ms")), [MOMENT.replace(microsecond=1)]),
        ([decimal.Decimal("1.5")], [decimal.Decimal("1.255")]),
    ],
)
def test_a_kept_column_of_two_types_takes_the_wider(first, second):
    write_table("p/1.parquet", z=first, a=[1], b=[0])
    write_table("p/2.parquet", z=second, a=[2], b=[0])
    assert scored("p", keep=["z"])["z"].to_list() == [*first, *second]


@pytest.mark.parametrize(
    ("second", "message"), [(0.5, "1.parquet, row 1, column 'z'"), ("x", "'z'.*String in p.2")]
)
def test_a_kept_value_is_never_changed_to_fit(second, message):
    write_table("p/1.parquet", z=[2**53 + 1], a=[1], b=[0])
    write_table("p/2.parquet", z=[second], a=[2], b=[0])
    with pytest.raises(ValueError, match=message):
        scored("p", keep=["z"])


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "stream.arrow"])
@pytest.mark.parametrize(
    "dtype", [pa.float16(), pa.decimal256(20, 1), pa.decimal256(60, 1), pa.decimal64(9, 1)]
)
def test_rare_types_of_number(name, dtype):
    table = pa.table({"a": pa.array([1.5, 2, 4]).cast(dtype), "b": [0, 1, 0], "y": [3, 4, 8]})
    write_arrow(name, table)
    assert predictions(name) == [1.5, 12, 4]
    assert_allclose(command(FIT.format(name) + " --drop b")[0]["coefficients"], [[2]])
    assert TableEncoder().fit_transform(table)["a"].to_list() == [1.5, 2, 4]


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_integers_of_128_bits(suffix):
    wide = pl.Series([2**100, 1], dtype=pl.Int128)
    write_table(f"t.{suffix}", a=wide, b=[0, 1])
    found = scored(f"t.{suffix}", keep=["a"])
    assert found["a"].equals(wide)
    assert_allclose(found["prediction"], [2.0**100, 11])


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "stream.arrow"])
def test_a_null_in_a_dictionary_is_missing(name):
    write_arrow(name, pa.table({"a": pa.array([10, None, 20]).dictionary_encode(), "b": [0] * 3}))
    with pytest.raises(ValueError, match="row 2, column 'a': the value is missing"):
        scored(name)


@pytest.mark.parametrize("name", ["t.parquet", "t.feather"])
def test_categories_with_gaps_as_pandas_saves_them(name):
    frame = pd.DataFrame({"z": pd.Categorical(["p", None, "q"]), "y": [1, 2, 4]})
    getattr(frame, f"to_{name[2:]}")(name)
    command(FIT.format(name))
    found = scored(name, load("m.json"), keep=["z"])
    assert found["z"].to_list() == ["p", None, "q"]
    assert_allclose(found["prediction"], frame.y)


def test_a_stream_that_is_cut_short():
    write_arrow("stream.arrow", pa.table({"a": [1, 2], "b": [0, 1]}))
    with open("stream.arrow", "rb") as file:
        write("cut.arrow", file.read()[:-20])
    with pytest.raises(ValueError, match=r"Cannot read cut\.arrow"):
        scored("cut.arrow")


@pytest.mark.parametrize(
    "column",
    [
        pd.cut([1, 5, 1, 9, np.nan], [0, 3, 6, 10]),
        pd.cut([1, 5, 1, 9, np.nan], 3, right=False),
        pd.cut([1, 5, 1, 9, 9], [0, 3, 6, 10]),
        pd.cut([1, 5, 1, 9, np.nan], [-np.inf, 3, 6.5, np.inf]),
        pd.qcut([1, 5, 2, 9, 7], 2),
        pd.PeriodIndex(["2024-01", "2024-03", "2024-01", "2025-01", None], freq="M"),
        pd.PeriodIndex(["2024Q1", "2024Q3", "2024Q1", "2025Q1", None], freq="Q"),
    ],
    ids=lambda column: str(column[0]),
)
def test_intervals_and_periods_are_the_same_in_every_format(column):
    frame = pd.DataFrame({"z": column})
    is_period = isinstance(column, pd.PeriodIndex)
    encoder = TableEncoder(drop_reference=True, text=["z"] * (is_period and column.freqstr != "M"))
    features = encoder.fit_transform(frame)
    if encoder.columns_[0]["kind"] == "date":
        assert features["z"][0] == (datetime.date(2024, 1, 1) - datetime.date(1970, 1, 1)).days
    else:
        assert features.width == frame.z.nunique(dropna=False) - 1
    model = LinearRegression().fit(features, [1, 2, 3, 5, 8])
    save(model, "m.json", encoder=encoder)
    frame.assign(k=1).to_csv("t.csv", index=False)
    # pandas cannot write categories of intervals to Parquet.
    (frame if is_period else frame.astype("interval")).to_parquet("t.parquet")
    for name, read in (("t.csv", pd.read_csv), ("t.parquet", pd.read_parquet)):
        report = score_file(load("m.json"), name, "out.csv", keep=["z"])
        found = pd.read_csv("out.csv")
        assert not report.unseen
        assert_allclose(found.prediction, model.predict(features))
        assert found.z.fillna("").tolist() == [str(z) * pd.notna(z) for z in read(name).z]


def test_a_kept_period_is_still_one():
    frame = pd.DataFrame({"z": pd.period_range("2024-01", periods=2, freq="M"), "a": 1, "b": 0})
    frame.to_parquet("t.parquet")
    score_file(SUM, "t.parquet", "out.parquet", keep=["z"])
    assert pd.read_parquet("out.parquet").z.equals(frame.z)


@pytest.mark.parametrize("source", ["p", "p/*/*.csv"])
def test_a_model_with_no_names_takes_keys_only_if_it_needs_them(source):
    write("p/k=3/part.csv", "a\n2\n")
    one = LinearRegression().fit([[0], [1]], [0, 1])
    two = LinearRegression().fit([[0, 0], [1, 0], [0, 1]], [0, 1, 10])
    assert predictions(source, one) == [2]
    assert predictions(source, two) == [32]


def test_columns_that_share_a_name_can_be_dropped():
    write("in.csv", "a,note,note,Id,y\n0,p,q,7,1\n1,q,r,5,3\n")
    found, _ = command("fit in.csv --target y --model ols --drop note,id --out m.json")
    assert_allclose(found["coefficients"], [[2]])


def test_only_the_command_advises_a_flag_to_leave_a_column_out():
    write("in.csv", "t,y\np,1\nq,2\n")
    _, said = command("fit in.csv --target y --model ols --max-levels 1 --out m.json", 1)
    assert "Leave it out with --drop, or raise --max-levels." in said
    with pytest.raises(ValueError, match="Leave it out, or raise `max_levels`"):
        TableEncoder(max_levels=1).fit(pl.read_csv("in.csv"))


def test_a_target_of_one_class_is_named():
    write("in.csv", "a,status\n1,good\n2,good\n")
    _, said = command("fit in.csv --target status --model logistic --out m.json", 1)
    assert "'status' has only one class, 'good'" in said
