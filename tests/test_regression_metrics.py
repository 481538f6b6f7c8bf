import math

import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import huber
from sklearn import metrics as sklearn_metrics

from fastfit import metrics
from fastfit.exceptions import UndefinedMetricWarning

pytestmark = pytest.mark.usefixtures("simd")

NAMES = ["mean_absolute_error", "mean_squared_error", "root_mean_squared_error", "r2_score"]


@pytest.mark.parametrize("name", NAMES)
@given(
    st.integers(0, 2**32), st.sampled_from([2, 9, 1030, 70_001]), st.integers(1, 3), st.booleans()
)
def test_results_are_scikit_learns(name, seed, rows, outputs, weighted):
    rng = np.random.default_rng(seed)
    y, z = rng.normal(size=(2, rows, outputs))
    averages = ["raw_values", "uniform_average"] + ["variance_weighted"] * (name == "r2_score")
    averages += [rng.uniform(size=outputs)] * (outputs > 1)
    options = {
        "sample_weight": rng.uniform(size=rows) if weighted else None,
        "multioutput": averages[seed % len(averages)],
    }
    expected = getattr(sklearn_metrics, name)(y, z, **options)
    assert_allclose(getattr(metrics, name)(y, z, **options), expected, rtol=1e-11, strict=True)


@pytest.mark.parametrize("rows", [3, 7, 300_000])
def test_r2_of_a_constant(rng, rows):
    y, weights = np.full(rows, 0.1), rng.uniform(size=rows)
    assert metrics.r2_score(y, y + 0.1) == 0
    assert metrics.r2_score(y, y) == 1
    assert metrics.r2_score(y, y + 0.1, force_finite=False) == -math.inf
    y[0], weights[0] = 1e200, 0
    assert metrics.r2_score(y, np.zeros(rows), sample_weight=weights) == 0


def test_r2_far_from_zero():
    y = np.arange(100_000) % 2
    assert_allclose(metrics.r2_score(2.0**50 + y, 2.0**50 + y + 0.25), 0.75, rtol=1e-14)


def test_r2_of_one_row():
    with pytest.warns(UndefinedMetricWarning):
        assert math.isnan(metrics.r2_score([1], [1]))


def test_narrow_types_do_not_overflow():
    assert metrics.mean_squared_error(np.float16([0]), np.float16([300])) == 90_000
    assert metrics.mean_squared_error(np.uint8([3, 200]), np.uint8([35, 100])) == 5512


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("z", "options", "message"),
    [
        ([1, np.inf], {"sample_weight": [1, 0]}, "y_pred contains infinity at row 1"),
        ([1, 2, 3], {}, "y_true has 2 rows but y_pred has 3"),
        ([[1, 2], [3, 4]], {}, "different numbers of outputs"),
        ([1, 2], {"multioutput": "mean"}, "multioutput"),
        ([1, 2], {"multioutput": [1, 2]}, "multioutput"),
        ([1.7e308, -1.7e308], {}, "overflow"),
    ],
)
def test_refusals(name, z, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)([1, 2], z, **options)


@given(
    st.integers(0, 2**32),
    st.sampled_from([1, 2, 9, 2050]),
    st.sampled_from([None, 1, 0.25]),
    st.floats(0, 1),
)
def test_robust_errors(seed, rows, unit, level):
    rng = np.random.default_rng(seed)
    y, z = rng.normal(size=(2, rows, 2)).round(1)
    weights = None if unit is None else unit * np.r_[1, rng.integers(0, 3, rows - 1)]
    options = {"sample_weight": weights, "multioutput": "raw_values"}
    assert_allclose(
        metrics.median_absolute_error(y, z, **options),
        sklearn_metrics.median_absolute_error(y, z, **options),
    )
    assert_allclose(
        metrics.mean_pinball_loss(y, z, alpha=level, **options),
        sklearn_metrics.mean_pinball_loss(y, z, alpha=level, **options),
        atol=1e-15,
    )
    assert_allclose(
        metrics.mean_huber_loss(y, z, delta=0.7, **options),
        np.average(huber(0.7, y - z), 0, weights),
    )
    assert_allclose(
        metrics.residual_sum_of_squares(y, z, **options),
        (np.ones(rows) if unit is None else weights) @ (y - z) ** 2,
    )


@pytest.mark.parametrize("kind", ["distinct", "two values", "weighted", "one heavy row"])
@pytest.mark.parametrize("rows", [2050, 300_000])
def test_the_median_of_many(rng, kind, rows):
    y = np.arange(rows) % 2 if kind == "two values" else rng.normal(size=rows)
    weights = {
        "weighted": rng.uniform(size=len(y)),
        "one heavy row": np.r_[1e6, np.ones(len(y) - 1)],
    }.get(kind)
    assert metrics.median_absolute_error(
        y, 0 * y, sample_weight=weights
    ) == sklearn_metrics.median_absolute_error(y, 0 * y, sample_weight=weights)
    with pytest.raises(ValueError, match=rf"y_pred contains NaN.* row {rows - 1}"):
        metrics.median_absolute_error(y, np.r_[y[1:], np.nan])


@pytest.mark.parametrize("weight", [0.1, 1 / 3, 0.7])
def test_equal_weights_split_the_median_of_many_evenly(rng, weight):
    y = rng.normal(size=100_000)
    found = metrics.median_absolute_error(y, 0 * y, sample_weight=np.full(len(y), weight))
    assert found == np.median(abs(y))


@pytest.mark.parametrize(
    "name",
    [
        "explained_variance_score",
        "mean_absolute_percentage_error",
        "mean_squared_log_error",
        "root_mean_squared_log_error",
    ],
)
def test_relative_errors_match_scikit_learn(simd, name, rng):
    y, z = rng.gamma(1, size=(2, 1003, 2)) - 0.9
    options = {"sample_weight": rng.integers(0, 3, 1003), "multioutput": "raw_values"}
    expected = getattr(sklearn.metrics, name)(y, z, **options)
    np.testing.assert_allclose(getattr(metrics, name)(y, z, **options), expected, 1e-12)


def test_small_and_large_errors_keep_their_digits():
    y = np.array([1e9, 2e9, 4e9])
    assert metrics.mean_squared_log_error(y - 1, y) == pytest.approx(
        np.mean(np.log1p(1 / y) ** 2), 1e-14, 0
    )
    assert metrics.explained_variance_score([0, 1, 2], 1e12 + np.array([0, 1, 3])) == pytest.approx(
        2 / 3, 1e-14
    )
    assert metrics.max_error(y, [1e9, 0, 3e9]) == 2e9
    with pytest.raises(ValueError, match="y_pred must be above -1, but is -1 at row 1"):
        metrics.mean_squared_log_error([1, 1], [0, -1])
    with pytest.raises(ValueError, match=r"NaN .* at row 1"):
        metrics.max_error([1, 1], [0, np.nan])
