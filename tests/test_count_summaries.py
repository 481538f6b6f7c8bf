"""Summaries of the models of counts and amounts."""

import json
import math
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import fastfit
from fastfit import PoissonRegressor, summarize
from fastfit.exceptions import SeparationWarning

LOG = sm.families.links.Log()


@pytest.fixture
def answers(reference):
    return json.loads((reference / "counts_and_clusters.json").read_text())


def test_insurance_claims(reference, answers):
    table, known = pd.read_csv(reference / "insurance.csv"), answers["insurance"]
    X = table[["District", "Group", "Age"]].astype("category")
    y, offset = table.Claims, np.log(table.Holders)
    model = PoissonRegressor(alpha=0).fit(X, y, offset=offset)
    found = summarize(model, X, y, offset=offset)
    figures = [found.statistics[name] for name in ("deviance", "residual_df", "aic")]
    assert_allclose(figures, [known["deviance"], known["df_resid"], known["aic"]], rtol=1e-9)
    intervals = found.intervals(X, offset=offset)
    assert_allclose(intervals.prediction, known["fitted"], rtol=1e-7)
    assert_allclose(intervals.stderr, known["link_stderr"], rtol=1e-5)
    with pytest.raises(ValueError, match="any offset that it was fitted to"):
        summarize(model, X, y)


def test_clotting_times(answers):
    known = answers["clotting"]
    X = np.log(known["u"])[:, None]
    found = summarize(fastfit.GammaRegressor(alpha=0).fit(X, known["y"]), X, known["y"])
    assert_allclose([found.coef, found.stderr], [known["coef"], known["stderr"]], rtol=1e-5)
    for name in ("dispersion", "deviance"):
        assert found.statistics[name] == pytest.approx(known[name], rel=1e-5)


def test_days_absent(reference, answers):
    table, known = pd.read_csv(reference / "quine.csv"), answers["quine"]
    X, y = table.drop(columns="Days"), table.Days
    found = summarize(fastfit.NegativeBinomialRegressor(alpha=0).fit(X, y), X, y).statistics
    assert found["log_likelihood"] == pytest.approx(known["log_likelihood"], rel=1e-10)
    assert found["aic"] == pytest.approx(2 * 8 - 2 * known["log_likelihood"], rel=1e-10)


@pytest.mark.parametrize(
    ("model", "family"),
    [
        (PoissonRegressor(alpha=0), sm.families.Poisson()),
        (fastfit.GammaRegressor(alpha=0), sm.families.Gamma(LOG)),
        (fastfit.TweedieRegressor(power=1.5, alpha=0), sm.families.Tweedie(var_power=1.5)),
        (fastfit.TweedieRegressor(power=3, alpha=0), sm.families.InverseGaussian(LOG)),
        (fastfit.TweedieRegressor(alpha=0), sm.families.Gaussian()),
        (
            fastfit.NegativeBinomialRegressor(theta=2, alpha=0),
            sm.families.NegativeBinomial(alpha=0.5),
        ),
        (fastfit.LogisticRegression(C=math.inf), sm.families.Binomial()),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_families_are_statsmodels(rng, model, family):
    X, offset, weights = rng.normal(size=(400, 2)), rng.normal(0, 0.3, 400), rng.integers(1, 4, 400)
    y = 1.0 + rng.poisson(np.exp(X @ [0.3, -0.2] + offset))
    y = 1.0 * (y > 2) if hasattr(model, "C") else y
    model.fit(X, y, weights, offset=offset)
    found = summarize(model, X, y, sample_weight=weights, offset=offset)
    A = sm.add_constant(X)
    theirs = sm.GLM(y, A, family, offset, var_weights=weights).fit(tol=1e-13)
    assert_allclose([found.coef, found.stderr], [theirs.params, theirs.bse], rtol=1e-6)
    null = sm.GLM(y, A[:, 0], family, offset, var_weights=weights).fit(tol=1e-13)
    for name, fit in (("deviance", theirs), ("null_deviance", null)):
        assert found.statistics[name] == pytest.approx(fit.deviance)

    means, scale = theirs.mu, theirs.deviance / weights.sum()
    densities = {
        "Poisson": lambda: stats.poisson.logpmf(y, means),
        "Gamma": lambda: stats.gamma.logpdf(y, 1 / scale, scale=means * scale),
        "InverseGaussian": lambda: stats.invgauss.logpdf(y, means * scale, scale=1 / scale),
        "NegativeBinomial": lambda: stats.nbinom.logpmf(y, 2, 2 / (2 + means)),
    }
    if density := densities.get(type(family).__name__):
        assert found.statistics["log_likelihood"] == pytest.approx(weights @ density())

    firm = rng.integers(0, 30, 400)
    scores = theirs.model.score_obs(theirs.params, scale=1)
    half = theirs.normalized_cov_params @ pd.DataFrame(scores).groupby(firm).sum().to_numpy().T
    found = summarize(model, X, y, sample_weight=weights, offset=offset, clusters=firm)
    assert_allclose(found.covariance, half @ half.T * 399 / 397 * 30 / 29, rtol=1e-5)


def test_poisson_absorbs_and_drops_levels_of_zeros(rng):
    worker, year = rng.integers(0, 150, 900), rng.integers(0, 6, 900)
    X = pd.DataFrame({"worker": worker, "year": year}, dtype="category").assign(
        x=rng.normal(size=900)
    )
    y, weights = (
        rng.poisson(np.exp(X.x / 2 + rng.normal(-1, 1, 150)[worker])),
        rng.uniform(1, 2, 900),
    )
    with pytest.warns(SeparationWarning, match="worker"):
        model = PoissonRegressor(alpha=0).fit(X, y, weights)
    table = X.assign(y=y, w=weights, worker=worker)
    by_worker = table.groupby("worker").y
    table = table[(by_worker.transform("sum") > 0) & (by_worker.transform("size") > 1)]
    theirs = smf.glm(
        "y ~ x + C(worker) + year", table, family=sm.families.Poisson(), var_weights=table.w
    )
    theirs = theirs.fit(tol=1e-13)
    found = summarize(model, X, y, sample_weight=weights, absorb=["worker", "year"])
    assert_allclose([*found.coef, *found.stderr], [theirs.params["x"], theirs.bse["x"]], rtol=1e-6)
    assert found.statistics["dropped_rows"] == 900 - len(table)
    assert found.statistics["deviance"] == pytest.approx(theirs.deviance)
    listed = summarize(model, X, y, sample_weight=weights, absorb="year")
    assert listed.statistics["dropped_terms"] == (pd.Series(y).groupby(worker).sum() == 0).sum()
    assert listed.stderr[listed.names.index("x")] == pytest.approx(theirs.bse["x"], rel=1e-6)


def test_what_has_no_errors_is_refused(rng):
    X, y = pd.DataFrame({"x": rng.normal(size=50), "z": ["a", "b"] * 25}), rng.poisson(3, 50) + 1
    with pytest.raises(ValueError, match="Refit with alpha=0"):
        summarize(PoissonRegressor().fit(X, y), X, y)
    with pytest.raises(ValueError, match="absorb is for LinearRegression, PoissonRegressor and"):
        summarize(fastfit.GammaRegressor(alpha=0).fit(X, y), X, y, absorb=["z"])


@pytest.mark.parametrize("options", [{}, {"tol": 1e-3}])
@pytest.mark.parametrize("level", ["a", "b", "c"])
def test_a_separated_reference_level_makes_the_intercept_infinite(rng, level, options):
    X = pd.DataFrame({"x": rng.normal(size=60), "z": list("aaabbc") * 10})
    y, kept = (rng.poisson(3, 60) + 1) * (X.z != level), X.z != level
    with warnings.catch_warnings(action="ignore"):
        model = PoissonRegressor(alpha=0, **options).fit(X, y)
    with pytest.warns(fastfit.exceptions.SeparationWarning):
        found = summarize(model, X, y)
    separated = [name for name, own in zip(found.names, found.separated, strict=True) if own]
    assert separated == (["intercept", "z=b", "z=c"] if level == "a" else [f"z={level}"])
    design = pd.get_dummies(X[kept], dtype=float)
    theirs = sm.GLM(y[kept], design, sm.families.Poisson()).fit()
    assert found.stderr[1] == pytest.approx(theirs.bse["x"], rel=1e-3)
