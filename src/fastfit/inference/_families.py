"""What each kind of fit contributes to its covariance, and its own statistics."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Floats
from fastfit._model.fitted import FittedModel
from fastfit.linear_model.estimation import Estimation
from fastfit.metrics import (
    mean_huber_loss,
    mean_pinball_loss,
    mean_squared_error,
    r2_score,
    residual_sum_of_squares,
)
from fastfit.optimize.data import Data
from fastfit.optimize.deviance import null_scores


class Fit(NamedTuple):
    """The rows' first and second loss derivatives leave out the sample weights."""

    name: str
    slopes: Floats
    curvatures: Floats | None  # None for ones.
    # These take the number of terms. The classical covariance is dispersion·(AᵀHA)⁻¹, where H has
    # the curvatures if `classical_curvatures`, and otherwise ones.
    dispersion: Callable[[int], float]
    statistics: Callable[[int], dict[str, float]]
    mean_loss: Callable[[Floats], float]  # Of any predictions.
    classical_curvatures: bool = False
    test: str = "z"  # Or "t".
    default_cov_type: str = "classical"
    has_classical_errors: bool = True
    # The mean of weight·slope² / curvature, for a smooth loss: a Newton step is judged beside it.
    score_variance: float = math.nan
    saturates: bool = False  # Whether there may be no optimum.
    has_flat_rows: bool = False  # Whose curvature is too small for a Newton step to show that.
    residual_squares: float | None = None  # Of least squares.
    signed_slopes: Floats | None = None  # If `slopes` have only the right size.
    probabilities: Floats | None = None  # Of more than two classes. `slopes` leave out the first.


def least_squares(model: FittedModel, estimation: Estimation, data: Data, z: Floats) -> Fit:
    y, weights, n = data.targets, data.weights, data.weighted_rows()
    rss = residual_sum_of_squares(y, z, sample_weight=weights)

    def statistics(terms: int) -> dict[str, float]:
        if data.fit_intercept:
            r2 = r2_score(y, z, sample_weight=weights)
        else:
            r2 = 1 - rss / (residual_sum_of_squares(y, 0 * z, sample_weight=weights) or math.nan)
        return {  # The criteria count the variance as a parameter.
            "residual_sd": math.sqrt(rss / (n - terms)),
            "r2": r2,
            "adjusted_r2": 1 - (1 - r2) * (n - data.fit_intercept) / (n - terms),
        } | information_criteria(normal_log_likelihood(data, rss), terms + 1, n)

    return Fit(
        "Least squares",
        y - z,
        None,
        lambda terms: rss / (n - terms),
        statistics,
        lambda z: mean_squared_error(y, z, sample_weight=weights),
        test="t",
        score_variance=rss / n,
        residual_squares=rss,
    )


def normal_log_likelihood(data: Data, squares: float) -> float:
    """Return it at the variance that these squares give. The weights are inverse variances."""
    if not squares:
        return math.inf
    rows, weights = data.weighted_rows(), data.weights
    logs = 0.0 if weights is None else float(np.log(data.counted(weights), dtype=float).sum())
    return (logs - rows * (math.log(2 * math.pi * squares / rows) + 1)) / 2


def logistic(model: FittedModel, estimation: Estimation, data: Data, z: Floats) -> Fit:
    assert model.classes is not None
    classes, total, rows = len(model.classes), data.total_weight(), data.weighted_rows()

    def mean_loss(z: Floats) -> float:
        return float(np.average(_derivatives(model.family, data, z)[0], weights=data.weights))

    found, curvatures, probabilities = _derivatives(model.family, data, z), None, None
    if classes == 2:
        name, (_, slopes, curvatures) = "Logistic regression", found
        null_loss = mean_loss(null_scores_of(model.family, data))
    else:
        name = f"Multinomial logistic regression against class {model.classes.tolist()[0]}"
        slopes, probabilities = found[2 : 1 + classes].T, found[1 + classes :].T
        shares = np.bincount(data.targets, data.weights) / total
        shares = shares[shares > 0]
        null_loss = -float(shares @ np.log(shares)) if data.fit_intercept else math.log(classes)
    loss = float(np.average(found[0], weights=data.weights))

    def statistics(terms: int) -> dict[str, float]:
        return {
            "deviance": 2 * total * loss,
            "null_deviance": 2 * total * null_loss,
            "pseudo_r2": 1 - loss / null_loss,
        } | information_criteria(-total * loss, terms, rows)

    return Fit(
        name,
        slopes,
        curvatures,
        lambda _: 1.0,
        statistics,
        mean_loss,
        classical_curvatures=True,
        score_variance=total / rows,
        saturates=True,
        has_flat_rows=has_flat_rows(found[-model.outputs :].min(axis=0), data),
        probabilities=probabilities,
    )


def _derivatives(family: core.Family, data: Data, z: Floats) -> Floats:
    """Return the losses, the slopes, and then the curvatures or a softmax's probabilities."""
    return family.evaluate(data.targets, z.T)[:, : len(z)]


def null_scores_of(family: core.Family, data: Data) -> Floats:
    """Return the scores of the same model with no features."""
    if data.fit_intercept:
        return null_scores(family, data)
    return np.zeros(data.features.rows) + (0 if data.offset is None else data.offset)


def has_flat_rows(curvatures: Floats, data: Data) -> bool:
    counted = data.counted(curvatures)
    return not counted.min() > 1e-8 * min(counted.mean(), 1)


def huber(model: FittedModel, estimation: Estimation, data: Data, z: Floats) -> Fit:
    delta, n = estimation.shape["delta"], data.weighted_rows()
    _, slopes, curvatures = _derivatives(core.Family("huber", {"delta": delta}), data, z)
    inside = np.floor(curvatures)  # For the solvers' sake, outliers have a sliver of curvature.
    share = float(np.average(inside, weights=data.weights))

    def dispersion(terms: int) -> float:  # Huber's H1, with his correction for small samples.
        correction = 1 + terms / n * (1 - share) / share
        return float(correction**2 * (slopes @ slopes) / (n - terms) / share**2)

    return Fit(
        "Huber regression",
        slopes,
        inside,
        dispersion,
        lambda _: {"scale": estimation.shape["scale"], "outlier_share": 1 - share},
        lambda z: mean_huber_loss(data.targets, z, sample_weight=data.weights, delta=delta),
        default_cov_type="classical" if data.weights is None else "HC0",
        has_classical_errors=data.weights is None,
    )


def quantile(model: FittedModel, estimation: Estimation, data: Data, z: Floats) -> Fit:
    """Take the residuals' density at zero, by a Gaussian kernel, as their curvature (Powell)."""
    level, residuals = estimation.shape["quantile"], data.targets - z
    width = _bandwidth(data.counted(residuals), level)
    standardised = (residuals / width).clip(-40, 40)
    density = np.exp(-np.square(standardised) / 2) / (width * math.sqrt(2 * math.pi))
    variance = level * (1 - level)

    def mean_loss(z: Floats) -> float:
        return float(mean_pinball_loss(data.targets, z, sample_weight=data.weights, alpha=level))

    return Fit(
        f"Quantile regression at {level:g}, Hall-Sheather kernel",
        np.full(len(z), math.sqrt(variance)),
        density,
        lambda _: float(variance / density.mean() ** 2),
        lambda _: {"pinball_loss": mean_loss(z), "bandwidth": width},
        mean_loss,
        test="t",
        # The rows that the fit passes through are on neither side.
        signed_slopes=np.where(abs(standardised) < 1e-9, 0, (residuals < 0) - level),
        default_cov_type="HC0",
        has_classical_errors=data.weights is None,
    )


def _bandwidth(residuals: Floats, level: float) -> float:
    normal = NormalDist()
    z, critical = normal.inv_cdf(level), normal.inv_cdf(0.975)
    span = (critical**2 * 1.5 * normal.pdf(z) ** 2 / (2 * z**2 + 1) / len(residuals)) ** (1 / 3)
    while not span < level < 1 - span:
        span /= 2
    lower, upper = np.quantile(residuals, [0.25, 0.75])
    spread = min(residuals.std(ddof=1), (upper - lower) / 1.34)
    if not spread > 1e-12 * np.abs(residuals).mean():
        raise ValueError(
            "Most residuals are equal, so they have no density to give standard errors."
        )
    return float(spread * (normal.inv_cdf(level + span) - normal.inv_cdf(level - span)))


def information_criteria(loglik: float, terms: int, n: float) -> dict[str, float]:
    return {
        "log_likelihood": loglik,
        "aic": 2 * (terms - loglik),
        "bic": terms * math.log(n) - 2 * loglik,
    }
