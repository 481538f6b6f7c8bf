"""fastfit's metrics in the form in which the core computes them for many groups or resamples.

A recipe gets the input and a metric's options. It returns None for a case that only the metric's
own function has, such as several outputs.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_real
from fastfit._common.signals import HeldWarnings
from fastfit._common.types import Array, Floats
from fastfit._validation.arrays import to_numbers
from fastfit._validation.labels import ANY_NUMBER, check_labels, is_table, union_of_classes
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.metrics import _classification as classification
from fastfit.metrics import _per_class as per_class
from fastfit.metrics import _regression as regression
from fastfit.metrics import deviance
from fastfit.metrics._class_counts import false_positive_share
from fastfit.metrics._explained import explained_variance_score, r2_score
from fastfit.metrics._probability import (
    brier_divisor,
    brier_score_loss,
    epsilon_of,
    log_loss,
    positive_coding,
)
from fastfit.metrics._separation import gini_score, ks_score
from fastfit.metrics.confusion import list_labels
from fastfit.metrics.ranking import average_precision_score, roc_auc_score
from fastfit.metrics.scored import check_binary, class_count, column_classes


class Native(NamedTuple):
    metric: core.Metric
    truth: Array
    predicted: Array
    finish: Callable[[Floats], Floats] = np.asarray  # From the core's values to the metric's.


def native_form(
    metric: Any, truth: Array, scores: Array, weights: Array | None, options: dict[str, Any]
) -> Native | None:
    """Check the input and the options as the metric does."""
    if not inspect.isfunction(metric) or is_table(truth):
        return None
    recipe = _RANKINGS.get(metric) or _OTHERS.get(metric)
    if recipe is None or not _takes(recipe, options):
        return None
    # A ranking's checks are in its recipe, as its value over all rows would take a sort.
    if metric in _OTHERS:
        _call_for_checks(metric, truth, scores, weights, options)
    elif not _takes(metric, options):
        return None
    return recipe(truth, scores, **options)


def _takes(function: Callable[..., Any], options: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(None, None, **options)
    except TypeError:
        return False
    return True


def _call_for_checks(
    metric: Any, truth: Array, scores: Array, weights: Array | None, options: dict[str, Any]
) -> None:
    held = HeldWarnings()
    with held:
        metric(truth, scores, **options, **({} if weights is None else {"sample_weight": weights}))
    held.warnings = [each for each in held.warnings if each[1] is not UndefinedMetricWarning]
    held.release()


def _ranking(
    name: str, truth: Array, scores: Array, pos_label: Any = None, max_fpr: float | None = None
) -> Native | None:
    if is_table(scores):
        return None
    limit = 1.0 if max_fpr is None else check_real(max_fpr, "max_fpr", 0, 1, "(]")
    scored = check_binary(truth, pos_label, scores)
    return Native(core.Metric.of_ranking(name, limit), scored.positive_mask(), scored.scores)


def _gini(truth: Array, scores: Array, pos_label: Any = None) -> Native | None:
    native = _ranking("roc_area", truth, scores, pos_label)
    return native and native._replace(finish=lambda areas: 2 * areas - 1)


def _of_numbers(metric: core.Metric, truth: Array, predicted: Array) -> Native | None:
    if is_table(predicted):
        return None
    return Native(metric, to_numbers(truth, "y_true").ravel(), to_numbers(predicted, "y_pred"))


def _errors(
    kind: core.ErrorKind,
    truth: Array,
    predicted: Array,
    parameter: float = 0.0,
    normalize: bool = True,
    finish: Callable[[Floats], Floats] = np.asarray,
) -> Native | None:
    native = _of_numbers(core.Metric.of_errors(kind, parameter, normalize), truth, predicted)
    return native and native._replace(finish=finish)


def _regression(name: str, truth: Array, predicted: Array, parameter: float = 0.0) -> Native | None:
    return _of_numbers(core.Metric.of_regression(name, parameter), truth, predicted)


def _deviance(truth: Array, predicted: Array, power: float = 0) -> Native | None:
    if power == 0:
        return _errors(core.ErrorKind.squared, truth, predicted)
    return _regression("deviance", truth, predicted, power)


def _d2(truth: Array, predicted: Array, power: float = 0) -> Native | None:
    if power == 0:
        return _regression("r2", truth, predicted, 1)
    return _regression("d2", truth, predicted, power)


def _log_loss(truth: Array, y_proba: Array, normalize: bool = True, labels: Any = None) -> Native:
    metric = core.Metric.of_probabilities(epsilon_of(y_proba), False, normalize)
    return Native(metric, _column_codes(truth, y_proba, labels), to_numbers(y_proba, "y_proba"))


def _brier(
    truth: Array,
    y_proba: Array,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: Any = "auto",
) -> Native:
    if is_table(y_proba):
        codes = _column_codes(truth, y_proba, labels)
    else:
        codes = core.encode_labels(positive_coding(truth, pos_label))
    metric = core.Metric.of_probabilities(epsilon_of(y_proba), True, True)
    divisor = brier_divisor(y_proba, scale_by_half)
    return Native(metric, codes, to_numbers(y_proba, "y_proba"), lambda mean: mean / divisor)


def _column_codes(truth: Array, y_proba: Array, labels: Any) -> Array:
    found = check_labels(truth, "y_true", ANY_NUMBER)
    classes = column_classes(found, labels, class_count(y_proba), "y_proba")
    return core.encode_labels(found.coding(classes))


def _classes(
    name: str,
    truth: Array,
    predicted: Array,
    labels: Any = None,
    average: str = "macro",
    share: float = 0.0,
    zero_division: Any = "warn",
) -> Native:
    sides = check_labels(truth, "y_true", ANY_NUMBER), check_labels(predicted, "y_pred", ANY_NUMBER)
    classes = union_of_classes(sides[0].classes, sides[1].classes, "y_true and y_pred")
    code_of = {label: code for code, label in enumerate(classes)}
    scored = [] if labels is None else [code_of.get(label, -1) for label in list_labels(labels)]
    fill = None if zero_division == "warn" else float(zero_division)
    metric = core.Metric.of_classes(name, average, scored, share, fill)
    true_codes, predicted_codes = (core.encode_labels(side.coding(classes)) for side in sides)
    return Native(metric, true_codes, predicted_codes)


def _ratio(
    metric: str,
    truth: Array,
    predicted: Array,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    zero_division: Any = "warn",
    beta: float = 1.0,
) -> Native | None:
    if average is None:
        return None
    if average == "binary":
        labels = [pos_label]
    name = "specificity" if metric == "specificity" else "ratio"
    share = false_positive_share(metric, beta)
    return _classes(name, truth, predicted, labels, average, share, zero_division)


_Recipe = Callable[..., Native | None]
_KIND = core.ErrorKind
_RANKINGS: dict[Any, _Recipe] = {
    roc_auc_score: functools.partial(_ranking, "roc_area"),
    average_precision_score: functools.partial(_ranking, "average_precision", pos_label=1),
    ks_score: functools.partial(_ranking, "ks_distance"),
    gini_score: _gini,
}
_OTHERS: dict[Any, _Recipe] = {
    regression.mean_absolute_error: lambda y, z: _errors(_KIND.absolute, y, z),
    regression.mean_squared_error: lambda y, z: _errors(_KIND.squared, y, z),
    regression.root_mean_squared_error: lambda y, z: _errors(_KIND.squared, y, z, finish=np.sqrt),
    regression.residual_sum_of_squares: lambda y, z: _errors(_KIND.squared, y, z, normalize=False),
    regression.mean_pinball_loss: lambda y, z, alpha=0.5: _errors(_KIND.pinball, y, z, alpha),
    regression.mean_huber_loss: lambda y, z, delta=1.0: _errors(_KIND.huber, y, z, delta),
    regression.median_absolute_error: lambda y, z: _regression("median_absolute_error", y, z),
    r2_score: lambda y, z, force_finite=True: _regression("r2", y, z, force_finite),
    explained_variance_score: lambda y, z, force_finite=True: _regression(
        "explained_variance", y, z, force_finite
    ),
    regression.max_error: lambda y, z: _regression("max_error", y, z),
    regression.mean_absolute_percentage_error: lambda y, z: _errors(_KIND.relative, y, z),
    regression.mean_squared_log_error: lambda y, z: _errors(_KIND.squared_log, y, z),
    regression.root_mean_squared_log_error: lambda y, z: _errors(
        _KIND.squared_log, y, z, finish=np.sqrt
    ),
    deviance.mean_tweedie_deviance: _deviance,
    deviance.mean_poisson_deviance: lambda y, z: _deviance(y, z, 1),
    deviance.mean_gamma_deviance: lambda y, z: _deviance(y, z, 2),
    deviance.d2_tweedie_score: _d2,
    log_loss: _log_loss,
    brier_score_loss: _brier,
    classification.accuracy_score: lambda y, z, normalize=True: _classes(
        "accuracy" if normalize else "right", y, z
    ),
    classification.zero_one_loss: lambda y, z, normalize=True: _classes(
        "error_rate" if normalize else "wrong", y, z
    ),
    classification.balanced_accuracy_score: lambda y, z, adjusted=False: _classes(
        "adjusted_balanced_accuracy" if adjusted else "balanced_accuracy", y, z
    ),
    classification.cohen_kappa_score: lambda y, z: _classes("kappa", y, z),
    classification.matthews_corrcoef: lambda y, z: _classes("matthews", y, z),
    per_class.precision_score: functools.partial(_ratio, "precision"),
    per_class.recall_score: functools.partial(_ratio, "recall"),
    per_class.f1_score: functools.partial(_ratio, "f-score"),
    per_class.fbeta_score: functools.partial(_ratio, "f-score"),
    per_class.specificity_score: functools.partial(_ratio, "specificity"),
}
