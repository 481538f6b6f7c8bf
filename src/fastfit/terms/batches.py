"""Learns a spec from batches. One pass is enough if the first batch shows each column's kind."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from fastfit._common.arguments import argument
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._table.cells import Cells
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.kinds import KindCounts, count_kinds_of_each
from fastfit._table.columns.text import to_text
from fastfit._table.polars import pl
from fastfit._table.spelling import MISSING
from fastfit.terms.column_warnings import RESET_INDEXES, warn_of_row_numbers
from fastfit.terms.learning import learn_spec, too_many_levels
from fastfit.terms.rules import Rules
from fastfit.terms.spec import ModelSpec
from fastfit.terms.tally import Tally, Totals, tally_cells

MOST_SPELLINGS = 8  # Of a level, on average. A column of ids is then refused at its first batch.


def spec_of_batches(
    rules: Rules, batches: Callable[[list[str]], Iterable[Batch]], names: list[str]
) -> ModelSpec:
    """`batches` makes a pass. It is given the columns that it must not turn into numbers."""
    rules.check_names(names)
    counter, found = _KindCounter(names, rules.text), None
    counted = counter.counting(batches([]))
    ahead = [next(counted)]
    guess = counter.kinds()

    def while_guess_holds() -> Iterator[Batch]:
        yield ahead.pop()
        for batch in counted:
            if counter.kinds() != guess:
                raise ValueError("a column is not of the kind that its first batch showed")
            yield batch

    # A bad cell is met again in the second pass, unless the guess was at fault.
    with contextlib.suppress(ValueError):
        found = _totals(while_guess_holds(), guess, rules)
    if found is None:
        kinds = counter.kinds_of_all(counted)
        found = _totals(batches([name for name in names if kinds[name] != "number"]), kinds, rules)
    totals, missing = found
    missing.warn_if_ambiguous()
    return learn_spec(totals, rules, missing.verbatim)[0]


def warn_of_indexes(batch: Batch, names: Sequence[str]) -> None:
    for name in (name for name in RESET_INDEXES if name in names):
        cells = batch.columns[name]
        if cells.dtype == pl.String:
            cells = cells.cast(pl.Int64, strict=False)
        if cells.dtype.is_integer() and not cells.has_nulls():
            warn_of_row_numbers(name, cells.cast(pl.Int64, strict=False).to_numpy(), batch.source)


class _KindCounter:
    def __init__(self, names: list[str], text: Sequence[str]) -> None:
        self._names, self._text = names, text
        self._counts = np.zeros((len(names), len(KindCounts._fields)), np.int64)
        self._failure: ValueError | None = None

    def counting(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        try:
            for batch in batches:
                columns = [batch.columns[name] for name in self._names]
                self._counts += count_kinds_of_each(columns, batch.notation)
                yield batch
        except ValueError as error:
            self._failure = error
            raise

    def kinds(self) -> dict[str, str]:
        """Judge by the batches so far."""
        return {
            name: "text" if name in self._text else KindCounts(*own).kind()
            for name, own in zip(self._names, self._counts.tolist(), strict=True)
        }

    def kinds_of_all(self, counting: Iterator[Batch]) -> dict[str, str]:
        """Finish the pass, or raise what ended it."""
        if self._failure:
            raise self._failure
        for _ in counting:
            pass
        return self.kinds()


def _totals(
    batches: Iterable[Batch], kinds: dict[str, str], rules: Rules
) -> tuple[Totals, "_MissingTexts"]:
    missing = _MissingTexts()

    def tallies(of_file: Iterable[Batch]) -> Iterator[Tally]:
        for batch in of_file:
            tally = _tally(batch, kinds, rules)
            missing.add(batch, tally.totals())
            yield tally

    files = (
        functools.reduce(Tally.merged, tallies(of_file)).of_one_file()
        for _, of_file in itertools.groupby(batches, lambda batch: batch.source)
    )
    return functools.reduce(Tally.merged, files).totals(), missing


def _tally(batch: Batch, kinds: dict[str, str], rules: Rules) -> Tally:
    categories = [name for name in kinds if batch.storage(name) == "category"]
    declared = [*rules.text, *categories]
    totals, _ = tally_cells(Cells(batch), kinds, declared, rules)
    if rules.max_levels is not None and not rules.min_frequency:
        for name, column in totals.columns.items():
            if len(column.texts) > MOST_SPELLINGS * rules.max_levels:
                raise too_many_levels(name, column.texts, rules.max_levels)
    return Tally(totals)


class _MissingTexts:
    """Notes how the missing cells of the text columns were written."""

    def __init__(self) -> None:
        self.verbatim = True
        self._spellings: dict[str, set[str]] = {}

    def add(self, batch: Batch, totals: Totals) -> None:
        notation = batch.notation
        self.verbatim &= not notation.missing_levels and notation.has_nulls
        if notation.missing_levels != MISSING:
            return
        for name, column in totals.columns.items():
            spellings = self._spellings.setdefault(name, set())
            if column.kind == "text" and column.present < batch.rows:
                texts = to_text(batch.columns[name].unique(), ()).fill_null("")
                spellings.update(texts.filter(texts.is_in(["", "NA"])))

    def warn_if_ambiguous(self) -> None:
        if ambiguous := [name for name, texts in self._spellings.items() if len(texts) > 1]:
            warn(
                f"Both 'NA' and empty cells are read as missing in {list_some(ambiguous)}. If 'NA' "
                f"is a value, pass {argument('missing')} without it.",
                UserWarning,
            )
