"""Streams, Dask and partial_fit on frames whose levels are spread over the parts."""

import functools
import math
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from frame_support import LIBRARIES, make_table, one_hot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model as sk
from sklearn.base import clone
from sklearn.preprocessing import OneHotEncoder

import fastfit
from fastfit import LinearRegression, LogisticRegression, Ridge, TableEncoder, fit_stream
from fastfit import _fastfit_core as core
from fastfit.exceptions import ConvergenceWarning, RankWarning

MODELS = [
    LinearRegression(),
    LinearRegression(fit_intercept=False),
    Ridge(encoder=TableEncoder(interactions=[("age", "size"), ("town", "size")], min_frequency=55)),
    fastfit.Lasso(0.01, tol=1e-12),
    fastfit.ElasticNet(0.01, tol=1e-12),
    fastfit.HuberRegressor(),
    LogisticRegression(),
    LogisticRegression(C=math.inf),
    LogisticRegression(l1_ratio=0.5, tol=1e-12),
]


def sorted_table(rng, model, rows=400, towns=7):
    """Sorted by town, so that each part has few of them."""
    X, y = make_table(rng, rows, towns)
    order = np.argsort(X.town.to_numpy(), kind="stable")
    if hasattr(model, "predict_proba"):
        y = y + rng.normal(0, 2, rows) > np.median(y)
    return X.iloc[order].reset_index(drop=True), y[order]


def cut(X, y, weights=None, parts=4):
    """Each part's category has codes of its own, and one part is empty."""
    ends = [0, *np.linspace(0, len(y), parts + 1).astype(int)]
    batches = []
    for rows in map(slice, ends, ends[1:]):
        part = X[rows].copy()
        part["size"] = pd.Categorical(part["size"].astype(str), list(part["size"].unique()))
        batches.append((part, y[rows], None if weights is None else weights[rows]))
    return batches


def as_dask(batches):
    parts = [X.assign(y=y, w=1.0 if w is None else w) for X, y, w in batches]
    meta = dd.utils.clear_known_categories(parts[-1][:0])
    return dd.from_map(lambda k: parts[k], range(len(parts)), meta=meta, enforce_metadata=False)


def by_stream(model, batches):
    return fit_stream(clone(model), lambda: iter(batches))


def by_dask(model, batches):
    table = as_dask(batches)
    return fastfit.dask.fit(clone(model), table[list(batches[-1][0])], table.y, table.w)


def assert_same_fit(found, expected, atol=1e-6):
    assert_array_equal(found.feature_names_in_, expected.feature_names_in_)
    assert_allclose(found.coef_, expected.coef_, atol=atol)
    assert_allclose(found.intercept_, expected.intercept_, atol=atol)


@pytest.mark.parametrize("fit", [by_stream, by_dask])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_parts_give_the_fit_in_memory(rng, model, fit):
    X, y = sorted_table(rng, model)
    weights = rng.uniform(0.5, 2, len(y))
    found, expected = fit(model, cut(X, y, weights)), clone(model).fit(X, y, weights)
    assert_same_fit(found, expected)
    assert_allclose(found.score(X, y), expected.score(X, y), atol=1e-7)


def test_batches_may_differ_in_library_and_in_the_order_of_columns(rng):
    X, y = sorted_table(rng, Ridge())
    batches = cut(X, y, parts=3)[1:]
    mixed = [
        (convert(part.iloc[:, :: (-1) ** k]), targets)
        for k, ((part, targets, _), convert) in enumerate(
            zip(batches, LIBRARIES.values(), strict=True)
        )
    ]
    assert_same_fit(by_stream(Ridge(), mixed), Ridge().fit(X, y))
    for later, message in [
        (X.assign(shop="a"), "batch 1: X has columns that the earlier rows lack: 'shop'"),
        (X.drop(columns="town"), "batch 1: X lacks 1 of the columns seen in fit: 'town'"),
        (np.ones((len(y), 4)), "batch 1: X has no column names"),
        (X.assign(age=X.age.where(X.index != 3)), "batch 1: .*row 3, column 'age'"),
    ]:
        with pytest.raises(ValueError, match=message):
            by_stream(Ridge(), [(X, y), (later, y)])


@pytest.mark.parametrize("fit", [by_stream, by_dask])
@pytest.mark.parametrize("gap", [None, np.nan])
@pytest.mark.parametrize("part", [0, 1])
def test_a_part_whose_text_is_all_missing(rng, part, gap, fit):
    X, y = make_table(rng)
    X, halves = X[["age", "town"]].copy(), [slice(0, 100), slice(100, 200), slice(200, None)]
    X.iloc[halves[part], 1] = None
    batches = [(X[rows], y[rows], None) for rows in halves]
    batches[part] = (batches[part][0].assign(town=gap), *batches[part][1:])
    assert_same_fit(fit(Ridge(), batches), Ridge().fit(X, y))


@pytest.mark.parametrize("fit", [by_stream, by_dask])
def test_a_part_of_no_weight_has_its_levels_as_in_memory(rng, fit):
    X, y = sorted_table(rng, Ridge())
    weights = (X.index >= 100) * 1.0
    assert_same_fit(fit(Ridge(), cut(X, y, weights)), Ridge().fit(X, y, weights))


@pytest.mark.parametrize("fit", [by_stream, by_dask])
def test_an_encoder_fills_in_the_mean_of_all_parts(rng, fit):
    X, y = make_table(rng)
    X = X[["age", "visits"]].assign(age=X.age.where((X.index >= 100) & (X.index % 7 > 0)))
    batches = [(X[:100], y[:100], None), (X[100:], y[100:], None)]
    found = fit(Ridge(encoder=TableEncoder()), batches)
    assert_allclose(found.coef_, sk.Ridge().fit(X.fillna(X.mean()), y).coef_)
    with pytest.raises(ValueError, match=r"\d: .*row \d, column 'age'.*encoder=TableEncoder\(\)"):
        fit(Ridge(), batches)


def test_an_iterator_that_works_once_serves_numbers_and_is_refused_for_levels(rng):
    X, y = make_table(rng)
    numbers = iter([(part[["age"]], targets) for part, targets, _ in cut(X, y)])
    model = fit_stream(Ridge(), lambda: numbers)
    assert_same_fit(model, Ridge().fit(X[["age"]], y))
    assert not hasattr(model, "encoder_")
    levels = iter(cut(X, y))
    with pytest.raises(ValueError, match="columns takes an extra pass"):
        fit_stream(model, lambda: levels)


def test_a_level_that_appears_between_passes_is_refused(rng):
    X, y = make_table(rng)
    passes = iter([X, X.assign(town="Ely")])
    with pytest.raises(ValueError, match=r"batch 0: .*'Ely'"):
        fit_stream(Ridge(), lambda: [(next(passes), y)])


def test_dask_predicts_and_scores_frames(rng):
    X, y = sorted_table(rng, LogisticRegression())
    table, model = as_dask(cut(X, y)), LogisticRegression().fit(X, y)
    assert_array_equal(fastfit.dask.predict(model, table).compute(), model.predict(X))
    assert_allclose(fastfit.dask.predict_proba(model, table).compute(), model.predict_proba(X))
    ridge = Ridge().fit(X, y)
    found = fastfit.dask.r2_score(table.y, fastfit.dask.predict(ridge, table))
    assert_allclose(found, ridge.score(X, y))


MANY_LEVEL_MODELS = [
    LinearRegression(),
    LinearRegression(fit_intercept=False),
    Ridge(),
    Ridge(fit_intercept=False),
    Ridge(positive=True, tol=1e-12),
    Ridge(encoder=TableEncoder(interactions=[("age", "town"), ("town", "size")], max_levels=None)),
    fastfit.Lasso(1e-4, tol=1e-12),
    fastfit.ElasticNet(1e-3, tol=1e-12, standardize=True),
    fastfit.HuberRegressor(alpha=1),
    LogisticRegression(),
    LogisticRegression(l1_ratio=0.5, tol=1e-11),
]


@pytest.mark.parametrize("model", MANY_LEVEL_MODELS, ids=repr)
def test_many_levels_take_few_passes(rng, model):
    X, y = sorted_table(rng, model, 10_000, 1600)
    batches, passes = cut(X, y, parts=2), []
    found = fit_stream(clone(model), lambda: passes.append(1) or batches)
    assert_same_fit(found, clone(model).fit(X, y), atol=1e-6)
    assert len(passes) < (120 if isinstance(model, fastfit.HuberRegressor) else 30)


def rare_levels(rng, rows, levels):
    """Many levels have a row or two, and those are often all outliers."""
    X = pd.DataFrame({"x": rng.standard_normal(rows)})
    y = X.x.to_numpy() + rng.standard_t(2, rows)
    for name, count in (("shop", levels), ("town", 20)):
        odds = 1 / np.arange(1, count + 1)
        codes = rng.choice(count, rows, p=odds / odds.sum())
        X[name], y = codes.astype(str), y + rng.standard_normal(count)[codes]
    return X, y


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("rows", "levels"), [(600, 150), (4000, 800), (12_000, 2500)])
def test_huber_takes_few_passes_over_rare_levels(rng, rows, levels, is_weighted):
    X, y = rare_levels(rng, rows, levels)
    weights = rng.integers(0, 4, rows) if is_weighted else np.ones(rows)
    batches, passes = [(X[k::3], y[k::3], weights[k::3]) for k in range(3)], []
    found = fit_stream(fastfit.HuberRegressor(), lambda: passes.append(1) or batches)
    assert len(passes) < 100
    slopes = np.clip((y - found.predict(X)) / found.scale_, -found.epsilon, found.epsilon)
    assert np.average(slopes**2, weights=weights) == pytest.approx(1, rel=1e-6)
    pulls = pd.Series(weights * slopes)
    by_level = (pulls.groupby(f"{name}=" + X[name]).sum() for name in ("shop", "town"))
    sums = pd.concat([pd.Series({"x": pulls @ X.x}), *by_level])
    gradient = sums[found.feature_names_in_] - found.alpha * found.coef_
    assert_allclose(gradient / rows, 0, atol=1e-8)


def test_huber_passes_over_rare_levels_pickle(rng, monkeypatch):
    X, y = rare_levels(rng, 600, 150)
    batches = [(X[k::3], y[k::3]) for k in range(3)]
    expected, sum_part = fit_stream(fastfit.HuberRegressor(), lambda: batches), core.sum_part

    def sent(value):
        return pickle.loads(pickle.dumps(value))

    monkeypatch.setattr(
        core, "sum_part", lambda part, weight, request: sent(sum_part(part, weight, sent(request)))
    )
    assert_array_equal(fit_stream(fastfit.HuberRegressor(), lambda: batches).coef_, expected.coef_)


@pytest.mark.parametrize("model", [LinearRegression(), LogisticRegression()], ids=repr)
def test_many_levels_with_dask(rng, model):
    X, y = sorted_table(rng, model, 10_000, 1600)
    assert_same_fit(by_dask(model, cut(X, y, parts=2)), clone(model).fit(X, y), atol=1e-6)


def test_many_levels_and_classes_in_parts(rng):
    X, y = make_table(rng, 6000, 800)
    y = np.digitize(y + rng.normal(0, 2, len(y)), np.quantile(y, [0.3, 0.7]))
    found = by_stream(LogisticRegression(), cut(X, y, parts=2))
    assert_same_fit(found, LogisticRegression().fit(X, y), atol=1e-5)


def test_a_level_of_one_class_among_many_is_named_in_parts(rng):
    X, _ = make_table(rng, 8000, 1600)
    y = np.tile([0, 1], len(X))
    X = X.loc[X.index.repeat(2)].reset_index(drop=True)
    y[X.town == "t7"] = 1
    with pytest.warns(ConvergenceWarning, match="'town=t7'"):
        found = by_stream(LogisticRegression(C=math.inf), cut(X, y, parts=2))
    assert_allclose(found.predict_proba(X)[:, 1], np.where(X.town == "t7", 1, 0.5), atol=1e-4)


def test_a_part_of_many_levels_gives_no_square_matrix(rng, monkeypatch):
    X, y = make_table(rng, 10_000, 2000)
    Y, weights, sizes = np.c_[y, 1e3 + y * y], rng.uniform(0.5, 2, len(y)), []

    def measured(function, *arguments):
        result = function(*arguments)
        sizes.append(len(stored := pickle.dumps(result)))
        return pickle.loads(stored)

    for name in ("digest_rows", "sum_part"):
        monkeypatch.setattr(core, name, functools.partial(measured, getattr(core, name)))
    by_stream(LinearRegression(), [(X, y)])
    found = by_stream(Ridge(), cut(X, Y, weights, parts=2))
    assert max(sizes) < 150 * found.n_features_in_
    levels = OneHotEncoder().fit(X[["town", "size"]])
    A = sparse.hstack([X[["age", "visits"]], levels.transform(X[["town", "size"]])], "csr")
    expected = sk.Ridge(tol=1e-14).fit(A, Y, weights).predict(A)
    assert_allclose(found.predict(X), expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_dependent_levels_have_least_norm(rng, fit_intercept, weighted):
    X, y = make_table(rng, 10_000, 1600)
    number = X.town.str[1:].astype(int)
    X["county"] = (number // 3).astype("category")
    X["height"] = 1000 * np.sin(number)
    weights = rng.uniform(0, 3, len(y)) if weighted else None
    model = LinearRegression(fit_intercept=fit_intercept)
    with pytest.warns(RankWarning, match=r"levels of 'town'.*'county.*'height'") as caught:
        found = by_stream(model, cut(X, y, weights, parts=3))
    assert "'size" not in str(caught[0].message)
    with pytest.warns(RankWarning):
        expected = clone(model).fit(X, y, weights)
    assert found.rank_ == expected.rank_
    assert_same_fit(found, expected, atol=1e-7)


@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_fit_of_many_levels_converges(rng, slope):
    X, _ = make_table(rng, 10_000, 1600)
    y = 3 + slope * (X.age + X.town.str[-1].astype(int)).to_numpy()
    assert_allclose(by_stream(LinearRegression(), [(X, y)]).predict(X), y, atol=1e-7)


def test_a_level_of_no_weight_among_many_is_named(rng):
    X, y = make_table(rng, 10_000, 1600)
    with pytest.warns(RankWarning, match=r"constant: 'town=t7'\."):
        by_stream(LinearRegression(), [(X, y, X.town != "t7")])


def test_what_needs_the_products_of_many_levels_is_refused(rng):
    X, y = make_table(rng, 10_000, 1600)
    with pytest.raises(ValueError, match=r"tol needs the singular values.* of them from 'town'"):
        by_stream(LinearRegression(tol=1e-6), [(X, y)])
    with pytest.raises(ValueError, match=r"partial_fit takes up to 1,500 levels.*min_frequency"):
        Ridge().partial_fit(X, y)


def reloaded(model, tmp_path):
    fastfit.save(model, tmp_path / "model.json")
    return fastfit.load(tmp_path / "model.json")


@pytest.mark.parametrize("start", ["partial_fit", "fit", "fit_stream", "pickle", "file"])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(), MODELS[4]], ids=repr)
def test_partial_fit_takes_known_levels_and_refuses_new_ones(rng, model, start, tmp_path):
    X, y = make_table(rng)
    found = clone(model)
    if start == "fit_stream":
        fit_stream(found, lambda: [(X[:200], y[:200])])
    else:
        (found.fit if start == "fit" else found.partial_fit)(X[:200], y[:200])
    if start in ("pickle", "file"):
        found = reloaded(found, tmp_path) if start == "file" else pickle.loads(pickle.dumps(found))
    with pytest.raises(ValueError, match=r"'town'.*'Ely'|'Ely'.*'town'"):
        found.partial_fit(X.assign(town="Ely"), y)
    with pytest.raises(ValueError, match="columns that the earlier rows lack: 'shop'"):
        found.partial_fit(X.assign(shop="a"), y)
    for town in X.town.unique():
        rows = (X.town == town) & (X.index >= 200)
        found.partial_fit(LIBRARIES["polars"](X[rows].iloc[:, ::-1]), y[rows])
    expected = clone(model).fit(one_hot(X, found.feature_names_in_), y)
    assert_allclose(found.coef_, expected.coef_, atol=1e-7)
    assert_allclose(found.predict(X), clone(model).fit(X, y).predict(X), atol=1e-7)


def test_merge_matches_levels_by_name(rng):
    X, y = make_table(rng)
    first, second = Ridge().partial_fit(X[:200], y[:200]), Ridge().partial_fit(X[200:], y[200:])
    assert list(first.feature_names_in_) != list(second.feature_names_in_)
    merged = Ridge().merge(first).merge(second)
    assert_allclose(merged.predict(X), Ridge().fit(X, y).predict(X))
    with pytest.raises(ValueError, match="'town=Ely'"):
        merged.merge(Ridge().partial_fit(X.replace({"town": {"t0": "Ely"}}), y))

    # Both have the one feature g=b, beside different reference levels.
    ours, theirs = (
        LinearRegression().partial_fit(pd.DataFrame({"g": [level, level, "b"]}), [1, 2, 3])
        for level in "ac"
    )
    with pytest.raises(ValueError, match="other levels of 'g'"):
        ours.merge(theirs)
