"""The section of a model file that holds a fit for each group."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit._common.types import Array
from fastfit._many import GroupFits
from fastfit._many.codings import NONE
from fastfit._many.group_fits import grouped_model, with_shared_model
from fastfit._many.grouped_model import OWN_FIELDS, OwnFits
from fastfit._many.status import STATUS_NAMES
from fastfit._store.json_values import decode, encode
from fastfit._table.grouping import joined_keys, listed_keys
from fastfit._table.spelling import spell_all
from fastfit.linear_model.base import LinearModel
from fastfit.terms.term import PairTerm

_ARRAYS = ("rows", "status", "coef", "intercept", "stderr", "intercept_stderr")


def with_group_names(model: Any, names: str | Sequence[str]) -> GroupFits:
    if not isinstance(model, GroupFits):
        raise TypeError(f"groups is for the result of fit_groups, not a {type(model).__name__}.")
    listed = [names] if isinstance(names, str) else list(names)
    if not _are_names(listed, count := len(grouped_model(model).keys)):
        raise ValueError(f"groups must name the {count} column(s) of the keys; got {names!r:.80}.")
    return dataclasses.replace(model, group_names=listed)


def encode_groups(fits: GroupFits) -> dict[str, Any]:
    model = grouped_model(fits)
    fields = {"columns": model.key_names, "keys": list(map(_encode_keys, model.keys))}
    # Most of the entries may be for levels that their group lacks.
    fields |= {name: encode(getattr(fits, name), masks=True) for name in _ARRAYS}
    return fields if model.own is None else fields | {"own": encode(model.own.state(), masks=True)}


def decode_groups(section: Any) -> GroupFits:
    """Check all that prediction reads. The estimator is a placeholder until `with_model`."""
    fields = decode({"dict": section})
    own = fields.pop("own", None)
    if fields.keys() != {"columns", "keys", *_ARRAYS}:
        raise ValueError("its groups lack a field, or have one that this version does not know")
    coef, keys, names = fields["coef"], fields["keys"], fields["columns"]
    if not (isinstance(coef, np.ndarray) and coef.size and coef.ndim in (2, 3)):
        raise ValueError("the groups' coef is missing or has the wrong shape")
    one_each = coef.shape[:1]
    expected = {"coef": (coef.shape, "f"), "intercept": (coef.shape[:-1], "f")}
    expected |= {"rows": (one_each, "i"), "status": (one_each, "O")}
    if fields["stderr"] is not None or fields["intercept_stderr"] is not None:
        expected |= {"stderr": expected["coef"], "intercept_stderr": expected["intercept"]}
    for name, (shape, kind) in expected.items():
        if not _is_array(fields[name], shape, kind):
            raise ValueError(f"the groups' {name} does not match their coef")
    if np.isinf(coef).any() or np.isposinf(fields["intercept"]).any():
        raise ValueError("a group has an infinite coefficient")
    if not set(fields["status"].tolist()) <= set(STATUS_NAMES):
        raise ValueError("a group has a status that this version does not know")
    if not (isinstance(keys, list) and keys and all(_has_shape(own, one_each) for own in keys)):
        raise ValueError("the groups' keys do not match their coef")
    if len(set(listed_keys(joined_keys(keys)))) < len(coef):
        raise ValueError("two groups have the same key")
    if names is not None and not _are_names(names, len(keys)):
        raise ValueError("the groups' columns do not match their keys")
    if own is not None and not (isinstance(own, dict) and own.keys() == set(OWN_FIELDS)):
        raise ValueError("the groups' own encodings lack a field, or have an unknown one")
    arrays = {name: fields[name] for name in _ARRAYS}
    return GroupFits(**arrays, group_names=names, _columns=keys, _model=LinearModel(), _own=own)


def with_model(fits: GroupFits, model: LinearModel) -> GroupFits:
    """Give decoded groups their estimator, and check their own encodings against its encoder."""
    fits = with_shared_model(fits, model)
    if (own := grouped_model(fits).own) and not _matches_spec(own, fits.intercept.size):
        raise ValueError("the groups' own encodings do not match their encoder")
    return fits


def blank_coefficients(fits: GroupFits, classifies: bool) -> dict[str, Any]:
    """Return what the groups' shared estimator has in place of a fit of its own."""
    coef = np.zeros(fits.coef.shape[1:])
    if not classifies and coef.ndim > 1:
        raise ValueError("the groups' coef has the wrong shape")
    coef = np.atleast_2d(coef) if classifies else coef
    return {"coef_": coef, "intercept_": np.zeros(len(coef)) if classifies else 0.0}


def _matches_spec(own: OwnFits, intercepts: int) -> bool:
    spec, count = own.codings.spec, own.codings.size
    _, _, fills, origins, ranks, pairs = own.state().values()
    shape = count, intercepts // count
    return (
        spec.is_encoded
        and list(map(type, (fills, origins, ranks, pairs))) == [dict, dict, dict, list]
        and list(fills) == [column.name for column in spec.numbers if column.fill is not None]
        and all(_is_array(means, (count,), "f") for means in (*fills.values(), *origins.values()))
        and list(ranks) == [column.name for column in spec.categories]
        and all(_are_ranks(ranks[c.name], count, c.size + 1) for c in spec.categories)
        and len(pairs) == sum(isinstance(term, PairTerm) for term in spec.terms)
        and all(_is_array(found, (2, np.size(found) // 2), "i") for found in pairs)
        and all((np.diff(keys) > 0).all() and (features >= NONE).all() for keys, features in pairs)
        and _is_array(own.intercept, shape, "f")
        and _is_array(own.coef, (*shape, own.codings.starts[-1]), "f")
    )


def _are_ranks(ranks: Any, groups: int, slots: int) -> bool:
    return _is_array(ranks, (groups, slots), "i") and NONE <= ranks.min() <= ranks.max() < slots


def _is_array(value: Any, shape: tuple[int, ...], kind: str) -> bool:
    return _has_shape(value, shape) and value.dtype.kind == kind


def _encode_keys(keys: Array) -> Any:
    try:
        return encode(keys)
    except TypeError:  # A key such as a decimal is found by its text.
        return encode(np.array(spell_all(listed_keys(keys)), object))


def _has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    return isinstance(value, np.ndarray) and value.shape == shape


def _are_names(names: Any, count: int) -> bool:
    are_texts = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return are_texts and len(set(names)) == len(names) == count
