"""The table of coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.text_table import ShownAsFrame, TextTable
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._validation.arrays import check_weights
from fastfit._validation.row_order import check_row_order
from fastfit.exceptions import RankWarning, UndefinedMetricWarning
from fastfit.inference._covariance import Covariance, Dependency
from fastfit.inference._diagnostics import (
    Diagnostics,
    VarianceInflation,
    diagnostics_of,
    inflation_of,
)
from fastfit.inference._filled import describe_filled, filled_cells
from fastfit.inference._intervals import Intervals, errors_of_rows, through_link
from fastfit.inference._marginal import marginal_effects
from fastfit.inference._optimum import scores_of
from fastfit.inference._problem import Problem
from fastfit.inference._restrictions import linear_restrictions
from fastfit.inference._tests import Distribution, WaldTest, wald_test

_COLUMNS = ("coef", "stderr", "statistic", "pvalue", "low", "high")


class _Basis(NamedTuple):
    """What tests and intervals need beyond the table. Pickles name this class."""

    covariance: Covariance
    distribution: Distribution
    groups: dict[str, list[int]]
    model: FittedModel | None  # None if there are no intervals. An estimator in format 2.
    dependencies: Sequence[Dependency] = ()
    fitted: FittedModel | None = None  # Of any fit. With classes, it has the summary's order.
    estimator: Any = None
    cov_type: str = ""
    response: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Summary(ShownAsFrame):
    """The result of a formula or of `summarize`: the intercept, if any, and then each feature.

    With more than two classes it has those for each class but the first, named ``class: term``.

    Attributes
    ----------
    names : list of str
    coef, stderr, statistic, pvalue : ndarray
        The statistic is coef / stderr, and the p-value is two-sided. All but `coef` are NaN for a
        term whose error cannot be estimated, such as the effect of a single cluster.
    low, high : ndarray
        The confidence interval at `level`.
    aliased : boolean ndarray
        Terms in a linear dependency. The data does not determine them, so their errors are NaN.
    level : float
    method : str
    statistics : dict
        Figures of the whole fit.
    """

    names: list[str]
    coef: Floats
    stderr: Floats
    statistic: Floats
    pvalue: Floats
    low: Floats
    high: Floats
    aliased: Array
    level: float
    method: str
    statistics: dict[str, float]

    def _checked_basis(self) -> "_Basis":
        basis: _Basis | None = vars(self).get("_basis")  # It is no field, and old pickles lack it.
        if basis is None:
            raise ValueError("This summary holds no covariance. Call summarize again.")
        return basis

    def _checked_problem(self) -> Problem:
        problem: Problem | None = vars(self).get("_problem")
        if problem is None:
            raise ValueError(
                "This needs the rows of the fit, which no pickle and no table of marginal effects "
                "keeps. Fit again."
            )
        now, then = scores_of(problem.model, problem.data), problem.scores
        if not np.allclose(now, then, 1e-9, 1e-9 * np.abs(then[np.isfinite(then)]).mean()):
            raise ValueError("The rows have been changed since the fit. Fit again.")
        return problem

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_problem"}

    @property
    def model(self) -> Any:
        """The fitted estimator, which can be saved and exported."""
        if (estimator := self._checked_basis().estimator) is None:
            raise AttributeError("This summary holds no model.")
        return estimator

    @property
    def separated(self) -> Array:
        """Marks the terms that predict some rows perfectly. Their `coef` is infinite."""
        return np.isinf(self.coef)

    def predict(self, data: ArrayLike) -> Floats:
        """Return the mean of the response for new rows.

        Parameters
        ----------
        data : frame or list of dicts

        Returns
        -------
        ndarray
            For two classes, the probability of the positive one. For more, a column for each class,
            the reference first.
        """
        if (model := self._checked_basis().fitted) is None:
            raise ValueError("This summary holds no model.")
        means = model.apply(model.means, data)
        return means[:, 1] if model.classes is not None and model.outputs == 1 else means

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the terms, with NaN for those that have no error."""
        matrix = self._checked_basis().covariance.matrix()
        unknown = np.isnan(self.stderr)
        return np.where(unknown | unknown[:, None], np.nan, matrix)

    def wald_test(self, terms: str | Sequence[str]) -> WaldTest:
        """Test that several terms are all zero.

        Parameters
        ----------
        terms : str or list of str
            Entries of `names`. A category stands for all its levels and, with more than two
            classes, a feature for its terms in all of them.

        Returns
        -------
        WaldTest

        Examples
        --------
        >>> X, y = [[0, 1], [1, 0], [2, 2], [3, 1], [4, 4]], [0, 2, 1, 3, 4]
        >>> summarize(LinearRegression().fit(X, y), X, y).wald_test(["x0", "x1"]).df
        2
        """
        basis = self._checked_basis()
        known = {name: [j] for j, name in enumerate(self.names)} | basis.groups
        wanted = [terms] if isinstance(terms, str) else list(terms)
        if not wanted or not known.keys() >= set(wanted):
            unknown = list_some([name for name in wanted if name not in known]) or "none"
            raise ValueError(f"terms has {unknown}, but the summary has {list_some(self.names)}.")
        chosen = sorted({j for name in wanted for j in known[name]})
        if undefined := [self.names[j] for j in chosen if not self.stderr[j] > 0]:
            raise ValueError(f"These have no standard errors to test by: {list_some(undefined)}.")
        if not basis.covariance.has_full_rank(chosen, self.stderr[chosen]):
            raise ValueError(
                f"The covariance of these {len(chosen)} terms is singular, so they have no joint "
                "test. Clustered errors need more clusters than terms."
            )
        correlation = basis.covariance.matrix(chosen, self.stderr[chosen])
        names = [self.names[j] for j in chosen]
        return wald_test(names, self.statistic[chosen], correlation, basis.distribution)

    def test(self, restrictions: str | Sequence[str]) -> WaldTest:
        """Test linear restrictions on the coefficients, jointly.

        Parameters
        ----------
        restrictions : str or list of str
            Equations in `names`, such as ``"a = 2 * b"``, ``"a = b = 0"`` or ``"a + b = 1, c"``.
            One without a sign is equal to 0. A name may be in backticks.

        Returns
        -------
        WaldTest

        Examples
        --------
        >>> X, y = [[0, 1], [1, 0], [2, 2], [3, 1], [4, 4]], [0, 2, 1, 3, 4]
        >>> round(summarize(LinearRegression().fit(X, y), X, y).test("x0 + x1 = 1").estimate, 3)
        -0.191
        """
        basis, (texts, matrix, values) = (
            self._checked_basis(),
            linear_restrictions(restrictions, self.names),
        )
        used = np.flatnonzero(matrix.any(axis=0))
        if undefined := [self.names[j] for j in used if not self.stderr[j] > 0]:
            raise ValueError(f"These have no standard errors to test by: {list_some(undefined)}.")
        covariance = basis.covariance._replace(
            root=basis.covariance.root[:, used] @ matrix[:, used].T
        )
        estimates, stderr = matrix[:, used] @ self.coef[used] - values, covariance.errors()
        if not ((stderr > 0).all() and covariance.has_full_rank([*range(len(texts))], stderr)):
            raise ValueError(
                "These restrictions have no joint test: one follows from the others or contradicts "
                "them, or there are no more clusters than restrictions."
            )
        found = wald_test(
            texts, estimates / stderr, covariance.matrix(units=stderr), basis.distribution
        )
        return (
            found
            if len(texts) > 1
            else replace(found, estimate=estimates.item(), stderr=stderr.item())
        )

    def marginal_effects(self) -> "Summary":
        """Return each column's effect on the mean of the response, averaged over the fit's rows.

        That of a number is a derivative, through all its terms and interactions. That of a level,
        or of a column of 0 and 1, is the change from the reference. The errors are by the delta
        method, and of the summary's own kind.

        Returns
        -------
        Summary
        """
        basis, problem = self._checked_basis(), self._checked_problem()
        names, effects, gradients, unknown = marginal_effects(
            problem, basis.dependencies, self.aliased
        )
        covariance = basis.covariance._replace(root=basis.covariance.root @ gradients.T)
        own = _Basis(
            covariance,
            basis.distribution,
            {},
            None,
            cov_type=basis.cov_type,
            response=basis.response,
        )
        stderr, rows = (
            np.where(unknown, np.nan, covariance.errors()),
            {"rows": self.statistics["rows"]},
        )
        title = f"Average marginal effects. {self.method}"
        return summary_of(names, effects, stderr, unknown, own, self.level, title, rows)

    def diagnostics(self) -> Diagnostics:
        """Return each row's residuals, leverage and Cook's distance.

        Returns
        -------
        Diagnostics
        """
        return diagnostics_of(self._checked_problem(), self.statistics["residual_df"])

    def variance_inflation(self) -> VarianceInflation:
        """Return how many times each term's variance is raised by its likeness to the others.

        Returns
        -------
        VarianceInflation
        """
        return inflation_of(self._checked_problem())

    def intervals(
        self, X: ArrayLike, *, offset: ArrayLike = None, sample_weight: ArrayLike = None
    ) -> Intervals:
        """Return confidence intervals at `level` for new rows, and prediction intervals.

        Parameters
        ----------
        X : rows, as the model's ``predict`` takes them
        offset : array of shape (n,), optional
            Added to the linear predictor, in place of any column of exposures or offsets that
            the model names.
        sample_weight : array of shape (n,), optional
            For least squares: the inverse of each new row's variance, on the scale of the fit's
            weights. By default 1.

        Returns
        -------
        Intervals
            With NaN ends for a row in which the encoder fills a missing number, or whose
            prediction rests on a term that has no error.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0, 2, 1, 3]
        >>> summarize(LinearRegression().fit(X, y), X, y).intervals([[4]]).prediction_high.round(2)
        array([9.95])
        """
        covariance, distribution, _, kept, dependencies, *_ = self._checked_basis()
        if kept is None or (model := fitted_model(kept)).outputs > 1:
            raise ValueError(
                "A summary with absorb, of more than two classes, or of no terms has no intervals."
            )
        check_row_order(X=X, offset=offset, sample_weight=sample_weight)
        features = model.features(X, offset)
        scores = model.apply(model.scores, features).ravel()
        if self.aliased.any():
            warn(
                "Some terms are aliased. The intervals are NaN for any rows in which they do not "
                "depend on each other as they did in the fit.",
                RankWarning,
            )
        stderr = errors_of_rows(features, covariance, len(self.names) > features.cols)
        if np.isnan(stderr).any():
            warn(
                f"The intervals of {np.isnan(stderr).sum():,} rows are NaN, as they rest on terms "
                "whose errors cannot be estimated.",
                UndefinedMetricWarning,
            )
        if filled := filled_cells(model.spec, X):
            warn(
                "The encoder filled missing cells with their column's mean: "
                f"{describe_filled(filled)}. The intervals of those rows are NaN, as the error of "
                "that guess is not known.",
                UndefinedMetricWarning,
            )
            stderr[np.any(list(filled.values()), axis=0)] = np.nan
        for dependency in dependencies:
            stderr[dependency.is_broken(features.data)] = np.nan
        critical = distribution.critical(self.level)
        low, high = (through_link(model, scores + sign * critical * stderr) for sign in (-1, 1))
        if "residual_sd" not in self.statistics:
            return Intervals(through_link(model, scores), stderr, low, high, None, None, self.level)
        weights = check_weights(sample_weight, features.rows)
        with np.errstate(divide="ignore"):
            noise = self.statistics["residual_sd"] / np.sqrt(1.0 if weights is None else weights)
        margin = critical * np.hypot(stderr, noise)
        return Intervals(scores, stderr, low, high, scores - margin, scores + margin, self.level)

    def _frame_columns(self) -> dict[str, Any]:
        columns = {name: getattr(self, name) for name in (*_COLUMNS, "aliased")}
        return {"term": self.names} | columns

    def _table(self) -> TextTable:
        tail = 50 * (1 - self.level)
        rows = []
        for j, name in enumerate(self.names):
            cells = [getattr(self, column)[j] for column in _COLUMNS]
            if self.aliased[j] or np.isinf(self.coef[j]):
                cells[1:] = ["aliased" if self.aliased[j] else "separated", "", "", "", ""]
            rows.append([name, *cells])
        notes = [
            f"{name}: {value:.6g}" if isinstance(value, float) else f"{name}: {value}"
            for name, value in self.statistics.items()
        ]
        headings = ("", *_COLUMNS[:4], f"{tail:.6g}%", f"{100 - tail:.6g}%")
        return TextTable(self.method, headings, rows, notes)


def summary_of(
    names: list[str],
    coef: Floats,
    stderr: Floats,
    aliased: Array,
    basis: _Basis,
    level: float,
    method: str,
    statistics: dict[str, float],
    problem: Problem | None = None,
) -> Summary:
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = coef / stderr
    margin = basis.distribution.critical(level) * stderr
    figures = stderr, statistic, basis.distribution.pvalue(statistic), coef - margin, coef + margin
    summary = Summary(names, coef, *figures, aliased, level, method, statistics)
    vars(summary).update(_basis=basis, _problem=problem)
    return summary


def replaced(summary: Summary, **fields: Any) -> Summary:
    """Return a copy with other values of some fields, or of `_basis`."""
    changed = object.__new__(Summary)
    vars(changed).update(vars(summary), **fields)
    return changed


def without_last_term(summary: Summary) -> Summary:
    basis = summary._checked_basis()
    covariance = basis.covariance._replace(root=basis.covariance.root[:, :-1])
    fields = {name: getattr(summary, name)[:-1] for name in ("names", "aliased", *_COLUMNS)}
    statistics = summary.statistics  # Absorbed effects explain some of the response by themselves.
    exact = ["within_r2"] if "within_r2" in statistics else [k for k in statistics if "r2" in k]
    fields["statistics"] = statistics | dict.fromkeys(exact, 0.0)
    return replaced(
        summary, **fields, _basis=basis._replace(covariance=covariance, groups={}, model=None)
    )
