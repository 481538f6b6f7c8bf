"""The per-class metrics as one table."""

from collections.abc import Sequence
from typing import Any

from fastfit._common.messages import list_some
from fastfit._common.parameters import check_flag, check_integer
from fastfit._common.signals import warn
from fastfit._common.text_table import printable
from fastfit._common.types import ArrayLike
from fastfit._validation.labels import as_labels_array
from fastfit.metrics._class_counts import ClassCounts
from fastfit.metrics._multilabel import count_indicators
from fastfit.metrics.confusion import count_confusion, list_labels
from fastfit.metrics.row_order import checks_row_order

_METRICS = ("precision", "recall", "f-score")
_HEADINGS = ("precision", "recall", "f1-score", "support")


@checks_row_order
def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    target_names: Sequence[str] | None = None,
    sample_weight: ArrayLike = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: Any = "warn",
) -> Any:
    """Return `precision_recall_fscore_support` of each class and its averages, as text or a dict.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight, zero_division
        As in `precision_recall_fscore_support`.
    target_names : list of str, optional
        Names to show in place of the labels.
    digits : int
        The number of decimal places in the text.
    output_dict : bool
        Return a dict for each class and average, in place of text.

    Returns
    -------
    str or dict

    Examples
    --------
    >>> classification_report(["a", "a", "b"], ["a", "b", "b"], output_dict=True)["b"]["precision"]
    0.5
    """
    digits = check_integer(digits, "digits", 0, 100)
    truth, prediction = as_labels_array(y_true, "y_true"), as_labels_array(y_pred, "y_pred")
    if (indicators := count_indicators(truth, prediction, labels, sample_weight)) is None:
        cells = count_confusion(truth, prediction, sample_weight)
        counts = ClassCounts.of(cells, cells.classes if labels is None else list_labels(labels))
    else:
        counts = ClassCounts(indicators.labels, *indicators.of_labels)
    names = [str(name) for name in (counts.labels if target_names is None else target_names)]
    if len(names) != len(counts.labels):
        unmatched = list_some(counts.labels[len(names) :] or names[len(counts.labels) :])
        message = (
            f"There are {len(counts.labels)} classes, but {len(names)} target_names. "
            f"Left over: {unmatched}."
        )
        if labels is None:
            raise ValueError(message)
        warn(message, UserWarning)
    support = counts.support if sample_weight is not None else counts.support.astype(int)
    scores = [counts.score(metric, None, zero_division) for metric in _METRICS]
    rows = list(zip(names, zip(*scores, support, strict=True), strict=False))
    means = {}
    for average in ("micro", "macro", "weighted"):
        averaged = [counts.score(metric, average, zero_division, quiet=True) for metric in _METRICS]
        means[f"{average} avg"] = (*averaged, support.sum())
    if indicators is not None:
        of_rows = ClassCounts.of_rows(indicators)
        averaged = [of_rows.score(metric, "samples", zero_division) for metric in _METRICS]
        means["samples avg"] = (*averaged, support.sum())
    elif set(counts.labels) >= set(cells.classes):
        means = {"accuracy": means.pop("micro avg")} | means

    if check_flag(output_dict, "output_dict"):
        report: dict[str, Any] = {}
        for name, row in [*rows, *means.items()]:
            report[name] = dict(zip(_HEADINGS, map(float, row), strict=True))
        if "accuracy" in means:
            report["accuracy"] = means["accuracy"][0]
        return report
    width = max(digits, *(len(printable(name)) for name in [*names, *means]))

    def line(name: str, texts: Sequence[str]) -> str:
        return f"{printable(name):>{width}} " + "".join(f" {text:>9}" for text in texts) + "\n"

    def formatted(row: Sequence[Any]) -> list[str]:
        return [f"{value:.{digits}f}" for value in row[:3]] + [str(row[3])]

    body, foot = "".join(line(name, formatted(row)) for name, row in rows), ""
    for name, row in means.items():
        foot += line(name, ["", "", *formatted(row)[2:]] if name == "accuracy" else formatted(row))
    return "\n".join([line("", _HEADINGS), body, foot])
