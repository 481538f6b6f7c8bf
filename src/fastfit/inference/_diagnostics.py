"""Each row's influence on a fit, and each term's variance inflation factor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.text_table import ShownAsFrame, TextTable, first_rows
from fastfit._common.types import Array, Floats
from fastfit.inference._coefficients import feature_names, term_names
from fastfit.inference._intervals import through_link
from fastfit.inference._links import scores_of_means
from fastfit.inference._problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(ShownAsFrame):
    """The result of `Summary.diagnostics`, with an entry for each row of the fit.

    It prints the most influential rows. The values match R's ``rstandard``, ``rstudent``,
    ``hatvalues`` and ``cooks.distance``.

    Attributes
    ----------
    row : ndarray
        The row's position in the data.
    fitted, residual : ndarray
        The fitted mean, and the response minus that mean.
    standardized, studentized : ndarray
        The deviance residual divided by its standard deviation, which `studentized` estimates
        without the row itself. Both are NaN where the leverage is 1.
    leverage, cooks_distance : ndarray
    """

    row: Array
    fitted: Floats
    residual: Floats
    standardized: Floats
    studentized: Floats
    leverage: Floats
    cooks_distance: Floats

    def _frame_columns(self) -> dict[str, Any]:
        return dict(vars(self))

    def _table(self) -> TextTable:
        columns, (shown, notes) = self._frame_columns(), first_rows(len(self.row), "rows")
        order = np.argsort(-self.cooks_distance, kind="stable")[shown]
        rows = list(zip(*(column[order].tolist() for column in columns.values()), strict=True))
        return TextTable("Rows by Cook's distance", list(columns), rows, notes)


@dataclass(frozen=True, eq=False, repr=False)
class VarianceInflation(ShownAsFrame):
    """The result of `Summary.variance_inflation`, with an entry for each term.

    Attributes
    ----------
    names : list of str
    vif : ndarray
        The variance inflation factor. For a term with several features, it is the generalized VIF
        of Fox and Monette.
    df : ndarray
        The term's number of features. ``vif ** (1 / df)`` compares terms of different sizes.
    """

    names: list[str]
    vif: Floats
    df: Array

    def _frame_columns(self) -> dict[str, Any]:
        return {"term": self.names, "vif": self.vif, "df": self.df}

    def _table(self) -> TextTable:
        rows = list(zip(self.names, self.vif.tolist(), self.df.tolist(), strict=True))
        return TextTable("Variance inflation factors", ("", "vif", "df"), rows)


def diagnostics_of(problem: Problem, residual_df: float) -> Diagnostics:
    model, data, fit = problem.model, problem.data, problem.fit
    is_robust = problem.loss in ("huber", "quantile")
    if problem.absorbed or problem.projected or model.outputs > 1 or is_robust:
        raise ValueError(
            "Diagnostics are for least squares and generalized linear models, with no instruments, "
            "no absorbed effects and at most two classes."
        )
    bread, y = problem.bread(fit.curvatures, fit.slopes), data.targets.astype(float)
    leverage, rank = bread.leverages().clip(0, 1), len(bread.root)
    room = np.where(leverage < 1 - 1e-10, 1 - leverage, np.nan)
    means = through_link(model, problem.scores)
    dispersion = fit.dispersion(data.weighted_rows() - int(residual_df))
    curvatures = 1.0 if fit.curvatures is None else fit.curvatures.clip(1e-300)
    deviances = pearson = problem.weighted(fit.slopes * (fit.slopes / curvatures))
    if problem.loss != "squared":
        best = scores_of_means(model.link, y)
        found, least = (
            model.family.evaluate(data.targets, z)[0, : len(y)] for z in (problem.scores, best)
        )
        deviances = 2 * problem.weighted(np.maximum(found - least, 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        without = (
            (deviances.sum() - deviances / room) / (residual_df - 1) if fit.test == "t" else 1.0
        )
        signs = np.sign(y - means)
        figures = (
            means,
            y - means,
            signs * np.sqrt(deviances / (dispersion * room)),
            signs * np.sqrt((deviances + leverage * pearson / room) / without),
            leverage,
            pearson * leverage / (room * room * dispersion * rank),
        )
    rows = np.arange(len(y)) if problem.positions is None else problem.positions
    return Diagnostics(data.counted(rows), *map(data.counted, figures))


def inflation_of(problem: Problem) -> VarianceInflation:
    spec, fit = problem.model.spec, problem.fit
    if problem.model.outputs > 1:
        raise ValueError("Variance inflation is not supported with more than two classes.")
    bread = problem.bread(fit.curvatures if fit.classical_curvatures else None, fit.slopes)
    listed = problem.absorbed.listed if problem.absorbed else [*range(spec.size)]
    columns = np.arange(len(listed)) + bread.absorbed
    names = feature_names(spec, problem.data, listed)
    if aliased := [name for name, j in zip(names, columns, strict=True) if bread.aliased[j]]:
        raise ValueError(f"These are aliased, so their VIFs are infinite: {list_some(aliased)}.")
    if spec.is_encoded:
        names = [expression for *_, expression in term_names(spec, listed)]
    groups: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        groups.setdefault(name, []).append(j)
    # With C = rootᵀ·root, a term's factor is det(C[own]) · det(C⁻¹[own]).
    root = bread.root[:, columns] / np.abs(bread.root[:, columns]).max(axis=0)
    factor = np.asarray(np.linalg.qr(root, "r"))
    inverse = np.linalg.inv(factor).T
    logs = [
        sum(np.linalg.slogdet(m[:, term].T @ m[:, term])[1] for m in (factor, inverse))
        for term in groups.values()
    ]
    return VarianceInflation(list(groups), np.exp(logs), np.array(list(map(len, groups.values()))))
