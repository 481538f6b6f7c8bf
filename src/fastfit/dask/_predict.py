"""Lazy predictions."""

from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta

from fastfit._common.runtime import on_this_thread
from fastfit._common.signals import naming
from fastfit._common.types import Array
from fastfit._dask_graph.disk_shuffle import order_warning
from fastfit._dask_graph.frames import can_assign, map_rows, reading_only
from fastfit._parts.estimator import check_takes_offset
from fastfit._store.table_model import with_table
from fastfit._validation.features import check_features
from fastfit.dask._partitions import Partitions, by_rows
from fastfit.terms.offset_column import offset_column

_ADDED_OFFSET = "fastfit offset"  # Names a column.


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


def _by_partition(estimator: Any, method: str, X: Any, offset: Any) -> Any:
    model, X = with_table(estimator), by_rows(X, "X")  # A copy, which a later fit leaves alone.
    vars(model).pop("outliers_", None)  # No worker needs it, and it is as long as the training set.
    if not hasattr(model, method):
        raise TypeError(f"{type(model).__name__} has no {method}.")
    if X.ndim != 2:
        raise ValueError("X must have rows and columns.")
    column = offset_column(model) if offset is None else None
    if column:
        column.removed_from(make_meta(X))  # It refuses X at once if that lacks the column.
    empty = getattr(model, method)(check_features(np.zeros((1, model.n_features_in_))))[:0]
    predictor = _Predictor(model, method, empty)
    if offset is not None:
        check_takes_offset(model)
        if isinstance(X, da.Array):
            return _predict_paired_blocks(X, offset, predictor)
        X, predictor.offset_column = _with_offset_column(X, offset)
    if isinstance(X, da.Array):
        shape: dict[str, Any] = {"drop_axis": 1}
        if empty.ndim == 2:
            shape = {"chunks": (X.chunks[0], empty.shape[1:])}
        return X.map_blocks(_predict_block, predictor, order_warning(X), meta=empty, **shape)
    encoder = vars(model).get("encoder_")
    labels = model._fitted_labels() if encoder is None else encoder._spec.inputs
    if labels is not None:
        extra = filter(None, [predictor.offset_column, column and column.name])
        X = reading_only(X, list(dict.fromkeys([*labels, *extra])))
    return map_rows(X, _predict_frame, predictor, meta=_predict_frame(make_meta(X), predictor))


def _with_offset_column(frame: Any, offset: Any) -> tuple[Any, str]:
    """Return a frame that has the offset, which is a series or a column's name, and that name."""
    if isinstance(offset, str):
        if offset not in frame.columns:
            raise ValueError(f"offset names the column {offset!r}, which X lacks.")
        return frame, offset
    if not can_assign(frame, offset):
        raise ValueError(
            "For a frame, offset must be the name of one of its columns, or a series that was "
            "computed from the same frame. After a merge, sort, shuffle or map_partitions, give "
            "the name, or call t = t.persist() first."
        )
    return frame.assign(**{_ADDED_OFFSET: offset}), _ADDED_OFFSET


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
                X.drop(columns=_ADDED_OFFSET, errors="ignore"), X[self.offset_column]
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
