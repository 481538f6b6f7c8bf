"""``fastfit show``: what a model file holds."""

import argparse
from typing import Any

import numpy as np

from fastfit._cli.report import Outcome
from fastfit._text_table import TextTable, printable
from fastfit._validation.features import list_some
from fastfit.io import load


def run(arguments: argparse.Namespace) -> Outcome:
    model = load(arguments.model)
    facts, lines = describe(model)
    names = ["(intercept)", *facts["features"]]
    weights = np.column_stack([facts["intercepts"], facts["coefficients"]]).astype(float)
    rows = [[name, *values] for name, values in zip(names, weights.T.tolist(), strict=True)]
    if "classes" in facts:
        headings = [facts["positive"]] if "positive" in facts else facts["classes"]
        title = "Coefficients of the log-odds"
    else:
        headings, title = range(len(weights)) if len(weights) > 1 else [], "Coefficients"
    return facts, [*lines, "", TextTable(title, ["", *headings] if headings else [], rows).text()]


def describe(model: Any) -> Outcome:
    """Give all but the table of coefficients. For two classes, those are the positive one's."""
    state, encoder = vars(model), getattr(model, "encoder_", None)
    coef = np.atleast_2d(model.coef_)
    names = encoder.get_feature_names_out() if encoder else state.get("feature_names_in_")
    # A cross-validated estimator has its chosen penalty as a fitted attribute.
    penalty = {
        name: value
        for name in ("alpha", "C", "l1_ratio", "quantile")
        if (value := state.get(name + "_", state.get(name))) is not None
    }
    facts = {
        "estimator": type(model).__name__,
        "parameters": model.get_params(),
        "penalty": penalty,
        "target": state.get("target_name_"),
        "columns": encoder.columns_ if encoder else None,
        "features": [f"x{j}" for j in range(coef.shape[1])] if names is None else list(names),
        "coefficients": coef,
        "intercepts": np.broadcast_to(model.intercept_, len(coef)),
    }
    settings = ", ".join(
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in penalty.items()
    )
    lines = [f"Model: {facts['estimator']}({settings})"]
    if facts["target"] is not None:
        lines.append(f"Target: {facts['target']}")
    if "classes_" in state:
        facts["classes"] = classes = model.classes_.tolist()
        lines.append(f"Classes: {list_some(classes)}")
        if len(classes) == 2:
            position = model._positive_position()
            facts |= {"positive": classes[position], "threshold": state.get("threshold_", 0.5)}
            for name in ("coefficients", "intercepts"):
                facts[name] = facts[name] * (2 * position - 1) + 0.0
            lines.append(
                f"Positive class: {classes[position]!r}, at threshold {facts['threshold']:g}"
            )
    return facts, list(map(printable, lines + (_encoding(encoder) if encoder else [])))


def _encoding(encoder: Any) -> list[str]:
    lines = []
    for kind, what in (("number", "Numbers"), ("date", "Dates, as days since 1970")):
        if names := [column["name"] for column in encoder.columns_ if column["kind"] == kind]:
            lines.append(f"{what}, with the mean where missing: {list_some(names)}")
    for column in encoder.columns_:
        if levels := ["(missing)" if v is None else v for v in column.get("levels", ())]:
            reference = f", against {levels[0]!r}" * encoder.drop_reference
            lines.append(f"Text {column['name']!r}, one-hot{reference}: {list_some(levels, 8)}")
    return lines
