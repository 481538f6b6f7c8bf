"""What a model stores about its table: the encoder, target, positive class and offset column."""

from typing import Any

import numpy as np

from fastfit._common.arguments import argument
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_real
from fastfit._many.group_fits import GroupFits, shared_model, with_shared_model
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._model.profile import Profile
from fastfit._store.pipeline import fold_pipeline, is_pipeline
from fastfit._table.class_labels import class_position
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
    """Return a copy of a fitted model, with each argument that is given stored on it."""
    if is_pipeline(model):
        model, encoder = fold_pipeline(model, encoder)
    if isinstance(model, GroupFits):
        raise TypeError("This needs one model, not a fit for each group.")
    estimator = dense_copy(model)
    fitted = fitted_model(estimator)
    if computed := fitted.spec.rules.computed:
        raise ValueError(
            f"The formula has {list_some(computed.labels)}, which only Python can evaluate. Model "
            "files and exports hold no code, so add it to the table as a column, and fit again."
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
            "The model has no profile of its training data to measure drift from. None is kept for "
            "a fit to an array, to over 1,000 columns, in batches, by group or by an earlier "
            "release. For a single model, add one with fastfit.save(model, path, profile=table)."
        )
    return profile
