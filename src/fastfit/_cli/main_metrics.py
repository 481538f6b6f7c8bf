"""A model's main metrics by group of rows, and their bootstrap intervals."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit import metrics
from fastfit._cli.measures import actual_over_expected
from fastfit._common.signals import warn
from fastfit._common.text_table import TextTable
from fastfit._common.types import Array
from fastfit._model.fitted import FittedModel
from fastfit._table.grouping import Grouping, joined_keys, listed_keys
from fastfit.exceptions import UndefinedMetricWarning

Section = tuple[dict[str, Any], TextTable]

_POWERS = {"poisson": 1.0, "gamma": 2.0}


class MetricCall(NamedTuple):
    metric: Callable[..., Any]
    truth: Array
    predicted: Array


def main_metrics(model: FittedModel, truth: Array, scores: Array) -> dict[str, MetricCall]:
    """Return them under the names that `measures` uses. `truth` has classes as positions."""
    if model.classes is None:
        family, measures = model.family, dict[str, Callable[..., Any]]()
        if (power := _POWERS.get(family.name, family.parameters.get("power"))) is not None:
            measures["mean_deviance"] = functools.partial(
                metrics.mean_tweedie_deviance, power=power
            )
        elif family.is_quadratic:
            measures["r2_score"] = metrics.r2_score
        if model.link != "identity":
            measures["actual_over_expected"] = actual_over_expected
        measures["root_mean_squared_error"] = metrics.root_mean_squared_error
        measures["mean_absolute_error"] = metrics.mean_absolute_error
        return {
            name: MetricCall(metric, truth, scores.ravel()) for name, metric in measures.items()
        }
    predicted = model.decide(scores)
    log_loss = functools.partial(metrics.log_loss, labels=np.arange(len(model.classes)))
    calls = {
        "accuracy": MetricCall(metrics.accuracy_score, truth, predicted),
        "log_loss": MetricCall(log_loss, truth, scores),
    }
    if len(model.classes) > 2:
        macro_f1 = functools.partial(metrics.f1_score, average="macro")
        return calls | {"macro_f1": MetricCall(macro_f1, truth, predicted)}
    ranked = truth == model.positive, scores[:, model.positive].copy()
    return {
        "auc": MetricCall(metrics.roc_auc_score, *ranked),
        "average_precision": MetricCall(metrics.average_precision_score, *ranked),
    } | calls


def in_groups(calls: dict[str, MetricCall], weights: Array | None, grouping: Grouping) -> Section:
    found = {
        name: metrics.by_group(*call, groups=grouping, sample_weight=weights)
        for name, call in calls.items()
    }
    columns = {"rows": next(iter(found.values())).counts}
    columns |= {name: result.values for name, result in found.items()}
    rows = zip(*map(listed_keys, [*grouping.columns, *columns.values()]), strict=True)
    table = TextTable("By group", [*(grouping.names or ()), *columns], list(rows))
    facts = {"columns": grouping.names, "keys": joined_keys(grouping.columns)} | columns
    return {"by": facts}, table


def with_intervals(
    calls: dict[str, MetricCall],
    weights: Array | None,
    clusters: Grouping | None,
    count: int,
    seed: int,
) -> Section:
    facts: dict[str, dict[str, Any]] = {}
    rows = []
    for name, call in calls.items():
        with warnings.catch_warnings(record=True, action="always") as caught:
            found = metrics.bootstrap(
                *call,
                n_resamples=count,
                random_state=seed,
                clusters=clusters,
                sample_weight=weights,
            )
        facts[name] = {"estimate": found.estimate, "low": found.low, "high": found.high}
        rows.append([name, *facts[name].values()])
        if causes := " ".join(dict.fromkeys(str(warning.message) for warning in caught)):
            facts[name]["note"] = causes
            warn(f"The interval of {name}: {causes}", UndefinedMetricWarning)
    units = "the rows" if clusters is None else f"{clusters.size:,} clusters"
    title = f"95% intervals, from {count:,} resamples of {units}"
    table = TextTable(title, ["", "estimate", "low", "high"], rows)
    return {"intervals": facts}, table
