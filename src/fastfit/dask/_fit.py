"""Fits to the partitions of Dask's collections."""

import functools
import math
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.dataframe.utils import make_meta, meta_nonempty

from fastfit._parts.estimator import AnyEstimator, check_fits_in_parts, check_takes_offset
from fastfit._parts.passes import Parts
from fastfit._parts.reader import PartReader
from fastfit._validation.later_parts import own_labels
from fastfit.dask._partitions import Partitions


def fit(
    estimator: AnyEstimator, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None
) -> AnyEstimator:
    """Fit an estimator to Dask data in place, with the same result as ``fit`` on all the rows.

    The rows stay on the workers. Except for least squares, each iteration takes a pass over the
    data, so ``persist`` it if it fits in the workers' memory. Text or categorical columns take one
    more pass, to find their levels.

    Parameters
    ----------
    estimator : one of the estimators of `fastfit.fit_stream`
    X : Dask array or frame
    y : Dask array or series
    sample_weight, offset : Dask array or series, optional
        Leave `offset` out if the estimator's own `exposure` or `offset` names a column of X.

    Returns
    -------
    estimator
        The same estimator, fitted.

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.arange(6, chunks=2)[:, None]
    >>> fit(LinearRegression(), X, 1 + 2 * X[:, 0]).coef_
    array([2.])
    """
    offsets = {} if offset is None else {"offset": offset}
    partitions = Partitions(sample_weight, X=X, y=y, **offsets)
    check_fits_in_parts(estimator)
    if offsets:
        check_takes_offset(estimator)
    reader = PartReader(estimator)
    sample = reader.feature_columns(_stand_in(X))
    if reader.needs_levels(sample):
        reader.learn_levels(own_labels(sample), Partitions(None, X=X).reduce)
    # Dask does not hold partitions to one order of columns.
    reader.expect(sample, make_meta(y) if hasattr(type(y), "expr") else None, bool(offsets))
    partitions.share(reader, persist=reader.spec is not None)  # Only levels make it large.

    def reduce(function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        return partitions.reduce(functools.partial(_of_partition, function), merge)

    estimator.__fastfit_fit_parts__(Parts(reduce, reader))
    return estimator


def _stand_in(X: Any) -> Any:
    """Return a few rows with the types of X, without computing any."""
    if not isinstance(X, da.Array):
        return meta_nonempty(make_meta(X))
    return np.zeros([1, *(1 if math.isnan(size) else size for size in X.shape[1:])])


def _of_partition(function: Callable[..., Any], X: Any, y: Any, *others: Any) -> Any:
    *offsets, weights, reader = others
    return function(reader.features(X, y, *offsets), y, weights)
