"""From a part's X to its features, for streams and Dask alike."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from fastfit._common.types import ArrayLike
from fastfit._parts.estimator import FitsInParts, check_takes_offset
from fastfit._table.frame import has_levels
from fastfit._validation.features import Features, as_table, check_features, feature_labels
from fastfit._validation.frames import column_labels
from fastfit._validation.later_parts import (
    check_later_part,
    check_same_names,
    check_target_order,
    column_difference,
    names_of,
)
from fastfit.terms.learning import read_frame, spec_of_frames
from fastfit.terms.rules import Rules
from fastfit.terms.spec import ModelSpec
from fastfit.terms.tally import Tally


class _Tally(NamedTuple):
    cells: Tally
    # Types may only suggest levels: pandas' objects, or a column with no values, can be numbers.
    has_levels: bool

    def merged(self, other: "_Tally") -> "_Tally":
        return _Tally(self.cells.merged(other.cells), self.has_levels or other.has_levels)


class PartReader:
    """Checks each part's columns against the first's, encodes it, and adds its offsets.

    It pickles, for Dask's workers. What it notes there is lost, so Dask calls `expect` first.
    """

    def __init__(self, estimator: FitsInParts) -> None:
        # A copy that has learnt nothing, and so is small.
        self._estimator = type(estimator)(**estimator.get_params(deep=False))
        encoding = self._estimator.__fastfit_encoding__()
        self._offset_column, self._is_automatic = encoding.offset_column, encoding.is_automatic
        self.spec: ModelSpec | None = None
        self.has_given_offsets = False
        self._first: Features | None = None  # Its columns, without its rows.
        self._names: list[str] | None = None  # Of the first frame that went by position.
        self._targets: list[Any] | None = None

    def feature_columns(self, X: ArrayLike) -> ArrayLike:
        """Return X without the column of the estimator's `exposure` or `offset`."""
        if isinstance(X, Features):
            return X
        if self._offset_column is None:
            return as_table(X) if self._is_automatic else X
        return self._offset_column.removed_from(X)

    def needs_levels(self, X: ArrayLike) -> bool:
        """Tell whether the types of these `feature_columns` call for `learn_levels`."""
        return self._estimator.__fastfit_encoding__().applies_to(X)

    def learn_levels(self, labels: list[Any], reduce: Callable[..., _Tally | None]) -> None:
        """Make a pass for the spec of a fit on all the rows, if that has one.

        `reduce` merges function(X, ...) over the parts. It includes those of no weight, as a fit
        in memory has their levels too.
        """
        encoding = self._estimator.__fastfit_encoding__()
        rules = encoding.rules()
        total = reduce(functools.partial(self._tally, rules, labels), _Tally.merged)
        if total is not None and (total.has_levels or encoding.encoder is not None):
            self.spec = spec_of_frames(total.cells.totals(), rules)

    def expect(self, X: ArrayLike, y: ArrayLike, has_given_offsets: bool) -> None:
        """Take these `feature_columns` and targets as the first part's. No value is read."""
        if self.spec is None and (present := column_labels(X)) is not None:
            labels = feature_labels(X, present)
            self._first = Features([], 0, len(labels), labels)
        self._targets, self.has_given_offsets = column_labels(y), has_given_offsets

    def features(self, X: ArrayLike, y: ArrayLike, offset: ArrayLike = None) -> Features:
        """Return a part's features, which carry its offsets: those given, or its column's."""
        columns = self.feature_columns(X)
        if self.spec is None or isinstance(X, Features):
            features = self._numeric_features(columns)
        else:
            features = self.spec.features(columns, strict=True)
        check_target_order(column_labels(y), self._targets)
        self._targets = self._targets or column_labels(y)
        if self._offset_column and not isinstance(X, Features):
            features = self._offset_column.carried_by(features, self._offset_column.read(X))
        if offset is None:
            return features
        check_takes_offset(self._estimator)
        self.has_given_offsets = True
        return self._estimator.__fastfit_with_offset__(features, offset)

    def _tally(self, rules: Rules, labels: list[Any], X: ArrayLike, *_: Any) -> _Tally:
        X = self.feature_columns(X)
        if column_labels(X) is None:
            raise ValueError(f"X {column_difference(None, labels)}. Give every part as a frame.")
        check_later_part(X, labels)
        return _Tally(Tally(read_frame(X, rules)[1]), has_levels(X))

    def _numeric_features(self, X: ArrayLike) -> Features:
        if (first := self._first) is None:
            features = check_features(X)
            self._first = Features([], 0, features.cols, features.labels)
            return features
        check_later_part(X, first.labels)
        features = check_features(X, first.labels, first.cols)
        if features.cols != first.cols:
            raise ValueError(
                f"The batches have different numbers of features: {first.cols}, then "
                f"{features.cols}."
            )
        if features.labels != first.labels:
            check_same_names(names_of(features.labels), self._names)
            self._names = self._names or names_of(features.labels)
        return features
