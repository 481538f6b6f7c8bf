"""Lasso paths. The error is the worst duality gap over the null objective, recomputed here."""

import os
import pickle
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import data
import numpy as np
import pytest
import scipy.sparse
from harness import SelfTimed, Tunable, Workload, peer, run_r
from scipy.special import expit
from sklearn import linear_model

import fastfit


def with_grid(X, y, eps, loss="squared"):
    largest = abs(X.T @ (y - y.mean())).max() / len(y)
    return SimpleNamespace(X=X, y=y, loss=loss, alphas=largest * np.geomspace(1, eps, 100))


def dense(rows, cols, used, eps):
    d = with_grid(*data.regression(rows, cols, used, "F"), eps)
    d.by_rows = np.ascontiguousarray(d.X)
    return d


def sparse():
    rng, X = data.sparse(20_000, 50_000)
    return with_grid(X, data.signal(rng, X, 200) + 0.5 * rng.standard_normal(20_000), 0.03)


def logistic():
    rng, X = data.dense(20_000, 500, "F")
    return with_grid(X, data.labels(rng, data.signal(rng, X, 30)).astype(float), 0.01, "logistic")


def wide_huber():
    X, y = data.robust(205, 1301, 10)
    d = with_grid(np.asfortranarray(X), (y - np.median(y)).clip(-1, 1), 0.01, "huber")
    d.y = y
    return d


def worst_gap(d, answer):
    coefs, rows, y = answer[0], len(d.y), d.y - d.y.mean()
    if len(coefs) != len(d.alphas):
        return np.inf
    r = y[:, None] - d.X @ coefs.T
    r -= r.mean(0)
    s = np.minimum(1, d.alphas * rows / abs(d.X.T @ r).max(0))
    squares = (r**2).sum(0)
    gaps = (1 + s**2) * squares / 2 - s * (y @ r) + rows * d.alphas * abs(coefs).sum(1)
    return gaps.max() / (y @ y / 2)


def worst_violation(d, answer):
    coefs, intercepts = answer
    if len(coefs) != len(d.alphas):
        return np.inf
    z = (d.X @ coefs.T + intercepts).T
    slopes = (z - d.y).clip(-1, 1) if d.loss == "huber" else expit(z) - d.y
    slopes /= len(d.y) * d.alphas[:, None]
    g = slopes @ d.X
    return max(
        np.where(coefs == 0, abs(g) - 1, abs(g + np.sign(coefs))).max(), abs(slopes.sum(1)).max()
    )


def ours(d, X=None):
    path = fastfit.fit_path(d.X if X is None else X, d.y, loss=d.loss, alphas=d.alphas)
    return path.coefs, path.intercepts


def centred(d):
    """These peers' paths have no intercept. Their sparse X is centred through its means."""
    means = np.asarray(d.X.mean(0)).ravel()
    if scipy.sparse.issparse(d.X):
        return d.X, d.y - d.y.mean(), {"X_offset": means, "X_scale": np.ones(len(means))}
    return d.X - means, d.y - d.y.mean(), {}


def scikit_learn(d, tol):
    X, y, extra = centred(d)
    return (linear_model.lasso_path(X, y, alphas=d.alphas, tol=tol, max_iter=10**5, **extra)[1].T,)


def celer(d, tol):
    X, y, extra = centred(d)
    return (
        peer("celer")
        .celer_path(X, y, "lasso", alphas=d.alphas, tol=tol, max_iter=100, **extra)[1]
        .T,
    )


def skglm(d, tol):
    library = peer("skglm")
    if d.loss == "squared":
        model = library.Lasso(tol=tol, max_iter=1000)
        coefs = model.path(d.X, d.y, d.alphas)[1].T
        return coefs[:, :-1], coefs[:, -1]
    model = library.SparseLogisticRegression(tol=tol, max_iter=1000, warm_start=True)
    fits = (model.set_params(alpha=alpha).fit(d.X, d.y) for alpha in d.alphas)
    coefs = np.array([np.append(fit.coef_, fit.intercept_) for fit in fits])
    return coefs[:, :-1], coefs[:, -1]


def skglm_huber(d, tol):
    solver = peer("skglm.solvers").AndersonCD(1000, tol=tol, warm_start=True)
    model = peer("skglm").GeneralizedLinearEstimator(peer("skglm.datafits").Huber(1), solver=solver)
    coefs = []
    for alpha in d.alphas:
        model.penalty = peer("skglm.penalties").L1(alpha)
        model.fit(d.X, d.y)
        coefs.append(np.append(model.coef_, model.intercept_))
    return np.array(coefs)[:, :-1], np.array(coefs)[:, -1]


def glmnet(d, thresh):
    family = "gaussian" if d.loss == "squared" else "binomial"
    arrays, setup = {"X": d.X}, "glmnet.control(fdev=0, devmax=1)"
    if scipy.sparse.issparse(d.X):
        arrays = {"i": d.X.indices, "p": d.X.indptr, "x": d.X.data}
        setup += f"; X <- Matrix::sparseMatrix(i=i+1, p=p, x=x, dims=c{d.X.shape})"
    options = f"lambda=alphas, standardize=FALSE, thresh={thresh}, maxit=1e8"
    call = f"glmnet(X, y, '{family}', {options})"
    timed = run_r("glmnet", call, setup, "as.matrix(coef(out))", y=d.y, alphas=d.alphas, **arrays)
    models = timed.answer.reshape(-1, d.X.shape[1] + 1)
    return SelfTimed((models[:, 1:], models[:, 0]), timed.seconds)


ADELIE = """
import pickle, time, adelie, numpy as np, scipy.sparse
X, y, alphas, loss, size, tol, threads = pickle.load(open("in", "rb"))
X = np.load("X.npy") if X else scipy.sparse.load_npz("X.npz")
wrap = adelie.matrix.dense if isinstance(X, np.ndarray) else adelie.matrix.sparse
family = adelie.glm.gaussian if loss == "squared" else adelie.glm.binomial
seconds = []
for n_threads in (1, threads):
    start = time.perf_counter()
    state = adelie.grpnet(wrap(X, n_threads=n_threads), family(np.array(y)),
        lmda_path=np.array(alphas), tol=tol, irls_tol=tol, early_exit=False, progress_bar=False,
        groups=np.arange(0, X.shape[1], size), n_threads=n_threads, max_iters=10**8)
    seconds.append(time.perf_counter() - start)
np.savez("out", state.betas.toarray(), state.intercepts, min(seconds))
"""


def adelie(d, tol, group_size=1):
    """It pins NumPy below 2, so it runs in an environment of its own."""
    python = os.environ.get("ADELIE_PYTHON", "")
    if not Path(python).is_file():
        pytest.skip("ADELIE_PYTHON does not name a Python that has adelie")
    is_dense = isinstance(d.X, np.ndarray)
    with tempfile.TemporaryDirectory() as folder:
        (np.save if is_dense else scipy.sparse.save_npz)(Path(folder, "X"), d.X)
        problem = (is_dense, d.y.tolist(), d.alphas.tolist(), d.loss, group_size)
        given = (*problem, tol, fastfit.get_num_threads())
        Path(folder, "in").write_bytes(pickle.dumps(given))
        subprocess.run([python, "-c", ADELIE], cwd=folder, check=True)
        coefs, intercepts, seconds = np.load(Path(folder, "out.npz")).values()
    return SelfTimed((coefs, intercepts), float(seconds))


PEERS = {
    "R glmnet": glmnet,
    "adelie": adelie,
    "celer": celer,
    "scikit-learn": scikit_learn,
    "skglm": skglm,
}
OURS = {"fastfit": ours}
OURS_IN_BOTH_ORDERS = OURS | {"fastfit, C order": lambda d: ours(d, d.by_rows)}


def peers(guesses):
    """The likely winners come first, so that hopeless ones are given up early."""
    return {name: Tunable(PEERS[name], guess) for name, guess in guesses.items()}


def with_cv_errors():
    d = dense(200_000, 200, 30, 0.001)
    d.exact = linear_model.LassoCV(tol=1e-10).fit(d.X, d.y).mse_path_
    return d


def with_ten_targets():
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.normal(size=(5000, 1000)))
    Y = X[:, :30] @ rng.normal(size=(30, 10)) + 3 * rng.normal(size=(5000, 10))
    d = SimpleNamespace(X=X, Y=Y)
    d.exact = targets_path(linear_model, d, tol=1e-12)
    return d


def targets_path(module, d, **options):
    return module.lasso_path(d.X, d.Y, alphas=30, eps=0.03, **options)[1]


# The peers stop on other measures, so a gap of up to 3e-6 counts as "about 1e-6".
WORKLOADS = [
    Workload(
        "Lasso path 500 x 20,000 F",
        lambda: dense(500, 20_000, 20, 0.01),
        OURS_IN_BOTH_ORDERS
        | peers(
            {"adelie": 1e-15, "R glmnet": 1e-14, "celer": 1e-6, "skglm": 1e-7, "scikit-learn": 1e-6}
        ),
        worst_gap,
        3e-6,
        10,
    ),
    Workload(
        "Lasso path 200,000 x 200 F",
        lambda: dense(200_000, 200, 30, 0.001),
        OURS_IN_BOTH_ORDERS
        | peers({"scikit-learn": 1e-6, "R glmnet": 1e-13, "adelie": 1e-14, "celer": 1e-6}),
        worst_gap,
        3e-6,
        3,
    ),
    Workload(
        "Lasso path, sparse 20,000 x 50,000",
        sparse,
        OURS
        | peers(
            {"R glmnet": 1e-13, "adelie": 1e-14, "celer": 1e-6, "skglm": 1e-8, "scikit-learn": 1e-6}
        ),
        worst_gap,
        3e-6,
        4,
    ),
    Workload(
        "L1 logistic path 20,000 x 500 F",
        logistic,
        OURS | peers({"R glmnet": 1e-11, "adelie": 1e-11, "skglm": 1e-6}),
        worst_violation,
        1e-3,
        5,
    ),
    Workload(
        "L1 Huber path 205 x 1,301 F",
        wide_huber,
        OURS | {"skglm": Tunable(skglm_huber, 1e-6)},
        worst_violation,
        1e-3,
        1,
    ),
    Workload(
        "Lasso path 5,000 x 1,000 F, 10 targets",
        with_ten_targets,
        {
            "fastfit": lambda d: targets_path(fastfit, d),
            "scikit-learn": Tunable(lambda d, tol: targets_path(linear_model, d, tol=tol), 1e-4),
        },
        lambda d, coefs: abs(coefs - d.exact).max(),
        1e-3,
        1,
    ),
    Workload(
        "LassoCV, 5 folds, 200,000 x 200",
        with_cv_errors,
        {
            "fastfit": lambda d: fastfit.LassoCV().fit(d.X, d.y),
            "scikit-learn": Tunable(
                lambda d, tol: linear_model.LassoCV(tol=tol).fit(d.X, d.y), 1e-4
            ),
        },
        lambda d, model: abs(model.mse_path_ / d.exact - 1).max(),
        1e-4,
        8,
    ),
]
