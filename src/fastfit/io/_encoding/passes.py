"""The passes over a table behind `TableEncoder`."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fastfit._signals import warn
from fastfit._typing import Array
from fastfit._validation.features import list_some
from fastfit._validation.parameters import check_flag, check_integer
from fastfit.io._columns.batch import Batch
from fastfit.io._columns.cells import count_kinds, refuse_any, to_days, to_numbers, to_text
from fastfit.io._columns.counts import Counts
from fastfit.io._columns.notation import MISSING
from fastfit.io._encoding.column_warnings import note_lookalikes, warn_of_levels
from fastfit.io._encoding.levels import RESPELLED, LevelCounts, commonest_first, match_levels
from fastfit.io._polars import pl

_READERS = {"number": to_numbers, "date": to_days}
_MOST_SPELLINGS = 8  # Of a level, on average. It spares a column of ids the search for them.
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
    counts = {name: LevelCounts() for name in kinds if kinds[name] == "text"}
    means = {name: _Mean() for name in kinds if name not in counts}
    missing_spellings: dict[str, set[str]] = {name: set() for name in counts}
    verbatim = True
    for batch in batches():
        verbatim &= not batch.notation.missing_levels and batch.notation.has_nulls
        with batch.naming_cells():
            for name, mean in means.items():
                mean.update(_read(batch, name, kinds[name]))
        for name, seen in counts.items():
            cells = to_text(batch.columns[name], batch.notation.missing_levels)
            if cells.has_nulls() and batch.notation.missing_levels == MISSING:
                spelled = to_text(batch.columns[name].filter(cells.is_null()).unique(), ())
                missing_spellings[name].update(spelled.fill_null(""))
            if not count_levels(seen, cells, batch.source, max_levels):
                raise ValueError(
                    f"Column {name!r} is text with more than {max_levels} levels, such as "
                    f"{next(iter(cells.drop_nulls()), None)!r:.60}. "
                    "Leave it out, or raise `max_levels`."
                )
    if ambiguous := [name for name, texts in missing_spellings.items() if {"", "NA"} <= texts]:
        warn(
            f"Both 'NA' and empty cells are read as missing in {list_some(ambiguous)}. If 'NA' is "
            "a value, pass `missing` without it.",
            UserWarning,
        )
    levels = {name: commonest_first(seen.merged()) for name, seen in counts.items()}
    count = sum(len(seen) - drop_reference for seen in levels.values())
    if count > _MOST_FEATURES:
        raise ValueError(
            f"The text columns would make {count:,} features, and {_MOST_FEATURES:,} is the most. "
            "Leave some out."
        )
    if not count and not means:
        raise ValueError("The table has no column with values to use as a feature.")
    learnt: dict[str, dict[str, Any]] = {name: {"fill": mean.value} for name, mean in means.items()}
    for name, found in levels.items():
        learnt[name] = {"levels": found}
        if name not in text:
            warn_of_levels(name, found)
        if verbatim and None in found:
            learnt[name]["verbatim"] = True
    return [{"name": name, "kind": kind, **learnt[name]} for name, kind in kinds.items()]


def count_levels(seen: LevelCounts, cells: pl.Series, source: str, most: int) -> bool:
    """Add a batch's text to the counts, and return whether there are at most so many levels."""
    counts = cells.alias("level").value_counts()
    if len(counts) > _MOST_SPELLINGS * most:
        return False
    seen.update(dict(counts.rows()), source)
    return seen.spellings <= most or len(seen.merged()) <= most


def encode_columns(
    batch: Batch,
    columns: list[dict[str, Any]],
    drop_reference: bool,
    counts: Counts,
    strict: bool,
    check_finite: bool = True,
) -> list[Array]:
    """Return the features, in place where they can be.

    A column without a fill may miss nothing. Without `check_finite`, NaN and infinity are left
    for the kernel to notice, which saves a pass.
    """
    arrays: list[Array] = []
    with batch.naming_cells():
        for column in columns:
            name = column["name"]
            if column["kind"] == "text":
                codes = _level_codes(batch, column, counts, strict)
                for level in range(drop_reference, len(column["levels"])):
                    arrays.append((codes == level).view(np.uint8))
                continue
            values = _read(batch, name, column["kind"], check_finite)
            if missing := values.null_count():
                if strict or "fill" not in column:
                    refuse_any(values.is_null(), values, "the value is missing.")
                counts.filled[name] += missing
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
                name = values.name[1:]
                raise ValueError(f"The values of column {name!r} overflow; rescale them.")


def _find_kinds(batches: Iterable[Batch], names: list[str], text: Sequence[str]) -> dict[str, str]:
    counts = np.zeros((len(names), 4), np.int64)
    for batch in batches:
        counts += [count_kinds(batch.columns[name], batch.notation) for name in names]
    kinds = {}
    for name, (filled, present, numbers, dates) in zip(names, counts.tolist(), strict=True):
        if not filled:
            continue
        if name in text or 2 * max(numbers, dates) <= present:
            kinds[name] = "text"
        else:
            kinds[name] = "number" if numbers > dates else "date"
    return kinds


def _read(batch: Batch, name: str, kind: str, check_finite: bool = True) -> pl.Series:
    cells = batch.columns[name]
    values = _READERS[kind](cells, batch.notation)
    if not check_finite or not values.dtype.is_float() or math.isfinite(values.sum()):
        return values
    refuse_any(values.is_infinite(), cells, "{} is infinite.")
    return values.fill_nan(None)


def _level_codes(batch: Batch, column: dict[str, Any], counts: Counts, strict: bool) -> Array:
    name, levels, notation = column["name"], column["levels"], batch.notation
    known = {level: k for k, level in enumerate(levels) if level is not None}
    # Where the fit may have counted NA among the missing, that is where it goes on belonging.
    as_fitted = None in levels and not column.get("verbatim")
    missing = notation.missing if as_fitted else notation.missing_levels
    text = to_text(batch.columns[name], set(missing) - known.keys())
    codes = text.replace_strict(known, default=-1, return_dtype=pl.Int16)
    absent = text.is_null()
    others = text.filter((codes < 0) & ~absent)
    if len(others):
        others = others.unique(maintain_order=True)
        if respelled := match_levels(others.filter(others.str.contains(RESPELLED)), levels):
            codes = text.replace_strict(known | respelled, default=-1, return_dtype=pl.Int16)
            others = others.filter(~others.is_in(list(respelled)))
        note_lookalikes(name, others, list(known), counts)
    unseen = (codes < 0) & ~absent
    if strict:
        refuse_any(absent, text, "the value is missing.")
        refuse_any(unseen, text, "the level {} was not seen in the fit.")
    counts.filled[name] += text.null_count()
    counts.unseen[name] += int(unseen.sum())
    return codes.set(absent, levels.index(None) if None in levels else -1).to_numpy()
