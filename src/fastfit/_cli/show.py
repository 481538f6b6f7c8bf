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
        headings = range(len(weights)) if len(weights) > 1 else []
        title = "Coefficients"
    table = TextTable(title, ["", *headings] if headings else [], rows)
    return facts, [*lines, "", table.text()]


def describe(model: Any) -> Outcome:
    """Give all but the table of coefficients. For two classes, those are the positive one's."""
    state, encoder = vars(model), getattr(model, "encoder_", None)
    coef = np.atleast_2d(model.coef_)
    names = encoder.get_feature_names_out() if encoder else state.get("feature_names_in_")
    # A cross-validated estimator has its chosen penalty as a fitted attribute.
    penalty = {}
    for name in ("alpha", "C", "l1_ratio", "quantile"):
        value = state.get(name + "_", state.get(name))
        if value is not None:
            penalty[name] = value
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
            positive, threshold = classes[position], state.get("threshold_", 0.5)
            facts |= {"positive": positive, "threshold": threshold}
            sign = 1 if position == 1 else -1
            for name in ("coefficients", "intercepts"):
                facts[name] = sign * facts[name] + 0.0  # The sum makes 0.0 of -0.0.
            lines.append(f"Positive class: {positive!r}, at threshold {threshold:g}")
    if encoder:
        lines += _encoding(encoder)
    return facts, list(map(printable, lines))


def _encoding(encoder: Any) -> list[str]:
    lines = []
    for kind, what in (("number", "Numbers"), ("date", "Dates, as days since 1970")):
        if names := [column["name"] for column in encoder.columns_ if column["kind"] == kind]:
            lines.append(f"{what}, with the mean where missing: {list_some(names)}")
    for column in encoder.columns_:
        levels = ["(missing)" if level is None else level for level in column.get("levels", ())]
        if levels:
            reference = f", against {levels[0]!r}" if encoder.drop_reference else ""
            lines.append(f"Text {column['name']!r}, one-hot{reference}: {list_some(levels, 8)}")
    return lines
