"""``fastfit show``: what a model file holds."""

import argparse
import dataclasses
from collections import Counter
from typing import Any

import numpy as np

from fastfit._additive.result import terms_table
from fastfit._cli.report import Outcome
from fastfit._common.messages import list_some
from fastfit._common.text_table import TextTable, printable
from fastfit._many import GroupFits
from fastfit._many.group_fits import groups_table, shared_model
from fastfit._model.fitted import fitted_model
from fastfit.io import load
from fastfit.linear_model.base import LinearModel
from fastfit.terms.columns import LevelColumn
from fastfit.terms.spec import ModelSpec
from fastfit.terms.term import LevelTerm

# A term with more features than this shows only its first few.
_MOST_FEATURES, _FIRST_FEATURES = 100, 20
_KINDS = {
    "number": "Numeric columns",
    "date": "Dates, as days since 1970",
    "duration": "Durations, in days",
}


def run(arguments: argparse.Namespace) -> Outcome:
    loaded = load(arguments.model)
    facts, lines = describe(loaded)
    if isinstance(loaded, GroupFits):
        return facts, [*lines, "", groups_table(_for_positive_class(loaded), arguments.all).text()]
    if "terms" in facts and not arguments.all:
        return facts, lines
    model = fitted_model(loaded)
    names = ["(intercept)", *facts["features"]]
    weights = np.column_stack([facts["intercepts"], facts["coefficients"]]).astype(float)
    rows: list[list[Any]] = []
    start = 0
    for size in [1, *(term.size for term in model.spec.terms)]:
        shown = size if arguments.all or size <= _MOST_FEATURES else _FIRST_FEATURES
        rows += ([names[j], *weights[:, j].tolist()] for j in range(start, start + shown))
        if shown < size:
            rows.append([f"... and {size - shown:,} more (see --all)", *[""] * len(weights)])
        start += size
    if "classes" in facts:
        headings = [facts["positive"]] if "positive" in facts else facts["classes"]
        title = f"Coefficients of the {model.score_name}"
    else:
        headings = range(len(weights)) if len(weights) > 1 else []
        title = "Coefficients of the log of the mean" if model.link == "log" else "Coefficients"
        title += f" of the {model.score_name}" * (model.family.most_target == 1)
    table = TextTable(title, ["", *headings] if headings else [], rows)
    return facts, [*lines, "", table.text()]


def describe(loaded: LinearModel | GroupFits, with_names: bool = True) -> Outcome:
    """Describe a model. With two classes, the coefficients are for the positive class."""
    if isinstance(loaded, GroupFits):
        return _describe_groups(_for_positive_class(loaded), with_names)
    model, state = fitted_model(loaded), vars(loaded)
    spec, (coef, intercepts, _) = model.spec, model.facing_positive()
    names = spec.feature_names if spec.has_names else [f"x{j}" for j in range(spec.size)]
    # A cross-validated estimator has its chosen penalty as a fitted attribute.
    penalty = {}
    for name in ("alpha", "C", "l1_ratio", "quantile", "family", "power", "theta"):
        value = state.get(name + "_", state.get(name))
        if value is not None and (name != "power" or state.get("family", "tweedie") == "tweedie"):
            penalty[name] = value
    facts: dict[str, Any] = {
        "estimator": model.name,
        "parameters": _parameters(loaded),
        "penalty": penalty,
        "target": model.target,
        "columns": loaded.encoder_.columns_ if spec.is_encoded else None,
        "features": list(names) if with_names else [],
        "coefficients": coef,
        "intercepts": intercepts,
    }
    if model.link in ("probit", "cloglog"):
        facts["link"] = model.link
    settings = ", ".join(
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in penalty.items()
    )
    if "link" in facts:
        settings += f", link={model.link!r}"
    if state.get("standardize"):
        settings += ", standardize=True"
    lines = [f"Model: {model.name}({settings})"]
    facts |= {
        name: state[f"{name}_"] for name in ("fitted_at", "n_rows", "notes") if f"{name}_" in state
    }
    if "notes" in facts:
        lines.append(f"Notes: {facts['notes']}")
    if model.target is not None:
        lines.append(f"Target: {model.target}")
    if offset := model.offset_column:
        facts[offset.kind] = offset.name
        lines.append(f"{offset.kind.capitalize()}: {offset.name}")
    if model.classes is not None:
        facts["classes"] = classes = model.classes.tolist()
        lines.append(f"Classes: {list_some(classes)}")
        if (positive := model.positive_class) is not None:
            threshold = 0.5 if model.threshold is None else model.threshold
            facts |= {"positive": positive, "threshold": threshold}
            facts |= {"coefficients": coef + 0.0, "intercepts": intercepts + 0.0}  # Not -0.0.
            line = f"Positive class: {positive!r}, at threshold {threshold:g}"
            if "positive_class_" not in state:
                line += f" (the last in order; for {classes[0]!r}, use --positive)"
            lines.append(line)
    if terms := getattr(loaded, "terms_", None):
        facts["terms"] = [
            {key: getattr(own, key) for key in ("name", "kind", "importance", "edf", "sd")}
            for own in terms.values()
        ]
        return facts, [*map(printable, lines), "", terms_table(terms, slice(None), []).text(), ""]
    if spec.is_encoded:
        lines += _encoding(spec)
    return facts, list(map(printable, lines))


def _describe_groups(fits: GroupFits, with_names: bool) -> Outcome:
    facts, lines = describe(shared_model(fits), with_names)
    facts |= {"by": fits.group_names, "keys": fits.keys, "group_rows": fits.rows}
    facts |= {"status": fits.status, "coefficients": fits.coef, "intercepts": fits.intercept}
    counts = ", ".join(f"{n:,} {status}" for status, n in Counter(fits.status).most_common())
    by = f" by {list_some(fits.group_names)}" if fits.group_names else ""
    return facts, [*lines, printable(f"Groups{by}: {counts}")]


def _for_positive_class(fits: GroupFits) -> GroupFits:
    if fitted_model(shared_model(fits)).positive == 1:
        return fits
    return dataclasses.replace(fits, coef=0.0 - fits.coef, intercept=0.0 - fits.intercept)


def _parameters(estimator: LinearModel) -> dict[str, Any]:
    parameters = estimator.get_params(deep=False)
    if encoder := parameters.pop("encoder", None):
        parameters["encoder"] = encoder.get_params()
    return parameters


def _encoding(spec: ModelSpec) -> list[str]:
    lines = []
    filling = ", imputed with the mean" if spec.rules.cleans else ""
    for kind, what in _KINDS.items():
        if names := [column.name for column in spec.numbers if column.kind == kind]:
            lines.append(f"{what}{filling}: {list_some(names)}")
    for term in spec.terms:
        column, *others = term.columns
        if isinstance(term, LevelTerm) and isinstance(column, LevelColumn) and not others:
            levels = column.shown_levels()
            against = f", against {levels[0]!r}" if term.drops_reference else ""
            pooled = f", with {len(column.rare):,} pooled as rare" if column.rare else ""
            lines.append(
                f"Categorical {column.name!r}, one-hot{against}{pooled}: {list_some(levels, 8)}"
            )
    if spec.rules.functions:
        lines.append(f"Terms: {list_some([function.label for function in spec.rules.functions])}")
    if crossed := dict.fromkeys(term.label for term in spec.terms if len(term.columns) > 1):
        lines.append(f"Interactions: {list_some(list(crossed))}")
    for number in spec.numbers:
        if number.origin:
            lines.append(f"In interactions, {number.label!r} is measured from {number.origin!r}")
    return lines
