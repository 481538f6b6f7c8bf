"""Checks of an encoder's state in a model file."""

import math
from typing import Any

import numpy as np

from fastfit._common.stored import defaults_of
from fastfit._table.cells import pair_keys
from fastfit.terms.term import level_count

_IN_EVERY_FORMAT = {"max_levels", "drop_reference", "text"}
_PRIVATE_STATE = ("_automatic", "_no_intercept", "_interactions")


def restore(encoder: Any, state: Any, name: str) -> None:
    """Give a new encoder a file's attributes. Only the one named ``encoder_`` must be fitted."""
    parameters = set(defaults_of(type(encoder)))
    known = {*parameters, *_PRIVATE_STATE, "columns_"}
    if not (isinstance(state, dict) and _IN_EVERY_FORMAT <= state.keys() <= known):
        raise ValueError(f"{name} is damaged")
    vars(encoder).update(state)
    flags = encoder.drop_reference, encoder._automatic, encoder._no_intercept
    columns = state.get("columns_", None if name == "encoder_" else [])
    if not (
        all(flag in (False, True) for flag in flags)
        and _is_fitted_state(columns, encoder._interactions, encoder._automatic)
    ):
        raise ValueError(f"{name} is damaged")
    encoder.drop_reference = bool(encoder.drop_reference)


def _is_fitted_state(columns: Any, interactions: Any, automatic: bool) -> bool:
    if not (isinstance(columns, list) and all(_is_column(c, automatic) for c in columns)):
        return False
    by_name = {column["name"]: column for column in columns}
    if len(by_name) < len(columns) or not isinstance(interactions, list | tuple):
        return False
    return all(_is_interaction(pair, by_name) for pair in interactions)


def _is_column(column: Any, automatic: bool) -> bool:
    match column:
        case {"name": str(), "kind": "number" | "date" | "duration", "fill": float(fill)}:
            origin, mark = column.get("origin", 0.0), column.get("decimal", ".")
            others = origin, column.get("symbol", ""), column.get("day_first", False)
            has_types = all(map(isinstance, others, (float, str, bool))) and mark in (".", ",")
            return has_types and math.isfinite(fill) and math.isfinite(origin)
        case {"name": str(), "kind": "number" | "duration"}:
            return automatic and column.keys().isdisjoint(("fill", "origin"))
        case {"name": str(), "kind": "text", "levels": list(levels)}:
            flags = [column.get(key, False) for key in ("new_is_rare", "ignores_case")]
            if set(map(type, flags)) != {bool} or (flags[0] and "rare" not in column):
                return False
            if "rare" in column:
                if not (isinstance(column["rare"], list) and column["rare"]):
                    return False
                levels = levels + column["rare"]
            are_texts = set(map(type, levels)) <= {str, type(None)}
            return are_texts and 0 < len(set(levels)) == len(levels)
    return False


def _is_interaction(pair: Any, columns: dict[str, Any]) -> bool:
    match pair:
        case {"columns": [str(first), str(second)]} if first in columns and second in columns:
            if columns[first]["kind"] != "text" or columns[second]["kind"] != "text":
                return "cells" not in pair
            sizes = level_count(columns[first]), level_count(columns[second])
            return first != second and _are_cells(pair.get("cells"), sizes)
    return False


def _are_cells(cells: Any, sizes: tuple[int, int]) -> bool:
    if not (isinstance(cells, np.ndarray) and cells.dtype == np.int32 and cells.shape[1:] == (2,)):
        return False
    are_levels = cells.size > 0 and ((cells >= 0) & (cells < sizes)).all()
    return bool(are_levels and (np.diff(pair_keys(*cells.T)) > 0).all())
