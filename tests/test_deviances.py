"""The Tweedie deviances and D², against mpmath and scikit-learn."""

import dask.array as da
import mpmath as mp
import numpy as np
import pytest
from sklearn import metrics as peer

import fastfit
import fastfit.dask
from fastfit import metrics
from fastfit.exceptions import UndefinedMetricWarning

POWERS = [-3, -1e-9, 0, 1, 1 + 1e-12, 1.001, 1.5, 2 - 1e-12, 2, 2 + 1e-12, 3, 7.5]


def exact(y, mean, power):
    with mp.workdps(120):
        y, mean, p = mp.mpf(y), mp.mpf(mean), mp.mpf(power)
        if p == 0:
            return float((y - mean) ** 2)
        if p == 1:
            return float(2 * ((y and y * mp.log(y / mean)) - y + mean))
        if p == 2:
            return float(2 * (mp.log(mean / y) + y / mean - 1))
        first = max(y, 0) ** (2 - p) / ((1 - p) * (2 - p))
        return float(2 * (first - y * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p)))


@pytest.mark.parametrize("power", POWERS)
def test_each_row_has_nearly_all_its_digits(power, simd, rng):
    steps = np.geomspace(1e-15, 20, 50)
    ratios = [*np.exp(steps), *np.exp(-steps), *rng.uniform(0.4, 2.2, 40)]
    ratios += [0] * (power < 2) + [-0.3, -40] * (power <= 0)
    for ratio in ratios:
        mean = 10 ** rng.uniform(-3, 7)
        found = metrics.mean_tweedie_deviance([mean * ratio], [mean], power=power)
        assert found == pytest.approx(exact(mean * ratio, mean, power), rel=5e-14, abs=0)
    assert metrics.mean_tweedie_deviance([0.1, 7e6], [0.1, 7e6], power=power) == 0


@pytest.mark.parametrize(
    ("y", "mean", "power"),
    [
        (1e200, 1e-200, 1),
        (5e-324, 3, 1),
        (2, 5e-324, 1),
        (1e-200, 1e200, 2),
        (1e200, 1e-200, 1.1),
        (1e-200, 1e200, 3),
        (0, 1e-310, 1.5),
        (0, 1e-310, 1),
        (1e100, 1e-250, -1),
    ],
)
def test_ratios_beyond_the_range_of_a_double(y, mean, power, simd):
    found = metrics.mean_tweedie_deviance([y], [mean], power=power)
    assert found == pytest.approx(exact(y, mean, power), rel=1e-12, abs=0)


@pytest.mark.parametrize("power", [-1, 0, 1, 1.5, 2, 3])
def test_weighted_means_match_scikit_learn_on_any_threads(power, simd, rng):
    mean = rng.gamma(4, size=50_003)
    y = rng.gamma(2, mean / 2) if power >= 2 else rng.poisson(mean) - (power <= 0)
    options = {"power": power, "sample_weight": rng.integers(0, 4, len(y))}
    for name in ("mean_tweedie_deviance", "d2_tweedie_score"):
        fastfit.set_num_threads(1)
        found = getattr(metrics, name)(y, mean[:, None], **options)
        assert found == pytest.approx(getattr(peer, name)(y, mean, **options), rel=1e-12)
        fastfit.set_num_threads(3)
        assert getattr(metrics, name)(y, mean, **options) == found


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mean_poisson_deviance", {}),
        ("mean_gamma_deviance", {}),
        ("mean_tweedie_deviance", {"power": 1.3}),
        ("d2_tweedie_score", {"power": 1.3}),
    ],
)
def test_dask_gives_the_answer_of_all_rows(name, options, rng):
    y, mean, weights = rng.gamma(3, size=(3, 100))
    weights[:30] = 0
    expected = getattr(peer, name)(y, mean, sample_weight=weights, **options)
    for module, truth in ((metrics, y), (fastfit.dask, da.from_array(y, 30))):
        found = getattr(module, name)(truth, mean, sample_weight=weights, **options)
        assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("y", "mean", "power", "message"),
    [
        ([1, -2], [1, 1], 1, "Poisson deviance, y_true must not be negative; row 1 is -2"),
        ([1, 0], [1, 1], 2, "gamma deviance, y_true must be positive; row 1 is 0"),
        ([0, 1], [1, 0], 1.5, "power=1.5, y_pred must be positive; row 1 is 0"),
        ([-1, 1], [1, -1], -1, "y_pred must be positive; row 1 is -1"),
        ([1, np.nan], [1, 1], 1, "y_true contains NaN.* 1"),
        ([1, 1], [1, np.inf], 3, "y_pred contains infinity.* 1"),
        ([1e300, 1], [1e-300, 1], 2, "overflow"),
        ([1, 1], [1, 1], 0.5, "power must be at most 0 or at least 1"),
        ([[1, 1]], [[1, 1]], 1, "one output"),
    ],
)
def test_refusals_name_the_row(y, mean, power, message, simd):
    for function in (metrics.mean_tweedie_deviance, metrics.d2_tweedie_score):
        with pytest.raises(ValueError, match=message):
            function(y, mean, power=power)


def test_a_row_of_no_weight_cannot_overflow():
    assert metrics.mean_gamma_deviance([1e300, 2], [1e-300, 2], sample_weight=[0, 1]) == 0


def test_d2_where_the_mean_is_no_rival():
    assert metrics.d2_tweedie_score([0.1] * 3, [0.1] * 3, power=2) == 1
    assert metrics.d2_tweedie_score([0, 0], [1, 2], power=1) == 0
    with pytest.raises(ValueError, match="positive mean"):
        metrics.d2_tweedie_score([-3, 1], [1, 2], power=-1)
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(metrics.d2_tweedie_score([1], [2], power=1))
