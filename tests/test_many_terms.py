"""Summaries that list hundreds of levels, against the textbook's formulas on dummies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastfit import LinearRegression, summarize
from fastfit.exceptions import UndefinedMetricWarning

pytestmark = pytest.mark.filterwarnings("ignore::fastfit.exceptions.RankWarning")


def table(rng, firms=12, rows=3000):
    """Every level has at least three rows."""
    sizes = {"shop": 230, "kind": 9, "firm": firms}
    X = pd.DataFrame({c: rng.permutation(rows) % n for c, n in sizes.items()}, dtype="category")
    X["x"] = rng.normal(size=rows)
    return X, X.x.to_numpy() + rng.normal(size=rows) * rng.uniform(0.2, 3, rows)


def dummies(X, names):
    texts = {of: np.asarray(X[of], str) for of in X}

    def column(name):
        of, _, level = name.partition("=")
        return texts[of] == level if level else X.get(of, np.ones(len(X)))

    return np.column_stack([column(name) for name in names]).astype(float)


def errors(A, y, weights, kind, clusters=None, parameters=None):
    A, y = A * np.sqrt(weights)[:, None], y * np.sqrt(weights)
    solver = np.linalg.pinv(A, 1e-10)
    residuals, rows = y - A @ (solver @ y), len(y)
    free = rows - (parameters or round(np.einsum("ij,ji", A, solver)))
    if kind == "classical":
        return np.sqrt(np.square(solver).sum(axis=1) * (residuals @ residuals) / free)
    room = (1 - np.einsum("ij,ji->i", A, solver)).clip(1e-9)
    parts = (solver * residuals / room ** {"HC2": 0.5, "HC3": 1}.get(kind, 0)).T
    if kind != "cluster":
        return np.linalg.norm(parts, axis=0)
    sums = pd.DataFrame(parts).groupby(clusters).sum()
    return np.linalg.norm(sums, axis=0) * np.sqrt((rows - 1) / free * len(sums) / (len(sums) - 1))


@pytest.mark.parametrize("kind", ["classical", "HC0", "HC2", "HC3", "cluster"])
def test_errors_with_a_column_far_from_zero(rng, kind):
    X, y = table(rng)
    weights, clusters = rng.uniform(0.2, 3, len(y)), rng.integers(0, 60, len(y))
    far = X.assign(x=X.x + 2.0**30)
    X["x"] = far.x - 2.0**30
    options = {"clusters": clusters} if kind == "cluster" else {"cov_type": kind}
    model = LinearRegression().fit(far, y, weights)
    found = summarize(model, far, y, sample_weight=weights, **options)
    expected = errors(dummies(X, found.names), y, weights, kind, clusters)
    # The residuals have the rounding of predictions of the size of 2³⁰.
    assert_allclose(found.stderr[1:], expected[1:], rtol=1e-6)


@pytest.mark.parametrize("kind", ["HC0", "HC3", "cluster"])
def test_quiet_levels_keep_their_errors_beside_noisy_ones(rng, kind):
    shop = np.append(np.zeros(20, int), np.arange(2980) % 150)  # The reference is the quietest.
    X = pd.DataFrame({"shop": pd.Categorical(shop), "x": rng.normal(size=3000) * (shop < 10)})
    X["near"] = X.x + 0.01 * rng.normal(size=3000) * (shop < 10)
    y, clusters = 1e5 ** (shop / 149) * rng.normal(size=3000), 7 * shop + np.arange(3000) % 7
    options = {"clusters": clusters} if kind == "cluster" else {"cov_type": kind}
    found = summarize(LinearRegression().fit(X, y), X, y, **options)
    expected = errors(dummies(X, found.names), y, np.ones(len(y)), kind, clusters)
    assert_allclose(found.stderr, expected, rtol=3e-7)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e15, 1e150), (1e-15, 1e-150)])
def test_errors_follow_extreme_units(rng, x_unit, y_unit):
    X, y = table(rng)
    expected = summarize(LinearRegression().fit(X, y), X, y, cov_type="HC0").stderr * y_unit
    X, y = X.assign(x=X.x * x_unit), y * y_unit
    found = summarize(LinearRegression().fit(X, y), X, y, cov_type="HC0")
    assert_allclose(found.stderr * np.where(np.equal(found.names, "x"), x_unit, 1), expected, 1e-9)


@pytest.mark.parametrize("gap", [0, 1e-6])
def test_only_exact_dependence_is_aliased(rng, gap):
    X, y = table(rng)
    X["sum"] = (X.shop == 3) + 2.0 * (X.shop == 200) + gap * rng.normal(size=len(y))
    found = summarize(LinearRegression().fit(X, y), X, y, cov_type="HC3")
    aliased = {name for name, flag in zip(found.names, found.aliased, strict=True) if flag}
    assert aliased == (set() if gap else {"sum", "shop=3", "shop=200"})
    expected = errors(dummies(X, found.names), y, np.ones(len(y)), "HC3")
    assert_allclose(found.stderr[~found.aliased], expected[~found.aliased], rtol=1e-7)


@pytest.mark.parametrize("kind", ["HC0", "HC3"])
def test_a_level_of_one_row_has_no_robust_error(rng, kind):
    X, y = table(rng)
    X["shop"] = pd.Categorical(np.append([900, 901], X.shop[2:]))
    with pytest.warns(UndefinedMetricWarning, match="leverage 1"):
        found = summarize(LinearRegression().fit(X, y), X, y, cov_type=kind)
    is_lone = np.isin(found.names, ["shop=900", "shop=901"])
    assert (np.isnan(found.stderr) == is_lone).all()
    expected = errors(dummies(X, found.names), y, np.ones(len(y)), kind)
    assert_allclose(found.stderr[~is_lone], expected[~is_lone], rtol=1e-9)


@pytest.mark.parametrize("firms", [12, 400])  # The listed levels stay codes, or become columns.
@pytest.mark.parametrize("kind", ["classical", "cluster"])
def test_listed_levels_net_of_absorbed_ones(rng, firms, kind):
    X, y = table(rng, firms)
    X["sector"] = pd.Categorical(X.firm.cat.codes % 3)
    X["sum"] = (X.shop == 3) + 1.0 * (X.firm == 5)
    weights, clusters = rng.uniform(0.2, 3, len(y)), rng.integers(0, 60, len(y))
    model = LinearRegression().fit(X, y, weights)
    options = {"clusters": clusters} if kind == "cluster" else {}
    found = summarize(model, X, y, sample_weight=weights, absorb=["firm"], **options)
    is_aliased = np.array([n in ("sum", "shop=3") or n.startswith("sector") for n in found.names])
    assert (found.aliased == is_aliased).all()

    def net(values):
        sums = pd.DataFrame(np.column_stack([weights, (values.T * weights).T]))
        sums = sums.groupby(X.firm, observed=True).transform("sum").to_numpy()
        return values - (sums[:, 1:] / sums[:, :1]).reshape(values.shape)

    A, parameters = net(dummies(X, found.names)), len(found.names) - 3 + firms
    expected = errors(A, net(y), weights, kind, clusters, parameters)
    assert_allclose(found.stderr[~is_aliased], expected[~is_aliased], rtol=1e-9)
    share = 1 - weights @ (y - model.predict(X)) ** 2 / (weights @ net(y) ** 2)
    assert found.statistics["within_r2"] == pytest.approx(share, rel=1e-9)
