"""A warning of the metrics or a summary names the class, row or column that causes it."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import fastfit
import fastfit.dask
from fastfit import metrics

SAME, MIXED, SCORES = ["cat"] * 3, ["cat", "dog", "cat"], [0.1, 0.4, 0.3]
THREE = np.full((3, 3), 1 / 3)
UNEVEN = np.array([[0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [0.5, 0.25]])


def lazy(values):
    return da.from_array(np.array(values), 2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.roc_auc_score(MIXED, SCORES, sample_weight=[0, 1, 0]), "weight: 'dog'"),
        (
            lambda: metrics.roc_auc_score(
                MIXED, THREE, multi_class="ovr", labels=["cat", "dog", "eel"]
            ),
            "comparison of 'eel'",
        ),
        (
            lambda: metrics.roc_auc_score(
                SAME, THREE, multi_class="ovo", labels=["cat", "dog", "eel"]
            ),
            "weight: 'cat'",
        ),
        (
            lambda: metrics.average_precision_score([4, 5, 6], THREE, sample_weight=[1, 0, 1]),
            "for 5,",
        ),
        (lambda: metrics.average_precision_score(SAME, SCORES, pos_label="dog"), "of 'cat'"),
        (lambda: metrics.roc_curve(SAME, SCORES, pos_label="cat"), "of 'cat'"),
        (lambda: metrics.precision_recall_curve(SAME, SCORES, pos_label="dog"), "of 'cat'"),
        (lambda: metrics.threshold_table(SAME, SCORES), "weight: 'cat'"),
        (lambda: metrics.roc_auc_interval(MIXED, SCORES), "1 of 'dog'"),
        (lambda: metrics.evaluate(MIXED, SCORES), "1 of 'dog'|for 'dog'"),
        (lambda: metrics.balanced_accuracy_score(SAME, MIXED), "no recall: 'dog'"),
        (lambda: metrics.balanced_accuracy_score(SAME, SAME, adjusted=True), "class, 'cat'"),
        (lambda: metrics.confusion_matrix(SAME, SAME), "found, 'cat'"),
        (lambda: metrics.cohen_kappa_score(SAME, SAME), r"\('cat'\)"),
        (lambda: metrics.matthews_corrcoef(MIXED, SAME), "y_pred has one class, 'cat'"),
        (lambda: metrics.matthews_corrcoef(SAME, MIXED), "y_true has one class, 'cat'"),
        (
            lambda: metrics.classification_report(
                MIXED, MIXED, labels=["cat", "dog"], target_names=["Cat"]
            ),
            "Left over: 'dog'",
        ),
        (lambda: metrics.log_loss([0, 1, 0, 1], UNEVEN), "row 3 sums to 0.75"),
        (lambda: fastfit.dask.log_loss(lazy([0, 1, 0, 1]), UNEVEN), "row 1 of partition 1 sums"),
        (lambda: fastfit.dask.roc_auc_score(lazy([7, 7, 7]), SCORES), "weight: 7"),
    ],
)
def test_metrics(call, cause):
    with pytest.warns(UserWarning, match=cause):
        call()


def test_the_row_of_leverage_one(rng):
    X, y = rng.normal(size=(20, 2)) + 100, rng.normal(size=20)
    X[:, 1], weights = np.arange(20) == 13, rng.uniform(0.1, 9, size=20)
    model = fastfit.LinearRegression().fit(X, y, weights)
    with pytest.warns(UserWarning, match="Row 13 has leverage 1"):
        fastfit.summarize(model, X, y, sample_weight=weights, cov_type="HC3")


def test_the_column_that_a_default_penalty_shrinks(rng):
    X = pd.DataFrame(rng.normal(size=(100, 2)) * [1, 1e-3], columns=["plain", "tiny"])
    y = X @ [1, 1e3] + rng.normal(size=100)
    with pytest.warns(UserWarning, match="that of 'tiny'"):
        fastfit.summarize(fastfit.HuberRegressor().fit(X, y), X, y)
