"""The terms that a summary lists, in its order."""

from typing import Any, NamedTuple

import numpy as np

from fastfit._common.types import Array, Floats
from fastfit.inference._optimum import feature_names
from fastfit.optimize.data import Data


class Terms(NamedTuple):
    names: list[str]
    coef: Floats
    columns: Array  # Of the covariance's root, where each class's intercept follows its features.
    # The terms of each category, and of each feature over the classes.
    groups: dict[str, list[int]]


def listed_terms(model: Any, data: Data, only: list[int] | None) -> Terms:
    """With `only`, list those features and no intercept."""
    positions = list(range(data.features.cols)) if only is None else only
    names, owners = feature_names(model, data, positions), _owners(model, positions)
    coef, columns = np.atleast_2d(model.coef_)[:, positions], np.arange(len(positions))
    if only is None and data.fit_intercept:
        names, owners = ["intercept", *names], ["intercept", *owners]
        coef = np.column_stack([np.broadcast_to(model.intercept_, len(coef)), coef])
        columns = np.append(len(positions), columns)

    classes = model.classes_.tolist()[1:] if len(coef) > 1 else [None]
    groups: dict[str, list[int]] = {}
    for j, (name, owner) in enumerate(zip(names, owners, strict=True)):
        for key in dict.fromkeys((name, owner or name)):
            groups.setdefault(key, []).extend(range(j, len(names) * len(classes), len(names)))
    if len(coef) == 1:
        return Terms(names, coef[0], columns, groups)
    return Terms(
        [f"{label}: {name}" for label in classes for name in names],
        (coef[1:] - coef[0]).ravel(),
        np.concatenate([columns + k * (len(positions) + 1) for k in range(len(classes))]),
        groups,
    )


def _owners(model: Any, positions: list[int]) -> list[str | None]:
    """Name the column or interaction that each feature comes from."""
    if "encoder_" not in vars(model):
        return [None] * len(positions)
    names, sizes = zip(*((t.name, t.size) for t in model.encoder_._spec.terms), strict=True)
    return [names[k] for k in np.searchsorted(np.cumsum(sizes), positions, "right")]
