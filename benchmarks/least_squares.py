from types import SimpleNamespace

import data
import numpy as np
import scipy.linalg
from harness import Workload, peer
from sklearn import linear_model

import fastfit


def make(rows, cols, order="C", mean=0.0, weighted=False, dtype=np.float64):
    X, y = data.regression(rows, cols, min(cols, 50), order)
    X = (X + mean).astype(dtype)
    weights = data.weights(rows) if weighted else None
    # The reference is an orthogonal solve on explicitly centred float64 data.
    x_mean, y_mean = np.average(X.astype(float), 0, weights), np.average(y, weights=weights)
    roots = np.ones(rows) if weights is None else np.sqrt(weights)
    centred = np.multiply(X - x_mean, roots[:, None], order="F")
    projected, r = scipy.linalg.qr_multiply(centred, (y - y_mean) * roots, overwrite_a=True)
    slopes = scipy.linalg.solve_triangular(r, projected)
    exact = np.append(y_mean - x_mean @ slopes, slopes)
    return SimpleNamespace(X=X, y=y.astype(float), weights=weights, exact=exact)


def error(d, answer):
    slopes = np.abs(answer[1:] - d.exact[1:]).max() / np.abs(d.exact[1:]).max()
    return max(slopes, abs(answer[0] - d.exact[0]) / max(1, abs(d.exact[0])))


def fit(model, d):
    model.fit(d.X, d.y, d.weights)
    return np.append(model.intercept_, model.coef_)


def numpy_cholesky(d):
    weighted = d.X if d.weights is None else d.X * d.weights[:, None]
    total = len(d.y) if d.weights is None else d.weights.sum()
    sums, y_mean = np.ones(len(d.y), d.X.dtype) @ weighted, np.average(d.y, weights=d.weights)
    gram = weighted.T @ d.X - np.outer(sums, sums) / total
    right = (d.y - y_mean).astype(d.X.dtype) @ weighted
    slopes = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), right)
    return np.append(y_mean - sums @ slopes / total, slopes)


CONTESTANTS = {
    "fastfit": lambda d: fit(fastfit.LinearRegression(), d),
    "scikit-learn Ridge": lambda d: fit(linear_model.Ridge(1e-12), d),
    "scikit-learn-intelex": lambda d: fit(peer("sklearnex.linear_model").LinearRegression(), d),
    "NumPy Cholesky": numpy_cholesky,
    "scikit-learn": lambda d: fit(linear_model.LinearRegression(), d),
}


def ols(name, target, *shape, **options):
    return Workload(name, lambda: make(*shape, **options), CONTESTANTS, error, 1e-9, target)


def fit_and_predict(model, d):
    return model.fit(d.X, d.y).predict(d.X[:1])[0]


WORKLOADS = [
    ols("OLS 5,000,000 x 10", 3, 5_000_000, 10),
    ols("OLS 1,000,000 x 100", 3, 1_000_000, 100),
    ols("OLS 50,000 x 1,000", 1.5, 50_000, 1000),
    ols("OLS 1,000,000 x 40 F, means 300", 5, 1_000_000, 40, "F", mean=300),
    ols("OLS 1,000,000 x 40, weighted", 1, 1_000_000, 40, weighted=True),
    ols("OLS 1,000,000 x 40, float32", 1, 1_000_000, 40, dtype=np.float32),
    Workload(
        "OLS 200 x 5, then predict a row",
        lambda: make(200, 5),
        {
            "fastfit": lambda d: fit_and_predict(fastfit.LinearRegression(), d),
            "scikit-learn": lambda d: fit_and_predict(linear_model.LinearRegression(), d),
        },
        lambda d, answer: abs(answer - d.exact[0] - d.X[0] @ d.exact[1:]),
        1e-10,
        15,
    ),
]
