"""The groups that columns of a table put its rows in."""

from collections.abc import Collection, Sequence

import numpy as np

from fastfit._encoding.cells import Coded
from fastfit._encoding.column_warnings import MOST_EXAMINED, warn_of_levels
from fastfit._encoding.libraries import Polars
from fastfit._encoding.spelling import merge_spellings, spell_all
from fastfit._grouping import Grouping, KeyColumn
from fastfit.io._columns.batch import Batch
from fastfit.io._encoding.batch_cells import BatchCells
from fastfit.io._model_file.table_model import plain_label
from fastfit.io._polars import pl


class Keys:
    """Gathers these columns' cells, batch by batch."""

    def __init__(self, names: Sequence[str]) -> None:
        self._texts: dict[str, list[pl.Series]] = {name: [] for name in names}

    @property
    def names(self) -> list[str]:
        return list(self._texts)

    def add(self, batch: Batch) -> None:
        for name, texts in self._texts.items():
            texts.append(BatchCells(batch).text(name))

    def grouping(self, known_texts: Collection[str] = ()) -> Grouping:
        """Warn of keys that look like one typed twice, but in the columns of `known_texts`."""
        columns = [_key_column(pl.concat(texts)) for texts in self._texts.values()]
        for name, column in zip(self._texts, columns, strict=True):
            if name not in known_texts:
                warn_of_levels(name, spell_all(column.values[:MOST_EXAMINED].tolist()))
        return Grouping.of(self.names, columns)


def _key_column(cells: pl.Series) -> KeyColumn:
    """Make whole numbers of the keys if all are such, so that 9 comes before 10."""
    coded = Coded.of(Polars.dictionary(cells))
    codes = coded.by_row(np.arange(len(coded.texts)))
    leaders = merge_spellings(coded.texts, np.bincount(codes, minlength=len(coded.texts)), None)
    texts = [coded.texts[k] for k in leaders]
    labels = list(map(plain_label, texts))
    are_plain = set(map(type, labels)) - {type(None)} in ({int}, {bool})
    are_plain = are_plain and len(set(labels)) == len(set(texts))
    return KeyColumn.of(np.array(labels if are_plain else texts, object), codes)
