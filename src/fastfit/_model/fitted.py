"""A fitted model: link(intercept + Σ term(row)·coefficients + offset)."""

import contextlib
import copyreg
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, ArrayLike, Design, Floats
from fastfit._table.frame import is_records
from fastfit._validation.features import Features, array_features
from fastfit._validation.finite import non_finite_error
from fastfit._validation.labels import listed_classes
from fastfit._validation.row_order import check_row_order
from fastfit.optimize.data import check_offset
from fastfit.optimize.families import linear_scores
from fastfit.terms.offset_column import LOG_LINKED, OffsetColumn, with_finite_floor
from fastfit.terms.spec import ModelSpec

Link: TypeAlias = Literal["identity", "log", "logit", "probit", "cloglog", "softmax"]
_LINKS: dict[str, Link] = {
    **dict.fromkeys(LOG_LINKED, "log"),
    "logistic": "logit",
    "probit": "probit",
    "cloglog": "cloglog",
    "multinomial": "softmax",
}
_SCORE_NAMES = {"probit": "probit", "cloglog": "complementary log-log"}
_FLOAT64 = np.dtype(np.float64)

copyreg.pickle(core.Family, lambda family: (core.Family, (family.name, family.parameters)))


class FittedModel(NamedTuple):
    """All that scoring needs. With two classes, `coef` is that of the second."""

    name: str  # Of its estimator, for messages.
    spec: ModelSpec
    coef: Floats  # (features,) or (outputs, features)
    intercept: Any  # A number, or one for each output.
    family: core.Family
    offset_column: OffsetColumn | None = None
    had_offsets: bool = False  # The fit was given offsets that are in no column.
    target: str | None = None
    takes_offset: bool = False  # Its estimator is of a kind that can have offsets.
    classes: Array | None = None
    has_probabilities: bool = False
    positive: int = 1  # Of two classes, the position of the one that is scored and explained.
    threshold: float | None = None

    def __fastfit_model__(self) -> "FittedModel":
        return self

    @property
    def link(self) -> Link:
        """A classifier without probabilities compares its scores as one with them would."""
        return _LINKS.get(self.family.name, "identity")

    @property
    def outputs(self) -> int:
        return len(self.coef) if self.coef.ndim == 2 else 1

    @property
    def score_name(self) -> str:
        is_of_probability = self.has_probabilities or self.family.most_target == 1
        return _SCORE_NAMES.get(self.link, "log-odds") if is_of_probability else "score"

    @property
    def positive_class(self) -> Any:
        """The positive class if there are two classes, and otherwise None."""
        classes = [] if self.classes is None else self.classes.tolist()
        return classes[self.positive] if len(classes) == 2 else None

    @property
    def quantity(self) -> str:
        return "probability" if self.has_probabilities else "prediction"

    @property
    def output_labels(self) -> list[Any]:
        """The class, or the target's position, of each column that files and exports give."""
        if self.classes is None:
            return list(range(self.outputs))
        return listed_classes(self.classes) if self.has_probabilities and self.outputs > 1 else [0]

    @property
    def output_names(self) -> list[str]:
        name, labels = self.quantity, self.output_labels
        return [name] if len(labels) == 1 else [f"{name}_{label}" for label in labels]

    def facing_positive(self) -> tuple[Floats, Floats, float]:
        """Return the 2-D coefficients, intercepts and offset's sign for the positive class."""
        sign = -1.0 if self.positive == 0 else 1.0
        intercepts = np.broadcast_to(np.asarray(self.intercept, np.float64), self.outputs)
        return sign * np.atleast_2d(self.coef), sign * intercepts, sign

    def predict(self, X: ArrayLike, offset: ArrayLike = None) -> Array:
        """Return each row's mean, or its class."""
        if self.classes is None:
            return self.apply(self.means, X, offset)
        # The complementary log-log's probability is not one half at a score of zero.
        if self.threshold is None and self.link != "cloglog":
            return self.classes.take(self.apply(self._likeliest, X, offset))
        return self.classes.take(self.decide(self.apply(self.means, X, offset)))

    def means(
        self, design: Design, offset: Array | None = None, logarithms: bool = False
    ) -> Floats:
        """Predict through the link: a regressor's targets, or a classifier's probabilities."""
        return core.predict_means(
            design, self.coef, self.intercept, self.family, offset, logarithms
        )

    def scores(self, design: Design, offset: Array | None = None) -> Floats:
        return linear_scores(design, self.coef, self.intercept, offset)

    def decide(self, probabilities: Floats) -> Array:
        """Return the positions of the classes to predict."""
        if probabilities.shape[1] > 2:
            return np.asarray(probabilities.argmax(1))
        if self.threshold is None:
            return (probabilities[:, 1] > probabilities[:, 0]).view(np.uint8)
        is_positive = probabilities[:, self.positive] >= self.threshold
        return (is_positive if self.positive == 1 else ~is_positive).view(np.uint8)

    def apply(self, method: Callable[..., Array], X: ArrayLike, offset: ArrayLike = None) -> Array:
        """Check X, and predict for it by `means` or `scores`."""
        if offset is not None or (self.offset_column and not self.spec.is_encoded):
            return self._apply_to_features(method, self.features(X, offset))
        try:  # Checks dominate the time for a few rows, so a plain X goes straight to the core.
            if self.offset_column:
                pass
            elif type(X) is np.ndarray and not self.spec.rules.array_columns:
                if X.dtype is _FLOAT64 and X.shape[1:] == (self.spec.size,) and len(X):
                    return method(X)
            elif type(X) is list and X and type(X[0]) is dict and self.spec.record_reader:
                return method((self.spec.record_reader, X))
        except core.NonFiniteError:
            pass  # Some cell is not plain. The general way reads it, or names its fault.
        if len(parts := self.spec.parts(X)) > 1:
            with contextlib.suppress(ValueError):  # Only the whole gives an error its right row.
                return np.concatenate([self.apply(method, part) for part in parts])
        return self._apply_to_features(method, self.features(X))

    def features(self, X: ArrayLike, offset: ArrayLike = None) -> Features:
        """Return X's features, with the given offsets or else those of the model's column."""
        column = None if offset is not None or isinstance(X, Features) else self.offset_column
        values = column and column.read(X)
        if column and self.spec.labels is None and not is_records(X):  # The others go by position.
            X = column.removed_from(X)
        if (names := self.spec.rules.array_columns) and type(X) is np.ndarray and X.ndim == 2:
            check_width(X.shape[1], len(names), self.name)
        is_matrix = type(X) is np.ndarray and not names
        features = array_features(X) if is_matrix else self.spec.features(X)
        if features.cols != self.spec.size:
            check_width(features.cols, self.spec.size, self.name)
        if column and values is not None:
            return column.carried_by(features, values)
        if offset is None:
            return features
        check_row_order(X=X, offset=offset)
        return with_offset(features, offset, self.family)

    def _likeliest(self, design: Design, offset: Array | None = None) -> Array:
        return core.predict_classes(design, self.coef, self.intercept, self.family, offset)

    def _apply_to_features(self, method: Callable[..., Array], features: Features) -> Array:
        if features.offset is not None:
            check_one_output(self.outputs)
        try:
            return method(features.data, features.offset)
        except core.NonFiniteError:
            raise non_finite_error(X=features, offset=features.offset, coef_=self.coef) from None


def fitted_model(model: Any) -> FittedModel:
    """Return what a fitted estimator has learnt."""
    if isinstance(model, type) or not hasattr(type(model), "__fastfit_model__"):
        raise TypeError(f"model must be a fitted fastfit estimator; got {type(model).__name__}.")
    fitted: FittedModel = model.__fastfit_model__()
    return fitted


def with_offset(features: Features, offset: ArrayLike, family: core.Family) -> Features:
    """Return the features with the offsets that a user gave, in place of any others."""
    checked = check_offset(offset, features.rows)
    if family.name in LOG_LINKED:
        checked = with_finite_floor(checked)
    return features._replace(offset=checked, exposure=None)


def check_width(found: int, expected: int, model_name: str) -> None:
    if found != expected:
        raise ValueError(
            f"X has {found} features, but {model_name} is expecting {expected} features as input."
        )


def check_one_output(outputs: int) -> None:
    if outputs > 1:
        raise ValueError(f"offset needs a model of two classes, and this has {outputs}.")
