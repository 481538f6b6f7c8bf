"""A penalty's options for each feature, with what the model's terms ask of its coefficients."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.types import Array, Floats
from fastfit._validation.features import Features
from fastfit.optimize.options import NO_OPTIONS, Options
from fastfit.terms.spec import MatrixSpec, ModelSpec

_Value = TypeVar("_Value")
_NONE = np.empty(0)
MONOTONE, SMOOTH = "a monotone curve", "a curve's smoothness"


class ByFeature(NamedTuple):
    """An array is empty if no feature needs it."""

    factors: Floats = _NONE
    lower: Floats = _NONE
    upper: Floats = _NONE
    groups: Array = np.empty(0, np.intp)  # Numbered from zero.
    blocks: Sequence[tuple[int, Floats]] = ()  # The first feature and the Q of each wᵀQw/2.


_PLAIN = ByFeature()


def demands_of_terms(spec: ModelSpec | None) -> list[str]:
    """Name the constraints and penalties that a spec's terms add to any fit."""
    if spec is None or not spec.is_encoded:
        return []
    return [MONOTONE] * (spec.signs is not None) + [SMOOTH] * bool(spec.quadratic_penalties)


def refuse_demands_of_terms(spec: ModelSpec | None, method: str, remedy: str) -> None:
    """Guard a method that takes no `ByFeature`."""
    if demands := demands_of_terms(spec):
        raise ValueError(f"{method} cannot apply {demands[0]}. {remedy}")


def check_two_classes(options: Options, spec: ModelSpec | None, outputs: int) -> None:
    """Refuse bounds for over two classes, where only differences between classes matter."""
    is_monotone = MONOTONE in demands_of_terms(spec)
    if outputs > 1 and (is_monotone or options.bounds is not None):
        raise ValueError(
            f"{MONOTONE.capitalize() if is_monotone else 'bounds'} needs two classes, and y has "
            f"{outputs}. With more, a coefficient's sign does not determine whether a probability "
            "rises or falls."
        )


def by_feature(options: Options, features: Features) -> ByFeature:
    """Find the options' names among the features."""
    if options.by_feature is not None:
        return options.by_feature
    if options is NO_OPTIONS and not demands_of_terms(features.spec):
        return _PLAIN
    names = _Names(features)
    return ByFeature(
        _factors(options, names),
        *_bounds(options, names),
        _groups(options, names),
        [(run.start, q) for run, q in features.spec.quadratic_penalties] if features.spec else (),
    )


class _Names:
    """Finds a column's features, or one feature. Unnamed ones go by position, or as x0, x1, ..."""

    def __init__(self, features: Features) -> None:
        self.size = features.cols
        self.spec: ModelSpec = features.spec or MatrixSpec(features.labels, features.cols)

    @functools.cached_property
    def columns(self) -> dict[Any, Array]:
        if not self.spec.is_encoded:
            return {}
        return dict.fromkeys(self.spec.inputs, np.empty(0, np.intp)) | self.spec.term_features()

    @functools.cached_property
    def _features(self) -> dict[Any, int]:
        positions = {name: j for j, name in enumerate(self.spec.feature_names)}
        return positions | {j: j for j in range(self.size) if self.spec.labels is None}

    def find(self, given: Mapping[Any, _Value], option: str) -> Iterator[tuple[Any, _Value]]:
        """Give positions and values, with the columns first so that a feature's own entry wins."""
        for name in sorted(given, key=lambda name: str(name) not in self.columns):
            if str(name) in self.columns:
                yield self.columns[str(name)], given[name]
            elif name in self._features:
                yield self._features[name], given[name]
            else:
                raise ValueError(self._unknown(name, option))

    def _unknown(self, name: Any, option: str) -> str:
        message = f"{option} names {name!r}, which is not a column or feature of X."
        if (column := str(name).partition("=")[0]) not in self.columns:
            return f"{message} It has {list_some(list(self.columns) or self.spec.feature_names)}."
        own = [self.spec.feature_names[j] for j in self.columns[column]]
        return f"{message} {column!r} has {list_some(own)}; a reference level has no feature."

    def check_length(self, values: Array, option: str) -> Array:
        if values.size != self.size or values.squeeze().ndim > 1:
            raise ValueError(f"{option} must have shape {(self.size,)}; got {values.shape}.")
        return values.ravel()


def _factors(options: Options, names: _Names) -> Floats:
    if not isinstance(options.factors, dict):
        given = options.factors
        return _NONE if given is None else names.check_length(given, "penalty_factor")
    factors = np.ones(names.size)
    for positions, factor in names.find(options.factors, "penalty_factor"):
        factors[positions] = factor
    return factors


def _bounds(options: Options, names: _Names) -> tuple[Floats, Floats]:
    signs = names.spec.signs if names.spec.is_encoded else None
    if signs is None and not options.constraint:
        return _NONE, _NONE
    lower, upper = np.full(names.size, -math.inf), np.full(names.size, math.inf)
    if isinstance(options.bounds, dict):
        for positions, pair in names.find(options.bounds, "bounds"):
            lower[positions], upper[positions] = pair
    elif options.bounds is not None:
        lower[:], upper[:] = (
            names.check_length(side, "Each side of bounds") if side.ndim else side
            for side in options.bounds
        )
    _check_feasible(lower, upper, names, "bounds")
    if options.positive:
        lower = np.maximum(lower, 0.0)
        _check_feasible(lower, upper, names, "positive=True and bounds")
    if signs is not None:
        if options.positive and signs.min() < 0:
            name = names.spec.feature_name(int(signs.argmin()))
            raise ValueError(f"positive=True conflicts with monotone=-1, in {name!r}.")
        lower = np.where(signs > 0, np.maximum(lower, 0.0), lower)
        upper = np.where(signs < 0, np.minimum(upper, 0.0), upper)
        _check_feasible(lower, upper, names, "monotone and bounds")
    return lower, upper


def _check_feasible(lower: Floats, upper: Floats, names: _Names, cause: str) -> None:
    if (impossible := lower > upper).any():
        j = int(impossible.argmax())
        raise ValueError(
            f"{cause} allow no value for {names.spec.feature_name(j)!r}: it would be at least "
            f"{lower[j]:g} and at most {upper[j]:g}."
        )


def _groups(options: Options, names: _Names) -> Array:
    if not isinstance(options.groups, dict):
        given = options.groups
        return _PLAIN.groups if given is None else names.check_length(given, "feature_groups")
    groups = np.arange(names.size)
    for positions in names.columns.values():
        groups[positions] = positions[:1]
    for positions, number in names.find(options.groups, "feature_groups"):
        groups[positions] = names.size + number
    return np.unique(groups, return_inverse=True)[1]
