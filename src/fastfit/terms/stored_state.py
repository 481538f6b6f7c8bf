"""A spec as plain state, for pickles and model files. Its shape is that of the types' fields."""

import dataclasses
import functools
import math
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

import numpy as np

from fastfit._table.cells import pair_keys
from fastfit.terms.columns import Column, LevelColumn, NumberColumn
from fastfit.terms.functions import Function
from fastfit.terms.rules import Rules
from fastfit.terms.spec import ModelSpec

SPEC_KEYS = ("columns_", "_interactions", "_automatic", "_no_intercept")
_Type = TypeVar("_Type")
_field_types: Any = functools.cache(typing.get_type_hints)


def column_state(column: Column) -> dict[str, Any]:
    """Return the name, the kind, and the stored fields that do not have their defaults."""
    return {
        field.name: value
        for field in _stored_fields(type(column))
        if ((value := getattr(column, field.name)) != field.default and value != [])
        or field.name in ("kind", "levels")
    }


def spec_state(spec: ModelSpec) -> dict[str, Any]:
    interactions = [
        {"columns": list(pair)} | ({"cells": spec.pairs[pair]} if pair in spec.pairs else {})
        for pair in spec.rules.interactions
    ]
    others = interactions, not spec.rules.cleans, not spec.rules.has_intercept
    state = {key: value for key, value in zip(SPEC_KEYS[1:], others, strict=True) if value}
    return {"columns_": list(map(column_state, spec.columns))} | state


def restored_spec(state: Mapping[str, Any], rules: Rules) -> ModelSpec:
    """Undo that, for an encoder of these rules. Damaged state raises ValueError."""
    is_automatic, has_no_intercept = (state.get(key, False) for key in SPEC_KEYS[2:])
    _require(is_automatic in (False, True) and has_no_intercept in (False, True))
    rules = rules._replace(cleans=not is_automatic, has_intercept=not has_no_intercept)
    listed, interactions = state["columns_"], state.get("_interactions", [])
    _require(isinstance(listed, list) and isinstance(interactions, list | tuple))
    columns = {column.name: column for column in (_restored_column(own, rules) for own in listed)}
    _require(len(columns) == len(listed) and columns.keys() >= rules.functions.keys())
    names, pairs = [], {}
    for interaction in interactions:
        match interaction:
            case {"columns": [str(first), str(second)]} if {first, second} <= columns.keys():
                names.append((first, second))
            case _:
                _require(False)
        sizes = [c.size for name in names[-1] if isinstance(c := columns[name], LevelColumn)]
        if len(sizes) == 2 or "cells" in interaction:
            _require(first != second and _are_pairs(interaction.get("cells"), sizes))
            pairs[first, second] = interaction["cells"]
    return ModelSpec(list(columns.values()), rules._replace(interactions=names), pairs)


def function_state(function: Function) -> dict[str, Any]:
    return {"function": type(function).__name__} | dataclasses.asdict(function)


def restored_function(state: Any) -> Function:
    _require(isinstance(state, dict) and str(state.get("function")) in Function.by_name)
    arguments = {key: value for key, value in state.items() if key != "function"}
    return _restored(Function.by_name[state["function"]], arguments)


def _restored_column(state: Any, rules: Rules) -> Column:
    _require(isinstance(state, dict) and "kind" in state)
    if state["kind"] != "text":
        number = _restored(NumberColumn, state)
        _require(
            number.fill is not None or not (rules.cleans or number.origin or number.kind == "date")
        )
        return dataclasses.replace(number, function=rules.functions.get(number.name))
    column = _restored(LevelColumn, state)
    levels = column.levels + column.rare
    _require(0 < len(set(levels)) == len(levels) and column.name not in rules.functions)
    _require(bool(column.rare) or not (column.new_is_rare or "rare" in state))
    return dataclasses.replace(column, is_tidied=rules.cleans)


def _restored(cls: type[_Type], state: dict[str, Any]) -> _Type:
    """Make a dataclass from values of the types that it declares."""
    hints, fields = _field_types(cls), _stored_fields(cls)
    required = {f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING}
    _require(required <= state.keys() <= {field.name for field in fields})
    _require(all(_has_type(value, hints[name]) for name, value in state.items()))
    return cls(**state)


def _stored_fields(cls: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(cls) if field.metadata.get("is_stored", True)]


def _has_type(value: Any, hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_has_type(value, argument) for argument in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is list:  # There may be a million levels, so one of each type stands for the rest.
        examples = dict(zip(map(type, value), value, strict=True)) if type(value) is list else None
        return examples is not None and all(_has_type(v, *arguments) for v in examples.values())
    return isinstance(value, hint) and (hint is not float or math.isfinite(value))


def _are_pairs(pairs: Any, sizes: list[int]) -> bool:
    if not (isinstance(pairs, np.ndarray) and pairs.dtype == np.int32 and pairs.shape[1:] == (2,)):
        return False
    are_levels = len(sizes) == 2 and pairs.size > 0 and ((pairs >= 0) & (pairs < sizes)).all()
    return bool(are_levels and (np.diff(pair_keys(*pairs.T)) > 0).all())


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("encoder_ is damaged")
