"""What the classifiers share: labels, class weights, and the choice of a class."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.arguments import argument
from fastfit._common.declared import REQUIRED, Constraint, Sizes
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_choice, check_flag, check_real
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._model.fitted import check_one_output
from fastfit._parts.passes import check_known_classes
from fastfit._validation.arrays import check_rows, check_weights
from fastfit._validation.features import Features
from fastfit._validation.labels import ANY_NUMBER, Labels, check_labels
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model.base import LinearModel
from fastfit.metrics import accuracy_score
from fastfit.optimize.data import Data
from fastfit.optimize.families import cross_entropy


def _are_classes(classes: Array, sizes: Sizes) -> bool:
    """Two classes have one row of coefficients, and more have one each."""
    count = len(set(classes.flat))
    outputs = 1 if count == 2 else count
    return count > 1 and classes.shape == (count,) and outputs == sizes["outputs"]


class LinearClassifier(LinearModel):
    """Predicts the class with the highest linear score. With two classes, the first scores 0."""

    classes_: Annotated[Array, REQUIRED, Constraint("be distinct and match coef_", _are_classes)]
    class_weight: Any
    link = "logit"  # A parameter of those that have probabilities.
    _has_probabilities = False

    def decision_function(self, X: ArrayLike, *, offset: ArrayLike = None) -> Floats:
        """Return the linear predictor: with two classes, the score of ``classes_[1]``.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
            Columns are matched to the training columns by name, and extra ones are ignored.
        offset : array-like of shape (n,), optional
            Added to the score (log-odds) of ``classes_[1]``, instead of the model's offset column.

        Returns
        -------
        ndarray
            Of shape (n,), for the second of two classes, or else (n, classes).
        """
        model = self.__fastfit_model__()
        scores = model.apply(model.scores, X, offset)
        return scores[:, 0] if scores.shape[1:] == (1,) else scores

    def predict(self, X: ArrayLike, *, offset: ArrayLike = None) -> Array:
        """Return each row's most likely class, or apply ``threshold_`` if the model has one.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
            Columns are matched to the training columns by name, and extra ones are ignored.
        offset : array-like of shape (n,), optional
            Added to the score (log-odds) of ``classes_[1]``, instead of the model's offset column.

        Returns
        -------
        ndarray of shape (n,)
        """
        return self.__fastfit_model__().predict(X, offset)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike = None,
        *,
        offset: ArrayLike = None,
    ) -> float:
        """Return the accuracy of the predictions for X.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
        y : array-like of shape (n,)
            The labels.
        sample_weight : array-like of shape (n,), optional
        offset : array-like of shape (n,), optional
            Added to the score (log-odds) of ``classes_[1]``, instead of the model's offset column.

        Returns
        -------
        float
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight, offset=offset)
        self._check_has_offsets(offset)
        return accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(sparse=True),
        )

    def _check_loaded_parameters(self) -> None:
        super()._check_loaded_parameters()
        self._family()
        if self.class_weight is not None:
            self._class_weights(self.classes_, np.ones(len(self.classes_)))

    def _set_blank_fit(self, features: Features, classes: Array | None) -> None:
        outputs = family_for(np.asarray(classes), None).outputs
        coef, intercept = np.zeros((outputs, features.cols)), np.zeros(outputs)
        self._set_fitted(features, classes_=classes, coef_=coef, intercept_=intercept)

    def _family(self) -> core.Family:
        shape = np.shape(self.coef_)
        return cross_entropy(shape[0] if len(shape) == 2 and shape[0] else 1, self._fitted_link())

    def _fitted_link(self) -> Any:
        return self.__dict__.get("link_", self.link)

    def _fitted_classes(self) -> tuple[Any, ...]:
        state, positive = self.__dict__, 1
        if "positive_class_" in state:
            positive = self.classes_.tolist().index(self.positive_class_)
        if positive == 0 and self._fitted_link() == "cloglog":
            first, second = self.classes_.tolist()
            raise ValueError(
                f"The cloglog link is not symmetric, and models the last class, {second!r}, so "
                f"{argument('pos_label')} cannot be {first!r}. Fit to a target that is 1 for "
                f"{first!r} and 0 for {second!r}."
            )
        return self.classes_, self._has_probabilities, positive, state.get("threshold_")

    def _check_labels(
        self, y: ArrayLike, sample_weight: ArrayLike, rows: int
    ) -> tuple[Labels, Array | None]:
        labels = check_labels(self._single_target(y), "y", ANY_NUMBER)
        check_rows(labels.values, "y", rows, "X")
        return labels, check_weights(sample_weight, rows)

    def _check_data(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike, offset: ArrayLike = None
    ) -> tuple[Data, Array, core.Family]:
        """Return the data with class numbers and class weights, the classes, and their family."""
        check_row_order(X=X, y=y, sample_weight=sample_weight, offset=offset)
        features = self._features_to_fit(X, offset)
        labels, weights = self._check_labels(y, sample_weight, features.rows)
        classes, codes = labels.classes, labels.codes()
        if self.class_weight is not None:
            by_class = self._class_weights(classes, np.bincount(codes, weights))[codes]
            weights = by_class if weights is None else by_class * weights
        totals = None if weights is None else np.bincount(codes, weights)
        family = family_for(classes, totals, self.link)
        fit_intercept = check_flag(self.fit_intercept, "fit_intercept")
        if features.offset is not None:
            check_one_output(family.outputs)
        return Data.of(features, codes, weights, fit_intercept), classes, family

    def _read_part(
        self,
        classes: list[Any],
        by_class: Floats | None,
        features: Features,
        y: ArrayLike,
        weights: ArrayLike,
    ) -> Data:
        if features.offset is not None and len(classes) > 2:
            check_one_output(len(classes))
        labels, checked = self._check_labels(y, weights, features.rows)
        check_known_classes(labels.classes, classes)
        codes = core.encode_labels(labels.coding(classes))
        if by_class is not None:
            checked = by_class[codes] if checked is None else by_class[codes] * checked
        return Data.of(features, codes, checked, self.fit_intercept)

    def _class_weights(self, classes: Array, totals: Array) -> Floats:
        if not isinstance(self.class_weight, Mapping):
            check_choice(self.class_weight, "class_weight", ("balanced", None))
            return np.array([totals.sum() / len(totals) / (total or math.inf) for total in totals])
        labels = classes.tolist()
        # A fold may lack a class, so unknown keys are an error only if they leave one unweighted.
        unknown = [label for label in self.class_weight if label not in labels]
        if unknown and len(self.class_weight) - len(unknown) < len(labels):
            raise ValueError(
                f"class_weight has {list_some(unknown)}, but the classes are {list_some(labels)}."
            )
        return np.array(
            [check_real(self.class_weight.get(c, 1), f"class_weight[{c!r}]") for c in labels]
        )


def family_for(classes: Array, totals: Array | None, link: Any = "logit") -> core.Family:
    """Check the classes' total weights, and return their family."""
    present = classes if totals is None else classes[totals > 0]
    if len(present) < 2:
        raise ValueError(
            "A classifier needs rows of at least 2 classes with positive weight, but y has "
            f"only one class or none: {present.tolist()}."
        )
    return cross_entropy(1 if len(classes) == 2 else len(classes), link)
