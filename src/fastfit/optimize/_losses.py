"""Losses by name or from the user, with the targets that each accepts."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.arrays import as_vector, check_rows, to_numbers
from fastfit._validation.finite import non_finite_error
from fastfit._validation.labels import ANY_NUMBER, check_labels
from fastfit._validation.parameters import check_choice, check_real

_NAMES = ("squared", "absolute", "quantile", "huber", "logistic", "multinomial")


class Loss(NamedTuple):
    name: str
    kind: str  # What solvers need to know: squared, curved, gradient only or kinked.
    core: core.Loss
    outputs: int = 1


def squared_loss() -> Loss:
    return Loss("squared", "squared", core.Loss.huber(math.inf))


def quantile_loss(quantile: Any) -> Loss:
    level = check_real(quantile, "quantile", 0, 1, "()")
    return Loss("quantile", "kinked", core.Loss.pinball(level, 1 - level))


def logistic_loss() -> Loss:
    return Loss("logistic", "curved", core.Loss.logistic())


def multinomial_loss(classes: int) -> Loss:
    return Loss("multinomial", "curved", core.Loss.multinomial(classes), classes)


def check_loss(loss: Any, y: ArrayLike, rows: int, quantile: Any, delta: Any) -> tuple[Loss, Array]:
    """Return the loss, and y as it reads it."""
    if not hasattr(loss, "evaluate"):
        if not isinstance(loss, str):
            raise TypeError(f"loss must be a name or have a method evaluate(y, z); got {loss!r}.")
        check_choice(loss, "loss", _NAMES)
        if loss in ("logistic", "multinomial"):
            return _cross_entropy(loss, y, rows)
    targets = as_vector(to_numbers(y, "y"), "y", rows)
    if not isinstance(loss, str):
        return _custom(loss, targets), targets
    if loss == "huber":
        delta = check_real(delta, "delta", ends="()")
        return Loss("huber", "curved", core.Loss.huber(delta)), targets
    if loss == "absolute":
        return Loss("absolute", "kinked", core.Loss.pinball(1, 1)), targets
    return (squared_loss() if loss == "squared" else quantile_loss(quantile)), targets


def _cross_entropy(name: str, y: ArrayLike, rows: int) -> tuple[Loss, Array]:
    labels = check_labels(y, "y", 2 if name == "logistic" else ANY_NUMBER)
    check_rows(labels.values, "y", rows, "X")
    if name == "logistic":
        for label, row in zip(labels.classes.tolist(), labels.first_rows, strict=True):
            if label not in (0, 1):
                raise ValueError(f"The logistic loss needs y in {{0, 1}}; row {row} is {label!r}.")
    if len(labels.classes) < 2:
        raise ValueError(f"The {name} loss needs at least 2 classes, but y has only one class.")
    loss = logistic_loss() if name == "logistic" else multinomial_loss(len(labels.classes))
    return loss, labels.codes()


def _custom(loss: Any, targets: Array) -> Loss:
    def evaluate(y: Floats, z: Floats) -> list[Array]:
        with np.errstate(all="ignore"):  # A line search may try steps that overflow.
            found = loss.evaluate(y, z)
        if not isinstance(found, tuple | list) or len(found) not in (2, 3):
            raise TypeError(
                "loss.evaluate must return (value, gradient) or (value, gradient, curvature)."
            )
        names = ("value", "gradient", "curvature")
        parts = [
            to_numbers(a, f"The loss's {n}")
            for a, n in zip(found, names, strict=False)
            if a is not None
        ]
        if any(part.shape != z.shape for part in parts[:2]) or parts[-1].shape not in ((), z.shape):
            shapes = [part.shape for part in parts]
            raise ValueError(f"loss.evaluate must return one value a row, {z.shape}; got {shapes}.")
        return parts

    def fill(y: Floats, z: Floats) -> Floats:
        block = np.zeros((3, len(z)))
        for row, part in zip(block, evaluate(y, z), strict=False):
            row[:] = part
        return block

    first = targets[:2].astype(np.float64)
    if not np.isfinite(first).all():
        raise non_finite_error(y=first)
    curved = len(evaluate(first, np.zeros(len(first)))) == 3
    return Loss("custom", "curved" if curved else "gradient only", core.Loss.python(fill, curved))
