"""Plots of a classifier's output."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastfit import metrics
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.arrays import to_numbers
from fastfit._validation.labels import ANY_NUMBER, check_labels, is_table
from fastfit.metrics.confusion import count_confusion
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import column_classes, positive_label
from fastfit.plot.axes import GUIDE, Axes, as_literal, labelled_axes

_GRID = 2000  # Finer than any picture's pixels.
_MOST_CLASSES = 100
_MOST_WRITTEN = 20


@checks_row_order
def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `fastfit.metrics.roc_curve` and the diagonal of chance, with the AUC in the legend.

    Parameters
    ----------
    y_true, pos_label, sample_weight
        As in `fastfit.metrics.roc_curve`.
    y_score : array-like of shape (n,) or (n, classes), or a dict of those by model name
        With a column for each class, in sorted order, it draws each class against the rest, or
        only `pos_label`. Two classes give one curve.
    label : str, optional
        The curve's name in the legend.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = roc_curve([0, 0, 1, 1], [1, 3, 2, 4], label="first")
    >>> ax = roc_curve([0, 0, 1, 1], [1, 2, 3, 4], label="second", ax=ax)
    """
    models = y_score if isinstance(y_score, Mapping) else {None: y_score}
    curves = []
    for model, all_scores in models.items():
        for name, positive, scores in _scores_by_class(y_true, all_scores, pos_label):
            fpr, tpr, _ = metrics.roc_curve(
                y_true, scores, pos_label=positive, sample_weight=sample_weight
            )
            if np.isnan(fpr[0] + tpr[0]):
                raise ValueError("A ROC curve needs rows of both classes.")
            names = ", ".join(str(part) for part in (label, model, name) if part is not None)
            entry = _legend_entry(names or None, "AUC", metrics.auc(fpr, tpr))
            curves.append((_thinned(fpr, tpr), entry))
    if not curves:
        raise ValueError("y_score is an empty dict.")
    ax = labelled_axes(ax, "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], **GUIDE)
    for points, entry in curves:
        ax.plot(*points, label=entry)
    return _unit_square(ax, "lower right")


@checks_row_order
def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `fastfit.metrics.precision_recall_curve` as steps, with a line at the prevalence.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `fastfit.metrics.precision_recall_curve`.
    label : str, optional
        The curve's name in the legend.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = precision_recall_curve([0, 0, 1, 1], [1, 3, 2, 4])
    """
    precision, recall, _ = metrics.precision_recall_curve(
        y_true, y_score, pos_label=pos_label, sample_weight=sample_weight
    )
    ax = labelled_axes(ax, "Recall", "Precision")
    ax.axhline(precision[0], **GUIDE)
    entry = _legend_entry(label, "AP", abs(float(np.diff(recall) @ precision[:-1])))
    ax.plot(*_thinned(recall, precision), drawstyle="steps-post", label=entry)
    return _unit_square(ax, "lower left")


@checks_row_order
def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
    normalize: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `fastfit.metrics.confusion_matrix` of up to 100 classes as a shaded grid.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight, normalize
        As in `fastfit.metrics.confusion_matrix`.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = confusion_matrix(["cat", "dog", "dog"], ["cat", "cat", "dog"])
    """
    cells = count_confusion(y_true, y_pred, sample_weight).restricted(labels)
    if len(cells.classes) > _MOST_CLASSES:
        raise ValueError(
            f"There are {len(cells.classes)} classes; choose up to {_MOST_CLASSES} with `labels`."
        )
    matrix, names = cells.dense(normalize), [as_literal(name) for name in cells.classes]
    ax = labelled_axes(ax, "Predicted", "True")
    image = ax.imshow(matrix, cmap="Blues", vmin=0)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 40 else {}
    ax.set_xticks(range(len(names)), names, **slant)
    ax.set_yticks(range(len(names)), names)
    if len(names) > _MOST_WRITTEN:
        ax.figure.colorbar(image, ax=ax)
        return ax
    for (i, j), value in np.ndenumerate(matrix):
        text = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        color = "white" if value > matrix.max() / 2 else "black"
        ax.text(j, i, text, ha="center", va="center", color=color)
    return ax


def _scores_by_class(
    y_true: ArrayLike, y_score: ArrayLike, pos_label: Any
) -> list[tuple[Any, Any, Array]]:
    """Return each curve's name, its positive class and its scores."""
    scores = to_numbers(y_score, "y_score")
    if not is_table(scores):
        return [(None, pos_label, scores)]
    truth = check_labels(y_true, "y_true", ANY_NUMBER)
    drawn = classes = column_classes(truth, None, scores.shape[1], "y_score")
    if pos_label is not None:
        drawn = [positive_label(truth, pos_label)]
    elif len(classes) == 2:
        drawn = classes[1:]
    if len(drawn) > _MOST_WRITTEN:
        raise ValueError(
            f"A plot shows at most {_MOST_WRITTEN} classes, not {len(drawn)}; pass pos_label."
        )
    return [(label, label, scores[:, classes.index(label)]) for label in drawn]


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Keep the points at which a curve in the unit square enters or leaves a cell of the grid."""
    moves = np.diff(np.floor(x * _GRID) * (_GRID + 1) + np.floor(y * _GRID)) != 0
    kept = np.append(True, moves) | np.append(moves, True)
    return x[kept], y[kept]


def _legend_entry(label: str | None, metric: str, value: float) -> str:
    score = f"{metric} {value:.3f}"
    return score if label is None else f"{as_literal(label)} ({score})"


def _unit_square(ax: Axes, corner: Any) -> Axes:
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    ax.legend(loc=corner)
    return ax
