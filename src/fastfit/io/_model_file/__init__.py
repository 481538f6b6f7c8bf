"""Model files: an estimator's versioned state as JSON. docs/model-files.md gives the format."""

import json
import os
import re
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from fastfit import linear_model
from fastfit._encoding import TableEncoder
from fastfit._encoding.options import check_options
from fastfit._encoding.spelling import spell
from fastfit._signals import warn
from fastfit._stored import FORMATS, defaults_of
from fastfit._validation.parameters import check_real
from fastfit._version import __version__
from fastfit.io._model_file.json_values import MOST_BYTES, decode, encode
from fastfit.io._model_file.table_model import with_table
from fastfit.io._output import PathLike, replacing
from fastfit.linear_model._base import TABLE_ATTRIBUTES
from fastfit.linear_model._classifier import LinearClassifier
from fastfit.optimize._digested import merged

_ESTIMATORS = {name: cls for name, cls in vars(linear_model).items() if isinstance(cls, type)}
_FITTED_NAME = re.compile(r"[A-Za-z]\w*_|_(singular|singular_count|column_labels|moments|requests)")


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
) -> None:
    """Write a fitted estimator as JSON, exact to the bit. The file appears whole or not at all.

    Parameters
    ----------
    model : a fitted fastfit estimator, or a scikit-learn Pipeline that ends in one
        A parameter that is code, such as a splitter, is stored as its default, with a warning. A
        pipeline's other steps may be a `TableEncoder`, a ``StandardScaler``, or both in that
        order. It is saved as one estimator that takes the pipeline's input.
    path : path
    encoder : TableEncoder, optional
        What made the model's features. The loaded model, which has it as ``encoder_``, takes raw
        tables.
    target : str, optional
        The target's column, kept as ``target_name_``.
    pos_label, threshold : optional
        For two classes: the one to predict where its probability is at least the threshold. They
        are kept as ``positive_class_`` and ``threshold_``.
    exposure, offset : str, optional
        The column that has each row's offset, or the exposure whose log that is. It is kept as
        ``exposure_name_`` or ``offset_name_``, and `score_file`, `contributions` and the exports
        read it. ``predict`` does not: it takes ``offset=``.

    Examples
    --------
    >>> save(Ridge(alpha=2).fit([[0], [1], [2]], [1, 3, 5]), "model.json")
    >>> load("model.json").predict([[10]])
    array([12.])
    """
    model = with_table(model, encoder, target, pos_label, threshold, exposure, offset)
    if type(model) not in _ESTIMATORS.values():
        raise TypeError(f"Only fastfit's own estimators can be saved; got {type(model).__name__}.")
    getattr(model, "singular_", None)  # Replaces a matrix by its singular values.
    state, state_format = model._stored_attributes(), model._state_format()
    if "encoder_" in state:
        # The encoder gives the names, but a reader of format 1 looks for them here.
        state.pop("feature_names_in_", None)
        if state_format == 1 and hasattr(model, "feature_names_in_"):
            state["feature_names_in_"] = model.feature_names_in_
    for name in ("encoder", "encoder_"):
        if isinstance(state.get(name), TableEncoder):
            state[name] = _encoder_state(state[name])
    parameters = {
        name: _encode_parameter(name, state.pop(name), default)
        for name, default in defaults_of(type(model)).items()
        if name in state
    }
    fitted = {}
    for name in sorted(filter(_FITTED_NAME.fullmatch, state), key=lambda name: name[0] == "_"):
        try:
            fitted[name] = encode(state[name])
        except TypeError as error:
            raise TypeError(f"{name} cannot be saved: {error}.") from None
    head = {"format": state_format, "fastfit": __version__, "estimator": type(model).__name__}
    sections = _lines(head, " ")
    for name, fields in (("parameters", parameters), ("fitted", fitted)):
        body = ",\n".join(_lines(fields, "  "))
        sections.append(f' "{name}": {{\n{body}\n }}')
    content = ("{\n" + ",\n".join(sections) + "\n}\n").encode(errors="backslashreplace")
    if len(content) > MOST_BYTES:
        raise ValueError(
            f"The model would take {len(content) >> 20} MiB, and a model file may have "
            f"{MOST_BYTES >> 20}."
        )
    _restore(json.loads(content))  # What would not load is not written.
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def load(path: PathLike) -> Any:
    """Return the estimator in a file from `save`.

    No code in the file is run. A damaged file, one with an invalid parameter, one of a newer format
    or one over 256 MiB raises ValueError.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        Fitted, and ready to predict.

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


def _lines(fields: dict[str, Any], indent: str) -> list[str]:
    return [
        f'{indent}"{name}": {json.dumps(value, ensure_ascii=False)}'
        for name, value in fields.items()
    ]


def _encoder_state(encoder: TableEncoder) -> dict[str, Any]:
    state = encoder._for_model()._stored_attributes()
    if isinstance(state["text"], Set):
        state["text"] = sorted(state["text"], key=str)
    if isinstance(state.get("reference"), Mapping):  # A level such as a date is found by its text.
        state["reference"] = {
            name: level if isinstance(level, str | int | float | None) else spell(level)
            for name, level in state["reference"].items()
        }
    return state


def _encode_parameter(name: str, value: Any, default: Any) -> Any:
    try:
        return encode(value)
    except TypeError as error:
        message = f"{name} is saved as {default!r}, because {error}. Predictions are the same."
        warn(message, UserWarning)
        return encode(default)


def _restore(document: Any) -> Any:
    if not isinstance(document, dict) or type(document.get("format")) is not int:
        raise ValueError("it has no format number")
    if document["format"] not in FORMATS:
        raise ValueError(
            f"it has format {document['format']}, and this version reads formats up to "
            f"{FORMATS[-1]}. Upgrade fastfit"
        )
    cls = _ESTIMATORS.get(str(document.get("estimator")))
    if cls is None:
        raise ValueError("it names no estimator that this version has")
    parameters, fitted = (decode({"dict": document.get(name)}) for name in ("parameters", "fitted"))
    unknown = [name for name in parameters if name not in defaults_of(cls)]
    unknown += [name for name in fitted if not _FITTED_NAME.fullmatch(name) or hasattr(cls, name)]
    if unknown:
        raise ValueError(f"a {cls.__name__} has no {unknown[0][:50]!r} in this version")
    _check_fitted(fitted, issubclass(cls, LinearClassifier))
    encoder, *others = (fitted.pop(name, None) for name in TABLE_ATTRIBUTES)
    if parameters.get("encoder") is not None:
        parameters["encoder"] = TableEncoder._restore(parameters["encoder"], "encoder")
        check_options(parameters["encoder"])
    model = cls()
    model.__setstate__({"format": document["format"], "attributes": parameters | fitted})
    model._check_loaded_parameters()
    if isinstance(model, linear_model.NegativeBinomialRegressor):
        check_real(fitted.get("theta_"), "theta_", ends="(]")
    return with_table(model, None if encoder is None else TableEncoder._restore(encoder), *others)


def _check_fitted(fitted: dict[str, Any], classifies: bool) -> None:
    """Check all that prediction reads."""
    coef, intercept = fitted.get("coef_"), np.asarray(fitted.get("intercept_"))
    dimensions = (2,) if classifies else (1, 2)
    if not (isinstance(coef, np.ndarray) and coef.size and coef.ndim in dimensions):
        raise ValueError("coef_ is missing or has the wrong shape")
    outputs, features = np.atleast_2d(coef).shape
    if intercept.shape not in ((), (outputs,)):
        raise ValueError("intercept_ does not match coef_")
    for name, values in (("coef_", coef), ("intercept_", intercept)):
        if values.dtype.kind not in "fi" or not np.isfinite(values).all():
            raise ValueError(f"{name} must hold finite numbers")
    count = fitted.get("n_features_in_")
    if type(count) is not int or count != features:
        raise ValueError("n_features_in_ does not match coef_")
    if "_moments" in fitted:
        _check_moments(fitted["_moments"], features)
    names = ["feature_names_in_", "_column_labels"]
    sizes = {name: features for name in names if name in fitted}
    if classifies or "classes_" in fitted:
        # Two classes have one row of coefficients. No labels match a size of 0.
        sizes["classes_"] = max(outputs, 2) if classifies and outputs != 2 else 0
    for name, size in sizes.items():
        labels: Any = fitted.get(name)
        is_vector = isinstance(labels, np.ndarray) and labels.ndim == 1
        has_type = isinstance(labels, list) if name == "_column_labels" else is_vector
        if not (has_type and size and len(labels) == size == len(set(labels))):
            raise ValueError(f"{name} must have distinct values that match coef_")
    if not all(isinstance(name, str) for name in fitted.get("feature_names_in_", ())):
        raise ValueError("feature_names_in_ must hold text")


def _check_moments(moments: Any, features: int) -> None:
    try:
        merged(moments, moments)  # The core checks whatever it reads.
        valid = moments["target_ndim"] in (1, 2) and moments["epsilons"].shape == (features,)
    except (KeyError, TypeError, AttributeError, RuntimeError):
        valid = False
    if not valid:
        raise ValueError("the stored moments are damaged")
