"""Parses a CSV file's columns of plain numbers once, so that later steps need not."""

from collections.abc import Collection, Sequence

from fastfit import _fastfit_core as core
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.numbers import are_all_read, has_infinity, may_be_plain
from fastfit._table.polars import pl


class PlainColumns:
    """A column that has once stayed text stays so in all later batches."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._replaced: set[str] = set()

    def as_floats(self, batch: Batch) -> Batch:
        """Replace the columns whose text tells nothing more, unless the file's reader has."""
        if batch.notation.has_nulls:  # In a file with types, text is its maker's choice.
            return batch
        columns = batch.columns
        names = [name for name in self.names if may_be_plain(columns[name], batch.notation)]
        texts = pl.DataFrame({str(j): columns[name] for j, name in enumerate(names)})
        floats = texts.select(pl.all().cast(pl.Float64, strict=False))  # On all threads.
        plain = {
            name: numbers.alias(columns[name].name).rechunk()
            for name, numbers in zip(names, floats, strict=True)
            # A zero in front makes a code, and the refusal of an infinite cell quotes its text.
            if are_all_read(columns[name], numbers)
            and not core.any_leading_zero(columns[name])
            and not has_infinity(numbers)
        }
        plain |= {n: columns[n].rechunk() for n in self.names if columns[n].dtype == pl.Float64}
        self.names = list(plain)
        self._replaced.update(plain)
        return batch._replace(columns=columns | plain)

    def keep_text(self, names: Collection[str]) -> bool:
        """Leave these columns alone from now on. Return whether some batch has lost their text."""
        self.names = [name for name in self.names if name not in names]
        was_lost = not self._replaced.isdisjoint(names)
        self._replaced.difference_update(names)
        return was_lost
