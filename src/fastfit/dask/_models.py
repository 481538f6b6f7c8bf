"""Fitting and predicting."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import dask.array as da
import numpy as np
import pandas as pd

from fastfit._common.runtime import on_this_thread
from fastfit._common.signals import naming
from fastfit._common.types import Array
from fastfit._parts.levels import learn_encoder
from fastfit._parts.passes import PartOffsets, Parts, check_fits_in_parts, check_takes_offset
from fastfit._store.table_model import with_table
from fastfit._validation.features import check_features, feature_labels
from fastfit._validation.frames import column_labels
from fastfit._validation.later_parts import check_later_part, check_target_order, own_labels
from fastfit.dask._disk_shuffle import order_warning
from fastfit.dask._graph import ADDED_OFFSET, map_frame, reading_only, with_offset_column
from fastfit.dask._partitions import Partitions, by_rows
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.offset_column import offset_column

_Estimator = TypeVar("_Estimator", bound=Any)


def fit(
    estimator: _Estimator, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None
) -> _Estimator:
    """Fit an estimator in place, as its own ``fit`` would on all the rows.

    Rows stay on the workers. All but least squares take a pass an iteration, so ``persist`` the
    data where it fits in their memory. A frame with text or categorical columns takes one pass
    more, to find its levels.

    Parameters
    ----------
    estimator : one of the estimators of `fastfit.fit_stream`
    X : Dask array or frame
    y : Dask array or series
    sample_weight, offset : Dask array or series, optional
        An estimator's own `exposure` or `offset` names a column of X, and needs nothing here.

    Returns
    -------
    estimator
        The one given, fitted.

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
    part_offsets = PartOffsets(estimator)
    sample = part_offsets.other_columns(getattr(X, "_meta_nonempty", X._meta))
    encoder = _find_levels(estimator, X, sample, part_offsets)
    labels = None
    if encoder is not None:
        partitions.share(encoder)
    elif hasattr(type(X), "columns"):  # Dask does not hold partitions to one order of columns.
        labels = feature_labels(sample, list(sample.columns))
    targets = list(y.columns) if hasattr(type(y), "columns") and y.ndim == 2 else None

    def reduce(function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        checked = functools.partial(
            _with_checked_columns, function, labels, targets, part_offsets, bool(offsets)
        )
        return partitions.reduce(checked, merge)

    estimator._fit_parts(Parts(reduce, encoder))
    estimator._note_offsets(bool(offsets))
    return estimator


def predict(estimator: Any, X: Any, *, offset: Any = None) -> Any:
    """Return ``estimator.predict(X)`` lazily: an array for an array, and a series for a frame.

    Parameters
    ----------
    estimator : a fitted fastfit estimator
    X : Dask array or frame
    offset : Dask array or series, or str, optional
        As for the estimator's method. With a frame it may be the name of a column, and after a
        merge, sort or shuffle it must be.

    Returns
    -------
    Dask array or series

    Examples
    --------
    >>> import dask.array as da
    >>> model = LinearRegression().fit([[0], [1]], [1, 3])
    >>> predict(model, da.arange(4, chunks=2)[:, None]).compute()
    array([1., 3., 5., 7.])
    """
    return _by_partition(estimator, "predict", X, offset)


def predict_proba(estimator: Any, X: Any, *, offset: Any = None) -> Any:
    """Return ``estimator.predict_proba(X)`` lazily. A frame gets a column for each class.

    Parameters
    ----------
    estimator : a fitted fastfit classifier
    X : Dask array or frame
    offset : Dask array or series, or str, optional
        As for the estimator's method. With a frame it may be the name of a column, and after a
        merge, sort or shuffle it must be.

    Returns
    -------
    Dask array or frame

    Examples
    --------
    >>> import dask.array as da
    >>> model = LogisticRegression().fit([[-1], [1]], ["no", "yes"])
    >>> predict_proba(model, da.zeros((1, 1))).compute()
    array([[0.5, 0.5]])
    """
    return _by_partition(estimator, "predict_proba", X, offset)


def _find_levels(estimator: Any, X: Any, sample: Any, offsets: PartOffsets) -> TableEncoder | None:
    encoding = estimator._encoding()
    if not encoding.applies_to(sample):
        return None

    def reduce(function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        of_part = functools.partial(_of_feature_columns, function, offsets)
        return Partitions(None, X=X).reduce(of_part, merge)

    return learn_encoder(encoding, own_labels(sample), reduce)


def _of_feature_columns(
    function: Callable[..., Any], offsets: PartOffsets, X: Any, _weights: None
) -> Any:
    return function(offsets.other_columns(X))


def _with_checked_columns(
    function: Callable[..., Any],
    labels: list[Any] | None,
    targets: list[Any] | None,
    offsets: PartOffsets,
    has_offset: bool,
    X: Any,
    y: Any,
    *others: Any,
) -> Any:
    """`others` are any offset, the weights and any encoder."""
    offset = others[0] if has_offset else None
    weights, encoder = (*others[has_offset:], None)[:2]
    own = offsets.other_columns(X)
    check_later_part(own, labels)
    check_target_order(column_labels(y), targets)
    features = check_features(own, labels) if encoder is None else encoder._part_features(own)
    return function(offsets.added_to(features, X, offset), y, weights)


def _by_partition(estimator: Any, method: str, X: Any, offset: Any) -> Any:
    model, X = with_table(estimator), by_rows(X, "X")  # A copy, which a later fit leaves alone.
    vars(model).pop("outliers_", None)  # No worker needs it, and it is as long as the training set.
    if not hasattr(model, method):
        raise TypeError(f"{type(model).__name__} has no {method}.")
    if X.ndim != 2:
        raise ValueError("X must have rows and columns.")
    column = offset_column(model) if offset is None else None
    if column:
        column.removed_from(X._meta)  # It refuses X at once if that lacks the column.
    empty = getattr(model, method)(check_features(np.zeros((1, model.n_features_in_))))[:0]
    predictor = _Predictor(model, method, empty)
    if offset is not None:
        check_takes_offset(model)
        if isinstance(X, da.Array):
            return _predict_paired_blocks(X, offset, predictor)
        X, predictor.offset_column = with_offset_column(X, offset)
    if isinstance(X, da.Array):
        shape: dict[str, Any] = {"drop_axis": 1}
        if empty.ndim == 2:
            shape = {"chunks": (X.chunks[0], empty.shape[1:])}
        return X.map_blocks(_predict_block, predictor, order_warning(X), meta=empty, **shape)
    encoder = vars(model).get("encoder_")
    labels = model._fitted_labels() if encoder is None else encoder._layout().inputs
    if labels is not None:
        extra = filter(None, [predictor.offset_column, column and column.name])
        X = reading_only(X, list(dict.fromkeys([*labels, *extra])))
    return map_frame(X, _predict_frame, predictor, meta=_predict_frame(X._meta, predictor))


class _Predictor:
    def __init__(self, model: Any, method: str, empty: Array) -> None:
        self.model, self.method, self.empty = model, method, empty
        self.offset_column: str | None = None

    def predict(self, X: Any, number: int) -> Array:
        with naming(f"partition {number}"), on_this_thread():
            if not X.shape[0]:
                return self.empty
            if self.offset_column is None:
                return self.of_rows(X)
            return self.of_rows(
                X.drop(columns=ADDED_OFFSET, errors="ignore"), X[self.offset_column]
            )

    def of_rows(self, X: Any, offset: Any = None, _weights: None = None) -> Array:
        options = {} if offset is None else {"offset": offset}
        return np.asarray(getattr(self.model, self.method)(X, **options))


def _predict_paired_blocks(X: Any, offset: Any, predictor: _Predictor) -> Any:
    """Pair the rows as a fit does, so that both come from one run of any shuffle."""
    empty = predictor.empty
    parts = Partitions(None, X=X, offset=offset).map(predictor.of_rows, empty)
    sized = zip(parts, X.chunks[0], strict=True)
    blocks = [da.from_delayed(part, (rows, *empty.shape[1:]), meta=empty) for part, rows in sized]
    return da.concatenate(blocks)


def _predict_block(
    X: Any, predictor: _Predictor, _warning: None, block_id: tuple[int, ...] = (0,)
) -> Array:
    return predictor.predict(X, block_id[0])


def _predict_frame(
    X: Any, predictor: _Predictor, partition_info: dict[str, Any] | None = None
) -> Any:
    predictions = predictor.predict(X, (partition_info or {}).get("number", 0))
    if predictions.ndim == 1:
        dtype = object if predictions.dtype.kind in "OU" else None
        return pd.Series(predictions, X.index, dtype, "prediction")
    return pd.DataFrame(predictions, X.index, getattr(predictor.model, "classes_", None))
