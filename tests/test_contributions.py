"""Contributions, and the reasons that `score_file` writes."""

import itertools
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import pairwise
from table_support import command

import fastfit
from fastfit import TableEncoder, contributions

pytestmark = pytest.mark.usefixtures("_in_a_folder")

PAIRS = [("year", "town"), ("town", "=kind"), ("area", "year"), ("area", "area")]


@pytest.fixture
def table(rng):
    return pd.DataFrame(
        {
            "year": rng.integers(1990, 2020, 600),
            "town": rng.choice(["Ely", "Rye", "Wem"], 600, p=[0.2, 0.5, 0.3]),
            "area": rng.gamma(5, 1, 600),
            "=kind": rng.choice(["flat", "house"], 600, p=[0.7, 0.3]),
        }
    )


@pytest.fixture
def y(table, rng):
    slope = np.where(table.town == "Ely", 0.3, 0.1)
    return (slope * (table.year - 2005) + table.area + rng.normal(size=600)).to_numpy()


def shapley_values(predict, rows, reference):
    """The mean, over all orders, of what each column adds as it leaves the reference."""
    values = pd.DataFrame(0.0, rows.index, rows.columns)
    for order in itertools.permutations(rows.columns):
        moved = rows.assign(**reference)
        for name in order:
            before = predict(moved)
            moved[name] = rows[name]
            values[name] += predict(moved) - before
    return values / math.factorial(rows.shape[1])


@pairwise(
    pairs=[[], PAIRS], intercept=[True, False], kind=[fastfit.LinearRegression, fastfit.Ridge]
)
def test_they_are_shapley_values(table, y, kind, intercept, pairs):
    model = kind(fit_intercept=intercept, encoder=TableEncoder(interactions=pairs)).fit(table, y)
    fastfit.save(model, "m.json")
    typical = {"year": table.year.mean(), "town": "Rye", "area": table.area.mean(), "=kind": "flat"}
    rows = table[:20]
    expected = shapley_values(model.predict, rows, typical)
    for X in (
        rows[rows.columns[::-1]],
        pl.from_pandas(rows),
        pa.table(rows),
        rows.to_dict("records"),
    ):
        found = contributions(fastfit.load("m.json"), X)
        assert found.names == list(table)
        assert_allclose(found.to_frame(), expected, atol=1e-10)
        assert_allclose(found.baseline + found.values.sum(1), model.predict(rows), atol=1e-10)
    assert not found.values[rows.town == "Rye", 1].any()
    found = contributions(model, rows, reference=table[7:8])
    expected = shapley_values(model.predict, rows, table.iloc[7].to_dict())
    assert_allclose(found.values, expected, atol=1e-10)
    assert not found.values[7].any()
    encoded = contributions(model, model.encoder_.transform(rows).to_numpy())
    assert_allclose(encoded.baseline + encoded.values.sum(1), model.predict(rows), atol=1e-10)


def test_gaps_rare_and_unseen_levels(table, y):
    model = fastfit.Ridge(encoder=TableEncoder(min_frequency=150, interactions=PAIRS)).fit(table, y)
    rows = table[:3].assign(town=["Ely", "Hay", None], area=[np.nan, 1, 2])
    with pytest.warns(UserWarning, match="not seen"):
        found = contributions(model, rows)
    with pytest.warns(UserWarning, match="not seen"):
        assert_allclose(found.baseline + found.values.sum(1), model.predict(rows))
    assert found.values[0, 2] == 0


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, np.float32, sparse.csc_matrix])
@pytest.mark.parametrize("outputs", ["one", "targets", "two classes", "classes"])
def test_arrays_and_outputs(rng, form, outputs):
    X = rng.integers(0, 3, (700, 5)).astype(float)
    if "classes" in outputs:
        model = fastfit.LogisticRegression().fit(
            X, X[:, 0] if outputs == "classes" else X[:, 0] > 0
        )
        scores = model.decision_function(X)
    else:
        model = fastfit.Ridge().fit(X, rng.normal(size=700 if outputs == "one" else (700, 2)))
        scores = model.predict(X)
    found = pickle.loads(pickle.dumps(contributions(model, form(X))))
    values = found.values
    if form is sparse.csc_matrix:
        several = isinstance(values, list)
        values = np.dstack([v.toarray() for v in values]) if several else values.toarray()
    assert_array_equal(values, np.squeeze(X[:, :, None] * np.atleast_2d(model.coef_).T))
    assert_allclose(found.baseline + values.sum(1), scores, atol=1e-12)
    assert "x4" in repr(found)
    centred = contributions(model, X, reference=X)
    assert_allclose(centred.baseline, scores.mean(0), atol=1e-12)
    assert_allclose(centred.values, values - values.mean(0), atol=1e-12)


def test_no_bit_depends_on_threads_or_other_rows(table, y):
    model = fastfit.Ridge(encoder=TableEncoder(interactions=PAIRS)).fit(table, y)
    many = contributions(model, pd.concat([table] * 200)).values
    fastfit.set_num_threads(1)
    assert_array_equal(many, np.tile(contributions(model, table).values, (200, 1)))
    assert_array_equal(many[5:6], contributions(model, table[5:6]).values)


def test_bad_input():
    X = np.eye(3)
    model, gap = fastfit.Ridge().fit(X, X), np.where(X, np.nan, 0)
    for call, words in [
        (lambda: contributions(X, X), "fitted fastfit estimator"),
        (lambda: contributions(fastfit.Ridge(), X), "not fitted"),
        (lambda: contributions(model, gap), "NaN .* row 0"),
        (lambda: contributions(model, sparse.csr_array(gap)), "NaN .* row 0"),
        (lambda: contributions(model, X, reference=gap), "reference contains NaN"),
        (lambda: contributions(model, X, reference=X[:, :2]), "reference must .* 2 features"),
        (lambda: contributions(model, sparse.csr_array(X), reference=X), "sparse X"),
        (lambda: contributions(model, X).to_frame(), "`output`"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            call()


def assert_strongest(scores, names, values, count):
    order = np.argsort(-np.abs(values), axis=1, kind="stable")
    for k in range(count):
        value = values[np.arange(len(values)), order[:, k]]
        assert_array_equal(scores[f"contribution_{k + 1}"], value)
        expected = np.where(value == 0, None, np.array(names, object)[order[:, k]])
        assert scores[f"reason_{k + 1}"].to_list() == expected.tolist()
    assert scores.columns[-1] == f"contribution_{count}"


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("count", [1, 2, 9])
def test_reasons(table, y, classes, count):
    kind = fastfit.LogisticRegression if classes else fastfit.Ridge
    target = pd.qcut(y, classes, labels=False) if classes else y
    model = kind(encoder=TableEncoder(interactions=PAIRS[:2])).fit(table, target)
    Path("parts").mkdir()
    for k, part in enumerate((table[:1], table[:0], table[1:])):
        pl.from_pandas(part).write_parquet(f"parts/{k}.parquet")
    fastfit.score_file(model, "parts", "s.parquet", reasons=count)
    values = contributions(model, table).values
    if classes == 3:
        values = values[np.arange(600), :, model.predict(table)]
    assert_strongest(pl.read_parquet("s.parquet"), list(table), values, min(count, 4))


def test_the_command_follows_the_positive_class_and_escapes(table, y):
    model = fastfit.LogisticRegression(encoder=TableEncoder())
    fastfit.save(model.fit(table, np.where(y > 5, "good", "bad")), "m.json")
    table.to_parquet("t.parquet")
    values, names = contributions(model, table).values, ["year", "town", "area", "'=kind"]
    for flag, positive, sign in (("", "good", 1), ("--positive bad", "bad", -1)):
        facts = command(f"score m.json t.parquet --out s.csv --reasons 4 {flag}")[0]
        assert facts["positive"] == positive
        assert sum(facts["escaped"].values()) == (table["=kind"] == "house").sum()
        assert_strongest(pl.read_csv("s.csv"), names, sign * values, 4)
    assert "--reasons must" in command("score m.json t.parquet --out s.csv --reasons -1", 1)[1]
    table.assign(reason_1=0).to_parquet("t.parquet")
    line = "score m.json t.parquet --out s.csv --reasons 1 --keep reason_1"
    assert "Cannot keep 'reason_1'" in command(line, 1)[1]


def test_reasons_of_a_model_with_no_means(rng):
    X = rng.integers(-2, 3, (300, 4)).astype(float)
    model = fastfit.Ridge().fit(X, X[:, 0])
    model.coef_ = np.array([1.0, -1, 2, 1])  # So that many contributions tie.
    np.save("x.npy", X)
    pl.DataFrame(X, list("abcd")).write_csv("x.csv")
    for source, names in (("x.npy", ["x0", "x1", "x2", "x3"]), ("x.csv", list("abcd"))):
        with pytest.warns(UserWarning, match="from zero"):
            fastfit.score_file(model, source, "s.parquet", reasons=3)
        assert_strongest(pl.read_parquet("s.parquet"), names, X * model.coef_, 3)
    with pytest.raises(ValueError, match="cannot hold `reasons`"):
        fastfit.score_file(model, "x.npy", "s.npy", reasons=1)
    with pytest.raises(ValueError, match="one target"):
        fastfit.score_file(fastfit.Ridge().fit(X, X), "x.npy", "s.csv", reasons=1)


def test_a_frame_fitted_with_no_encoder(table, y):
    model = fastfit.LinearRegression().fit(table, y)
    assert_allclose(contributions(model, table).values[:, 0], model.coef_[0] * table.year)
    centred = contributions(model, table, reference=table)
    assert_allclose(centred.values[:, 0], model.coef_[0] * (table.year - table.year.mean()))
    assert_allclose(centred.baseline + centred.values.sum(1), model.predict(table), atol=1e-10)


def test_the_table_names_the_class_that_it_speaks_for():
    model = fastfit.LogisticRegression().fit([[0], [1]], ["good", "bad"])
    assert "(log-odds of good)" in str(contributions(model, [[1]]))
