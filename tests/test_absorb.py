"""Categories that are fitted but not listed."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from fastfit import LinearRegression, TableEncoder, summarize
from fastfit.exceptions import RankWarning

TERMS = ["x", "z", "kind=b"]


def panel(rng, rows=900, workers=200):
    """Unbalanced, with some workers seen once. Workers stay in their region."""
    worker, firm = rng.integers(0, workers, rows), rng.integers(0, 30, rows)
    effects = rng.normal(size=workers)[worker] + rng.normal(size=30)[firm]
    table = pd.DataFrame({"x": rng.normal(size=rows) + effects, "worker": pd.Categorical(worker)})
    table["z"], table["firm"] = rng.normal(size=rows), [f"f{k}" for k in firm]
    table["kind"] = rng.choice(["a", "b"], rows, p=[0.7, 0.3])
    y = (table.x - table.z + effects).to_numpy() / 3
    return table, y, worker % 40


def without_lone_rows(table):
    while True:
        sizes = [
            table.groupby(name, observed=True).x.transform("size") for name in ("worker", "firm")
        ]
        kept = (sizes[0] > 1) & (sizes[1] > 1)
        if kept.all():
            return table.assign(worker=table.worker.astype(int))
        table = table[kept]


def listed(values):
    return values[["x", "z", "kind[T.b]"]]


def test_grunfeld(reference):
    known = json.loads((reference / "counts_and_clusters.json").read_text())["grunfeld"]
    table = pd.read_csv(reference / "grunfeld.csv").astype({"year": "category"})
    X, y = table.drop(columns="invest"), table.invest
    model = LinearRegression().fit(X, y)
    found = summarize(model, X, y, absorb=["firm", "year"])
    assert found.names == ["value", "capital"]
    assert_allclose([found.coef, found.stderr], [known["coef"], known["classical"]], rtol=1e-9)
    assert found.statistics["within_r2"] == pytest.approx(known["within_r2"], rel=1e-9)
    with pytest.warns(UserWarning, match="only 11 clusters"):
        found = summarize(model, X, y, absorb=["firm", "year"], clusters="firm")
    assert_allclose(found.stderr, known["by_firm"], rtol=1e-9)
    assert_allclose(found.pvalue, known["by_firm_pvalue"], rtol=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_is_the_fit_on_dummies(rng, weighted, intercept):
    X, y, region = panel(rng)
    y += rng.normal(size=len(y))
    weights = rng.uniform(0.2, 3, len(y)) if weighted else None
    model = LinearRegression(fit_intercept=intercept).fit(X, y, weights)
    table = without_lone_rows(X.assign(y=y, region=region, w=1.0 if weights is None else weights))
    theirs = smf.wls("y ~ x + z + kind + C(worker) + firm", table, weights=table.w)

    def summary(**options):
        absorb = ["firm", "worker"]
        return summarize(
            model, pl.from_pandas(X), y, sample_weight=weights, absorb=absorb, **options
        )

    found, expected = summary(), theirs.fit()
    assert found.names == TERMS
    assert found.statistics["dropped_rows"] == len(y) - len(table) > 0
    assert_allclose(found.pvalue, listed(expected.pvalues), rtol=1e-6)
    assert_allclose(found.statistics["adjusted_r2"], expected.rsquared_adj)
    only_levels = smf.wls("y ~ C(worker) + firm", table, weights=table.w).fit()
    assert_allclose(found.statistics["within_r2"], 1 - expected.ssr / only_levels.ssr)
    assert_allclose(summary(cov_type="HC1").stderr, listed(expected.HC1_se))

    expected = theirs.fit(cov_type="cluster", cov_kwds={"groups": table.region})
    free = 3 + table.firm.nunique()  # The workers are nested in the regions.
    factor = expected.df_resid / (len(table) - free)
    assert_allclose(summary(clusters=region).stderr, listed(expected.bse) * factor**0.5)


def test_a_chain_of_lone_rows_is_dropped(rng):
    X, y, _ = panel(rng, 400, 20)
    # Each row of the chain is alone once the one after it has gone.
    links = np.arange(50)
    chain = X[:50].assign(worker=100 + links // 2, firm=[f"f{k + 29}" for k in (links + 1) // 2])
    both = pd.concat([X, chain]).astype({"worker": int}).astype({"worker": "category"})
    noise = rng.normal(size=450)
    y = np.append(y, y[:50]) + noise
    found = summarize(LinearRegression().fit(both, y), both, y, absorb=["worker", "firm"])
    expected = summarize(LinearRegression().fit(X, y[:400]), X, y[:400], absorb=["worker", "firm"])
    assert found.statistics["dropped_rows"] == 50
    assert_allclose(found.stderr, expected.stderr)


@pytest.mark.parametrize("rows", [900, 40_000])
def test_terms_that_the_factors_explain_are_aliased(rng, rows):
    X, y, _ = panel(rng, rows, rows // 5)
    y += rng.normal(size=rows)
    absorb = ["worker", "firm"]
    expected = summarize(LinearRegression().fit(X, y), X, y, absorb=absorb)
    born, size = rng.normal(1980, 9, rows)[X.worker.astype(int)], X.firm.str[1:].astype(int) ** 0.5
    X = X.assign(born=born, total=born + size, more=2 * X.z + born)
    with pytest.warns(RankWarning):
        model = LinearRegression().fit(X, y)
    found = summarize(model, X, y, absorb=absorb)
    aliased = [name for name, flag in zip(found.names, found.aliased, strict=True) if flag]
    assert aliased == ["z", "born", "total", "more"]
    assert_allclose(found.stderr[[0, 2]], expected.stderr[[0, 2]])
    assert found.statistics == pytest.approx(expected.statistics)


def test_poorly_connected_levels(rng):
    # Workers of two rows join neighbouring firms in a ring, which leaves one degree of freedom
    # beside those of the first rows' twins.
    worker = np.append(np.arange(8000) // 2, np.arange(100) // 2)
    firm = np.append((np.arange(8000) + 1) // 2 % 4000, (np.arange(100) + 1) // 2)
    X = pd.DataFrame({"worker": worker, "firm": firm}, dtype="category").assign(
        x=rng.normal(size=8100)
    )
    y = X.x.to_numpy() + rng.normal(size=8100)
    found = summarize(LinearRegression().fit(X, y), X, y, absorb=["worker", "firm"])
    # The residuals lie in the span of the graph's cycles: the ring, and each pair of twins.
    cycles = np.zeros((8100, 101))
    cycles[:8000, 100] = (-1) ** np.arange(8000)
    cycles[range(100), range(100)], cycles[range(8000, 8100), range(100)] = 1, -1
    net_x, net_y = np.linalg.qr(cycles)[0].T @ X.x, np.linalg.qr(cycles)[0].T @ y
    slope = net_x @ net_y / (net_x @ net_x)
    variance = np.square(net_y - slope * net_x).sum() / 100 / (net_x @ net_x)
    assert_allclose([*found.coef, *found.stderr], [slope, variance**0.5], rtol=1e-8)


def test_the_data_is_not_fitted_again_unless_it_is_other_data(rng, monkeypatch):
    X, y, _ = panel(rng)
    y += rng.normal(size=len(y))
    model = LinearRegression().fit(X, y)
    with pytest.raises(ValueError, match="not the unpenalized optimum"):
        summarize(model, X, y + (X.firm == "f3"), absorb=["worker", "firm"])
    monkeypatch.setattr(LinearRegression, "fit", None)
    assert summarize(model, X, y, absorb=["worker", "firm"]).wald_test("kind").df == 1
    assert summarize(model, X, y, absorb="worker").wald_test("firm").df == 29


def test_what_cannot_be_absorbed_is_refused(rng):
    X, y, _ = panel(rng)
    model = LinearRegression(encoder=TableEncoder(max_levels=None)).fit(X, y)
    for options, message in (
        ({"absorb": ["x"]}, "absorb names 'x'.* categorical columns are 'worker', 'firm', 'kind'"),
        ({"absorb": ["firm"], "cov_type": "HC3"}, "not supported with absorb"),
    ):
        with pytest.raises(ValueError, match=message):
            summarize(model, X, y, **options)
    with pytest.raises(ValueError, match="no intervals"):
        summarize(model, X, y, absorb=["firm"]).intervals(X)
    with pytest.raises(ValueError, match="leaves no term"):
        summarize(LinearRegression().fit(X[["firm"]], y), X, y, absorb=["firm"])
