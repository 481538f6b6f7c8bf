"""What a model may know of the table that it was fitted to."""

import dataclasses
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.parameters import check_real
from fastfit._common.types import Array
from fastfit._many import GroupFits
from fastfit._store.pipeline import fold_pipeline, is_pipeline
from fastfit._table.spelling import LevelIndex
from fastfit.linear_model.base import LinearModel
from fastfit.terms.encoder import TableEncoder, encoder_of, spec_of
from fastfit.terms.offset_column import LOG_LINKED, OffsetColumn, named_column


def with_table(
    model: Any,
    encoder: TableEncoder | None = None,
    target: str | None = None,
    pos_label: Any = None,
    threshold: float | None = None,
    exposure: str | None = None,
    offset: str | None = None,
) -> Any:
    """Return a copy of a fitted model that also has those of these that are given."""
    if is_pipeline(model):
        model, encoder = fold_pipeline(model, encoder)
    if isinstance(model, GroupFits):
        raise TypeError("This needs one model, and not a fit for each group.")
    if not isinstance(model, LinearModel):
        raise TypeError(f"model must be a fitted fastfit estimator; got {type(model).__name__}.")
    model = model._dense_copy()
    if "_multilabel" in vars(model):
        raise ValueError("This needs one class a row, and the model predicts several labels.")
    if encoder is not None:
        if not isinstance(encoder, TableEncoder):
            raise TypeError(f"encoder must be a TableEncoder; got {type(encoder).__name__}.")
        names = spec_of(encoder).feature_names
        fitted_names = model._fitted_labels() if "_column_labels" not in vars(model) else None
        if len(names) != model.n_features_in_ or (
            fitted_names is not None and names != _listed(fitted_names)
        ):
            raise ValueError("The model was not fitted to the columns that the encoder makes.")
        model.encoder_ = encoder_of(spec_of(encoder))
    if target is not None:
        if not isinstance(target, str):
            raise TypeError(f"target must be a column's name; got {target!r}.")
        model.target_name_ = target
    if pos_label is not None or threshold is not None:
        classes = model.classes_.tolist() if hasattr(model, "classes_") else []
        check_two_classes(classes)
        if pos_label is not None:
            model.positive_class_ = classes[positive_position(model.classes_, pos_label)]
        if threshold is not None:
            check_has_probabilities(model, "`threshold`")
            model.threshold_ = check_real(threshold, "threshold", 0, 1, "[]")
    if column := named_column(exposure, offset):
        _set_offset_column(model, column)
    return model


def any_with_table(model: Any, *values: Any, **named: Any) -> Any:
    """Do as `with_table`, also for the fits of groups."""
    if isinstance(model, GroupFits):
        return dataclasses.replace(model, _model=with_table(model._model, *values, **named))
    return with_table(model, *values, **named)


def _set_offset_column(model: Any, column: OffsetColumn) -> None:
    name, kind = column
    if kind == "exposure" and model._family().name not in LOG_LINKED:
        raise ValueError(
            f"`exposure` is for a model with the log link, which this {type(model).__name__} lacks."
        )
    if len(np.atleast_2d(model.coef_)) > 1 or "offset" not in model.get_params(deep=False):
        raise ValueError(
            "`offset` is for the models of counts and amounts, and for LogisticRegression with two "
            "classes."
        )
    vars(model).pop("exposure_name_", None)
    vars(model).pop("offset_name_", None)
    setattr(model, f"{kind}_name_", name)


def _listed(names: Any) -> Any:
    return names.tolist() if isinstance(names, np.ndarray) else names


def check_has_probabilities(model: Any, purpose: str) -> None:
    if hasattr(model, "classes_") and not hasattr(model, "predict_proba"):
        raise ValueError(f"{purpose} needs probabilities, and a {type(model).__name__} has none.")


def check_two_classes(classes: list[Any]) -> None:
    if len(classes) != 2:
        listed = f"there are {len(classes)}: {list_some(classes)}"
        found = listed if classes else "this is a regression"
        raise ValueError(f"`pos_label` and `threshold` are for two classes, but {found}.")


def positive_position(classes: Array, label: Any) -> int:
    listed = classes.tolist()
    if label in listed:
        return int(listed.index(label))
    for position in class_positions(classes, [str(label)]).values():
        return position
    raise ValueError(f"`pos_label` {label!r} is not one of the classes: {list_some(listed)}.")


def class_positions(classes: Array, texts: Iterable[str]) -> dict[str, int]:
    """Find the texts that are classes, however those were spelled or typed."""
    index = LevelIndex(class_texts(classes), ignores_case=True)
    return {text: position for text in texts if (position := index.find(text)) >= 0}


def class_texts(classes: Array) -> list[str]:
    """Return the classes as the cells of a table would give them."""
    texts = (unicodedata.normalize("NFC", str(label).strip()) for label in classes)
    plain = [text.replace("\u00a0", " ") for text in texts]
    return plain if len(set(plain)) == len(plain) else list(map(str, classes))


def plain_label(label: Any) -> Any:
    """Return the integer or truth value that a text spells, if it does so plainly."""
    if not isinstance(label, str):
        return label
    whole = re.sub(r"\.0+$", "", label)
    if whole.removeprefix("-").isdecimal() and len(whole) < 19 and str(int(whole)) == whole:
        return int(whole)
    return {"true": True, "false": False}.get(label.lower(), label)
