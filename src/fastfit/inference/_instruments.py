"""Two-stage least squares, with the tests of its instruments.

One fit takes the response, the endogenous features and the instruments net of all the other terms,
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
from fastfit.inference._covariance import Bread, Covariance, combine
from fastfit.inference._errors import Errors
from fastfit.inference._problem import Problem
from fastfit.inference._tests import Distribution, WaldTest, wald_test
from fastfit.linear_model.stored_state import with_coefficients
from fastfit.optimize.families import linear_scores

_EXPLAINED = 1e-7  # A column of which less is left is a sum of the others, as for absorbed effects.
_OF_LIKELIHOOD = ("log_likelihood", "aic", "bic")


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
    own = [y, *itertools.compress(parts, are_endogenous), *instruments]
    given = np.array([column for part in own for column in dense_columns(part)], np.float64).T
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
            f"for the {count} endogenous {list_some(names)}."
        )
    predicted = np.array([first.fitted(column) for column in net_x.T]).T
    second = _Regression(predicted, weights)
    if second.rank < count or not is_left[:count].all():
        raise ValueError(
            f"The instruments do not tell {list_some(names)} apart from the other terms."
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
        found["first_stage_f" + f" of {name}" * (count > 1)] = tests.of_last(
            first, column, 0
        ).statistic
    # The first stages' residuals add nothing to least squares, unless the terms are endogenous.
    control = _Regression(np.asfortranarray(np.hstack([net_x, net_x - predicted])), weights)
    endogeneity = tests.of_last(control, net_y, count)
    found |= {"endogeneity_f": endogeneity.statistic, "endogeneity_pvalue": endogeneity.pvalue}
    if first.rank > count:
        spare = tests.of_spare_instruments(first, predicted)
        found |= {
            "overidentification_chi2": spare.statistic,
            "overidentification_pvalue": spare.pvalue,
        }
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
    return (
        np.subtract(given, linear_scores(parts, model.coef_, intercepts), order="F"),
        model.coef_,
        intercepts,
    )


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
    """Each has the fit's own kind of errors, and counts the terms that the columns are net of."""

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
        return _joint(
            regression.coef(y)[tested],
            covariance._replace(root=covariance.root[:, tested]),
            self._errors.degrees(left),
        )

    def of_spare_instruments(self, first: _Regression, predicted: Floats) -> WaldTest:
        """Test the residuals against what the fit left unused, as Sargan or else Hansen does."""
        residuals, used = (
            self._problem.fit.slopes,
            [first.bread(own).gradient for own in predicted.T],
        )
        unused = np.linalg.svd(np.array(used))[2][len(used) :] @ first.root
        spare = _Regression(
            linear_scores(first.columns, unused, 0.0).reshape(len(residuals), -1),
            self._problem.data.weights,
        )
        squares = float(self._problem.weighted(residuals * residuals).sum())
        errors = (
            self._errors._replace(cov_type="HC0")
            if self._errors.cov_type.startswith("HC")
            else self._errors
        )
        covariance = errors.covariance(
            spare.bread(residuals), squares / self._rows, 1.0, is_centred=False
        )
        return _joint(
            spare.coef(residuals), covariance._replace(root=covariance.root[:, :-1]), None
        )


_UNDEFINED = WaldTest([], math.nan, 0, None, math.nan)


def _joint(estimates: Floats, covariance: Covariance, degrees: int | None) -> WaldTest:
    stderr, terms = covariance.errors(), [*range(len(estimates))]
    if not ((stderr > 0).all() and covariance.has_full_rank(terms, stderr)):
        return _UNDEFINED
    return wald_test(
        list(map(str, terms)),
        estimates / stderr,
        covariance.matrix(units=stderr),
        Distribution(degrees),
    )
