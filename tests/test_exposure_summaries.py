"""Summaries and intervals of models that name a column of exposures or offsets."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import fastfit
from fastfit import summarize

LOG = sm.families.links.Log()
FAMILIES = {
    "poisson": (fastfit.PoissonRegressor, {"alpha": 0}, sm.families.Poisson()),
    "binomial": (
        fastfit.NegativeBinomialRegressor,
        {"alpha": 0, "theta": 2},
        sm.families.NegativeBinomial(alpha=0.5),
    ),
    "gamma": (fastfit.GammaRegressor, {"alpha": 0}, sm.families.Gamma(LOG)),
    "tweedie": (
        fastfit.TweedieRegressor,
        {"alpha": 0, "power": 1.5},
        sm.families.Tweedie(LOG, 1.5),
    ),
    "logistic": (fastfit.LogisticRegression, {"C": math.inf}, sm.families.Binomial()),
}


def policies(rng):
    X = pd.DataFrame({"years": rng.uniform(0.2, 2, 300), "x": rng.normal(size=300)})
    return X, 1.0 + rng.poisson(2 * X.years * np.exp(X.x / 3))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (n, k)
        for n in FAMILIES
        for k in ("exposure", "offset")
        if (n, k) != ("logistic", "exposure")
    ],
)
def test_the_column_is_used_as_in_statsmodels(rng, name, kind):
    (X, y), (estimator, options, family) = policies(rng), FAMILIES[name]
    y = 1.0 * (y > 3) if name == "logistic" else y
    model = estimator(**options, **{kind: "years"}).fit(X, y)
    A, years = sm.add_constant(X.x.to_numpy()), X.years.to_numpy()
    offset = np.log(years) if kind == "exposure" else years
    if kind == "exposure" and name in ("gamma", "tweedie"):
        target, given = y / years, {"var_weights": years}
    else:
        target, given = y, {"offset": offset}
    theirs, null = (sm.GLM(target, x, family, **given).fit(tol=1e-13) for x in (A, A[:, 0]))

    found = summarize(model, X, y)
    assert_allclose([found.coef, found.stderr], [theirs.params, theirs.bse], rtol=1e-6)
    deviances = [found.statistics[key] for key in ("deviance", "null_deviance")]
    assert_allclose(deviances, [theirs.deviance, null.deviance])
    if name in ("poisson", "binomial", "logistic"):
        assert found.statistics["aic"] == pytest.approx(theirs.aic)
    half = theirs.normalized_cov_params @ theirs.model.score_obs(theirs.params, scale=1).T
    assert_allclose(summarize(model, X, y, cov_type="HC0").covariance, half @ half.T, rtol=1e-5)

    intervals = found.intervals(X)
    assert_allclose(
        intervals.prediction,
        getattr(model, "predict_proba", model.predict)(X).reshape(300, -1)[:, -1],
    )
    margin = (
        (found.high - found.coef)[0]
        / found.stderr[0]
        * np.sqrt((A @ theirs.cov_params() * A).sum(axis=1))
    )
    assert_allclose(intervals.high, family.link.inverse(A @ theirs.params + offset + margin), 1e-6)


@pytest.mark.parametrize("name", ["poisson", "binomial", "gamma", "tweedie"])
def test_rows_of_no_exposure_change_nothing(rng, name):
    (X, y), (estimator, options, _) = policies(rng), FAMILIES[name]
    X.loc[:9, "years"], y[:10], keys = 0, 0, np.arange(300) % 30
    model = estimator(**options, exposure="years").fit(X, y)
    for cov_type in ("classical", "HC3", "cluster"):
        found, expected = (
            summarize(
                model,
                X[k:],
                y[k:],
                cov_type=cov_type,
                clusters=keys[k:] if cov_type == "cluster" else None,
            )
            for k in (0, 10)
        )
        assert_allclose(found.stderr, expected.stderr)
        assert found.statistics == pytest.approx(expected.statistics)
    intervals = found.intervals(X[:10])
    assert not np.any([intervals.prediction, intervals.low, intervals.high])


def test_absorbed_levels_beside_an_exposure(rng):
    X, y = policies(rng)
    X["town"] = rng.choice(list("abcde"), 300)
    model = fastfit.PoissonRegressor(alpha=0, exposure="years").fit(X, y)
    A = np.c_[X.x, pd.get_dummies(X.town)].astype(float)
    theirs = sm.GLM(y, A, sm.families.Poisson(), exposure=X.years.to_numpy()).fit(tol=1e-13)
    found = summarize(model, X, y, absorb=["town"])
    assert_allclose([*found.coef, *found.stderr], [theirs.params[0], theirs.bse[0]], rtol=1e-6)
