"""What the models of counts and amounts contribute to a summary. The conventions are R's glm's."""

import math

import numpy as np

from fastfit._common.types import Floats
from fastfit._model.fitted import FittedModel
from fastfit.inference._families import (
    Fit,
    has_flat_rows,
    information_criteria,
    normal_log_likelihood,
    null_scores_of,
)
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.theta import Counts
from fastfit.optimize.data import Data
from fastfit.optimize.deviance import deviance


def generalized(model: FittedModel, estimation: Estimation, data: Data, z: Floats) -> Fit:
    """Take the expected information, and Pearson's dispersion where the family has one."""
    family, shape, rows = model.family, estimation.shape, data.weighted_rows()
    weights = 1.0 if data.weights is None else data.weights
    if data.weights is not None:  # A row that counts for nothing may have any score.
        z = np.where(data.weights > 0, z, z[data.weights.argmax()])
    slopes = family.evaluate(data.targets, z)[1, : len(z)]
    means = z if family.is_quadratic else np.exp(z)
    # A loss's curvature is linear in y, so its mean is its value at the mean.
    curvatures = family.evaluate(means, z)[2, : len(z)]
    pearson = float(np.sum(weights * slopes * (slopes / curvatures.clip(1e-300))))
    is_count = family.name in ("poisson", "negative_binomial")

    def dispersion(terms: int) -> float:
        return 1.0 if is_count else pearson / (rows - terms)

    def statistics(terms: int) -> dict[str, float]:
        found = {"deviance": deviance(family, data, z)}
        found["null_deviance"] = deviance(family, data, null_scores_of(family, data))
        found["dispersion"] = dispersion(terms)
        found["pearson_chi2"] = pearson
        if is_count:
            theta = shape.get("theta", math.inf)
            loglik = Counts.of(data).saturated_log_likelihood(theta) - found["deviance"] / 2
            criteria = information_criteria(loglik, terms + estimation.fitted_shapes, rows)
            return {**found, **shape, **criteria}
        power = shape.get("power", 2)
        if power not in (0, 2, 3) or not found["deviance"] > 0:
            return found  # No other Tweedie density has a closed form.
        loglik = _of_amounts(data, power, found["deviance"])
        return found | information_criteria(loglik, terms + 1, rows)

    name = model.name.removesuffix("Regressor").replace("Binomial", " binomial")
    return Fit(
        f"{name} regression" + (f" of power {shape['power']:g}" if "power" in shape else ""),
        slopes,
        curvatures,
        dispersion,
        statistics,
        lambda z: deviance(family, data, z) / data.total_weight(),
        classical_curvatures=True,
        test="z" if is_count else "t",
        score_variance=pearson / rows,
        saturates=family.least_target == 0 and not family.excludes_least,
        has_flat_rows=has_flat_rows(curvatures, data),
    )


def _of_amounts(data: Data, power: float, total_deviance: float) -> float:
    """Return the log likelihood at the dispersion that the deviance gives."""
    if power == 0:  # Only here are the weights inverse variances, and not counts.
        return normal_log_likelihood(data, total_deviance)
    weights = np.ones(data.features.rows) if data.weights is None else data.weights
    total = data.total_weight()
    shape = total / total_deviance
    logs = float(data.counted(weights) @ np.log(data.counted(data.targets), dtype=float))
    if power == 3:
        return -total * (math.log(2 * math.pi / shape) + 1) / 2 - 1.5 * logs
    return total * (shape * math.log(shape) - shape - math.lgamma(shape) - 0.5) - logs
