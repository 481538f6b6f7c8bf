"""Scores ``.npy`` arrays, which are mapped into memory."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.output_files import replacing
from fastfit._common.progress import progress_bar
from fastfit._common.types import Array
from fastfit._model.fitted import FittedModel
from fastfit._scoring.output_columns import OutputColumns, output_array
from fastfit._scoring.predictor import no_scores
from fastfit._scoring.reasons import Reasons, WantedReasons
from fastfit._scoring.writers import Destination, write_array, write_table
from fastfit._table.columns.counts import Counts
from fastfit._table.polars import pl
from fastfit._validation.arrays import to_numbers

_BATCH_BYTES = 32 << 20


def score_arrays(
    model: FittedModel,
    paths: list[Path],
    destination: Destination,
    progress: bool,
    wanted: WantedReasons,
    skip_footer: int,
) -> Counts:
    columns = model.spec.rules.array_columns
    arrays = {path: _map_array(path, len(columns) or model.spec.size) for path in paths}
    arrays = {path: array[: -skip_footer or None] for path, array in arrays.items()}
    counts = Counts(rows=sum(map(len, arrays.values())))

    reasons = Reasons(model, wanted, of_arrays=not columns) if wanted.number else None

    def batches() -> Iterator[tuple[Array, dict[str, pl.Series]]]:
        for path, array in arrays.items():
            step = _BATCH_BYTES // (8 * max(array.shape[1], len(model.spec.derived))) + 1
            for start in range(0, len(array), step):
                block = to_numbers(array[start : start + step], str(path))
                scores = _predict(model, block, path, start)
                yield scores, reasons.of_array(block, scores) if reasons else {}
                advance(len(block))

    empty = no_scores(model)
    with progress_bar(progress, counts.rows) as advance:
        if destination.format == "npy":
            parts = (output_array(model, scores) for scores, _ in batches())
            write_array(output_array(model, empty), parts, counts.rows, destination.path)
        else:
            output = OutputColumns(model, [], destination.escapes, reasons)
            no_reasons = reasons.of_no_rows() if reasons else {}
            frames = pl.io.plugins.register_io_source(
                lambda *_: (output.frame({}, scores, counts, why) for scores, why in batches()),
                schema=output.frame({}, empty, counts, no_reasons).schema,
            )
            with replacing(destination.path) as temporary:
                write_table(frames, destination, temporary, {})
    return counts


def _map_array(path: Path, features: int) -> Array:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
    if array.shape[1:] != (features,) or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} must hold numbers in {features} columns, but has shape {array.shape} and "
            f"dtype {array.dtype}."
        )
    return array


def _predict(model: FittedModel, block: Array, path: Path, start: int) -> Array:
    if model.spec.rules.array_columns and not np.isinf(block).any():
        return model.apply(model.means, block)
    with contextlib.suppress(core.NonFiniteError):
        if not model.spec.rules.array_columns:
            return model.means(block)
    sizes = np.isinf(block) if model.spec.rules.array_columns else np.abs(block)
    row, column = np.unravel_index(sizes.argmax(), block.shape)
    raise ValueError(
        f"{path}[{start + row}, {column}] is {block[row, column]}, which cannot be scored."
    )
