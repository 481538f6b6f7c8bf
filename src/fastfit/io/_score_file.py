"""Scoring from file to file. Pickles of a `ScoreReport` name this module."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

from fastfit._common.arguments import argument
from fastfit._common.output_files import PathLike, check_destination
from fastfit._common.parameters import check_flag, check_integer, check_real
from fastfit._model.drift import DriftTotals
from fastfit._store.table_model import any_with_table, stored_profile
from fastfit._table.columns.counts import sorted_nonzero
from fastfit._table.files.options import ReadOptions
from fastfit._table.spelling import MISSING


@dataclasses.dataclass(frozen=True)
class ScoreReport:
    """The counts of rows and values that `score_file` returns.

    Attributes
    ----------
    rows : int
        The number of rows written.
    empty_rows : int
        The number of blank CSV rows, which were skipped.
    filled, unseen, escaped : dict
        Counts by column of missing values, of levels not seen in training, and of values that got
        an apostrophe so that a spreadsheet will not run them as formulas.
    rejected : int
        The number of rows written to the `rejects` file.
    drift : Drift or None
        The drift from the training data, with ``drift=True``.
    """

    rows: int
    empty_rows: int
    filled: dict[str, int]
    unseen: dict[str, int]
    escaped: dict[str, int]
    rejected: int = 0
    drift: Any = None


def score_file(
    model: Any,
    source: PathLike | Sequence[PathLike],
    destination: PathLike,
    *,
    keep: Sequence[str] | bool = (),
    pos_label: Any = None,
    threshold: float | None = None,
    reasons: int = 0,
    reasons_for: Any = None,
    strict: bool | str = False,
    rejects: PathLike | None = None,
    max_rejects: float = 0.01,
    drift: bool = False,
    escape_formulas: bool = True,
    progress: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    skip_rows: int | None = None,
    date_format: str | None = None,
    missing: Sequence[str] = MISSING,
    short_rows: bool = False,
    skip_footer: int | None = None,
) -> ScoreReport:
    """Write a model's predictions for a table of any size to a file, in the input's row order.

    Features are matched by name. If the model has an exposure or offset column, the table must have
    it too. The output has the kept columns, ``prediction`` and, for a classifier, ``probability``;
    more than two classes get one ``probability_<class>`` column each. The file is written
    atomically, so a failure leaves any earlier file unchanged. This needs the ``io`` extra.

    Parameters
    ----------
    model : fitted fastfit estimator, or GroupFits
        A row whose group has no fit gets null predictions, and is counted in ``unseen``.
    source : path or list of paths
        A Parquet, CSV or Arrow IPC file, a folder of such files, a glob pattern, or a ``.npy``
        array. CSV may be compressed. A warning names any data file that is left out.
    destination : path
        The file to write. Its suffix sets the format, and ``.npy`` needs a ``.npy`` source.
    keep : list of str, or True
        Input columns to copy to the output. True copies them all.
    pos_label, threshold : optional
        Override the model's positive class and decision threshold; see `save`. If the model has no
        positive class, the second is used.
    reasons : int
        Add the names and values of each row's largest `contributions`, by absolute value, as this
        many pairs of columns: ``reason_1``, ``contribution_1`` and so on. A positive value favours
        the positive class or, with more than two classes, the predicted class.
    reasons_for : class label, "higher" or "lower", optional
        Give only the reasons that favour this class, or that make a regression's prediction higher
        or lower.
    strict : bool, "missing" or "levels"
        Treat missing values and unseen levels as errors, although the model's encoder could handle
        them. ``"missing"`` and ``"levels"`` apply this to only one of the two.
    rejects : path, optional
        Write the rows that cannot be scored to this file, and score the rest. It gives each row's
        file, line, kept columns, bad value and cause. Either both files are written, or neither.
        By default such a row raises an error.
    max_rejects : float
        Raise an error if more than this fraction of the rows is rejected.
    drift : bool
        Also measure the `drift` of the scored rows, on up to 2,000 rows of each batch.
    escape_formulas : bool
        In CSV output, put an apostrophe before text that a spreadsheet would run as a formula.
    progress : bool
        Show a progress bar on standard error.
    separator : str, optional
        The CSV field separator. By default it is detected from the header.
    decimal : {".", ","}, optional
        The decimal mark. By default it is detected from the first rows.
    encoding : str
        The text encoding of CSV files.
    skip_rows : int, optional
        The number of lines above the CSV header. By default it is detected.
    date_format : str, optional
        The format of ambiguous dates, such as ``"%d/%m/%Y"``.
    missing : list of str
        The strings that mean a missing value, in addition to an empty cell.
    short_rows : bool
        Accept CSV rows with too few fields, and treat their last values as missing.
    skip_footer : int, optional
        The number of rows to drop from the end of each file, such as totals and notes. Blank CSV
        rows are not counted. A final row that looks like totals is an error, unless this is 0.

    Returns
    -------
    ScoreReport

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"id": ["007", "008"], "x": [1, 2]})
    >>> table.write_csv("new.csv")
    >>> model = LinearRegression().fit(table[["x"]], [3, 5])
    >>> score_file(model, "new.csv", "scores.parquet", keep=["id"]).rows
    2
    >>> pl.read_parquet("scores.parquet").rows()
    [('007', 3.0), ('008', 5.0)]
    """
    from fastfit._scoring.array_route import score_arrays
    from fastfit._scoring.predictor import predictor_of
    from fastfit._scoring.reasons import WantedReasons
    from fastfit._scoring.rejects import Rejects
    from fastfit._scoring.table_route import score_table
    from fastfit._scoring.writers import Destination
    from fastfit._table.files.listing import list_table
    from fastfit._table.files.table import Table

    short_rows = check_flag(short_rows, "short_rows")
    options = ReadOptions(
        separator, decimal, encoding, skip_rows, date_format, missing, short_rows, skip_footer
    )
    model = any_with_table(model, pos_label=pos_label, threshold=threshold)
    predictor = predictor_of(
        model, strict if strict in ("missing", "levels") else check_flag(strict, "strict")
    )
    escape_formulas = check_flag(escape_formulas, "escape_formulas")
    progress = check_flag(progress, "progress")
    reasons = check_integer(reasons, "reasons", 0)
    if reasons_for is not None and not reasons:
        raise ValueError(f"{argument('reasons_for')} needs {argument('reasons')}.")
    wanted = WantedReasons(reasons, reasons_for)
    max_rejects = check_real(max_rejects, "max_rejects", 0, 1, "[]")
    totals = (
        DriftTotals(predictor.model, stored_profile(model)) if check_flag(drift, "drift") else None
    )
    kept = None if keep is True else [keep] if isinstance(keep, str) else list(keep or ())
    output = Destination(destination, escape_formulas)
    if reasons and output.format == "npy":
        raise ValueError(
            f"{destination} is an array, and cannot hold {argument('reasons')}. Write a table."
        )

    if reasons and predictor.keys:
        raise ValueError(f"{argument('reasons')} needs one model, not a fit for each group.")
    listing, rejected = list_table(source, destination), None
    check_destination(destination, listing.files)
    if listing.format == "npy":
        if rejects is not None or totals:
            raise ValueError(
                f"{source} is an array. {argument('rejects')} and {argument('drift')} need a table."
            )
        if kept != []:
            raise ValueError(
                f"{source} is an array, and has no named columns to {argument('keep')}."
            )
        if predictor.keys:
            raise ValueError(f"{source} is an array, and has no column of groups. Score a table.")
        if offset := predictor.model.offset_column:
            raise ValueError(f"{offset.purpose}, but {source} is an array. Score a table.")
        paths = list(listing.files)
        counts = score_arrays(predictor.model, paths, output, progress, wanted, skip_footer or 0)
    elif output.format == "npy":
        raise ValueError(f"Scores can go to {destination} only from a .npy file.")
    else:
        table = Table(listing, options, predictor.columns + (kept or []))
        with contextlib.ExitStack() as stack:
            if rejects is not None:
                others = Destination(rejects, escape_formulas)
                path = check_destination(rejects, listing.files)
                if others.format == "npy" or path == check_destination(destination):
                    raise ValueError(
                        f"{argument('rejects')} must be a table, and cannot be the file of scores. "
                        "Name another file."
                    )
                rejected = stack.enter_context(contextlib.closing(Rejects(others, max_rejects)))
            counts = score_table(predictor, table, kept, output, progress, wanted, rejected, totals)
    filled, unseen, escaped = map(sorted_nonzero, (counts.filled, counts.unseen, counts.escaped))
    found = totals.result() if totals and counts.rows else None
    return ScoreReport(
        counts.rows,
        counts.empty_rows,
        filled,
        unseen,
        escaped,
        rejected.count if rejected else 0,
        found,
    )
