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
from fastfit.io._columns.batch import Batch, Tally
from fastfit.io._encoding.column_warnings import warn_of_lookalikes
from fastfit.io._output import PathLike, check_destination
from fastfit.io._polars import pl
from fastfit.io._reading.formats import output_format
from fastfit.io._reading.listing import list_table
from fastfit.io._reading.options import ReadOptions
from fastfit.io._reading.progress import progress_bar
from fastfit.io._reading.table import Table
from fastfit.io._reading.totals_row import TotalsWatch
from fastfit.io._scoring.output_columns import escaped
from fastfit.io._scoring.predictor import Predictor
from fastfit.io._scoring.writers import SinkError, for_csv, write_array, write_table

_ARRAY_BATCH_BYTES = 32 << 20


class Scoring:
    def __init__(self, model: Any, strict: bool, escapes: bool, shows_progress: bool) -> None:
        self._predictor = Predictor(model, strict)
        self._escapes, self._shows_progress = escapes, shows_progress
        self._tally: Tally = Counter()
        self._lock = threading.Lock()

    def run(
        self, source: PathLike, destination: PathLike, keep: list[str], options: ReadOptions
    ) -> Tally:
        kind, listing = output_format(destination), list_table(source, destination)
        check_destination(destination, listing.files)
        self._escapes &= kind == "csv"
        if listing.format == "npy":
            if keep:
                raise ValueError(f"{source} is an array, and has no named columns to `keep`.")
            self._score_arrays(list(listing.files), destination)
        elif kind == "npy":
            raise ValueError(f"Scores can go to {destination} only from a .npy file.")
        else:
            table = Table(listing, options, self._predictor.inputs + keep)
            self._score_table(table, list(dict.fromkeys(table.resolve(keep))), destination)
        return self._tally

    def _score_table(self, table: Table, keep: list[str], destination: PathLike) -> None:
        predictor = self._predictor
        predictor.take_in_order(table, keep)
        # A row of totals may sum the target alone. Its column has no say in anything else.
        target = getattr(predictor.model, "target_name_", None)
        watched = [target] if target and table.can_read([*predictor.inputs, target]) else []
        names, text = predictor.inputs + watched, predictor.text_inputs + watched
        totals = TotalsWatch(table, watched + predictor.number_inputs, text)
        foreign, is_csv = table.foreign_types(keep), output_format(destination) == "csv"

        def score(batch: Batch, kept: dict[str, pl.Series], empty_rows: int) -> pl.DataFrame:
            tally = Counter({("empty", ""): empty_rows})
            with on_this_thread():  # Polars has a thread on every core.
                found = predictor.of_batch(batch, tally)
            totals.add(batch)
            if is_csv:
                kept = {name: for_csv(kept[name], name, foreign.get(name)) for name in kept}
            return self._output(kept, found, tally)

        while True:
            try:
                with self._counting(table.row_count() if self._shows_progress else None):
                    write_table(table.mapped(names, text, keep, score), destination, foreign)
                break
            except SinkError:
                if not table.recover(names + keep):
                    raise
                self._tally = Counter()
        totals.report()
        warn_of_lookalikes(self._tally, table.source)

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
            if output_format(destination) == "npy":
                self._write_array(nothing, scores(), rows, destination)
                return
            frames = pl.io.plugins.register_io_source(
                lambda *_: (self._output({}, found, Counter()) for found in scores()),
                schema=self._output({}, nothing, Counter()).schema,
            )
            write_table(frames, destination, {})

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
        classes = np.array(self._predictor.classes)
        if classes.dtype == object:  # Dates, whose bytes would be addresses.
            stored = self._predictor.model.classes_
            classes = stored.astype(str) if stored.dtype == object else stored

        def records(found: Array) -> Array:
            if not self._predictor.classes:
                return found
            columns = self._predictor.named(found)
            columns["prediction"] = classes[columns["prediction"]]
            return np.rec.fromarrays(
                list(columns.values()), [(n, c.dtype) for n, c in columns.items()]
            )

        def counted() -> Iterator[Array]:
            for found in scores:
                yield records(found)
                self._count(Counter(), len(found))

        write_array(records(nothing), counted(), rows, destination)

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
