"""What a fit has learnt of each column that it reads, and how that makes values of its cells."""

import dataclasses
import functools
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np

from fastfit._common.declared import FINITE
from fastfit._common.types import Array
from fastfit._table.cells import Cells
from fastfit._table.codes import ABSENT, UNSEEN
from fastfit._table.columns.notation import Style
from fastfit._table.spelling import Level, LevelIndex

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
    mean: Annotated[float, FINITE] | None = None  # Of a column that has no fill.

    suffix: ClassVar[str] = ""

    @property
    def label(self) -> str:
        return self.name

    @property
    def key(self) -> Any:
        return self.name

    @functools.cached_property
    def style(self) -> Style:
        own = {"symbol": self.symbol, "decimal": self.decimal, "day_first": self.day_first}
        return {key: value for key, value in own.items() if value is not None}

    @property
    def reference(self) -> Array:
        """The value of the row that contributions are measured from."""
        return np.full(1, self.fill or self.mean or 0.0)

    def read(self, cells: Cells) -> Array:
        return cells.filled_numbers(self.name, self.kind, self.fill, self.style)


@dataclasses.dataclass(frozen=True, eq=False)
class Clock(NumberColumn):
    """A column of dates, as the microseconds since 1970 that a time zone's clock shows.

    Days would round the last moment of an hour up to the next.
    """

    time_zone: str | None = None

    @classmethod
    def of(cls, dates: NumberColumn, time_zone: str | None) -> "Clock":
        fill = (dates.fill or 0.0) * 86_400e6
        return cls(dates.name, "date", fill, day_first=dates.day_first, time_zone=time_zone)

    @property
    def key(self) -> Any:
        return self.name, self.time_zone

    def read(self, cells: Cells) -> Array:
        """Leave missing values as NaN. The date column itself reports them."""
        return cells.numbers(self.name, "clock", {**self.style, "time_zone": self.time_zone})[0]


@dataclasses.dataclass(frozen=True, eq=False)
class LevelColumn:
    """A categorical column. A row gets its level's position, or -1. The rare pool comes last."""

    name: str
    kind: Literal["text"]
    levels: list[Level]
    rare: list[Level] = dataclasses.field(default_factory=list)
    new_is_rare: bool = False
    ignores_case: bool = False
    verbatim: bool = False  # No text, such as NA, was counted as missing.
    is_tidied: bool = dataclasses.field(default=True, metadata=FROM_RULES)

    @property
    def label(self) -> str:
        return self.name

    @property
    def key(self) -> Any:
        return self.name

    @property
    def size(self) -> int:
        return len(self.levels) + bool(self.rare)

    @functools.cached_property
    def index(self) -> LevelIndex:
        return LevelIndex(self.levels + self.rare, self.ignores_case, self.is_tidied)

    @property
    def takes_texts_as_missing(self) -> bool:
        """Tell whether text such as NA means missing, because it may have in the fit."""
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
        """Return each row's position in `levels + rare`, as `Cells.positions` does."""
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
