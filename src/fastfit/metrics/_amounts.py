"""Lorenz curves and actual-versus-expected tables, for predicted counts or amounts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.parameters import check_integer
from fastfit._common.text_table import ShownAsFrame, TextTable, first_rows
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._table.grouping import key_columns, listed_keys
from fastfit._validation.arrays import as_vector, check_weights, to_numbers
from fastfit._validation.finite import non_finite_error
from fastfit.metrics._curves import roc_curve
from fastfit.metrics._lift import lift_table
from fastfit.metrics._separation import gini_score
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import MOST_BINS


class _Amounts(NamedTuple):
    """All fields but `rates` are multiplied by the sample weights."""

    actual: Floats
    expected: Floats
    exposure: Floats
    rates: Floats

    @classmethod
    def checked(
        cls, y_true: ArrayLike, y_pred: ArrayLike, exposure: ArrayLike, weights: ArrayLike
    ) -> "_Amounts":
        y = as_vector(to_numbers(y_true, "y_true"), "y_true").astype(float, copy=False)
        given = {"y_pred": y_pred, "exposure": np.ones(len(y)) if exposure is None else exposure}
        expected, sizes = (
            as_vector(to_numbers(values, name), name, len(y), "y_true").astype(float, copy=False)
            for name, values in given.items()
        )
        if not np.isfinite(y + expected + sizes).all():
            raise non_finite_error(y_true=y, y_pred=expected, exposure=sizes)
        if sizes.min() < 0 or y[sizes == 0].any():
            row = int(((sizes < 0) | ((sizes == 0) & (y != 0))).argmax())
            raise ValueError(
                "exposure must be above 0, or 0 where y_true is 0, "
                f"but row {row} has {sizes[row]:g}."
            )
        # Equal rates stay tied, although their totals were rounded.
        mantissas, powers = np.frexp(expected / np.where(sizes, sizes, 1))
        rounded = mantissas.astype(np.float32).astype(float)
        rates = expected if exposure is None else np.ldexp(rounded, powers)
        scale = 1.0 if (checked := check_weights(weights, len(y))) is None else checked
        return cls(y * scale, expected * scale, sizes * scale, rates)

    def as_classes(self) -> tuple[Array, Floats, Floats]:
        """Return the labels, scores and weights whose ROC curve is the Lorenz curve."""
        if self.actual.min() < 0 or not self.actual.any():
            raise ValueError("A Lorenz curve needs amounts of at least 0, and some above 0.")
        has_amount = self.actual > 0
        labels = np.repeat(np.array([0, 1], np.uint8), [len(self.rates), int(has_amount.sum())])
        weights = np.concatenate([self.exposure, self.actual[has_amount]])
        return labels, np.concatenate([self.rates, self.rates[has_amount]]), weights


@checks_row_order
def lorenz_curve(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    exposure: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> tuple[Floats, Floats]:
    """Return the cumulative shares of exposure and of y_true, from the lowest predicted rate up.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        Each row's total and not its rate, as ``predict`` returns it. Rows are ranked by
        y_pred / exposure.
    exposure, sample_weight : array-like of shape (n,), optional

    Returns
    -------
    exposure_share, amount_share : ndarray
        Both run from 0 to 1. Rows with equal rates form one straight segment.

    Examples
    --------
    >>> lorenz_curve([1, 3], [2, 2], exposure=[3, 1])
    (array([0.  , 0.75, 1.  ]), array([0.  , 0.25, 1.  ]))
    """
    labels, rates, weights = _Amounts.checked(y_true, y_pred, exposure, sample_weight).as_classes()
    from_the_top, amounts, _ = roc_curve(labels, rates, sample_weight=weights)
    return 1 - from_the_top[::-1], 1 - amounts[::-1]


@checks_row_order
def lorenz_gini_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    exposure: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> float:
    """Return the Gini coefficient: twice the area between `lorenz_curve` and the diagonal.

    It is 0 if the predictions rank the rows no better than chance.

    Parameters
    ----------
    y_true, y_pred, exposure, sample_weight
        As in `lorenz_curve`.

    Returns
    -------
    float

    Examples
    --------
    >>> lorenz_gini_score([1, 3], [2, 2], exposure=[3, 1])
    0.5
    """
    labels, rates, weights = _Amounts.checked(y_true, y_pred, exposure, sample_weight).as_classes()
    return float(gini_score(labels, rates, sample_weight=weights))


@dataclass(frozen=True, eq=False, repr=False)
class ActualVsExpected(ShownAsFrame):
    """The result of `actual_vs_expected`, with an entry for each bin or level, in sorted order.

    Attributes
    ----------
    group : list
        The level, or the smallest value in the bin.
    exposure, actual, expected : ndarray
        The group's totals.
    ratio : ndarray
        Actual divided by expected.
    lift : ndarray
        The group's actual rate divided by the overall actual rate.
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    group: list[Any]
    exposure: Floats
    actual: Floats
    expected: Floats
    ratio: Floats
    lift: Floats

    def _frame_columns(self) -> dict[str, Any]:
        return dict(vars(self))

    def _table(self) -> TextTable:
        shown, notes = first_rows(len(self.group), "groups")
        rows = zip(*(column[shown] for column in vars(self).values()), strict=True)
        cells = [[*row[:4], f"{row[4]:.3f}", f"{row[5]:.3f}"] for row in rows]
        return TextTable("Actual against expected", list(vars(self)), cells, notes)


@checks_row_order
def actual_vs_expected(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    by: ArrayLike = None,
    n_bins: int = 10,
    exposure: ArrayLike = None,
    sample_weight: ArrayLike = None,
) -> ActualVsExpected:
    """Return the actual and the expected totals, and the lift, by predicted rate or by a column.

    Parameters
    ----------
    y_true, y_pred, exposure, sample_weight
        As in `lorenz_curve`.
    by : array-like of shape (n,), optional
        The column to group by; by default the predicted rate. Each level is a group, and missing
        values form another. A numeric column with more than `n_bins` distinct values is binned.
    n_bins : int
        The number of bins, which have about equal exposure. Equal values stay in one bin.

    Returns
    -------
    ActualVsExpected

    Examples
    --------
    >>> actual_vs_expected([1, 3, 2], [2, 2, 2], by=["a", "b", "b"]).ratio.tolist()
    [0.5, 1.25]
    """
    n_bins = check_integer(n_bins, "n_bins", 1, MOST_BINS)
    amounts = _Amounts.checked(y_true, y_pred, exposure, sample_weight)
    groups, codes = (
        _binned(amounts.rates, amounts.exposure, n_bins)
        if by is None
        else _groups(by, amounts.exposure, n_bins)
    )
    totals = np.array([np.bincount(codes, values, len(groups)) for values in amounts[:3]])
    kept = np.flatnonzero(totals[2])
    actual, expected, sizes = totals[:, kept]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = actual / expected, actual / sizes / (actual.sum() / sizes.sum())
    return ActualVsExpected([groups[k] for k in kept], sizes, actual, expected, *ratios)


def _groups(by: ArrayLike, exposure: Floats, n_bins: int) -> tuple[list[Any], Array]:
    _, columns = key_columns(by, len(exposure), "by", needs_order=True)
    if len(columns) != 1:
        raise ValueError(f"by must be one column; got {len(columns)}.")
    levels, codes = listed_keys(columns[0].values), columns[0].codes
    numbers = [level for level in levels if level is not None and level == level]
    is_category = "categor" in str(getattr(by, "dtype", "")).lower()
    if is_category or len(numbers) <= n_bins or not isinstance(numbers[0], int | float):
        return levels, codes
    sizes = np.bincount(codes, exposure, len(levels))[: len(numbers)]
    _, bins = _binned(np.array(numbers, float), sizes.astype(float), n_bins)
    # A value that fills a bin by itself, as zero often does, shares it with no other.
    is_heavy = sizes * n_bins >= sizes.sum()
    starts = np.append(True, (np.diff(bins) > 0) | is_heavy[1:] | is_heavy[:-1])
    groups = np.array(numbers, float)[starts].tolist()
    return [*groups, None], np.append(starts.cumsum() - 1, len(groups))[codes]


def _binned(values: Floats, exposure: Floats, n_bins: int) -> tuple[list[Any], Array]:
    table = lift_table(
        np.ones(len(values), np.uint8), values, n_bins=n_bins, sample_weight=exposure
    )
    return table.threshold[::-1].tolist(), table.threshold[-2::-1].searchsorted(values, "right")
