"""One model gives one answer by every route. A route may refuse, or give null, but never differ.

A new kind of column, term or model joins `awkward_tables.py`, and a new way to score `ROUTES`.
"""

import collections
import math
import pickle
import sqlite3

import dask
import dask.dataframe as dd
import duckdb
import export_engines as engines
import numpy as np
import polars as pl
import psycopg
import pytest
import scipy.special
from awkward_tables import KINDS, draw_additive_case, draw_case, traits
from numpy.testing import assert_allclose
from sklearn.base import clone
from support import covering
from table_support import scored

import fastfit

pytestmark = [
    pytest.mark.usefixtures("_in_a_folder"),
    pytest.mark.filterwarnings("ignore::UserWarning"),  # Of new levels and dependent columns.
]

SEEDS = {draw_case: range(120), draw_additive_case: range(40)}
FIRST_SEEDS = range(20)
REFUSALS = (
    ValueError,
    TypeError,
    duckdb.Error,
    sqlite3.Error,
    psycopg.Error,
    pl.exceptions.PolarsError,
)


def by_method(model, X, call=lambda method, model, X: getattr(model, method)(X)):
    """Return a column of predictions or of the positive class, or one for each of more classes."""
    if not hasattr(model, "classes_"):
        return np.asarray(call("predict", model, X))[:, None]
    found = np.asarray(call("predict_proba", model, X))
    return found if found.shape[1] > 2 else found[:, [positive_position(model)]]


def positive_position(model):
    return model.classes_.tolist().index(getattr(model, "positive_class_", model.classes_[1]))


def to_pandas(table):
    frame = table.to_pandas()
    decimals = [name for name, dtype in table.schema.items() if dtype.is_decimal()]
    return frame.assign(**{name: table[name].to_list() for name in decimals})


def by_each_record(model, table):
    """Score alone each of the first 60 records that has a new cell, and the rest together."""
    records, seen, found = table.to_dicts(), set(), {}
    for k, record in enumerate(records[:60]):
        if not (cells := set(map(repr, record.items()))) <= seen:
            found[k] = by_method(model, [record])[0]
            seen |= cells
    if rest := [k for k in range(len(records)) if k not in found]:
        found |= zip(rest, by_method(model, [records[k] for k in rest]), strict=True)
    return np.array([found[k] for k in range(len(records))])


def in_a_long_frame(model, table):
    copies = min(300, math.ceil(12_000 / len(table)))
    return by_method(model, pl.concat([table] * copies))[: len(table)]


def by_dask(model, table):
    def call(method, model, X):
        return getattr(fastfit.dask, method)(model, X).compute(scheduler="sync")

    with dask.config.set({"dataframe.convert-string": False}):
        return by_method(model, dd.from_pandas(to_pandas(table), npartitions=3), call)


def by_contributions(model, table):
    found = fastfit.contributions(model, table)
    scores = (found.baseline + found.values.sum(axis=1)).reshape(len(table), -1)
    if (link := getattr(model, "link_", "logit")) != "logit":
        return scipy.special.ndtr(scores) if link == "probit" else -np.expm1(-np.exp(scores))
    if hasattr(model, "classes_"):
        is_binary = scores.shape[1] == 1
        return scipy.special.expit(scores) if is_binary else scipy.special.softmax(scores, axis=1)
    return np.exp(scores) if has_log_link(model) else scores


def has_log_link(model):
    return hasattr(model, "exposure") and getattr(model, "family", None) != "gaussian"


def of_file(write, name):
    def route(model, table):
        write(table.with_row_index("row"), name)  # So that no line of the file is empty.
        found = scored(name, model)
        return found.select("^probability.*$" if found.width > 1 else "prediction").to_numpy()

    return route


def duckdb_of_file(write, name):
    def route(model, table):
        write(table.with_row_index("row"), name)
        with engines.duckdb_session() as database:
            database.execute(f"CREATE TEMP VIEW t AS FROM '{name}'")
            return engines.select(database, model, "duckdb")

    return route


def by_pandas(method, **options):
    return lambda table, name: getattr(to_pandas(table), method)(name, **options)


# These take every table that the model does.
ROUTES = {
    "pandas": lambda model, table: by_method(model, to_pandas(table)),
    "pandas with Arrow's types": lambda model, table: by_method(
        model, table.to_pandas(use_pyarrow_extension_array=True)
    ),
    "Arrow": lambda model, table: by_method(model, table.to_arrow()),
    "records": lambda model, table: by_method(model, table.to_dicts()),
    "each record": by_each_record,
    "a long frame": in_a_long_frame,
    "a pickle": lambda model, table: by_method(pickle.loads(pickle.dumps(model)), table),
    "Dask": by_dask,
    "contributions": by_contributions,
    "Parquet from Polars": of_file(pl.DataFrame.write_parquet, "t.parquet"),
    "Parquet from pandas": of_file(by_pandas("to_parquet"), "t.parquet"),
}
# These cannot hold or read every type, but must answer for most rows.
PARTIAL_ROUTES = {
    "CSV from Polars": of_file(pl.DataFrame.write_csv, "t.csv"),
    "CSV from pandas": of_file(by_pandas("to_csv", index=False), "t.csv"),
    "Polars export": engines.in_polars,
    "DuckDB": engines.in_duckdb,
    "DuckDB on CSV": duckdb_of_file(pl.DataFrame.write_csv, "t.csv"),
    "DuckDB on Parquet": duckdb_of_file(by_pandas("to_parquet"), "t.parquet"),
    "SQLite": engines.in_sqlite,
    "ONNX": engines.in_onnx,
}


def fitted_and_loaded(case):
    model = clone(case.estimator).fit(case.training, case.y)
    fastfit.save(model, "m.json", pos_label=case.positive)
    loaded, method = (
        fastfit.load("m.json"),
        "predict_proba" if hasattr(model, "classes_") else "predict",
    )
    assert np.array_equal(getattr(loaded, method)(case.table), getattr(model, method)(case.table))
    return loaded


def answers(route, model, table):
    """Return NaN for each row that is refused or null."""
    try:
        return np.asarray(route(model, table), float)
    except REFUSALS:
        return np.full((len(table), 1), math.nan)


def check_routes(seeds, partial_routes, routes, draw=draw_case):
    answered = collections.defaultdict(list)
    for seed in seeds:
        case = draw(seed)
        model = fitted_and_loaded(case)
        expected = by_method(model, case.table)
        assert np.isfinite(expected).all()
        for name, route in (routes | partial_routes).items():
            may_refuse = name in partial_routes
            found = answers(route, model, case.table) if may_refuse else route(model, case.table)
            rows = ~np.isnan(found).any(axis=1) | (not may_refuse)
            answered[name].append(rows.mean())
            if rows.any():
                assert_allclose(
                    found[rows],
                    expected[rows],
                    rtol=1e-9,
                    atol=rounding(model.intercept_, model.coef_, expected),
                    err_msg=f"seed {seed}, {name}, {case.estimator}, {case.table.columns}",
                )
    assert {name: shares for name, shares in answered.items() if np.mean(shares) < 0.5} == {}


def rounding(intercept, coef, expected):
    """A score is a sum, and good to some 13 digits of its largest term."""
    sizes = np.abs(intercept).max() + np.abs(coef).max()
    return 1e-13 * sizes * max(1, np.abs(expected).max())


def typical(seeds, draw=draw_case, traits=traits):
    """Return a few of the seeds, whose cases have every trait that any of them has."""
    return covering({seed: traits(draw(seed)) for seed in seeds})


def in_blocks(seeds, draw=draw_case, traits=traits):
    """Return lists of at most 20 seeds. Those that bring no further trait are marked slow."""
    usual = typical(seeds, draw, traits)
    groups = {"usual": usual, "further": [seed for seed in seeds if seed not in usual]}
    return [
        pytest.param(block.tolist(), id=f"{name}{k}", marks=[pytest.mark.slow] * (own != usual))
        for name, own in groups.items()
        for k, block in enumerate(np.array_split(own, math.ceil(len(own) / 20)) if own else [])
    ]


def draws_in_blocks(seeds_by_draw):
    return [
        pytest.param(*block.values, draw, id=f"{draw.__name__}-{block.id}", marks=block.marks)
        for draw, seeds in seeds_by_draw.items()
        for block in in_blocks(seeds, draw)
    ]


@pytest.mark.parametrize("seeds", in_blocks(SEEDS[draw_case]))
def test_every_route_gives_the_answer_of_predict(seeds):
    check_routes(seeds, PARTIAL_ROUTES, ROUTES)


@pytest.mark.parametrize("seeds", in_blocks(SEEDS[draw_additive_case], draw_additive_case))
def test_every_route_gives_the_answer_of_an_additive_model(seeds):
    check_routes(seeds, PARTIAL_ROUTES, ROUTES, draw_additive_case)


@pytest.mark.parametrize(
    ("seeds", "draw"),
    draws_in_blocks({draw_case: SEEDS[draw_case], draw_additive_case: FIRST_SEEDS}),
)
def test_postgresql_gives_the_answer_of_predict(postgresql, seeds, draw):
    def route(model, table):
        return engines.in_postgresql(postgresql, model, table)

    check_routes(seeds, {"PostgreSQL": route}, {}, draw)


@pytest.mark.parametrize(
    ("seeds", "draw"), draws_in_blocks({draw_case: range(60), draw_additive_case: FIRST_SEEDS})
)
def test_every_route_fits_the_same_model(seeds, draw):
    for seed in seeds:
        case = draw(seed)
        X, y = case.training, case.y
        expected = clone(case.estimator).fit(X, y)
        batches = [(X[k : k + 40], y[k : k + 40]) for k in range(0, len(X), 40)]
        for model in (
            clone(case.estimator).fit(to_pandas(X), y),
            clone(case.estimator).fit(X.to_arrow(), y),
            fastfit.fit_stream(clone(case.estimator), batches.copy),
        ):
            assert model.n_features_in_ == expected.n_features_in_, seed
            assert_allclose(by_method(model, X), by_method(expected, X), 1e-3, err_msg=f"{seed}")


def ridge_classifier(case, X):
    model = fastfit.RidgeClassifier(encoder=case.estimator.encoder)
    model.fit(X, (case.y == case.y[0]).astype(int))
    return model, case.table, model.predict(case.table), 0


def fits_of_groups(case, X):
    def keys(table):
        return pl.DataFrame({"shop": np.resize(["Ely", "Rye"], len(table))})

    model = fastfit.Ridge(encoder=case.estimator.encoder, standardize=True)
    fits = fastfit.fit_groups(model, X, 1.0 + (case.y == case.y[0]), keys(X))
    table = case.table.hstack(keys(case.table))
    expected = fits.predict(case.table, keys(table))
    return fits, table, expected, rounding(fits.intercept, fits.coef, expected)


def traits_of_encoding(case):
    return {trait for trait in traits(case) if trait[0] in ("gaps", "term", "product", "crossed")}


@pytest.mark.parametrize("seeds", in_blocks(FIRST_SEEDS, traits=traits_of_encoding))
@pytest.mark.parametrize("make", [ridge_classifier, fits_of_groups])
def test_ridge_classifiers_and_groups_give_one_answer_in_files_and_exports(make, seeds):
    routes = PARTIAL_ROUTES | {"Parquet": ROUTES["Parquet from Polars"]}
    answered = collections.defaultdict(list)
    for seed in seeds:
        case = draw_case(seed)
        model, table, expected, atol = make(case, case.training.drop("years", strict=False))
        for name, route in routes.items():
            found = answers(route, model, table)[:, 0]
            rows = ~np.isnan(found)
            answered[name].append(rows.mean())
            assert_allclose(found[rows], expected[rows], 1e-9, atol, err_msg=f"seed {seed}, {name}")
    assert {name: shares for name, shares in answered.items() if np.mean(shares) < 0.5} == {}


def test_no_route_scores_a_row_that_the_model_refuses():
    tried = 0
    for seed in FIRST_SEEDS:
        case = draw_case(seed)
        for name in {"float", "years"}.intersection(case.table.columns):
            model = fitted_and_loaded(case)
            bad = [math.inf] + [None] * (name == "years" or model.encoder is None)
            bad += [-1] * (name == getattr(model, "exposure", None))
            for cell in bad:
                table = case.table[:3].with_columns(pl.Series(name, [1, cell, 1], pl.Float64))
                with pytest.raises(ValueError, match=name):
                    by_method(model, table)
                for route_name, route in (ROUTES | PARTIAL_ROUTES).items():
                    assert not np.isfinite(answers(route, model, table)[1]).any(), (
                        seed,
                        route_name,
                    )
                tried += 1
    assert tried > 10


def test_the_draws_reach_every_kind_of_column():
    drawn = [draw_case(seed).table.columns for seed in typical(SEEDS[draw_case])]
    assert set(KINDS) <= {name for columns in drawn for name in columns}


@pytest.mark.parametrize("encoder", [None, fastfit.TableEncoder()])
def test_yes_and_no_are_found_after_a_reader_has_made_booleans_of_them(encoder):
    model = fastfit.LinearRegression(encoder=encoder)
    model.fit(pl.DataFrame({"member": ["Yes", "No", "No"]}), [5, 1, 1])
    for name, route in (ROUTES | PARTIAL_ROUTES).items():
        if name != "SQLite":  # It has no Booleans, and gives null for 1 and 0.
            found = route(model, pl.DataFrame({"member": [True, False]}))
            assert_allclose(found.ravel(), [5, 1], err_msg=name)
