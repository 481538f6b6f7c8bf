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
from fastfit.terms.computed import Computed
from fastfit.terms.functions import Function, Plain

Names: TypeAlias = tuple[str, ...]
Member: TypeAlias = str | int  # Of an interaction: a column, or the position of a function.
MOST_MEMBERS = 6  # Of a formula's interaction.


class Rules(NamedTuple):
    # Text is tidied, merged by spelling and parsed, and missing values are imputed.
    cleans: bool = True
    drop_reference: bool = False
    has_intercept: bool = True
    max_levels: int | None = None
    min_frequency: float = 0
    text: Sequence[str] = ()
    interactions: Sequence[tuple[Member, ...]] = ()
    reference: Mapping[str, Level] = {}
    functions: Sequence[Function] = ()
    parameters: Mapping[str, Any] = {}  # As the user gave them.
    is_automatic: bool = False  # Numbers and dates get the terms of an additive model.
    # If there are any, an array has these columns. Otherwise it holds the features themselves.
    array_columns: Sequence[str] = ()
    # A formula's terms of one member. Its only others are interactions, and it imputes nothing.
    main_terms: Sequence[Member] | None = None
    level_orders: Mapping[str, Sequence[Level]] = {}  # These levels first, and then all sorted.
    computed: Computed | None = None

    @property
    def fills(self) -> bool:
        return self.cleans and self.main_terms is None

    @property
    def special(self) -> set[str]:
        """The columns that terms refer to, and that are therefore in no run of numbers."""
        plain = (own for own in self.main_terms or () if isinstance(own, str))
        return self.derived.union(*self.crossed, plain)

    def is_replaced(self, name: str) -> bool:
        return any(own.column == name and own.replaces_column for own in self.functions)

    def functions_to_tally(self, name: str, kind: str) -> list[Function]:
        own = [function for function in self.functions if function.column == name]
        if self.is_automatic and not self.is_replaced(name):
            from fastfit.terms.automatic import candidate_terms

            own += candidate_terms(name, kind)
        return [function for function in own if function.learns]

    @property
    def derived(self) -> set[str]:
        """The columns that have functions."""
        return {function.column for function in self.functions}

    @property
    def crossed(self) -> list[Names]:
        """The columns of each interaction."""
        return [
            tuple(own if isinstance(own, str) else self.functions[own].column for own in members)
            for members in self.interactions
        ]

    def crossed_levels(self, categories: Collection[str]) -> list[Names]:
        """Return the categories of each interaction that has several, without repeats."""
        found = (tuple(name for name in names if name in categories) for names in self.crossed)
        return [names for names in dict.fromkeys(found) if len(names) > 1]

    def ignores_case(self, name: str) -> bool:
        return self.cleans and name not in self.text

    def least_rows(self, rows: Any) -> Any:
        """Return how many of so many rows a level needs, not to be pooled."""
        least = self.min_frequency
        return np.maximum(1, least * rows if least < 1 else np.full(np.shape(rows), least))

    def check_names(self, names: Sequence[str]) -> None:
        paired = [name for crossed in self.crossed for name in crossed]
        for keyword, listed in (
            ("text", self.text),
            ("terms", sorted(self.derived)),
            ("interactions", paired),
            ("reference", self.reference),
        ):
            if unknown := [name for name in dict.fromkeys(listed) if name not in names]:
                raise ValueError(
                    f"{subject(keyword)} must list feature columns, but has {list_some(unknown)}."
                )


AS_IS = Rules(cleans=False)  # Those of a fit that is given no encoder.


def checked_rules(parameters: Mapping[str, Any]) -> Rules:
    """Check an encoder's parameters. Column labels such as 0 are converted to text."""
    check_flag(parameters["sparse_output"], "sparse_output")
    most, text, reference = (parameters[name] for name in ("max_levels", "text", "reference"))
    if not isinstance(text, Collection):
        raise TypeError(f"text must be a list of columns; got {text!r}.")
    if not isinstance(reference, Mapping | None):
        raise TypeError(f"reference must be a dict from columns to levels; got {reference!r:.60}.")
    functions = _check_functions(parameters["terms"])
    return Rules(
        drop_reference=check_flag(parameters["drop_reference"], "drop_reference"),
        max_levels=None if most is None else check_integer(most, "max_levels", 1),
        min_frequency=_check_frequency(parameters["min_frequency"]),
        text=[text] if isinstance(text, str) else list(map(str, text)),
        interactions=_check_interactions(parameters["interactions"], functions),
        reference={str(name): spell(level) for name, level in (reference or {}).items()},
        functions=functions,
        parameters={name: _copied(value) for name, value in parameters.items()},
    )


def _copied(value: Any) -> Any:
    """Copy it, even if it is a view of a dict, which `deepcopy` refuses."""
    if isinstance(value, MappingProxyType):
        value = dict(value)
    return copy.deepcopy(list(value) if isinstance(value, KeysView | ValuesView) else value)


def _check_functions(value: Any) -> list[Function]:
    if not isinstance(value, list | tuple) or not all(isinstance(f, Function | str) for f in value):
        raise TypeError(f"terms must be a list of terms from fastfit.terms; got {value!r:.60}.")
    functions: list[Function] = []
    for own in value:
        _append(functions, Plain(own) if isinstance(own, str) else own)
    return functions


def _append(functions: list[Function], function: Function) -> None:
    if function.label in (own.label for own in functions):
        raise ValueError(f"{subject('terms')} must differ, but {function.label!r} is there twice.")
    functions.append(dataclasses.replace(function, column=str(function.column)))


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


def _check_interactions(value: Any, functions: list[Function]) -> list[tuple[Member, ...]]:
    """Add the functions that they name to the others."""
    listed = () if value is None else value
    if not isinstance(listed, list | tuple) or not all(
        isinstance(members, list | tuple) and len(members) in (2, 3) for members in listed
    ):
        raise ValueError(
            "interactions must be a list of pairs of columns or terms, or of triples, such as "
            f"[('a', 'b')]; got {value!r:.60}."
        )

    def member(given: Any) -> Member:
        if not isinstance(given, Function):
            return str(given)
        if (own := dataclasses.replace(given, column=str(given.column))) not in functions:
            _append(functions, own)
        return functions.index(own)

    found: dict[tuple[str, ...], tuple[Member, ...]] = {}
    for members in (tuple(map(member, own)) for own in listed):
        labels = [own if isinstance(own, str) else functions[own].label for own in members]
        if found.setdefault(tuple(sorted(labels)), members) is not members:
            raise ValueError(
                f"{subject('interactions')} must differ, but {':'.join(labels)!r} is there twice."
            )
    return list(found.values())
