"""The cross-validated models of counts, amounts and proportions."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import linear_model, metrics
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import fastfit
from fastfit import PoissonRegressor, PoissonRegressorCV

ALPHAS = [1, 0.1, 0.01, 0.001]
POWERS = {"Poisson": 1, "Gamma": 2, "Tweedie": 1.5}


@pytest.fixture
def policies(rng):
    """A table with exposures, each row's mean, and weights."""
    X = pd.DataFrame(rng.normal(size=(150, 8)), columns=list("abcdefgh"))
    X["town"], X["years"] = rng.choice(["Ely", "Rye", "Wem"], 150), rng.uniform(0.2, 3, 150)
    return X, X.years * np.exp(X.a / 2 + (X.town == "Rye") / 2), rng.integers(0, 4, 150)


def own_options(name):
    return {"power": 1.5} if name == "Tweedie" else {}


@pytest.mark.parametrize("name", POWERS)
def test_the_deviances_are_those_of_scikit_learns_fits(rng, policies, name):
    table, means, weights = policies
    X, y = table[list("abcdefgh")].to_numpy(), rng.gamma(2, means / 2)
    kind, options = getattr(linear_model, f"{name}Regressor"), own_options(name)
    right = np.empty((3, 4))
    for k, (train, test) in enumerate(KFold(3).split(X)):
        for j, alpha in enumerate(ALPHAS):
            model = kind(alpha=alpha, solver="newton-cholesky", tol=1e-10, **options)
            predicted = model.fit(X[train], y[train], weights[train]).predict(X[test])
            right[k, j] = metrics.mean_tweedie_deviance(
                y[test], predicted, sample_weight=weights[test], power=POWERS[name]
            )
    found = getattr(fastfit, f"{name}RegressorCV")(alphas=ALPHAS[::-1], cv=3, **options)
    for given in (X, sparse.csr_array(X)):
        assert_allclose(found.fit(given, y, weights).deviance_path_[:, 0], right, rtol=1e-5)
    assert found.alpha_ == ALPHAS[right.mean(axis=0).argmin()]
    final = kind(alpha=found.alpha_, solver="newton-cholesky", tol=1e-10, **options)
    assert_allclose(found.coef_, final.fit(X, y, weights).coef_, atol=1e-6)


@pytest.mark.parametrize("name", POWERS)
def test_exposures_groups_and_shares_are_as_in_a_grid_search(rng, policies, name):
    X, means, _ = policies
    y, groups = rng.poisson(means) + (name == "Gamma"), np.arange(150) // 7
    options = own_options(name) | {"exposure": "years", "standardize": True}

    def minus_deviance(model, X, y):
        units = 1 if name == "Poisson" else X.years  # Amounts are fitted as weighted rates.
        return -metrics.mean_tweedie_deviance(
            y / units, model.predict(X) / units, sample_weight=units + 0 * y, power=POWERS[name]
        )

    plain = getattr(fastfit, f"{name}Regressor")(**options)
    grid = [{"l1_ratio": [share], "alpha": ALPHAS} for share in (0, 0.8)]
    right = GridSearchCV(plain, grid, scoring=minus_deviance, cv=GroupKFold(3))
    right.fit(X, y, groups=groups)
    found = getattr(fastfit, f"{name}RegressorCV")(alphas=ALPHAS, l1_ratio=[0, 0.8], **options)
    for scoring in (None, minus_deviance):
        found.set_params(cv=GroupKFold(3), scoring=scoring).fit(X, y, groups=groups)
        assert_allclose(found.scores_.mean(0).ravel(), right.cv_results_["mean_test_score"], 1e-5)
        assert_allclose(found.scores_, -found.deviance_path_)
        assert {"alpha": found.alpha_, "l1_ratio": found.l1_ratio_} == right.best_params_
        assert_array_equal(found.predict(X), right.predict(X))


def test_offsets_may_be_values_and_rows_may_lack_exposure(rng, policies):
    X, means, _ = policies
    X.loc[:4, "years"] = means[:5] = 0
    y, numbers = rng.poisson(means), X[list("abc")]
    by_column = PoissonRegressorCV(alphas=5, exposure="years").fit(X[[*"abc", "years"]], y)
    with np.errstate(divide="ignore"):
        offset = np.log(X.years)
    by_values = PoissonRegressorCV(alphas=5).fit(numbers, y, offset=offset)
    assert_allclose(by_values.deviance_path_, by_column.deviance_path_)
    with pytest.raises(ValueError, match="its score needs offset= too"):
        by_values.score(numbers, y)
    scoring = "neg_mean_poisson_deviance"
    scored = PoissonRegressorCV(alphas=5, exposure="years", scoring=scoring)
    assert_allclose(scored.fit(X[[*"abc", "years"]], y).scores_, by_column.scores_)
    with pytest.raises(ValueError, match="scoring would get predictions without"):
        by_values.set_params(scoring=scoring).fit(numbers, y, offset=offset)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(PoissonRegressorCV(alphas=5))
        pipeline.fit(numbers, y, offset=offset, groups=np.arange(150) // 30)
    assert_allclose(np.sort(pipeline[-1].scores_, 0), np.sort(by_column.scores_, 0))


def test_proportions_are_scored_by_their_deviance(rng):
    X, trials = rng.normal(size=(90, 3)), rng.integers(1, 9, 90)
    y = rng.binomial(trials, special.ndtr(X[:, 0])) / trials
    found = fastfit.BinomialRegressorCV(link="probit", alphas=[0.1], cv=3).fit(X, y, trials)
    plain = fastfit.BinomialRegressor(link="probit", alpha=0.1)
    p = plain.fit(X[30:], y[30:], trials[30:]).predict(X[:30])
    each = 2 * (special.rel_entr(y[:30], p) + special.rel_entr(1 - y[:30], 1 - p))
    assert_allclose(found.deviance_path_[0], np.average(each, weights=trials[:30]), rtol=1e-5)
    assert_array_equal(found.predict(X), plain.fit(X, y, trials).predict(X))


def test_the_folds_share_one_theta_and_the_final_fit_finds_its_own(rng, policies):
    X, means, _ = policies
    y, options = rng.poisson(rng.gamma(2, means / 2)), {"exposure": "years"}
    found = fastfit.NegativeBinomialRegressorCV(alphas=ALPHAS, **options).fit(X, y)
    weakest, final = (
        fastfit.NegativeBinomialRegressor(alpha=alpha, **options).fit(X, y)
        for alpha in (ALPHAS[-1], found.alpha_)
    )
    given = fastfit.NegativeBinomialRegressorCV(alphas=ALPHAS, theta=weakest.theta_, **options)
    assert_array_equal(found.deviance_path_, given.fit(X, y).deviance_path_)
    assert found.theta_ == final.theta_ != weakest.theta_


@pytest.mark.parametrize("share", [0, 1])
def test_a_column_in_large_units_leaves_the_others_their_candidates(rng, share):
    X = np.c_[rng.normal(0, 1e7, 400), rng.integers(0, 2, 400)]
    y = rng.poisson(np.exp(X @ [5e-8, 1]))
    found = PoissonRegressorCV(l1_ratio=share).fit(X, y)
    assert_allclose(found.coef_, PoissonRegressor(alpha=0).fit(X, y).coef_, rtol=0.1)
    assert_allclose(np.diff(np.log10(found.alphas_)), -0.25, atol=0.01)
    top = PoissonRegressor(alpha=found.alphas_[0] * (1 if share else 1e-3), l1_ratio=1)
    assert (
        abs(top.fit(X, y).coef_[0])
        < 1e-14
        < abs(top.set_params(alpha=0.99 * top.alpha).fit(X, y).coef_[0])
    )


def test_bounds_hold_in_the_folds_and_the_final_fit(rng, policies):
    X, means, _ = policies
    y, options = rng.poisson(means), {"bounds": {"a": (None, 0.1)}, "exposure": "years"}
    found = PoissonRegressorCV(alphas=[0.01], cv=3, **options).fit(X, y)
    plain = PoissonRegressor(alpha=0.01, **options).fit(X[50:], y[50:])
    right = metrics.mean_poisson_deviance(y[:50], plain.predict(X[:50]))
    assert_allclose(found.deviance_path_[0], right, rtol=1e-5)
    assert found.coef_[0] == 0.1


def test_the_rule_and_the_plot(rng, policies):
    X, means, _ = policies
    y, model = rng.poisson(means), PoissonRegressorCV(l1_ratio=1, exposure="years")
    best = model.fit(X, y).alpha_
    errors = model.set_params(rule="1se").fit(X, y).deviance_path_[:, 0]
    least = errors[:, errors.mean(0).argmin()]
    within = errors.mean(0) <= least.mean() + least.std(ddof=1) / 5**0.5
    assert model.alpha_ == model.alphas_[within].max() > best
    ax = fastfit.plot.cv_curve(model)
    assert ax.get_ylabel() == "Held-out mean deviance"
    assert [line.get_xdata()[0] for line in ax.lines[1:]] == [best, model.alpha_]
    plt.close(ax.figure)


def test_bad_input_is_named():
    X, y = np.arange(6.0)[:, None], [0, 0, 0, 0, 1, 2]
    with pytest.raises(ValueError, match=r"training rows of fold 2 of cv: .* y is 0 in every row"):
        PoissonRegressorCV(cv=3).fit(X, y)
    for name, value in {"alphas": -1, "eps": 0, "l1_ratio": [0, 2], "rule": "x", "cv": 1}.items():
        with pytest.raises(ValueError, match=f"{name}.* must"):
            PoissonRegressorCV(**{name: value}).fit(X, y)
    with pytest.raises(TypeError, match="PoissonRegressorCV cannot be fitted in parts"):
        fastfit.fit_stream(PoissonRegressorCV(), [(X, y)].copy)
    assert not PoissonRegressorCV(cv=2).fit(X, [3] * 6).coef_.round(12).any()


def test_check_estimator(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, one check skips itself.
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(PoissonRegressorCV(alphas=[1, 0.01]), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] != "passed"] == []
