"""The operations of an expression in SQL, as far as the dialects share them."""

import abc

from fastfit.export._expression import weights_of, weights_per_expression
from fastfit.export._formula import Category, Formula, Number


class Sql(abc.ABC):
    """Whatever an operation returns can be an operand as it is."""

    title: str
    most_weights: int  # In one expression.
    most_columns: int

    @abc.abstractmethod
    def constant(self, value: float) -> str:
        """Write a double that the engine reads back to the bit."""

    @abc.abstractmethod
    def look_up(self, text: str, values: dict[str, float], if_null: float) -> str: ...

    @abc.abstractmethod
    def _double(self, cells: str) -> str:
        """Read any type of number."""

    @abc.abstractmethod
    def _days(self, cells: str) -> str: ...

    @abc.abstractmethod
    def _tidied(self, text: str) -> str: ...

    def check(self, formula: Formula) -> None:
        """Refuse what the engine cannot take, or would take for something else."""
        for name, text in formula.texts():
            if "\0" in text:
                raise ValueError(f"Cannot write column {name!r} as SQL: {text!r:.60} has a NUL.")
        self.check_names(formula.input_names)
        if len(formula.columns) > self.most_columns:
            raise ValueError(
                f"The model has {len(formula.columns):,} columns, and {self.most_columns:,} is the "
                f"most for {self.title}. Export to Polars or ONNX."
            )
        if (weights := weights_per_expression(formula)) > self.most_weights:
            largest = max(formula.terms, key=weights_of).categories
            name = ":".join(column.name for column in largest)
            advice = f"Pool the levels of {name!r} by `min_frequency`" if name else "Drop columns"
            raise ValueError(
                f"An expression would hold {weights:,} weights, and {self.most_weights:,} is the "
                f"most for {self.title}. {advice}, or export to ONNX."
            )

    def check_names(self, names: list[str]) -> None:
        seen: dict[bytes, str] = {}
        for name in names:
            if not name or "\0" in name:
                raise ValueError(f"{self.title} cannot have a column named {name!r}. Rename it.")
            key = self._name_key(name)
            if key in seen:
                raise ValueError(
                    f"{self.title} takes the columns {seen[key]!r} and {name!r} for one. "
                    "Rename either."
                )
            seen[key] = name

    def identifier(self, name: str) -> str:
        return quoted(name, '"')

    def number(self, column: Number) -> str:
        cells = self.identifier(column.name)
        values = self._days(cells) if column.is_date else self._double(cells)
        if column.fill is None:
            return values
        # NaN equals itself in the engines that have it.
        return f"coalesce(nullif({values}, 'NaN'), {self.constant(column.fill)})"

    def text(self, column: Category) -> str:
        text = f"CAST({self.identifier(column.name)} AS TEXT)"
        return self._tidied(text) if column.is_tidied else text

    def digits(self, whole: str) -> str:
        return f"CAST(CAST({whole} AS BIGINT) AS TEXT)"

    def add(self, terms: list[str]) -> str:
        return "(" + "\n + ".join(terms) + ")"

    def multiply(self, factors: list[str]) -> str:
        return factors[0] if len(factors) == 1 else "(" + " * ".join(factors) + ")"

    def reciprocal(self, value: str) -> str:
        return f"(1 / {value})"

    def exp(self, value: str) -> str:
        return f"exp({value})"

    def if_zero(self, test: str, value: str) -> str:
        return f"CASE WHEN {test} = 0\nTHEN {value} END"

    def if_positive(self, value: str) -> str:
        return f"CASE WHEN {value} > 0 THEN {value} END"

    def _name_key(self, name: str) -> bytes:
        """Return what the engine compares of a name. Most ignore the case of ASCII letters."""
        return name.encode().lower()


def quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, mark * 2) + mark
