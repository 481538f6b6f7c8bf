"""The share of the true values' variance that predictions explain."""

import math
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_choice, check_flag
from fastfit._common.signals import warn
from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.arrays import check_outputs
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics._error_sums import (
    AVERAGES,
    check_errors_input,
    combine_outputs,
    of_each_output,
    sum_errors,
)
from fastfit.metrics.row_order import checks_row_order


@checks_row_order
def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Return R², the coefficient of determination.

    It is 1 − Σ s·(y_true − y_pred)² / Σ s·(y_true − mean)², where s are the sample weights.

    Parameters
    ----------
    y_true, y_pred, sample_weight
        As in `mean_absolute_error`.
    multioutput : str or array-like
        As in `mean_absolute_error`, or ``"variance_weighted"`` to weight outputs by their variance.
    force_finite : bool
        For a constant `y_true`, return 1 for exact predictions and 0 for others, in place of NaN
        and −inf.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    check_flag(force_finite, "force_finite")
    truth = check_outputs(y_true, "y_true")
    sums = sum_errors(core.ErrorKind.squared, truth, y_pred, sample_weight, with_spread=True)
    return r2_of_sums(sums.errors, sums.spread, len(truth), multioutput, force_finite)


@checks_row_order
def explained_variance_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    multioutput: ArrayLike = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Return 1 − var(y_true − y_pred) / var(y_true), which is R² ignoring a constant bias.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput, force_finite
        As in `r2_score`.

    Returns
    -------
    float, or ndarray of shape (outputs,) for ``"raw_values"``
    """
    check_flag(force_finite, "force_finite")
    truth, prediction, weights = check_errors_input(y_true, y_pred, sample_weight)
    spread = sum_errors(core.ErrorKind.squared, truth, prediction, weights, with_spread=True).spread
    errors = of_each_output(core.residual_squares, truth, prediction, weights)
    return _share_explained(errors, spread, multioutput, force_finite)


def r2_of_sums(
    errors: Floats, spread: Floats, rows: int, multioutput: ArrayLike, force_finite: bool = True
) -> Any:
    if rows < 2:
        return undefined_for_one_row("R^2")
    return _share_explained(errors, spread, multioutput, force_finite)


def undefined_for_one_row(name: str) -> float:
    warn(
        f"{name} score is not well-defined with less than two samples, and y_true has one row.",
        UndefinedMetricWarning,
    )
    return math.nan


def _share_explained(
    errors: Floats, spread: Floats, multioutput: ArrayLike, force_finite: bool
) -> Any:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        scores = 1 - errors / spread
    if force_finite:
        scores = np.where(spread > 0, scores, errors == 0)
    if isinstance(multioutput, str):
        check_choice(multioutput, "multioutput", (*AVERAGES, "variance_weighted"))
        if multioutput == "variance_weighted":
            with np.errstate(invalid="ignore"):
                return float(np.average(scores, weights=spread if spread.any() else None))
    return combine_outputs(scores, multioutput)
