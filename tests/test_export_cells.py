"""An export gives a cell of any type and spelling the model's own score, or else null."""

import dataclasses
import datetime as dt
import decimal
import functools
import math
import uuid

import export_engines as engines
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastfit import LinearRegression, LogisticRegression, PoissonRegressor, Ridge, TableEncoder
from fastfit.terms.encoder import encoder_of, spec_of
from fastfit.terms.spec import ModelSpec

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),  # Of unseen and odd levels.
    pytest.mark.usefixtures("_in_a_folder"),
]

NULL = math.nan
IDS = [str(uuid.UUID(int=0xABCDEF << k)) for k in (100, 60, 20)]
NOON = dt.datetime(2024, 1, 11, 12)


@pytest.fixture(params=["polars", "duckdb", "sqlite", "postgresql", "onnx"])
def engine(request):
    return request.param


@pytest.fixture
def run(engine, request):
    """Score one column, named a."""
    function = getattr(engines, f"in_{engine}")
    if engine == "postgresql":
        function = functools.partial(function, request.getfixturevalue("postgresql"))
    return lambda model, cells, **options: function(model, frame(cells), **options)[:, 0]


def frame(cells):
    return pl.DataFrame({"a": cells})


def of_levels(cells, encoder="listed"):
    """Return a model that scores the cells as 1, 2, 3 and so on, and an unseen level as 0."""
    options = {"text": ["a"]} if encoder == "listed" else {}
    encoder = encoder and TableEncoder(max_levels=None, **options)
    X = cells if isinstance(cells, pd.DataFrame) else frame(cells)
    model = Ridge(fit_intercept=False, encoder=encoder).fit(X, np.ones(len(X)))
    model.coef_ = np.arange(len(model.coef_), dtype=float)
    model.coef_[model.predict(X).astype(int)] = 1 + np.arange(len(X))
    assert_array_equal(model.predict(X), 1 + np.arange(len(X)))
    return model


def of_numbers(cells):
    """Return a model that scores a cell as its number or its days, and a missing one as -7."""
    model = Ridge(fit_intercept=False, encoder=TableEncoder()).fit(frame(cells), [1] * len(cells))
    spec = spec_of(model.encoder_)
    column = dataclasses.replace(spec.columns[0], fill=-7.0)
    model.coef_, model.encoder_ = np.ones(1), encoder_of(ModelSpec([column], spec.rules, {}))
    return model


def from_file(reader, model, path):
    if reader == "polars":
        read = functools.partial(pl.read_csv, try_parse_dates=True)
        return engines.in_polars(model, (read if "csv" in path else pl.read_parquet)(path))[:, 0]
    with engines.duckdb_session() as database:
        database.execute("SET SESSION TimeZone = 'America/Lima'")
        database.execute(f"CREATE TEMP VIEW t AS FROM '{path}'")
        return engines.select(database, model, "duckdb")[:, 0]


def from_csv(reader, model, texts):
    frame(texts).with_row_index().write_csv("t.csv")
    return from_file(reader, model, "t.csv")


def assert_right_or_null(found, expected):
    assert_array_equal(found, np.where(np.isnan(found), NULL, expected))


@pytest.mark.parametrize("reader", ["duckdb", "polars"])
@pytest.mark.parametrize("encoder", ["listed", None])
@pytest.mark.parametrize(
    "texts",
    [
        ["Yes", "No"],
        ["y", "n"],
        ["T", "F", None],
        ["TRUE", "FALSE"],
        ["1.50", "2.25", "3"],
        ["1e3", "2E1", "1e-05"],
        ["0.10000000000000001", "-0.0", "5"],
        ["9007199254740993", "9007199254740992"],
        ["123456789012345678901234", "5"],
        ["nan", "x"],
        ["2024-01-11", "2024-12-01", None],
        ["2024/01/11", "2024/12/01"],
        ["31/01/2024", "01/02/2024"],
        ["12:30", "01:05"],
        ["12:30:00.25", "12:30:00"],
        ["2024-01-11T12:00:00", "2024-01-11T00:00:00.5"],
        ["2024-01-11 12:00:00+02:00", "2024-01-11 12:00:00+00:00"],
        [text.upper() for text in IDS],
    ],
    ids=lambda texts: texts[0],
)
def test_levels_are_found_in_whatever_type_a_reader_of_csv_gives(reader, encoder, texts):
    assert_array_equal(
        from_csv(reader, of_levels(texts, encoder), texts), 1 + np.arange(len(texts))
    )


@pytest.mark.parametrize("reader", ["duckdb", "polars"])
@pytest.mark.parametrize(
    "texts",
    [
        ["Yes", "yes", "no", "true"],
        ["1.1", "1.10", "2"],
        ["007", "7", "8", "-01"],
        ["0000123456789012345678", "5"],
        ["0x1F", "2"],
        ["nan", "1.5"],
        ["9007199254740993", "0.5"],
        ["01/02/2024", "02/01/2024"],
        ["01/13/2024", "01/02/2024", "02/01/2024"],
        *([f"31{m}01{m}2024", f"01{m}02{m}2024", f"02{m}01{m}2024"] for m in "/-."),
        ["2024-1-2", "2024-1-3"],
        ["2024-01-11", "2024-01-11 00:00:00"],
        ["2024-01-11 00:00:00.1234567", "2024-01-11 00:00:00.1234569"],
        ["2024-01-11 03:04:05 EST", "2024-01-11 04:04:05 EST"],
        ["", "x"],
    ],
    ids=lambda texts: texts[0],
)
def test_levels_that_a_reader_may_confuse_are_right_or_null(reader, texts):
    model = of_levels(texts, None)
    assert_right_or_null(from_csv(reader, model, texts), 1 + np.arange(len(texts)))
    for k, text in enumerate(texts):  # A cell alone may be given another type.
        assert_right_or_null(from_csv(reader, model, [text]), [1 + k])


def test_yes_and_no_read_as_booleans():
    model = LinearRegression().fit(frame(["Yes", "No"] * 2), [5, 1, 5, 1])
    assert_allclose(from_csv("duckdb", model, ["Yes", "No"]), [5, 1])


@pytest.mark.parametrize(
    ("seen", "new"),
    [
        ([1, -2, 2**62 + 1], [3, 2**62]),
        ([True, False], []),
        ([1e-5, -0.0, 1e20, 0.1 + 0.2, 0.3, 2.0, 1e-300, 123456789012345.6, NULL], [7.0]),
        (pl.Series([0.1, 1e-5, 1e6, 1e20, 16777216, 1 / 3], dtype=pl.Float32), [7.0]),
        ([decimal.Decimal(text) for text in ("0.50", "-1.25", "300.00")], []),
        ([dt.date(2024, 1, 11), dt.date(1900, 2, 1)], [dt.date(2024, 11, 1)]),
        ([NOON, NOON.replace(hour=0), NOON.replace(microsecond=500)], [NOON.replace(hour=1)]),
        (pl.Series([NOON, NOON.replace(hour=0)]).dt.replace_time_zone("Asia/Tokyo"), []),
        ([dt.time(12, 30), dt.time(0, 0, 1)], [dt.time(1)]),
        ([dt.timedelta(1), dt.timedelta(-0.25), dt.timedelta(seconds=1.5)], []),
        (pl.Series(["b", "a"], dtype=pl.Enum(["a", "b", "c"])), ["c"]),
    ],
    ids=lambda cells: str(cells[0]) if len(cells) else "",
)
def test_levels_of_every_type(run, seen, new):
    seen = pl.Series(seen)
    cells = pl.concat([seen, pl.Series(new, dtype=seen.dtype)])
    assert_array_equal(run(of_levels(seen), cells), [*range(1, len(seen) + 1), *[0] * len(new)])


def test_columns_of_one_level(run):
    for cells in (["a", "a"], pl.Series([None, None], dtype=pl.String)):
        model = LogisticRegression().fit(frame(cells), [0, 1])
        assert_allclose(run(model, ["a", None, "b"]), [0.5] * 3)


def test_many_levels_that_are_numbers_or_words(run):
    numbers = np.arange(1500) / 8
    assert_array_equal(run(of_levels(numbers), [*numbers, -0.0, 1e3]), [*range(1, 1501), 1, 0])
    words = [f"Town {k}" for k in range(1500)]
    cells = [*words, " TOWN 1499", "Town"]
    assert_array_equal(run(of_levels(words, "default"), cells), [*range(1, 1501), 1500, 0])


@pytest.mark.parametrize(
    ("seen", "texts"),
    [
        ([1.5, 2.0, 1e-5, 0.0], ["1.50", "2.00", "2.0", "1e-05", "0.00001", "1.0e-5", "-0.0", "3"]),
        ([True, False], ["TRUE", "tRuE", "0", "1.0", "2"]),
        (
            [NOON, NOON.replace(hour=0)],
            ["2024-01-11", "2024-01-11T12:00:00Z", "2024-01-11 14:00:00+02", "2024-01-12"],
        ),
    ],
)
def test_typed_levels_are_found_from_text(run, engine, seen, texts):
    model = of_levels(seen)
    found, expected = run(model, texts), model.predict(frame(texts))
    assert expected[:-1].all()
    assert_right_or_null(found, expected)
    assert found[-1] == 0
    assert np.isnan(found).sum() <= {"onnx": 3, "sqlite": 1}.get(engine, "tRuE" in texts)


LEVELS = [
    ["Female", "Male", "AA", "Aa", "yes", "no", "New York", "Null", None],
    ["École", "Straße", "İzmir", "izmir", "ΟΔΟΣ", "Москва", "Việt", "Kelvin", "Éa", "한국"],
    ["1", "2.5", "007", "1.1", "1.10", "1e3", "1e+20", "9007199254740993", "0"],
    ["1", "2.5", "1000", "0.1", "12345678901234.5", "1e+20"],
    ["2024-01-11", "2024-01-12T08:00:00+01:00", "12:30:00", "1 days 02:00:00", "(1, 2]", "true"],
]
CELLS = [
    *("FEMALE", " male\t", "\u3000Male", "aa", "aA", " AA", "YES", "No", "new\xa0york", "other"),
    *("NULL", "nULL", "null", "NA", " NA ", " ", None, "ÉCOLE", "e\u0301cole", "E\u0301COLE"),
    *("éCOLE", "STRASSE", "STRAßE", "İZMIR", "IZMIR", "İZMİR", "οδος", "οδοσ", "МОСКВА", "мОСКВА"),
    *(
        "Viê\u0323t",
        "\u212aelvin",
        "\u1112\u1161\u11ab국",
        "Évry",
        "ÉA",
        "1.0",
        "1.00",
        "01",
        "+1",
        "1.",
    ),
    *(".1", "2.50", " 2.50", "7", "007.0", "1.100", "1000", "1000.0", "1e+03", "1E+3", "1e3", "-0"),
    *("100000000000000000000", "0.10000000000000001", "9007199254740992", "9007199254740993.0"),
    *("12345678901234.50", "1e-400", "0.0", "0.00", "2024/01/11", "2024-01-11T00:00", "2024-1-11"),
    *("2024-01-11 00:00:00.000", "2024-01-12 07:00:00", "2024-01-12 07:00:00 UTC", "2024-01-13"),
    *("2024-01-12 09:00+0200", "12:30:00.000", "12:30", "1 days 02:00:00.000", "(1.0, 2.0]"),
    *("(2, 3]", "TRUE", "trUE", "false", "2024-01-10 24:00:00", "2024-01-11 ", "2024-01-11 x"),
]


@pytest.mark.parametrize("encoder", ["default", "listed", None])
@pytest.mark.parametrize("levels", LEVELS, ids=lambda levels: levels[2])
def test_any_text_is_right_or_null(run, engine, encoder, levels):
    words = [f"word {k}" for k in range(12)]  # So that the default takes the column as levels.
    model = of_levels(levels + words, encoder)
    found = run(model, levels + CELLS)
    assert_right_or_null(found, model.predict(frame(levels + CELLS)))
    assert np.isfinite(found[: len(levels)]).all()
    assert np.isnan(found).mean() < 0.25
    if levels in LEVELS[:2] and engine not in ("sqlite", "onnx"):
        assert np.isfinite(found).all()


def test_every_engine_trims_and_ignores_the_case_of_ascii(run):
    model = of_levels(["Female", "École", "AA"], "default")
    assert_array_equal(run(model, [" FEMALE ", "ÉCOLE", "AA ", "Aa", " Male"]), [1, 2, 3, 0, 0])
    assert_array_equal(run(model, ["  "]), [0])


@pytest.mark.parametrize("engine", ["polars", "duckdb", "sqlite", "postgresql"])
def test_a_type_that_no_level_has_gives_null(run):
    model = of_levels(["2024-01", "2024-02"])
    for cells in ([648], [0.5], [True]):
        assert np.isnan(run(model, cells)).all()
    assert_array_equal(run(of_levels(["a", None]), [NULL, None]), [2, 2])
    model = LogisticRegression().fit(frame(["a", "b"]), [0, 1])
    assert np.isnan(run(model, [648])).all()


@pytest.mark.parametrize("frequency", ["D", "M", "Q", "Y"])
def test_periods_from_parquet_give_null(frequency):
    table = pd.DataFrame({"a": pd.period_range("2024-01-01", periods=3, freq=frequency)})
    table.to_parquet("t.parquet")
    assert np.isnan(from_file("duckdb", of_levels(table), "t.parquet")).all()
    model = Ridge(encoder=TableEncoder()).fit(table, [1, 2, 3])
    assert np.isnan(from_file("duckdb", model, "t.parquet")).all()
    assert np.isnan(from_file("polars", model, "t.parquet")).all()


def test_uuids_from_parquet():
    pytest.importorskip("pyarrow", minversion="24")  # An earlier one cannot write them from pandas.
    table = pd.DataFrame({"a": list(map(uuid.UUID, IDS))})
    table.to_parquet("t.parquet")
    for reader in ("duckdb", "polars"):
        assert_array_equal(from_file(reader, of_levels(table[:2]), "t.parquet"), [1, 2, 0])


@pytest.mark.parametrize(
    ("engine", "stored", "texts"),
    [
        ("postgresql", "char(5)", ["ab", "abcde"]),
        ("postgresql", "char(5)", ["ab   ", "c    "]),
        ("postgresql", "real", ["0.1", "1000000", "0.123456789", "0.20000000298023224"]),
        ("postgresql", "numeric(30, 18)", ["0.1", "1.50", "1e3"]),
        ("postgresql", "boolean", ["y", "off"]),
        ("postgresql", "uuid", [text.upper() for text in IDS]),
        ("postgresql", "interval", ["1 days", "12:30:00"]),
        ("duckdb", "FLOAT", ["0.1", "1000000", "0.123456789", "0.20000000298023224"]),
        ("duckdb", "DECIMAL(3, 3)", ["0.1", "-0.25"]),
        ("duckdb", "UUID", [text.upper() for text in IDS]),
        ("duckdb", "TIMESTAMP_S", ["2024-01-11", "2024-01-11T12:00:00"]),
        ("sqlite", "NUMERIC", ["1.50", "1e3", "2.0"]),
    ],
)
def test_levels_in_a_column_of_another_type(run, stored, texts):
    found = run(of_levels(texts, None), texts, types={"a": stored})
    assert_array_equal(found, 1 + np.arange(len(texts)))


@pytest.mark.parametrize("engine", ["postgresql"])
def test_postgresqls_own_types_and_lost_differences(run, postgresql):
    with postgresql.transaction(force_rollback=True):
        postgresql.execute("CREATE TYPE size AS ENUM ('S', 'M'); CREATE DOMAIN short AS real")
        assert_array_equal(run(of_levels(["S"]), ["S", "M"], types={"a": "size"}), [1, 0])
        found = run(of_numbers([1, 2]), [0.1], types={"a": "short"})
        assert found == [float(np.float32(0.1))]
    texts = ["a", "a ", "b"]
    assert_array_equal(run(of_levels(texts, None), texts, types={"a": "char(3)"}), [NULL, NULL, 3])
    assert np.isnan(run(of_levels([20240131, 5]), [20240131], types={"a": "real"})).all()


@pytest.mark.parametrize("engine", ["postgresql"])
@pytest.mark.parametrize("style", ["SQL, DMY", "German", "Postgres, MDY"])
def test_postgresqls_settings_change_no_score(run, postgresql, style):
    moments = pl.Series([NOON, NOON.replace(month=11, day=1)])
    with postgresql.transaction(force_rollback=True):
        postgresql.execute(f"SET LOCAL DateStyle = '{style}'; SET LOCAL TimeZone = 'Asia/Kolkata'")
        postgresql.execute("SET LOCAL IntervalStyle = iso_8601; SET LOCAL extra_float_digits = 0")
        zoned = moments.dt.replace_time_zone("UTC")
        for cells in (moments, moments.dt.date(), zoned, moments - moments[0]):
            assert_array_equal(run(of_levels(cells), cells), [1, 2])
            model = of_numbers(cells)
            assert_allclose(run(model, cells), model.predict(frame(cells)), rtol=1e-15)
        assert np.isnan(run(of_levels([0.3, 0.1 + 0.2]), [0.1 + 0.2])).all()
        assert np.isnan(run(of_numbers([1, 2]), [1 / 3], types={"a": "real"})).all()


@pytest.mark.parametrize("engine", ["polars", "duckdb", "sqlite", "postgresql"])
def test_a_number_that_cannot_be_read_is_not_missing(run):
    model = of_numbers([1, 2])
    assert_array_equal(
        run(model, ["1.5", " 2 ", "-1e3", None, "", " NA", "nan"]), [1.5, 2, -1e3, *[-7] * 4]
    )
    assert not np.isfinite(run(model, ["1,200", "$5", "12%", "1_000", "0x10", "?", "inf"])).any()
    assert not np.isfinite(run(model, [dt.date(2024, 1, 11)])).any()


@pytest.mark.parametrize("engine", ["polars", "duckdb", "sqlite", "postgresql"])
def test_booleans_as_text_are_numbers(run):
    model = Ridge(encoder=TableEncoder()).fit(frame([True, False, True]), [3, 1, 3])
    texts = ["true", "False", "TRUE", "0", None]
    assert_allclose(run(model, texts), model.predict(frame(texts)), rtol=1e-12)
    assert np.isnan(run(model, ["maybe"])).all()


@pytest.mark.parametrize("engine", ["polars", "duckdb", "sqlite", "postgresql"])
def test_a_point_is_no_decimal_mark_among_decimal_commas(run):
    model = of_numbers(["1.234,50 €", "2,25 €"])
    assert_array_equal(run(model, ["1.234", "12", "2,25 €", ""]), [NULL, 12, NULL, -7])
    assert_array_equal(run(model, [1.234, None]), [1.234, -7])


@pytest.mark.parametrize("engine", ["polars", "duckdb", "sqlite"])
def test_dates_as_text(run):
    model = of_numbers([NOON, NOON.replace(day=1)])
    texts = [
        *(
            "2024-01-11",
            "2024-02-29",
            "2024-01-31 14:05:06",
            "2024-01-11T12:00",
            "1969-12-31 23:59:59.5",
        ),
        *("2024-01-11 00:00:00+00", "2024-01-11 00:00:00-0530", "2024-01-11T00:00:00.000001Z"),
        *(
            "2024-01-11 08:00+01:00",
            "2024-01-11 08:00+01",
            "2024-01-11 08:00:00.25+0100",
            "NA",
            None,
        ),
    ]
    assert_allclose(run(model, texts), model.predict(frame(texts)), rtol=1e-15)
    texts = ["1704931200", "20240111", "now", "12:30", "2023-02-29", "2024-04-31 00:00:00", "soon"]
    texts += ["01/02/2024", "2024-01-11 24:00:00", "2024-01-11 00:00:00 EST", "infinity"]
    for cells in (texts, [1704931200, 2460320], [2460320.5]):
        assert np.isnan(run(model, cells)).all()


@pytest.mark.parametrize("engine", ["duckdb", "postgresql"])
def test_times_that_are_no_number_of_days(run):
    dates, spans = of_numbers([NOON, NOON.replace(day=1)]), of_numbers([dt.timedelta(1)] * 2)
    assert np.isnan(run(dates, ["infinity", "-infinity"], types={"a": "date"})).all()
    assert np.isnan(run(dates, ["1 day"], types={"a": "interval"})).all()
    assert np.isnan(run(spans, ["1 month", "1 year"], types={"a": "interval"})).all()


def test_durations(run, engine):
    spans = [dt.timedelta(days) for days in (1, 0.25, -2.75, 400.000001, 0)]
    model = of_numbers(spans)
    assert_allclose(run(model, [*spans, None]), [1, 0.25, -2.75, 400.000001, 0, -7], rtol=1e-15)
    if engine != "onnx":
        assert np.isnan(run(model, [86_400_000_000])).all()
    if engine not in ("onnx", "postgresql"):
        texts = ["3 days", "-1 days +18:00:00", "1 day, 6:00:00", "36:00:00", "NA", "3", "1 month"]
        assert_array_equal(run(model, texts), [3, -0.25, 1.25, 1.5, -7, NULL, NULL])


@pytest.mark.parametrize("weight", [1.00000001, 1.0, 1e-60, 0.0, -1.00000001])
@pytest.mark.parametrize("encoder", [None, TableEncoder()])
def test_no_optimizer_rounds_a_weight(run, encoder, weight):
    model = Ridge(encoder=encoder).fit(frame([0.0, 1.0]), [0, 1])
    model.coef_, model.intercept_ = np.array([weight]), 1e-50
    assert_array_equal(run(model, [1e9, 0.0]), [1e9 * weight + 1e-50, 1e-50])
    assert not np.isfinite(run(model, [math.inf])).any()


def score(engine, request, model, table):
    if engine == "postgresql":
        return engines.in_postgresql(request.getfixturevalue("postgresql"), model, table)[:, 0]
    return getattr(engines, f"in_{engine}")(model, table)[:, 0]


@pytest.mark.parametrize("cells", [["a", "a", "b", "b"], [0, 0, 1, 1]])
def test_no_exposure_predicts_zero(engine, request, cells):
    table = pl.DataFrame({"town": cells, "years": [1.0, 3, 1, 3]})
    model = PoissonRegressor(alpha=0, exposure="years").fit(table, [1, 3, 2, 10])
    table = pl.DataFrame({"town": cells[3], "years": [2.0, 0, -0.0, -1, None, math.inf]})
    found = score(engine, request, model, table)
    assert_allclose(found[:3], [6, 0, 0], rtol=1e-6)
    assert not np.isfinite(found[3:]).any()


def test_a_new_level_is_a_rare_one(engine, request):
    table = pl.DataFrame({"a": [*"aaaaaapqr"] * 2, "b": ["x"] * 9 + ["y"] * 9})
    encoder = TableEncoder(min_frequency=3, interactions=[("a", "b")])
    model = LinearRegression(encoder=encoder).fit(table, [0] * 6 + [9] * 3 + [1] * 6 + [20] * 3)
    table = pl.DataFrame({"a": ["new", None, "p", "new", "a"], "b": [*"xxyyy"]})
    assert_allclose(score(engine, request, model, table), [9, 9, 20, 20, 1], atol=1e-12)


def test_interactions_keep_their_origin(run):
    moments = [NOON + dt.timedelta(seconds=k) for k in range(60)]
    y = (np.arange(60) - 30.0) ** 2
    model = LinearRegression(encoder=TableEncoder(interactions=[("a", "a")])).fit(frame(moments), y)
    assert_allclose(run(model, moments), y, atol=1e-3)
    assert_allclose(run(model, moments), model.predict(frame(moments)), atol=1e-6)


@pytest.mark.parametrize(
    ("engine", "numbers"),
    [
        *((engine, 300) for engine in ("sqlite", "postgresql", "onnx")),
        # These two take seconds to plan a long sum, and test_export.py gives them a longer one.
        *((engine, 30) for engine in ("polars", "duckdb")),
        *(pytest.param(engine, 300, marks=pytest.mark.slow) for engine in ("polars", "duckdb")),
    ],
)
def test_every_reading_fits_in_a_deep_expression(engine, numbers, request):
    """SQLite's parser holds only 100 open brackets and keywords."""
    spans = [dt.timedelta(k) for k in range(3)]
    days = [NOON + span for span in spans]
    cells = {"a": ["1.5", "2024-01-11", "École"], "b": days, "c": days, "d": spans}
    table = pl.DataFrame(cells | {f"x{j}": [0, 1, j] for j in range(numbers)})
    encoder = TableEncoder(text=["a", "b"], interactions=[("a", "b"), ("a", "c"), ("d", "b")])
    model = LogisticRegression(encoder=encoder, standardize=True).fit(table, [0, 1, 2])
    assert_allclose(score(engine, request, model, table), model.predict_proba(table)[:, 0], 1e-9)
