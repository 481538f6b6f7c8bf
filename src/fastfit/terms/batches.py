"""Learns the spec of a table that is read in batches: one pass for the kinds, one for the rest."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from fastfit._common.arguments import argument
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._table.cells import Cells
from fastfit._table.columns.batch import Batch
from fastfit._table.columns.kinds import KindCounts, count_kinds
from fastfit._table.columns.text import to_text
from fastfit._table.polars import pl
from fastfit._table.spelling import MISSING
from fastfit.terms.column_warnings import RESET_INDEXES, warn_of_row_numbers
from fastfit.terms.learning import learn_spec, too_many_levels
from fastfit.terms.rules import Rules
from fastfit.terms.spec import ModelSpec
from fastfit.terms.tally import Tally, tally_cells

MOST_SPELLINGS = 8  # Of a level, on average. A column of ids is then refused at its first batch.


def spec_of_batches(
    rules: Rules, batches: Callable[[], Iterable[Batch]], names: list[str]
) -> ModelSpec:
    rules.check_names(names)
    kinds = _find_kinds(batches(), names, rules.text)
    missing = _MissingTexts([name for name in names if kinds[name] == "text"])

    def tallies(of_file: Iterable[Batch]) -> Iterator[Tally]:
        for batch in of_file:
            missing.add(batch)
            yield _tally(batch, kinds, rules)

    files = (
        functools.reduce(Tally.merged, tallies(of_file)).of_one_file()
        for _, of_file in itertools.groupby(batches(), lambda batch: batch.source)
    )
    totals = functools.reduce(Tally.merged, files).totals()
    missing.warn_if_ambiguous()
    return learn_spec(totals, rules, missing.verbatim)[0]


def warn_of_indexes(batch: Batch, names: Sequence[str]) -> None:
    for name in (name for name in RESET_INDEXES if name in names):
        cells = batch.columns[name]
        if cells.dtype == pl.String:
            cells = cells.cast(pl.Int64, strict=False)
        if cells.dtype.is_integer() and not cells.has_nulls():
            warn_of_row_numbers(name, cells.cast(pl.Int64, strict=False).to_numpy(), batch.source)


def _find_kinds(batches: Iterable[Batch], names: list[str], text: Sequence[str]) -> dict[str, str]:
    counts = np.zeros((len(names), len(KindCounts._fields)), np.int64)
    for batch in batches:
        counts += [count_kinds(batch.columns[name], batch.notation) for name in names]
    return {
        name: "text" if name in text else KindCounts(*own).kind()
        for name, own in zip(names, counts.tolist(), strict=True)
    }


def _tally(batch: Batch, kinds: dict[str, str], rules: Rules) -> Tally:
    categories = [name for name in kinds if batch.storage(name) == "category"]
    declared = [*rules.text, *categories]
    totals, _ = tally_cells(Cells(batch), kinds, declared, rules.interactions)
    if rules.max_levels is not None and not rules.min_frequency:
        for name, column in totals.columns.items():
            if len(column.texts) > MOST_SPELLINGS * rules.max_levels:
                raise too_many_levels(name, column.texts, rules.max_levels)
    return Tally(totals)


class _MissingTexts:
    """Notes how the missing cells of the text columns were written."""

    def __init__(self, names: list[str]) -> None:
        self.verbatim = True
        self._spellings: dict[str, set[str]] = {name: set() for name in names}

    def add(self, batch: Batch) -> None:
        notation = batch.notation
        self.verbatim &= not notation.missing_levels and notation.has_nulls
        if notation.missing_levels == MISSING:
            for name, spellings in self._spellings.items():
                texts = to_text(batch.columns[name].unique(), ()).fill_null("")
                spellings.update(texts.filter(texts.is_in(["", "NA"])))

    def warn_if_ambiguous(self) -> None:
        if ambiguous := [name for name, texts in self._spellings.items() if len(texts) > 1]:
            warn(
                f"Both 'NA' and empty cells are read as missing in {list_some(ambiguous)}. If 'NA' "
                f"is a value, pass {argument('missing')} without it.",
                UserWarning,
            )
