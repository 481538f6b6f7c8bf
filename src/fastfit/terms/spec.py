"""What follows from a fitted encoder's state: its features, their names, and its look-ups."""

import functools
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.text_table import distinct_names
from fastfit._common.types import Array
from fastfit._table.cells import ABSENT, UNSEEN, Cells
from fastfit._table.spelling import LevelIndex
from fastfit._validation.features import Features
from fastfit.terms.term import CellTerm, LevelTerm, NumberTerm, Term, level_count, level_name


class Layout:
    """It is made at first need, and is kept out of pickles and files."""

    def __init__(
        self,
        columns: list[dict[str, Any]],
        interactions: Sequence[dict[str, Any]] = (),
        drop_reference: bool = False,
        has_intercept: bool = True,
        automatic: bool = False,
    ) -> None:
        self.columns, self.drop_reference, self._automatic = columns, drop_reference, automatic
        self._texts = {column["name"]: column for column in columns if column["kind"] == "text"}
        self.origins = {c["name"]: c["origin"] for c in columns if "origin" in c}
        # Without an intercept, all the levels of the first category take its place.
        first = [] if has_intercept else list(self._texts)[:1]
        self.with_reference = [n for n in self._texts if drop_reference and n not in first]
        self._interactions = interactions
        self._terms = [self._term([column["name"]]) for column in columns]
        self._terms += [self._term(pair["columns"], pair.get("cells")) for pair in interactions]
        self.size = sum(term.size for term in self._terms)
        self._indexes: dict[str, LevelIndex] = {}

    @property
    def inputs(self) -> list[str]:
        return [column["name"] for column in self.columns]

    @property
    def text_inputs(self) -> list[str]:
        return list(self._texts)

    def encode(self, cells: Cells, levels: dict[str, Array] | None = None) -> Features:
        """`levels` has each row's level for the columns where a fit has just found them."""
        inputs = dict(levels or {})
        for column in self.columns:
            name = column["name"]
            if column["kind"] != "text":
                inputs[name] = cells.filled_numbers(column)
            elif name not in inputs:
                inputs[name] = self._levels(cells, column)
        parts = [term.encode(inputs, cells) for term in self._terms]
        data = [part for part, term in zip(parts, self._terms, strict=True) if term.size]
        return Features(data, cells.rows, self.size, self.labels())

    @functools.cached_property
    def record_reader(self) -> core.RecordReader | None:
        """It does what `encode` does, for dicts whose cells need no message. It reads no times."""
        if any(column["kind"] in ("date", "duration") for column in self.columns):
            return None
        reader = core.RecordReader(self.size)
        for column in self.columns:
            if column["kind"] == "text":
                index, last = self.level_index(column["name"]), level_count(column) - 1
                missing = min(index.missing, last) if index.missing >= 0 else math.nan
                reader.add_field(column["name"], index.exact, last, missing)
            else:
                reader.add_field(column["name"], None, 0, column.get("fill", math.nan))
        fields, first = {name: j for j, name in enumerate(self.inputs)}, 0
        for term in self._terms:
            parts = term.parts()
            numbers, levels = ([fields[n] for n in own] for own in (parts.numbers, parts.levels))
            reader.add_term(first, numbers, levels, *parts[2:])
            first += term.size
        return reader

    def pools_new_levels(self, name: str) -> bool:
        return bool(self._texts.get(name, {}).get("new_is_rare"))

    @functools.cached_property
    def without_pool(self) -> set[str]:
        """The columns and interactions that have no feature for an unseen level."""
        return {name for name, _ in self.term_sizes() if not self.pools_new_levels(name)}

    def warn_of_unseen(self, names: Collection[str]) -> None:
        """Say what became of the unseen levels of these columns and interactions."""
        outcomes = [
            f"{outcome}, in {list_some(own)}"
            for pools, outcome in ((False, "get zeros"), (True, "count as rare"))
            if (own := [name for name in names if self.pools_new_levels(name) == pools])
        ]
        if outcomes:
            warn(f"Levels not seen in fit {', and '.join(outcomes)}.", UserWarning)

    def labels(self) -> "FeatureNames":
        return FeatureNames(self._terms, self.size)

    def term_sizes(self) -> list[tuple[str, int]]:
        """Return each column and each interaction, with the number of its features."""
        names = self.inputs + [":".join(pair["columns"]) for pair in self._interactions]
        return [(name, term.size) for name, term in zip(names, self._terms, strict=True)]

    def factor_columns(self) -> list[tuple[int, int, bool]]:
        """Return where each factor's features begin and end, and whether they are all 0 or 1."""
        factors, end = [], 0
        for term in self._terms:
            begin, end = end, end + term.size
            if term.size and not isinstance(term, NumberTerm):
                factors.append((begin, end, term.gives_indicators))
        return factors

    def name_of(self, feature: int) -> str:
        """Return one name for a message, without making the others."""
        for term in self._terms:
            if feature < term.size:
                break
            feature -= term.size
        return term.name(feature)

    def reference_name(self, name: str) -> str:
        return level_name(self._texts[name], 0)

    def has_features_of(self, other: "Layout") -> bool:
        """Tell whether the features and their order are the same, without making their names."""
        columns = zip(self.columns, other.columns, strict=False)
        pairs = zip(self._interactions, other._interactions, strict=False)
        return (
            self.term_sizes() == other.term_sizes()
            and self.origins == other.origins
            and all(a.get("levels") == b.get("levels") for a, b in columns)
            and all(np.array_equal(a.get("cells", ()), b.get("cells", ())) for a, b in pairs)
        )

    def _term(self, names: Sequence[str], cells: Array | None = None) -> Term:
        texts = [self._texts[name] for name in names if name in self._texts]
        numbers = [name for name in names if name not in self._texts]
        origins = [self.origins.get(name, 0.0) if len(names) > 1 else 0.0 for name in numbers]
        if not texts:
            return NumberTerm(names, origins)
        if cells is not None:
            return CellTerm(texts, cells, self.drop_reference)
        drops = names[0] in self.with_reference if len(names) == 1 else self.drop_reference
        return LevelTerm(texts[0], drops, names, origins)

    def level_index(self, name: str) -> LevelIndex:
        if name not in self._indexes:
            column = self._texts[name]
            levels = column["levels"] + column.get("rare", [])
            ignores_case = column.get("ignores_case", False)
            self._indexes[name] = LevelIndex(levels, ignores_case, not self._automatic)
        return self._indexes[name]

    def _levels(self, cells: Cells, column: dict[str, Any]) -> Array:
        name, index = column["name"], self.level_index(column["name"])
        # Where the fit may have counted NA among the missing, that is where it goes on belonging.
        codes = cells.positions(name, index, index.missing < 0 or bool(column.get("verbatim")))
        if codes.min(initial=0) < 0:
            absent, unseen = codes == ABSENT, codes == UNSEEN
            if absent.any():
                cells.report_missing(name, absent, "unseen" if index.missing < 0 else "filled")
                codes = np.where(absent, index.missing, codes)
            if unseen.any():
                cells.report_unseen([name], unseen)
            if self.pools_new_levels(name):
                codes = np.where(codes < 0, len(column["levels"]), codes)
        return np.minimum(codes, len(column["levels"])) if "rare" in column else codes


@functools.lru_cache(maxsize=32)
def layout_of_numbers(*names: str) -> Layout:
    return Layout([{"name": name, "kind": "number"} for name in names])


class FeatureNames(Sequence[str]):
    """A list that is made when it is first read, since a million names take a second."""

    def __init__(self, terms: list[Term], size: int) -> None:
        self._terms, self._size = terms, size

    @functools.cached_property
    def _list(self) -> list[str]:
        return distinct_names([name for term in self._terms for name in term.names()])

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
            return other._terms is self._terms or other._list == self._list
        return self._list == other

    __hash__ = None  # type: ignore[assignment]
