"""Logistic regression for two or more classes."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_rows, check_weights
from fastfit._validation.features import check_features, list_some
from fastfit._validation.labels import ANY_NUMBER, Labels, check_labels
from fastfit._validation.parameters import check_choice, check_flag, check_integer, check_real
from fastfit.linear_model._base import LinearModel
from fastfit.metrics import accuracy_score
from fastfit.optimize._digested import Digested
from fastfit.optimize._losses import Loss, logistic_loss, multinomial_loss
from fastfit.optimize._problem import Data, Penalty, solve
from fastfit.optimize._settings import Settings, choose_solver, make_settings, own_solver, to_seed

_SKLEARN_SOLVERS = ("liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
_MOST_SUMMED_L1 = 2500  # Each part sends a Hessian, of 50 MB at this size.


@dataclasses.dataclass
class SolverOptions:
    """Checked options. The solver that runs, and so its defaults, depend on the problem."""

    solver: str
    tol: float | None
    max_iter: int | None
    seed: int

    def settings(
        self, loss: Loss, penalty: Penalty, start: tuple[Floats, Floats] | None = None
    ) -> Settings:
        solver = choose_solver(self.solver, loss.name, loss.kind, *penalty[:3])
        return make_settings(solver, self.tol, self.max_iter, start=start, seed=self.seed)


class LinearClassifier(LinearModel):
    """A softmax over linear scores. For two classes, the first one's score is zero."""

    classes_: Array
    class_weight: Any
    solver: str
    tol: float | None
    max_iter: int | None
    random_state: Any

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the scores: shape (n,) for the second of two classes, else (n, classes)."""
        scores = self._apply(core.predict, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> Array:
        """Return each row's likeliest class, or the one that a saved ``threshold_`` gives."""
        if "threshold_" in vars(self):
            positions = self._decide(self.predict_proba(X))
        else:
            positions = self._apply(core.predict_classes, X)
        return self.classes_.take(positions)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probabilities, with a column for each of ``classes_``."""
        return self._apply(core.predict_probabilities, X, False)

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Return the probabilities' logarithms, finite however small the probability."""
        return self._apply(core.predict_probabilities, X, True)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> float:
        """Return the accuracy of the predictions for X."""
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)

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
        if self.class_weight is not None:
            self._class_weights(self.classes_, np.ones(len(self.classes_)))

    def _check_solver(self) -> SolverOptions:
        return SolverOptions(
            own_solver(self.solver, _SKLEARN_SOLVERS),
            None if self.tol is None else check_real(self.tol, "tol"),
            None if self.max_iter is None else check_integer(self.max_iter, "max_iter", 0),
            to_seed(self.random_state),
        )

    def _positive_position(self) -> int:
        classes = self.classes_.tolist()
        return int(classes.index(vars(self).get("positive_class_", classes[1])))

    def _decide(self, probabilities: Floats) -> Array:
        """Return the positions of the classes to predict."""
        if len(self.classes_) > 2:
            return np.asarray(probabilities.argmax(1))
        if "threshold_" not in vars(self):
            return (probabilities[:, 1] > probabilities[:, 0]).view(np.uint8)
        positive = self._positive_position()
        return np.asarray((probabilities[:, positive] >= self.threshold_) == positive).view(
            np.uint8
        )

    def _check_labels(
        self, y: ArrayLike, sample_weight: ArrayLike, rows: int
    ) -> tuple[Labels, Array | None]:
        labels = check_labels(self._single_target(y), "y", ANY_NUMBER)
        check_rows(labels.values, "y", rows, "X")
        return labels, check_weights(sample_weight, rows)

    def _check_data(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike
    ) -> tuple[Data, Array, Loss]:
        """Return the data with class numbers and class weights, the classes, and their loss."""
        features = check_features(X)
        labels, weights = self._check_labels(y, sample_weight, features.rows)
        classes, codes = labels.classes, labels.codes()
        if self.class_weight is not None:
            by_class = self._class_weights(classes, np.bincount(codes, weights))[codes]
            weights = by_class if weights is None else by_class * weights
        loss = loss_for(classes, None if weights is None else np.bincount(codes, weights))
        fit_intercept = check_flag(self.fit_intercept, "fit_intercept")
        return Data(features, codes, weights, fit_intercept), classes, loss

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


class LogisticRegression(LinearClassifier):
    """Logistic regression: minimises C·Σ s·cross-entropy + l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖².

    More than two classes get the multinomial loss. An unpenalised fit on separated data gives a
    `SeparationWarning`.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet", None}, optional
        The older way to choose the penalty. If given, it overrides `l1_ratio`.
    C : float
        The inverse of the penalty's strength; ``math.inf`` for none.
    l1_ratio : float
        The penalty's L1 share.
    tol, max_iter : optional
        See `fastfit.minimize`.
    fit_intercept : bool
        Whether to fit an intercept, which is never penalised.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights. ``"balanced"`` gives each class the same total weight.
    random_state : int, optional
        Seeds ``solver="sgd"``.
    solver : str
        One of `fastfit.minimize`'s. scikit-learn's other names mean ``"auto"``.
    warm_start : bool
        Start from the last fit.
    dual, intercept_scaling, verbose, n_jobs
        Accepted for scikit-learn's sake; the solution does not depend on them.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    coef_ : ndarray of shape (1, features) for two classes, else (classes, features)
    intercept_ : ndarray of shape (1,) or (classes,)
    n_iter_ : ndarray of shape (1,)
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Present after a fit on a frame with named columns.

    Examples
    --------
    >>> X, y = [[0]] * 4 + [[1]] * 4, list("nnnynyyy")
    >>> LogisticRegression(C=float("inf")).fit(X, y).predict_proba([[1]])
    array([[0.25, 0.75]])
    """

    penalty: str | None
    C: float
    l1_ratio: float | None
    dual: bool
    intercept_scaling: float
    warm_start: bool
    n_iter_: Array

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float | None = None,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> Self:
        """Fit to X of shape (n, features) and labels y of shape (n,)."""
        return self._fit(*self._check_data(X, y, sample_weight))

    def _check_parameters(self, outputs: int, features: int) -> tuple[float, float, SolverOptions]:
        check_flag(self.dual, "dual")
        check_flag(self.warm_start, "warm_start")
        check_real(self.intercept_scaling, "intercept_scaling", ends="()")
        strength = 1 / check_real(self.C, "C", ends="(]")
        share = l1_share(self.penalty, self.l1_ratio)
        return 0.0 if self.penalty is None else strength, share, self._check_solver()

    def _fit(self, data: Data, classes: Array, loss: Loss) -> Self:
        strength, share, options = self._check_parameters(loss.outputs, data.features.cols)
        alpha = strength / data.total_weight()
        penalty = Penalty(alpha * share, alpha * (1 - share))
        if isinstance(data, Digested):
            options.solver, size = "auto", loss.outputs * data.features.cols
            if penalty.l1 and size > _MOST_SUMMED_L1:
                raise ValueError(
                    f"An L1 fit in parts takes up to {_MOST_SUMMED_L1:,} coefficients, and this "
                    f"has {size:,}. Use l1_ratio=0, or fit in memory."
                )
        start = self._last_fit(self.warm_start, (loss.outputs, data.features.cols))
        result = solve(data, loss, penalty, options.settings(loss, penalty, start))
        self._set_fitted(
            data.features,
            classes_=classes,
            coef_=np.atleast_2d(result.coef),
            intercept_=np.atleast_1d(result.intercept),
            n_iter_=np.array([result.n_iter], dtype=np.int32),
        )
        return self


def loss_for(classes: Array, totals: Array | None) -> Loss:
    """Check the classes' total weights, and return their loss."""
    present = classes if totals is None else classes[totals > 0]
    if len(present) < 2:
        raise ValueError(
            "A classifier needs rows of at least 2 classes with positive weight, but y has "
            f"only one class or none: {present.tolist()}."
        )
    return logistic_loss() if len(classes) == 2 else multinomial_loss(len(classes))


def l1_share(penalty: Any, l1_ratio: Any, name: str = "l1_ratio") -> float:
    """Return the L1 share that the older `penalty` and `l1_ratio` together ask for."""
    check_choice(penalty, "penalty", ("deprecated", "l1", "l2", "elasticnet", None))
    if l1_ratio is None and penalty != "elasticnet":
        l1_ratio = 0.0
    share = check_real(l1_ratio, name, 0, 1, "[]")
    return {"l1": 1.0, "l2": 0.0}.get(penalty, share)
