"""``fastfit show``: what a model file holds."""

import argparse
import dataclasses
from collections import Counter
from typing import Any

import numpy as np

from fastfit._cli.report import Outcome
from fastfit._common.messages import list_some
from fastfit._common.text_table import TextTable, printable
from fastfit._many import GroupFits
from fastfit.io import load
from fastfit.terms.encoder import spec_of
from fastfit.terms.offset_column import LOG_LINKED, offset_column
from fastfit.terms.term import LevelTerm

# A term with more features than this shows only its first few.
_MOST_FEATURES, _FIRST_FEATURES = 100, 20
_KINDS = {
    "number": "Numbers",
    "date": "Dates, as days since 1970",
    "duration": "Durations, in days",
}


def run(arguments: argparse.Namespace) -> Outcome:
    model = load(arguments.model)
    facts, lines = describe(model)
    if isinstance(model, GroupFits):
        return facts, [*lines, "", _for_positive_class(model)._table(arguments.all).text()]
    names = ["(intercept)", *facts["features"]]
    weights = np.column_stack([facts["intercepts"], facts["coefficients"]]).astype(float)
    rows: list[list[Any]] = []
    start = 0
    for size in [1, *_term_sizes(model)]:
        shown = size if arguments.all or size <= _MOST_FEATURES else _FIRST_FEATURES
        rows += ([names[j], *weights[:, j].tolist()] for j in range(start, start + shown))
        if shown < size:
            rows.append([f"... and {size - shown:,} more (see --all)", *[""] * len(weights)])
        start += size
    if "classes" in facts:
        headings = [facts["positive"]] if "positive" in facts else facts["classes"]
        title = f"Coefficients of the {model._score_name}"
    else:
        headings = range(len(weights)) if len(weights) > 1 else []
        is_log = model._family().name in LOG_LINKED
        title = "Coefficients of the log of the mean" if is_log else "Coefficients"
    table = TextTable(title, ["", *headings] if headings else [], rows)
    return facts, [*lines, "", table.text()]


def describe(model: Any, with_names: bool = True) -> Outcome:
    """Give all but the table of coefficients. For two classes, those are the positive one's."""
    if isinstance(model, GroupFits):
        return _describe_groups(_for_positive_class(model), with_names)
    state, encoder = vars(model), getattr(model, "encoder_", None)
    coef = np.atleast_2d(model.coef_)
    names = getattr(model, "feature_names_in_", None) if with_names else ()
    # A cross-validated estimator has its chosen penalty as a fitted attribute.
    penalty = {}
    for name in ("alpha", "C", "l1_ratio", "quantile", "power", "theta"):
        value = state.get(name + "_", state.get(name))
        if value is not None:
            penalty[name] = value
    facts = {
        "estimator": type(model).__name__,
        "parameters": _parameters(model),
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
    if state.get("standardize"):
        settings += ", standardize=True"
    lines = [f"Model: {facts['estimator']}({settings})"]
    if facts["target"] is not None:
        lines.append(f"Target: {facts['target']}")
    if offset := offset_column(model):
        facts[offset.kind] = offset.name
        lines.append(f"{offset.kind.capitalize()}: {offset.name}")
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
            line = f"Positive class: {positive!r}, at threshold {threshold:g}"
            if "positive_class_" not in state:
                line += f" (the last in order; for {classes[0]!r}, use --positive)"
            lines.append(line)
    if encoder:
        lines += _encoding(encoder)
    return facts, list(map(printable, lines))


def _describe_groups(fits: GroupFits, with_names: bool) -> Outcome:
    facts, lines = describe(fits._model, with_names)
    facts |= {"by": fits.group_names, "keys": fits.keys, "group_rows": fits.rows}
    facts |= {"status": fits.status, "coefficients": fits.coef, "intercepts": fits.intercept}
    counts = ", ".join(f"{n:,} {status}" for status, n in Counter(fits.status).most_common())
    by = f" by {list_some(fits.group_names)}" if fits.group_names else ""
    return facts, [*lines, printable(f"Groups{by}: {counts}")]


def _for_positive_class(fits: GroupFits) -> GroupFits:
    if fits.classes is None or fits.coef.ndim == 3 or fits._model._positive_position() == 1:
        return fits
    return dataclasses.replace(fits, coef=0.0 - fits.coef, intercept=0.0 - fits.intercept)


def _parameters(model: Any) -> dict[str, Any]:
    parameters: dict[str, Any] = model.get_params(deep=False)
    if encoder := parameters.pop("encoder", None):
        parameters["encoder"] = encoder.get_params()
    return parameters


def _term_sizes(model: Any) -> list[int]:
    if "encoder_" not in vars(model):
        return [1] * model.n_features_in_
    return [term.size for term in spec_of(model.encoder_).terms]


def _encoding(encoder: Any) -> list[str]:
    lines = []
    filling = "" if not spec_of(encoder).rules.cleans else ", with the mean where missing"
    for kind, what in _KINDS.items():
        if names := [column["name"] for column in encoder.columns_ if column["kind"] == kind]:
            lines.append(f"{what}{filling}: {list_some(names)}")
    spec = spec_of(encoder)
    for term in spec.terms:
        if isinstance(term, LevelTerm) and not term.numbers:
            column = term.categories[0]
            levels = column.shown_levels()
            against = f", against {levels[0]!r}" if term.drops_reference else ""
            pooled = f", with {len(column.rare):,} pooled as rare" if column.rare else ""
            lines.append(f"Text {column.name!r}, one-hot{against}{pooled}: {list_some(levels, 8)}")
    if pairs := [":".join(pair) for pair in spec.rules.interactions]:
        lines.append(f"Interactions: {list_some(pairs)}")
    for name, origin in spec.origins.items():
        lines.append(f"In interactions, {name!r} is measured from {origin!r}")
    return lines
