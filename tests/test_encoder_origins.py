"""Products of numbers that are far from zero keep their digits, and others keep R's coding."""

import numpy as np
import pandas as pd
import pytest
from cell_routes import assert_predicts, fits
from numpy.testing import assert_allclose

from fastfit import LinearRegression, PoissonRegressor, Ridge, TableEncoder, contributions

pytestmark = pytest.mark.usefixtures("_in_a_folder")

STEPS = np.arange(60)
CURVE = (STEPS - 30.0) ** 2
FAR = {
    "timestamps": pd.Timestamp("2024-01-01") + pd.to_timedelta(STEPS, "s"),
    "seconds": 1_700_000_000 + STEPS,
    "negative": -1e12 + STEPS,
}


def squared():
    return TableEncoder(interactions=[("t", "t")])


@pytest.mark.parametrize("kind", FAR)
def test_a_square_keeps_its_curve(kind):
    X = pd.DataFrame({"t": FAR[kind]})
    for model in fits(X, CURVE, "--interactions t:t", interactions=[("t", "t")]):
        # Days since 1970 are rounded to 0.3 microseconds, and the steepest slope is 60 a second.
        assert_predicts(model, X[::10], CURVE[::10], atol=1e-3)
    found = contributions(model, X)
    assert_allclose(found.baseline + found.values[:, 0], CURVE, atol=1e-3)


def test_levels_and_numbers_times_a_far_number():
    X = pd.DataFrame({"t": FAR["seconds"], "g": list("abc") * 20, "x": np.cos(STEPS)})
    y = STEPS * (X.g == "b") + STEPS * X.x
    encoder = TableEncoder(interactions=[("g", "t"), ("t", "x")])
    for has_intercept in (True, False):
        model = LinearRegression(encoder=encoder, fit_intercept=has_intercept).fit(X, y)
        assert_predicts(model, X, y, atol=1e-6)


def test_other_families_and_penalties_fit_as_near_zero():
    far, near = pd.DataFrame({"t": FAR["seconds"]}), pd.DataFrame({"t": STEPS - 29.5})
    for model in (PoissonRegressor(alpha=0, encoder=squared()), Ridge(encoder=squared())):
        expected = model.fit(near, CURVE).predict(near)
        # The intercept cancels the slope times 1.7e9, which is rounded to 2e-7.
        assert_allclose(model.fit(far, CURVE).predict(far), expected, rtol=1e-6, atol=1e-6)


def test_years_keep_the_coefficients_of_their_plain_powers():
    years = np.array([2020.0, 2021, 2022, 2023])
    model = LinearRegression(encoder=squared()).fit(pd.DataFrame({"t": years}), (years - 2021) ** 2)
    assert_allclose([model.intercept_, *model.coef_], [2021**2, -2 * 2021, 1], rtol=1e-8)


@pytest.mark.parametrize("make", [LinearRegression, Ridge])
def test_an_origin_adds_no_intercept_to_a_model_without_one(make):
    X = pd.DataFrame({"t": 1e6 + STEPS})
    model = make(encoder=squared(), fit_intercept=False).fit(X, X.t**2)
    assert model.predict(pd.DataFrame({"t": [0]})) == 0


def test_a_column_of_ones_is_an_intercept():
    X = pd.DataFrame({"t": FAR["seconds"], "one": 1})
    model = LinearRegression(encoder=squared(), fit_intercept=False).fit(X, CURVE)
    assert_allclose(model.predict(X), CURVE, atol=1e-5)
