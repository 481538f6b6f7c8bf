"""The groups that columns of a table put its rows in."""

from collections.abc import Collection, Sequence

import numpy as np

from fastfit._table.class_labels import plain_label
from fastfit._table.codes import Coded
from fastfit._table.columns.batch import Batch
from fastfit._table.grouping import Grouping, KeyColumn
from fastfit._table.libraries import Polars
from fastfit._table.polars import pl
from fastfit._table.spelling import LevelIndex, merge_spellings, spell_all
from fastfit.terms.column_warnings import MOST_EXAMINED, warn_of_levels


class Keys:
    """Gathers these columns' cells, batch by batch."""

    def __init__(self, names: Sequence[str]) -> None:
        self._texts: dict[str, list[pl.Series]] = {name: [] for name in names}

    @property
    def names(self) -> list[str]:
        return list(self._texts)

    def add(self, batch: Batch) -> None:
        for name, texts in self._texts.items():
            texts.append(batch.text(name))

    def grouping(self, known: Collection[str], case_sensitive: Collection[str]) -> Grouping:
        """Warn of keys that look like variants of one another, except in the `known` columns."""
        columns = [
            _key_column(pl.concat(texts), name not in case_sensitive)
            for name, texts in self._texts.items()
        ]
        for name, column in zip(self._texts, columns, strict=True):
            if name not in known:
                warn_of_levels(name, spell_all(column.values[:MOST_EXAMINED].tolist()))
        return Grouping.of(self.names, columns)


def has_case_variants(index: LevelIndex) -> bool:
    """Tell whether a model keeps apart some levels that differ only in case."""
    counts = np.ones(len(index.levels))
    exact, folded = (merge_spellings(index.levels, counts, None, flag) for flag in (False, True))
    return not np.array_equal(exact, folded)


def _key_column(cells: pl.Series, ignores_case: bool) -> KeyColumn:
    """Make whole numbers of the keys if all are such, so that 9 comes before 10."""
    coded = Coded.of(Polars.dictionary(cells))
    codes = coded.by_row(np.arange(len(coded.texts)))
    counts = np.bincount(codes, minlength=len(coded.texts))
    leaders = merge_spellings(coded.texts, counts, None, ignores_case)
    texts = [coded.texts[k] for k in leaders]
    labels = list(map(plain_label, texts))
    are_plain = set(map(type, labels)) - {type(None)} in ({int}, {bool})
    are_plain = are_plain and len(set(labels)) == len(set(texts))
    return KeyColumn.of(np.array(labels if are_plain else texts, object), codes)
