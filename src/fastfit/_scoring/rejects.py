"""The rows that cannot be scored. They wait on disk, and are written in the table's order."""

import collections
import pickle
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastfit._common.arguments import argument
from fastfit._common.text_table import distinct_names
from fastfit._common.types import Array
from fastfit._scoring.output_columns import escape_formulas
from fastfit._scoring.writers import Destination, write_table
from fastfit._table.columns.batch import Batch, RowsError
from fastfit._table.columns.text import untidied_text
from fastfit._table.files.table_file import TableFile
from fastfit._table.polars import pl

_OWN_COLUMNS = ["file", "line", "column", "cell", "cause"]


class Rejects:
    def __init__(self, destination: Destination, max_rejects: float) -> None:
        self.destination, self._max_rejects = destination, max_rejects
        self._spool = tempfile.TemporaryFile(prefix=".fastfit-")  # noqa: SIM115
        self._lock = threading.Lock()
        self.start([], {})

    def close(self) -> None:
        self._spool.close()

    def start(self, files: list[TableFile], kept: dict[str, pl.Series]) -> None:
        """Begin a pass. `kept` has those columns with no rows."""
        self._files, self._kept = files, kept
        self._places: list[tuple[int, int, int]] = []  # A batch's file, first row and offset.
        self._causes: collections.Counter[tuple[str | None, str]] = collections.Counter()
        self._spool.seek(0)

    @property
    def count(self) -> int:
        return self._causes.total()

    @staticmethod
    def of_error(error: RowsError, batch: Batch, kept: dict[str, pl.Series]) -> pl.DataFrame:
        """Return the rows that an error is about. Kept columns go by their positions."""
        found = {"row": batch.numbers} | {str(j): own for j, own in enumerate(kept.values())}
        cell: Any = pl.lit(None, pl.String)
        if error.column in batch.columns:
            cell = untidied_text(batch.columns[error.column].filter(error.rows))
        own = {
            "column": pl.lit(error.column, pl.String),
            "cause": pl.lit(error.cause),
            "cell": cell,
        }
        return pl.DataFrame(found).filter(error.rows).with_columns(**own)

    def add(self, file: TableFile, frames: list[pl.DataFrame]) -> None:
        """Take all that one batch has."""
        frame = pl.concat(frames).sort("row")
        with self._lock:
            self._places.append((self._files.index(file), frame["row"][0], self._spool.tell()))
            pickle.dump(frame, self._spool)
            self._causes.update(
                {(a, b): n for a, b, n in frame.group_by("column", "cause").len().rows()}
            )

    def check_share(self, scored: int) -> None:
        if self.count > self._max_rejects * (total := scored + self.count):
            ((column, cause), count), *_ = self._causes.most_common(1)
            where = "" if column is None else f" in column {column!r}"
            raise ValueError(
                f"{self.count:,} of {total:,} rows cannot be scored, which is more than the "
                f"fraction {self._max_rejects:g} that {argument('max_rejects')} allows, so "
                f"nothing was written. For {count:,} of them{where}, {cause}. Pass "
                f"{argument('max_rejects', 1)} to list them all."
            )

    def write(self, temporary: Path) -> None:
        empty = pl.DataFrame(
            schema={"row": pl.Int64}
            | {str(j): own.dtype for j, own in enumerate(self._kept.values())}
            | dict.fromkeys(_OWN_COLUMNS[2:], pl.String)
        )

        def frames(*_: object) -> Iterator[pl.DataFrame]:
            lines, current = None, -1
            for number, _row, offset in sorted(self._places):
                file = self._files[number]
                if number != current:
                    lines, current = file.line_finder(), number
                self._spool.seek(offset)
                frame = pickle.load(self._spool)
                assert lines is not None
                yield self._shown(frame, str(file.path), lines(frame["row"].cast(int).to_numpy()))

        source = pl.io.plugins.register_io_source(
            frames, schema=self._shown(empty, "", np.empty(0)).schema
        )
        write_table(source, self.destination, temporary, {})

    def _shown(self, frame: pl.DataFrame, file: str, lines: Array) -> pl.DataFrame:
        kept = [frame[str(j)] for j in range(len(self._kept))]
        places = [pl.Series([file] * len(lines), dtype=pl.String), pl.Series(lines, dtype=pl.Int64)]
        columns = [*places, *kept, *(frame[name] for name in _OWN_COLUMNS[2:])]
        names = distinct_names([*_OWN_COLUMNS, *self._kept])
        header = pl.Series([*names[:2], *names[5:], *names[2:5]])
        if self.destination.escapes:
            header, *columns = (escape_formulas(own)[0] for own in (header, *columns))
        return pl.DataFrame(dict(zip(distinct_names(header.to_list()), columns, strict=True)))
