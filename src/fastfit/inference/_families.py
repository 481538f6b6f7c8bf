"""What each kind of fit contributes to its covariance, and its own statistics."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Floats
from fastfit._model.fitted import FittedModel
from fastfit.inference._intervals import through_link
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.theta import Counts
from fastfit.metrics import (
    mean_huber_loss,
    mean_pinball_loss,
    mean_squared_error,
    r2_score,
    residual_sum_of_squares,
)
from fastfit.optimize.data import Data
from fastfit.optimize.deviance import deviance, null_scores

_LINK_TITLES = {"logit": "Logistic", "probit": "Probit", "cloglog": "Complementary log-log"}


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
    loss_rounding: float = 0.0  # Of a `mean_loss` that is a difference, and may be only rounding.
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
        } | _information_criteria(_normal_log_likelihood(data, rss), terms + 1, n)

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


def _normal_log_likelihood(data: Data, squares: float) -> float:
    """Use the variance that this sum of squares gives. The weights are inverse variances."""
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
        name, (_, slopes, curvatures) = f"{_LINK_TITLES[model.link]} regression", found
        if model.link != "logit":  # Whose curvature does not depend on y.
            curvatures = _expected_curvatures(model, z)
        null_loss = mean_loss(_null_scores_of(model.family, data))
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
        } | _information_criteria(-total * loss, terms, rows)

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
        has_flat_rows=_has_flat_rows(found[-model.outputs :].min(axis=0), data),
        probabilities=probabilities,
    )


def _derivatives(family: core.Family, data: Data, z: Floats) -> Floats:
    """Return the losses, the slopes, and then the curvatures or a softmax's probabilities."""
    return family.evaluate(data.targets, z.T)[:, : len(z)]


def _expected_curvatures(model: FittedModel, z: Floats) -> Floats:
    # A loss's curvature is linear in y, so its mean is its value at the mean.
    return model.family.evaluate(through_link(model, z), z)[2, : len(z)]


def _null_scores_of(family: core.Family, data: Data) -> Floats:
    """Return the scores of the same model with no features."""
    if data.fit_intercept:
        return null_scores(family, data)
    return np.zeros(data.features.rows) + (0 if data.offset is None else data.offset)


def _has_flat_rows(curvatures: Floats, data: Data) -> bool:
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
    standardized = (residuals / width).clip(-40, 40)
    density = np.exp(-np.square(standardized) / 2) / (width * math.sqrt(2 * math.pi))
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
        signed_slopes=np.where(abs(standardized) < 1e-9, 0, (residuals < 0) - level),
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
            "Most residuals are equal, so the density that standard errors need is undefined."
        )
    return float(spread * (normal.inv_cdf(level + span) - normal.inv_cdf(level - span)))


def generalized(model: FittedModel, estimation: Estimation, data: Data, z: Floats) -> Fit:
    """Take the expected information, and Pearson's dispersion if there is one, as R's glm does."""
    family, shape, rows = model.family, estimation.shape, data.weighted_rows()
    weights = 1.0 if data.weights is None else data.weights
    if data.weights is not None:  # A row that counts for nothing may have any score.
        z = np.where(data.weights > 0, z, z[data.weights.argmax()])
    losses, slopes, _ = _derivatives(family, data, z)
    curvatures = _expected_curvatures(model, z)
    pearson = float(np.sum(weights * slopes * (slopes / curvatures.clip(1e-300))))
    is_binomial = family.most_target == 1
    is_count = is_binomial or family.name in ("poisson", "negative_binomial")

    def dispersion(terms: int) -> float:
        return 1.0 if is_count else pearson / (rows - terms)

    def statistics(terms: int) -> dict[str, float]:
        found = {"deviance": deviance(family, data, z)}
        found["null_deviance"] = deviance(family, data, _null_scores_of(family, data))
        found["dispersion"] = dispersion(terms)
        found["pearson_chi2"] = pearson
        if is_binomial:
            loglik = _saturated_binomial(data) - found["deviance"] / 2
            return found | _information_criteria(loglik, terms, rows)
        if is_count:
            theta = shape.get("theta", math.inf)
            loglik = Counts.of(data).saturated_log_likelihood(theta) - found["deviance"] / 2
            criteria = _information_criteria(loglik, terms + estimation.fitted_shapes, rows)
            return {**found, **shape, **criteria}
        power = shape.get("power", 2)
        if power not in (0, 2, 3) or not found["deviance"] > 0:
            return found  # No other Tweedie density has a closed form.
        loglik = _tweedie_log_likelihood(data, power, found["deviance"])
        return found | _information_criteria(loglik, terms + 1, rows)

    name = model.name.removesuffix("Regressor").replace("NegativeBinomial", "Negative binomial")
    name += " regression" + (f" of power {shape['power']:g}" if "power" in shape else "")
    return Fit(
        name + f" with the {model.link} link" * is_binomial,
        slopes,
        curvatures,
        dispersion,
        statistics,
        lambda z: deviance(family, data, z) / data.total_weight(),
        classical_curvatures=True,
        test="z" if is_count else "t",
        score_variance=pearson / rows,
        loss_rounding=1e-14 * float(np.average(abs(losses), weights=data.weights)),
        saturates=family.least_target == 0 and not family.excludes_least,
        has_flat_rows=_has_flat_rows(curvatures, data),
    )


def _saturated_binomial(data: Data) -> float:
    """Return the log likelihood of probabilities that equal y, where the weights are the trials."""
    from scipy.special import betaln, xlog1py, xlogy

    kept = (data.targets > 0) & (data.targets < 1)  # The others' is zero.
    y = data.targets[kept].astype(float)
    trials = 1.0 if data.weights is None else data.weights[kept].astype(float)
    successes, failures = trials * y, trials * (1 - y)
    log_ways = -np.log1p(trials) - betaln(successes + 1, failures + 1)
    return float(np.sum(log_ways + xlogy(successes, y) + xlog1py(failures, -y)))


def _tweedie_log_likelihood(data: Data, power: float, total_deviance: float) -> float:
    """Return the log likelihood at the dispersion that the deviance gives."""
    if power == 0:  # Only here are the weights inverse variances, and not counts.
        return _normal_log_likelihood(data, total_deviance)
    weights = np.ones(data.features.rows) if data.weights is None else data.weights
    total = data.total_weight()
    shape = total / total_deviance
    logs = float(data.counted(weights) @ np.log(data.counted(data.targets), dtype=float))
    if power == 3:
        return -total * (math.log(2 * math.pi / shape) + 1) / 2 - 1.5 * logs
    return total * (shape * math.log(shape) - shape - math.lgamma(shape) - 0.5) - logs


def _information_criteria(loglik: float, terms: int, n: float) -> dict[str, float]:
    return {
        "log_likelihood": loglik,
        "aic": 2 * (terms - loglik),
        "bic": terms * math.log(n) - 2 * loglik,
    }
