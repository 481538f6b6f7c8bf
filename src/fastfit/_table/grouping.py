"""Rows numbered by their keys, which are the values of one column or of several."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.types import Array, ArrayLike
from fastfit._table.codes import pair_keys
from fastfit._table.libraries import Arrow, Library, Pandas, Polars
from fastfit._validation.arrays import as_vector, check_rows, to_array
from fastfit._validation.columns import is_missing
from fastfit._validation.frames import column_labels, columns_at

_LIBRARIES: dict[str, Library] = {"pandas": Pandas, "polars": Polars, "pyarrow": Arrow}
MOST_ROWS = 2**31 - 1


class KeyColumn(NamedTuple):
    values: Array  # Distinct, and sorted if they have an order, with any missing one last.
    codes: Array  # Each row's position in them, as int32.

    @classmethod
    def of(cls, values: Array, codes: Array) -> "KeyColumn":
        """Sort values that may repeat. The codes are positions in them, with -1 for the last."""
        if values.dtype == object:
            distinct, positions = _sort_objects(values.tolist())
        else:
            distinct, positions = np.unique(values, return_inverse=True)
        is_own = codes.dtype == np.int32 and codes.flags.owndata and codes.flags.writeable
        ordered = codes if is_own else np.empty(len(codes), np.int32)
        core.map_codes(codes, positions.astype(np.int32), ordered)
        return cls(distinct, ordered)

    @property
    def has_missing(self) -> bool:
        return is_missing(self.values[-1])


class Grouping(NamedTuple):
    names: list[str] | None  # Of the columns, if each has one.
    columns: list[Array]  # Each group's key in each column. The groups are in order of them.
    codes: Array  # Each row's group, as int32.

    @classmethod
    def of(cls, names: list[str] | None, columns: Sequence[KeyColumn]) -> "Grouping":
        keys, codes = [columns[0].values], columns[0].codes
        for column in columns[1:]:
            pairs, codes = _number_array(pair_keys(codes, column.codes), "groups")
            keys = [key[pairs >> 32] for key in keys] + [column.values[pairs & 0xFFFFFFFF]]
        return cls(names, keys, codes)

    @property
    def size(self) -> int:
        return len(self.columns[0])

    def list_keys(self, groups: ArrayLike) -> str:
        """List the keys of the first few of these groups, for a message."""
        keys = listed_keys(joined_keys([column[groups[:3]] for column in self.columns]))
        return f"{list_some(keys):.200}" + ", ..." * (len(groups) > len(keys))

    def sorted_rows(self) -> core.Groups:
        return core.Groups(self.codes, self.size)

    def weighted_rows(self, rows: core.Groups, weights: Array | None) -> Array:
        """Count each group's rows that have weight."""
        if weights is None:
            return np.diff(rows.starts).astype(np.int64)
        return core.count_codes(self.codes[weights > 0], self.size)


def group_rows(groups: ArrayLike, rows: int, name: str = "groups", other: str = "X") -> Grouping:
    """Take a missing value as a key like any other."""
    if isinstance(groups, Grouping):
        return groups
    return Grouping.of(*key_columns(groups, rows, name, other))


def key_columns(
    groups: ArrayLike, rows: int, name: str = "groups", other: str = "X", needs_order: bool = True
) -> tuple[list[str] | None, list[KeyColumn]]:
    """Give each column numbers of its own. Keys that are never listed need no order."""
    if rows > MOST_ROWS:
        raise ValueError(f"{other} may have at most 2**31 - 1 rows here; it has {rows:,}.")
    labels, columns = _split_columns(groups, rows, name)
    if not columns:
        raise ValueError(f"{name} has no columns.")
    numbered = [_number_column(column, rows, name, other) for column in columns]
    if needs_order:
        for column in numbered:
            _check_order(column, name)
    are_names = all(isinstance(label, str) and label for label in labels)
    return (labels if are_names and len(set(labels)) == len(labels) else None), numbered


def joined_keys(columns: list[Array]) -> Array:
    """Return one column as it is, and several as an array of tuples."""
    if len(columns) == 1:
        return columns[0]
    return np.fromiter(zip(*map(listed_keys, columns), strict=True), object, len(columns[0]))


def listed_keys(values: Array) -> list[Any]:
    """Return Python's values. NumPy lists nanoseconds as integers, and lengthens short floats."""
    if values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] == "ns":
        coarse = values.astype(f"{values.dtype.kind}8[us]")
        is_exact = np.array_equal(coarse, values, equal_nan=True)
        return list(coarse.tolist() if is_exact else values)
    return list(values if values.dtype == np.float32 else values.tolist())


def key_headings(names: Sequence[str] | None, count: int) -> list[str]:
    if names is not None:
        return list(names)
    return ["group"] if count == 1 else [f"group_{k}" for k in range(count)]


def _split_columns(groups: ArrayLike, rows: int, name: str) -> tuple[list[Any], list[ArrayLike]]:
    if isinstance(groups, str):
        raise TypeError(f"{name} must hold a key for each row, such as frame[{groups!r}].")
    if (labels := column_labels(groups)) is not None:
        return labels, columns_at(groups, range(len(labels)))
    if isinstance(groups, Mapping):
        return list(groups), list(groups.values())
    if isinstance(groups, list | tuple) and groups and np.ndim(groups[0]) == 1:
        # The keys of rows are tuples or lists, and there is one for each row.
        are_rows = len(groups) == rows and isinstance(groups[0], list | tuple)
        columns = [list(column) for column in zip(*groups, strict=True)] if are_rows else groups
        return [getattr(column, "name", None) for column in columns], list(columns)
    if isinstance(groups, np.ndarray) and groups.ndim == 2:
        return [None] * groups.shape[1], list(groups.T)
    return [getattr(groups, "name", None)], [groups]


def _number_column(column: ArrayLike, rows: int, name: str, other: str) -> KeyColumn:
    library = _LIBRARIES.get(type(column).__module__.partition(".")[0])
    is_series = library is not None and (library is not Pandas or hasattr(column, "iloc"))
    if library and is_series and library.storage(column) in ("text", "category"):
        check_rows(column, name, rows, other)
        dictionary = library.dictionary(column)
        counts = core.count_codes(dictionary.codes, dictionary.size + 1)
        used = np.flatnonzero(counts[:-1])
        found = list(dictionary.values(used)) + [None] * bool(counts[-1])
        values = np.full(dictionary.size + 1, None, object)
        values[:] = [found[0]] * len(values)  # For the codes that no row has.
        values[counts > 0] = np.fromiter(found, object, len(found))
        return KeyColumn.of(values, dictionary.codes.copy())
    array = as_vector(to_array(column, name), name, rows, other)
    if isinstance(column, list | tuple) and array.dtype.kind == "U":
        array = np.fromiter(column, object, rows)  # NumPy would make text of a number among words.
    elif library and is_series and array.dtype.kind == "f" and _holds_integers(column):
        # A missing value made them floats, which would merge long ids.
        listed = column.to_pylist() if library is Arrow else column.to_list()
        array = np.fromiter(listed, object, rows)
    return _number_array(array, name)


def _holds_integers(column: Any) -> bool:
    return "int" in str(column.type if hasattr(column, "to_pylist") else column.dtype).lower()


def _number_array(array: Array, name: str) -> KeyColumn:
    # Small integers are their own places in a table, which is three times as quick as hashing them.
    if array.dtype.kind == "i" and array.dtype.isnative and len(array):
        bound = int(np.bitwise_or.reduce(array))  # One pass bounds them on both sides.
        if 0 <= bound < len(array) // 8:
            is_used, codes = core.count_codes(array, bound + 1) > 0, np.empty(len(array), np.int32)
            core.map_codes(array, np.cumsum(is_used, dtype=np.int32) - 1, codes)
            return KeyColumn(np.flatnonzero(is_used).astype(array.dtype), codes)
    try:
        codes, first = core.number_values(
            array.astype(object) if array.dtype.kind == "T" else array
        )
    except TypeError as error:
        raise TypeError(f"{name} has a value that cannot be a key: {error}.") from None
    return KeyColumn.of(array[first], codes)


def _check_order(column: KeyColumn, name: str) -> None:
    if column.values.dtype != object:
        return
    present = column.values[: -1 if column.has_missing else None].tolist()
    try:
        present.sort()
    except TypeError:
        listed = " and ".join(sorted({type(value).__name__ for value in present}))
        raise TypeError(f"{name} mixes keys of types {listed}.") from None


def _sort_objects(values: list[Any]) -> tuple[Array, Array]:
    present = dict.fromkeys(v for v in values if type(v) is str or not is_missing(v))
    kinds = set(map(type, present))
    try:
        distinct = sorted(present)
    except TypeError:
        distinct = list(present)
    position_of = dict(zip(distinct, range(len(distinct)), strict=True))
    positions = np.array([position_of.get(value, len(distinct)) for value in values])
    if positions.max() == len(distinct):
        distinct.append(None)
    elif kinds in ({int}, {float}, {bool}) and (numbers := np.array(distinct)).tolist() == distinct:
        return numbers, positions
    return np.fromiter(distinct, object, len(distinct)), positions
