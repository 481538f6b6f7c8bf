"""A model's metrics on a table, with their printed tables and plots, for each kind of target."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit import metrics, plot
from fastfit._common.text_table import TextTable
from fastfit._common.types import Array
from fastfit._model.fitted import FittedModel
from fastfit._validation.arrays import check_weights
from fastfit._validation.features import Features
from fastfit._validation.parts import joined
from fastfit.optimize.data import Data
from fastfit.optimize.deviance import deviance, share_explained
from fastfit.optimize.families import of_proportions

# True values or class positions, predictions or probabilities, and weights.
Scored: TypeAlias = Iterable[tuple[Array, Array, Array | None]]
# The metrics, their tables, and by name the function that draws each plot on some axes.
_Measured: TypeAlias = tuple[dict[str, Any], list[TextTable], dict[str, Callable[..., Any]]]
_MOST_POINTS = 200_000  # Of a residual plot, whose memory is not to grow with the file.


def of_regression(scored: Scored) -> _Measured:
    errors = metrics.RegressionAccumulator()
    points, rows, stride = np.empty((2, 0)), 0, 1
    for truth, prediction, weights in scored:
        errors.update(truth, prediction.ravel(), sample_weight=weights)
        taken = slice(-rows % stride, None, stride)
        points = np.hstack([points, [truth[taken], prediction.ravel()[taken]]])
        rows += len(truth)
        while points.shape[1] > _MOST_POINTS:
            points, stride = points[:, ::2], 2 * stride
    values = errors.result()
    table = TextTable("Regression", (), [("rows", rows), *values.items()])
    return values, [table], {"Residuals": partial(plot.residuals, *points)}


def by_deviance(
    family: core.Family, scored: Scored, offsets: Array | None, of_rates: bool
) -> _Measured:
    """Keep the rows, since D² compares with the best intercept for their offsets."""
    y, means, weights = map(joined, zip(*scored, strict=True))
    data = Data(Features([], len(y), 0, None), y, check_weights(weights, len(y)), True, offsets)
    scores = np.log(np.maximum(means, np.finfo(float).tiny))
    name, any_link = family.name.replace("_", " "), family
    if family.most_target == 1:  # The deviance of given probabilities is the same by every link.
        scores -= np.log1p(-np.minimum(means, np.nextafter(1, 0)))
        name, any_link = "binomial", of_proportions("logistic")
    total = deviance(any_link, data, scores)
    errors, _, plots = of_regression([(y, means, weights)])
    values = {
        "deviance": total,
        "mean_deviance": total / data.total_weight(),
        "d2_score": share_explained(family, data, total),
        "mean_target": float(np.average(y, weights=weights)),
        "mean_prediction": float(np.average(means, weights=weights)),
        "actual_over_expected": actual_over_expected(y, means, weights),
    }
    values |= {name: errors[name] for name in ("mean_absolute_error", "root_mean_squared_error")}
    title = f"Regression, {name} family"
    title += ", on rates weighted by exposure" * of_rates
    # Rates have their exposure as their weights already. An offset counts as its logarithm.
    exposure = None if offsets is None or family.most_target == 1 else np.exp(offsets)
    own: dict[str, Any] = {"exposure": exposure, "sample_weight": weights}
    if y.min() >= 0 and data.counted(y).any():
        values["gini"] = metrics.lorenz_gini_score(y, means, **own)
        plots["Lorenz curve"] = partial(plot.lorenz_curve, y, means, **own)
    table = TextTable(title, (), [("rows", len(y)), *values.items()])
    by_rate = metrics.actual_vs_expected(y, means, **own)
    plots["Actual against expected"] = partial(plot.actual_vs_expected, y, means, **own)
    binned: dict[str, Any] = {"actual_vs_expected": vars(by_rate)}
    return values | binned, [table, *by_rate.__fastfit_tables__()], plots


def actual_over_expected(y: Array, means: Array, sample_weight: Array | None = None) -> float:
    expected = float(np.average(means, weights=sample_weight))
    return float(np.average(y, weights=sample_weight)) / expected if expected else np.nan


def of_two_classes(model: FittedModel, scored: Scored) -> _Measured:
    """Keep the labels and scores, which the exact AUC needs."""
    position = model.positive
    parts = [(truth == position, scores[:, position].copy(), w) for truth, scores, w in scored]
    y, scores, weights = map(joined, zip(*parts, strict=True))
    result = metrics.evaluate(y, scores, threshold=model.threshold, sample_weight=weights)
    positive = model.positive_class
    title = f"Two classes, with {positive!r} positive"
    tables = result.__fastfit_tables__()
    tables[0] = tables[0]._replace(title=title)
    values = {"positive": positive} | result.to_dict()
    values["lift"] = vars(result.lift)
    values["calibration"] = dict(
        zip(("prob_true", "prob_pred"), result.calibration or (), strict=True)
    )
    kinds: dict[str, Any] = {
        "ROC curve": plot.roc_curve,
        "Calibration": plot.calibration_curve,
        "Lift": plot.lift_curve,
    }
    return (
        values,
        tables,
        {name: partial(own, y, scores, sample_weight=weights) for name, own in kinds.items()},
    )


def of_more_classes(model: FittedModel, classes: Array, scored: Scored) -> _Measured:
    positions = np.arange(len(classes))
    confusion = metrics.ConfusionAccumulator(labels=positions)
    loss = metrics.LogLossAccumulator(labels=positions)
    for truth, probabilities, weights in scored:
        confusion.update(truth, model.decide(probabilities), sample_weight=weights)
        loss.update(truth, probabilities, sample_weight=weights)
    matrix = confusion.result()
    # Each cell stands for its rows, with their weight.
    true, predicted = np.nonzero(matrix)
    cells = classes[true], classes[predicted]
    weighted: dict[str, Any] = {"sample_weight": matrix[true, predicted]}
    values = {
        "accuracy": metrics.accuracy_score(*cells, **weighted),
        "macro_f1": metrics.f1_score(*cells, average="macro", **weighted),
        "log_loss": loss.result(),
    }
    labels = classes.tolist()
    rows = [[label, *counts] for label, counts in zip(labels, matrix.tolist(), strict=True)]
    summary = TextTable(f"{len(classes)} classes", (), list(values.items()))
    crossed = TextTable("True classes down, predicted across", ["", *labels], rows)
    return (
        values | {"classes": classes, "confusion_matrix": matrix},
        [summary, crossed],
        {"Confusion matrix": partial(plot.confusion_matrix, *cells, labels=classes, **weighted)},
    )
