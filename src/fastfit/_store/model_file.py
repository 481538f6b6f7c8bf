"""Model files: an estimator's versioned state as JSON."""

import json
import os
from collections.abc import Sequence
from typing import Any

from fastfit import linear_model
from fastfit._common.output_files import PathLike, replacing
from fastfit._common.signals import warn
from fastfit._common.stored import FORMAT, check_format, defaults_of
from fastfit._many.group_fits import GroupFits, shared_model
from fastfit._model.fitted import fitted_model
from fastfit._store.groups import (
    blank_coefficients,
    decode_groups,
    encode_groups,
    with_group_names,
    with_model,
)
from fastfit._store.json_values import MOST_BYTES, decode, encode
from fastfit._store.table_model import with_table
from fastfit._version import __version__
from fastfit.linear_model.base import TABLE_ATTRIBUTES, LinearModel
from fastfit.linear_model.stored_state import estimator_state, restored_estimator, with_sample
from fastfit.terms.encoder import TableEncoder, encoder_state, restored_encoder
from fastfit.terms.offset_column import offset_column
from fastfit.terms.row_sample import RowSample, sample_size, spread_rows


def save(
    model: Any,
    path: PathLike,
    *,
    encoder: TableEncoder | None = None,
    target: str | None = None,
    pos_label: Any = None,
    threshold: float | None = None,
    exposure: str | None = None,
    offset: str | None = None,
    groups: str | Sequence[str] | None = None,
    notes: str | None = None,
    profile: Any = None,
) -> None:
    """Save a fitted estimator as a JSON file that restores it exactly.

    The file is written atomically, so a failure leaves any earlier file unchanged.

    Parameters
    ----------
    model : fitted fastfit estimator, scikit-learn Pipeline that ends in one, or GroupFits
        A parameter that is not plain data, such as a cross-validation splitter, is saved as its
        default, with a warning. A pipeline's other steps may be a `TableEncoder`, a
        ``StandardScaler``, or both in that order. The pipeline is saved as one estimator that takes
        the pipeline's input.
    path : str or path
        The file to write.
    encoder : TableEncoder, optional
        The fitted encoder that produced the model's features. The loaded model has it as
        ``encoder_``, and takes raw tables.
    target : str, optional
        The name of the target column, stored as ``target_name_``.
    pos_label, threshold : optional
        For two classes: the positive class, and the probability at or above which it is predicted.
        They are stored as ``positive_class_`` and ``threshold_``.
    exposure, offset : str, optional
        For a model that was fitted with ``offset=`` values: the name of the column that holds each
        row's offset, or its exposure, whose logarithm is the offset. The name is stored as
        ``offset_name_`` or ``exposure_name_``, and the loaded model reads that column to predict.
    groups : str or list of str, optional
        For the result of `fit_groups`: the columns from which `score_file` reads each row's group.
        The default is the columns that the groups came from.
    notes : str, optional
        Free text, stored as ``notes_`` and shown by ``fastfit evaluate --report``.
    profile : frame, optional
        The reference data that `drift` compares with, instead of the training data.

    Examples
    --------
    >>> save(Ridge(alpha=2).fit([[0], [1], [2]], [1, 3, 5]), "model.json")
    >>> load("model.json").predict([[10]])
    array([12.])
    """
    fits = model if groups is None else with_group_names(model, groups)
    model = with_table(shared_model(fits), encoder, target, pos_label, threshold, exposure, offset)
    if notes is not None:
        if not isinstance(notes, str):
            raise TypeError(f"notes must be text; got {type(notes).__name__}.")
        model.notes_ = notes
    if profile is not None:
        if isinstance(fits, GroupFits) or not (spec := fitted_model(model).spec).has_names:
            raise ValueError("profile is for a single model whose columns have names.")
        cells = spec.cells(profile)
        rows = spread_rows(cells.rows, sample_size(len(spec.inputs)))
        offsets = (column := offset_column(model)) and column.read_offsets(profile)
        with_sample(model, RowSample.of(spec, spec.read(cells), cells, rows, offsets))
    parameters, fitted = _encode_estimator(model)
    sections = {"parameters": parameters, "fitted": fitted}
    if isinstance(fits, GroupFits):
        del fitted["coef_"], fitted["intercept_"]
        sections["groups"] = encode_groups(fits)
    head = {"format": FORMAT, "fastfit": __version__, "estimator": type(model).__name__}
    parts = _lines(head, " ")
    for name, fields in sections.items():
        body = ",\n".join(_lines(fields, "  "))
        parts.append(f' "{name}": {{\n{body}\n }}')
    content = ("{\n" + ",\n".join(parts) + "\n}\n").encode(errors="backslashreplace")
    if len(content) > MOST_BYTES:
        raise ValueError(
            f"The model would take {len(content) >> 20} MiB, and a model file may have "
            f"{MOST_BYTES >> 20}."
        )
    _restore(json.loads(content))  # What would not load is not written.
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def load(path: PathLike) -> Any:
    """Load a model from a file that `save` wrote.

    Loading runs no code from the file. ValueError is raised if the file is damaged, has an invalid
    parameter, has a newer format, or is larger than 256 MiB.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator or GroupFits
        The fitted model, ready to predict.

    Examples
    --------
    >>> save(Lasso(alpha=0.5).fit([[-1], [1]], [-3, 3]), "model.json")
    >>> load("model.json")
    Lasso(alpha=0.5)
    """
    with open(os.path.expanduser(path), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        # A pipe has no size until it is read.
        content = b"" if size > MOST_BYTES else file.read(size or MOST_BYTES + 1)
    try:
        if max(size, len(content)) > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES >> 20} MiB")
        return _restore(json.loads(content))
    except RecursionError:
        reason = "it is nested too deep"
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        reason = f"it is not JSON, or is cut short ({error})"
    except (ValueError, TypeError, OverflowError) as error:
        reason = str(error).rstrip(".")
    raise ValueError(f"Cannot load {path} as a fastfit model: {reason}.")


def _estimator_named(name: str) -> type[LinearModel] | None:
    found = getattr(linear_model, name) if name in linear_model.__all__ else None
    return found if isinstance(found, type) else None


def _encode_estimator(model: LinearModel) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return its parameters and its fitted attributes."""
    if type(model) is not _estimator_named(type(model).__name__):
        raise TypeError(f"Only fastfit's own estimators can be saved; got {type(model).__name__}.")
    parameters, fitted = estimator_state(model)
    for state, name in ((parameters, "encoder"), (fitted, "encoder_")):
        if isinstance(state.get(name), TableEncoder):
            state[name] = encoder_state(state[name])
    for name, value in parameters.items():
        parameters[name] = _encode_parameter(name, value, defaults_of(type(model))[name])
    for name, value in fitted.items():
        try:
            fitted[name] = encode(value)
        except TypeError as error:
            raise TypeError(f"{name} cannot be saved: {error}.") from None
    return parameters, fitted


def _lines(fields: dict[str, Any], indent: str) -> list[str]:
    return [
        f'{indent}"{name}": {json.dumps(value, ensure_ascii=False)}'
        for name, value in fields.items()
    ]


def _encode_parameter(name: str, value: Any, default: Any) -> Any:
    try:
        return encode(value)
    except TypeError as error:
        message = f"{name} is saved as {default!r}, because {error}. Predictions are the same."
        warn(message, UserWarning)
        return encode(default)


def _restore(document: Any) -> LinearModel | GroupFits:
    check_format(document.get("format") if isinstance(document, dict) else None, "it")
    cls = _estimator_named(str(document.get("estimator")))
    if cls is None:
        raise ValueError("it names no estimator that this version has")
    parameters, fitted = (decode({"dict": document.get(name)}) for name in ("parameters", "fitted"))
    for state, name in ((parameters, "encoder"), (fitted, "encoder_")):
        if state.get(name) is not None:
            state[name] = restored_encoder(state[name], name)
    fits = decode_groups(document["groups"]) if "groups" in document else None
    if fits is not None:
        fitted |= blank_coefficients(fits, "classes_" in fitted)
    table = [fitted.pop(name, None) for name in TABLE_ATTRIBUTES]  # Checked as `save` checks them.
    model = with_table(restored_estimator(cls, parameters, fitted), *table)
    return model if fits is None else with_model(fits, model)
