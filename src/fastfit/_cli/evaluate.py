"""``fastfit evaluate``."""

import argparse
import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fastfit import metrics, plot
from fastfit._cli.arguments import read_options
from fastfit._cli.columns import target_and_weight
from fastfit._cli.labelled import LabelledTable
from fastfit._cli.report import Outcome, counted
from fastfit._optional import needs_extra
from fastfit._text_table import TextTable, printable
from fastfit._typing import Array
from fastfit.io import load
from fastfit.io._encoding.column_warnings import warn_of_lookalikes
from fastfit.io._model_file.table_model import class_texts, with_table
from fastfit.io._output import check_destination, replacing
from fastfit.io._reading.listing import list_table
from fastfit.io._reading.options import ReadOptions
from fastfit.io._reading.table import Table
from fastfit.io._scoring.predictor import Predictor

# True values or class positions, predictions or probabilities, and weights.
_Scored: TypeAlias = Iterable[tuple[Array, Array, Array | None]]
_Measured: TypeAlias = tuple[dict[str, Any], str, Callable[[Any], Any]]  # Figures, table, drawing.
_MOST_POINTS = 200_000  # Of a residual plot, whose memory is not to grow with the file.


def run(arguments: argparse.Namespace) -> Outcome:
    model = with_table(
        load(arguments.model), None, arguments.target, arguments.positive, arguments.threshold
    )
    if not hasattr(model, "target_name_"):
        raise ValueError("The model file does not name its target; pass --target.")
    predictor = Predictor(model, arguments.strict)
    if not predictor.classes and np.atleast_2d(model.coef_).shape[0] > 1:
        raise ValueError("The model has several targets, and only one can be evaluated.")
    expected = [*predictor.inputs, model.target_name_, *filter(None, [arguments.weight])]
    table = Table(list_table(arguments.data), ReadOptions(**read_options(arguments)), expected)
    target, weight = target_and_weight(table, model.target_name_, arguments.weight)
    predictor.take_in_order(table, (target, weight))
    figure = arguments.plot and _figure(arguments.plot, [arguments.model, *table.paths])
    labelled = LabelledTable(
        table,
        predictor.inputs,
        predictor.text_inputs,
        target,
        weight,
        bool(predictor.classes),
        arguments.strict,
        class_texts(model.classes_) if predictor.classes else None,
    )

    def scored() -> Iterator[tuple[Array, Array, Array | None]]:
        for rows in labelled:
            truth = (
                rows.class_positions(model.classes_)
                if predictor.classes
                else rows.targets.to_numpy()
            )
            yield truth, predictor.of_batch(rows.batch, labelled.tally), rows.weights

    measure = {0: _regression, 2: _two_classes}.get(len(predictor.classes), _more_classes)
    figures, text, draw = measure(model, scored())
    warn_of_lookalikes(labelled.tally, table.source)
    if figure:
        draw(figure.add_subplot())
        with replacing(arguments.plot) as aside:
            picture = io.BytesIO()
            figure.savefig(picture, format=Path(arguments.plot).suffix[1:].lower(), dpi=150)
            aside.write_bytes(picture.getvalue())
    facts = labelled.facts() | figures
    return facts, [
        text,
        *counted(facts),
        *([f"Drew {printable(arguments.plot)}"] if figure else []),
    ]


def _figure(path: str, inputs: list[Any]) -> Any:
    """Find out before the long pass whether the picture can be made."""
    with needs_extra("plot"):
        from matplotlib.figure import Figure

    check_destination(path, inputs)
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise ValueError(f"{path} must end in .png, .svg, .pdf or .jpg.")
    return Figure(layout="constrained")


def _regression(model: Any, scored: _Scored) -> _Measured:
    errors, shown, seen, every = metrics.RegressionAccumulator(), np.empty((2, 0)), 0, 1
    for truth, prediction, weights in scored:
        errors.update(truth, prediction.ravel(), sample_weight=weights)
        taken = slice(-seen % every, None, every)
        shown, seen = (
            np.hstack([shown, [truth[taken], prediction.ravel()[taken]]]),
            seen + len(truth),
        )
        while shown.shape[1] > _MOST_POINTS:
            shown, every = shown[:, ::2], 2 * every
    figures = errors.result()
    return (
        figures,
        TextTable("Regression", (), [("rows", seen), *figures.items()]).text(),
        lambda ax: plot.residuals(*shown, ax=ax),
    )


def _two_classes(model: Any, scored: _Scored) -> _Measured:
    """Keep the labels and scores, which the exact AUC needs."""
    position = model._positive_position()
    parts = [(truth == position, found[:, position].copy(), w) for truth, found, w in scored]
    y, scores, weights = (
        None if p[0] is None else np.concatenate(p) for p in zip(*parts, strict=True)
    )
    found = metrics.evaluate(
        y, scores, threshold=getattr(model, "threshold_", None), sample_weight=weights
    )
    positive = model.classes_.tolist()[position]
    text = found._table()._replace(title=f"Two classes, with {positive!r} positive").text()
    return (
        {"positive": positive} | found.to_dict(),
        text,
        lambda ax: plot.roc_curve(y, scores, sample_weight=weights, ax=ax),
    )


def _more_classes(model: Any, scored: _Scored) -> _Measured:
    classes = model.classes_
    positions = np.arange(len(classes))
    confusion, loss = (
        metrics.ConfusionAccumulator(labels=positions),
        metrics.LogLossAccumulator(labels=positions),
    )
    for truth, found, weights in scored:
        confusion.update(truth, model._decide(found), sample_weight=weights)
        loss.update(truth, found, sample_weight=weights)
    matrix = confusion.result()
    # Each cell stands for its rows, with their weight.
    true, predicted = np.nonzero(matrix)
    cells = classes[true], classes[predicted]
    weighted: dict[str, Any] = {"sample_weight": matrix[true, predicted]}
    figures = {
        "accuracy": metrics.accuracy_score(*cells, **weighted),
        "macro_f1": metrics.f1_score(*cells, average="macro", **weighted),
        "log_loss": loss.result(),
    }
    rows = [
        [label, *counts] for label, counts in zip(classes.tolist(), matrix.tolist(), strict=True)
    ]
    text = "\n\n".join(
        table.text()
        for table in (
            TextTable(f"{len(classes)} classes", (), list(figures.items())),
            TextTable("True classes down, predicted across", ["", *classes.tolist()], rows),
        )
    )
    return (
        figures | {"classes": classes, "confusion_matrix": matrix},
        text,
        lambda ax: plot.confusion_matrix(*cells, labels=classes, ax=ax, **weighted),
    )
