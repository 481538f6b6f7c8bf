"""Logistic regression with Firth's bias reduction: the posterior mode under Jeffreys' prior."""

from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.signals import warn
from fastfit._common.types import Array, Floats
from fastfit._validation.features import Features
from fastfit.exceptions import ConvergenceWarning
from fastfit.inference._bread import Bread
from fastfit.inference._covariance import combine
from fastfit.inference._links import slopes_of_means
from fastfit.inference._problem import Problem
from fastfit.linear_model.stored_state import with_coefficients

_MOST_STEPS = 2000
_LONGEST_STEP = 3.0  # Of a score.
_LEAST_GAIN = 1e-18  # The squared step, in standard errors.


def firth_fit(
    estimator: Any, features: Features, y: Array, weights: Floats | None, absorb: list[str]
) -> Problem:
    from scipy.special import expit

    design, trials = features.data, np.ones(len(y)) if weights is None else weights
    offset = 0.0 if features.offset is None else features.offset

    def bread_of(curvatures: Floats, slopes: Floats) -> Bread:
        found = core.covariance(design, curvatures, estimator.fit_intercept, 0.0)
        return Bread(design, curvatures, slopes, found)

    coef = np.zeros(features.cols + 1)
    for _ in range(_MOST_STEPS):
        scores = combine(design, coef) + offset
        means, variances = expit(scores), slopes_of_means("logit", scores)
        leverages = bread_of(trials * variances, scores).leverages()
        # Each row gains its leverage in trials, of which half are successes.
        slopes = trials * (y - means) + leverages * (0.5 - means)
        bread = bread_of((trials + leverages) * variances, slopes)
        if bread.gradient @ bread.gradient < _LEAST_GAIN:
            break
        coef += bread.gradient @ bread.root / max(bread.newton_change().max() / _LONGEST_STEP, 1)
    else:
        warn(f"Firth's fit did not converge in {_MOST_STEPS:,} steps.", ConvergenceWarning)
    fitted: dict[str, Any] = {"coef_": coef[:-1], "intercept_": float(coef[-1])}
    if "C" in estimator.get_params():
        fitted = {"coef_": coef[None, :-1], "intercept_": coef[-1:], "classes_": np.arange(2)}
    with_coefficients(estimator, features, link_="logit", **fitted)
    problem = Problem.checked(estimator, features, y, weights, None, absorb)
    fit = problem.fit._replace(
        name="Firth's logistic regression", slopes=-slopes / np.where(trials, trials, 1)
    )
    return problem._replace(fit=fit, is_optimum=False)
