"""From the totals of a table to what a fitted encoder holds."""

from typing import Any, NamedTuple

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.types import Array
from fastfit._table.cells import ABSENT, Cells, find_texts, summed
from fastfit._table.spelling import (
    Level,
    LevelIndex,
    commonest_first,
    matching,
    merge_spellings,
)
from fastfit.terms.column_warnings import (
    refuse_quantities,
    warn_of_ids,
    warn_of_levels,
    warn_of_spoilt_numbers,
)
from fastfit.terms.options import Options
from fastfit.terms.origins import learn_origins
from fastfit.terms.tally import ColumnTally, Pair, Totals, distinct_pairs, tally_numbers

# A number, a date or a mark of a missing one is among these, and most words and codes are not.
_MAY_BE_READ = (
    r"(?!\0)(?:[\W\d]|[A-Z]{1,2}\$)[^\0]*|(?i:true|false|inf|infinity|p[\dt][\d.dthms]+|nan|na|n/a|null"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d[^\0]*)"
)


class Learnt(NamedTuple):
    columns: list[dict[str, Any]]
    interactions: list[dict[str, Any]]
    levels: dict[str, Array]  # By column, the level of each text of its tally.


def learn(totals: Totals, options: Options, verbatim: bool = True) -> Learnt:
    """`verbatim` says that no text, such as NA, was counted as missing."""
    columns, levels = [], {}
    origins = learn_origins(totals.columns, options.interactions, options.has_intercept)
    for name, tally in totals.columns.items():
        if not (tally.present or options.automatic):
            continue
        column: dict[str, Any] = {"name": name, "kind": tally.kind}
        if tally.kind == "text":
            column["levels"], rare, levels[name] = _learn_levels(name, tally, options)
            if rare:
                column |= {"rare": rare, "new_is_rare": True}
            if options.ignores_case(name):
                column["ignores_case"] = True
            if verbatim and tally.present < totals.rows:
                column["verbatim"] = True
        elif not options.automatic:
            column |= {"fill": tally.mean, **(tally.style or {})}
        if name in origins:
            column["origin"] = origins[name]
        columns.append(column)
    if numbers := [name for name in options.reference if name not in levels]:
        raise ValueError(
            f"reference must name columns of levels, but has {list_some(numbers)}. To take numbers "
            "as levels, list the column in `text`."
        )
    names = [column["name"] for column in columns]
    pairs = [_learn_interaction(pair, totals, names, levels) for pair in options.interactions]
    return Learnt(columns, pairs, levels)


def with_text_read(totals: Totals, cells: Cells | None = None) -> Totals:
    """Read text that holds numbers, dates or durations. `cells` let an error name its row."""
    columns = dict(totals.columns)
    for name, tally in totals.columns.items():
        if tally.kind != "text" or tally.declared or not tally.present:
            continue
        if 2 * tally.counts[matching(_MAY_BE_READ, tally.texts)].sum() <= tally.present:
            continue
        from fastfit._table.batch_cells import cells_of_texts

        distinct = cells_of_texts(name, tally.texts)
        if (kind := distinct.kind(name, tally.counts)) != "text":
            source, weights = (distinct, tally.counts) if cells is None else (cells, None)
            columns[name] = tally_numbers(source, name, kind, weights=weights)
    return totals._replace(columns=columns)


def too_many_levels(name: str, texts: list[Level], most: int) -> ValueError:
    return ValueError(
        f"Column {name!r} is text with more than {most} levels, such as "
        f"{next(filter(None, texts), None)!r:.60}. Leave it out, or raise `max_levels`. "
        "`max_levels=None` lifts the limit, and `min_frequency` pools the rare levels."
    )


def _learn_levels(
    name: str, tally: ColumnTally, options: Options
) -> tuple[list[Level], list[Level], Array]:
    """Return the levels with a feature, the pooled ones, and each text's level or pool."""
    texts, counts = tally.texts, tally.counts
    leaders = np.arange(len(texts))
    if not options.automatic:
        leaders = merge_spellings(texts, counts, tally.are_codes, options.ignores_case(name))
        counts = summed(leaders, counts, len(texts))
    rows, least = int(counts.sum()), options.min_frequency
    kept = int(np.count_nonzero(counts >= max(1, least * rows if least < 1 else least)))
    found = int(np.count_nonzero(counts))
    if options.max_levels is not None and kept + (kept < found) > options.max_levels:
        raise too_many_levels(name, texts, options.max_levels)
    order = commonest_first(texts, counts)[:found]
    levels: list[Level] = np.fromiter(texts, object, len(texts))[order].tolist()
    if not tally.declared:
        refuse_quantities(name, levels, options.automatic)
        if kept == found:
            warn_of_ids(name, found, tally.present, options.automatic)
        if options.automatic:
            warn_of_spoilt_numbers(name, levels)
    if not (options.automatic or name in options.text):
        warn_of_levels(name, levels)
    if name in options.reference:
        index = LevelIndex(levels, options.ignores_case(name))
        k = _reference_position(name, index, kept, options.reference[name])
        levels.insert(0, levels.pop(k))
        order[: k + 1] = np.roll(order[: k + 1], 1)
    ranks = np.empty(len(texts), np.int32)
    ranks[order] = np.minimum(np.arange(found), kept)
    return levels[:kept], levels[kept:], ranks[leaders]


def _reference_position(name: str, index: LevelIndex, kept: int, reference: Level) -> int:
    k = int(find_texts([reference], index, (), tidy=True)[0])
    k = index.missing if k == ABSENT else k
    if k < 0:
        raise ValueError(
            f"reference must be a level of column {name!r}, but {reference!r:.60} is not among "
            f"{list_some(index.levels, 8):.400}."
        )
    if k >= kept:
        raise ValueError(
            f"reference must be a level that `min_frequency` does not pool, but {reference!r:.60} "
            f"is rare in column {name!r}."
        )
    return k


def _learn_interaction(
    pair: Pair, totals: Totals, names: list[str], levels: dict[str, Array]
) -> dict[str, Any]:
    first, second = pair
    if empty := [name for name in pair if name not in names]:
        raise ValueError(f"interactions must be of columns with values, but {empty[0]!r} has none.")
    if first not in levels or second not in levels:
        return {"columns": list(pair)}
    if first == second:
        raise ValueError(f"interactions must not pair the levels of {first!r} with themselves.")
    seen = totals.cells[pair]
    cells = distinct_pairs(levels[first][seen[:, 0]], levels[second][seen[:, 1]])
    return {"columns": list(pair), "cells": cells}
