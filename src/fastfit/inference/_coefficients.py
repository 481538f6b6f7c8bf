"""The coefficients that a summary lists, in its order."""

import re
from typing import NamedTuple

import numpy as np

from fastfit._common.types import Array, Floats
from fastfit._model.fitted import FittedModel
from fastfit.optimize.data import Data
from fastfit.terms.spec import ModelSpec
from fastfit.terms.term import Term


class Coefficients(NamedTuple):
    names: list[str]
    values: Floats
    columns: Array  # Of the covariance's root, where each class's intercept follows its features.
    groups: dict[str, list[int]]  # Those of each term, and of each feature over the classes.


def listed_coefficients(model: FittedModel, data: Data, only: list[int] | None) -> Coefficients:
    """With `only`, list those features and no intercept."""
    positions = list(range(data.features.cols)) if only is None else only
    names, aliases = feature_names(model.spec, data, positions), _term_names(model.spec, positions)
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


def whole_label(term: Term) -> str:
    """Return what the term shares with the other columns of a formula's expression."""
    return re.sub(r"\)\[\d+\]", ")", term.label)


def _names_of(term: Term) -> tuple[str, ...]:
    return term.name, term.label, whole_label(term)


def _term_names(spec: ModelSpec, positions: list[int]) -> list[tuple[str, ...]]:
    """Return what the term of each feature is called, without and with its functions."""
    if not spec.is_encoded:
        return [()] * len(positions)
    names, ends = zip(*((_names_of(t), run.stop) for t, run in spec.runs()), strict=True)
    return [names[k] for k in np.searchsorted(ends, positions, "right")]
