"""The uncertainty of any metric, from resamples of its rows."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_integer, check_real, to_seed
from fastfit._common.signals import warn
from fastfit._common.text_table import ShownAsFrame, TextTable
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._table.grouping import MOST_ROWS, group_rows
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics._repeated import RepeatedMetric
from fastfit.metrics.row_order import checks_row_order

_MOST_RESAMPLES = 10**8
_ROUNDING = 1e-13  # Of a metric, whose sums are taken with other weights in each resample.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(ShownAsFrame):
    """The result of `bootstrap`.

    ``to_frame()`` returns one row with every attribute except `values`.

    Attributes
    ----------
    name : str
        The name of the metric.
    estimate : float
        The metric on the original rows or, with `compare_to`, the difference of the two metrics.
    low, high : float
        The percentile interval: the quantiles of the resamples' values that enclose `level`.
        They are NaN if they would be equal, as for accuracy when every row is right.
    stderr : float
        The standard deviation of those values, or NaN if they are all equal.
    level : float
        The confidence level.
    n_undefined : int
        The number of resamples whose value is NaN. The interval leaves them out.
    values : ndarray of shape (n_resamples,)
        The metric on each resample.
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    name: str
    estimate: float
    low: float
    high: float
    stderr: float
    level: float
    n_undefined: int
    values: Floats

    def _frame_columns(self) -> dict[str, Any]:
        return {k: [value] for k, value in vars(self).items() if k != "values"}

    def _table(self) -> TextTable:
        title = f"{100 * self.level:g}% interval from {len(self.values):,} resamples"
        row = [self.name, self.estimate, self.low, self.high, self.stderr]
        notes = [f"Undefined in {self.n_undefined:,} of them"] * bool(self.n_undefined)
        return TextTable(title, ["", "estimate", "low", "high", "stderr"], [row], notes)


@checks_row_order
def bootstrap(
    metric: Callable[..., Any],
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    n_resamples: int = 1000,
    random_state: Any = None,
    level: float = 0.95,
    stratify: ArrayLike = False,
    clusters: ArrayLike = None,
    compare_to: ArrayLike = None,
    sample_weight: ArrayLike = None,
    **options: Any,
) -> Bootstrap:
    """Return a bootstrap confidence interval for a metric, by resampling rows with replacement.

    Parameters
    ----------
    metric : function of (y_true, y_score) that returns a number
        fastfit's metrics run in compiled code. Any other function is called once for each
        resample, with NumPy arrays.
    y_true, y_score : array-like
        As the metric takes them.
    n_resamples : int
    random_state : int or NumPy generator, optional
        By default a fixed seed. The resamples do not depend on the metric or the thread count.
    level : float
        The interval's confidence level.
    stratify : bool, or keys as for `by_group`
        Resample within each class of `y_true`, or within each key, so that its size stays the same.
    clusters : keys as for `by_group`, optional
        Resample whole clusters, such as all of one patient's rows. Each must lie in one stratum.
    compare_to : array-like, optional
        A second model's scores for the same rows. The result is then the metric of `y_score`
        minus the metric of `compare_to`, on the same resamples.
    sample_weight : array-like of shape (n,), optional
        A row keeps its weight. All rows are drawn with the same probability.
    **options
        Passed to the metric, such as ``pos_label``.

    Returns
    -------
    Bootstrap

    Examples
    --------
    >>> found = bootstrap(mean_absolute_error, [1, 2, 3, 4] * 25, [1, 3, 3, 6] * 25, random_state=0)
    >>> found.estimate, round(found.low, 1), round(found.high, 1)
    (0.75, 0.6, 0.9)
    """
    count = check_integer(n_resamples, "n_resamples", 1, _MOST_RESAMPLES)
    level = check_real(level, "level", 0, 1, "()")
    repeated = RepeatedMetric(metric, y_true, y_score, sample_weight, options)
    resampler = _make_resampler(repeated.truth, stratify, clusters, to_seed(random_state))
    name, estimate, values = (
        repeated.name,
        repeated.of_all(),
        repeated.by_resample(resampler, count),
    )
    rounding = _ROUNDING * abs(estimate) if math.isfinite(estimate) else 0.0
    if compare_to is not None:
        other = RepeatedMetric(
            metric, repeated.truth, compare_to, repeated.weights, options, "compare_to"
        )
        name, estimate = f"difference in {name}", estimate - other.of_all()
        values = values - other.by_resample(resampler, count)

    defined = values[~np.isnan(values)]
    if undefined := count - len(defined):
        warn(
            f"{repeated.name} is undefined in {undefined:,} of {count:,} resamples, which the "
            "interval leaves out. With a rare class, stratify=True may help.",
            UndefinedMetricWarning,
        )
    low, high, stderr = _interval(name, defined, level, rounding)
    return Bootstrap(name, estimate, low, high, stderr, level, undefined, values)


def _interval(
    name: str, values: Floats, level: float, rounding: float
) -> tuple[float, float, float]:
    """Return the ends and the standard error. An interval of no width would claim certainty."""
    if not len(values):
        return math.nan, math.nan, math.nan
    with np.errstate(invalid="ignore"):  # A value may be infinite.
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2]).tolist()
        varies = np.ptp(values) > rounding
        stderr = float(values.std(ddof=1)) if varies else math.nan
    if not high - low <= rounding:
        return low, high, stderr
    warn(
        f"{name} is {low:.6g} in {'nearly ' if varies else ''}every resample, so its "
        "uncertainty cannot be estimated, and the ends of the interval are NaN. That happens when "
        "all predictions are correct, all rows score the same, or the rows are too few.",
        UndefinedMetricWarning,
    )
    return math.nan, math.nan, stderr


def _make_resampler(
    truth: Array, stratify: ArrayLike, clusters: ArrayLike, seed: int
) -> core.Resampler:
    rows = len(truth)
    if rows > MOST_ROWS:
        raise ValueError(f"bootstrap takes at most 2**31 - 1 rows; y_true has {rows:,}.")
    if stratify is None or isinstance(stratify, bool | np.bool_):
        stratify = truth if stratify else None
    strata = None if stratify is None else group_rows(stratify, rows, "stratify", "y_true")
    if strata is not None and rows > 1 and strata.size == rows:
        raise ValueError(
            "stratify gives each row a stratum of its own, so no resample would differ."
        )
    if clusters is None:
        return core.Resampler(rows, None, strata and strata.sorted_rows(), seed)

    units = group_rows(clusters, rows, "clusters", "y_true")
    if units.size < 2:
        raise ValueError("clusters has only one cluster, so no resample would differ.")
    if strata is None:
        return core.Resampler(units.size, units.codes, None, seed)
    of_units = np.empty(units.size, np.int32)
    of_units[units.codes] = strata.codes
    if (split := of_units[units.codes] != strata.codes).any():
        raise ValueError(
            f"Cluster {units.list_keys(units.codes[split][:1])} lies in more than one stratum. "
            "Stratify by something that a cluster's rows share."
        )
    return core.Resampler(units.size, units.codes, core.Groups(of_units, strata.size), seed)
