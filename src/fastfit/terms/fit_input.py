"""X as the features of a fit. Every fit decides here whether a frame is encoded."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.parameters import check_flag
from fastfit._common.types import ArrayLike, CompressedRows
from fastfit._table.frame import has_levels
from fastfit._validation.features import Features, as_table, check_features
from fastfit._validation.frames import column_labels
from fastfit.terms.encoder import TableEncoder, rules_of
from fastfit.terms.learning import fit_features
from fastfit.terms.offset_column import OffsetColumn
from fastfit.terms.row_sample import RowSample, is_sampled
from fastfit.terms.rules import AS_IS, Rules


class Encoding(NamedTuple):
    """What decides how a fit encodes a frame. For all-numeric X, only `encoder` is read."""

    encoder: Any  # The user's argument.
    is_penalized: Callable[[], bool]
    fit_intercept: Any
    offset_column: OffsetColumn | None = None
    is_automatic: bool = False  # As in `Rules`. An array is then encoded too.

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

    def rules(self) -> Rules:
        fit_intercept = check_flag(self.fit_intercept, "fit_intercept")
        rules = AS_IS if self.encoder is None else rules_of(self.encoder)
        is_penalized = self.is_penalized()
        # A penalized fit that is told to drop the references drops them all.
        has_intercept = fit_intercept or (is_penalized and rules.drop_reference)
        drops = rules.drop_reference or not is_penalized
        return rules._replace(
            drop_reference=drops, has_intercept=has_intercept, is_automatic=self.is_automatic
        )

    def features(self, X: ArrayLike) -> Features:
        """Return the features to fit, with any spec that has learnt them and any offsets."""
        if self.offset_column and not isinstance(X, Features):
            values, others = self.offset_column.read(X), self.offset_column.removed_from(X)
            features = self._replace(offset_column=None).features(others)
            return self.offset_column.carried_by(features, values)
        if self.is_automatic and not isinstance(X, Features):
            X = as_table(X)
        if not self.applies_to(X):
            features = check_features(X)
            is_frame = (
                features is not X
                and is_sampled(len(features.names or ()))
                and not isinstance(features.data, CompressedRows)
            )
            return (
                features._replace(sample=RowSample.of_columns(features)) if is_frame else features
            )
        return fit_features(X, self.rules())


def check_encoder(encoder: Any) -> None:
    if not (encoder is None or isinstance(encoder, TableEncoder)):
        raise TypeError(f"encoder must be a TableEncoder or None; got {encoder!r}.")


def any_differs(*arguments: Any, neutral: float = 0) -> bool:
    """Tell whether a penalty's arguments, which are checked later, are not all neutral.

    `positive` counts too: with a reference level, the non-negativity constraint would force all
    other levels above that one.
    """
    return any((np.asarray(values, dtype=object) != neutral).any() for values in arguments)
