"""Each loss and the optimality conditions, written again in NumPy."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.special import expit, log_ndtr, logsumexp, softmax

from fastfit import _fastfit_core as core


class Poisson:
    def evaluate(self, y, z):
        return np.exp(z) - y * z, np.exp(z) - y, np.exp(z)


class LogCosh:
    def evaluate(self, y, z):
        return np.logaddexp(z - y, y - z), np.tanh(z - y)


@dataclass(frozen=True)
class Case:
    options: dict
    value: object  # Of (y, z), for each row.
    slope: object
    draw: object  # Targets, from (rng, z).
    compiled: object = None
    smooth: bool = True
    outputs: tuple = field(default=())


def noisy(rng, z):
    return z + rng.standard_t(4, len(z))


def normal_hazard(z):
    return np.exp(-(z**2) / 2 - log_ndtr(-z)) / np.sqrt(2 * np.pi)


def log_cloglog_odds(z):
    rate = np.exp(z.clip(-700, 700))
    return rate + np.log(-np.expm1(-rate))


def one_hot(y):
    return np.eye(3)[y.astype(int)]


LOSSES = {
    "squared": Case(
        {"loss": "squared"},
        lambda y, z: (y - z) ** 2 / 2,
        lambda y, z: z - y,
        noisy,
        core.Family("squared", {}),
    ),
    "absolute": Case(
        {"loss": "absolute"},
        lambda y, z: abs(y - z),
        lambda y, z: np.sign(z - y),
        noisy,
        core.Family("absolute", {}),
        smooth=False,
    ),
    "quantile": Case(
        {"loss": "quantile", "quantile": 0.3},
        lambda y, z: (y - z) * (0.3 - (y < z)),
        lambda y, z: (y < z) - 0.3,
        noisy,
        core.Family("quantile", {"quantile": 0.3}),
        smooth=False,
    ),
    "huber": Case(
        {"loss": "huber", "delta": 0.7},
        lambda y, z: np.where(abs(y - z) < 0.7, (y - z) ** 2 / 2, 0.7 * abs(y - z) - 0.7**2 / 2),
        lambda y, z: np.clip(z - y, -0.7, 0.7),
        noisy,
        core.Family("huber", {"delta": 0.7}),
    ),
    "logistic": Case(
        {"loss": "logistic"},
        lambda y, z: np.logaddexp(0, z) - y * z,
        lambda y, z: expit(z) - y,
        lambda rng, z: 1 * (rng.uniform(size=len(z)) < expit(z)),
        core.Family("logistic", {}),
    ),
    "multinomial": Case(
        {"loss": "multinomial"},
        lambda y, z: logsumexp(z, axis=1) - (one_hot(y) * z).sum(1),
        lambda y, z: softmax(z, axis=1) - one_hot(y),
        lambda rng, z: np.argmax(np.c_[z, -z, 0 * z] + rng.gumbel(size=(len(z), 3)), axis=1),
        core.Family("multinomial", {"classes": 3}),
        outputs=(3,),
    ),
    "poisson": Case(
        {"loss": Poisson()},
        lambda y, z: np.exp(z) - y * z,
        lambda y, z: np.exp(z) - y,
        lambda rng, z: rng.poisson(np.exp(z / 2)),
    ),
    "compiled poisson": Case(
        {"loss": "poisson"},
        lambda y, z: np.exp(z) - y * z,
        lambda y, z: np.exp(z) - y,
        lambda rng, z: rng.poisson(np.exp(z / 2)),
        core.Family("poisson", {}),
    ),
    "log-cosh": Case(
        {"loss": LogCosh()},
        lambda y, z: np.logaddexp(z - y, y - z),
        lambda y, z: np.tanh(z - y),
        noisy,
    ),
    "probit": Case(
        {"loss": "probit"},
        lambda y, z: -log_ndtr((2 * y - 1) * z),
        lambda y, z: (1 - 2 * y) * normal_hazard((1 - 2 * y) * z),
        lambda rng, z: 1 * (rng.normal(size=len(z)) < z / 2),
        core.Family("probit", {}),
    ),
    "cloglog": Case(
        {"loss": "cloglog"},
        lambda y, z: np.where(y == 1, np.logaddexp(0, -log_cloglog_odds(z)), np.exp(z * (1 - y))),
        lambda y, z: np.where(y == 1, -np.exp(z - log_cloglog_odds(z)), np.exp(z * (1 - y))),
        lambda rng, z: 1 * (rng.exponential(size=len(z)) < np.exp(z / 2)),
        core.Family("cloglog", {}),
    ),
}
SMOOTH = [name for name, case in LOSSES.items() if case.smooth]

STORAGES = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "coo": sparse.coo_array,
}


def draw_problem(rng, loss, rows=300, cols=5):
    """X has zeros, and values that float32 holds exactly."""
    X = rng.normal(0.3, 1.3, (rows, cols)) * (rng.uniform(size=(rows, cols)) < 0.6)
    X = X.astype(np.float32).astype(float)
    return X, LOSSES[loss].draw(rng, X[:, :3] @ [1, -1, 0.5][:cols] + 0.3)


def assess(
    X,
    y,
    loss,
    coef,
    intercept,
    *,
    alpha=0,
    l1_ratio=0,
    sample_weight=None,
    offset=0,
    penalty_factor=1,
    positive=False,
    fit_intercept=True,
):
    """Returns the objective and the largest violation of its optimality conditions."""
    case = LOSSES[loss]
    shares = np.ones(len(y)) if sample_weight is None else sample_weight
    shares = shares / shares.sum()
    z = X @ coef.T + intercept + offset
    l1, l2 = alpha * l1_ratio * penalty_factor, alpha * (1 - l1_ratio) * penalty_factor
    objective = shares @ case.value(y, z) + np.sum(l1 * abs(coef) + l2 * coef**2 / 2)
    slopes = case.slope(y, z).T * shares
    gradient = slopes @ X + l2 * coef
    at_zero = np.maximum((-gradient if positive else abs(gradient)) - l1, 0)
    violation = np.where(coef == 0, at_zero, abs(gradient + l1 * np.sign(coef)))
    assert not positive or coef.min() >= 0
    assert fit_intercept or not np.any(intercept)
    return objective, max(violation.max(), fit_intercept * abs(slopes.sum(-1)).max())
