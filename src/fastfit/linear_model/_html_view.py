"""An estimator in a notebook. The view is short, whatever the size of the model."""

import reprlib
from typing import Any

import numpy as np

from fastfit._common.stored import Stored, defaults_of
from fastfit._common.text_table import TextTable
from fastfit.terms.encoder import spec_of

_MOST_FEATURES, _MOST_OUTPUTS, _MOST_CHARACTERS = 20, 8, 80


def html_view(model: Any) -> str:
    title = _call(model)
    if not model.__sklearn_is_fitted__():
        return TextTable(title, [], [], ["Not fitted."]).html()
    coef = np.atleast_2d(model._dense_coef())
    intercepts = np.broadcast_to(model.intercept_, len(coef))
    features, notes = np.arange(coef.shape[1]), _fitted_notes(model)
    if len(features) > _MOST_FEATURES:
        features = np.flatnonzero(coef.any(axis=0))
        count = f"{len(features):,} of {coef.shape[1]:,} features have a coefficient other than 0"
        cut = f"; these are the first {_MOST_FEATURES}" if len(features) > _MOST_FEATURES else ""
        notes.append(f"{count}{cut}.")
    if len(coef) > _MOST_OUTPUTS:
        notes.append(f"These are the first {_MOST_OUTPUTS} of {len(coef):,} rows of coef_.")
    rows = [["(intercept)", *intercepts[:_MOST_OUTPUTS].tolist()]]
    for j in features[:_MOST_FEATURES].tolist():
        rows.append([_short(_feature_name(model, j)), *coef[:_MOST_OUTPUTS, j].tolist()])
    return TextTable(title, ["", *_headings(model, len(coef))], rows, notes).html()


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


def _fitted_notes(model: Any) -> list[str]:
    state, notes = vars(model), []
    chosen = [name for name in ("alpha_", "C_", "l1_ratio_") if np.isscalar(state.get(name))]
    if chosen:
        listed = ", ".join(f"{name}={state[name]:.6g}" for name in chosen)
        notes.append(f"Chosen by cross-validation: {listed}.")
    if len(state.get("classes_", ())) == 2:
        classes = model.classes_.tolist()
        positive = _short(repr(classes[model._positive_position()]))
        threshold = f", at threshold {state['threshold_']:g}" if "threshold_" in state else ""
        notes.append(f"Positive class: {positive}{threshold}.")
    return notes


def _headings(model: Any, outputs: int) -> list[str]:
    if "classes_" not in vars(model):
        targets = [f"target {k}" for k in range(min(outputs, _MOST_OUTPUTS))]
        return targets if outputs > 1 else ["coefficient"]
    classes = [_short(repr(label)) for label in model.classes_[:_MOST_OUTPUTS].tolist()]
    return classes if outputs > 1 else [f"{model._score_name} of {classes[1]}"]


def _feature_name(model: Any, feature: int) -> str:
    if "encoder_" in vars(model):  # It has not made its names, of which there may be a million.
        return str(spec_of(model.encoder_).feature_name(feature))
    labels = model._fitted_labels()
    return f"x{feature}" if labels is None else str(labels[feature])


def _short(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."
