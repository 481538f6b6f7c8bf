"""Fits to data that is read again for each pass."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from fastfit._common.part_name import in_part
from fastfit._parts.levels import learn_encoder
from fastfit._parts.passes import PartOffsets, Parts, check_fits_in_parts
from fastfit._validation.arrays import counts_for_nothing, has_no_weight
from fastfit._validation.features import Features, check_features
from fastfit._validation.frames import column_labels, has_empty_column
from fastfit._validation.later_parts import (
    check_later_part,
    check_same_names,
    check_target_order,
    names_of,
    own_labels,
)
from fastfit._validation.row_order import check_row_order
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.fit_input import Encoding

_Estimator = TypeVar("_Estimator", bound=Any)


def fit_stream(
    estimator: _Estimator, batches: Callable[[], Iterable[tuple[Any, ...]]]
) -> _Estimator:
    """Fit an estimator as its ``fit`` would on all the batches together, holding one at a time.

    Parameters
    ----------
    estimator : a fastfit estimator
        It is fitted in place. `LinearRegression`, `Ridge`, `Lasso` and `ElasticNet` take one pass.
        `LogisticRegression`, `HuberRegressor` and the models of counts and amounts take one an
        iteration, whatever their ``solver``. Frames with levels take one pass more, to find those.
    batches : callable
        Returns a fresh iterator of ``(X, y)``, ``(X, y, weight)`` or ``(X, y, weight, offset)``,
        with the same rows each time. The weight may be None. An estimator's own `exposure` or
        `offset` names a column of each X.

    Returns
    -------
    estimator
        The one given, fitted.

    Examples
    --------
    >>> def batches():
    ...     yield [[0], [0], [0], [1]], ["no", "no", "no", "no"]
    ...     yield [[0], [1], [1], [1]], ["yes", "yes", "yes", "yes"]
    >>> fit_stream(LogisticRegression(C=float("inf")), batches).predict_proba([[1]])
    array([[0.25, 0.75]])
    """
    if not callable(batches):
        raise TypeError("batches must be a function that returns a fresh iterator for each pass.")

    check_fits_in_parts(estimator)
    stream = _Stream(batches, estimator)
    encoder = stream.find_levels(estimator._encoding())
    estimator._fit_parts(Parts(stream.reduce, encoder))
    estimator._note_offsets(stream.has_given_offsets)
    return estimator


class _Batch(NamedTuple):
    name: str
    X: Any
    y: Any
    weights: Any
    offset: Any


class _Stream:
    def __init__(self, batches: Callable[[], Iterable[tuple[Any, ...]]], estimator: Any) -> None:
        self._batches, self._offsets = batches, PartOffsets(estimator)
        self.has_given_offsets = False
        # The first pass is begun here, since an iterator that works only once is enough for some.
        self._begun: Iterator[_Batch] | None = _with_rows(batches())
        self._ahead = list(itertools.islice(self._begun, 1))
        self._encoder: TableEncoder | None = None
        self._has_tallied = False
        self._first: Features | None = None  # Its columns, without its rows.
        self._names: list[str] | None = None  # Of the first frame that went by position.
        self._targets: list[Any] | None = None

    def find_levels(self, encoding: Encoding) -> Any:
        """Return any encoder, learnt in a pass of its own if the first batch calls for one."""
        if not self._ahead:
            return None
        if isinstance(self._ahead[0].X, Features):  # The command encodes its own batches.
            return self._ahead[0].X.encoder
        if (labels := self._labels_to_encode(self._ahead[0], encoding)) is None:
            return None
        self._has_tallied = True
        self._encoder = learn_encoder(encoding, labels, self._reduce_frames)
        return self._encoder

    def reduce(self, function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        return self._run_pass(functools.partial(self._on_features, function), merge)

    def _reduce_frames(self, function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        return self._run_pass(lambda batch: function(self._offsets.other_columns(batch.X)), merge)

    def _run_pass(self, function: Callable[[_Batch], Any], merge: Callable[[Any, Any], Any]) -> Any:
        total, name = None, ""
        for batch in self._next_pass():
            with in_part(name := batch.name):
                if (result := function(batch)) is not None:
                    total = result if total is None else merge(total, result)
        if not name and self._has_tallied:
            raise ValueError(
                "batches gave no rows the second time. A frame's levels take a pass of their own, "
                "so batches must return a fresh iterator each time. partial_fit needs one pass."
            )
        return total

    def _next_pass(self) -> Iterator[_Batch]:
        begun, self._begun = self._begun, None
        if self._ahead:
            yield self._ahead.pop()
        yield from begun or _with_rows(self._batches())

    def _on_features(self, function: Callable[..., Any], batch: _Batch) -> Any:
        if has_no_weight(batch.weights):
            return None
        X = self._offsets.other_columns(batch.X)
        features = self._encoder._part_features(X) if self._encoder else self._numbers(X)
        check_target_order(column_labels(batch.y), self._targets)
        self._targets = self._targets or column_labels(batch.y)
        self.has_given_offsets |= batch.offset is not None
        return function(
            self._offsets.added_to(features, batch.X, batch.offset), batch.y, batch.weights
        )

    def _labels_to_encode(self, first: _Batch, encoding: Encoding) -> list[Any] | None:
        with in_part(first.name):
            X = self._offsets.other_columns(first.X)
            # Readers give a column with no values any type, though later batches may hold text.
            may_hide_text = has_empty_column(X) and not has_no_weight(first.weights)
            return own_labels(X) if encoding.applies_to(X) or may_hide_text else None

    def _numbers(self, X: Any) -> Features:
        features = check_features(X) if self._first is None else _like_first(X, self._first)
        self._first = self._first or Features([], 0, features.cols, features.labels)
        if features.labels != self._first.labels:
            check_same_names(names_of(features.labels), self._names)
            self._names = self._names or names_of(features.labels)
        return features


def _with_rows(batches: Iterable[tuple[Any, ...]]) -> Iterator[_Batch]:
    for number, batch in enumerate(batches):
        with in_part(name := f"batch {number}"):
            if not isinstance(batch, tuple | list) or len(batch) not in (2, 3, 4):
                raise TypeError(
                    "A batch must be (X, y) or (X, y, weight), or (X, y, weight, offset)."
                )
            X, y, weights, offset = (*batch, None, None)[:4]
            check_row_order(X=X, y=y, weight=weights, offset=offset)
        if not counts_for_nothing(None, y if isinstance(X, Features) else X, y):
            yield _Batch(name, X, y, weights, offset)


def _like_first(X: Any, first: Features) -> Features:
    check_later_part(X, first.labels)
    features = check_features(X, first.labels, first.cols)
    if features.cols != first.cols:
        raise ValueError(
            f"The batches have different numbers of features: {first.cols}, then {features.cols}."
        )
    return features
