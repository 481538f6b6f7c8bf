"""The stream behind `score_file`: Polars reads and writes, and calls back for each batch."""

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._runtime import on_this_thread
from fastfit._typing import Array
from fastfit._validation.arrays import to_numbers
from fastfit.io._batch import Batch, Tally
from fastfit.io._formulas import escaped
from fastfit.io._options import ReadOptions
from fastfit.io._output import PathLike, check_destination, replacing
from fastfit.io._polars import pl
from fastfit.io._predictor import Predictor
from fastfit.io._progress import progress_bar
from fastfit.io._table import Table, find_files, format_of

_ARRAY_BATCH_BYTES = 32 << 20


class _SinkError(OSError):
    """Polars failed, in writing or else in reading."""


class Scoring:
    def __init__(self, model: Any, strict: bool, escapes: bool, shows_progress: bool) -> None:
        self._predictor = Predictor(model, strict)
        self._escapes, self._shows_progress = escapes, shows_progress
        self._tally: Tally = Counter()
        self._lock = threading.Lock()

    def run(
        self, source: PathLike, destination: PathLike, keep: list[str], options: ReadOptions
    ) -> Tally:
        paths, kind = find_files(source), format_of(destination)
        check_destination(destination, paths)
        self._escapes &= kind == "csv"
        if format_of(paths[0]) == "npy":
            if keep:
                raise ValueError(f"{source} is an array, and has no named columns to keep.")
            self._score_arrays(paths, destination)
        elif kind == "npy":
            raise ValueError("Scores can go to a .npy file only from one.")
        else:
            self._score_table(
                Table(source, options, self._predictor.inputs + keep), keep, destination
            )
        return self._tally

    def _score_table(self, table: Table, keep: list[str], destination: PathLike) -> None:
        keep = list(dict.fromkeys(table.resolve(keep)))
        self._predictor.take_in_order(table, keep)

        def score(batch: Batch, kept: list[pl.Series], empty_rows: int) -> pl.DataFrame:
            tally = Counter({("empty", ""): empty_rows})
            with on_this_thread():  # Polars has a thread on every core.
                found = self._predictor.of_batch(batch, tally)
            return self._output(dict(zip(keep, kept, strict=True)), found, tally)

        try:
            with self._counting(table.row_count() if self._shows_progress else None):
                _sink(
                    table.mapped(self._predictor.inputs, self._predictor.text_inputs, keep, score),
                    destination,
                )
        except _SinkError:
            table.check_readable()
            raise

    def _score_arrays(self, paths: list[Path], destination: PathLike) -> None:
        arrays = [self._map_array(path) for path in paths]
        rows = sum(map(len, arrays))

        def scores() -> Iterator[Array]:
            for path, array in zip(paths, arrays, strict=True):
                step = _ARRAY_BATCH_BYTES // (8 * array.shape[1]) + 1
                for start in range(0, len(array), step):
                    yield self._array_scores(path, array[start : start + step], start)

        nothing = self._predictor.of_features([], 0)
        with self._counting(rows):
            if format_of(destination) == "npy":
                self._write_array(nothing, scores(), rows, destination)
                return
            frames = pl.io.plugins.register_io_source(
                lambda *_: (self._output({}, found, Counter()) for found in scores()),
                schema=self._output({}, nothing, Counter()).schema,
            )
            _sink(frames, destination)

    def _map_array(self, path: Path) -> Array:
        try:
            array = np.lib.format.open_memmap(path, "r")
        except (ValueError, EOFError) as error:
            raise ValueError(f"Cannot read {path}: {error}") from None
        features = self._predictor.model.n_features_in_
        if array.shape[1:] != (features,) or array.dtype.kind not in "biuf":
            raise ValueError(
                f"{path} must hold numbers in {features} columns, but has shape {array.shape} and "
                f"dtype {array.dtype}."
            )
        return array

    def _array_scores(self, path: Path, block: Array, start: int) -> Array:
        try:
            return self._predictor.of_features(to_numbers(block, str(path)), len(block))
        except core.NonFiniteError:
            row, column = np.unravel_index(np.abs(block).argmax(), block.shape)
            raise ValueError(
                f"{path}[{start + row}, {column}] is {block[row, column]}, which cannot be scored."
            ) from None

    def _write_array(
        self, nothing: Array, scores: Iterator[Array], rows: int, destination: PathLike
    ) -> None:
        """Write a regressor's predictions, or a classifier's columns as records."""

        def records(found: Array) -> Array:
            if not self._predictor.classes:
                return found
            columns = self._predictor.named(found)
            columns["prediction"] = np.array(self._predictor.classes)[columns["prediction"]]
            return np.rec.fromarrays(
                list(columns.values()), [(n, c.dtype) for n, c in columns.items()]
            )

        header = np.lib.format.header_data_from_array_1_0(records(nothing))
        header["shape"] = (rows, *header["shape"][1:])
        with replacing(destination) as aside, open(aside, "wb") as file:
            np.lib.format.write_array_header_2_0(file, header)
            for found in scores:
                file.write(records(found).tobytes())
                self._count(Counter(), len(found))

    def _output(self, kept: dict[str, pl.Series], found: Array, tally: Tally) -> pl.DataFrame:
        columns = {name: pl.Series(values) for name, values in self._predictor.named(found).items()}
        if self._predictor.classes:
            columns["prediction"] = pl.Series(self._predictor.classes).gather(columns["prediction"])
        if clashes := kept.keys() & columns.keys():
            raise ValueError(f"Cannot keep {clashes.pop()!r}: the scores take that name.")
        columns = kept | columns
        if self._escapes:
            in_header: Tally = Counter()
            names = escaped(pl.Series(list(columns)), "(header)", in_header)
            with self._lock:
                self._tally |= in_header  # Not summed, as it is written once.
            columns = {
                shown: escaped(cells, name, tally)
                for shown, (name, cells) in zip(names, columns.items(), strict=True)
            }
        self._count(tally, len(found))
        return pl.DataFrame(columns)

    @contextlib.contextmanager
    def _counting(self, rows: int | None) -> Iterator[None]:
        with progress_bar(self._shows_progress, rows) as self._advance:
            yield

    def _count(self, tally: Tally, rows: int) -> None:
        with self._lock:
            self._tally.update(tally)
            self._tally["rows", ""] += rows
            self._advance(rows)


def _sink(frame: pl.LazyFrame, destination: PathLike) -> None:
    kind = format_of(destination)
    with replacing(destination) as aside:
        try:
            if kind == "csv":
                frame.sink_csv(
                    aside, separator="\t" if Path(destination).suffix.lower() == ".tsv" else ","
                )
            elif kind == "ipc":
                frame.sink_ipc(aside)
            else:
                frame.sink_parquet(aside)
        except pl.exceptions.PolarsError as error:
            raise _SinkError(str(error).partition("\n")[0]) from None
