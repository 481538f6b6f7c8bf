"""A metric of each group of rows."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit._common.signals import warn
from fastfit._common.text_table import ShownAsFrame, TextTable, distinct_names, first_rows
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._table.grouping import group_rows, joined_keys, key_headings, listed_keys
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics._repeated import RepeatedMetric
from fastfit.metrics.row_order import checks_row_order


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class GroupMetric(ShownAsFrame):
    """The result of `by_group`, with an entry for each key.

    ``to_frame()`` returns the keys, ``counts``, and the values under the metric's name.

    Attributes
    ----------
    name : str
        The name of the metric.
    values : ndarray of shape (groups,)
        NaN where the metric is undefined.
    counts : ndarray of shape (groups,)
        The number of rows with positive weight.
    group_names : list of str or None
        The columns that the keys came from, if they had names.
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    name: str
    values: Floats
    counts: Array
    group_names: list[str] | None
    _columns: list[Array]

    @functools.cached_property
    def keys(self) -> Array:
        """The sorted keys, with any missing key last. With several columns, each is a tuple."""
        return joined_keys(self._columns)

    @property
    def n_undefined(self) -> int:
        """The number of groups whose value is NaN."""
        return int(np.isnan(self.values).sum())

    def _frame_columns(self) -> dict[str, Any]:
        names = [*key_headings(self.group_names, len(self._columns)), "counts", self.name]
        columns = [*self._columns, self.counts, self.values]
        return dict(zip(distinct_names(names), columns, strict=True))

    def _table(self) -> TextTable:
        columns, (shown, notes) = self._frame_columns(), first_rows(len(self.values), "groups")
        rows = zip(*(listed_keys(column[shown]) for column in columns.values()), strict=True)
        return TextTable(
            f"{self.name} in {len(self.values):,} groups", list(columns), list(rows), notes
        )


@checks_row_order
def by_group(
    metric: Callable[..., Any],
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    groups: ArrayLike,
    sample_weight: ArrayLike = None,
    **options: Any,
) -> GroupMetric:
    """Compute a metric for each group of rows.

    Where the metric is undefined, the value is NaN, and one warning counts those groups. Examples
    are the AUC of a group with only one class, and a macro average in a group that lacks a class.

    Parameters
    ----------
    metric : function of (y_true, y_score) that returns a number
        fastfit's metrics run in compiled code. Any other function is called once for each group,
        with NumPy arrays.
    y_true, y_score : array-like
        As the metric takes them.
    groups : array-like of shape (n,), or a frame or list of such columns
        Each row's key, in any order. A missing key is a group of its own.
    sample_weight : array-like of shape (n,), optional
    **options
        Passed to the metric, such as ``pos_label``.

    Returns
    -------
    GroupMetric

    Examples
    --------
    >>> found = by_group(roc_auc_score, [0, 1, 0, 1], [1, 2, 4, 3], groups=["b", "b", "a", "a"])
    >>> found.keys.tolist(), found.values.tolist()
    (['a', 'b'], [0.0, 1.0])
    """
    repeated = RepeatedMetric(metric, y_true, y_score, sample_weight, options)
    grouping = group_rows(groups, repeated.rows, other="y_true")
    rows = grouping.sorted_rows()
    counts = grouping.weighted_rows(rows, repeated.weights)
    values = repeated.by_group(rows)
    if len(undefined := np.flatnonzero(np.isnan(values))):
        warn(
            f"{repeated.name} is undefined, and so NaN, in {len(undefined):,} of {len(values):,} "
            f"groups ({grouping.list_keys(undefined)}). A group may lack a class, or have too few "
            "rows.",
            UndefinedMetricWarning,
        )
    return GroupMetric(repeated.name, values, counts, grouping.names, grouping.columns)
