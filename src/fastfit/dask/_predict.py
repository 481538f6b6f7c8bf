"""Lazy predictions."""

from collections.abc import Callable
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
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._store.table_model import with_table
from fastfit._validation.features import check_features
from fastfit.dask._partitions import Partitions, by_rows

_ADDED_OFFSET = "fastfit offset"  # Names a column.


def predict(estimator: Any, X: Any, *, offset: Any = None) -> Any:
    """Return ``estimator.predict(X)`` lazily: an array for an array, and a series for a frame.

    Parameters
    ----------
    estimator : a fitted fastfit estimator
    X : Dask array or frame
    offset : Dask array or series, or str, optional
        As in the estimator's method. For a data frame it can be a column name, and after a merge,
        sort or shuffle it must be one.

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
    return _by_partition(estimator, X, offset, probabilities=False)


def predict_proba(estimator: Any, X: Any, *, offset: Any = None) -> Any:
    """Return ``estimator.predict_proba(X)`` lazily. A frame gets a column for each class.

    Parameters
    ----------
    estimator : a fitted fastfit classifier
    X : Dask array or frame
    offset : Dask array or series, or str, optional
        As in the estimator's method. For a data frame it can be a column name, and after a merge,
        sort or shuffle it must be one.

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
    return _by_partition(estimator, X, offset, probabilities=True)


def _by_partition(estimator: Any, X: Any, offset: Any, probabilities: bool) -> Any:
    estimator, X = with_table(estimator), by_rows(X, "X")  # A copy, which a later fit leaves alone.
    model = fitted_model(estimator)
    method = getattr(estimator, "predict_proba" if probabilities else "predict", None)
    if method is None:
        raise TypeError(f"{model.name} has no predict_proba.")
    if X.ndim != 2:
        raise ValueError("X must have rows and columns (two dimensions).")
    if offset is not None and not model.takes_offset:
        raise TypeError(f"{model.name} takes no offset.")
    if offset is None and model.offset_column:
        model.offset_column.removed_from(make_meta(X))  # It refuses X at once if that lacks it.
    is_ours = getattr(method, "__module__", "").startswith("fastfit.")
    predictor = _Predictor(model, probabilities, None if is_ours else method)
    return (_of_array if isinstance(X, da.Array) else _of_frame)(X, offset, predictor)


class _Predictor:
    """It goes to the workers. Dask would take a `FittedModel` apart, as it does any tuple."""

    def __init__(
        self, model: FittedModel, probabilities: bool, override: Callable[..., Any] | None
    ) -> None:
        self.model, self.probabilities = model, probabilities
        self.override = override  # A subclass's own method, which brings its estimator along.
        self.empty = self.of_rows(check_features(np.zeros((1, model.spec.size))))[:0]

    def of_rows(self, X: Any, offset: Any = None, _weights: None = None) -> Array:
        if self.override:
            return np.asarray(self.override(X, **({} if offset is None else {"offset": offset})))
        if self.probabilities:
            return self.model.apply(self.model.means, X, offset)
        return self.model.predict(X, offset)

    def of_partition(self, number: int, X: Any, offset: Any = None) -> Array:
        with naming(f"partition {number}"), on_this_thread():
            return self.of_rows(X, offset) if X.shape[0] else self.empty


def _of_array(X: Any, offset: Any, predictor: _Predictor) -> Any:
    empty = predictor.empty
    if offset is None:
        shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (X.chunks[0], empty.shape[1:])}
        return X.map_blocks(_predict_block, predictor, order_warning(X), meta=empty, **shape)
    # Pair the rows as a fit does, so that both come from one run of any shuffle.
    parts = Partitions(None, X=X, offset=offset).map(predictor.of_rows, empty)
    sized = zip(parts, X.chunks[0], strict=True)
    blocks = [da.from_delayed(part, (rows, *empty.shape[1:]), meta=empty) for part, rows in sized]
    return da.concatenate(blocks)


def _of_frame(X: Any, offset: Any, predictor: _Predictor) -> Any:
    spec, own_offset = predictor.model.spec, predictor.model.offset_column
    if offset is not None:
        X, offset = _with_offset_column(X, offset)
    if (labels := spec.inputs if spec.is_encoded else spec.labels) is not None:
        extra = offset or (own_offset and own_offset.name)
        X = reading_only(X, list(dict.fromkeys([*labels, extra] if extra else labels)))
    meta = _predict_frame(make_meta(X), predictor, offset)
    return map_rows(X, _predict_frame, predictor, offset, meta=meta)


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


def _predict_block(
    X: Any, predictor: _Predictor, _warning: None, block_id: tuple[int, ...] = (0,)
) -> Array:
    return predictor.of_partition(block_id[0], X)


def _predict_frame(
    X: Any,
    predictor: _Predictor,
    offset_name: str | None,
    partition_info: dict[str, Any] | None = None,
) -> Any:
    offset = None
    if offset_name is not None:
        X, offset = X.drop(columns=_ADDED_OFFSET, errors="ignore"), X[offset_name]
    predictions = predictor.of_partition((partition_info or {}).get("number", 0), X, offset)
    if predictions.ndim == 1:
        dtype = object if predictions.dtype.kind in "OU" else None
        return pd.Series(predictions, X.index, dtype, "prediction")
    return pd.DataFrame(predictions, X.index, predictor.model.classes)
