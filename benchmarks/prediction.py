"""Probabilities of a fitted model, for dense X in either order."""

from types import SimpleNamespace

import data
import numpy as np
from harness import Workload
from scipy.special import expit
from sklearn import linear_model

import fastfit

CONTESTANTS = {
    "fastfit": lambda d: d.ours.predict_proba(d.X),
    "scikit-learn": lambda d: d.theirs.predict_proba(d.X),
}


def with_model(cols, order):
    rng, X = data.dense(1_000_000, cols, order)
    y = data.labels(rng, data.signal(rng, X, cols // 2))
    d = SimpleNamespace(X=X)
    d.theirs = linear_model.LogisticRegression().fit(X[:20_000], y[:20_000])
    d.ours = fastfit.LogisticRegression().fit(X[:20_000], y[:20_000])
    d.ours.coef_, d.ours.intercept_ = d.theirs.coef_, d.theirs.intercept_
    d.exact = expit(np.outer(X @ d.theirs.coef_[0] + d.theirs.intercept_, [-1, 1]))
    return d


def probabilities(cols, order):
    return Workload(
        f"predict_proba 1,000,000 x {cols}" + ", Fortran order" * (order == "F"),
        lambda: with_model(cols, order),
        CONTESTANTS,
        lambda d, answer: abs(answer - d.exact).max(),
        1e-13,
        2.5,
    )


WORKLOADS = [probabilities(cols, order) for cols in (100, 10) for order in "CF"]
