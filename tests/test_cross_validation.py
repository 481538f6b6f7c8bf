import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from objectives import STORAGES, draw_problem
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

from fastfit import ElasticNetCV, Lasso, LassoCV, LogisticRegressionCV, Ridge, RidgeCV

SPLITS = [
    None,
    7,
    KFold(3, shuffle=True, random_state=0),
    TimeSeriesSplit(3),
    ShuffleSplit(1, random_state=0),
]


def assert_same(ours, theirs, names, tolerance):
    for name in names.split():
        assert_allclose(
            getattr(ours, name),
            getattr(theirs, name),
            tolerance,
            tolerance,
            err_msg=name,
            strict=True,
        )


@pytest.mark.parametrize("storage", ["C", "F", "csr"])
@pytest.mark.parametrize("cv", SPLITS, ids=lambda cv: type(cv).__name__)
@pytest.mark.parametrize("intercept", [True, False])
def test_elastic_net_is_scikit_learns(rng, intercept, cv, storage):
    X, y = draw_problem(rng, "squared", 703, 11)
    weights = rng.uniform(size=len(y))
    options = {
        "l1_ratio": [0.3, 1],
        "alphas": 12,
        "cv": cv,
        "fit_intercept": intercept,
        "tol": 1e-12,
    }
    ours = ElasticNetCV(**options).fit(STORAGES[storage](X), y, weights)
    theirs = linear_model.ElasticNetCV(**options).fit(X, y, weights)
    assert_same(ours, theirs, "alphas_ mse_path_ alpha_ coef_ intercept_", 1e-8)
    assert ours.l1_ratio_ == theirs.l1_ratio_


@pytest.mark.parametrize("cols", [6, 300, 700])
def test_each_fold_is_standardized_alone(rng, cols, capsys):
    X, y = draw_problem(rng, "squared", 90, cols)
    X[:30, 0] *= 100
    X[30:, 4] = 0.1  # Constant in the first training set.
    model = LassoCV(alphas=[0.3, 0.05], cv=3, standardize=True, verbose=True).fit(X, y)
    assert "3 of 3" in capsys.readouterr().err
    for k, (train, test) in enumerate(KFold(3).split(X)):
        fit = Lasso(0.05, standardize=True).fit(X[train], y[train])
        assert_allclose(
            model.mse_path_[1, k], np.mean((y[test] - fit.predict(X[test])) ** 2), rtol=1e-8
        )


def test_the_one_standard_error_rule(rng):
    X, y = draw_problem(rng, "squared", 100, 20)
    model = LassoCV(rule="1se", cv=GroupKFold(4)).fit(X, y, groups=np.arange(100) % 9)
    means = model.mse_path_.mean(1)
    limit = means.min() + model.mse_path_[means.argmin()].std(ddof=1) / 2
    assert model.alpha_ == model.alphas_[means <= limit].max() > model.alphas_[means.argmin()]
    assert_allclose(model.coef_, Lasso(model.alpha_).fit(X, y).coef_, atol=1e-12)
    alphas = np.geomspace(0.1, 1000, 30)
    assert RidgeCV(alphas, rule="1se").fit(X, y).alpha_ > RidgeCV(alphas).fit(X, y).alpha_
    assert (
        LogisticRegressionCV(Cs=30, rule="1se").fit(X, y > 0).C_
        < LogisticRegressionCV(Cs=30).fit(X, y > 0).C_
    )


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("shape", [(140, 6), (12, 11), (12, 150)])
@pytest.mark.parametrize("intercept", [True, False])
def test_leave_one_out_equals_refitting(rng, shape, intercept):
    X, y = rng.normal(size=shape) + 1e5 * intercept, rng.normal(size=(shape[0], 2))
    weights, alphas = rng.integers(0, 4, len(y)), [1e-8, 0.5, 100]
    model = RidgeCV(alphas, fit_intercept=intercept, store_cv_results=True)
    model.fit(sparse.csr_array(X) if intercept else X, y, weights)
    for a, alpha in enumerate(alphas):
        for i in range(12):
            fit = Ridge(alpha, fit_intercept=intercept).fit(
                X, y, weights * (np.arange(len(y)) != i)
            )
            assert_allclose(
                model.cv_results_[i, :, a],
                weights[i] * (y[i] - fit.predict(X[[i]])[0]) ** 2,
                rtol=1e-6,
            )


@pytest.mark.parametrize("targets", [(), (3,)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha_per_target": True},
        {"cv": 4},
        {"scoring": "neg_mean_absolute_error"},
        {"cv": 3, "scoring": "neg_mean_absolute_error"},
    ],
    ids=str,
)
def test_ridge_is_scikit_learns(rng, options, targets):
    X = pd.DataFrame(rng.normal(size=(60, 5)), columns=list("abcde"))
    y, weights = (
        X.to_numpy() @ rng.normal(size=(5, *targets)) + rng.normal(size=(60, *targets)),
        rng.uniform(size=60),
    )
    options = options | {"alphas": np.geomspace(0.01, 100, 9)}
    ours, theirs = (
        RidgeCV(**options).fit(X, y, weights),
        linear_model.RidgeCV(**options).fit(X, y, weights),
    )
    assert_same(ours, theirs, "alpha_ best_score_ coef_ intercept_", 1e-9)


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scoring": "accuracy"},
        {"refit": False},
        {"class_weight": {1: 3}},
        {"l1_ratios": [0.2, 1], "solver": "saga", "Cs": [3, 0.3]},
    ],
    ids=str,
)
def test_logistic_is_scikit_learns(rng, options, loss):
    X, y = draw_problem(rng, loss, 203)
    defaults = {
        "Cs": [3, 0.03, 0.3],
        "l1_ratios": [0.0],
        "scoring": "neg_log_loss",
        "solver": "newton-cholesky",
    }
    options = (
        defaults | {"use_legacy_attributes": False, "tol": 1e-10, "max_iter": 10_000} | options
    )
    ours, theirs = (
        LogisticRegressionCV(**options).fit(X, y),
        linear_model.LogisticRegressionCV(**options).fit(X, y),
    )
    if loss == "multinomial":  # All intercepts may shift together, and saga lets them drift.
        theirs.coefs_paths_[..., -1] -= theirs.coefs_paths_[..., -1].mean(-1, keepdims=True)
        theirs.intercept_ -= theirs.intercept_.mean()
    assert_same(ours, theirs, "scores_ coefs_paths_ C_ coef_ intercept_", 1e-6)
    assert_allclose(ours.score(X, y), theirs.score(X, y), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegressionCV(cv=KFold(2)), "fold 0 has no row of class 0"),
        (LassoCV(cv=9), "cv=9"),
        (LassoCV(cv="5"), "cv must be"),
        (LassoCV(cv=[]), "no folds"),
        (LassoCV(cv=[([0, 1], [6])]), "fold 0's test set has a row outside"),
        (LassoCV(cv=[([], [1])]), "fold 0's training set"),
        (LassoCV(alphas=[1, -1]), "alphas must"),
        (LassoCV(rule="2se"), "rule must"),
        (RidgeCV([0, 1]), "alphas must"),
        (RidgeCV(cv=2, store_cv_results=True), "cv must be None"),
    ],
)
def test_refusals(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(np.arange(6)[:, None], [0, 0, 0, 1, 1, 1])


def test_a_fold_without_slopes_predicts_its_class_shares(rng):
    """scikit-learn's saga stops here before its intercept has converged."""
    X, y = draw_problem(rng, "multinomial", 203)
    model = LogisticRegressionCV(Cs=[1e-3], l1_ratios=[1], cv=KFold(3)).fit(X, y)
    for score, (train, test) in zip(model.scores_.ravel(), KFold(3).split(X), strict=True):
        assert_allclose(score, np.log(np.bincount(y[train]) / len(train))[y[test]].mean())
