"""Learns a table's `ModelSpec` from the totals of its columns."""

import contextlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from fastfit._common.arguments import argument, subject, with_flag
from fastfit._common.messages import list_some
from fastfit._common.types import Array, ArrayLike
from fastfit._table.cells import Cells
from fastfit._table.codes import ABSENT, Coded, find_texts, summed
from fastfit._table.frame import Frame, frame_names
from fastfit._table.spelling import (
    Level,
    LevelIndex,
    commonest_first,
    matching,
    merge_spellings,
)
from fastfit._validation.features import Features
from fastfit._validation.saved_index import saved_indexes_of_frame
from fastfit.terms.column_warnings import (
    RESET_INDEXES,
    refuse_quantities,
    warn_of_ids,
    warn_of_levels,
    warn_of_numbers_as_text,
    warn_of_row_numbers,
    without_indexes,
)
from fastfit.terms.columns import Column, LevelColumn, NumberColumn
from fastfit.terms.functions import DerivedLevels
from fastfit.terms.origins import learn_origins
from fastfit.terms.row_sample import RowSample, is_sampled, sample_size, spread_rows
from fastfit.terms.rules import Names, Rules
from fastfit.terms.spec import ModelSpec
from fastfit.terms.tally import ColumnTally, Totals, distinct_cells, tally_cells, tally_numbers
from fastfit.terms.term import NumberRun, add_number

# A number, a date or a mark of a missing one is among these, and most words and codes are not.
_MAY_BE_READ = (
    r"(?!\0)(?:[\W\d]|[A-Z]{1,2}\$)[^\0]*|(?i:true|false|inf|infinity|p[\dt][\d.dthms]+|nan|na|n/a|null"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d[^\0]*)"
)


def fit_features(X: ArrayLike, rules: Rules) -> Features:
    """Learn and encode a frame, finding each column's codes once."""
    cells, totals, coded = read_frame(X, rules)
    totals = _with_text_read(totals, rules, cells)
    spec, levels = learn_spec(totals, rules, verbatim=True)
    known = {name: coded.pop(name).by_row(own, last_use=True) for name, own in levels.items()}
    if not is_sampled(len(spec.inputs)):
        return spec.encode(cells, known)
    values = spec.read(cells, known)
    rows = spread_rows(cells.rows, sample_size(len(spec.inputs)))
    return spec.encode(cells, values)._replace(sample=RowSample.of(spec, values, cells, rows))


def read_frame(
    X: ArrayLike, rules: Rules, keeps_infinity: bool = False
) -> tuple[Cells, Totals, dict[str, Coded]]:
    """Return the cells, their totals, and the codes that were found on the way."""
    names = frame_names(X)
    indexes = set(saved_indexes_of_frame(X, names)).difference(rules.text)
    indexes = indexes if rules.main_terms is None else set()
    names = without_indexes(names, indexes, "X")
    rules.check_names(names)
    cells = Cells(frame := Frame(X, names), cleans=rules.cleans, keeps_infinity=keeps_infinity)
    kinds, declared = dict.fromkeys(names, "number"), set(rules.text)
    for name in [name for name in names if name not in frame.numbers and name not in declared]:
        kinds[name] = cells.kind(name)
        if frame.storage(name) != "text":
            declared.add(name)
    kinds.update(dict.fromkeys(rules.text, "text"))
    for name in RESET_INDEXES:
        if kinds.get(name) == "number" and rules.fills:
            warn_of_row_numbers(name, cells.numbers(name, "number")[0], "X")
    return cells, *tally_cells(cells, kinds, declared, rules)


def spec_of_frames(totals: Totals, rules: Rules, cells: Cells | None = None) -> ModelSpec:
    """Learn from what `read_frame` found. Any `cells` let an error name its row."""
    return learn_spec(_with_text_read(totals, rules, cells), rules, verbatim=True)[0]


def learn_spec(totals: Totals, rules: Rules, verbatim: bool) -> tuple[ModelSpec, dict[str, Array]]:
    """Return the spec and, by column, the level of each text of its tally.

    `verbatim` says that no text, such as NA, was counted as missing.
    """
    if rules.is_automatic:
        from fastfit.terms.automatic import with_automatic_terms

        rules, totals = with_automatic_terms(rules, totals)
    columns: list[Column | NumberRun] = []
    levels, origins = {}, _origins(totals, rules)
    special = rules.special
    for name, tally in totals.columns.items():
        if rules.cleans and not tally.present:
            continue
        if tally.kind == "text":
            kept, rare, levels[name] = _learn_levels(name, tally, rules)
            has_gaps = verbatim and tally.present < totals.rows
            flags = bool(rare), rules.ignores_case(name), has_gaps, rules.cleans
            columns.append(LevelColumn(name, "text", kept, rare, *flags))
        elif tally.kind == "number" and not tally.style and name not in special:
            add_number(columns, name, tally.mean if rules.cleans else None)
        else:
            learnt: Any = (
                {"fill" if rules.fills else "mean": tally.mean, **(tally.style or {})}
                if rules.cleans
                else {}
            )
            learnt |= {"kind": tally.kind, "origin": float(origins.get(name, 0.0))}
            columns.append(NumberColumn(name, **learnt))
    _check_kinds(rules, {own.name for own in columns if not isinstance(own, NumberRun)}, levels)
    cells = {names: _seen_cells(names, totals, levels) for names in rules.crossed_levels(levels)}
    spec = ModelSpec(columns, _with_learnt_functions(rules, columns, totals), cells)
    if not spec.size:
        why = " A column of one level gives no feature, as that is its reference." * bool(levels)
        raise ValueError(f"The table has no column with values to use as a feature.{why}")
    return spec, levels


def _with_learnt_functions(
    rules: Rules, columns: list[Column | NumberRun], totals: Totals
) -> Rules:
    if not rules.functions:
        return rules
    from fastfit.terms.elementwise import missing

    numbers = {own.name: own for own in columns if isinstance(own, NumberColumn)}
    functions = list(rules.functions)
    for k, function in enumerate(rules.functions):
        name, tally = function.column, totals.columns[function.column]
        # Of the parts of a date, those that an additive model chose have all their levels already.
        if function.learns and not getattr(function, "seen", ()):
            if len((seen := tally.distributions[function.label]).values) < 2:
                raise ValueError(
                    f"{function.label} is constant in the training data. Leave it out."
                )
            functions[k] = function = function.learnt(seen)
        # A mean has no weekday and belongs in no bin, so such a cell gets a feature of its own.
        has_levels = isinstance(function.variables(numbers[name])[0], DerivedLevels)
        if has_levels and tally.present < totals.rows and missing(name) not in functions:
            functions.append(missing(name))
    return rules._replace(functions=functions)


def _origins(totals: Totals, rules: Rules) -> dict[str, Array]:
    if not rules.interactions:
        return {}
    present = {name: tally for name, tally in totals.columns.items() if tally.present}
    extents = {name: (t.low, t.high) for name, t in present.items() if t.kind != "text"}
    return learn_origins(rules, extents, extents.get, len(extents) < len(present))


def _check_kinds(rules: Rules, names: set[str], categories: Collection[str]) -> None:
    if numbers := [name for name in rules.reference if name not in categories]:
        raise ValueError(
            f"{subject('reference')} must name categorical columns, but has {list_some(numbers)}. "
            f"To treat its numbers as levels, list the column in {argument('text')}."
        )
    if others := [
        name for name in sorted(rules.derived) if name in categories or name not in names
    ]:
        raise ValueError(f"terms need numeric columns with values, but {others[0]!r} is not one.")
    if empty := [name for crossed in rules.crossed for name in crossed if name not in names]:
        raise ValueError(
            f"{subject('interactions')} must use columns with values, but {empty[0]!r} has none."
        )


def _with_text_read(totals: Totals, rules: Rules, cells: Cells | None) -> Totals:
    """Read text that holds numbers, dates or durations."""
    if not totals.rows:
        raise ValueError("X is empty: found 0 sample(s) while a minimum of 1 is required.")
    if not rules.cleans:
        return totals
    columns = dict(totals.columns)
    for name, tally in totals.columns.items():
        if tally.kind != "text" or tally.declared or not tally.present:
            continue
        if 2 * tally.counts[matching(_MAY_BE_READ, tally.texts)].sum() <= tally.present:
            continue
        distinct = Cells.of_texts(name, tally.texts)
        if (kind := distinct.parsed_kind(name, tally.counts)) != "text":
            source, weights = (distinct, tally.counts) if cells is None else (cells, None)
            columns[name] = tally_numbers(source, name, kind, rules, weights=weights)
    return totals._replace(columns=columns)


def too_many_levels(name: str, texts: list[Level], most: int) -> ValueError:
    return ValueError(
        f"Column {name!r} is text with more than {most} levels, such as "
        f"{next(filter(None, texts), None)!r:.60}. Leave it out{with_flag('drop')}, or raise "
        f"{argument('max_levels')}. {argument('max_levels', None)} lifts the limit, and "
        f"{argument('min_frequency')} pools the rare levels."
    )


def _learn_levels(
    name: str, tally: ColumnTally, rules: Rules
) -> tuple[list[Level], list[Level], Array]:
    """Return the levels with a feature, the pooled ones, and each text's level or pool."""
    texts, counts = tally.texts, tally.counts
    leaders = np.arange(len(texts))
    if rules.cleans:
        leaders = merge_spellings(texts, counts, tally.are_codes, rules.ignores_case(name))
        counts = summed(leaders, counts, len(texts))
    kept = int(np.count_nonzero(counts >= rules.least_rows(int(counts.sum()))))
    found = int(np.count_nonzero(counts))
    if rules.max_levels is not None and kept + (kept < found) > rules.max_levels:
        raise too_many_levels(name, texts, rules.max_levels)
    order = commonest_first(texts, counts)[:found]
    if name in rules.level_orders:
        order = order[_in_order([texts[k] for k in order], rules.level_orders[name])]
    levels: list[Level] = np.fromiter(texts, object, len(texts))[order].tolist()
    if not tally.declared:
        refuse_quantities(name, levels, rules.cleans)
        if kept == found and not rules.is_automatic:  # That shrinks them away.
            warn_of_ids(name, found, tally.present, rules.cleans)
        if not rules.cleans:
            warn_of_numbers_as_text(name, levels)
    if rules.ignores_case(name):
        warn_of_levels(name, levels)
    if name in rules.reference:
        index = LevelIndex(levels, rules.ignores_case(name))
        k = _reference_position(name, index, kept, rules.reference[name])
        levels.insert(0, levels.pop(k))
        order[: k + 1] = np.roll(order[: k + 1], 1)
    ranks = np.empty(len(texts), np.int32)
    ranks[order] = np.minimum(np.arange(found), kept)
    return levels[:kept], levels[kept:], ranks[leaders]


def _in_order(levels: list[Level], declared: Sequence[Level]) -> list[int]:
    """Sort numbers by value, and words without regard to case, as R does."""
    places = {level: k for k, level in enumerate(declared)}
    keys: list[Any] = [
        (own is None, (own or "").casefold(), (own or "").swapcase()) for own in levels
    ]
    with contextlib.suppress(ValueError, TypeError):
        keys = list(map(float, levels))  # type: ignore[arg-type]
    return sorted(range(len(levels)), key=lambda k: (places.get(levels[k], len(places)), keys[k]))


def _reference_position(name: str, index: LevelIndex, kept: int, reference: Level) -> int:
    k = int(find_texts([reference], index, (), tidy=True)[0])
    k = index.missing if k == ABSENT else k
    if k < 0:
        raise ValueError(
            f"{subject('reference')} must be a level of column {name!r}, but {reference!r:.60} is "
            f"not among {list_some(index.levels, 8):.400}."
        )
    if k >= kept:
        raise ValueError(
            f"{subject('reference')} must be a level that {argument('min_frequency')} does not "
            f"pool, but {reference!r:.60} is rare in column {name!r}."
        )
    return k


def _seen_cells(names: Names, totals: Totals, levels: dict[str, Array]) -> Array:
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise ValueError(
            f"{subject('interactions')} must not pair the levels of {twice!r} with themselves."
        )
    sides = zip(names, totals.cells[names].T, strict=True)
    return distinct_cells(*(levels[name][positions] for name, positions in sides))
