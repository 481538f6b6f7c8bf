"""Counts, amounts and offsets from streams and Dask give the answer of a fit in memory."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import fastfit
import fastfit.dask


@pytest.fixture
def table(rng):
    t = pd.DataFrame({"x": rng.normal(2000, 10, 600), "g": rng.choice(list("abcd"), 600)})
    t["o"], t["w"] = rng.normal(12, 1, 600), rng.integers(0, 3, 600) * (t.index >= 150)
    t["y"] = rng.gamma(2, np.exp(t.o + (t.x - 2000) / 30 + (t.g == "a")))
    return t


@pytest.mark.parametrize(
    "model",
    [
        fastfit.PoissonRegressor(alpha=0, solver="lbfgs"),
        fastfit.PoissonRegressor(alpha=1e4, l1_ratio=0.5, standardize=True),
        fastfit.GammaRegressor(alpha=0.1, fit_intercept=False),
        fastfit.TweedieRegressor(power=1.5),
        fastfit.TweedieRegressor(power=0),
        fastfit.NegativeBinomialRegressor(theta=2, alpha=0.01),
        fastfit.LogisticRegression(),
    ],
    ids=repr,
)
def test_fits_in_parts(model, table):
    if isinstance(model, fastfit.LogisticRegression):
        table["y"] = table.y > table.y.median()
    whole = clone(model).set_params(solver="auto")
    whole.fit(table[["x", "g"]], table.y, table.w, offset=table.o)
    parts = [table[start : start + 150] for start in range(0, 600, 150)]
    streamed = fastfit.fit_stream(
        clone(model), lambda: ((t[["x", "g"]], t.y, t.w, t.o) for t in parts)
    )
    t = dd.from_pandas(table, 4)
    spread = fastfit.dask.fit(clone(model), t[["x", "g"]], t.y, t.w, offset=t.o)
    for found in (streamed, spread):
        assert_allclose(found.coef_, whole.coef_, rtol=1e-5, atol=1e-7)
        assert_allclose(found.intercept_, whole.intercept_, rtol=1e-5)
        with pytest.raises(ValueError, match="its score needs offset= too"):
            found.score(table, table.y)


def test_offsets_stay_with_their_rows(table):
    model = fastfit.PoissonRegressor().fit(table[["x"]], table.y, offset=table.o)
    means = np.exp(model.intercept_ + model.coef_[0] * table.x + table.o)
    t, x = dd.from_pandas(table, 4), da.from_array(table[["x"]].to_numpy(), 170)
    for X, offset in ((t, "o"), (t[["x"]], t.o * 1), (x, da.from_array(table.o.to_numpy(), 99))):
        assert_allclose(fastfit.dask.predict(model, X, offset=offset).compute(), means, rtol=1e-10)

    names = dd.from_pandas(pd.DataFrame({"g": list("abcd"), "k": range(4)}), 2)
    merged = t.merge(names, on="g", broadcast=False)
    refitted = fastfit.dask.fit(clone(model), merged[["x"]], merged.y, offset=merged.o)
    assert_allclose(refitted.coef_, model.coef_, rtol=1e-6)
    for X, offset in ((merged, "o"), (merged[["x"]].values, merged.o.values)):
        found = fastfit.dask.predict(model, X, offset=offset).compute()
        assert_allclose(np.sort(found), np.sort(means), rtol=1e-10)
    with pytest.raises(ValueError, match="give the name"):
        fastfit.dask.predict(model, merged, offset=merged.o)


@pytest.mark.parametrize(
    ("model", "y", "offset", "message"),
    [
        (fastfit.Ridge(), [1, 2, 3], [0, 0, 0], "Ridge takes no offset"),
        (fastfit.LogisticRegression(), [1, 2, 3], [0, 0, 0], "two classes"),
        (fastfit.PoissonRegressor(), [1, -2, 3], None, "batch 0.*row 1"),
        (fastfit.PoissonRegressor(), [1, 2, 3], [0, np.nan, 0], "offset contains NaN.*1"),
        (fastfit.PoissonRegressor(), [0, 0, 0], None, "no minimum"),
        (fastfit.NegativeBinomialRegressor(), [1, 2, 3], None, "theta"),
    ],
)
def test_refusals(model, y, offset, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fastfit.fit_stream(model, lambda: [([[0], [1], [2]], y, None, offset)])


def test_dask_predicts_with_offsets_for_a_cross_validated_classifier(table):
    X, offset = table[["x", "g"]], table.o - 12
    model = fastfit.LogisticRegressionCV(Cs=3).fit(X, table.y > table.y.median())
    frame = dd.from_pandas(X.assign(o=offset), npartitions=3)
    found = fastfit.dask.predict_proba(model, frame, offset="o").compute(scheduler="sync")
    assert_allclose(found, model.predict_proba(X, offset=offset), rtol=1e-12)
    assert not np.allclose(found, model.predict_proba(X))
