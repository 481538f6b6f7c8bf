"""Two-stage least squares, with the tests of its instruments.

One fit partials the other terms out of the response, the endogenous features and the instruments,
however many levels those have. The rest is least squares of a few dense columns.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.types import Array, Floats, Part
from fastfit._validation.features import Features
from fastfit._validation.parts import dense_columns, width_of
from fastfit.inference._bread import Bread
from fastfit.inference._covariance import Covariance, combine
from fastfit.inference._errors import Errors
from fastfit.inference._problem import Problem
from fastfit.inference._tests import Distribution, WaldTest, joint_test
from fastfit.linear_model.stored_state import with_coefficients
from fastfit.optimize.families import linear_scores

_EXPLAINED = 1e-7  # A column of which less is left is a sum of the others, as for absorbed effects.
_OF_LIKELIHOOD = ("log_likelihood", "aic", "bic")
_UNDEFINED = WaldTest([], math.nan, 0, None, math.nan)


def two_stage_fit(
    estimator: Any,
    features: Features,
    are_endogenous: Array,
    instruments: Sequence[Part],
    y: Floats,
    weights: Floats | None,
    absorb: list[str],
    errors: Errors,
) -> tuple[Problem, Errors]:
    """`are_endogenous` has an entry for each part. The errors come back with clusters counted."""
    parts: Any = features.data
    is_endogenous = np.repeat(are_endogenous, list(map(width_of, parts)))
    names = [features.spec.feature_name(j) for j in np.flatnonzero(is_endogenous)]
    to_partial = [y, *itertools.compress(parts, are_endogenous), *instruments]
    given = np.array(
        [column for part in to_partial for column in dense_columns(part)], np.float64
    ).T
    others = list(itertools.compress(parts, ~are_endogenous))
    net, slopes, intercepts = _net(estimator, others, given, weights)
    count = len(names)
    net_y, net_x, net_z = net[:, 0], net[:, 1 : 1 + count], net[:, 1 + count :]
    spread = given[:, 1:].std(axis=0) if estimator.fit_intercept else abs(given[:, 1:]).max(axis=0)
    is_left = abs(net[:, 1:]).max(axis=0) > _EXPLAINED * spread
    first = _Regression(net_z[:, is_left[count:]], weights) if is_left[count:].any() else None
    if not first or first.rank < count:
        raise ValueError(
            f"There are too few instruments: {first.rank if first else 0} beside the other terms, "
            f"for {count} endogenous feature(s): {list_some(names)}."
        )
    predicted = np.array([first.fitted(column) for column in net_x.T]).T
    second = _Regression(predicted, weights)
    if second.rank < count or not is_left[:count].all():
        raise ValueError(
            f"The instruments do not tell {list_some(names)} apart from the other terms, so the "
            "model is not identified."
        )

    coef, effects = np.empty(features.cols), second.coef(net_y)
    coef[is_endogenous], coef[~is_endogenous] = effects, slopes[0] - effects @ slopes[1 : 1 + count]
    intercept = float(intercepts[0] - effects @ intercepts[1 : 1 + count])
    with_coefficients(estimator, features, coef_=coef, intercept_=intercept)
    columns = iter((given[:, 1 : 1 + count] - net_x + predicted).T)
    projected = [
        one
        for part, is_own in zip(parts, are_endogenous, strict=True)
        for one in (itertools.islice(columns, width_of(part)) if is_own else [part])
    ]
    problem = Problem.checked(
        estimator, features, y, weights, None, absorb, features._replace(data=projected)
    )
    errors = errors.for_fit(problem.fit, problem.absorbed).counted(problem.data.weights)
    fit, tests, found = problem.fit, _Tests(problem, errors, count), {}
    for name, column in zip(names, net_x.T, strict=True):
        key = "first_stage_f" + f" of {name}" * (count > 1)
        found[key] = tests.of_last(first, column, 0).statistic
    # The first stages' residuals add nothing to least squares, unless the terms are endogenous.
    control = _Regression(np.asfortranarray(np.hstack([net_x, net_x - predicted])), weights)
    endogeneity = tests.of_last(control, net_y, count)
    found |= {"endogeneity_f": endogeneity.statistic, "endogeneity_pvalue": endogeneity.pvalue}
    if first.rank > count:
        test = tests.overidentification(first, predicted)
        found["overidentification_chi2"] = test.statistic
        found["overidentification_pvalue"] = test.pvalue
    fit = fit._replace(
        name="Two-stage least squares",
        statistics=lambda terms: {
            k: v for k, v in problem.fit.statistics(terms).items() if k not in _OF_LIKELIHOOD
        },
        residual_squares=None,
    )
    return problem._replace(fit=fit, is_optimum=False, statistics=found), errors


def _net(
    estimator: Any, parts: list[Part], given: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Return the residuals, slopes and intercepts of the columns' least squares on the parts."""
    if not parts:
        means = np.average(given, 0, weights) * estimator.fit_intercept
        return given - means, np.empty((given.shape[1], 0)), means
    features = Features(parts, len(given), sum(map(width_of, parts)), None)
    model = type(estimator)(fit_intercept=estimator.fit_intercept).fit(features, given, weights)
    intercepts = np.broadcast_to(model.intercept_, given.shape[1])
    residuals = np.subtract(given, linear_scores(parts, model.coef_, intercepts), order="F")
    return residuals, model.coef_, intercepts


class _Regression:
    """Least squares on some dense columns, with no intercept."""

    def __init__(self, columns: Floats, weights: Floats | None) -> None:
        self.columns, self._weights = columns, weights
        self._found = core.covariance(columns, weights, False, _EXPLAINED)
        self.root = self._found[0][:, :-1]
        self.rank = len(self.root)

    def bread(self, residuals: Floats) -> Bread:
        scores = residuals if self._weights is None else residuals * self._weights
        return Bread(self.columns, self._weights, scores, self._found)

    def coef(self, y: Floats) -> Floats:
        return np.asarray(self.bread(y).gradient @ self.root)

    def fitted(self, y: Floats) -> Floats:
        return combine(self.columns, np.append(self.coef(y), 0))


class _Tests:
    """Each uses the fit's kind of standard errors, and counts the partialled-out terms."""

    def __init__(self, problem: Problem, errors: Errors, endogenous: int) -> None:
        self._problem, self._errors, self._rows = problem, errors, problem.data.weighted_rows()
        self._others = len(problem.bread(None, problem.fit.slopes).root) - endogenous

    def of_last(self, regression: _Regression, y: Floats, skipped: int) -> WaldTest:
        """Test that the columns after the first few add nothing."""
        absorbed, rank = self._problem.absorbed, self._others + regression.rank
        left = self._rows - rank - (absorbed.parameter_count() if absorbed else 0)
        tested = skipped + np.flatnonzero(regression.root[:, skipped:].any(axis=0))
        if left < 1 or not len(tested):
            return _UNDEFINED
        residuals = y - regression.fitted(y)
        squares = float(self._problem.weighted(residuals * residuals).sum())
        factor = self._errors.factor(self._rows, rank, absorbed)
        covariance = self._errors.covariance(regression.bread(residuals), squares / left, factor)
        return _test_zero(regression.coef(y), covariance, tested, self._errors.degrees(left))

    def overidentification(self, first: _Regression, predicted: Floats) -> WaldTest:
        """Return Sargan's test or, with robust standard errors, Hansen's."""
        residuals = self._problem.fit.slopes
        used = [first.bread(column).gradient for column in predicted.T]
        unused = np.linalg.svd(np.array(used))[2][len(used) :] @ first.root
        spare = _Regression(
            linear_scores(first.columns, unused, 0.0).reshape(len(residuals), -1),
            self._problem.data.weights,
        )
        squares = float(self._problem.weighted(residuals * residuals).sum())
        errors = self._errors
        if errors.cov_type.startswith("HC"):
            errors = errors._replace(cov_type="HC0")
        covariance = errors.covariance(
            spare.bread(residuals), squares / self._rows, 1.0, is_centred=False
        )
        return _test_zero(spare.coef(residuals), covariance, np.arange(len(unused)), None)


def _test_zero(coef: Floats, covariance: Covariance, terms: Array, degrees: int | None) -> WaldTest:
    covariance = covariance._replace(root=covariance.root[:, terms])
    names = list(map(str, terms))
    return joint_test(names, coef[terms], covariance, Distribution(degrees)) or _UNDEFINED
