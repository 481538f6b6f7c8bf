"""Finds columns whose units differ so much that a given --alpha or --C cannot suit them all."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastfit._common.text_table import printable
from fastfit._common.types import Array, Digest
from fastfit._validation.features import Features
from fastfit.optimize.data import Data
from fastfit.optimize.digested import Digested, digest_of, merged
from fastfit.terms.spec import ModelSpec

_MOST_RATIO = 100  # A ridge penalty then weighs 10,000 times more on one column than on another.
_SCALE_OF_LEVELS = 0.5  # The most that a level's standard deviation can be.


class Scales:
    """The numeric columns' standard deviations, accumulated while the fit reads its batches."""

    def __init__(self, spec: ModelSpec, wanted: bool) -> None:
        self._spec, self.wanted = spec, wanted
        self._digest: Digest | None = None
        self._names: list[str] = []

    def unequal(self) -> tuple[dict[str, float], str] | None:
        """Return the largest and the least scale by column, with a note, if they are far apart."""
        if self._digest is None:
            return None
        means, deviations = Digested(self._digest, None, 1).means_and_deviations()
        varies = deviations > 1e-14 * np.abs(means)  # Filling a constant column leaves rounding.
        scales = {name: deviations.item(j) for j, name in enumerate(self._names) if varies[j]}
        scales |= dict.fromkeys((column.name for column in self._spec.categories), _SCALE_OF_LEVELS)
        order = sorted(scales, key=scales.__getitem__)
        if not order or scales[order[-1]] <= _MOST_RATIO * scales[order[0]]:
            return None
        wide, narrow = order[-1], order[0]
        note = (
            f"Note: {wide!r} varies by about {scales[wide]:.3g} and {narrow!r} by "
            f"{scales[narrow]:.3g}, so the penalty shrinks {narrow!r} far more. --standardize "
            "treats all columns alike."
        )
        return {wide: scales[wide], narrow: scales[narrow]}, printable(note)

    def add(self, features: Features, weights: Array | None) -> None:
        terms = [term.label for term, _ in self._spec.runs()]
        parts: Iterable[tuple[str, Any]] = zip(terms, features.data, strict=True)
        numbers = [(name, part) for name, part in parts if isinstance(part, np.ndarray)]
        if not numbers or not (weights is None or weights.any()):
            return
        self._names = [name for name, _ in numbers]
        X = Features([part for _, part in numbers], features.rows, len(numbers), self._names)
        digest = digest_of(Data(X, np.zeros(X.rows), weights, True), with_cross=False)
        self._digest = digest if self._digest is None else merged(self._digest, digest)
