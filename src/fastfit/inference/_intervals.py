"""Confidence and prediction intervals for new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.text_table import ShownAsFrame, TextTable, first_rows
from fastfit._common.types import Floats
from fastfit._model.fitted import FittedModel
from fastfit._validation.features import Features, take_rows
from fastfit.inference._covariance import Covariance
from fastfit.optimize.families import linear_scores

_COLUMNS = ("prediction", "stderr", "low", "high", "prediction_low", "prediction_high")
_BLOCK_VALUES = 1 << 22


@dataclass(frozen=True, eq=False, repr=False)
class Intervals(ShownAsFrame):
    """The result of `Summary.intervals`, with an entry for each row.

    Attributes
    ----------
    prediction : ndarray
        The predicted mean or, with two classes, the probability of the second.
    stderr : ndarray
        The standard error of the linear predictor.
    low, high : ndarray
        The confidence interval of `prediction`.
    prediction_low, prediction_high : ndarray or None
        The prediction interval for a new y. Only least squares has one.
    level : float
        The confidence level.
    """

    prediction: Floats
    stderr: Floats
    low: Floats
    high: Floats
    prediction_low: Floats | None
    prediction_high: Floats | None
    level: float

    def _frame_columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS if getattr(self, name) is not None}

    def _table(self) -> TextTable:
        columns, count = self._frame_columns(), len(self.prediction)
        shown, notes = first_rows(count, "rows")
        rows = list(zip(range(count)[shown], *columns.values(), strict=False))
        return TextTable(f"{100 * self.level:.6g}% intervals", ("", *columns), rows, notes)


def errors_of_rows(features: Features, covariance: Covariance, has_intercept: bool) -> Floats:
    """Return the standard errors of the rows' scores. Any intercept is the first term."""
    root, errors = covariance.root, np.zeros(features.rows)
    if not len(root):
        return errors
    slopes, constants = (root[:, 1:], root[:, 0]) if has_intercept else (root, 0.0)
    step = _BLOCK_VALUES // len(root) + 1
    for first in range(0, features.rows, step):
        rows = np.arange(first, min(first + step, features.rows))
        design = features.data if features.rows <= step else take_rows(features, rows)
        errors[rows] = covariance.errors(linear_scores(design, slopes, constants).T)
    return errors


def through_link(model: FittedModel, scores: Floats) -> Floats:
    """Return the means of these scores, of which some may be NaN."""
    finite = np.nan_to_num(scores)[:, None]
    means = core.predict_means(finite, [[1.0]], 0.0, model.family, None, False)[:, -1]
    return np.where(np.isnan(scores), np.nan, means)
