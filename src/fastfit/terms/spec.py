"""The terms of a model and what they have learnt, which make features of any later table."""

import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.text_table import distinct_names
from fastfit._common.types import Array, ArrayLike, Floats, Part
from fastfit._table.cells import Cells
from fastfit._table.columns.counts import Counts
from fastfit._table.frame import Frame, frame_names, is_records
from fastfit._validation.features import Features, as_table, check_features, check_not_empty
from fastfit._validation.frames import (
    column_labels,
    contiguous_parts,
    is_arrow,
    is_pandas,
    is_polars,
)
from fastfit.terms.columns import Clock, Column, LevelColumn, NumberColumn
from fastfit.terms.functions import Derived, DerivedLevels, GapFlag, Values
from fastfit.terms.layout import Layout
from fastfit.terms.records import record_reader
from fastfit.terms.rules import AS_IS, Names, Rules
from fastfit.terms.term import CellTerm, LevelTerm, NumberRun, NumberTerm, Term

# The pairs of an additive model take some 2 KB a row while they are scored. A part takes 100 MB.
_MANY_DERIVED, _MOST_DERIVED_VALUES = 32, 8_000_000
_Sized = TypeVar("_Sized", bound=Term | NumberRun)


class ModelSpec:
    """A fitted encoding. It is immutable, and the functions in its rules are already learnt.

    `pairs` has the levels that the categories of each interaction had together.
    """

    is_encoded = True  # Otherwise the features are the columns of X themselves.

    def __init__(
        self, columns: Sequence[Column | NumberRun], rules: Rules, pairs: Mapping[Names, Array]
    ) -> None:
        self.joined_columns, self.rules, self.pairs = columns, rules, pairs
        self.size = sum(term.size for term in self.joined_terms)

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelSpec, (self.columns, self.rules, self.pairs)

    @functools.cached_property
    def columns(self) -> Sequence[Column]:
        lists = (
            own.columns if isinstance(own, NumberRun) else [own] for own in self.joined_columns
        )
        return [column for own in lists for column in own]

    @functools.cached_property
    def terms(self) -> list[Term]:
        """Those of each column, and then those of each interaction."""
        lists = (
            map(NumberTerm, own.columns) if isinstance(own, NumberRun) else [own]
            for own in self.joined_terms
        )
        return [term for own in lists for term in own]

    @functools.cached_property
    def joined_terms(self) -> list[Term | NumberRun]:
        """Like `terms`, but each run of plain numeric columns stays one `NumberRun`."""
        return Layout(self.joined_columns, self.rules, self.pairs).terms()

    @functools.cached_property
    def derived(self) -> list[Derived]:
        """What functions make of the columns, each after any that it is made of."""
        terms = (own for own in self.joined_terms if isinstance(own, Term))
        variables = (own for term in terms for own in term.columns if isinstance(own, Derived))
        found = (own for variable in variables for own in variable.steps)
        return list(dict.fromkeys(found))

    @functools.cached_property
    def clocks(self) -> list[Clock]:
        return [
            *{v.source.key: v.source for v in self.derived if isinstance(v.source, Clock)}.values()
        ]

    @functools.cached_property
    def flagged(self) -> set[str]:
        """The numeric columns that have a missing-value indicator."""
        return {own.name for own in self.derived if isinstance(own, GapFlag)}

    @functools.cached_property
    def inputs(self) -> list[str]:
        lists = (
            own.names if isinstance(own, NumberRun) else [own.name] for own in self.joined_columns
        )
        return list(itertools.chain.from_iterable(lists))

    @functools.cached_property
    def numbers(self) -> list[NumberColumn]:
        return [column for column in self.columns if isinstance(column, NumberColumn)]

    @functools.cached_property
    def categories(self) -> list[LevelColumn]:
        return [column for column in self.joined_columns if isinstance(column, LevelColumn)]

    @property
    def origins(self) -> dict[str, float]:
        numbers = (own for own in self.joined_columns if isinstance(own, NumberColumn))
        return {column.name: column.origin for column in numbers if column.origin}

    @functools.cached_property
    def labels(self) -> Sequence[Any] | None:
        """The features' names. Those of X's own columns may be any of pandas' labels, or None."""
        return FeatureNames(self.joined_terms, self.size)

    @property
    def has_names(self) -> bool:
        """Tell whether a file's columns can be found by name, and not only by position."""
        return self.is_encoded or (
            self.labels is not None and all(isinstance(label, str) for label in self.labels)
        )

    @property
    def feature_names(self) -> Sequence[Any]:
        """The labels, or else x0, x1 and so on."""
        return [f"x{j}" for j in range(self.size)] if self.labels is None else self.labels

    def runs(self) -> Iterator[tuple[Term, slice]]:
        """Give each term that has features, with their positions."""
        return with_positions(self.terms)

    def level_runs(self) -> Iterator[tuple[Term, slice]]:
        """Give those that have categories."""
        runs = with_positions(self.joined_terms)
        return ((term, run) for term, run in runs if isinstance(term, LevelTerm | CellTerm))

    def factor_columns(self) -> list[tuple[int, int, bool]]:
        """Return where each factor's features begin and end, and whether they are all 0 or 1."""
        return [(run.start, run.stop, not t.numbers) for t, run in self.level_runs()]

    def flag_columns(self) -> list[tuple[int, int, bool]]:
        """Return the same for the flags of missing numbers, each as a factor of one level."""
        return [
            (run.start, run.stop, True)
            for term, run in with_positions(self.joined_terms if self.flagged else [])
            if isinstance(term, Term) and all(isinstance(own, GapFlag) for own in term.columns)
        ]

    def term_features(self) -> dict[str, Array]:
        """Return the positions of each column's own features, and then of each interaction's."""
        runs: dict[str, list[Array]] = {}
        for term, run in self.runs():
            runs.setdefault(term.name, []).append(np.arange(run.start, run.stop))
        return {name: np.concatenate(own) for name, own in runs.items()}

    @functools.cached_property
    def signs(self) -> Array | None:
        """The sign that each coefficient must have, or 0. It is None if none must have one."""
        signs = [own.sign if isinstance(own, Term) else 0 for own in self.joined_terms]
        return np.repeat(signs, [own.size for own in self.joined_terms]) if any(signs) else None

    @functools.cached_property
    def quadratic_penalties(self) -> list[tuple[slice, Floats]]:
        """For some runs w of the coefficients, the Q of wᵀQw/2. A fit adds it to the mean loss."""
        return [
            (run, own.quadratic_penalty)
            for own, run in with_positions(self.joined_terms)
            if isinstance(own, Term) and own.quadratic_penalty is not None
        ]

    def feature_name(self, feature: int) -> str:
        """Return one name for a message, without making the others."""
        runs = with_positions(self.joined_terms)
        term, run = next((term, run) for term, run in runs if feature < run.stop)
        return term.feature_name(feature - run.start)

    def has_features_of(self, other: "ModelSpec") -> bool:
        """Tell whether the features and their order are the same, without making their names."""

        def outline(spec: ModelSpec) -> list[Any]:
            terms = [(term.name, term.size) for term in spec.terms]
            levels = [column.levels for column in spec.categories]
            return [terms, spec.rules.functions, spec.origins, levels]

        pairs = zip(self.pairs.values(), other.pairs.values(), strict=False)
        return outline(self) == outline(other) and all(itertools.starmap(np.array_equal, pairs))

    def cells(
        self,
        X: ArrayLike,
        closed: Collection[str] = (),
        keeps_infinity: bool = False,
        counts: Counts | None = None,
    ) -> Cells:
        """View a frame or a list of dicts."""
        if self.rules.computed:
            X = self.rules.computed.added_to(X)
        if not is_records(X):
            if names := self.rules.array_columns:
                X = as_table(X, names)
            width = len(frame_names(X))
            check_not_empty(len(X), width)
        frame = Frame(X, self.inputs)
        return Cells(
            frame, counts, cleans=self.rules.cleans, closed=closed, keeps_infinity=keeps_infinity
        )

    def read(self, cells: Cells, known: Values | None = None) -> dict[Any, Array]:
        """Return each variable's values. A fit has just found those that are `known`."""
        known = known or {}
        values: dict[Any, Array] = {}
        for own in (*self.joined_columns, *self.clocks):
            if isinstance(own, NumberRun):
                values.update(zip(own.names, own.read(cells, known), strict=True))
            else:
                values[own.key] = known[own.key] if own.key in known else own.read(cells)
        if not self.derived:
            return values
        needed = (own for own in self.derived if isinstance(own, GapFlag | DerivedLevels))
        columns = {own.name: own.column for own in needed}.values()
        gaps: dict[str, Array | None] = {}
        for column in columns:
            if column.name in known:  # It was not read above, so the cells have no mask of it.
                gaps[column.name] = cells.numbers(column.name, column.kind, column.style)[1]
            elif column.name in cells.filled:
                gaps[column.name] = np.asarray(cells.filled[column.name])
        return self.with_derived(values, gaps, cells)

    def with_derived(
        self, values: Values, gaps: Mapping[str, Array | None], cells: Cells | None = None
    ) -> dict[Any, Array]:
        """Add those that are not among the values. Report bad values and levels to any `cells`."""
        values = dict(values)
        for own in (own for own in self.derived if own.key not in values):
            source, missing = values[own.source.key], gaps.get(own.name)
            found = values[own.key] = own.of(source, missing)
            if cells is None:
                continue
            own.check(source, found, cells)
            if isinstance(own, DerivedLevels) and own.is_of_column and found.min(initial=0) < 0:
                unseen = found < 0
                if missing is not None and own.name in self.flagged:
                    unseen &= ~missing
                if unseen.any():
                    cells.report_unseen([own.name], unseen)
        return values

    def encode(self, cells: Cells, known: Values | None = None) -> Features:
        values = self.read(cells, known)
        data: list[Part] = []
        for term in self.joined_terms:
            if isinstance(term, NumberRun):
                data += map(values.__getitem__, term.names)
            else:  # One with no features may still meet an unseen pair.
                data += [term.encode(values, cells)] * bool(term.size)
        return Features(data, cells.rows, self.size, self.labels, self if self.is_encoded else None)

    def features(self, X: ArrayLike, strict: bool = False) -> Features:
        """Encode a table. Any other X must already hold the features, in order.

        With `strict`, as in the later rows of a fit, an unseen level is rare or else an error.
        """
        if type(X) is dict:
            raise TypeError("X is a dict. Pass one record as [record], or columns as a frame.")
        if not self.reads(X):
            return check_features(X, self.labels, self.size)
        cells = self.cells(X, self._without_pool if strict else ())
        features = self.encode(cells)
        self.warn_of_unseen(cells.unseen)
        return features

    def reads(self, X: ArrayLike) -> bool:
        """Tell whether X is read cell by cell, and not as a matrix."""
        if self.rules.array_columns:
            return not isinstance(X, Features)
        return is_records(X) or column_labels(X) is not None

    def parts(self, X: ArrayLike) -> list[ArrayLike]:
        """Cut X where that spares memory. Most stay whole, so that levels are warned of once."""
        if len(self.derived) < _MANY_DERIVED or not (
            type(X) is np.ndarray or is_pandas(X) or is_polars(X) or is_arrow(X)
        ):
            return [X]
        rows: Any = getattr(X, "iloc", X)
        step = max(_MOST_DERIVED_VALUES // len(self.derived), 4096)
        return (
            [rows[k : k + step] for k in range(0, len(X), step)] if X.shape[:1] > (step,) else [X]
        )

    def warn_of_unseen(self, names: Collection[str]) -> None:
        """Say what became of the unseen levels of these columns and interactions."""
        if not names:
            return
        outcomes = [
            f"{outcome}, in {list_some(own)}"
            for pools, outcome in ((False, "get zeros"), (True, "count as rare"))
            if (own := [name for name in names if (name not in self._without_pool) == pools])
        ]
        if outcomes:
            warn(f"Levels not seen in fit {', and '.join(outcomes)}.", UserWarning)

    @functools.cached_property
    def record_reader(self) -> core.RecordReader | None:
        """It does what `encode` does, for dicts of numbers and levels that need no message."""
        if any(column.kind != "number" for column in self.numbers):
            return None
        return record_reader(self.terms, self.size, self.flagged)

    @functools.cached_property
    def _without_pool(self) -> set[str]:
        """The columns and interactions that have no feature for an unseen level."""
        pooled = {column.name for column in self.categories if column.new_is_rare}
        names = {term.name for term in self.joined_terms if isinstance(term, Term)}
        return names.union(map(":".join, self.pairs)) - pooled


class MatrixSpec(ModelSpec):
    """Each column of X is a feature. There may be millions, so terms are made only at need."""

    is_encoded, rules = False, AS_IS

    def __init__(self, labels: Sequence[Any] | None, size: int) -> None:
        self.labels, self.size, self.pairs = labels, size, {}

    def __reduce__(self) -> tuple[Any, ...]:
        return MatrixSpec, (self.labels, self.size)

    @functools.cached_property
    def joined_columns(self) -> Sequence[Column | NumberRun]:  # type: ignore[override]
        return [NumberRun(list(map(str, self.feature_names)), [None] * self.size)]

    @functools.cached_property
    def record_reader(self) -> core.RecordReader | None:
        return None if self.labels is None else super().record_reader

    def feature_name(self, feature: int) -> str:
        return f"x{feature}" if self.labels is None else str(self.labels[feature])

    def reads(self, X: ArrayLike) -> bool:
        if is_records(X) and self.labels is None:
            raise TypeError(
                "X is a list of dicts, but the model has no names for its features. Fit it to a "
                "frame, or pass rows of numbers."
            )
        return is_records(X)

    def parts(self, X: ArrayLike) -> list[ArrayLike]:
        return contiguous_parts(X, self.labels)


def with_positions(terms: Sequence[_Sized]) -> Iterator[tuple[_Sized, slice]]:
    """Give each that has features, with their positions."""
    pairs = zip(terms, itertools.accumulate(term.size for term in terms), strict=True)
    return ((term, slice(end - term.size, end)) for term, end in pairs if term.size)


class FeatureNames(Sequence[str]):
    """A list that is made when it is first read, since a million names take a second."""

    def __init__(self, terms: list[Term | NumberRun], size: int) -> None:
        self._terms, self._size = terms, size

    @functools.cached_property
    def _list(self) -> list[str]:
        return distinct_names([name for term in self._terms for name in term.feature_names()])

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, position: Any) -> Any:
        return self._list[position]

    def __iter__(self) -> Iterator[str]:
        return iter(self._list)

    def __repr__(self) -> str:
        return repr(self._list)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, FeatureNames):
            return other is self or other._list == self._list
        return self._list == other

    __hash__ = None  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._list,)
