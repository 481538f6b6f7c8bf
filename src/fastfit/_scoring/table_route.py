"""Scores a table. Polars reads and writes the batches, in order, and scores several at once."""

import functools
import threading

from fastfit._common.output_files import explained, replacing_all
from fastfit._common.progress import progress_bar
from fastfit._common.runtime import on_this_thread
from fastfit._model.drift import DriftTotals
from fastfit._scoring.kept_columns import KeptColumns
from fastfit._scoring.output_columns import OutputColumns
from fastfit._scoring.predictor import Predictor
from fastfit._scoring.reasons import Reasons, WantedReasons
from fastfit._scoring.rejects import Rejects
from fastfit._scoring.writers import Destination, SinkError, write_table
from fastfit._table.columns.batch import Batch, RowsError
from fastfit._table.columns.counts import Counts
from fastfit._table.columns.survey import SurveyNeededError
from fastfit._table.files.table import BatchReader, Table
from fastfit._table.files.totals_row import TotalsRowCheck
from fastfit._table.known_levels import TooManyTextsError, known_levels
from fastfit._table.polars import pl


def score_table(
    predictor: Predictor,
    table: Table,
    kept: list[str] | None,
    destination: Destination,
    progress: bool,
    wanted: WantedReasons,
    rejects: Rejects | None,
    drift: DriftTotals | None,
) -> Counts:
    """With None for `kept`, all the columns are kept."""
    keep = list(dict.fromkeys(table.columns if kept is None else table.resolve(kept)))
    predictor.match_unnamed_features(table, [] if kept is None else keep)
    predictor.watchers = [drift.add] if drift else []
    model = predictor.model
    reasons = Reasons(model, wanted, of_arrays=False) if wanted.number else None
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
    table.refuses_misshapen = not rejects
    while True:
        readers = [BatchReader(file, table, names, text, keep, targets) for file in table.files]
        if drift:
            drift.clear()
        try:
            counts = _write_scores(
                predictor, table, readers, types, totals, destination, progress, reasons, rejects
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
    rejects: Rejects | None,
) -> Counts:
    for reader in readers:
        reader.prefer_types(types)
    kept = KeptColumns(readers, destination.format)
    output = OutputColumns(predictor.model, kept.names, destination.escapes, reasons)
    total, lock = Counts(), threading.Lock()
    total.escaped["(header)"] = output.escaped_names

    def scored(batch: Batch, cells: dict[str, pl.Series]) -> tuple[pl.DataFrame, Counts]:
        counts = Counts(batch.rows)
        with on_this_thread():  # Polars has a thread on every core.
            scores = predictor.encode_and_predict(batch, counts)
            why = reasons.of_batch(batch, scores) if reasons else {}
        return output.frame(cells, scores, counts, why, predictor.unscored(scores)), counts

    def score_batch(reader: BatchReader, frame: pl.DataFrame) -> pl.DataFrame:
        batch, cells, misshapen = reader.read(frame)
        with lock:
            totals.add(batch)
        cells, rows, rejected = kept.convert(cells, batch), batch.rows, []

        def set_aside(error: RowsError) -> None:
            nonlocal batch, cells
            rejected.append(Rejects.of_error(error, batch, cells))
            batch = batch.where(~error.rows)
            cells = {name: own.filter(~error.rows) for name, own in cells.items()}

        if misshapen is not None:
            cause = "it has more fields than the header, or fewer."
            set_aside(batch.cell_error(None, misshapen, cause))
        while True:
            try:
                columns, counts = scored(batch, cells)
                break
            except RowsError as error:
                if not rejects:
                    raise ValueError(str(error)) from None
                set_aside(error)
        if rejects and rejected:
            rejects.add(reader.file, rejected)
        counts.empty_rows = len(frame) - rows
        with lock:
            total.add(counts)
            advance(rows)
        return columns

    if rejects:
        batch, cells, _ = readers[0].read(readers[0].empty_frame)
        rejects.start(table.files, kept.convert(cells, batch))
    with progress_bar(progress, table.row_count() if progress else None) as advance:
        parts = []
        for reader in readers:
            score = functools.partial(score_batch, reader)
            schema = score(reader.empty_frame).schema
            parts.append(reader.scan.map_batches(score, schema=schema, streamable=True))
        paths = [rejects.destination.path, destination.path] if rejects else [destination.path]
        with replacing_all(paths) as temporaries:
            with explained(destination.path, temporaries[-1]), totals.refusing():
                write_table(pl.concat(parts), destination, temporaries[-1], kept.arrow_types)
            if rejects:
                rejects.check_share(total.rows)
                with explained(paths[0], temporaries[0]):
                    rejects.write(temporaries[0])
    return total
