"""What all linear models share: fitted columns, prediction and scoring."""

import contextlib
import os
import time
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.declared import FINITE, REQUIRED, Constraint, axes
from fastfit._common.parameters import ConflictError, check_flag
from fastfit._common.signals import compatible, warn
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._model.fitted import FittedModel, with_offset
from fastfit._model.profile import WHOLE_PROFILE, Profile, profile_of
from fastfit._validation.arrays import check_values, to_array
from fastfit._validation.features import Features, array_features
from fastfit._validation.frames import as_frame
from fastfit.exceptions import DataConversionWarning, NotFittedError
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.estimator import Estimator
from fastfit.optimize.driver import Objective
from fastfit.optimize.families import SQUARED
from fastfit.terms.encoder import TableEncoder, encoder_of, spec_of
from fastfit.terms.fit_input import Encoding, any_differs, check_encoder
from fastfit.terms.offset_column import OffsetColumn, named_column, offset_column
from fastfit.terms.spec import MatrixSpec, ModelSpec

TABLE_ATTRIBUTES = (
    "encoder_",
    "target_name_",
    "positive_class_",
    "threshold_",
    "exposure_name_",
    "offset_name_",
)
# The attributes of an earlier fit that a new fit removes, unless it sets them again.
_STALE = frozenset(
    (
        *TABLE_ATTRIBUTES,
        "coef_",
        "intercept_",
        "n_iter_",
        "solver_",
        "dual_gap_",
        "rank_",
        "outliers_",
        "cv_results_",
        "_multilabel",
        "feature_names_in_",
        "_feature_names",
        "_column_labels",
        "_singular",
        "_singular_count",
        "_moments",
        "_had_offsets",
        "_profile",
        "_sample",
        "n_rows_",
        "notes_",
    )
)
_WIDTH = Constraint("match coef_", lambda count, sizes: count == sizes["features"])
_TEXT = Constraint("hold text", lambda names, _: all(isinstance(name, str) for name in names))
_LABELS = Constraint(
    "have distinct values that match coef_",
    lambda labels, sizes: len(set(labels)) == len(labels) == sizes["features"],
)


def _now() -> str:
    """Return the time in UTC. The variable is the usual way to ask for reproducible files."""
    seconds = int(os.environ.get("SOURCE_DATE_EPOCH") or time.time())
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


class LinearModel(Estimator):
    """A model whose scores are ``X @ coef_.T + intercept_``."""

    # What `__fastfit_model__` last made. It is no part of the state, and no subclass has its name.
    __slots__ = ("_fastfit_model",)

    _fastfit_model: FittedModel | None
    fit_intercept: bool
    encoder: TableEncoder | None
    # A model file is checked against these declarations, and those of its own class.
    coef_: Annotated[Floats, REQUIRED, axes("features", "outputs features"), FINITE]
    intercept_: Annotated[Any, REQUIRED, axes("", "outputs"), FINITE]
    n_features_in_: Annotated[int, REQUIRED, _WIDTH]
    feature_names_in_: Annotated[Array, axes("features"), _TEXT, _LABELS]
    _column_labels: Annotated[list[Any], _LABELS]  # In their place, if some are not text.
    encoder_: TableEncoder
    # What `fastfit.save` may add.
    target_name_: str
    positive_class_: Any
    threshold_: float
    exposure_name_: str
    offset_name_: str
    notes_: str
    fitted_at_: str  # In UTC.
    n_rows_: int
    _profile: Annotated[Profile, WHOLE_PROFILE]
    _had_offsets: bool  # Whether the fit was given offsets that are in no column.

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self)

    if not TYPE_CHECKING:  # It would hide every misspelt attribute.

        def __getattr__(self, name: str) -> Any:
            state = vars(self)
            if name == "_fastfit_model":
                return None
            if name != "feature_names_in_" or "encoder_" not in state:
                return object.__getattribute__(self, name)
            if "_feature_names" not in state:  # There may be a million, so they are made lazily.
                state["_feature_names"] = np.array(self.encoder_.get_feature_names_out(), object)
            return state["_feature_names"]

        def __setattr__(self, name: str, value: Any) -> None:
            _keep_model(self, None)
            object.__setattr__(self, name, value)

        def __delattr__(self, name: str) -> None:
            _keep_model(self, None)
            object.__delattr__(self, name)

    def __fastfit_model__(self) -> FittedModel:
        """Build the model from the fitted attributes. Users may set those, as in scikit-learn."""
        state = self.__dict__
        if (model := self._fastfit_model) is not None and _is_current(model, state):
            return model
        if "coef_" not in state:
            self._check_fitted()
        coef = state["coef_"]
        if type(coef) is not np.ndarray:
            coef = np.asarray(self._dense_coef())
        model = FittedModel(  # By position, as keywords slow a small model's prediction.
            type(self).__name__,
            self._fitted_spec(coef.shape[-1]),
            coef,
            self.intercept_,
            self._family(),
            offset_column(self),
            "_had_offsets" in state,
            state.get("target_name_"),
            "offset" in state,
            *self._fitted_classes(),
        )
        _keep_model(self, model)
        return model

    def _fitted_spec(self, size: int) -> ModelSpec:
        state = self.__dict__
        if "encoder_" in state:
            return spec_of(state["encoder_"])
        if (names := state.get("feature_names_in_")) is None:
            return MatrixSpec(state.get("_column_labels"), size)
        return MatrixSpec(np.array(names, object), size)  # type: ignore[arg-type]

    def _fitted_classes(self) -> tuple[Any, ...]:
        """Return the last fields of a `FittedModel`, which only classifiers have."""
        return ()

    def _settle_profile(self) -> None:
        """Replace the sample of rows by its profile. This is lazy, as it would slow small fits."""
        if (sample := vars(self).get("_sample")) is not None:
            # Edits since the fit may have made a model that cannot score those rows.
            with (
                contextlib.suppress(ValueError, KeyError, core.NonFiniteError),
                np.errstate(all="ignore"),
            ):
                profile = profile_of(self.__fastfit_model__(), sample)
                if WHOLE_PROFILE.holds(profile, {"outputs": len(profile["scores"])}):
                    vars(self)["_profile"] = profile
            vars(self).pop("_sample", None)

    def __getstate__(self) -> dict[str, Any]:
        self._settle_profile()  # No pickle holds a row.
        return super().__getstate__()

    def __copy__(self) -> Self:
        copied = type(self).__new__(type(self))
        copied.__setstate__(super().__getstate__())
        return copied

    def _stored_attributes(self) -> dict[str, Any]:
        attributes = super()._stored_attributes()
        attributes.pop("_feature_names", None)
        return attributes

    def _is_penalized(self) -> bool:
        """Tell whether the fit has a penalty. The parameters are not yet checked."""
        return any_differs(getattr(self, "alpha", 0))

    def _keeps_all_levels(self) -> bool:
        return self._is_penalized() or any_differs(getattr(self, "positive", False))

    def _estimation(self) -> Estimation:
        """Declare what the standard errors of a fit depend on."""
        raise NotImplementedError

    def _column_to_fit(self) -> OffsetColumn | None:
        """Return the offset column that the parameters `exposure` or `offset` name."""
        state = self.__dict__
        if state.get("exposure") is None and state.get("offset") is None:
            return None
        return named_column(state.get("exposure"), state.get("offset"))

    def __fastfit_encoding__(self) -> Encoding:
        return Encoding(
            self.encoder, self._keeps_all_levels, self.fit_intercept, self._column_to_fit()
        )

    def _features_to_fit(self, X: ArrayLike, offset: ArrayLike = None) -> Features:
        if type(X) is np.ndarray and self.encoder is None and not self._column_to_fit():
            features = array_features(X)  # A shortcut, as each call slows small fits.
        else:
            features = self.__fastfit_encoding__().features(X)
        return features if offset is None else self.__fastfit_with_offset__(features, offset)

    def __fastfit_with_offset__(self, features: Features, offset: ArrayLike) -> Features:
        if features.offset is not None:
            raise ValueError(
                "offset= was given, but the estimator's `exposure` or `offset` already names a "
                "column. Give one of them."
            )
        return with_offset(features, offset, self._first_family())

    def _first_family(self) -> core.Family:
        """Return the family that a fit starts with, and check its parameters."""
        return SQUARED

    def _note_offsets(self, were_given: bool) -> Self:
        """Remember, after a fit, that it had offsets which later calls cannot find in X."""
        if were_given and not offset_column(self):
            self._had_offsets = True
        return self

    def _check_has_offsets(self, offset: ArrayLike) -> None:
        """Refuse to compare y with predictions that lack the offsets of the fit."""
        if offset is None and "_had_offsets" in vars(self) and not offset_column(self):
            example = "exposure" if "exposure" in vars(self) else "offset"
            raise ValueError(
                "The model was fitted with offset=, so its score needs offset= too. In a grid "
                "search or cross-validation, make the offset a column of X and name that column: "
                f"{type(self).__name__}({example}=...)."
            )

    def _check_parameters(self, outputs: int, features: int) -> Any:
        """Check the parameters for coefficients of this shape, and return what `fit` needs.

        `fit` and `load` both call it, so it refuses nothing that a saved model can have.
        """
        raise NotImplementedError

    def _objective(self, outputs: int, features: int) -> Objective | None:
        """Return what a fit minimizes, or None if it does more than minimize one objective."""
        return None

    def _set_blank_fit(self, features: Features, classes: Array | None) -> None:
        """Set every attribute that prediction needs, with coefficients of zero."""
        self._set_fitted(features, coef_=np.zeros(features.cols), intercept_=0.0)

    def _check_loaded_parameters(self) -> None:
        check_flag(self.fit_intercept, "fit_intercept")
        check_encoder(self.encoder)
        # Parameters can be set after a fit, and `save` puts a default for one that is code.
        with contextlib.suppress(ConflictError):
            self._column_to_fit()
            self._check_parameters(*np.atleast_2d(self.coef_).shape)

    def _require_target(self, y: ArrayLike) -> ArrayLike:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        return y

    def _single_target(self, y: ArrayLike) -> ArrayLike:
        array = to_array(self._require_target(y), "y")
        if array.ndim == 2 and array.shape[1] == 1:
            frame = as_frame(y)
            column = "it" if frame is None else f"its column {frame.columns[0]!r}"
            warn(
                f"A column-vector y was passed when a 1d array was expected; {column} was "
                "flattened.",
                DataConversionWarning,
            )
        return array

    def _last_fit(
        self, warm_start: bool, features: Features, outputs: tuple[int, ...]
    ) -> tuple[Floats, Floats] | None:
        """Return the point for a warm start, if one is wanted and has the new data's features."""
        shape = (*outputs, features.cols)
        if not warm_start or np.shape(vars(self).get("coef_", 0)) != shape:
            return None
        last, new = vars(self).get("encoder_"), features.spec
        if new is not None and not (last and new.has_features_of(spec_of(last))):
            return None  # Other rows give other levels, or another order of them.
        intercept = np.broadcast_to(vars(self).get("intercept_", 0.0), shape[:-1] or (1,))
        return check_values(self._dense_coef(), "coef_", shape), intercept

    def _set_fitted(self, features: Features, **fitted: Any) -> None:
        """Replace the fitted state. It comes last in `fit`, so that a failure changes nothing."""
        fitted["n_features_in_"], fitted["fitted_at_"] = features.cols, _now()
        if features.rows:
            fitted["n_rows_"] = features.rows
        if features.sample is not None:
            fitted["_sample"] = features.sample
        if features.spec is not None:
            fitted["encoder_"] = encoder_of(features.spec)
        elif features.names is not None:
            fitted["feature_names_in_"] = np.array(features.names, dtype=object)
        elif features.labels is not None:
            fitted["_column_labels"] = features.labels
        if column := self._column_to_fit():
            fitted[f"{column.kind}_name_"] = column.name
        state = vars(self)
        state.update(fitted)
        _keep_model(self, None)
        for name in _STALE.intersection(state).difference(fitted):
            state.pop(name, None)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise compatible(NotFittedError)(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )

    def _dense_coef(self) -> Floats:
        coef: Any = self.coef_
        return coef.toarray() if hasattr(coef, "toarray") else self.coef_

    def _part_reader(self) -> Self:
        """Return a small unfitted estimator that can validate the batches of a stream."""
        reader = type(self)()
        reader.fit_intercept = check_flag(self.fit_intercept, "fit_intercept")
        return reader

    def _family(self) -> core.Family:
        """Return a family with the fitted model's link."""
        return self._first_family()


_keep_model = vars(LinearModel)["_fastfit_model"].__set__


def _is_current(model: FittedModel, state: dict[str, Any]) -> bool:
    """Look for the changes that bypass ``__setattr__``, such as a refit of the encoder."""
    if model.coef is not state.get("coef_") or model.intercept is not state.get("intercept_"):
        return False
    if "encoder_" in state:
        return model.spec is spec_of(state["encoder_"])
    if (names := state.get("feature_names_in_")) is None:
        return True
    # The bytes are the names' addresses, which are far quicker to compare than their text.
    return np.asarray(names, object).tobytes() == np.asarray(model.spec.labels).tobytes()
