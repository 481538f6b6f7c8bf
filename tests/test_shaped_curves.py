"""Every fit applies a curve's direction and smoothness, or refuses them by name."""

import math

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from constrained import draw_targets, matrix_of, worst_violation
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from support import pairwise
from table_support import command

import fastfit
from fastfit.exceptions import SeparationWarning
from fastfit.terms import curve

NAMES = [
    name for name in fastfit.linear_model.__all__ if name[0].isupper() and "Additive" not in name
]
KNOTS = list(range(-2, 11))  # No row reaches the first two segments.
SEGMENTS = len(KNOTS) - 1


def encoder(**shape):
    return fastfit.TableEncoder(terms=[curve("x", knots=KNOTS, **shape)], sparse_output=True)


def table(rng, loss, rows=400, levels=3, numbers=1):
    """The curve comes first. Its true shape rises, but not everywhere."""
    X = pd.DataFrame({f"z{j}": rng.normal(size=rows) for j in range(numbers)})
    X.insert(0, "x", rng.uniform(0, 10, rows))
    X = X.assign(level=rng.permutation(np.arange(rows) % levels).astype(str))
    X["level"] = "level " + X.level  # A file then reads it as text too.
    return X, draw_targets(rng, loss, X.x / 3 + np.sin(1.5 * X.x) + X.z0 / 2).astype(
        int if loss == "multinomial" else float
    )


def bends(cols, smoothness):
    differences = np.diff(np.eye(SEGMENTS, cols), axis=0)
    return smoothness * differences.T @ differences


def rising(cols):
    return np.where(np.arange(cols) < SEGMENTS, 0, -np.inf), np.inf


@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotone_curve_with_a_knot_at_each_value_is_isotonic_regression(direction, rng):
    x, weights = np.arange(60.0), rng.uniform(0.5, 2, 60)
    y = direction * x / 20 + rng.normal(size=60)
    own = fastfit.TableEncoder(terms=[curve("x", knots=x.tolist(), monotone=direction)])
    X = pd.DataFrame({"x": x})
    found = fastfit.LinearRegression(encoder=own).fit(X, y, weights).predict(X)
    expected = scipy.optimize.isotonic_regression(y, weights=weights, increasing=direction > 0)
    assert_allclose(found, expected.x, atol=1e-9)


@pytest.mark.parametrize("smoothness", [1e-4, 1, 1e6])
@pytest.mark.parametrize("solver", ["auto", "newton", "cd"])
def test_a_smooth_ridge_is_the_closed_form(smoothness, solver, rng):
    X, y = table(rng, "squared")
    model = fastfit.Ridge(2, solver=solver, encoder=encoder(smoothness=smoothness)).fit(X, y)
    A = matrix_of(X, model.encoder_)
    A -= A.mean(0)
    matrix = A.T @ A + 2 * np.eye(A.shape[1]) + len(y) * bends(A.shape[1], smoothness)
    assert_allclose(model.coef_, np.linalg.solve(matrix, A.T @ y), atol=1e-7)


@pairwise(
    shape=[{}, {"rows": 3000, "levels": 700}, {"rows": 100, "numbers": 650}],
    loss=["squared", "logistic", "multinomial"],
    kind=["ridge", "monotone", "lasso", "groups"],
)
def test_each_method_applies_both(shape, loss, kind, rng):
    X, y = table(rng, loss, **shape)
    monotone = None if kind == "ridge" or loss == "multinomial" else 1
    l1_ratio, alpha = 0.9 * (kind in ("lasso", "groups")), 1 / len(y)
    options = {"feature_groups": "columns"} if kind == "groups" else {}
    own = encoder(monotone=monotone, smoothness=0.05)
    fit = fastfit.minimize(
        X, y, loss=loss, alpha=alpha, l1_ratio=l1_ratio, tol=1e-10, encoder=own, **options
    )
    A = matrix_of(X, fit.encoder)
    labels = np.array([name.partition("=")[0] for name in fit.feature_names]) if options else None
    penalty = alpha * l1_ratio, alpha * (1 - l1_ratio), monotone and rising(A.shape[1]), labels
    assert (
        worst_violation(A, y, loss, fit.coef, fit.intercept, *penalty, bends(A.shape[1], 0.05))
        < 1e-6
    )


def test_huber_adds_smoothness_to_its_mean_loss(rng):
    X, y = table(rng, "huber")
    model = fastfit.HuberRegressor(alpha=0, encoder=encoder(monotone=1, smoothness=0.1)).fit(X, y)
    A, delta = matrix_of(X, model.encoder_), 1.35 * model.scale_
    options = {"bounds": rising(A.shape[1]), "Q": bends(A.shape[1], 0.1 * model.scale_ / 2)}
    assert (
        worst_violation(
            A, y / delta, "huber", model.coef_ / delta, model.intercept_ / delta, **options
        )
        < 1e-6
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [{"monotone": 1}, {"smoothness": 1e5}], ids=str)
def test_every_estimator_applies_them_on_every_route(name, shape, rng):
    X, y = table(rng, "gamma")
    model = getattr(fastfit, name)(encoder=encoder(**shape))
    chosen = {"alpha": 1e-4, "alphas": [1e-3, 1e-4], "Cs": [100.0], "C": 100, "cv": 2, "theta": 5.0}
    model.set_params(**{key: chosen[key] for key in chosen.keys() & model.get_params()})
    y = (y > 3).astype(int) if is_classifier(model) or "Binomial" in name else y
    if "smoothness" in shape and name in ("LADRegressor", "QuantileRegressor"):
        with pytest.raises(ValueError, match=r"cannot minimize .* a curve's smoothness"):
            model.fit(X, y)
        return
    fits = [
        np.ravel(model.fit(X, y).coef_),
        *fastfit.fit_groups(model, X, y, np.arange(400) % 2).coef,
    ]
    if hasattr(model, "__fastfit_fit_parts__") and not name.endswith("CV"):
        parts = [(X[:200], y[:200]), (X[200:], y[200:])]
        fits.append(np.ravel(fastfit.fit_stream(clone(model), lambda: iter(parts)).coef_))
    if hasattr(model, "partial_fit"):
        fits.append(clone(model).partial_fit(X, y).coef_)
    for rises in (coef[:SEGMENTS] for coef in fits):
        assert rises.max() > 0.01
        assert rises.min() >= 0 if "monotone" in shape else np.ptp(rises) < 1e-4


def test_dask_and_the_command_apply_them(rng, tmp_path):
    X, y = table(rng, "poisson")
    model = fastfit.PoissonRegressor(alpha=0, encoder=encoder(monotone=1, smoothness=0.01))
    expected, parts = clone(model).fit(X, y).coef_, dd.from_pandas(X.assign(y=y), npartitions=2)
    assert_allclose(fastfit.dask.fit(model, parts[list(X)], parts.y).coef_, expected, atol=1e-6)
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    term = f"curve(x,knots={KNOTS},monotone=1,smoothness=0.01)".replace(" ", "")
    line = f"fit {tmp_path / 'rows.csv'} --target y --model poisson --alpha 0 --terms {term}"
    for flags in ("", "--stream"):
        command(f"{line} {flags} --out {tmp_path / 'model.json'}")
        found = fastfit.load(tmp_path / "model.json").coef_
        assert_allclose(found[:SEGMENTS], expected[:SEGMENTS], atol=1e-6)


def test_a_smooth_curve_is_separated_only_by_a_straight_line():
    X = pd.DataFrame({"x": np.linspace(0, 10, 50)})
    model = fastfit.LogisticRegression(C=math.inf, encoder=encoder(smoothness=1e-4))
    assert model.fit(X, abs(X.x - 5) > 2).score(X, abs(X.x - 5) > 2) == 1
    with pytest.warns(SeparationWarning):
        model.fit(X, X.x > 5)


@pytest.mark.parametrize(
    ("shape", "words"), [({"monotone": 1}, "monotone curve"), ({"smoothness": 1}, "smoothness")]
)
def test_what_cannot_apply_them_refuses(shape, words, rng):
    X, y = table(rng, "squared")
    own = encoder(**shape)
    with pytest.raises(ValueError, match=words):
        fastfit.summarize(fastfit.LinearRegression(encoder=own).fit(X, y), X, y)
    with pytest.raises(ValueError, match=f"{words} needs folds"):
        fastfit.RidgeCV(encoder=own).fit(X, y)
    with pytest.raises(ValueError, match=f"fit_rolling cannot apply .*{words}"):
        fastfit.fit_rolling(X, y, window=100, encoder=own)
    with pytest.raises(ValueError, match=f"'sgd' cannot minimize .*{words}"):
        fastfit.Ridge(solver="sgd", encoder=own).fit(X, y)


def test_a_direction_needs_two_classes_and_room_within_the_bounds(rng):
    X, y = table(rng, "multinomial")
    for kind in (fastfit.LogisticRegression, fastfit.RidgeClassifier):
        with pytest.raises(ValueError, match="A monotone curve needs two classes"):
            kind(encoder=encoder(monotone=1)).fit(X, y)
    with pytest.raises(ValueError, match=r"monotone and bounds allow no value for 'curve\(x\)"):
        fastfit.Ridge(bounds={"x": (None, -1)}, encoder=encoder(monotone=1)).fit(X, y)
    with pytest.raises(ValueError, match="positive=True conflicts with monotone=-1"):
        fastfit.Ridge(positive=True, encoder=encoder(monotone=-1)).fit(X, y)
    capped = fastfit.Ridge(bounds={"x": (-1, 0.1)}, encoder=encoder(monotone=1)).fit(X, y)
    assert (capped.coef_[:SEGMENTS].min(), capped.coef_[:SEGMENTS].max()) == (0, 0.1)
