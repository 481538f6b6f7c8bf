"""pandas arguments whose index labels stand in different orders are refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastfit

X = pd.DataFrame({"x": np.arange(20) * 7 % 20})
Y, WEIGHTS, GROUPS = X.x // 10, 1 + X.x % 3, X.x % 5
SORTED = X.sort_values("x")
ESTIMATORS = [getattr(fastfit, n) for n in fastfit.linear_model.__all__ if n[0].isupper()]


def refused(name):
    return pytest.raises(ValueError, match=f"X and {name} have the same index labels in different")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_estimator_checks_its_rows(estimator):
    y = (1 + (Y + X.x % 2) % 2) / (2 if estimator.__name__.startswith("Binomial") else 1)
    with refused("y"):
        estimator().fit(SORTED, y)
    with refused("sample_weight"):
        estimator().fit(X, y, WEIGHTS.sort_values())
    if estimator.__name__.endswith("CV"):
        with refused("groups"):
            estimator().fit(X, y, groups=GROUPS.sort_values())
    with refused("y"):
        estimator().fit(X, y).score(SORTED, y)


@pytest.mark.parametrize(
    "call",
    [
        fastfit.minimize,
        fastfit.fit_path,
        fastfit.lasso_path,
        fastfit.enet_path,
        fastfit.Ridge().fit(X, Y).partial_fit,
        lambda X, y: fastfit.fit_stream(fastfit.Ridge(), lambda: [(X, y)]),
        lambda X, y: fastfit.RidgeClassifier().fit(X, pd.DataFrame({"a": y, "b": 1 - y})),
    ],
)
def test_the_other_fits_check_their_rows(call):
    with refused("y"):
        call(SORTED, Y)


def test_offsets_are_checked():
    model = fastfit.PoissonRegressor()
    with refused("offset"):
        model.fit(X, Y, offset=WEIGHTS.sort_values())
    with refused("offset"):
        model.fit(X, Y).predict(SORTED, offset=WEIGHTS)


@pytest.mark.parametrize(
    "labels",
    [
        list("abcd"),
        [7, 7, 8, 9],
        [1.5, np.nan, 2, 3],
        pd.date_range("2024-01-01", periods=4),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]]),
        pd.CategoricalIndex(list("abcd")),
    ],
)
def test_labels_of_any_type_count(labels):
    x = pd.DataFrame({"x": [3, 1, 2, 0]}, labels)
    with refused("y"):
        fastfit.LinearRegression().fit(x.sort_values("x"), 2 * x.x)


def test_other_labels_leave_rows_paired_by_position():
    sample = SORTED[5:]
    for labels in (range(15), list("abcdefghijklmno"), [sample.index.max()] * 15):
        y = pd.Series(2 * sample.x.to_numpy(), labels)
        assert_allclose(fastfit.LinearRegression().fit(sample, y).coef_, 2)
    assert_allclose(fastfit.LinearRegression().fit(SORTED, 2 * X.x.loc[SORTED.index]).coef_, 2)
