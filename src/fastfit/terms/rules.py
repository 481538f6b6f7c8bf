"""How a table becomes terms: the checked parameters of an encoder, and what a fit adds to them."""

import copy
import dataclasses
from collections.abc import Collection, KeysView, Mapping, Sequence, ValuesView
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastfit._common.arguments import subject
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_flag, check_integer
from fastfit._table.spelling import Level, spell
from fastfit.terms.functions import Function

Pair: TypeAlias = tuple[str, str]


class Rules(NamedTuple):
    # Text is tidied, merged by spelling and read as numbers or dates, and gaps are filled.
    cleans: bool = True
    drop_reference: bool = False
    has_intercept: bool = True
    max_levels: int | None = None
    min_frequency: float = 0
    text: Sequence[str] = ()
    interactions: Sequence[Pair] = ()
    reference: Mapping[str, Level] = {}
    functions: Mapping[str, Function] = {}  # By column.
    parameters: Mapping[str, Any] = {}  # As the user gave them.

    def ignores_case(self, name: str) -> bool:
        return self.cleans and name not in self.text

    def least_rows(self, rows: Any) -> Any:
        """Return how many of so many rows a level needs, not to be pooled."""
        least = self.min_frequency
        return np.maximum(1, least * rows if least < 1 else np.full(np.shape(rows), least))

    def check_names(self, names: Sequence[str]) -> None:
        paired = [name for pair in self.interactions for name in pair]
        for keyword, listed in (
            ("text", self.text),
            ("interactions", paired),
            ("reference", self.reference),
            ("terms", self.functions),
        ):
            if unknown := [name for name in dict.fromkeys(listed) if name not in names]:
                raise ValueError(
                    f"{subject(keyword)} must list feature columns, but has {list_some(unknown)}."
                )


AS_IS = Rules(cleans=False)  # Those of a fit that is given no encoder.


def checked_rules(parameters: Mapping[str, Any]) -> Rules:
    """Check an encoder's parameters. Columns are named by text, which a label such as 0 is made."""
    check_flag(parameters["sparse_output"], "sparse_output")
    most, text, reference = (parameters[name] for name in ("max_levels", "text", "reference"))
    if not isinstance(text, Collection):
        raise TypeError(f"text must be a list of columns; got {text!r}.")
    if not isinstance(reference, Mapping | None):
        raise TypeError(f"reference must be a dict from columns to levels; got {reference!r:.60}.")
    return Rules(
        drop_reference=check_flag(parameters["drop_reference"], "drop_reference"),
        max_levels=None if most is None else check_integer(most, "max_levels", 1),
        min_frequency=_check_frequency(parameters["min_frequency"]),
        text=[text] if isinstance(text, str) else list(map(str, text)),
        interactions=_check_interactions(parameters["interactions"]),
        reference={str(name): spell(level) for name, level in (reference or {}).items()},
        functions=_check_functions(parameters["terms"]),
        parameters={name: _copied(value) for name, value in parameters.items()},
    )


def _copied(value: Any) -> Any:
    """Copy it, even if it is a view of a dict, which `deepcopy` refuses."""
    if isinstance(value, MappingProxyType):
        value = dict(value)
    return copy.deepcopy(list(value) if isinstance(value, KeysView | ValuesView) else value)


def _check_functions(value: Any) -> dict[str, Function]:
    if not isinstance(value, list | tuple) or not all(isinstance(f, Function) for f in value):
        raise TypeError(f"terms must be a list of terms from fastfit.terms; got {value!r:.60}.")
    functions: dict[str, Function] = {}
    for function in value:
        if (name := str(function.column)) in functions:
            raise ValueError(f"terms must be of different columns, but {name!r} is there twice.")
        functions[name] = dataclasses.replace(function, column=name)
    return functions


def _check_frequency(value: Any) -> float:
    if value is None:
        return 0
    rule = "must be a count from 1, or a share between 0 and 1"
    problem = f"{subject('min_frequency')} {rule}; got {value!r}."
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(problem)
    if not (int(value) >= 1 if isinstance(value, Integral) else 0 < float(value) < 1):
        raise ValueError(problem)
    return float(value)


def _check_interactions(value: Any) -> list[Pair]:
    listed = () if value is None else value
    if not isinstance(listed, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in listed
    ):
        raise ValueError(
            f"interactions must be a list of pairs of columns, such as [('a', 'b')]; got "
            f"{value!r:.60}."
        )
    pairs: list[Pair] = []
    for first, second in listed:
        pair = str(first), str(second)
        if pair in pairs or pair[::-1] in pairs:
            raise ValueError(
                f"{subject('interactions')} must differ, but {':'.join(pair)!r} is there twice."
            )
        pairs.append(pair)
    return pairs
