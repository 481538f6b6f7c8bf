"""Cross-validation's scores, with odd weights, scorers and classes, against separate fits."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.model_selection import KFold, StratifiedKFold
from support import exact_least_squares

from fastfit import Lasso, LassoCV, LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from fastfit.exceptions import (
    AccuracyWarning,
    ConvergenceWarning,
    RankWarning,
    UndefinedMetricWarning,
)
from fastfit.plot import cv_curve

PREDICTIONS = {"scoring": "neg_mean_squared_error", "store_cv_results": True}
ALPHAS = [1e-3, 1, 100]


def exact_leave_one_out(X, y, weights):
    predictions = np.empty((len(y), len(ALPHAS)))
    for i, a in np.ndindex(predictions.shape):
        fit = exact_least_squares(X, y, weights * (np.arange(len(y)) != i), ALPHAS[a])
        predictions[i, a] = fit[0] + X[i] @ fit[1:]
    return predictions


def assert_leaves_one_out(X, y, weights):
    expected = exact_leave_one_out(X, y, weights)
    found = RidgeCV(ALPHAS, **PREDICTIONS).fit(X, y, weights).cv_results_
    assert_allclose(found, expected, rtol=1e-6, atol=1e-6)
    errors = weights @ (y[:, None] - expected) ** 2 / len(y)
    assert_allclose(RidgeCV(ALPHAS).fit(X, y, weights).best_score_, -errors.min(), rtol=1e-6)


def test_a_row_of_zero_weight_is_predicted_by_the_others():
    model = RidgeCV([2], **PREDICTIONS).fit(np.arange(4)[:, None], [0, 1, 2, 100], [1, 1, 1, 0])
    assert_allclose(model.cv_results_[-1], 2)


@pytest.mark.parametrize("shape", [(9, 3), (5, 6)])
@pytest.mark.parametrize("weight", [0, 5e-324, 1e-40, 1e-22, 1e-18, 1e-12, 1e9, 1e20])
def test_leave_one_out_with_an_extreme_weight(rng, shape, weight):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    assert_leaves_one_out(X, y, np.where(np.arange(len(y)) == 2, weight, 1.0))


@pytest.mark.parametrize("shape", [(9, 3), (7, 6), (5, 6)])
@pytest.mark.parametrize("size", [1e6, 1e10, 1e15])
@pytest.mark.parametrize(
    "where", [(0, 1), (0, -1), (slice(None), 1)], ids=["cell", "last", "column"]
)
def test_leave_one_out_with_huge_values(rng, where, size, shape):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    X[where] *= size
    assert_leaves_one_out(X, y, np.ones(len(y)))


@pytest.mark.parametrize("size", [1e6, 2**31, 1e10])
def test_leave_one_out_with_a_placeholder_in_two_columns(rng, size):
    X, y = rng.normal(size=(9, 3)), rng.normal(size=9)
    X[0, :2] = size
    found = RidgeCV(ALPHAS, **PREDICTIONS).fit(X, y).cv_results_
    # Rounding at 1e-16 of the placeholder blurs the columns' difference, which is near 1.
    assert_allclose(found, exact_leave_one_out(X, y, np.ones(9)), rtol=1e-6, atol=1e-14 * size)


def test_too_many_rows_for_a_fit_each_are_named(rng):
    X, y = rng.normal(size=(210, 3)), rng.normal(size=210)
    X[0, :2] = 1e13
    with pytest.warns(AccuracyWarning, match="for rows 0, 1, .* left out in 200 sets"):
        found = RidgeCV([1], **PREDICTIONS).fit(X, y).cv_results_
    rest = np.arange(210) % 200 != 5
    assert_allclose(found[~rest, 0], Ridge().fit(X[rest], y[rest]).predict(X[~rest]), rtol=1e-6)


@pytest.mark.parametrize("options", [PREDICTIONS, {"rule": "1se"}], ids=str)
def test_rows_of_zero_weight_do_not_change_the_choice(rng, options):
    X = rng.normal(size=(400, 8))
    y = X @ rng.normal(size=(8, 2)) + 2 * rng.normal(size=(400, 2))
    model = RidgeCV(np.geomspace(0.1, 100, 200), alpha_per_target=True, **options)
    expected = model.fit(X[:30], y[:30]).alpha_
    assert_array_equal(model.fit(X, y, np.arange(400) < 30).alpha_, expected)
    if "scoring" in options:
        assert_allclose(
            model.cv_results_[30:, :, 0], Ridge(0.1).fit(X[:30], y[:30]).predict(X[30:])
        )


@pytest.mark.parametrize("weight", [0, 1e-30])
def test_folds_with_light_rows(rng, weight):
    X, weights = rng.normal(size=(45, 3)), rng.uniform(0.5, 2, 45)
    y = X @ [1, 2, 0] + rng.normal(size=45)
    weights[::4], X[::4], y[::4] = weight, 1e6, -1e6
    lasso, ridge, logistic = [], [], []
    for train, test in KFold(3).split(X):
        a, b = train[train % 4 > 0], test[test % 4 > 0]
        fit = Lasso(0.05, tol=1e-12).fit(X[a], y[a], weights[a])
        lasso.append(np.average((fit.predict(X[b]) - y[b]) ** 2, weights=weights[b]))
        ridge.append(Ridge().fit(X[a], y[a], weights[a]).score(X[b], y[b], weights[b]))
        chances = LogisticRegression().fit(X[a], y[a] > 0, weights[a]).predict_proba(X[b])
        logistic.append(-metrics.log_loss(y[b] > 0, chances, sample_weight=weights[b]))
    assert_allclose(LassoCV(alphas=[0.05], cv=3, tol=1e-12).fit(X, y, weights).mse_path_, lasso)
    assert_allclose(RidgeCV([1], cv=3).fit(X, y, weights).best_score_, np.mean(ridge))
    found = LogisticRegressionCV(Cs=[1], cv=KFold(3)).fit(X, y > 0, weights)
    assert_allclose(found.scores_.ravel(), logistic, rtol=1e-6)


def worst_miss(y, predicted):
    return np.abs(y - predicted).max()


@pytest.mark.parametrize(
    "scoring",
    [
        "neg_max_error",
        metrics.make_scorer(worst_miss, greater_is_better=False),
        lambda model, X, y: -worst_miss(y, model.predict(X)),
    ],
    ids=["name", "made", "function"],
)
def test_a_scorer_that_takes_no_weights(rng, scoring):
    X, y, weights = rng.normal(size=(12, 2)), rng.normal(size=12), rng.uniform(size=12)
    weights[0], y[0] = 0, 1e3
    by_fold = [
        worst_miss(y[b[b > 0]], Ridge().fit(X[a], y[a], weights[a]).predict(X[b[b > 0]]))
        for a, b in KFold(3).split(X)
    ]
    by_row = worst_miss(y[1:], exact_leave_one_out(X, y, weights)[1:, 1])
    for cv, expected in ((3, np.mean(by_fold)), (None, by_row)):
        with pytest.warns(UserWarning, match="scoring=.* takes no sample_weight") as caught:
            model = RidgeCV([1], cv=cv, scoring=scoring).fit(X, y, weights)
        assert len(caught) == 1
        assert_allclose(model.best_score_, -expected)


def test_a_classifiers_scorer_that_takes_no_weights(rng):
    X, y, weights = rng.normal(size=(20, 2)), np.arange(20) % 2, np.arange(20) % 5
    model = LogisticRegressionCV(Cs=1, cv=2, scoring=lambda model, X, y: len(y))
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        assert model.fit(X, y, weights).scores_.sum() == 16
    assert model.score(X, y, weights > 0) == 16  # Equal weights lose nothing, so no warning.


def fold_probabilities(X, y):
    for train, test in StratifiedKFold(5).split(X, y):
        yield y[test], LogisticRegression().fit(X[train], y[train]).predict_proba(X[test])


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize(
    "labels", [list("aaaaabbbbbcc"), list("aaaaaaaaabbb"), [1] * 9 + [2] * 3], ids=str
)
def test_brier_on_folds_that_lack_a_class(rng, labels):
    X, y = rng.normal(size=(12, 2)), np.array(labels)
    classes = np.unique(y)

    def brier(y, chances):
        return ((chances - (y[:, None] == classes)) ** 2).sum(1).mean() / (1 + (len(classes) == 2))

    model = LogisticRegressionCV(Cs=[1], scoring="neg_brier_score").fit(X, y)
    expected = [brier(*fold) for fold in fold_probabilities(X, y)]
    assert_allclose(-model.scores_.ravel(), expected, rtol=1e-6)
    assert_allclose(-model.score(X[:3], y[:3]), brier(y[:3], model.predict_proba(X[:3])))


@pytest.mark.parametrize(
    "name", ["f1", "recall", "jaccard", "average_precision", "roc_auc", "neg_brier_score"]
)
def test_text_labels_score_as_numbers_do(rng, name):
    X = rng.normal(size=(60, 2))
    y = (X[:, 0] + rng.normal(size=60) > 0).astype(int)
    model = LogisticRegressionCV(Cs=[1], scoring=name).fit(X, np.array(["no", "yes"])[y])
    expected = [
        metrics.get_scorer(name)(LogisticRegression().fit(X[a], y[a]), X[b], y[b])
        for a, b in StratifiedKFold(5).split(X, y)
    ]
    assert_allclose(model.scores_.ravel(), expected, rtol=1e-6)


def test_a_scorers_own_positive_class_is_kept(rng):
    X, y = rng.normal(size=(30, 1)), np.array(["no", "no", "yes"] * 10)
    scorer = metrics.make_scorer(metrics.recall_score, pos_label="no")
    assert (LogisticRegressionCV(Cs=[1e-6], scoring=scorer).fit(X, y).scores_ == 1).all()


@pytest.mark.filterwarnings("ignore:Only one class")
@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize(
    ("labels", "scoring"), [("aaaaaaaaaabb", "roc_auc"), ("aaaaabbbbbcc", "average_precision")]
)
def test_folds_without_a_score_are_named_and_left_out(rng, labels, scoring, refit):
    X, y = rng.normal(size=(12, 2)), np.array(list(labels))
    model = LogisticRegressionCV(Cs=3, scoring=scoring, refit=refit)
    message = f"2, 3, 4. The test set of fold 2 has no row of class '{labels[-1]}'"
    with pytest.warns(UndefinedMetricWarning, match=message):
        model.fit(X, y)
    assert np.isnan(model.scores_[2:]).all()
    scores = model.scores_[:2, 0]
    chosen = model.Cs_[scores.mean(0).argmax() if refit else scores.argmax(1)]
    assert chosen.mean() == model.C_
    curve = cv_curve(model, ax=Figure().subplots()).lines[0]
    assert_allclose(curve.get_ydata(), -scores.mean(0))


def test_a_class_that_a_fold_cannot_learn(rng):
    X, y = rng.normal(size=(31, 2)), np.array([*"abc" * 10, "d"])
    rest = np.arange(12, 30)
    folds = [(rest, np.r_[:12, 30])]
    with pytest.warns(UserWarning, match="fold 0 has no row of class 'd', so"):
        model = LogisticRegressionCV(Cs=[1], cv=folds).fit(X, y)
    chances = LogisticRegression().fit(X[rest], y[rest]).predict_proba(X[:12])
    assert_allclose(model.scores_.item(), -metrics.log_loss(y[:12], chances), rtol=1e-6)
    with pytest.raises(ValueError, match="class 'd', which refit=False needs"):
        model.set_params(refit=False).fit(X, y)


@pytest.mark.parametrize(
    ("scoring", "message"),
    [("auc", "scoring must be one of"), ("f1", "In fold . of cv: Target is multiclass")],
)
def test_a_scorer_that_cannot_work_is_an_error(rng, scoring, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegressionCV(scoring=scoring).fit(rng.normal(size=(12, 2)), list("aaaaabbbbbcc"))


@pytest.mark.parametrize(
    ("model", "outputs", "parts"),
    [
        (LassoCV(alphas=3, cv=2), (), ["fold 0 of cv", "fold 1 of cv", ""]),
        (LogisticRegressionCV(Cs=[1], cv=2), (), ["fold 0 of cv", "fold 1 of cv", ""]),
        (Lasso(1e-3), (2,), ["the fit to column 0 of y", "the fit to column 1 of y"]),
        (Ridge(), (2,), ["the fit to column 0 of y", "the fit to column 1 of y"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_warning_names_its_fold_or_target(rng, model, outputs, parts):
    X = rng.normal(size=(40, 4)).cumsum(axis=1)
    y = rng.normal(size=(*outputs, 40)) + X[:, 0] - X[:, 2] > 0
    with pytest.warns(ConvergenceWarning) as caught:
        model.set_params(solver="prox", max_iter=1).fit(X, y.T)
    named = [str(w.message).partition(" This is in ")[2].rstrip(".") for w in caught]
    assert list(dict.fromkeys(named)) == parts


def test_a_rank_warning_names_its_fold(rng):
    X, y = np.c_[rng.normal(size=12), np.arange(12) == 5], rng.normal(size=12)
    with pytest.warns(RankWarning, match=r"constant: 1\..* in fold 1 of cv"):
        RidgeCV([0], cv=3).fit(X, y)
