"""X as a model's features. Every fit and prediction decides here whether a frame is encoded."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.parameters import check_flag
from fastfit._common.types import ArrayLike
from fastfit._table.frame_cells import has_levels
from fastfit._table.record_cells import RecordCells, is_records
from fastfit._validation.features import Features, check_features, check_not_empty
from fastfit._validation.frames import column_labels
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.offset_column import OffsetColumn
from fastfit.terms.spec import layout_of_numbers


class Encoding(NamedTuple):
    """What decides how a fit encodes a frame. Only `encoder` is read for X of numbers alone."""

    encoder: Any  # The user's argument.
    is_penalised: Callable[[], bool]
    fit_intercept: Any
    offset_column: OffsetColumn | None = None

    def applies_to(self, X: ArrayLike) -> bool:
        if isinstance(X, Features):
            return False
        if self.encoder is None:
            return type(X) is not np.ndarray and has_levels(X)
        check_encoder(self.encoder)
        if column_labels(X) is None:
            raise TypeError(
                f"encoder needs X to be a pandas, Polars or Arrow frame; got {type(X).__name__}. "
                "Pass a frame, or leave encoder=None."
            )
        return True

    def new_encoder(self) -> TableEncoder:
        fit_intercept = check_flag(self.fit_intercept, "fit_intercept")
        return TableEncoder._for_fit(
            self.encoder, penalised=self.is_penalised(), fit_intercept=fit_intercept
        )

    def features(self, X: ArrayLike) -> Features:
        """Return the features to fit, with any encoder that has learnt them and any offsets."""
        if self.offset_column and not isinstance(X, Features):
            values, others = self.offset_column.read(X), self.offset_column.removed_from(X)
            features = self._replace(offset_column=None).features(others)
            return self.offset_column.carried_by(features, values)
        if not self.applies_to(X):
            return check_features(X)
        encoder = self.new_encoder()
        return encoder._fit_features(X)._replace(encoder=encoder)


def check_encoder(encoder: Any) -> None:
    if not (encoder is None or isinstance(encoder, TableEncoder)):
        raise TypeError(f"encoder must be a TableEncoder or None; got {encoder!r}.")


def any_differs(*arguments: Any, neutral: float = 0) -> bool:
    """Tell whether a penalty's arguments, which are checked later, are not all neutral.

    A sign limit is among them: beside a reference level, it would keep all others above that one.
    """
    return any((np.asarray(values, dtype=object) != neutral).any() for values in arguments)


def features_like_fitted(
    X: ArrayLike, encoder: TableEncoder | None, labels: Sequence[Any] | None, expected: int | None
) -> Features:
    """Return the features of an earlier fit. What is no frame holds them already, in order."""
    if is_records(X):
        return _features_of_records(X, encoder, labels)
    if type(X) is dict:
        raise TypeError("X is a dict. Pass one record as [record], or columns as a frame.")
    if encoder is not None and (present := column_labels(X)) is not None:
        check_not_empty(len(X), len(present))
        return encoder._frame_features(X)._replace(encoder=encoder)
    return check_features(X, labels, expected)


def _features_of_records(
    X: ArrayLike, encoder: TableEncoder | None, labels: Sequence[Any] | None
) -> Features:
    if encoder is not None:
        return encoder._frame_features(X)._replace(encoder=encoder)
    if labels is None:
        raise TypeError(
            "X is a list of dicts, but the model has no names for its features. Fit it to a "
            "frame, or pass rows of numbers."
        )
    layout = layout_of_numbers(*map(str, labels))
    return layout.encode(RecordCells(X, layout.inputs, automatic=True))
