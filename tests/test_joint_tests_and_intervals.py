"""What a summary says of several terms at once, and of new rows."""

import math
import pickle

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from frame_support import make_table
from numpy.testing import assert_allclose

from fastfit import LinearRegression, LogisticRegression, summarize
from fastfit.exceptions import RankWarning

FORMULA = "y ~ age + visits + town + size"


@pytest.mark.parametrize("cov_type", ["classical", "HC3"])
def test_least_squares_is_statsmodels(rng, cov_type):
    X, y = make_table(rng, 300, 6)
    weights = rng.uniform(0.5, 2, 300)
    model = LinearRegression().fit(X, y, weights)
    summary = summarize(model, X, y, sample_weight=weights, cov_type=cov_type, level=0.9)
    summary = pickle.loads(pickle.dumps(summary))
    theirs = smf.wls(FORMULA, X.assign(y=y), weights=weights)
    theirs = theirs.fit(cov_type={"classical": "nonrobust"}.get(cov_type, cov_type), use_t=True)
    tests = theirs.wald_test_terms(scalar=True).table
    for name in ("town", "size", "age"):
        found = summary.wald_test(name)
        figures = [found.statistic, found.pvalue, found.df, found.denominator_df]
        assert_allclose(figures, tests.loc[name].astype(float), rtol=1e-8)
    found, expected = summary.wald_test(["age", "visits"]), theirs.f_test("age = 0, visits = 0")
    assert_allclose(found.statistic, expected.fvalue)
    assert "F test" in str(found)
    assert found.to_frame().df.item() == 2

    found = summary.intervals(X[:30], sample_weight=weights[:30])
    expected = theirs.get_prediction(X[:30], weights=weights[:30]).summary_frame(alpha=0.1)
    assert_allclose(found.to_frame(), expected, rtol=1e-9)
    assert "and 10 more rows" in str(found)


def test_logistic_is_statsmodels(rng):
    X, y = make_table(rng, 600, 4)
    y = (y + rng.normal(0, 4, 600) > np.median(y)).astype(int)
    summary = summarize(LogisticRegression(C=math.inf).fit(X, y), X, y)
    theirs = smf.glm(FORMULA, X.assign(y=y), family=sm.families.Binomial()).fit(tol=1e-12)
    found, expected = summary.wald_test("town"), theirs.wald_test_terms(scalar=True).table
    assert_allclose([found.statistic, found.pvalue], expected.loc["town"][:2].astype(float), 1e-5)
    found, expected = summary.intervals(X), theirs.get_prediction(X)
    assert_allclose(np.c_[found.low, found.high], expected.conf_int(), rtol=1e-5)
    assert found.prediction_low is None


def test_a_feature_is_tested_in_all_classes(rng):
    X, y = make_table(rng, 600, 4)
    y = np.array(["a", "b", "c"])[
        np.digitize(y + rng.normal(0, 5, 600), np.quantile(y, [0.3, 0.7]))
    ]
    summary = summarize(LogisticRegression(C=math.inf).fit(X, y), X, y)
    assert summary.wald_test("age").names == ["b: age", "c: age"]
    assert summary.wald_test("town").df == 6
    at = summary.names.index("c: visits")
    assert summary.wald_test("c: visits").pvalue == pytest.approx(summary.pvalue[at])
    with pytest.raises(ValueError, match="no intervals"):
        summary.intervals(X)


def test_timestamps_and_a_later_fit_do_no_harm(rng):
    X, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    model = LinearRegression()
    plain = summarize(model.fit(X, y), X, y)
    stamps = X * 1e3 + 1.7e9
    found = summarize(model.fit(stamps, y), stamps, y)
    assert_allclose(found.intervals(stamps).to_frame(), plain.intervals(X).to_frame(), atol=1e-8)
    assert_allclose(found.wald_test(["x0", "x1"]).pvalue, plain.wald_test(["x0", "x1"]).pvalue)


def test_what_has_no_test_is_refused(rng):
    X, y = rng.normal(size=(100, 30)), rng.normal(size=100)
    X[:, 1] = X[:, 0]
    with pytest.warns(RankWarning):
        model = LinearRegression().fit(X, y)
    summary = summarize(model, X, y, clusters=np.arange(100) % 20)
    for terms, message in (
        ("x30", "terms has 'x30'"),
        ([], "terms has none"),
        (["x1", "x2"], "cannot be tested: 'x1'"),
        (summary.names[3:], "more clusters than terms"),
    ):
        with pytest.raises(ValueError, match=message):
            summary.wald_test(terms)
    with pytest.warns(RankWarning, match="aliased"):
        summary.intervals(X)
