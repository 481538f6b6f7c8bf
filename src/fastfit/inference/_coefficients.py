"""The coefficients that a summary lists, in its order."""

import re
from typing import NamedTuple

import numpy as np

from fastfit._common.types import Array, Floats
from fastfit._model.fitted import FittedModel
from fastfit.optimize.data import Data
from fastfit.terms.spec import ModelSpec


class Coefficients(NamedTuple):
    names: list[str]
    values: Floats
    columns: Array  # Of the covariance's root, where each class's intercept follows its features.
    groups: dict[str, list[int]]  # Those of each term, and of each feature over the classes.


def listed_coefficients(model: FittedModel, data: Data, only: list[int] | None) -> Coefficients:
    """With `only`, list those features and no intercept."""
    positions = list(range(data.features.cols)) if only is None else only
    names = feature_names(model.spec, data, positions)
    aliases = term_names(model.spec, positions) if model.spec.is_encoded else [()] * len(names)
    coef, columns = np.atleast_2d(model.coef)[:, positions], np.arange(len(positions))
    if only is None and data.fit_intercept:
        names, aliases = ["intercept", *names], [(), *aliases]
        coef = np.column_stack([np.broadcast_to(model.intercept, len(coef)), coef])
        columns = np.append(len(positions), columns)

    count = len(names) * max(model.outputs - 1, 1)
    groups: dict[str, list[int]] = {}
    for j, (name, others) in enumerate(zip(names, aliases, strict=True)):
        for key in dict.fromkeys((name, *others)):
            groups.setdefault(key, []).extend(range(j, count, len(names)))
    if model.classes is None or model.outputs == 1:
        return Coefficients(names, coef[0], columns, groups)
    return Coefficients(
        [f"{label}: {name}" for label in model.classes.tolist()[1:] for name in names],
        (coef[1:] - coef[0]).ravel(),
        np.concatenate([columns + k * (len(positions) + 1) for k in range(model.outputs - 1)]),
        groups,
    )


def feature_names(spec: ModelSpec, data: Data, positions: list[int]) -> list[str]:
    if spec.is_encoded and len(positions) < spec.size:
        return list(map(spec.feature_name, positions))  # The others may be a million.
    labels = data.features.labels or (spec.labels if spec.has_names else None)
    return [f"x{j}" if labels is None else str(labels[j]) for j in positions]


def term_names(spec: ModelSpec, positions: list[int]) -> list[tuple[str, ...]]:
    """Return the name, the label and the formula's whole expression of each feature's term."""
    terms, ends = zip(*((term, run.stop) for term, run in spec.runs()), strict=True)
    names = [(term.name, term.label, re.sub(r"\)\[\d+\]", ")", term.label)) for term in terms]
    return [names[k] for k in np.searchsorted(ends, positions, "right")]
