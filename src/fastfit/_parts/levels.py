"""The pass that finds the levels of a frame in parts, before any other."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fastfit._common.types import ArrayLike
from fastfit._table.frame_cells import has_levels
from fastfit._validation.frames import column_labels
from fastfit._validation.later_parts import check_later_part, column_difference
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.fit_input import Encoding


class _Tally(NamedTuple):
    cells: Any
    # Types may only suggest levels: pandas' objects, or a column with no values, can be numbers.
    needs_encoder: bool

    def merged(self, other: "_Tally") -> "_Tally":
        return _Tally(self.cells.merged(other.cells), self.needs_encoder or other.needs_encoder)


def learn_encoder(
    encoding: Encoding, labels: Sequence[Any] | None, reduce: Callable[..., _Tally | None]
) -> TableEncoder | None:
    """Return the encoder of a fit on all the rows, if that has one.

    `reduce` merges function(X) over the parts. It includes those of no weight, as a fit in memory
    has their levels too.
    """
    encoder = encoding.new_encoder()
    tally_part = functools.partial(_tally_part, encoding.encoder, encoder, labels)
    total = reduce(tally_part, _Tally.merged)
    if total is None or not total.needs_encoder:
        return None
    encoder._fit_tally(total.cells)
    return encoder


def _tally_part(
    given: Any, encoder: TableEncoder, labels: Sequence[Any] | None, X: ArrayLike
) -> _Tally:
    if column_labels(X) is None:
        raise ValueError(f"X {column_difference(None, labels)}. Give every part as a frame.")
    check_later_part(X, labels)
    return _Tally(encoder._tally(X), given is not None or has_levels(X))
