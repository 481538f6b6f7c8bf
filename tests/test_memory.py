import sys

import pytest
from support import alternating, output_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")

MEASURE = """
import ctypes, numpy as np, fastfit
def kilobytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line)
rng = np.random.default_rng(0)
{setup}
for place, call in enumerate({calls}):
    if place:  # What the last call freed must not be there for this one to use unseen.
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
    code = compile(call, "call", "exec")
    open("/proc/self/clear_refs", "w").write("5")
    before = kilobytes("VmRSS")
    exec(code)
    print(1024 * (kilobytes("VmHWM") - before) / ({unit}))
"""


def assert_growths(setup, limits, unit):
    """Make each call in turn in one new process, and compare its peak with its limit."""
    code = MEASURE.format(setup=setup, calls=list(limits), unit=unit)
    found = map(float, output_of(code, FASTFIT_NUM_THREADS="2").split())
    for (call, limit), growth in zip(limits.items(), found, strict=True):
        assert growth < limit, call


@alternating(
    dtype=["float32", "float64"],
    table=["rng.random((10**6, 40), '{}')", "rng.random((40, 10**6), '{}').T"],
)
def test_least_squares_never_copies_x(table, dtype):
    setup = f"X = {table.format(dtype)}; y = X[:, 0] + X[:, 1]; w = X[:, 2].copy()"
    # The second fit meets a repeated column, and so takes the QR route.
    call = "fastfit.Ridge().fit(X, y, w).predict(X); X[:, 5] = X[:, 4]; fastfit.Ridge(0).fit(X, y)"
    assert_growths(setup, {call: 0.1}, "X.nbytes")


@pytest.mark.parametrize("scores", ["rng.random(n)", "np.ones(n)", "rng.random(n).round(1)"])
def test_auc_takes_at_most_ten_bytes_a_score(scores):
    setup = f"n = 10**7; y = rng.integers(0, 2, n); scores = {scores}"
    assert_growths(setup, {"fastfit.metrics.roc_auc_score(y, scores)": 10}, "n")


@pytest.mark.parametrize("table", ["rng.random((10**6, 40), 'f4')", "rng.random((40, 10**6)).T"])
def test_iterative_fits_never_copy_x(table):
    calls = [
        "fastfit.LogisticRegression(solver='newton').fit(X, y > 1, w).predict(X)",
        "fastfit.LogisticRegression().fit(X, (2 * y).astype('i1'))",
        "fastfit.HuberRegressor().fit(X, y)",
        "fastfit.minimize(X, y, solver='gd')",
    ]
    setup = f"X = {table}; y = X[:, 0] + rng.random(len(X)); w = X[:, 2].copy()"
    assert_growths(setup, dict.fromkeys(calls, 1), "0.1 * X.nbytes + 3 * 8 * len(X)")


@pytest.mark.parametrize("column", [pytest.param("1", marks=pytest.mark.extra), "X[:, 7] > 500"])
def test_a_narrow_column_among_wide_ones_causes_no_copy(column):
    setup = f"X = rng.random((300_000, 100)); X *= 1e3; X[:, 7] = {column}; y = X[:, 0] + 0"
    setup += "; y += 1e3 * rng.random(len(X))"
    limits = {
        "fastfit.LogisticRegression().fit(X, y > 1000)": 0.1,
        "fastfit.HuberRegressor().fit(X, y)": 0.1,
        # A quantile fit copies the rows near its pilot fit.
        "fastfit.QuantileRegressor(alpha=1e-3).fit(X, y)": 0.5,
    }
    assert_growths(setup, limits, "X.nbytes")


def test_ten_thousand_fits_leak_nothing():
    setup = """
X = rng.random((60, 4)); y = X[:, 0] + rng.random(60); labels = y > 1
def fits(rounds):
    for _ in range(rounds):
        fastfit.Ridge().fit(X, y).partial_fit(X, y).predict(X)
        fastfit.Lasso(0.01).fit(X, y), fastfit.LADRegressor().fit(X, y)
        fastfit.fit_stream(fastfit.LogisticRegression(), lambda: [(X, labels)])
        fastfit.metrics.roc_curve(labels, fastfit.HuberRegressor().fit(X, y).predict(X))
fits(200)
for size in range(1, 21):  # Python keeps up to 2,000 freed tuples of each size.
    [(None,) * (size - 1) + (k,) for k in [0] * 2000]"""
    assert_growths(setup, {"fits(2000)": 16}, "10_000")  # Bytes a fit: less than one allocation.


def test_a_frame_in_chunks_is_not_joined():
    setup = """
import polars as pl
X = pl.concat([pl.DataFrame(rng.random((250_000, 40))) for _ in range(4)], rechunk=False)
model = fastfit.Ridge().fit(X[:100], X[:100, 0])"""
    assert_growths(setup, {"model.predict(X)": 0.1}, "X.estimated_size()")


def test_a_repeated_row_of_a_wide_x_causes_no_copy():
    setup = "X = rng.random((200, 100_000)); X[-1] = X[0]; y = X[:, 0] + 0"
    setup += "; import warnings; warnings.simplefilter('ignore')"
    assert_growths(setup, {"fastfit.LinearRegression().fit(X, y)": 0.2}, "X.nbytes")


def test_many_small_jobs_take_little_memory():
    most_bytes_a_row = {
        "fastfit.fit_groups(fastfit.LinearRegression(), X, y, keys)": 24,
        "fastfit.fit_rolling(X, y, window=250)": 80,  # Its result has 56.
        "metrics.by_group(metrics.roc_auc_score, labels, y, groups=keys)": 24,
        "metrics.bootstrap(metrics.roc_auc_score, labels, y, n_resamples=20)": 80,
    }
    setup = """
from fastfit import metrics
n = 10**6; X = rng.random((n, 5)); y = X.sum(1) + rng.random(n)
keys, labels = rng.integers(20_000, size=n), X[:, 0] > 0.5
"""
    assert_growths(setup, most_bytes_a_row, "n")


@pytest.mark.parametrize("estimator", ["Ridge()", "PoissonRegressor()"])
def test_curves_are_never_expanded(estimator):
    setup = """
import polars as pl
X = pl.DataFrame(rng.random((4, 10**6)).T); y = rng.poisson(2, len(X))
encoder = fastfit.TableEncoder(terms=[fastfit.terms.curve(name, 40) for name in X.columns])
"""
    call = f"fastfit.{estimator}.set_params(encoder=encoder).fit(X, y).predict(X)"
    assert_growths(setup, {call: 3}, "X.estimated_size()")
