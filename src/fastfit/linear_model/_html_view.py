"""An estimator in a notebook. The view is short, whatever the size of the model."""

import reprlib
from typing import Any

import numpy as np

from fastfit._common.stored import Stored, defaults_of
from fastfit._common.text_table import TextTable
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit.exceptions import NotFittedError

_MOST_FEATURES, _MOST_OUTPUTS, _MOST_CHARACTERS = 20, 8, 80


def html_view(estimator: Stored) -> str:
    title = _call(estimator)
    try:
        model = fitted_model(estimator)
    except NotFittedError:
        return TextTable(title, [], [], ["Not fitted."]).html()
    coef = np.atleast_2d(model.coef)
    intercepts = np.broadcast_to(model.intercept, len(coef))
    features, notes = np.arange(coef.shape[1]), _fitted_notes(model, vars(estimator))
    if len(features) > _MOST_FEATURES:
        features = np.flatnonzero(coef.any(axis=0))
        count = f"{len(features):,} of {coef.shape[1]:,} features have a coefficient other than 0"
        cut = f"; these are the first {_MOST_FEATURES}" if len(features) > _MOST_FEATURES else ""
        notes.append(f"{count}{cut}.")
    if len(coef) > _MOST_OUTPUTS:
        notes.append(f"These are the first {_MOST_OUTPUTS} of {len(coef):,} rows of coef_.")
    rows = [["(intercept)", *intercepts[:_MOST_OUTPUTS].tolist()]]
    for j in features[:_MOST_FEATURES].tolist():
        rows.append([_short(model.spec.feature_name(j)), *coef[:_MOST_OUTPUTS, j].tolist()])
    return TextTable(title, ["", *_headings(model)], rows, notes).html()


def _call(owner: Stored) -> str:
    """Return what `repr` does, with long arguments cut short."""
    defaults, arguments = defaults_of(type(owner)), []
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = _MOST_CHARACTERS
    for name, value in owner.get_params(deep=False).items():
        text = _call(value) if isinstance(value, Stored) else brief.repr(value)
        if text != brief.repr(defaults[name]):
            arguments.append(f"{name}={text}")
    return f"{type(owner).__name__}({', '.join(arguments)})"


def _fitted_notes(model: FittedModel, state: dict[str, Any]) -> list[str]:
    notes = []
    chosen = [name for name in ("alpha_", "C_", "l1_ratio_") if np.isscalar(state.get(name))]
    if chosen:
        listed = ", ".join(f"{name}={state[name]:.6g}" for name in chosen)
        notes.append(f"Chosen by cross-validation: {listed}.")
    if model.classes is not None and len(model.classes) == 2:
        positive = _short(repr(model.positive_class))
        threshold = "" if model.threshold is None else f", at threshold {model.threshold:g}"
        notes.append(f"Positive class: {positive}{threshold}.")
    return notes


def _headings(model: FittedModel) -> list[str]:
    if model.classes is None:
        targets = [f"target {k}" for k in range(min(model.outputs, _MOST_OUTPUTS))]
        return targets if model.outputs > 1 else ["coefficient"]
    classes = [_short(repr(label)) for label in model.classes[:_MOST_OUTPUTS].tolist()]
    return classes if model.outputs > 1 else [f"{model.score_name} of {classes[1]}"]


def _short(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."
