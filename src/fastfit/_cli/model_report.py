"""``fastfit evaluate --report``: a model, its metrics and its drift, for a reviewer."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fastfit
from fastfit._cli.page import Page
from fastfit._common.optional import needs_extra
from fastfit._common.output_files import check_destination, replacing
from fastfit._common.text_table import TextTable
from fastfit._model.drift import DriftTotals
from fastfit._model.fitted import FittedModel
from fastfit._model.profile import explained
from fastfit._scoring.predictor import Predictor
from fastfit._store.table_model import stored_profile
from fastfit.plot.axes import GUIDE, as_literal
from fastfit.terms.columns import LevelColumn
from fastfit.terms.row_sample import Reservoir, RowSample

Drawing = Callable[..., Any]  # On a matplotlib Axes, which it takes as `ax`.

_MOST_TERMS, _MOST_LEVELS = 24, 12


class ModelReport:
    """Collects data while the predictor runs. `inputs` are the model file and the data files."""

    def __init__(self, path: str, inputs: list[Any], estimator: Any, predictor: Predictor) -> None:
        with needs_extra("plot"):
            import matplotlib  # noqa: F401
        if predictor.keys:
            raise ValueError("--report needs one model, but this file has a fit for each group.")
        check_destination(path, inputs)
        self._path, self._estimator, self._model = path, estimator, predictor.model
        self._names = [Path(str(own)).name for own in inputs]
        self._reservoir = Reservoir(self._model.spec)
        self._drift: DriftTotals | str
        try:
            self._drift = DriftTotals(self._model, stored_profile(estimator))
            predictor.watchers = [self._reservoir.add, self._drift.add]
        except ValueError as error:
            self._drift, predictor.watchers = str(error), [self._reservoir.add]

    def write(
        self, tables: list[TextTable], pictures: dict[str, Drawing], notes: list[str]
    ) -> None:
        estimator, page = self._estimator, Page(f"Model {self._names[0]}")
        page.paragraph(self._about())
        if own_notes := getattr(estimator, "notes_", None):
            page.paragraph(own_notes, is_note=True)
        page.heading("Metrics")
        page.tables(tables)
        for note in filter(None, notes):
            page.paragraph(note)
        page.pictures(((name, drawn(own)) for name, own in pictures.items()), are_large=True)
        page.heading("Terms")
        page.paragraph(
            f"What each of the largest terms, up to {_MOST_TERMS}, adds to the linear predictor."
        )
        if self._reservoir.sample:
            page.pictures(term_figures(estimator, self._model, self._reservoir.sample))
        with contextlib.suppress(ValueError):  # Not every model has one.
            page.tables(fastfit.scorecard(estimator).__fastfit_tables__(), folded_as="Scorecard")
        page.heading("Drift")
        if isinstance(self._drift, str):
            page.paragraph(self._drift)
        else:
            page.tables(self._drift.result().__fastfit_tables__())
        with replacing(self._path) as temporary:
            temporary.write_text(page.html(), encoding="utf-8")

    def _about(self) -> str:
        when, rows = (getattr(self._estimator, name, None) for name in ("fitted_at_", "n_rows_"))
        others = f" and {len(self._names) - 2:,} more files" * (len(self._names) > 2)
        return (
            f"{type(self._estimator).__name__} of {self._model.target!r}"
            + (f", fitted at {when}" if when else "")
            + (f" to {rows:,} rows" if when and rows else "")
            + f". Evaluated on {self._names[1]}{others}, by fastfit {fastfit.__version__}."
        )


def drawn(drawing: Drawing, size: tuple[float, float] = (4.6, 3.7)) -> Any:
    from matplotlib.figure import Figure

    drawing(ax=(figure := Figure(size, layout="constrained")).subplots())
    return figure


def term_figures(
    estimator: Any, model: FittedModel, sample: RowSample
) -> Iterator[tuple[str, Any]]:
    """Give an additive model's own pictures, or else each column's contribution to some rows."""
    if terms := getattr(estimator, "terms_", None):
        for name in list(terms)[:_MOST_TERMS]:
            figure = fastfit.plot.terms(estimator, [name], columns=1)
            figure.supylabel("")
            yield name, figure
        return
    found = explained(model, sample)[0] * model.facing_positive()[2]
    classes = [None] if model.outputs == 1 or model.classes is None else model.classes.tolist()
    for j in np.argsort(-found.std(axis=0).sum(axis=1), kind="stable")[:_MOST_TERMS]:
        column = model.spec.columns[j]
        figure = drawn(lambda ax: ax.axhline(0, **GUIDE), (3.3, 2.6))
        _draw_column(figure.axes[0], column, sample.values[column.name], found[:, j], classes)
        yield column.name, figure


def _draw_column(ax: Any, column: Any, values: Any, effects: Any, classes: list[Any]) -> None:
    ax.set_title(as_literal(column.name), fontsize="medium")
    ax.tick_params(labelsize="small")
    if isinstance(column, LevelColumn):
        counts = np.bincount(values[values >= 0], minlength=1)
        shown = [k for k in np.argsort(-counts, kind="stable")[:_MOST_LEVELS] if counts[k]]
        effects = np.array([effects[values == k].mean(axis=0) for k in shown]).reshape(
            len(shown), len(classes)
        )
        order, values = np.argsort(effects[:, 0]), np.arange(len(shown))
        names = [
            as_literal(column.shown_levels(slice(shown[k], shown[k] + 1))[0][:18]) for k in order
        ]
        ax.set_xticks(values, names, rotation=45, ha="right", rotation_mode="anchor")
        effects = effects[order]
    elif column.kind == "date":
        values = np.where(
            np.isnan(values),
            np.datetime64("NaT", "s"),
            (np.nan_to_num(values) * 86_400).astype("M8[s]"),
        )
        ax.tick_params("x", labelrotation=45)
    else:
        ax.locator_params("x", nbins=4)  # Long numbers would otherwise overlap.
    for own, label in zip(effects.T, classes, strict=True):
        ax.plot(
            values,
            own,
            "o",
            markersize=5 if isinstance(column, LevelColumn) else 2,
            label=None if label is None else as_literal(label),
        )
    if 1 < len(classes) <= 10:
        ax.legend(fontsize="x-small")
