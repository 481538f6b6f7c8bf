"""Estimates each main workload's speed-up on 32 cores, from the pool's log of a run on one.

All that happens outside the pool's tasks counts as serial. See `schedule` for what is left out.
"""

import functools

import data
import numpy as np
import pytest
import scipy.sparse
from schedule import Replay, longest_chain, read_log
from tables import table_of_levels

import fastfit
from fastfit import _fastfit_core as core

CORES = 32
TARGET = 20
OWN_TARGETS = {"Logistic, 2,000,000 rows, levels 12 to 20,000": 15}
SECONDS_EACH = 1.5  # Shorter runs are repeated, as one stall of the machine would lengthen a chain.


@functools.lru_cache(maxsize=1)
def dense(rows, cols):
    rng, X = data.dense(rows, cols)
    return X, data.signal(rng, X, 50)


def targets(kind, z, rng):
    if kind == "numbers":
        return z + 0.5 * rng.standard_normal(len(z))
    if kind == "outliers":
        return z + 0.5 * rng.standard_t(2, len(z))
    if kind == "counts":
        return rng.poisson(np.exp(z / 2))
    return data.labels(rng, z)


def on_dense(fit, kind, rows=1_000_000, cols=100):
    def prepare():
        X, z = dense(rows, cols)
        return functools.partial(fit, X, targets(kind, z, np.random.default_rng(1)))

    return prepare


def multinomial():
    X, rng = dense(1_000_000, 100)[0], np.random.default_rng(1)
    z = X @ rng.normal(0, 0.15, (100, 10))
    y = (z + rng.gumbel(size=z.shape)).argmax(1)
    return functools.partial(fastfit.LogisticRegression().fit, X, y)


def prediction():
    X, z = dense(1_000_000, 100)
    model = fastfit.LogisticRegression().fit(X[:5000], z[:5000] > 0)
    return functools.partial(model.predict_proba, X)


@functools.lru_cache(maxsize=1)
def sparse():
    rng, X = data.sparse(200_000, 100_000)
    return scipy.sparse.csr_array(X), data.signal(rng, X, 2000)


def on_sparse(fit, kind):
    def prepare():
        X, z = sparse()
        return functools.partial(fit, X, targets(kind, z, np.random.default_rng(1)))

    return prepare


def on_table(levels):
    def prepare():
        d = table_of_levels(2_000_000, 5, levels)
        return functools.partial(fastfit.LogisticRegression().fit, d.frame, d.y)

    return prepare


def auc():
    return functools.partial(fastfit.metrics.roc_auc_score, *data.scores(10_000_000))


WORKLOADS = {
    "OLS 1,000,000 × 100": on_dense(fastfit.LinearRegression().fit, "numbers"),
    "Logistic 1,000,000 × 100": on_dense(fastfit.LogisticRegression().fit, "labels"),
    "Multinomial 1,000,000 × 100, 10 classes": multinomial,
    "Poisson 1,000,000 × 100": on_dense(fastfit.PoissonRegressor(alpha=1e-4).fit, "counts"),
    "Huber 1,000,000 × 100": on_dense(fastfit.HuberRegressor().fit, "outliers"),
    "Lasso path 1,000,000 × 100": on_dense(fastfit.fit_path, "numbers"),
    "LassoCV 1,000,000 × 100": on_dense(fastfit.LassoCV().fit, "numbers"),
    "predict_proba 1,000,000 × 100": prediction,
    "LogisticRegressionCV 400,000 × 100": on_dense(
        fastfit.LogisticRegressionCV().fit, "labels", 400_000
    ),
    "OLS 50,000 × 1,000": on_dense(fastfit.LinearRegression().fit, "numbers", 50_000, 1000),
    "Logistic, sparse 200,000 × 100,000": on_sparse(fastfit.LogisticRegression().fit, "labels"),
    "Ridge, sparse 200,000 × 100,000": on_sparse(fastfit.Ridge().fit, "numbers"),
    "Logistic, 2,000,000 rows, levels 6 to 100": on_table([6, 11, 12, 22, 50, 100]),
    "Logistic, 2,000,000 rows, levels 12 to 20,000": on_table([12, 50, 1000, 20_000]),
    "AUC of 10⁷ scores": auc,
}


def logged(run):
    """Return the steps of a run that is cut into tasks as on all the cores, and its seconds."""
    fastfit.set_num_threads(CORES)
    try:
        core.start_task_log()
        run()
    finally:
        entries = core.take_task_log()
        fastfit.set_num_threads(None)
    return read_log(entries), entries[-1][2]


@pytest.mark.parametrize("name", WORKLOADS)
def test_cores(name, note):
    run, estimates, spent = WORKLOADS[name](), [], 0
    while len(estimates) < 2 or (spent < SECONDS_EACH and len(estimates) < 7):
        steps, work = logged(run)
        assert Replay(steps, 1).seconds == pytest.approx(work)
        estimates.append((Replay(steps, CORES).seconds, work, longest_chain(steps)))
        spent += work
    seconds, work, chain = min(estimates)
    target = OWN_TARGETS.get(name, TARGET)
    verdict = "met" if work / seconds >= target else "MISSED"
    note(
        f"{name}: work {1e3 * work:.0f} ms, longest chain {1e3 * chain:.1f} ms, estimated "
        f"{work / seconds:.1f}x on {CORES} cores; target {target}x {verdict}"
    )
