"""Warnings about columns that can be read, but perhaps not as they were meant."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from fastfit._signals import warn
from fastfit._validation.features import list_some
from fastfit.io._columns.batch import Batch
from fastfit.io._columns.counts import Counts
from fastfit.io._polars import pl

# What pandas and Polars call an index that is made a column. A real feature may be called so too.
_RESET_INDEXES = ("index", "level_0", "row_nr")
_MEASUREMENT = re.compile(r"[-+]?\d+(?:[.,]\d+)*\s?([^\d\s.,]\S{0,9})")
_LEAST_MEASUREMENTS = 5  # Fewer are likely to be choices, such as "36 months" and "60 months".
_LEAST_WORD = 3  # In a shorter code, such as the genotype Aa, case has a meaning.


def without_indexes(names: Sequence[str], indexes: Collection[str], source: object) -> list[str]:
    if found := [name for name in names if name in indexes]:
        message = f"Left out of {source}, as a saved index is no feature: {list_some(found)}."
        warn(message, UserWarning)
    return [name for name in names if name not in indexes]


def warn_of_row_numbers(batch: Batch, names: Sequence[str]) -> None:
    """Point out a column that looks like an index by both its name and its values."""
    for name in (name for name in _RESET_INDEXES if name in names):
        cells = batch.columns[name]
        if cells.dtype == pl.String:
            cells = cells.cast(pl.Int64, strict=False)
        if cells.dtype.is_integer() and not cells.has_nulls() and cells.is_unique().all():
            warn(
                f"Column {name!r} of {batch.source} is taken as a feature. If it is a saved index, "
                "leave it out.",
                UserWarning,
            )


def warn_of_levels(name: str, levels: Sequence[str | None]) -> None:
    """Point out levels that look like one typed twice, or like numbers with a unit."""
    texts = list(filter(None, levels))
    advice = "Correct the cells or, if they are meant so, list the column in `text`."
    first: dict[str, str] = {}
    for text, form in zip(texts, _plain_forms(pl.Series(texts, dtype=pl.String)), strict=True):
        if form and first.setdefault(form, text) != text:
            pair = f"{first[form]!r:.60} and {text!r:.60}"
            warn(f"In column {name!r}, {pair} are taken as two levels. {advice}", UserWarning)
            break
    units = Counter(match[1] for match in map(_MEASUREMENT.fullmatch, texts) if match)
    for unit, count in units.most_common(1):
        if count >= _LEAST_MEASUREMENTS and 2 * count > len(texts):
            problem = f"Column {name!r} is taken as text, as its numbers end in {unit!r}."
            warn(f"{problem} {advice}", UserWarning)


def note_lookalikes(name: str, unseen: pl.Series, levels: Sequence[str], counts: Counts) -> None:
    """Note the first of the unseen texts that looks like a level, for `warn_of_lookalikes`."""
    known = pl.Series(levels, dtype=pl.String)
    forms, known_forms = _plain_forms(unseen), _plain_forms(known)
    for row in forms.is_in(known_forms.implode()).arg_true().head(1):
        level = levels[known_forms.to_list().index(forms[row])]
        counts.lookalikes[f"column {name!r}, {unseen[row]!r:.60} is not {level!r:.60}"] += 1


def warn_of_lookalikes(counts: Counts, source: object) -> None:
    for found in sorted(counts.lookalikes)[:5]:
        warn(f"In {source}, {found}: it is a level not seen in the fit.", UserWarning)


def _plain_forms(texts: pl.Series) -> pl.Series:
    """Return words without the differences of case, width and a full stop, and null for codes."""
    forms = texts.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    return forms.set(forms.str.len_chars() < _LEAST_WORD, None)
