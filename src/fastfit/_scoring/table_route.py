"""Scores a table. Polars reads and writes the batches, in order, and scores several at once."""

import functools
import threading

from fastfit._common.output_files import replacing
from fastfit._common.progress import progress_bar
from fastfit._common.runtime import on_this_thread
from fastfit._scoring.kept_columns import KeptColumns
from fastfit._scoring.output_columns import OutputColumns
from fastfit._scoring.predictor import Predictor
from fastfit._scoring.reasons import Reasons
from fastfit._scoring.writers import Destination, SinkError, write_table
from fastfit._table.columns.counts import Counts
from fastfit._table.columns.survey import SurveyNeededError
from fastfit._table.files.table import BatchReader, Table
from fastfit._table.files.totals_row import TotalsRowCheck
from fastfit._table.known_levels import TooManyTextsError, known_levels
from fastfit._table.polars import pl


def score_table(
    predictor: Predictor,
    table: Table,
    keep: list[str],
    destination: Destination,
    progress: bool,
    reason_count: int,
) -> Counts:
    keep = list(dict.fromkeys(table.resolve(keep)))
    predictor.match_unnamed_features(table, keep)
    model = predictor.model
    reasons = Reasons(model, reason_count, of_arrays=False) if reason_count else None
    # A row of totals may sum the target alone. As in the fit, it may also show the decimal mark.
    target = model.target
    targets = [target] if target and table.can_read([*predictor.columns, target]) else []
    names, text = predictor.columns + targets, predictor.text_columns + targets
    numbers = [column.name for column in model.spec.numbers if column.kind == "number"]
    offsets = [model.offset_column.name] if model.offset_column else []
    totals = TotalsRowCheck(table, targets + numbers + offsets, text)
    # These types need no parsing and no look-up.
    types: dict[str, pl.DataType] = dict.fromkeys(numbers, pl.Float64())
    for column in model.spec.categories:
        if dtype := known_levels(column.index).category_type:
            types[column.name] = dtype
    table.survey.defers = True  # A second scan inside a batch's callback could wait for ever.
    while True:
        readers = [
            BatchReader(file, table.survey, names, text, keep, targets) for file in table.files
        ]
        try:
            counts = _write_scores(
                predictor, table, readers, types, totals, destination, progress, reasons
            )
            break
        except SurveyNeededError as needed:
            needed.run()
        except TooManyTextsError:
            types = {}
            for column in model.spec.categories:
                known_levels(column.index, anew=True)
        except SinkError:
            if types:  # Some cell may not be what the first rows were.
                types = {}
            elif not table.correct_scans(names + keep):
                raise
    return counts


def _write_scores(
    predictor: Predictor,
    table: Table,
    readers: list[BatchReader],
    types: dict[str, pl.DataType],
    totals: TotalsRowCheck,
    destination: Destination,
    progress: bool,
    reasons: Reasons | None,
) -> Counts:
    for reader in readers:
        reader.prefer_types(types)
    kept = KeptColumns(readers, destination.format)
    output = OutputColumns(predictor.model, kept.names, destination.escapes, reasons)
    total, lock = Counts(), threading.Lock()
    total.escaped["(header)"] = output.escaped_names

    def score_batch(reader: BatchReader, frame: pl.DataFrame) -> pl.DataFrame:
        batch, kept_cells = reader.read(frame)
        with lock:
            totals.add(batch)
        kept_cells = kept.convert(kept_cells, batch)
        counts = Counts(batch.rows, empty_rows=len(frame) - batch.rows)
        with on_this_thread():  # Polars has a thread on every core.
            scores = predictor.encode_and_predict(batch, counts)
            why = reasons.of_batch(batch, scores) if reasons else {}
        columns = output.frame(kept_cells, scores, counts, why, predictor.unscored(scores))
        with lock:
            total.add(counts)
            advance(batch.rows)
        return columns

    with progress_bar(progress, table.row_count() if progress else None) as advance:
        parts = []
        for reader in readers:
            score = functools.partial(score_batch, reader)
            schema = score(reader.empty_frame).schema
            parts.append(reader.scan.map_batches(score, schema=schema, streamable=True))
        with replacing(destination.path) as temporary, totals.refusing():
            write_table(pl.concat(parts), destination, temporary, kept.arrow_types)
    return total
