"""Logistic regression for two or more classes."""

import functools
import math
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_choice, check_flag, check_real
from fastfit._common.types import Array, ArrayLike
from fastfit._parts.passes import FirstPass, Parts, check_descent_size, checked_offsets
from fastfit._validation.features import Features
from fastfit._validation.labels import union_of_classes
from fastfit.linear_model._softmax import SoftmaxClassifier
from fastfit.linear_model.classifier import family_for
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.estimator import OffsetEstimator
from fastfit.optimize.data import Data
from fastfit.optimize.digested import AnyData, Digested
from fastfit.optimize.driver import Objective, solve
from fastfit.optimize.families import cross_entropy
from fastfit.optimize.options import GroupOptions
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.settings import SolverOptions
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.fit_input import any_differs


class _ClassTotals(NamedTuple):
    classes: Array
    totals: Array
    offset: float = 0.0  # The weighted sum.

    def merged(self, other: "_ClassTotals") -> "_ClassTotals":
        union_of_classes(self.classes, other.classes, "The parts")
        classes, positions = np.unique(np.append(self.classes, other.classes), return_inverse=True)
        totals = np.bincount(positions, np.append(self.totals, other.totals))
        return _ClassTotals(classes, totals, self.offset + other.offset)


class LogisticRegression(OffsetEstimator, SoftmaxClassifier):
    """Logistic regression for two or more classes, with L1 or L2 regularization.

    It minimizes C·Σ s·cross-entropy + l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖², where s is the sample
    weights. With more than two classes the loss is multinomial. An unregularized fit to perfectly
    separable data gives a `SeparationWarning`.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet", None}, optional
        The older way to choose the penalty. If given, it overrides `l1_ratio`.
    C : float
        The inverse of the regularization strength. Use ``math.inf`` for no regularization.
    l1_ratio : float
        The L1 fraction of the penalty: 0 is ridge (L2), and 1 is the lasso (L1).
    tol, max_iter : optional
        See `fastfit.minimize`.
    fit_intercept : bool
        Whether to fit an intercept, which is never penalized.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights. ``"balanced"`` gives each class the same total weight.
    random_state : int, optional
        Seeds ``solver="sgd"``.
    solver : str
        Any solver of `fastfit.minimize`. scikit-learn's other solver names mean ``"auto"``.
    warm_start : bool
        Start from the previous fit's coefficients.
    dual, intercept_scaling, verbose, n_jobs
        Accepted for compatibility with scikit-learn. They do not affect the solution.
    standardize : bool
        Regularize as if the columns were standardized, as glmnet does. Standard deviations are
        weighted, and fixed at 0.5 for categorical levels. Coefficients stay in X's own units.
    encoder : TableEncoder, optional
        How to encode a data frame. By default, text and categorical columns are one-hot encoded.
    offset : str, optional
        The name of a column of X that is added to the log-odds of ``classes_[1]``, in `fit` and in
        every prediction, and is not used as a feature. For binary classification only.
    link : {"logit", "probit", "cloglog"}
        For two classes, how a score z becomes the probability of ``classes_[1]``: 1 / (1 +
        exp(−z)), the normal distribution's Φ(z), or 1 − exp(−exp(z)). With the last two, read z
        wherever these pages say log-odds.

    Attributes
    ----------
    link_ : str
        The link that was used in the fit.
    classes_ : ndarray of shape (classes,)
    coef_ : ndarray of shape (1, features) for two classes, else (classes, features)
    intercept_ : ndarray of shape (1,) or (classes,)
    n_iter_ : ndarray of shape (1,)
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set by a fit on a data frame with named columns. A level's name is ``column=level``.
    encoder_ : TableEncoder
        Set by a fit on a data frame with text or categorical columns, or with an `encoder`.

    Examples
    --------
    >>> X, y = [[0]] * 4 + [[1]] * 4, list("nnnynyyy")
    >>> LogisticRegression(C=float("inf")).fit(X, y).predict_proba([[1]])
    array([[0.25, 0.75]])
    """

    penalty: str | None
    standardize: bool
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
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        offset: str | None = None,
        link: str = "logit",
        **options: Unpack[GroupOptions],
    ) -> None:
        self._store_parameters(locals())

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike = None,
        *,
        offset: ArrayLike = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
            A data frame's text and categorical columns are one-hot encoded.
        y : array-like of shape (n,)
            The labels.
        sample_weight : array-like of shape (n,), optional
        offset : array-like of shape (n,), optional
            Added to the log-odds of ``classes_[1]``. For binary classification only.

        Returns
        -------
        self
        """
        self._fit(*self._check_data(X, y, sample_weight, offset))
        return self._note_offsets(offset is not None)

    def _estimation(self) -> Estimation:
        reference = LogisticRegression(C=math.inf, link=self._fitted_link())
        return Estimation(reference, "LogisticRegression(C=math.inf)", "logistic")

    def _is_penalized(self) -> bool:
        return self.penalty is not None and any_differs(self.C, neutral=math.inf)

    def _check_parameters(self, outputs: int, features: int) -> tuple[Penalty, SolverOptions]:
        cross_entropy(outputs, self.link)
        check_flag(self.dual, "dual")
        check_flag(self.warm_start, "warm_start")
        check_real(self.intercept_scaling, "intercept_scaling", ends="()")
        strength = 1 / check_real(self.C, "C", ends="(]")
        unit = self._unit_penalty(l1_share(self.penalty, self.l1_ratio))
        return unit.times(0.0 if self.penalty is None else strength), self._check_solver()

    def _objective(self, outputs: int, features: int) -> Objective:
        penalty, options = self._check_parameters(outputs, features)
        family = cross_entropy(outputs, self.link)
        return Objective(family, penalty, options.settings(family, penalty), of_sum=True)

    def __fastfit_fit_parts__(self, parts: Parts) -> None:
        reader = self._part_reader()
        digested, (classes, totals, offset) = parts.first_pass(reader._summarize_part)
        by_class = None
        if self.class_weight is not None:
            by_class = self._class_weights(classes, totals)
            totals = totals * by_class
        family = family_for(classes, totals, self.link)
        shares = np.clip(totals / totals.sum(), 1e-12, 1 - 1e-12)
        logs = np.log(shares)
        scores = np.array([family.score_of(shares[1])]) if len(logs) == 2 else logs - logs.mean()
        constants = (scores - offset / digested.total_weight()) * self.fit_intercept
        read = functools.partial(reader._read_part, classes.tolist(), by_class)
        data = parts.with_passes(digested._replace(weight=totals.sum()), read, constants)
        self._fit(data, classes, family)._note_offsets(parts.has_given_offsets)

    def _summarize_part(self, features: Features, y: ArrayLike, weights: ArrayLike) -> FirstPass:
        labels, checked = self._check_labels(y, weights, features.rows)
        data = Data.of(features, labels.codes(), checked, self.fit_intercept)
        totals = _ClassTotals(labels.classes, np.bincount(data.targets, checked).astype(float))
        if data.offset is not None:
            offsets, shares = checked_offsets(data)
            totals = totals._replace(
                offset=float(np.sum(offsets * (1 if shares is None else shares)))
            )
        return FirstPass.of(data)._replace(targets=totals)

    def _fit(self, data: AnyData, classes: Array, family: core.Family) -> Self:
        of_sum, options = self._check_parameters(family.outputs, data.features.cols)
        penalty = of_sum.times(1 / data.total_weight())
        if isinstance(data, Digested):
            options.solver = "auto"
            check_descent_size(data, penalty, family.outputs)
        start = self._last_fit(self.warm_start, data.features, (family.outputs,))
        result = solve(data, family, penalty, options.settings(family, penalty, start))
        self._set_fitted(
            data.features,
            classes_=classes,
            link_=self.link,
            coef_=np.atleast_2d(result.coef),
            intercept_=np.atleast_1d(result.intercept),
            n_iter_=np.array([result.n_iter], dtype=np.int32),
        )
        return self


def l1_share(penalty: Any, l1_ratio: Any, name: str = "l1_ratio") -> float:
    """Return the L1 share that the older `penalty` and `l1_ratio` together ask for."""
    check_choice(penalty, "penalty", ("deprecated", "l1", "l2", "elasticnet", None))
    if l1_ratio is None and penalty != "elasticnet":
        l1_ratio = 0.0
    share = check_real(l1_ratio, name, 0, 1, "[]")
    return {"l1": 1.0, "l2": 0.0}.get(penalty, share)
