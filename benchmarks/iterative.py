"""Iterative fits. An answer's error is its objective's excess over the optimum, relatively."""

import itertools
import time
from types import SimpleNamespace

import data
import numpy as np
from harness import SelfTimed, Workload, peer, run_r
from scipy.special import expit, logsumexp
from sklearn import linear_model

import fastfit


def fitted(make_model):
    return lambda d: make_model().fit(d.X, d.y)


def by_objective(name, target, make, objective, reference, contestants, tolerance=1e-8):
    def with_optimum():
        d = make()
        d.optimum = objective(d, reference(d))
        return d

    def excess(d, model):
        return max(objective(d, model) / d.optimum - 1, 0)

    return Workload(name, with_optimum, contestants, excess, tolerance, target)


def two_classes():
    rng, X = data.dense(1_000_000, 100)
    return SimpleNamespace(X=X, y=data.labels(rng, data.signal(rng, X, 50)))


def ten_classes():
    rng, X = data.dense(100_000, 50)
    z = np.column_stack([2 * data.signal(rng, X, 20) for _ in range(10)])
    return SimpleNamespace(X=X, y=(z + rng.gumbel(size=z.shape)).argmax(1))


def sparse_problem(classify):
    rng, X = data.sparse(20_000, 50_000)
    z = data.signal(rng, X, 200)
    return SimpleNamespace(
        X=X, y=data.labels(rng, z) if classify else z + rng.normal(0, 0.5, len(z))
    )


def with_ridge_solution():
    d = sparse_problem(False)
    d.exact = linear_model.Ridge(solver="lsqr", tol=1e-15).fit(d.X, d.y).coef_
    return d


def cross_entropy(d, model):
    z = d.X @ model.coef_.T + model.intercept_
    z = np.c_[0 * z, z] if z.shape[1] == 1 else z
    return (logsumexp(z, axis=1) - z[np.arange(len(z)), d.y]).sum() + (model.coef_**2).sum() / 2


def logistic(name, target, make, tol, second_order):
    """`tol` is the loosest power of ten at which scikit-learn's L-BFGS is accurate."""

    def theirs(solver, tol, module="sklearn"):
        options = {"solver": solver, "tol": tol, "max_iter": 10_000}
        return fitted(lambda: peer(f"{module}.linear_model").LogisticRegression(**options))

    contestants = {
        "fastfit": fitted(fastfit.LogisticRegression),
        "fastfit, the peers' tol": fitted(lambda: fastfit.LogisticRegression(tol=tol)),
        "scikit-learn lbfgs": theirs("lbfgs", tol),
        f"scikit-learn {second_order}": theirs(second_order, tol),
        "scikit-learn-intelex": theirs("lbfgs", tol, "sklearnex"),
    }
    return by_objective(name, target, make, cross_entropy, theirs(second_order, 1e-12), contestants)


def residuals(d, model):
    return d.y - d.X @ model.coef_ - model.intercept_


def huber_objective(d, model):
    z = abs(residuals(d, model)) / model.scale_
    loss = np.where(z < 1.35, z**2, 2 * 1.35 * z - 1.35**2)
    return model.scale_ * (1 + loss).sum() + 1e-4 * model.coef_ @ model.coef_


def outliers():
    return SimpleNamespace(**dict(zip("Xy", data.robust(200_000, 20, 10), strict=True)))


def certified_median(d):
    """Our own fit, once NumPy has found the multipliers that prove it optimal."""
    model = fastfit.LADRegressor().fit(d.X, d.y)
    r, table = residuals(d, model), np.c_[np.ones(len(d.y)), d.X]
    basis, rest = np.split(np.argsort(abs(r)), [table.shape[1]])
    assert abs(r[basis]).max() < 1e-12
    assert abs(np.linalg.solve(table[basis].T, np.sign(r[rest]) @ table[rest])).max() <= 1
    return model


def quantreg(method):
    def fit(d):
        call = f"rq.fit(X, y, tau=0.5, method='{method}')$coefficients"
        timed = run_r("quantreg", call, X=np.c_[np.ones(len(d.y)), d.X], y=d.y)
        model = SimpleNamespace(intercept_=timed.answer[0], coef_=timed.answer[1:])
        return SelfTimed(model, timed.seconds)

    return fit


def with_gradient_steps():
    d = two_classes()
    d.exact = np.zeros(101)
    for _ in range(30):
        slopes = expit(d.X @ d.exact[1:] + d.exact[0]) - d.y
        d.exact -= 0.5 * np.r_[slopes.sum(), slopes @ d.X] / len(d.y)
    return d


def gradient_step(d):
    stamps = []
    result = fastfit.minimize(
        d.X,
        d.y,
        loss="logistic",
        solver="gd",
        learning_rate=0.5,
        max_iter=30,
        callback=lambda _: stamps.append(time.perf_counter()),
    )
    best = min(after - before for before, after in itertools.pairwise(stamps))
    return SelfTimed(np.r_[result.intercept, result.coef], best)


def threaded_read(d):
    """BLAS's dot of X with itself reads it once on all cores. It stands in for a peer."""
    d.X.ravel() @ d.X.ravel()
    return d.exact


def largest_difference(d, answer):
    return abs(answer - d.exact).max()


WORKLOADS = [
    logistic("Logistic 1,000,000 x 100", 10, two_classes, 1e-6, "newton-cholesky"),
    logistic("Multinomial 100,000 x 50, 10 classes", 1, ten_classes, 1e-6, "newton-cholesky"),
    logistic(
        "Logistic, sparse 20,000 x 50,000", 1, lambda: sparse_problem(True), 1e-8, "newton-cg"
    ),
    Workload(
        "Ridge, sparse 20,000 x 50,000",
        with_ridge_solution,
        {
            "fastfit": fitted(fastfit.Ridge),
            "scikit-learn sparse_cg": fitted(
                lambda: linear_model.Ridge(solver="sparse_cg", tol=1e-9)
            ),
            "scikit-learn lsqr": fitted(lambda: linear_model.Ridge(solver="lsqr", tol=1e-11)),
        },
        lambda d, model: abs(model.coef_ - d.exact).max() / abs(d.exact).max(),
        1e-9,
        1,
    ),
    by_objective(
        "Huber 200,000 x 20",
        10,
        outliers,
        huber_objective,
        fitted(lambda: linear_model.HuberRegressor(tol=1e-12, max_iter=1000)),
        {
            "fastfit": fitted(fastfit.HuberRegressor),
            "scikit-learn": fitted(linear_model.HuberRegressor),
        },
    ),
    by_objective(
        "Median regression 200,000 x 20",
        4,
        outliers,
        lambda d, model: abs(residuals(d, model)).sum(),
        certified_median,
        {
            "fastfit": fitted(fastfit.LADRegressor),
            "R quantreg pfn": quantreg("pfn"),
            "R quantreg fn": quantreg("fn"),
        },
        tolerance=1e-9,
    ),
    Workload(
        "One gradient step 1,000,000 x 100",
        with_gradient_steps,
        {"fastfit": gradient_step, "a threaded read of X": threaded_read},
        largest_difference,
        1e-12,
        1 / 1.5,
    ),
]
