"""How a table differs from the one that a model was fitted to."""

import os
from typing import Any

from fastfit._model.drift import Drift, DriftTotals
from fastfit._model.fitted import fitted_model
from fastfit._store.table_model import stored_profile
from fastfit._table.columns.counts import Counts
from fastfit._table.frame import is_records
from fastfit._validation.frames import column_labels

_MOST_CELLS = 4_000_000  # Of the rows that are binned at once.


def drift(model: Any, table: Any, **options: Any) -> Drift:
    """Measure how far a table's columns, and the model's scores on it, have drifted since the fit.

    Parameters
    ----------
    model : fastfit estimator
        It must have been fitted to a table, or saved with ``profile=``.
    table : frame, list of dicts, path or list of paths
        The new data. Files are read in batches, which needs the ``io`` extra.
    **options
        Options for reading files, such as ``separator``, as in `score_file`.

    Returns
    -------
    Drift
        The population stability index (PSI) and other measures, for each column and the score.

    Examples
    --------
    >>> import polars as pl
    >>> euros = pl.DataFrame({"price": range(1, 101)})
    >>> found = drift(LinearRegression().fit(euros, range(100)), 100 * euros)
    >>> found.names, found.beyond.tolist()
    (['price', '(score)'], [1.0, 1.0])
    """
    profile, fitted = stored_profile(model), fitted_model(model)
    spec = fitted.spec
    totals = DriftTotals(
        fitted, profile, max(_MOST_CELLS // (len(spec.terms) * fitted.outputs), 1000)
    )
    if isinstance(table, str | os.PathLike | list | tuple) and not is_records(table):
        _add_files(totals, model, table, options)
    elif options:
        raise TypeError(f"{next(iter(options))} is for files, but table is not a path.")
    elif column_labels(table) is None and not (is_records(table) or spec.rules.array_columns):
        raise TypeError(f"table must be a frame, records or files; got {type(table).__name__}.")
    else:
        cells, column = spec.cells(table, counts=Counts()), totals.offset_column
        totals.add(spec.read(cells), cells, column and column.read_offsets(table))
    return totals.result()


def _add_files(totals: DriftTotals, model: Any, source: Any, options: dict[str, Any]) -> None:
    from fastfit._scoring.offsets import read_offsets
    from fastfit._scoring.predictor import predictor_of
    from fastfit._table.cells import Cells
    from fastfit._table.files.listing import list_table
    from fastfit._table.files.options import ReadOptions
    from fastfit._table.files.table import Table

    spec, text = fitted_model(model).spec, predictor_of(model, False).text_columns
    column = totals.offset_column
    names = [*spec.inputs, column.name] if column else spec.inputs
    for batch in Table(list_table(source), ReadOptions(**options), names).batches(names, text):
        cells = Cells(batch, Counts())
        totals.add(spec.read(cells), cells, read_offsets(batch, column))
