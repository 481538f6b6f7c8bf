"""Bounds, the group lasso and MCP. A path's error is recomputed here from its coefficients."""

from types import SimpleNamespace

import counts
import data
import numpy as np
import paths
from harness import SelfTimed, Tunable, Workload, peer
from tables import score_error

import fastfit

GROUP = 10
EPS = (
    0.05  # The last alpha over the first, as in R's grpreg and ncvreg when columns outnumber rows.
)


def bounded_claims():
    """No number may lower the rate, and no level may move it by more than about a fifth."""
    d = counts.claims()
    d.bounds = {name: (-0.2, 0.2) if name in d.categories else (0, np.inf) for name in d.frame}
    d.exact = bounded_by_fastfit(d, 1e-12)()
    return d


def bounded_by_fastfit(d, tol=None):
    model = fastfit.PoissonRegressor(alpha=d.alpha, bounds=d.bounds, tol=tol)
    return counts.scores_of(model.fit(d.frame, d.y, offset=d.offset), d.frame)


def bounded_by_glum(d, tol):
    sizes = [d.frame[name].nunique() if name in d.categories else 1 for name in d.bounds]
    lower, upper = np.repeat(list(d.bounds.values()), sizes, axis=0).T
    options = {"family": "poisson", "alpha": d.alpha, "l1_ratio": 0, "gradient_tol": tol}
    model = peer("glum").GeneralizedLinearRegressor(
        lower_bounds=lower, upper_bounds=upper, **options
    )
    return counts.scores_of(model.fit(d.frame, d.y, offset=d.offset), d.frame)


def group_norms(values):
    """Of an array whose first axis is the features."""
    return np.linalg.norm(values.reshape(-1, GROUP, *values.shape[1:]), axis=1)


def grouped():
    """Twenty groups make the signal."""
    rng, X = data.dense(1000, 10_000, "F")
    z = X[:, : 20 * GROUP] @ rng.standard_normal(20 * GROUP)
    y = z / z.std() + 0.5 * rng.standard_normal(len(z))
    largest = group_norms(X.T @ (y - y.mean())).max() / len(y) / np.sqrt(GROUP)
    return SimpleNamespace(X=X, y=y, loss="squared", alphas=largest * np.geomspace(1, EPS, 100))


def sparse_signal():
    X, y = data.regression(1000, 10_000, 50, "F")
    largest = abs(X.T @ (y - y.mean())).max() / len(y)
    return SimpleNamespace(X=X, y=y, alphas=largest * np.geomspace(1, EPS, 100))


def centred_residuals(d, coefs):
    residuals = d.y[:, None] - d.X @ coefs.T
    return residuals - residuals.mean(0)


def worst_group_gap(d, coefs):
    r, y, levels = centred_residuals(d, coefs), d.y - d.y.mean(), d.alphas * np.sqrt(GROUP)
    s = np.minimum(1, levels * len(y) / group_norms(d.X.T @ r).max(0))
    gaps = (1 + s**2) * (r**2).sum(0) / 2 - s * (y @ r)
    return (gaps + len(y) * levels * group_norms(coefs.T).sum(0)).max() / (y @ y / 2)


def worst_mcp_violation(d, coefs):
    """Over alpha. The contestants may reach different local minima."""
    pull, w = d.X.T @ centred_residuals(d, coefs) / len(d.y), coefs.T
    slopes = np.sign(w) * np.maximum(d.alphas - abs(w) / 3, 0)
    return (np.where(w == 0, abs(pull) - d.alphas, abs(pull - slopes)) / d.alphas).max()


def groups_by_fastfit(d):
    labels = np.arange(d.X.shape[1]) // GROUP
    return fastfit.fit_path(d.X, d.y, alphas=d.alphas, feature_groups=labels).coefs


def groups_by_adelie(d, tol):
    timed = paths.adelie(d, tol, GROUP)
    return SelfTimed(timed.answer[0], timed.seconds)


def groups_by_skglm(d, tol):
    weights = np.full(d.X.shape[1] // GROUP, np.sqrt(GROUP))
    model = peer("skglm").GroupLasso(
        GROUP, weights=weights, tol=tol, max_iter=1000, warm_start=True
    )
    return np.array([model.set_params(alpha=a).fit(d.X, d.y).coef_.copy() for a in d.alphas])


def mcp_by_skglm(d, tol):
    model = peer("skglm").MCPRegression(gamma=3, tol=tol, max_iter=1000)
    return model.path(d.X, d.y, d.alphas)[1].T[:, :-1]


WORKLOADS = [
    Workload(
        "Poisson with exposure and bounds",
        bounded_claims,
        {"fastfit": bounded_by_fastfit, "glum": Tunable(bounded_by_glum, 1e-5)},
        score_error,
        1e-3,
        10,
    ),
    Workload(
        "Group lasso path 1,000 x 10,000 F",
        grouped,
        {
            "fastfit": groups_by_fastfit,
            "adelie": Tunable(groups_by_adelie, 1e-14),
            "skglm": Tunable(groups_by_skglm, 1e-6),
        },
        worst_group_gap,
        3e-6,
        3,
    ),
    Workload(
        "MCP path 1,000 x 10,000 F",
        sparse_signal,
        {
            "fastfit": lambda d: fastfit.fit_path(d.X, d.y, alphas=d.alphas, penalty="mcp").coefs,
            "skglm": Tunable(mcp_by_skglm, 1e-5),
        },
        worst_mcp_violation,
        1e-3,
        3,
    ),
]
