"""The table of coefficients."""

from collections.abc import Iterable, Sequence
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
from fastfit.inference._tests import Distribution, WaldTest, joint_test, wald_test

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
    """The table of coefficients that `ols`, `glm`, `quantreg` and `summarize` return.

    It lists the intercept, if any, and then each feature. With more than two classes, it lists them
    for each class except the first, named ``class: term``.

    Attributes
    ----------
    names : list of str
    coef, stderr, statistic, pvalue : ndarray
        The statistic is coef / stderr, and the p-value is two-sided. All but `coef` are NaN for a
        term whose standard error cannot be estimated, such as the effect of a single cluster.
    low, high : ndarray
        The confidence interval at `level`.
    aliased : ndarray of bool
        Marks perfectly collinear terms. The data does not determine their coefficients, so their
        standard errors are NaN.
    level : float
        The confidence level.
    method : str
        The kind of model, standard errors and tests.
    statistics : dict
        Statistics of the whole fit, such as the number of rows, R² and AIC.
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
                "This needs the rows of the fit, which are not kept in a pickle or in a table of "
                "marginal effects. Fit again."
            )
        now, then = scores_of(problem.model, problem.data), problem.scores
        if not np.allclose(now, then, 1e-9, 1e-9 * np.abs(then[np.isfinite(then)]).mean()):
            raise ValueError("The rows have been changed since the fit. Fit again.")
        return problem

    def _check_testable(self, terms: Iterable[int]) -> None:
        if undefined := [self.names[j] for j in terms if not self.stderr[j] > 0]:
            raise ValueError(
                f"These terms have no standard errors, so cannot be tested: {list_some(undefined)}."
            )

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

    def predict(self, X: ArrayLike) -> Floats:
        """Return the mean of the response for new rows.

        Parameters
        ----------
        X : frame or list of dicts

        Returns
        -------
        ndarray
            With two classes, the probability of the positive one. With more, a column of
            probabilities for each class, starting with the reference class.
        """
        if (model := self._checked_basis().fitted) is None:
            raise ValueError("This summary holds no model.")
        means = model.apply(model.means, X)
        return means[:, 1] if model.classes is not None and model.outputs == 1 else means

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the coefficients, with NaN where there is no standard error."""
        matrix = self._checked_basis().covariance.matrix()
        unknown = np.isnan(self.stderr)
        return np.where(unknown | unknown[:, None], np.nan, matrix)

    def wald_test(self, terms: str | Sequence[str]) -> WaldTest:
        """Test jointly that the coefficients of several terms are all zero.

        Parameters
        ----------
        terms : str or list of str
            Entries of `names`. The name of a categorical column stands for all its levels. With
            more than two classes, a feature's name stands for its terms in all classes.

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
            whole = [name for name in basis.groups if name not in self.names]
            raise ValueError(
                f"terms has {unknown}, but the summary has {list_some(whole + self.names)}."
            )
        chosen = sorted({j for name in wanted for j in known[name]})
        self._check_testable(chosen)
        if not basis.covariance.has_full_rank(chosen, self.stderr[chosen]):
            raise ValueError(
                f"The covariance of these {len(chosen)} terms is singular, so they have no joint "
                "test. Clustered standard errors need more clusters than terms."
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
            An expression without ``=`` is tested against 0. A name may be in backticks.

        Returns
        -------
        WaldTest

        Examples
        --------
        >>> X, y = [[0, 1], [1, 0], [2, 2], [3, 1], [4, 4]], [0, 2, 1, 3, 4]
        >>> round(summarize(LinearRegression().fit(X, y), X, y).test("x0 + x1 = 1").estimate, 3)
        -0.191
        """
        basis = self._checked_basis()
        texts, matrix, values = linear_restrictions(restrictions, self.names)
        used = np.flatnonzero(matrix.any(axis=0))
        self._check_testable(used)
        covariance = basis.covariance._replace(
            root=basis.covariance.root[:, used] @ matrix[:, used].T
        )
        estimates = matrix[:, used] @ self.coef[used] - values
        if (found := joint_test(texts, estimates, covariance, basis.distribution)) is None:
            raise ValueError(
                "These restrictions have no joint test: one follows from the others or contradicts "
                "them, or there are no more clusters than restrictions."
            )
        if len(texts) > 1:
            return found
        return replace(found, estimate=estimates.item(), stderr=covariance.errors().item())

    def marginal_effects(self) -> "Summary":
        """Return each column's effect on the mean of the response, averaged over the fit's rows.

        For a numeric column it is the derivative, through all its terms and interactions. For a
        level, or a column of 0s and 1s, it is the change from the reference level. The standard
        errors come from the delta method, with the summary's `cov_type`.

        Returns
        -------
        Summary
        """
        basis, problem = self._checked_basis(), self._checked_problem()
        names, effects, gradients, unknown = marginal_effects(
            problem, basis.dependencies, self.aliased
        )
        covariance = basis.covariance._replace(root=basis.covariance.root @ gradients.T)
        of_effects = _Basis(covariance, basis.distribution, {}, None)
        of_effects = of_effects._replace(cov_type=basis.cov_type, response=basis.response)
        stderr = np.where(unknown, np.nan, covariance.errors())
        rows = {"rows": self.statistics["rows"]}
        title = f"Average marginal effects. {self.method}"
        return summary_of(names, effects, stderr, unknown, of_effects, self.level, title, rows)

    def diagnostics(self) -> Diagnostics:
        """Return each row's residuals, leverage and Cook's distance.

        Returns
        -------
        Diagnostics
        """
        return diagnostics_of(self._checked_problem(), self.statistics["residual_df"])

    def variance_inflation(self) -> VarianceInflation:
        """Return each term's variance inflation factor (VIF), which measures collinearity.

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
            The ends are NaN for a row in which the encoder imputes a missing value, or whose
            prediction depends on a term that has no standard error.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0, 2, 1, 3]
        >>> summarize(LinearRegression().fit(X, y), X, y).intervals([[4]]).prediction_high.round(2)
        array([9.95])
        """
        covariance, distribution, _, kept, dependencies, *_ = self._checked_basis()
        if kept is None or (model := fitted_model(kept)).outputs > 1:
            raise ValueError(
                "A summary with absorb, more than two classes or no terms has no intervals."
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
                f"The intervals of {np.isnan(stderr).sum():,} rows are NaN, as they depend on "
                "terms whose standard errors cannot be estimated.",
                UndefinedMetricWarning,
            )
        if filled := filled_cells(model.spec, X):
            warn(
                "The encoder imputed missing values with their column's mean: "
                f"{describe_filled(filled)}. The intervals of those rows are NaN, as the "
                "uncertainty of the imputed values is not known.",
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
