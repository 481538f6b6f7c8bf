"""From a batch's scores to the columns that are written."""

import numpy as np

from fastfit._common.types import Array
from fastfit._model.fitted import FittedModel
from fastfit._scoring.predictor import no_scores
from fastfit._scoring.reasons import Reasons
from fastfit._table.columns.counts import Counts
from fastfit._table.columns.text import is_text
from fastfit._table.polars import pl
from fastfit._validation.labels import listed_classes

_FORMULA = r"(?s)^([\t\r]|\s*[-=+@＝＋－＠].)"
_NUMBER = r"(?i)^\s*[-+]([\d.,]*\d[.,]?(e[-+]?\d+)?%?|inf|infinity|nan)\s*$"


class OutputColumns:
    def __init__(
        self, model: FittedModel, keep: list[str], escapes: bool, reasons: Reasons | None
    ) -> None:
        self._model, self._escapes = model, escapes
        self._classes = None if model.classes is None else pl.Series(listed_classes(model.classes))
        score_names = list(_score_columns(model, no_scores(model)))
        score_names += reasons.of_no_rows() if reasons else []
        if clashes := [name for name in keep if name in score_names]:
            raise ValueError(f"Cannot keep {clashes[0]!r}: a score column has that name.")
        header, self.escaped_names = self._escape_formulas(pl.Series(keep + score_names))
        self._header = header.to_list()
        if len(set(self._header)) < len(header):
            name = header.filter(header.is_duplicated())[0]
            raise ValueError(
                f"Two kept columns would be named {name!r}, once the one that looks like a formula "
                "has its apostrophe. Keep one of them, or write Parquet."
            )

    def frame(
        self,
        kept: dict[str, pl.Series],
        scores: Array,
        counts: Counts,
        reasons: dict[str, pl.Series],
        unscored: Array | None = None,
    ) -> pl.DataFrame:
        columns = dict(kept)
        for name, values in _score_columns(self._model, scores).items():
            if name == "prediction" and self._classes is not None:
                columns[name] = self._classes[values]
            else:
                columns[name] = pl.Series(values)
        if unscored is not None:
            has_score = pl.lit(pl.Series(~unscored))
            for name in columns.keys() - kept.keys():
                columns[name] = pl.select(pl.when(has_score).then(columns[name])).to_series()
        columns |= reasons
        for name, cells in columns.items():
            columns[name], escaped = self._escape_formulas(cells)
            counts.escaped[name] += escaped
        return pl.DataFrame(dict(zip(self._header, columns.values(), strict=True)))

    def _escape_formulas(self, cells: pl.Series) -> tuple[pl.Series, int]:
        return escape_formulas(cells) if self._escapes else (cells, 0)


def escape_formulas(cells: pl.Series) -> tuple[pl.Series, int]:
    """Keep a spreadsheet from running users' text, and count the cells that it would run."""
    if not is_text(cells.dtype):
        return cells, 0
    text = cells.cast(pl.String)
    # Two comparisons clear a column of ids, in a fifth of the pattern's time.
    first, last = str(text.min() or "")[:1], str(text.max() or "")[:1]
    if "0" <= first <= last <= "9" or "A" <= first <= last <= "z":
        return text, 0
    is_formula = text.str.contains(_FORMULA)
    if not is_formula.any():
        return text, 0
    is_formula = (is_formula & ~text.str.contains(_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(is_formula, text), int(is_formula.sum())


def output_array(model: FittedModel, scores: Array) -> Array:
    """Return a regressor's predictions, or a classifier's columns as records."""
    if model.classes is None:
        return scores
    classes = np.array(listed_classes(model.classes))
    if classes.dtype == object:  # Dates, whose bytes would be addresses.
        classes = model.classes.astype(str) if model.classes.dtype == object else model.classes
    columns = _score_columns(model, scores)
    columns["prediction"] = classes[columns["prediction"]]
    fields = [(name, values.dtype) for name, values in columns.items()]
    return np.rec.fromarrays(list(columns.values()), fields)


def _score_columns(model: FittedModel, scores: Array) -> dict[str, Array]:
    """Name the scores. A classifier's predictions are positions in its classes."""
    if model.classes is None:
        return dict(zip(model.output_names, np.atleast_2d(scores.T), strict=True))
    columns = {"prediction": model.decide(scores)}
    if not model.has_probabilities:
        return columns
    if len(model.classes) == 2:
        return columns | {"probability": scores[:, model.positive]}
    return columns | dict(zip(model.output_names, scores.T, strict=True))
