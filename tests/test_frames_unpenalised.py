"""Unpenalized fits of frames: statsmodels' formulas, and levels that the data cannot determine."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from frame_support import LIBRARIES, make_table, one_hot
from numpy.testing import assert_allclose
from sklearn import linear_model as sk
from support import alternating

import fastfit
from fastfit import LinearRegression, LogisticRegression, TableEncoder
from fastfit.exceptions import RankWarning, SeparationWarning
from fastfit.terms.encoder import spec_of


def for_formulas(X, y):
    """statsmodels' reference is a category's first level, and ours is its commonest."""
    table = X.assign(y=y)
    for label in ("town", "size"):
        table[label] = pd.Categorical(X[label], list(X[label].value_counts().index))
    return table


def by_our_names(values):
    names = values.index.str.replace(r"\[(?:T\.)?(.*?)\]", r"=\1", regex=True)
    return values.set_axis(names.str.replace("Intercept", "intercept"))


@pytest.mark.parametrize("cov_type", ["classical", "HC1", "HC3"])
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("kind", ["ols", "weights", "no intercept", "interactions"])
def test_least_squares_is_the_formulas(rng, kind, library, cov_type):
    X, y = make_table(rng)
    weights = rng.uniform(0.5, 2, len(y)) if kind == "weights" else np.ones(len(y))
    model, formula = LinearRegression(), "y ~ town + size + age + visits"
    if kind == "no intercept":
        model, formula = LinearRegression(fit_intercept=False), formula + " - 1"
    if kind == "interactions":
        model.encoder = TableEncoder(interactions=[("town", "size"), ("age", "size")])
        formula += " + town:size + age:size"
    frame = LIBRARIES[library](X)
    model.fit(frame, y, weights)
    found = fastfit.summarize(model, frame, y, sample_weight=weights, cov_type=cov_type)
    expected = smf.wls(formula, for_formulas(X, y), weights=weights)
    expected = expected.fit(cov_type=cov_type.replace("classical", "nonrobust"))
    assert sorted(found.names) == sorted(by_our_names(expected.params).index)
    assert_allclose(found.coef, by_our_names(expected.params)[found.names])
    assert_allclose(found.stderr, by_our_names(expected.bse)[found.names])
    assert found.statistics["residual_df"] == expected.df_resid


@pytest.mark.parametrize("library", LIBRARIES)
def test_logistic_regression_is_the_formulas(rng, library):
    X, y = make_table(rng)
    frame, y = LIBRARIES[library](X), (y + rng.normal(size=len(y)) > 0).astype(int)
    found = fastfit.summarize(LogisticRegression(C=math.inf).fit(frame, y), frame, y)
    expected = smf.logit("y ~ town + size + age + visits", for_formulas(X, y)).fit(disp=0)
    assert_allclose(found.coef, by_our_names(expected.params)[found.names], atol=1e-7)
    assert_allclose(found.stderr, by_our_names(expected.bse)[found.names], rtol=1e-6)
    assert "size=small" in str(found)


@pytest.mark.parametrize("model", [fastfit.HuberRegressor(), fastfit.LADRegressor()], ids=repr)
def test_robust_summaries_are_those_of_one_hot_columns(rng, model):
    X, y = make_table(rng)
    found = fastfit.summarize(model.fit(X, y), X, y)
    dense = one_hot(X, found.names[1:])
    expected = fastfit.summarize(model, dense, y)
    assert found.names == expected.names
    assert_allclose(found.stderr, expected.stderr, rtol=1e-6)


def test_a_summary_of_too_many_levels_is_refused(rng):
    X, y = make_table(rng, 20_000, 3500)
    with pytest.raises(ValueError, match=r"up to 3,000 features.* of them from 'town'"):
        fastfit.summarize(LinearRegression().fit(X, y), X, y)


def with_dependence(X, kind):
    number = X.town.str[1:].astype(int)
    if kind == "nested":
        return X.assign(other=np.where(number % 2, "north", "south"))
    if kind == "aliased":
        return X.assign(other="code " + X.town)
    # Two sets of towns that share no shop.
    return X.assign(other=[f"{town % 2}-{row % 3}" for row, town in enumerate(number)])


@alternating(towns=[7, 400], kind=["nested", "aliased", "disconnected"])
def test_dependent_categories_get_the_fit_of_least_norm_and_a_short_warning(rng, kind, towns):
    X, y = make_table(rng, 3000, towns)
    X = with_dependence(X, kind)
    with pytest.warns(RankWarning, match="'town.*'other") as caught:
        model = LinearRegression().fit(X, y)
    (message,) = (str(warning.message) for warning in caught)
    assert len(message) < 400
    assert "'size" not in message
    dense = one_hot(X, model.feature_names_in_)
    expected = np.linalg.lstsq(dense - dense.mean(0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(model.coef_, expected, atol=1e-7)


def test_a_message_names_a_feature_as_the_model_does(rng):
    X, y = make_table(rng)
    X.loc[:70, "town"] = None
    pairs = [("town", "size"), ("town", "age"), ("age", "size"), ("age", "visits")]
    model = fastfit.Ridge(encoder=TableEncoder(interactions=pairs, min_frequency=50)).fit(X, y)
    assert {"town=(rare)", "town=(missing)"} <= set(model.feature_names_in_)
    for encoder in (model.encoder_, model.encoder.set_params(drop_reference=True).fit(X)):
        names = encoder.get_feature_names_out()
        assert list(map(spec_of(encoder).feature_name, range(len(names)))) == names


def test_a_summary_marks_aliased_levels(rng):
    X, y = make_table(rng)
    nested = with_dependence(X, "nested")
    with pytest.warns(RankWarning):
        model = LinearRegression().fit(nested, y)
    found = fastfit.summarize(model, nested, y).to_frame().set_index("term")
    expected = smf.ols("y ~ town + size + age + visits", for_formulas(X, y)).fit()
    assert found.aliased[found.index.str.startswith("other=")].all()
    assert_allclose(found.stderr["size=small"], by_our_names(expected.bse)["size=small"])


def test_a_level_of_one_row_fits_that_row(rng):
    X, y = make_table(rng)
    X.loc[:2, "town"] = ["a", "b", "c"]
    found = LinearRegression().fit(X, y).predict(X)
    assert_allclose(found[:3], y[:3])
    assert_allclose(found[3:], LinearRegression().fit(X[3:], y[3:]).predict(X[3:]))


@pytest.mark.parametrize("place", [0, 3], ids=["the reference", "another"])
def test_a_level_of_no_weight(rng, place):
    X, y = make_table(rng)
    level = X.town.value_counts().index[place]
    kept = (X.town != level).to_numpy()
    with pytest.warns(RankWarning, match=f"'town={level}'" if place else "'town"):
        model = LinearRegression().fit(X, y, kept)
    assert_allclose(
        model.predict(X[kept]), LinearRegression().fit(X[kept], y[kept]).predict(X[kept])
    )

    ridge = fastfit.Ridge().fit(X, y, kept)
    assert ridge.coef_[ridge.feature_names_in_ == f"town={level}"] == pytest.approx(0, abs=1e-12)
    assert_allclose(ridge.predict(X[kept]), fastfit.Ridge().fit(X[kept], y[kept]).predict(X[kept]))


def test_rows_of_no_weight_alone_give_no_warning(rng):
    X, y = make_table(rng)
    kept = np.arange(len(y)) % 2 == 0
    found = LinearRegression().fit(X, y, kept).predict(X)
    assert_allclose(found, LinearRegression().fit(X[kept], y[kept]).predict(X))


def test_more_levels_than_rows(rng):
    X, y = make_table(rng, 60)
    X["id"] = [f"r{row}" for row in range(len(y))]
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = LinearRegression().fit(X, y)
        fastfit.Ridge().fit(X, y)
    (message,) = (str(w.message) for w in caught if issubclass(w.category, RankWarning))
    assert "59 of them from 'id', but only 60 rows" in message
    assert_allclose(model.predict(X), y)


@pytest.mark.parametrize("towns", [7, 300])
def test_levels_of_one_class_are_separated_without_a_penalty(rng, towns):
    X, y = make_table(rng, 60 * towns, towns)
    y = rng.random(len(y)) < 0.5
    pure = X.town.value_counts().index[1 : 2 if towns == 7 else 40]
    is_pure = X.town.isin(pure).to_numpy()
    y[is_pure] = True
    named = f"'town={pure[0]}'" if towns == 7 else "39 levels of 'town'"
    with pytest.warns(SeparationWarning, match=named) as caught:
        model = LogisticRegression(C=math.inf).fit(X, y)
    assert [len(str(warning.message)) < 300 for warning in caught] == [True]
    rest = X[~is_pure]
    expected = LogisticRegression(C=math.inf).fit(rest, y[~is_pure]).predict_proba(rest)
    assert_allclose(model.predict_proba(rest), expected, atol=1e-5)
    assert model.predict_proba(X[is_pure])[:, 1].min() > 0.999

    penalized = LogisticRegression().fit(X, y)
    dense = one_hot(X, penalized.feature_names_in_)
    expected = sk.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(dense, y)
    assert_allclose(penalized.coef_, expected.coef_, atol=1e-6)
