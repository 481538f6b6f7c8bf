"""The passes over a table behind `TableEncoder`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fastfit._typing import Array
from fastfit._validation.features import list_some
from fastfit._validation.parameters import check_flag, check_integer
from fastfit.io import _cells
from fastfit.io._batch import Batch, Tally
from fastfit.io._polars import pl

_READERS = {"number": _cells.to_numbers, "date": _cells.to_days}
_MOST_FEATURES = 20_000  # Their Gram matrix takes 3 GB.


def learn_columns(
    batches: Callable[[], Iterable[Batch]],
    names: list[str],
    max_levels: int,
    drop_reference: bool,
    text: Sequence[str],
) -> list[dict[str, Any]]:
    """Return `TableEncoder.columns_`, from one pass for the kinds and one for the rest."""
    check_integer(max_levels, "max_levels", 1, _MOST_FEATURES)
    check_flag(drop_reference, "drop_reference")
    text = [text] if isinstance(text, str) else text
    if unknown := [name for name in text if name not in names]:
        raise ValueError(f"text must list feature columns, but has {list_some(unknown)}.")
    kinds = _find_kinds(batches(), names, text)
    levels: dict[str, Counter[str | None]] = {n: Counter() for n in kinds if kinds[n] == "text"}
    means = {name: _Mean() for name in kinds if name not in levels}
    for batch in batches():
        with batch.naming_cells():
            for name, mean in means.items():
                mean.update(_read(batch, name, kinds[name]))
        for name, seen in levels.items():
            cells = _cells.to_text(batch.columns[name], batch.notation.missing)
            seen.update(dict(cells.alias("level").value_counts().head(max_levels + 1).rows()))
            if len(seen) > max_levels:
                raise ValueError(
                    f"Column {name!r} is text with more than {max_levels} levels, such as "
                    f"{cells.drop_nulls()[0]!r:.60}. "
                    "Leave it out with --drop, or raise --max-levels."
                )
    if (count := sum(len(seen) - drop_reference for seen in levels.values())) > _MOST_FEATURES:
        raise ValueError(
            f"The text columns would make {count:,} features, and {_MOST_FEATURES:,} is the most. "
            "Leave some out with --drop."
        )
    if not count and not means:
        raise ValueError("The table has no column with values to use as a feature.")
    learnt = {name: {"fill": mean.value} for name, mean in means.items()}
    ordered = {name: {"levels": _commonest_first(seen)} for name, seen in levels.items()}
    return [
        {"name": name, "kind": kind, **(learnt.get(name) or ordered[name])}
        for name, kind in kinds.items()
    ]


def encode_columns(
    batch: Batch,
    columns: list[dict[str, Any]],
    drop_reference: bool,
    tally: Tally,
    strict: bool,
    trusting: bool,
) -> list[Array]:
    """Return the features, in place where they can be.

    A column without a fill may miss nothing. `trusting` leaves NaN and infinity for the kernel to
    notice, which saves a pass.
    """
    arrays: list[Array] = []
    with batch.naming_cells():
        for column in columns:
            name = column["name"]
            if column["kind"] == "text":
                codes = _level_codes(batch, name, column["levels"], tally, strict)
                arrays += [
                    (codes == k).view(np.uint8)
                    for k in range(drop_reference, len(column["levels"]))
                ]
                continue
            values = _read(batch, name, column["kind"], trusting)
            if gaps := values.null_count():
                if strict or "fill" not in column:
                    _cells.refuse_any(values.is_null(), values, "the value is missing.")
                tally["filled", name] += gaps
                values = values.cast(pl.Float64).fill_null(column["fill"])
            arrays.append(values.to_numpy())
    return arrays


def read_numbers(batch: Batch, name: str) -> pl.Series:
    """Return finite numbers, and null for the missing."""
    with batch.naming_cells():
        return _read(batch, name, "number")


class _Mean:
    value = 0.0
    count = 0

    def update(self, values: pl.Series) -> None:
        if count := len(values) - values.null_count():
            # Measured from one of its values, a constant column's mean is exact.
            present = values.drop_nulls().cast(pl.Float64).to_numpy()
            mean = float(present[0] + (present - present[0]).mean())
            self.count += count
            self.value += (mean - self.value) * (count / self.count)
            if not math.isfinite(self.value):
                raise ValueError(
                    f"The values of column {values.name[1:]!r} overflow; rescale them."
                )


def _find_kinds(batches: Iterable[Batch], names: list[str], text: Sequence[str]) -> dict[str, str]:
    counts = np.zeros((len(names), 3), np.int64)
    for batch in batches:
        counts += [_cells.count_kinds(batch.columns[name], batch.notation) for name in names]
    return {
        name: "text"
        if name in text or 2 * max(numbers, dates) <= present
        else "number"
        if numbers > dates
        else "date"
        for name, (present, numbers, dates) in zip(names, counts.tolist(), strict=True)
        if present
    }


def _commonest_first(seen: Counter[str | None]) -> list[str | None]:
    return sorted(seen, key=lambda level: (-seen[level], level or ""))


def _read(batch: Batch, name: str, kind: str, trusting: bool = False) -> pl.Series:
    cells = batch.columns[name]
    values = _READERS[kind](cells, batch.notation)
    if trusting or not values.dtype.is_float() or math.isfinite(values.sum()):
        return values
    _cells.refuse_any(values.is_infinite(), cells, "{} is infinite.")
    return values.fill_nan(None)


def _level_codes(
    batch: Batch, name: str, levels: list[str | None], tally: Tally, strict: bool
) -> Array:
    known = {level: k for k, level in enumerate(levels) if level is not None}
    text = _cells.to_text(batch.columns[name], set(batch.notation.missing) - known.keys())
    # A whole number is saved as 1.0 from a column that also has a gap.
    whole = (match for level in known if (match := re.fullmatch(r"(-?[0-9]+)(\.0)?", level)))
    spellings = {match[1] + end: known[match[0]] for match in whole for end in ("", ".0")}
    codes = text.replace_strict(spellings | known, default=-1, return_dtype=pl.Int16)
    absent = text.is_null()
    unseen = (codes < 0) & ~absent
    if strict:
        _cells.refuse_any(absent, text, "the value is missing.")
        _cells.refuse_any(unseen, text, "the level {} was not seen in the fit.")
    tally["filled", name] += text.null_count()
    tally["unseen", name] += int(unseen.sum())
    return codes.set(absent, levels.index(None) if None in levels else -1).to_numpy()
