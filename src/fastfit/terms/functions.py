"""Functions of a numeric column, written once for NumPy and for every export."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np

from fastfit._common.types import Array
from fastfit._table.cells import Cells
from fastfit.terms.arithmetic import Arithmetic, E, NumPy
from fastfit.terms.columns import LevelColumn, NumberColumn
from fastfit.terms.distribution import Distribution

if TYPE_CHECKING:
    from fastfit.terms.term import Term


@dataclasses.dataclass(frozen=True)
class Function:
    """A subclass's fields are its arguments, and model files store it by its name and those."""

    column: str

    name: ClassVar[str]
    domain: ClassVar[str] = "finite"  # What a value must be, for the message about one that is not.
    learns: ClassVar[bool] = False  # Whether a fit calls `tally` and `learnt`.
    replaces_column: ClassVar[bool] = True
    has_own_term: ClassVar[bool] = True  # Otherwise it is only for interactions.
    by_name: ClassVar[dict[str, type["Function"]]] = {}

    def __init_subclass__(cls) -> None:
        if not cls.__name__.startswith("_"):  # The others are only parts of a term.
            cls.name = vars(cls).get("name", cls.__name__.lower())
            Function.by_name.setdefault(cls.name, cls)

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        """Return the feature, which is null for a value outside the domain."""
        return x

    def of_values(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            return self.of(np.asarray(values, np.float64), NumPy())

    @property
    def label(self) -> str:
        return f"{self.name}({self.column})"

    @property
    def is_learnt(self) -> bool:
        """Tell whether it has all that it needs to make features."""
        return True

    def tally(self, values: Array, counts: Array | None, cells: Cells) -> Distribution:
        return Distribution.of(values, counts)

    def learnt(self, seen: Distribution) -> Self:
        """`seen` has two values or more."""
        return self

    def variables(self, column: NumberColumn) -> list["Variable"]:
        """Return what it makes of the column. Each is a term of its own."""
        return [Derived(column, self, self.label)]


class Plain(Function):
    """Keeps a column's own feature beside its functions. Users give the column's name."""

    @property
    def label(self) -> str:
        return self.column

    def variables(self, column: NumberColumn) -> list["Variable"]:
        return [column]


@dataclasses.dataclass(frozen=True, eq=False)
class Derived:
    """A number that a function makes of a column's filled values, or of another such number."""

    source: "NumberColumn | Derived"
    function: Function
    label: str  # Empty where another variable of the term names it.
    suffix: str = ""  # That tells its feature from the function's others.

    origin: ClassVar[float] = 0.0

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def key(self) -> Any:
        return self

    @property
    def column(self) -> NumberColumn:
        return self.source.column if isinstance(self.source, Derived) else self.source

    @property
    def steps(self) -> list["Derived"]:
        """The chain of derived variables that leads to this one, ending with itself."""
        return [*self.source.steps, self] if isinstance(self.source, Derived) else [self]

    def of(self, values: Array, gaps: Array | None) -> Array:
        """`values` are the source's, and `gaps` marks the rows where the column is missing."""
        return self.function.of_values(values)

    def check(self, values: Array, found: Array, cells: Cells) -> None:
        """Refuse a value outside the function's domain."""
        if self.function.domain == "finite":
            return
        if (outside := np.isnan(found) & np.isfinite(values)).any():
            value, fill = f"this is {values[outside][0]:g}", self.column.fill
            if fill is not None and (filled := outside & (values == fill)).any():
                # An imputed mean is bad only because of other cells, so report those first.
                if (own := outside & ~filled).any():
                    outside, value = own, f"this is {values[own][0]:g}"
                else:
                    value += ", the column's training mean, which is imputed for missing values"
            problem = f"needs a {self.function.domain} value, but {value}."
            cause = f"{self.label} needs a {self.function.domain} value."
            cells.refuse(self.name, outside, f"{self.label} {problem}", cause)

    def own_term(self) -> "Term | None":
        """Return its term, if that is not simply its value or its levels."""
        return None

    def in_products(self) -> list[list["Variable"]]:
        """Return what stands for it in an interaction: some products, each of which is a term."""
        return [[self]]


class GapFlag(Derived):
    """The missing-value indicator of a numeric column."""

    def of(self, values: Array, gaps: Array | None) -> Array:
        return np.zeros(len(values), np.uint8) if gaps is None else gaps.view(np.uint8)


@dataclasses.dataclass(frozen=True, eq=False)
class DerivedLevels(Derived):
    """The function gives whole numbers. A row's value is its level's position, or else -1."""

    levels: Mapping[int, str] = dataclasses.field(default_factory=dict)  # By rising number.

    @property
    def size(self) -> int:
        return len(self.levels)

    @property
    def is_of_column(self) -> bool:
        """A missing cell then has no level. Otherwise its filled value has one."""
        return not isinstance(self.source, Derived)

    def level_names(self) -> list[str]:
        return [f"{self.label}={level}" for level in self.levels.values()]

    def level_name(self, position: int) -> str:
        return self.level_names()[position]

    def of(self, values: Array, gaps: Array | None) -> Array:
        least, table = self._table
        with np.errstate(invalid="ignore"):
            places = self.function.of_values(values).astype(np.intp) - least
        codes = table.take(places, mode="clip")
        if gaps is not None and self.is_of_column:
            codes[gaps] = -1
        return codes

    def check(self, values: Array, found: Array, cells: Cells) -> None:
        if self.is_of_column and (infinite := np.isinf(values)).any():
            cells.refuse(self.name, infinite, "the value is infinite.")

    @functools.cached_property
    def _table(self) -> tuple[int, Array]:
        numbers = np.array([*self.levels])
        table = np.full(numbers[-1] - numbers[0] + 3, -1, np.int32)  # With -1 at both ends.
        table[numbers - numbers[0] + 1] = np.arange(self.size)
        return int(numbers[0]) - 1, table


# What a term reads: a column as it is, or a function of one.
Number: TypeAlias = NumberColumn | Derived
Levels: TypeAlias = LevelColumn | DerivedLevels
Variable: TypeAlias = NumberColumn | LevelColumn | Derived
Values: TypeAlias = Mapping[Any, Array]  # By each variable's `key`.
