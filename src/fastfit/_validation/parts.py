"""The parts of X that is a list: columns of numbers, factors and curves."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastfit._common.types import Array, Curve, Factor, Part


def width_of(part: Part) -> int:
    return part[1] if isinstance(part, tuple) else 1


def numbers_of(part: Part) -> Array | None:
    """Return what each row holds, which is nothing in a factor of ones."""
    if isinstance(part, Curve):
        return part.positions
    return part.values if isinstance(part, Factor) else part


def dense_columns(part: Part) -> Iterator[Array]:
    for j in range(width_of(part)):
        if isinstance(part, Factor):
            rows = part.codes == j
            yield rows.view(np.uint8) if part.values is None else np.where(rows, part.values, 0.0)
        else:
            yield (part.positions - j).clip(0, 1) if isinstance(part, Curve) else part


def mapped(function: Callable[..., Array], *parts: Any) -> Any:
    """Make a part from the arrays of some parts that are alike, one field at a time."""
    if isinstance(parts[0], tuple):
        return type(parts[0])(*(mapped(function, *own) for own in zip(*parts, strict=True)))
    return function(*parts) if isinstance(parts[0], np.ndarray) else parts[0]


def joined(parts: Sequence[Any]) -> Any:
    """Concatenate some batches' arrays or parts of X, or return None if they have none."""
    return mapped(lambda *arrays: np.concatenate(arrays), *parts)
