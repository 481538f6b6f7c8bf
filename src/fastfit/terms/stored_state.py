"""A spec as plain state, for pickles and model files. Its shape is that of the types' fields."""

import dataclasses
import itertools
import math
from typing import Any, NotRequired, TypedDict

import numpy as np

from fastfit import terms
from fastfit._common.declared import check_value, restored, stored_defaults
from fastfit._common.types import Array
from fastfit.terms.columns import Column, LevelColumn, NumberColumn
from fastfit.terms.computed import Computed
from fastfit.terms.functions import Function
from fastfit.terms.rules import MOST_MEMBERS, Rules
from fastfit.terms.spec import ModelSpec
from fastfit.terms.term import NumberRun, add_number


class SpecState(TypedDict):
    """It has the rules that shape the terms, since an encoder's parameters may be set later."""

    columns: list[dict[str, Any]]
    cleans: bool
    has_intercept: bool
    drop_reference: bool
    functions: list[Function]
    interactions: list[list[str | int]]
    pairs: list[Array]  # One for each of `Rules.crossed_levels`.
    array_columns: NotRequired[list[str]]
    main_terms: NotRequired[list[str | int]]
    computed: NotRequired[Computed]  # Only a pickle can hold it.


def _column_state(column: Column) -> dict[str, Any]:
    """Return the name, the kind, and the stored fields that do not have their defaults."""
    return {
        name: value
        for name, default in stored_defaults(type(column)).items()
        if (value := getattr(column, name)) != default or name == "kind"
    }


def column_states(spec: ModelSpec) -> list[dict[str, Any]]:
    states: list[dict[str, Any]] = []
    for own in spec.joined_columns:
        if not isinstance(own, NumberRun):
            states.append(_column_state(own))
            continue
        states += [
            {"name": name, "kind": "number"}
            if fill is None
            else {"name": name, "kind": "number", "fill": fill}
            for name, fill in zip(own.names, own.fills, strict=True)
        ]
    return states


def spec_state(spec: ModelSpec) -> SpecState:
    rules = spec.rules
    state = SpecState(
        columns=column_states(spec),
        cleans=rules.cleans,
        has_intercept=rules.has_intercept,
        drop_reference=rules.drop_reference,
        functions=list(rules.functions),
        interactions=list(map(list, rules.interactions)),
        pairs=list(spec.pairs.values()),
    )
    if rules.array_columns:
        state["array_columns"] = list(rules.array_columns)
    if rules.main_terms is not None:
        state["main_terms"] = list(rules.main_terms)
    if rules.computed:
        state["computed"] = rules.computed
    return state


def restored_spec(state: SpecState, rules: Rules) -> ModelSpec:
    """Undo `spec_state`, for an encoder with these rules. Damaged state raises ValueError."""
    check_value(state, "the encoder's spec", SpecState)
    functions, main_terms = state["functions"], state.get("main_terms")
    members = itertools.chain(*state["interactions"], main_terms or ())
    _require(all(1 < len(own) <= MOST_MEMBERS for own in state["interactions"]))
    _require(all(isinstance(own, str) or own in range(len(functions)) for own in members))
    _require(all(function.is_learnt for function in functions))
    rules = rules._replace(
        cleans=state["cleans"],
        has_intercept=state["has_intercept"],
        drop_reference=state["drop_reference"],
        functions=functions,
        interactions=list(map(tuple, state["interactions"])),
        array_columns=state.get("array_columns", ()),
        main_terms=main_terms,
        computed=state.get("computed"),
    )
    columns: list[Column | NumberRun] = []
    special = rules.special
    for own in state["columns"]:
        if _is_plain_number(own, rules.cleans) and own["name"] not in special:
            add_number(columns, own["name"], own.get("fill"))
        else:
            columns.append(_restored_column(own, rules))
    names = {own["name"] for own in state["columns"]}
    _require(len(names) == len(state["columns"]) and names >= special)
    sizes = {column.name: column.size for column in columns if isinstance(column, LevelColumn)}
    crossed = rules.crossed_levels(sizes)
    _require(len(crossed) == len(state["pairs"]))
    pairs = dict(zip(crossed, state["pairs"], strict=True))
    for both, seen in pairs.items():
        _require(len(set(both)) == len(both) and _are_cells(seen, [sizes[name] for name in both]))
    return ModelSpec(columns, rules, pairs)


def function_state(function: Function) -> dict[str, Any]:
    name = function.name
    if Function.by_name[name] is not type(function):
        raise ValueError(f"Another term is named {name!r}, and would be loaded for it. Rename it.")
    return {"name": name} | dataclasses.asdict(function) | {"column": str(function.column)}


def restored_function(state: dict[str, Any]) -> Function:
    name = str(state.get("name"))
    # A class is listed as its module is imported.
    getattr(terms, name if name in terms.__all__ else "log" if name == "power" else "curve")
    if name not in Function.by_name:
        raise ValueError(
            f"it has the term {name[:50]!r}, which this version lacks. Upgrade fastfit"
        )
    return restored(Function.by_name[name], {key: state[key] for key in state.keys() - {"name"}})


def _is_plain_number(state: dict[str, Any], is_filled: bool) -> bool:
    """Tell whether it is sound and as `column_states` writes those of a run."""
    fill = state.get("fill")
    return (
        len(state) == 2 + is_filled
        and type(state.get("name")) is str
        and state.get("kind") == "number"
        and (not is_filled or (type(fill) is float and math.isfinite(fill)))
    )


def _restored_column(state: dict[str, Any], rules: Rules) -> Column:
    _require(state.keys() >= {"name", "kind"})
    if state["kind"] != "text":
        number = restored(NumberColumn, state)
        needs_fill = rules.cleans or number.origin or number.kind == "date"
        _require(number.fill is not None or rules.main_terms is not None or not needs_fill)
        return number
    column = restored(LevelColumn, state, is_tidied=rules.cleans)
    levels = column.levels + column.rare
    _require(0 < len(set(levels)) == len(levels) and column.name not in rules.derived)
    _require(bool(column.rare) or not (column.new_is_rare or "rare" in state))
    return column


def _are_cells(cells: Array, sizes: list[int]) -> bool:
    if cells.dtype != np.int32 or cells.shape[1:] != (len(sizes),):
        return False
    are_levels = cells.size > 0 and ((cells >= 0) & (cells < sizes)).all()
    return bool(are_levels and (np.diff(np.ravel_multi_index(tuple(cells.T), sizes)) > 0).all())


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("encoder_ is damaged")
