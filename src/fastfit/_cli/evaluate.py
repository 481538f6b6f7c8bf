"""``fastfit evaluate``."""

import argparse
import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fastfit import metrics, plot
from fastfit._cli.columns import open_table, target_and_weight
from fastfit._cli.labelled import LabelledTable, joined
from fastfit._cli.report import Outcome, count_lines
from fastfit._offset_column import LOG_LINKED
from fastfit._optional import needs_extra
from fastfit._text_table import TextTable, printable
from fastfit._typing import Array
from fastfit._validation.arrays import check_weights
from fastfit._validation.features import Features
from fastfit.io import load
from fastfit.io._encoding.batch_cells import warn_of_lookalikes
from fastfit.io._model_file.table_model import class_texts, with_table
from fastfit.io._output import check_destination, replacing
from fastfit.io._scoring.predictor import Predictor
from fastfit.optimize._data import Data
from fastfit.optimize._deviance import deviance, deviance_explained
from fastfit.plot._axes import as_literal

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
    expected = [*predictor.columns, model.target_name_, *filter(None, [arguments.weight])]
    table = open_table(arguments, expected)
    target, weight = target_and_weight(table, model.target_name_, arguments.weight)
    predictor.match_unnamed_features(table, (target, weight))
    figure = arguments.plot and _figure(arguments.plot, [arguments.model, *table.paths])
    family = model._family() if model._family().name in LOG_LINKED else None
    labelled = LabelledTable(
        table,
        predictor.inputs,
        predictor.text_inputs,
        target,
        weight,
        bool(predictor.classes),
        arguments.strict,
        class_texts(model.classes_) if predictor.classes else None,
        predictor.offset,
        family,
    )

    offsets: list[Array | None] = []

    def scored() -> Iterator[tuple[Array, Array, Array | None]]:
        for rows in labelled:
            if predictor.classes:
                truth = rows.class_positions(model.classes_)
            else:
                truth = rows.targets.to_numpy()
            if family is not None:
                offsets.append(rows.offsets)
            yield truth, predictor.encode_and_predict(rows.batch, labelled.counts), rows.weights

    measure = {0: _regression, 2: _two_classes}.get(len(predictor.classes), _more_classes)
    if family is None:
        figures, text, draw = measure(model, scored())
    else:
        figures, text, draw = _counts_or_amounts(model, list(scored()), joined(offsets))
    warn_of_lookalikes(labelled.counts, table.source)
    facts = labelled.facts() | figures
    lines = [text, *count_lines(facts)]
    if figure:
        draw(figure)
        with replacing(arguments.plot) as temporary:
            picture = io.BytesIO()
            figure.savefig(picture, format=Path(arguments.plot).suffix[1:].lower(), dpi=150)
            temporary.write_bytes(picture.getvalue())
        lines.append(f"Drew {printable(arguments.plot)}")
    return facts, lines


def _figure(path: str, inputs: list[Any]) -> Any:
    """Find out before the long pass whether the picture can be made."""
    with needs_extra("plot"):
        from matplotlib.figure import Figure

    check_destination(path, inputs)
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise ValueError(f"{path} must end in .png, .svg, .pdf or .jpg.")
    return Figure(layout="constrained")


def _regression(model: Any, scored: _Scored) -> _Measured:
    errors = metrics.RegressionAccumulator()
    points, rows, stride = np.empty((2, 0)), 0, 1
    for truth, prediction, weights in scored:
        errors.update(truth, prediction.ravel(), sample_weight=weights)
        taken = slice(-rows % stride, None, stride)
        points = np.hstack([points, [truth[taken], prediction.ravel()[taken]]])
        rows += len(truth)
        while points.shape[1] > _MOST_POINTS:
            points, stride = points[:, ::2], 2 * stride
    figures = errors.result()
    text = TextTable("Regression", (), [("rows", rows), *figures.items()]).text()
    return figures, text, lambda figure: plot.residuals(*points, ax=figure.add_subplot())


def _counts_or_amounts(model: Any, scored: _Scored, offsets: Array | None) -> _Measured:
    """Keep the rows, since D² compares with the best intercept for their offsets."""
    y, means, weights = map(joined, zip(*scored, strict=True))
    data = Data(Features([], len(y), 0, None), y, check_weights(weights, len(y)), True, offsets)
    family, scores = model._family(), np.log(np.maximum(means, np.finfo(float).tiny))
    total = deviance(family, data, scores)
    errors, _, draw = _regression(model, [(y, means, weights)])
    figures = {
        "deviance": total,
        "mean_deviance": total / data.total_weight(),
        "d2_score": deviance_explained(family, data, scores),
        "mean_target": float(np.average(y, weights=weights)),
        "mean_prediction": float(np.average(means, weights=weights)),
    }
    figures |= {name: errors[name] for name in ("mean_absolute_error", "root_mean_squared_error")}
    title = f"Regression, {family.name.replace('_', ' ')} family"
    return figures, TextTable(title, (), [("rows", len(y)), *figures.items()]).text(), draw


def _two_classes(model: Any, scored: _Scored) -> _Measured:
    """Keep the labels and scores, which the exact AUC needs."""
    position = model._positive_position()
    parts = [(truth == position, scores[:, position].copy(), w) for truth, scores, w in scored]
    y, scores, weights = map(joined, zip(*parts, strict=True))
    threshold = getattr(model, "threshold_", None)
    result = metrics.evaluate(y, scores, threshold=threshold, sample_weight=weights)
    positive = model.classes_.tolist()[position]
    title = f"Two classes, with {positive!r} positive"
    tables = [result._table()._replace(title=title), *result._binned_tables()]
    figures = {"positive": positive} | result.to_dict()
    figures["lift"] = vars(result.lift)
    figures["calibration"] = dict(
        zip(("prob_true", "prob_pred"), result.calibration or (), strict=True)
    )

    def draw(figure: Any) -> None:
        figure.set_size_inches(12, 4.2)
        figure.suptitle(as_literal(title))
        pictures: Any = plot.roc_curve, plot.calibration_curve, plot.lift_curve
        for picture, ax in zip(pictures, figure.subplots(1, 3), strict=True):
            picture(y, scores, sample_weight=weights, ax=ax)

    return figures, "\n\n".join(table.text() for table in tables), draw


def _more_classes(model: Any, scored: _Scored) -> _Measured:
    classes = model.classes_
    positions = np.arange(len(classes))
    confusion = metrics.ConfusionAccumulator(labels=positions)
    loss = metrics.LogLossAccumulator(labels=positions)
    for truth, probabilities, weights in scored:
        confusion.update(truth, model._decide(probabilities), sample_weight=weights)
        loss.update(truth, probabilities, sample_weight=weights)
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
    labels = classes.tolist()
    rows = [[label, *counts] for label, counts in zip(labels, matrix.tolist(), strict=True)]
    summary = TextTable(f"{len(classes)} classes", (), list(figures.items()))
    crossed = TextTable("True classes down, predicted across", ["", *labels], rows)
    return (
        figures | {"classes": classes, "confusion_matrix": matrix},
        f"{summary.text()}\n\n{crossed.text()}",
        lambda figure: plot.confusion_matrix(
            *cells, labels=classes, ax=figure.add_subplot(), **weighted
        ),
    )
