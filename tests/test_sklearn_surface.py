"""Calls that are there for code written for scikit-learn, against its own results."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, linear_model
from sklearn.metrics import get_scorer
from sklearn.model_selection import LeaveOneOut

import fastfit
from fastfit.exceptions import ConvergenceWarning

X, Y = datasets.load_iris(return_X_y=True)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.3])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, scipy.sparse.csc_array])
@pytest.mark.parametrize("shape", [(200, 12), (40, 500)])
def test_several_targets_share_their_features(l1_ratio, store, shape, rng):
    X = rng.normal(size=shape)
    y = X[:, :4] @ rng.normal(size=(4, 3)) + rng.normal(size=(len(X), 3))
    options = {"l1_ratio": l1_ratio, "alphas": 6, "eps": 0.02, "tol": 1e-12}
    alphas, coefs, gaps = fastfit.enet_path(store(X), y, **options)
    expected = linear_model.enet_path(X, y, max_iter=100_000, **options)
    assert_allclose(alphas, expected[0])
    assert_allclose(coefs, expected[1], atol=1e-6)
    assert gaps.max() <= 1e-12 * (y**2).sum() / len(y) / 2


def test_several_targets_with_weights_no_penalty_and_too_few_sweeps(rng):
    X, y = datasets.load_linnerud(return_X_y=True)
    weights, alphas = rng.integers(0, 4, 20), [30, 1, 0]
    found = fastfit.lasso_path(X, y, alphas=alphas, sample_weight=weights, tol=1e-14)[1]
    X, y = X.repeat(weights, axis=0), y.repeat(weights, axis=0)
    assert_allclose(found[..., 2].T, np.linalg.lstsq(X, y)[0], 1e-9)
    for alpha, coef in zip(alphas[:2], found.T, strict=False):
        lengths, pull = np.linalg.norm(coef, axis=1), X.T @ (y - X @ coef) / len(y)
        used = lengths > 0
        assert_allclose(pull[used], alpha * coef[used] / lengths[used, None], atol=1e-6)
        assert (np.linalg.norm(pull[~used], axis=1) <= alpha).all()
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        fastfit.lasso_path(X, y, alphas=[1], max_iter=1)
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match="row 3, column 1"):
        fastfit.lasso_path(X, y)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("y", [Y, Y == 1], ids=["three", "two"])
@pytest.mark.parametrize("mixed", [False, True])
def test_legacy_attributes_have_scikit_learns_layout(y, mixed):
    options = {"Cs": [0.1, 1], "cv": 3, "scoring": "neg_log_loss", "use_legacy_attributes": True}
    options |= (
        {"l1_ratios": [0.1, 0.3, 0.5, 0.7], "solver": "saga", "max_iter": 9999}
        if mixed
        else {"solver": "newton-cholesky"}
    )
    scaled = X - X.mean(axis=0)
    ours, theirs = (
        own.LogisticRegressionCV(tol=1e-10, random_state=0, **options).fit(scaled, y)
        for own in (fastfit, linear_model)
    )
    assert_array_equal(ours.C_, theirs.C_, strict=True)
    assert (ours.l1_ratio_.shape, ours.n_iter_.shape) == (
        theirs.l1_ratio_.shape,
        theirs.n_iter_.shape,
    )
    assert list(ours.scores_) == list(theirs.scores_)
    for label in theirs.scores_:
        assert_allclose(ours.scores_[label], theirs.scores_[label], 1e-4)
        # SAGA stops once the coefficients rest, with its intercept still short of the optimum.
        compared = np.s_[..., : -1 if mixed else None]
        found, expected = ours.coefs_paths_[label], theirs.coefs_paths_[label]
        assert found.shape == expected.shape
        assert_allclose(found[compared], expected[compared], atol=1e-3)


def test_a_scorer_may_decline_the_weights(rng):
    weights = rng.uniform(0.1, 3, 150)
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer("accuracy").set_score_request(sample_weight=False)
    model = fastfit.LogisticRegressionCV(Cs=[0.01], scoring=scorer).fit(X, Y, weights)
    assert_allclose(model.scores_ * 30, (model.scores_ * 30).round())


@pytest.mark.usefixtures("_in_a_folder")
@pytest.mark.parametrize("y", [Y, Y == 1], ids=["three", "two"])
def test_sparse_coefficients_serve_everywhere(y):
    model = fastfit.LogisticRegression(l1_ratio=1, C=0.1, warm_start=True).fit(X, y)
    coef, expected, reasons = model.coef_, model.predict_proba(X), fastfit.contributions(model, X)
    assert model.sparsify().coef_.nnz == np.count_nonzero(coef) < coef.size
    fastfit.save(model, "m.json")
    for copy in (model, fastfit.load("m.json"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X), expected)
        assert_array_equal(copy.predict(X), copy.classes_[expected.argmax(axis=1)])
    assert_array_equal(fastfit.contributions(model, X).values, reasons.values)
    assert "x2" in model._repr_html_()
    assert_array_equal(model.densify().coef_, coef)
    assert_allclose(model.sparsify().fit(X, y).coef_, coef, atol=1e-5)


def test_folds_of_one_row_are_scored_by_the_squared_error():
    X, y = datasets.load_linnerud(return_X_y=True)
    folds, exact = (fastfit.RidgeCV([1, 1e3, 1e6], cv=cv).fit(X, y) for cv in (LeaveOneOut(), None))
    assert (folds.alpha_, folds.best_score_) == pytest.approx((exact.alpha_, exact.best_score_))
