"""A least-squares fit for the window that ends at each row."""

import dataclasses
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_flag, check_integer, check_real
from fastfit._common.signals import warn
from fastfit._common.text_table import ShownAsTable, TextTable, distinct_names, to_frame
from fastfit._common.types import Array, ArrayLike, Design, Floats
from fastfit._many.inputs import Inputs
from fastfit._many.own_windows import (
    OwnWindows,
    Problem,
    Rolled,
    check_no_look_ahead,
    suits_one_pass,
    without_later_rows,
)
from fastfit._many.window_fills import WindowFills
from fastfit._many.windows import Windows
from fastfit._table.grouping import MOST_ROWS, group_rows
from fastfit._validation.arrays import as_vector, check_weights, to_numbers
from fastfit._validation.features import Features, check_features
from fastfit._validation.finite import too_large_error
from fastfit._validation.parts import numbers_of
from fastfit._validation.row_order import check_row_order
from fastfit.exceptions import RankWarning
from fastfit.optimize.by_feature import refuse_demands_of_terms
from fastfit.optimize.families import SQUARED
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.fit_input import Encoding
from fastfit.terms.messages import describe_size

_SHOWN_ROWS = 5


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RollingFits(ShownAsTable):
    """The result of `fit_rolling`, with an entry for each row of X, in its order.

    Attributes
    ----------
    coef : ndarray of shape (n, features)
    intercept : ndarray of shape (n,)
        `coef` and `intercept` are the fit to the window that ends at the row. They are NaN if the
        window is too short or contains a missing value.
    prediction : ndarray of shape (n,)
        The out-of-sample prediction for the row, from the window that ends just before it.
    feature_names : list of str or None
        The feature names, if X was a frame. A level is named ``column=level``. With ``alpha=0``,
        the reference level is the most frequent one in the first `min_rows` rows.
    """

    __module__ = "fastfit"  # Pickles name a class by its module.

    coef: Floats
    intercept: Floats
    prediction: Floats
    feature_names: list[str] | None

    def to_frame(self, backend: str = "pandas") -> Any:
        """Return ``prediction``, ``intercept``, and the coefficients by their features' names.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}

        Returns
        -------
        DataFrame or pyarrow.Table
        """
        return to_frame(self._columns(), backend)

    def _columns(self) -> dict[str, Floats]:
        features = self.feature_names or [f"x{j}" for j in range(self.coef.shape[1])]
        names = distinct_names(["prediction", "intercept", *features])
        return dict(zip(names, [self.prediction, self.intercept, *self.coef.T], strict=True))

    def _table(self) -> TextTable:
        columns, count = self._columns(), len(self.coef)
        rows = [
            [row, *(float(values[row]) for values in columns.values())]
            for row in range(max(count - _SHOWN_ROWS, 0), count)
        ]
        return TextTable(f"The last of {count:,} rolling fits", ["row", *columns], rows)


def fit_rolling(
    X: ArrayLike,
    y: ArrayLike,
    *,
    window: int | None,
    min_rows: int | None = None,
    alpha: float = 0.0,
    forgetting: float = 1.0,
    fit_intercept: bool = True,
    groups: ArrayLike = None,
    sample_weight: ArrayLike = None,
    encoder: TableEncoder | None = None,
) -> RollingFits:
    """Fit least squares or ridge to the window of rows that ends at each row.

    Each result is that of `Ridge`, or with ``alpha=0`` of `LinearRegression`, on that window alone.

    Parameters
    ----------
    X : array-like, frame or sparse matrix of shape (n, features)
        In order of time, with at most 256 features.
    y : array-like of shape (n,)
        A NaN here or in X gives NaN for the windows that contain it, unless its row has weight 0.
    window : int or None
        The number of rows. None gives an expanding window, which starts at the first row.
    min_rows : int, optional
        A window with fewer rows of positive weight gets NaN. The default is `window` or, for an
        expanding window, its number of coefficients including the intercept.
    alpha : float
        The strength of the L2 regularization, as in `Ridge`.
    forgetting : float in (0, 1]
        The exponential forgetting factor, which multiplies a row's weight once for each later row
        in the window. For a half-life of h rows, use ``0.5 ** (1 / h)``.
    fit_intercept : bool
    groups : array-like or frame, optional
        As in `fit_groups`. Each group is a separate series, and groups may be interleaved.
    sample_weight : array-like of shape (n,), optional
        A row of zero weight is skipped. It does not count toward `min_rows`.
    encoder : TableEncoder, optional
        How a frame becomes features. Each window learns its own levels and imputation means.

    Returns
    -------
    RollingFits

    Examples
    --------
    >>> fits = fit_rolling([[0], [1], [2], [3]], [0, 1, 3, 7], window=2)
    >>> fits.coef[:, 0], fits.prediction
    (array([nan,  1.,  2.,  4.]), array([nan, nan,  2.,  5.]))
    """
    check_row_order(X=X, y=y, groups=groups, sample_weight=sample_weight)
    alpha = check_real(alpha, "alpha")
    forgetting = check_real(forgetting, "forgetting", 0, 1, "(]")
    fit_intercept = check_flag(fit_intercept, "fit_intercept")
    longest = 2 * MOST_ROWS if window is None else check_integer(window, "window", 1, MOST_ROWS)
    if min_rows is not None or window is not None:
        min_rows = check_integer(longest if min_rows is None else min_rows, "min_rows", 1, longest)
    encoding = Encoding(encoder, lambda: alpha > 0, fit_intercept)
    table = Inputs.to_fit(encoding, X, False) if encoding.applies_to(X) else check_features(X)
    if isinstance(table, Inputs):
        check_no_look_ahead(encoding.rules())
    rows = table.rows
    if rows > MOST_ROWS:
        raise ValueError(f"fit_rolling takes at most 2**31 - 1 rows, but X has {rows:,}.")
    problem = Problem(
        as_vector(to_numbers(y, "y"), "y", rows),
        check_weights(sample_weight, rows),
        None if groups is None else group_rows(groups, rows).sorted_rows(),
        longest,
        alpha,
        forgetting,
        fit_intercept,
    )
    if isinstance(table, Inputs):
        fits, dependent = _fit_table(table, problem, min_rows)
    else:
        fits, dependent = _fit_numbers(table, problem, min_rows)
    if dependent:
        warn(
            f"In {dependent:,} of {rows:,} windows, columns are constant or linearly dependent, or "
            "rows are too few. Their coefficients are the minimum-norm solution.",
            RankWarning,
        )
    return fits


def _fit_numbers(
    features: Features, problem: Problem, min_rows: int | None
) -> tuple[RollingFits, int]:
    """Return the fits, and the number of windows that do not determine their coefficients."""
    _check_width(features.cols, f"{features.cols:,} features")
    min_rows = min_rows or features.cols + problem.fit_intercept
    rolled = _roll(features, problem, min_rows, features.data, [])
    is_dependent = (rolled.rank >= 0) & (rolled.rank < features.cols)
    prediction = _predictions(features, rolled, _rows_before(problem.series, features.rows))
    names = None if features.names is None else list(features.names)
    dependent = 0 if problem.alpha else int(np.count_nonzero(is_dependent))
    return RollingFits(rolled.coef, rolled.intercept, prediction, names), dependent


def _fit_table(inputs: Inputs, problem: Problem, min_rows: int | None) -> tuple[RollingFits, int]:
    refuse_demands_of_terms(inputs.spec, "fit_rolling", "Leave out `monotone` and `smoothness`.")
    windows = Windows.of(problem.series, inputs.rows, problem.longest)
    inputs = without_later_rows(inputs, windows, min_rows or 1)
    _check_width(inputs.spec.size, describe_size(inputs.spec))
    before = _rows_before(problem.series, inputs.rows)
    fills = WindowFills.of(inputs, windows)
    features = fills.features(inputs, before)
    if suits_one_pass(inputs, windows):
        rolled = _roll(features, problem, min_rows or 1, *fills.for_pass(inputs, windows, features))
    else:
        rolled = _left_unfitted(features, problem, min_rows or 1)

    in_order = inputs if problem.series is None else inputs.take(windows.rows)
    own = OwnWindows(in_order, problem, windows, fills, rolled)
    alone = own.restate(needs_sizes=min_rows is None)
    prediction = _predictions(features, rolled, before)
    own.fit_alone(alone, prediction)
    if min_rows is None:  # A level that only later rows have must not raise the default.
        is_short = own.weighted_rows < own.sizes + problem.fit_intercept
        rolled.coef[windows.rows[is_short]] = rolled.intercept[windows.rows[is_short]] = np.nan
        prediction[np.isnan(rolled.intercept[before])] = np.nan
        own.is_dependent &= ~is_short
    fits = RollingFits(rolled.coef, rolled.intercept, prediction, list(inputs.spec.feature_names))
    return fits, int(np.count_nonzero(own.is_dependent))


def _check_width(cols: int, size: str) -> None:
    if cols > core.most_rolling_features:
        raise ValueError(
            f"fit_rolling takes at most {core.most_rolling_features} features, but X has {size}."
        )


def _roll(
    features: Features,
    problem: Problem,
    min_rows: int,
    design: Design,
    filled: list[tuple[int, Floats]],
) -> Rolled:
    targets, weights, series, longest, alpha, forgetting, fit_intercept = problem
    source = core.Source.of_rows(design, targets, weights, fit_intercept, None)
    try:
        coef, *others = core.fit_rolling(
            source, series, longest, min_rows, alpha, forgetting, filled
        )
    except core.NonFiniteError:
        raise too_large_error(core.largest_rolling_value, X=features, y=targets) from None
    return Rolled(coef.reshape(features.rows, -1), *others)


def _left_unfitted(features: Features, problem: Problem, min_rows: int) -> Rolled:
    """Find which windows have a fit, by a pass over one column that has every NaN of X."""
    sizes = np.zeros((features.rows, 1))
    for part in features.data:
        if (values := numbers_of(part)) is not None:
            np.maximum(sizes[:, 0], np.abs(values, dtype=float), out=sizes[:, 0])
    _, intercept, rank, varying = _roll(features, problem, min_rows, sizes, [])
    rank[rank >= 0] = core.unfitted_window
    return Rolled(np.full((features.rows, features.cols), np.nan), intercept, rank, varying)


def _predictions(features: Features, rolled: Rolled, before: Array) -> Floats:
    means, _ = core.predict_each(
        features.data, rolled.coef, rolled.intercept, before, SQUARED, None
    )
    return means[:, 0]


def _rows_before(series: core.Groups | None, rows: int) -> Array:
    """Return the row before each in its series, or -1."""
    if series is None:
        return np.arange(-1, rows - 1, dtype=np.int32)
    ordered, before = series.rows, np.empty(rows, np.int32)
    before[ordered[1:]] = ordered[:-1]
    before[ordered[series.starts[:-1]]] = -1
    return before
