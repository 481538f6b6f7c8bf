"""Tells the core's reader of records what a spec's terms are."""

import functools
import math
from collections.abc import Collection, Sequence

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Floats
from fastfit.terms.columns import LevelColumn
from fastfit.terms.functions import Derived, DerivedLevels, Variable
from fastfit.terms.term import CellTerm, LevelTerm, Term

_NO_CELLS = np.empty(0, np.int64), np.empty(0, np.int32)


def record_reader(terms: Sequence[Term], size: int, flagged: Collection[str]) -> core.RecordReader:
    """Describe the terms. `flagged` has the columns whose missing cells have a feature."""
    reader, first = core.RecordReader(size), 0
    variables = dict.fromkeys(variable for term in terms for variable in term.columns)
    fields = {variable: j for j, variable in enumerate(variables)}
    for variable in fields:
        _add_field(reader, variable, variable.name in flagged)
    for term in terms:
        numbers = [fields[own] for own in term.numbers]
        levels = [fields[own] for own in term.categories]
        dropped = isinstance(term, LevelTerm) and term.drops_reference
        keys, features = (
            (term.keys, term.cell_features) if isinstance(term, CellTerm) else _NO_CELLS
        )
        reader.add_term(first, term.size, numbers, levels, dropped, keys, features, term.origins)
        first += term.size
    return reader


def _add_field(reader: core.RecordReader, variable: Variable, is_flagged: bool) -> None:
    """Give a missing cell NaN where it needs a message, which the general way then gives."""
    if isinstance(variable, LevelColumn):
        index, last = variable.index, variable.size - 1
        missing = min(index.missing, last) if index.missing >= 0 else math.nan
        reader.add_field(variable.name, index.exact, last, missing, None)
    elif isinstance(variable, Derived):
        has_levels = isinstance(variable, DerivedLevels)
        is_unseen = has_levels and not (is_flagged or isinstance(variable.source, Derived))
        last = variable.size - 1 if isinstance(variable, DerivedLevels) else 0
        function = functools.partial(_derived, variable)
        reader.add_field(variable.name, None, last, math.nan if is_unseen else math.inf, function)
    else:
        fill = math.nan if variable.fill is None else variable.fill
        reader.add_field(variable.name, None, 0, fill, None)


def _derived(variable: Derived, cells: Floats) -> Array:
    """Infinity stands for a missing cell."""
    if isinstance(variable.source, Derived):
        return variable.of(_derived(variable.source, cells), None)
    gaps = cells == math.inf
    cells[gaps] = variable.column.fill
    return variable.of(cells, gaps)
