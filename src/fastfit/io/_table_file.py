"""One file of a table. Columns go by position, as Polars takes some names for patterns."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fastfit.io._cells import Notation
from fastfit.io._options import ReadOptions
from fastfit.io._polars import pl

_BATCH_CELLS = 10_000_000


class TableFile:
    """A Parquet or Arrow IPC file."""

    advice = ""  # Ends the message about a column that is not found.

    def __init__(
        self, path: Path, options: ReadOptions, is_parquet: bool, folder_keys: dict[str, pl.Expr]
    ) -> None:
        self.path, self.options = path, options
        scan = pl.scan_parquet if is_parquet else pl.scan_ipc
        self._frame = scan(path, glob=False, hive_partitioning=False)
        try:
            self.columns = self._frame.collect_schema().names()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self.explain(error) from None
        added = {key: value for key, value in folder_keys.items() if key not in self.columns}
        self._frame = self._frame.with_columns(**added)
        self.columns += added

    def check_header(self) -> None:
        """Raise if the names look like a row of data."""

    def row_count(self) -> int | None:
        return int(self._frame.select(pl.len()).collect().item())

    def notation(self, positions: Sequence[int]) -> Notation:
        """Return how text in these columns writes numbers and dates."""
        return Notation(self.options.decimal, False, self.options.date_format, self.options.missing)

    def scan(self, positions: Sequence[int]) -> pl.LazyFrame:
        """Return at least these columns, named by their positions."""
        return self._frame.select(pl.nth(j).alias(str(j)) for j in dict.fromkeys(positions))

    def frames(self, scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """Read a scan by slices, since Polars' own batches run far ahead of a slow reader."""
        step = _BATCH_CELLS // len(scan.collect_schema()) + 1
        for start in range(0, self.row_count() or 0, step):
            yield scan.slice(start, step).collect()

    def filled_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Check a batch of the scan, and drop what only looks like a row."""
        return frame

    def place(self, row: int) -> str:
        return f"{self.path}, row {row + 1}"

    def explain(self, error: Exception) -> ValueError:
        """Turn a failure to read into an error that names the file."""
        reason = str(error).partition("\n")[0]
        return ValueError(f"Cannot read {self.path}: {reason:.200}")
