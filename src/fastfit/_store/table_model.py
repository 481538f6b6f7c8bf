"""What a model may know of the table that it was fitted to."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastfit._common.arguments import argument
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_real
from fastfit._common.types import Array
from fastfit._many.group_fits import GroupFits, shared_model, with_shared_model
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._model.profile import Profile
from fastfit._store.pipeline import fold_pipeline, is_pipeline
from fastfit._table.spelling import LevelIndex
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.stored_state import dense_copy, profile_in, with_sample
from fastfit.terms.encoder import TableEncoder, encoder_of, spec_of
from fastfit.terms.offset_column import OffsetColumn, named_column


def with_table(
    model: object,
    encoder: TableEncoder | None = None,
    target: str | None = None,
    pos_label: Any = None,
    threshold: float | None = None,
    exposure: str | None = None,
    offset: str | None = None,
) -> LinearModel:
    """Return a copy of a fitted model that also has those of these that are given."""
    if is_pipeline(model):
        model, encoder = fold_pipeline(model, encoder)
    if isinstance(model, GroupFits):
        raise TypeError("This needs one model, and not a fit for each group.")
    estimator = dense_copy(model)
    fitted = fitted_model(estimator)
    if computed := fitted.spec.rules.computed:
        raise ValueError(
            f"The formula has {list_some(computed.labels)}, which only Python can evaluate, and no "
            "model file or export holds code. Add that to the table as a column, and fit again."
        )
    if encoder is not None:
        _set_encoder(estimator, encoder)
    if target is not None:
        if not isinstance(target, str):
            raise TypeError(f"target must be a column's name; got {target!r}.")
        estimator.target_name_ = target
    if pos_label is not None or threshold is not None:
        classes = np.empty(0) if fitted.classes is None else fitted.classes
        check_two_classes(classes.tolist())
        if pos_label is not None:
            estimator.positive_class_ = classes.tolist()[class_position(classes, pos_label)]
            fitted_model(estimator)  # It refuses a class that the link cannot face.
        if threshold is not None:
            check_has_probabilities(fitted, argument("threshold"))
            estimator.threshold_ = check_real(threshold, "threshold", 0, 1, "[]")
    if column := named_column(exposure, offset):
        _set_offset_column(estimator, column)
    return estimator


def any_with_table(model: object, *values: Any, **named: Any) -> LinearModel | GroupFits:
    """Do as `with_table`, also for the fits of groups."""
    if isinstance(model, GroupFits):
        return with_shared_model(model, with_table(shared_model(model), *values, **named))
    return with_table(model, *values, **named)


def _set_encoder(model: LinearModel, encoder: TableEncoder) -> None:
    if not isinstance(encoder, TableEncoder):
        raise TypeError(f"encoder must be a TableEncoder; got {type(encoder).__name__}.")
    spec, names = spec_of(encoder), getattr(model, "feature_names_in_", None)
    size = fitted_model(model).spec.size
    if spec.size != size or (names is not None and spec.labels != list(names)):
        raise ValueError("The model was not fitted to the columns that the encoder makes.")
    if (profile := profile_in(model)) and spec.inputs != [c["name"] for c in profile["columns"]]:
        with_sample(model, None)
    model.encoder_ = encoder_of(spec)


def _set_offset_column(model: LinearModel, column: OffsetColumn) -> None:
    fitted = fitted_model(model)
    if column.kind == "exposure" and fitted.link != "log":
        raise ValueError(
            f"{argument('exposure')} is for a model with the log link, which this "
            f"{fitted.name} lacks."
        )
    if fitted.outputs > 1 or not fitted.takes_offset:
        raise ValueError(
            f"{argument('offset')} is for the models of counts and amounts, and for "
            "LogisticRegression with two classes."
        )
    if fitted.offset_column:
        delattr(model, f"{fitted.offset_column.kind}_name_")
    setattr(model, f"{column.kind}_name_", column.name)


def check_has_probabilities(model: LinearModel | FittedModel, purpose: str) -> None:
    fitted = fitted_model(model)
    if fitted.classes is not None and not fitted.has_probabilities:
        raise ValueError(f"{purpose} needs probabilities, and a {fitted.name} has none.")


def check_two_classes(classes: list[Any]) -> None:
    if len(classes) != 2:
        listed = f"there are {len(classes)}: {list_some(classes)}"
        found = listed if classes else "this is a regression"
        raise ValueError(
            f"{argument('pos_label')} and {argument('threshold')} are for two classes, but {found}."
        )


def stored_profile(model: Any) -> Profile:
    fitted_model(shared_model(model))
    if (profile := profile_in(model) if isinstance(model, LinearModel) else None) is None:
        raise ValueError(
            "The model has no profile of its training rows to measure drift from. One that was "
            "fitted to an array, to over 1,000 columns, in parts, by group or by an earlier "
            "release has none. For one model, fastfit.save(model, path, profile=table) adds one."
        )
    return profile


def class_position(classes: Array, label: Any, keyword: str = "pos_label") -> int:
    listed = classes.tolist()
    if label in listed:
        return int(listed.index(label))
    for position in class_positions(classes, [str(label)]).values():
        return position
    raise ValueError(
        f"{argument(keyword)} {label!r} is not one of the classes: {list_some(listed)}."
    )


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
    """Return the integer or Boolean that a text spells, if it does so plainly."""
    if not isinstance(label, str):
        return label
    whole = re.sub(r"\.0+$", "", label)
    if whole.removeprefix("-").isdecimal() and len(whole) < 19 and str(int(whole)) == whole:
        return int(whole)
    return {"true": True, "false": False}.get(label.lower(), label)
