"""The rows of an additive fit: all of them or, of very many, a sample and passes over the rest."""

import zlib
from typing import Any, NamedTuple, cast

import numpy as np

from fastfit._common.types import Array, Curve, Factor, Floats, Part
from fastfit._validation.parts import joined, mapped
from fastfit.optimize.data import Data

_MOST_CELLS = 8_000_000  # Of the sample, which then takes 64 MB.
_LEAST_SAMPLE, _MOST_SAMPLE = 50_000, 500_000


def parts_of(data: Data) -> list[Part]:
    """Return the features of each term."""
    return cast(list[Part], data.features.data)


def _most_rows(data: Data) -> int:
    return int(np.clip(_MOST_CELLS // len(data.features.data), _LEAST_SAMPLE, _MOST_SAMPLE))


def sample_size(data: Data, rows: int) -> int:
    """Return how many of the rows to use for choosing the terms and their strengths."""
    parts = data.features.data
    if not any(isinstance(part, Curve) for part in parts):  # Its variances are the result.
        return min(rows, _most_rows(data))
    levels = sum(part.levels for part in parts if isinstance(part, Factor))
    # A quarter of the 245,000 flights takes a third of the time, for 0.3% more held-out loss.
    wanted = max(_LEAST_SAMPLE, rows // 4, 100 * levels)
    return min(rows if rows < 1.5 * wanted else wanted, _most_rows(data))


def taken(data: Data, rows: Array | slice) -> Data:
    def of(values: Any) -> Array:
        return mapped(lambda own: own[rows], values)  # type: ignore[no-any-return]

    targets = of(data.targets)
    features = data.features._replace(data=list(map(of, data.features.data)), rows=len(targets))
    return Data(features, targets, of(data.weights), True, of(data.offset))


class _Piece(NamedTuple):
    data: Data
    keys: Floats  # Uniform. The rows with the least make the sample.
    classes: Array | None  # Those that its targets are the positions of.


class Sample(NamedTuple):
    """Rows at random from some parts, in their order. It is all of them while those are few."""

    pieces: tuple[_Piece, ...]
    rows: int  # This and `weight` are totals of the parts, not of the sample.
    weight: float

    @classmethod
    def of(cls, data: Data, classes: Array | None = None) -> "Sample":
        # A part does not know its position, and so takes its seed from its targets.
        seed = zlib.crc32(np.ascontiguousarray(data.targets).data)
        keys = np.random.default_rng(seed).random(data.features.rows)
        bare = data._replace(features=data.features._replace(labels=None, spec=None))
        return cls((_Piece(bare, keys, classes),), len(keys), data.total_weight())._bounded()

    @property
    def classes(self) -> list[Array]:
        """Those of each part."""
        return [piece.classes for piece in self.pieces if piece.classes is not None]

    def merged(self, other: "Sample") -> "Sample":
        pieces = self.pieces + other.pieces
        return Sample(pieces, self.rows + other.rows, self.weight + other.weight)._bounded()

    def joined(self, classes: Array | None = None) -> Data:
        """Return the rows, with any classes as their positions in these."""
        pieces = self._thinned(sample_size(self.pieces[0].data, self.rows)).pieces
        parts = [piece.data for piece in pieces]
        targets = joined(
            [
                p.data.targets
                if classes is None
                else classes.searchsorted(p.classes)[p.data.targets]  # type: ignore[arg-type]
                for p in pieces
            ]
        )
        columns = list(map(joined, zip(*(own.features.data for own in parts), strict=True)))
        features = parts[0].features._replace(data=columns, rows=len(targets))
        weights = _joined_with([own.weights for own in parts], parts, 1.0)
        offset = _joined_with([own.offset for own in parts], parts, 0.0)
        return Data(features, targets, weights, True, offset)

    def _bounded(self) -> "Sample":
        """Cut it only once it is twice too large, so that a merge is usually cheap."""
        return self._thinned(_most_rows(self.pieces[0].data), 2)

    def _thinned(self, most: int, slack: int = 1) -> "Sample":
        if sum(len(piece.keys) for piece in self.pieces) <= slack * most:
            return self
        last = np.partition(np.concatenate([piece.keys for piece in self.pieces]), most)[most]
        rows = (np.flatnonzero(piece.keys < last) for piece in self.pieces)
        pieces = (
            _Piece(taken(piece.data, own), piece.keys[own], piece.classes)
            for piece, own in zip(self.pieces, rows, strict=True)
        )
        return self._replace(pieces=tuple(pieces))


def _joined_with(arrays: list[Array | None], parts: list[Data], neutral: float) -> Array | None:
    if all(own is None for own in arrays):
        return None
    pairs = zip(arrays, parts, strict=True)
    return np.concatenate([np.full(p.features.rows, neutral) if a is None else a for a, p in pairs])
