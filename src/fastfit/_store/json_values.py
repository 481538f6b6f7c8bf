"""Python and NumPy values as JSON and back, exact to the bit."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastfit._common.types import Array
from fastfit.terms.functions import Function
from fastfit.terms.stored_state import function_state, restored_function

MOST_BYTES = 256 << 20
_MOST_DEPTH = 16
_LEAST_MASKED = 10_000  # A shorter array saves milliseconds by a mask, and is harder to read.
_DTYPES = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|str|object|datetime64\[\w{1,2}\]")
_NOT_FINITE = {text: {"float": text} for text in ("nan", "inf", "-inf")}
_JSON_TYPES: dict[str, set[type]] = {
    "f": {float, int},
    "U": {str},
    "O": {str, int, float, bool, type(None)},
}


def encode(value: Any, masks: bool = False) -> Any:
    """Raise TypeError for a value that is not plain data.

    With `masks`, a long array that is mostly one number lists only the others.
    """
    if isinstance(value, np.generic):
        return {"scalar": _encode_array(np.asarray(value))}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list) and set(map(type, value)) <= {str, type(None)}:
        return value  # There may be a million levels.
    if isinstance(value, list | range):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value))}
    if isinstance(value, Mapping):
        if all(type(key) is str for key in value):
            return {"dict": {key: encode(item, masks) for key, item in value.items()}}
        return {"pairs": [encode(list(pair)) for pair in value.items()]}
    if isinstance(value, Function):
        return {"function": encode(function_state(value))["dict"]}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        masked = _encode_masked(array) if masks else None
        return {"masked": masked} if masked else {"array": _encode_array(array)}
    raise TypeError(f"a {type(value).__name__} is not plain data")


def decode(value: Any, depth: int = 0) -> Any:
    """Raise ValueError for what `encode` cannot have written."""
    if depth > _MOST_DEPTH:
        raise ValueError(f"it is nested more than {_MOST_DEPTH} deep")
    if isinstance(value, list):
        if set(map(type, value)).isdisjoint((list, dict)):
            return value
        return [decode(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    match next(iter(value.items())) if len(value) == 1 else None:
        case "float", ("nan" | "inf" | "-inf") as text:
            return float(text)
        case "tuple", list(items):
            return tuple(decode(items, depth))
        case "dict", dict(items):
            return {key: decode(item, depth + 1) for key, item in items.items()}
        case "pairs", list(items):
            return dict(decode(items, depth))
        case "function", dict(fields):
            return restored_function(decode({"dict": fields}, depth))
        case "array", dict(fields):
            return _decode_array(fields, depth)
        case "masked", {"common": dict(common), "mask": dict(mask), "others": dict(others)}:
            return _unmasked(*(_decode_array(own, depth) for own in (common, mask, others)))
        case "scalar", {"shape": []} as fields:
            return _decode_array(fields, depth)[()]
    raise ValueError("it has a value of no known kind")


def _encode_masked(array: Array) -> dict[str, Any] | None:
    if array.size < _LEAST_MASKED or array.dtype.kind not in "if":
        return None
    # A number that fills over half of the entries is their median.
    common = np.partition(array, array.size // 2, axis=None)[array.size // 2]
    mask = array == array if np.isnan(common) else array != common
    if 2 * np.count_nonzero(mask) > array.size:
        return None
    parts = {"common": np.asarray(common), "mask": mask, "others": array[mask]}
    return {name: _encode_array(part) for name, part in parts.items()}


def _unmasked(common: Array, mask: Array, others: Array) -> Array:
    are_numbers = common.dtype == others.dtype and common.dtype.kind in "if"
    if not are_numbers or mask.dtype != bool or (common.shape, others.shape) != ((), (mask.sum(),)):
        raise ValueError("a masked array does not match its mask")
    array = np.full(mask.shape, common)
    array[mask] = others
    return array


def _encode_array(array: Array) -> dict[str, Any]:
    kind = array.dtype.kind
    name = {"U": "str", "T": "object"}.get(kind, array.dtype.name)
    if not _DTYPES.fullmatch(name):
        raise TypeError(f"an array of {array.dtype} cannot be stored")
    values: Any
    if kind == "b":  # Huber's outliers_ has one for each training row.
        values = np.packbits(array).tobytes().hex()
    else:
        values = (array.astype(np.int64) if kind == "M" else array).ravel().tolist()
        if kind == "O":
            values = [item.item() if isinstance(item, np.generic) else item for item in values]
            if others := set(map(type, values)) - _JSON_TYPES["O"]:
                raise TypeError(f"a {others.pop().__name__} is not plain data")
            values = encode(values)
        elif kind == "f":  # The errors of groups' fits may be mostly NaN.
            for k in np.flatnonzero(~np.isfinite(array)).tolist():
                values[k] = _NOT_FINITE[repr(values[k])]
    return {"dtype": name, "shape": list(array.shape), "values": values}


def _decode_array(fields: dict[str, Any], depth: int) -> Array:
    name, values = fields.get("dtype"), fields.get("values")
    shape: Any = fields.get("shape")
    if not (isinstance(name, str) and _DTYPES.fullmatch(name)):
        raise ValueError("an array has no known dtype")
    is_short_list = isinstance(shape, list) and len(shape) <= 8
    if not is_short_list or any(type(n) is not int or n < 0 for n in shape):
        raise ValueError("an array has no valid shape")
    dtype, size = np.dtype(name), math.prod(shape)
    if dtype.kind == "b" and isinstance(values, str) and len(values) == (size + 7) // 8 * 2:
        bits = np.unpackbits(np.frombuffer(bytes.fromhex(values), np.uint8))
        return bits[:size].view(bool).reshape(shape)
    if not isinstance(values, list) or len(values) != size:
        raise ValueError(f"an array does not have the values for its shape {tuple(shape)}")
    if dict in set(map(type, values)):
        nan = _NOT_FINITE["nan"]
        values = decode([math.nan if value == nan else value for value in values], depth)
    if not set(map(type, values)) <= _JSON_TYPES.get(dtype.kind, {int}):
        raise ValueError(f"an array of {name} has a value of another type")
    if dtype.kind == "U" and 4 * size * max(map(len, values), default=0) > MOST_BYTES:
        raise ValueError("an array of text is too large")
    with np.errstate(over="ignore"):
        return np.array(values, dtype).reshape(shape)
