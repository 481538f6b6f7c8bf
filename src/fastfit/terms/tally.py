"""What an encoder needs to know of some rows, in a form that adds up over the parts of a table."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fastfit._common.arguments import argument
from fastfit._common.messages import list_some
from fastfit._common.types import Array
from fastfit._table.cells import Cells
from fastfit._table.codes import Coded, summed
from fastfit._table.columns.notation import Style
from fastfit._table.spelling import Level, numbered, spells_codes
from fastfit._validation.frames import FEW_ROWS
from fastfit.terms.distribution import Distribution
from fastfit.terms.rules import Names, Rules

_NO_COUNTS = np.empty(0, np.int64)
_COLUMNS_AT_ONCE = 128  # Of a short table, so that their copy takes 2 MB at most.


class ColumnTally(NamedTuple):
    kind: str  # "number", "date", "duration" or "text".
    present: int  # The cells that are not missing.
    mean: float
    texts: list[Level]  # Distinct. Numbers have none, unless all are missing.
    counts: Array
    declared: bool = False  # A category by its type or by the user's word, whatever it holds.
    are_codes: bool | None = None  # See `spells_codes`. None until its file has been read whole.
    low: float = 0.0  # The range of numbers, which is found only where there are interactions.
    high: float = 0.0
    style: Style | None = None
    distributions: Mapping[str, Distribution] = {}  # By the label of each function that learns.


class Totals(NamedTuple):
    rows: int
    columns: dict[str, ColumnTally]
    cells: dict[Names, Array]  # The distinct rows of positions in some columns' texts.

    @property
    def size(self) -> int:
        texts = sum(len(column.texts) for column in self.columns.values())
        return texts + sum(map(len, self.cells.values()))


class Tally:
    """The totals of some parts. It is never changed in place."""

    def __init__(self, *parts: Totals) -> None:
        self._parts = parts

    def merged(self, other: "Tally") -> "Tally":
        first, later = self._parts[0].columns, other._parts[0].columns
        if differing := sorted(first.keys() ^ later.keys()):
            raise ValueError(f"Only some parts of X have the columns {list_some(differing)}.")
        parts = self._parts + other._parts
        # Adding up takes time for every level so far, so it waits until as many more have come.
        if sum(part.size for part in parts[1:]) < parts[0].size:
            return Tally(*parts)
        return Tally(_added(parts))

    def totals(self) -> Totals:
        return self._parts[0] if len(self._parts) == 1 else _added(self._parts)

    def of_one_file(self) -> "Tally":
        """Note how this writer spells numbers, before its texts are mixed with another's."""
        totals = self.totals()
        columns = {
            name: column._replace(are_codes=spells_codes(column.texts))
            for name, column in totals.columns.items()
        }
        return Tally(totals._replace(columns=columns))


def tally_cells(
    cells: Cells,
    kinds: dict[str, str],
    declared: Collection[str],
    rules: Rules,
) -> tuple[Totals, dict[str, Coded]]:
    """Return the totals, and the codes that were found on the way."""
    derived, with_range = rules.derived, bool(rules.interactions)
    finite = {
        name: own
        for name, own in cells.finite_numbers.items()
        if kinds.get(name) == "number" and not (name in derived or rules.is_automatic)
    }
    together = _tally_together(finite, cells.rows, rules.cleans, with_range)
    columns, coded = {}, {}
    for name, kind in kinds.items():
        if name in together:
            columns[name] = together[name]
        elif kind == "text":
            coded[name] = own = cells.coded(name)
            missing = int(own.counts[own.texts.index(None)]) if None in own.texts else 0
            present = cells.rows - missing
            columns[name] = ColumnTally(kind, present, 0.0, own.texts, own.counts, name in declared)
        else:
            columns[name] = tally_numbers(cells, name, kind, rules, None, with_range)

    def positions(name: str) -> Array:
        if name not in coded:  # All missing. In other parts it may turn out to be text.
            return np.zeros(cells.rows, np.int32)
        return coded[name].by_row(np.arange(len(coded[name].texts)))

    # Any of these may still be read as numbers, which leaves the others as the cells.
    crossed = rules.crossed_levels([name for name, own in columns.items() if own.texts])
    wanted = dict.fromkeys(own for c in crossed for own in (c, *itertools.combinations(c, 2)))
    found = {names: distinct_cells(*map(positions, names)) for names in wanted}
    return Totals(cells.rows, columns, found), coded


def tally_numbers(
    cells: Cells,
    name: str,
    kind: str,
    rules: Rules,
    weights: Array | None = None,
    with_range: bool = True,
) -> ColumnTally:
    """`weights` are the numbers of rows that the cells stand for."""
    values, gaps = cells.numbers(name, kind)
    if not len(values) or (gaps is not None and gaps.all()):
        return ColumnTally(kind, 0, 0.0, [None], np.array([cells.rows]))
    style, own = cells.styles.get(name), rules.functions_to_tally(name, kind)
    distributions = {function.label: function.tally(values, weights, cells) for function in own}
    if gaps is not None:
        values, weights = values[~gaps], None if weights is None else weights[~gaps]
    mean = 0.0
    if rules.main_terms is not None:  # It fills nothing, so its last digits do not matter.
        mean = _finite(float(values.mean(dtype=float)), name)
    elif rules.cleans:
        with np.errstate(all="ignore"):
            # Measured from one of its values, a constant column's mean is exact.
            first = float(values[0])
            mean = first + float(np.average(np.subtract(values, first, dtype=float), None, weights))
    low, high = (float(values.min()), float(values.max())) if with_range else (0.0, 0.0)
    present = len(values) if weights is None else int(weights.sum())
    tally = ColumnTally(kind, present, _finite(mean, name), [], _NO_COUNTS)
    return tally._replace(low=low, high=high, style=style, distributions=distributions)


def _tally_together(
    columns: dict[str, Array], rows: int, with_mean: bool, with_range: bool
) -> dict[str, ColumnTally]:
    """Do as `tally_numbers` for whole numeric columns, unless they are too long to gain by it."""
    if not (with_mean or with_range):
        return dict.fromkeys(columns, ColumnTally("number", rows, 0.0, [], _NO_COUNTS))
    if rows > FEW_ROWS:
        return {}
    names, arrays, found = list(columns), list(columns.values()), {}
    for begin in range(0, len(names), _COLUMNS_AT_ONCE):
        own = slice(begin, begin + _COLUMNS_AT_ONCE)
        block = np.array(arrays[own], float)
        figures = np.zeros((3, len(block)))
        if with_mean:
            with np.errstate(all="ignore"):
                figures[0] = block[:, 0] + (block - block[:, :1]).mean(axis=1)
        if with_range:
            figures[1:] = block.min(axis=1), block.max(axis=1)
        for name, mean, low, high in zip(names[own], *figures.tolist(), strict=True):
            found[name] = ColumnTally(
                "number", rows, _finite(mean, name), [], _NO_COUNTS, low=low, high=high
            )
    return found


def distinct_cells(*codes: Array) -> Array:
    """Return the distinct rows of these columns, in order."""
    shape = [int(own.max(initial=0)) + 1 for own in codes]
    keys = np.sort(np.ravel_multi_index(codes, shape))
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.column_stack(np.unravel_index(keys, shape)).astype(np.int32)


def _added(parts: Sequence[Totals]) -> Totals:
    columns, moved = {}, {}
    for name in parts[0].columns:
        columns[name], moved[name] = _added_column(name, [part.columns[name] for part in parts])
    cells = {}
    for pair in parts[0].cells:
        if all(columns[name].texts for name in pair):
            sides = (
                np.concatenate([moved[name][k][p.cells[pair][:, j]] for k, p in enumerate(parts)])
                for j, name in enumerate(pair)
            )
            cells[pair] = distinct_cells(*sides)
    return Totals(sum(part.rows for part in parts), columns, cells)


def _added_column(name: str, parts: list[ColumnTally]) -> tuple[ColumnTally, list[Array]]:
    """Return the sum, and where each part's texts are in it."""
    filled = [part for part in parts if part.present]
    # A part without values does not show the column's kind.
    kind = (filled or [part for part in parts if part.kind == "text"] or parts)[0].kind
    if others := [part.kind for part in filled if part.kind != kind]:
        raise ValueError(
            f"Column {name!r} has the kind {kind!r} in one part of X and {others[0]!r} in another. "
            f"Give it one type, or list it in the encoder's {argument('text')}."
        )
    present, mean = 0, 0.0
    for part in filled:
        present += part.present
        mean += (part.mean - mean) * (part.present / present)
    if kind != "text" and present:
        low, high = min(part.low for part in filled), max(part.high for part in filled)
        style = {key: value for part in filled for key, value in (part.style or {}).items()}
        total = filled[0]._replace(present=present, mean=_finite(mean, name))
        seen = {
            label: Distribution.merged([part.distributions[label] for part in filled], name)
            for label in total.distributions
        }
        return total._replace(low=low, high=high, style=style, distributions=seen), []
    positions, texts = numbered(list(itertools.chain.from_iterable(part.texts for part in parts)))
    counts = summed(positions, np.concatenate([part.counts for part in parts]))
    declared, by_file = any(p.declared for p in parts), [part.are_codes for part in parts]
    are_codes = None if None in by_file else any(by_file)
    ends = np.cumsum([len(part.texts) for part in parts])
    total = ColumnTally(kind, present, 0.0, texts, counts, declared, are_codes)
    return total, np.split(positions, ends[:-1])


def _finite(mean: float, name: str) -> float:
    if not math.isfinite(mean):
        raise ValueError(f"The values of column {name!r} overflow; rescale them.")
    return mean
