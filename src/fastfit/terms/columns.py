"""What a fit has learnt of each column that it reads, and how that makes values of its cells."""

import dataclasses
import functools
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from fastfit._common.declared import FINITE
from fastfit._common.types import Array
from fastfit._table.cells import Cells
from fastfit._table.codes import ABSENT, UNSEEN
from fastfit._table.columns.notation import Style
from fastfit._table.spelling import Level, LevelIndex
from fastfit.terms.functions import Function

# Marks the fields that the rules give, and that a stored column therefore lacks.
FROM_RULES = {"is_stored": False}


@dataclasses.dataclass(frozen=True, eq=False)
class NumberColumn:
    name: str
    kind: Literal["number", "date", "duration"] = "number"  # The last two are read as days.
    fill: Annotated[float, FINITE] | None = None  # With none, a missing value is refused.
    symbol: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    origin: Annotated[float, FINITE] = 0.0  # It is subtracted inside interactions.
    function: Function | None = dataclasses.field(default=None, metadata=FROM_RULES)

    @property
    def label(self) -> str:
        return self.function.label if self.function else self.name

    @functools.cached_property
    def style(self) -> Style:
        own = {"symbol": self.symbol, "decimal": self.decimal, "day_first": self.day_first}
        return {key: value for key, value in own.items() if value is not None}

    @property
    def reference(self) -> Array:
        """The value of the row that contributions are measured from."""
        if self.fill is None:
            return np.zeros(1)
        return self.feature(np.full(1, self.fill))

    def feature(self, values: Array) -> Array:
        """Return what stands for these values in a term, or NaN for one that cannot."""
        return self.function.of_values(values) if self.function else values

    def read(self, cells: Cells) -> Array:
        values = cells.filled_numbers(self.name, self.kind, self.fill, self.style)
        return self.through_function(values, cells) if self.function else values

    def through_function(self, values: Array, cells: Cells) -> Array:
        if self.function is None:
            return values
        found = self.function.of_values(values)
        if (outside := np.isnan(found) & np.isfinite(values)).any():
            value = f"this is {values[outside][0]:g}"
            if self.fill is not None and (filled := outside & (values == self.fill)).any():
                # A gap is at fault only through the cells that made the mean, so those come first.
                if (own := outside & ~filled).any():
                    outside, value = own, f"this is {values[own][0]:g}"
                else:
                    value += ", the column's training mean, which also fills its gaps"
            problem = f"needs a {self.function.domain} value, but {value}."
            cells.refuse(self.name, outside, f"{self.label} {problem}")
        return found


@dataclasses.dataclass(frozen=True, eq=False)
class LevelColumn:
    """A row's value is its level's position, with the pool of the rare ones last, or else -1."""

    name: str
    kind: Literal["text"]
    levels: list[Level]
    rare: list[Level] = dataclasses.field(default_factory=list)
    new_is_rare: bool = False
    ignores_case: bool = False
    verbatim: bool = False  # No text, such as NA, was counted as missing.
    is_tidied: bool = dataclasses.field(default=True, metadata=FROM_RULES)

    @property
    def size(self) -> int:
        return len(self.levels) + bool(self.rare)

    @functools.cached_property
    def index(self) -> LevelIndex:
        return LevelIndex(self.levels + self.rare, self.ignores_case, self.is_tidied)

    @property
    def takes_texts_as_missing(self) -> bool:
        """Where the fit may have counted NA among the missing, it goes on belonging there."""
        return self.index.missing >= 0 and not self.verbatim

    @property
    def reference(self) -> Array:
        """The commonest level comes first, or the one that was chosen as the reference."""
        return np.zeros(1, np.int32)

    def shown_levels(self, positions: slice = slice(None)) -> list[str]:
        shown = ["(missing)" if level is None else level for level in self.levels[positions]]
        return shown + ["(rare)"] * (len(shown) < len(range(self.size)[positions]))

    def level_names(self, positions: slice = slice(None)) -> list[str]:
        prefix = f"{self.name}="
        return [prefix + level for level in self.shown_levels(positions)]

    def level_name(self, position: int) -> str:
        return self.level_names(slice(position, position + 1))[0]

    def positions(self, cells: Cells) -> Array:
        """Return each row's position among the levels and then the rare ones, as `cells` do."""
        return cells.positions(self.name, self.index, not self.takes_texts_as_missing)

    def read(self, cells: Cells) -> Array:
        codes, missing = self.positions(cells), self.index.missing
        if codes.min(initial=0) < 0:
            absent, unseen = codes == ABSENT, codes == UNSEEN
            if absent.any():
                cells.report_missing(self.name, absent, "unseen" if missing < 0 else "filled")
                codes = np.where(absent, missing, codes)
            if unseen.any():
                cells.report_unseen([self.name], unseen)
            if self.new_is_rare:
                codes = np.where(codes < 0, len(self.levels), codes)
        return np.minimum(codes, len(self.levels)) if self.rare else codes

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "index"}


Column: TypeAlias = NumberColumn | LevelColumn
