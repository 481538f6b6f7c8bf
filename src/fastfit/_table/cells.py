"""The one reader of cells: what they mean as numbers, days or levels, and which are refused."""

import functools
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array
from fastfit._table.codes import UNSEEN, Coded, by_value, find_texts
from fastfit._table.columns.counts import Counts
from fastfit._table.columns.notation import Style
from fastfit._table.frame import Frame
from fastfit._table.libraries import Dictionary
from fastfit._table.spelling import Level, LevelIndex
from fastfit._validation.arrays import to_numbers

if TYPE_CHECKING:  # Polars is imported only for a file, or for a column that must be parsed.
    from fastfit._table.columns.batch import Batch

_PARSED = ("date", "other")  # Each library has its own types and spellings of these.


class Cells:
    """Reads the columns of a frame, of records, or of a batch of a file, by these rules.

    - `cleans`: text is tidied, and text and dates are converted where numbers are asked for.
    - `strict`: missing cells and unseen levels are refused, or only "missing" or "levels".
      Otherwise they go in any `counts`.
    - `closed`: the columns and interactions whose levels are fixed, so that a new one is refused.
    - `check_finite`: without it, parsed NaN and infinity are left to the kernel, to save a pass.
    - `keeps_infinity`: a frame's infinite value is marked as missing, instead of refused.
    """

    def __init__(
        self,
        source: "Frame | Batch",
        counts: Counts | None = None,
        strict: bool | str = False,
        check_finite: bool = True,
        *,
        cleans: bool = True,
        closed: Collection[str] = (),
        keeps_infinity: bool = False,
    ) -> None:
        self.source, self.rows, self.counts = source, source.rows, counts
        self._cleans, self._strict, self._closed = cleans, strict, closed
        self._check_finite, self._keeps_infinity = check_finite, keeps_infinity
        self.styles: dict[str, Style] = {}  # Of the columns that were parsed.
        self.unseen: dict[str, None] = {}  # The names of those with a new level, in order.
        self.filled: dict[str, Any] = {}  # By column, the mask of the imputed values.

    @classmethod
    def of_texts(cls, name: str, texts: list[Level]) -> "Cells":
        """Read a column's distinct texts, which have no rows of their own to name."""
        from fastfit._table.columns.batch import batch_of
        from fastfit._table.polars import pl

        return cls(batch_of(pl.Series(texts, dtype=pl.String), name)._replace(place=lambda _: "X"))

    @functools.cached_property
    def finite_numbers(self) -> dict[str, Array]:
        """The columns that are stored as numbers with none missing, and so are read as they are."""
        if not (isinstance(self.source, Frame) and self.rows):
            return {}
        stored = self.source.numbers.items()
        return {name: own for name, own in stored if own.dtype.kind != "f" or core.all_finite(own)}

    def kind(self, name: str) -> str:
        """Return "number", "date", "duration" or "text". What texts hold is judged later."""
        storage = self.source.storage(name)
        if storage in _PARSED:
            return self.parsed_kind(name) if self._cleans else "number"
        return "text" if storage == "category" else storage

    def parsed_kind(self, name: str, weights: Array | None = None) -> str:
        """Return the kind that most cells look like. Each stands for its weight in rows."""
        from fastfit._table.columns.kinds import count_kinds

        batch = self.source.in_polars(name)
        return count_kinds(batch.columns[name], batch.notation, weights).kind()

    def numbers(
        self, name: str, kind: str, learnt: Style | None = None
    ) -> tuple[Array, Array | None]:
        """Return numbers or days, in place if they can be, and a mask if some are missing.

        What was `learnt` in the fit settles what the text itself leaves open.
        """
        if frame := self._frame_of_numbers(name, kind):
            return self._stored_numbers(frame, name)
        values = self._parsed(name, kind, learnt or {})
        return values.to_numpy(), values.is_null().to_numpy() if values.has_nulls() else None

    def filled_numbers(self, name: str, kind: str, fill: float | None, learnt: Style) -> Array:
        """Return them with `fill` for the missing ones, which are refused if there is none."""
        outcome = "refused" if fill is None else "filled"
        if frame := self._frame_of_numbers(name, kind):
            values, gaps = self._stored_numbers(frame, name)
            if gaps is None:
                return values
            self.report_missing(name, gaps, outcome)
            self.filled[name] = gaps
            return np.where(gaps, np.float64(fill), values)
        parsed = self._parsed(name, kind, {"symbol": None, **learnt})  # The fit is over.
        if missing := parsed.null_count():
            if fill is None or self._strict in (True, "missing"):
                self.report_missing(name, parsed.is_null().to_numpy(), outcome)
            elif self.counts:
                self.counts.filled[name] += missing
            self.filled[name] = parsed.is_null()
            parsed = parsed.cast(float).fill_null(fill)  # By NumPy, scoring takes a quarter longer.
        return np.asarray(parsed.to_numpy())

    def coded(self, name: str) -> Coded:
        """Return a column's texts, as a fit takes them."""
        return Coded.of(self._dictionary(name), self._cleans, self.source.notation.missing_levels)

    def positions(self, name: str, index: LevelIndex, verbatim: bool) -> Array:
        """Return each row's position in the index, or `UNSEEN` or `ABSENT`, as int32.

        Unless `verbatim`, a text such as NA is absent even where the table has nulls.
        """
        source, notation = self.source, self.source.notation

        def find(dictionary: Dictionary) -> Array:
            missing = notation.missing_levels if verbatim else notation.missing
            missing = missing if notation.has_nulls else [*missing, ""]
            tidy = index.are_tidied or notation.padded
            return by_value(dictionary, lambda texts: find_texts(texts, index, missing, tidy))

        if isinstance(source, Frame):
            return find(self._dictionary(name, nan_is_level=index.has_nan))
        from fastfit._table.known_levels import exact_positions

        # A file has many batches, so only the cells that are not spelled as a level come to Python.
        codes = exact_positions(source, name, index)
        if codes.min(initial=0) < 0 and len(rows := np.flatnonzero(codes == UNSEEN)):
            codes[rows] = find(source.dictionary(name, rows))
        return codes

    def report_missing(self, name: str, rows: Array, outcome: str) -> None:
        """Count or refuse these cells, which are "filled", are "unseen", or must be "refused"."""
        if outcome == "refused" and isinstance(self.source, Frame):
            raise ValueError(
                f"X contains NaN (a missing value) at row {rows.argmax()}, column {name!r}. Impute "
                "it, or fit with `encoder=TableEncoder()`, which imputes the column's mean."
            )
        if outcome == "refused" or self._strict in (True, "missing"):
            self.refuse(name, rows, "the value is missing.")
        if outcome == "unseen":
            self._note_new_level([name], rows)
        if self.counts:
            self.counts.filled[name] += int(np.count_nonzero(rows))

    def report_unseen(
        self,
        names: Sequence[str],
        rows: Array,
        problem: str = "the level {} was not seen in the fit.",
    ) -> None:
        """Count or refuse the unseen levels of a column, or pairs of levels of two."""
        if self._strict in (True, "levels"):
            first = problem.format(self._first_level(names, rows))
            self.refuse(":".join(names), rows, first, problem.replace(" {}", ""))
        self._note_new_level(names, rows)
        if self.counts:
            self.counts.unseen[":".join(names)] += int(np.count_nonzero(rows))

    def refuse(self, name: str, rows: Array, problem: str, cause: str = "") -> None:
        """Raise an error that names the first of these cells. A `cause` is true of them all."""
        raise self.source.cell_error(name, rows, problem, cause)

    def _frame_of_numbers(self, name: str, kind: str) -> Frame | None:
        """Return the source if this column is taken as it is stored, with no parsing."""
        source = self.source
        if not isinstance(source, Frame) or kind == "duration":
            return None
        return source if not self._cleans or source.storage(name) == kind == "number" else None

    def _stored_numbers(self, frame: Frame, name: str) -> tuple[Array, Array | None]:
        if name in self.finite_numbers:
            return self.finite_numbers[name], None
        if frame.storage(name) == "date":
            raise TypeError(
                f"Column {name!r} of X holds dates. Convert them, or fit with "
                "`encoder=TableEncoder()`, which converts them to days."
            )
        values = to_numbers(frame.array(name), "X", name)
        if values.dtype.kind != "f" or not values.size or core.all_finite(values):
            return values, None
        if not self._keeps_infinity and (infinite := np.isinf(values)).any():
            raise ValueError(f"X contains infinity at row {infinite.argmax()}, column {name!r}.")
        gaps = ~np.isfinite(values)
        return values, gaps if gaps.any() else None

    def _parsed(self, name: str, kind: str, learnt: Style) -> Any:
        from fastfit._table.columns.styles import parse_column

        batch = self.source.in_polars(name)
        values, self.styles[name] = parse_column(batch, name, kind, learnt, self._check_finite)
        return values

    def _dictionary(self, name: str, nan_is_level: bool = False) -> Dictionary:
        source = self.source
        if isinstance(source, Frame) and not (self._cleans and source.storage(name) in _PARSED):
            return source.dictionary(name, nan_is_level)
        return source.in_polars(name).dictionary(name)

    def _note_new_level(self, names: Sequence[str], rows: Array) -> None:
        name = ":".join(names)
        self.unseen[name] = None
        if name in self._closed:
            raise ValueError(
                f"X has a new level at row {rows.argmax()}, column {name!r}: "
                f"{self._first_level(names, rows)}. The levels were fixed by the rows that the "
                "encoder was fitted to."
            )

    def _first_level(self, names: Sequence[str], rows: Array) -> str:
        columns = (Coded.of(self._dictionary(name), self._cleans) for name in names)
        texts = (own.texts[own.entries[own.codes[rows.argmax()]]] for own in columns)
        return ":".join(f"{text!r:.60}" for text in texts)
