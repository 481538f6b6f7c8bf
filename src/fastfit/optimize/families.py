"""Families by name or from the user's own loss, with the targets that each accepts."""

import functools
import math
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.arguments import subject
from fastfit._common.parameters import ConflictError, check_choice, check_real
from fastfit._common.types import Array, ArrayLike, Design, Floats
from fastfit._validation.arrays import as_vector, check_rows, to_array, to_numbers
from fastfit._validation.finite import non_finite_error
from fastfit._validation.labels import ANY_NUMBER, Labels, check_labels
from fastfit.optimize.data import Data

_PARAMETERS = core.family_parameters()
_RANGES = {"quantile": (0, 1), "power": (-math.inf, math.inf)}  # Any other is positive.

LINKS = ("logit", "probit", "cloglog")
SQUARED = core.Family("squared", {})


def named_family(name: str, **given: Any) -> core.Family:
    """Make a family from those of the `given` parameters that it takes, and check them."""
    parameters = {
        key: check_real(given[key], key, *_RANGES.get(key, (0, math.inf)), "()")
        for key in _PARAMETERS[name]
    }
    return core.Family(name, parameters)


def loss_of_link(link: Any) -> str:
    """Check the link of a probability, and return the name of its loss."""
    return "logistic" if check_choice(link, "link", LINKS) == "logit" else str(link)


def cross_entropy(outputs: int, link: Any = "logit") -> core.Family:
    """Return the family of a classifier that has this many scores a row."""
    loss = loss_of_link(link)
    if outputs > 1 and loss != "logistic":
        raise ConflictError(f"{subject('link', link)} is for two classes, and there are {outputs}.")
    return _of_classes(loss if outputs == 1 else "multinomial", outputs)


@functools.lru_cache
def _of_classes(name: str, outputs: int) -> core.Family:
    return named_family(name, classes=outputs)


@functools.lru_cache
def of_proportions(name: str) -> core.Family:
    """Return a loss of two classes for any y from 0 to 1. It predicts one probability a row."""
    return core.Family(name, {"proportions": 1})


def has_fractions(targets: Array) -> bool:
    return targets.dtype.kind == "f" and bool(((targets > 0) & (targets < 1)).any())


def linear_scores(
    design: Design, coef: ArrayLike, intercept: ArrayLike, offset: Array | None = None
) -> Floats:
    """Return X·coefᵀ + intercept + offset, through no link."""
    return core.predict_means(design, coef, intercept, SQUARED, offset, False)


def check_family(
    loss: Any, y: ArrayLike, rows: int, **parameters: Any
) -> tuple[core.Family, Array]:
    """Return the family that `loss` asks for, and y as it reads it."""
    if hasattr(loss, "evaluate"):
        targets = as_vector(to_numbers(y, "y"), "y", rows)
        return _custom(loss, targets), targets
    if not isinstance(loss, str):
        raise TypeError(f"loss must be a name or have a method evaluate(y, z); got {loss!r}.")
    check_choice(loss, "loss", tuple(_PARAMETERS))
    if "classes" in _PARAMETERS[loss]:
        labels = _check_classes(loss, y, rows, zero_or_one=False)
        return named_family(loss, classes=len(labels.classes)), labels.codes()
    family = named_family(loss, **parameters)
    if family.takes_zero_or_one:
        if not has_fractions(to_array(y, "y")):
            return family, _check_classes(loss, y, rows, zero_or_one=True).codes()
        family = of_proportions(loss)
    return family, as_vector(to_numbers(y, "y"), "y", rows)


def check_targets(family: core.Family, targets: Array) -> None:
    """Refuse a target outside the family's domain, by its row."""
    least, most = family.least_target, family.most_target
    if least == -math.inf:
        return
    outside = targets <= least if family.excludes_least else targets < least
    if most < math.inf:
        outside |= targets > most
    if outside.any():
        row, sign = int(outside.argmax()), ">" if family.excludes_least else "≥"
        rule = f"from {least:g} to {most:g}" if most < math.inf else f"{sign} {least:g}"
        advice = " For successes out of trials, pass their ratio, and the trials as sample_weight."
        raise ValueError(
            f"The {family.name} loss needs y {rule}; row {row} is {targets[row]}."
            + advice * bool(targets[row] > most)
        )


def check_domain(family: core.Family, data: Data) -> None:
    """Check all of a fit's targets, and that the intercept has a finite optimum."""
    check_targets(family, data.targets)
    if family.least_target > -math.inf and data.fit_intercept:
        counted = data.counted(data.targets)
        lowest = counted.min() if family.most_target < math.inf else family.least_target
        check_has_minimum(family, lowest, counted.max())


def check_has_minimum(family: core.Family, lowest: float, highest: float) -> None:
    """Refuse targets that are all at one end of the domain, which no finite intercept predicts."""
    if highest == family.least_target or lowest == family.most_target:
        raise ValueError(f"The {family.name} loss has no minimum, as y is {lowest:g} in every row.")


def _check_classes(loss: str, y: ArrayLike, rows: int, zero_or_one: bool) -> Labels:
    labels = check_labels(y, "y", 2 if zero_or_one else ANY_NUMBER)
    check_rows(labels.values, "y", rows, "X")
    for label, row in zip(labels.classes.tolist(), labels.first_rows, strict=True):
        if zero_or_one and label not in (0, 1):
            raise ValueError(f"The {loss} loss needs y from 0 to 1; row {row} is {label!r}.")
    if len(labels.classes) < 2:
        raise ValueError(f"The {loss} loss needs at least 2 classes, but y has only one class.")
    return labels


def _custom(loss: Any, targets: Array) -> core.Family:
    def evaluate(y: Floats, z: Floats) -> list[Array]:
        with np.errstate(all="ignore"):  # A line search may try steps that overflow.
            found = loss.evaluate(y, z)
        if not isinstance(found, tuple | list) or len(found) not in (2, 3):
            raise TypeError(
                "loss.evaluate must return (value, gradient) or (value, gradient, curvature)."
            )
        names = ("value", "gradient", "curvature")
        parts = [
            to_numbers(part, f"The loss's {name}")
            for part, name in zip(found, names, strict=False)
            if part is not None
        ]
        if any(part.shape != z.shape for part in parts[:2]) or parts[-1].shape not in ((), z.shape):
            shapes = [part.shape for part in parts]
            raise ValueError(
                f"loss.evaluate must return one value per row, {z.shape}; got {shapes}."
            )
        return parts

    def fill(y: Floats, z: Floats) -> Floats:
        block = np.zeros((3, len(z)))
        for row, part in zip(block, evaluate(y, z), strict=False):
            row[:] = part
        return block

    first = targets[:2].astype(np.float64)
    if not np.isfinite(first).all():
        raise non_finite_error(y=first)
    has_curvature = len(evaluate(first, np.zeros(len(first)))) == 3
    return core.Family.of_function(fill, has_curvature)
