"""Logistic regression with its penalty chosen by cross-validation."""

import math
from numbers import Integral
from typing import Any, Self, Unpack

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.parameters import check_choice, check_flag, check_integer
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_reals, check_weights, to_array
from fastfit._validation.features import Features, rows_as_given
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model._logistic import LogisticRegression, l1_share
from fastfit.linear_model._scorer import Scorer, check_scoring
from fastfit.linear_model._softmax import SoftmaxClassifier
from fastfit.linear_model.cross_validation import (
    RULES,
    CrossValidation,
    HeldOutErrors,
    choose,
    scored_folds,
)
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.estimator import GroupedEstimator
from fastfit.linear_model.folds import Fold, check_cv, has_class
from fastfit.linear_model.held_out import held_out_deviances
from fastfit.metrics import log_loss
from fastfit.optimize.data import Data
from fastfit.optimize.driver import Grid
from fastfit.optimize.families import cross_entropy
from fastfit.optimize.options import GroupOptions
from fastfit.optimize.path import Path, solve_path
from fastfit.optimize.settings import SolverOptions
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.fit_input import any_differs


class LogisticRegressionCV(GroupedEstimator, SoftmaxClassifier):
    """`LogisticRegression` with C and l1_ratio chosen by cross-validated log loss.

    Parameters
    ----------
    Cs : int or array-like
        The values of C to try, or how many to space on a log scale from 1e-4 to 1e4.
    l1_ratios : array-like
    cv : int, splitter or list of (train, test) rows, optional
        An integer gives that many stratified folds, which keep any `groups` together. The default
        is 5.
    scoring : str or callable
        A scikit-learn scorer, used both to choose C and by `score`. None means accuracy.
    refit : bool
        Refit on all rows with the chosen values. If False, average the best fits of the folds.
    rule : {"min", "1se"}
        Choose the C with the best mean score, or the smallest within one standard error of it.
    standardize : bool
        As in `LogisticRegression`. Each fold uses its own standard deviations.
    verbose : bool
        Print progress to standard error.
    n_jobs : int, optional
        The maximum number of folds to fit in parallel. By default, as many as the threads and
        memory allow. To set the number of threads, see `fastfit.set_num_threads`.
    use_legacy_attributes : bool
        Lay the attributes out as scikit-learn did before 1.10: ``C_`` and ``l1_ratio_`` as arrays,
        and ``scores_`` and ``coefs_paths_`` as dicts by class, with the Cs before any L1 ratios.
    fit_intercept, dual, penalty, solver, tol, max_iter, class_weight, intercept_scaling
        As in `LogisticRegression`.
    random_state, encoder, offset, link
        As in `LogisticRegression`.

    Attributes
    ----------
    C_, l1_ratio_ : float
    Cs_, l1_ratios_ : ndarray
    scores_, n_iter_ : ndarray of shape (folds, l1 ratios, Cs)
    coefs_paths_ : ndarray of shape (folds, l1 ratios, Cs, outputs, features + fit_intercept)
    classes_, link_, coef_, intercept_, n_features_in_, feature_names_in_, encoder_
        As in `LogisticRegression`.

    Examples
    --------
    >>> X, y = [[0], [1]] * 4, [0, 1] * 4
    >>> LogisticRegressionCV(Cs=[0.1, 10], cv=2).fit(X, y).C_
    10.0
    """

    Cs: ArrayLike
    l1_ratios: ArrayLike
    penalty: str | None
    scoring: Any
    refit: bool
    use_legacy_attributes: bool
    standardize: bool
    offset: str | None
    C_: float | Floats
    scores_: Any  # An array, or with `use_legacy_attributes` a dict of them.

    def __init__(
        self,
        *,
        Cs: ArrayLike = 10,
        l1_ratios: ArrayLike = (0.0,),
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str | None = "deprecated",
        scoring: Any = "neg_log_loss",
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool = False,
        rule: str = "min",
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
        groups: ArrayLike = None,
    ) -> Self:
        """Choose the regularization by cross-validation, and fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
            A data frame's text and categorical columns are one-hot encoded.
        y : array-like of shape (n,)
            The labels.
        sample_weight : array-like of shape (n,), optional
        groups : array-like of shape (n,), optional
            Group labels. The rows of a group are always held out together.

        Returns
        -------
        self
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        data, classes, family = self._check_data(X, y, sample_weight)
        Cs, ratios, options = self._check_parameters(family.outputs, data.features.cols)
        # Class weights shape the fits, but the scores count rows as the user weighted them.
        scored = data._replace(weights=check_weights(sample_weight, data.features.rows))
        cv = CrossValidation(self, X, scored, groups, classes)
        cv.folds = [self._with_known_classes(data, classes, fold) for fold in cv.folds]
        scorer = None if self.scoring == "neg_log_loss" else self._scorer(scored.weights, classes)

        shape = (len(cv.folds), len(ratios), len(Cs))
        models = np.empty((*shape, family.outputs, data.features.cols + 1))
        n_iter, rising = np.empty(shape, np.int32), np.argsort(Cs, kind="stable")

        def fit_fold(fold: Fold, r: int) -> Floats:
            path = self._path(fold.training_data(data), family, Cs[rising], ratios.item(r), options)
            models[fold.number, r, rising] = _with_intercepts(path)
            n_iter[fold.number, r, rising] = path.n_iter
            return models[fold.number, r, :]

        def score_fold(fold: Fold, fits: Floats) -> ArrayLike:
            if not has_class(scored, classes, fold.test).any():
                return np.nan
            if scorer is None:
                coefs, intercepts = fits[..., :-1], fits[..., -1]
                return held_out_deviances(scored, family, fold.test, coefs, intercepts) / 2
            estimators = (self._as_estimator(data.features, classes, values) for values in fits)
            return scorer.errors(estimators, X, data.targets, fold.test)

        strengths = np.tile(-Cs, (len(ratios), 1))
        errors, r, c = cv.run(strengths, fit_fold, score_fold, has_scorer=scorer is not None)
        if self.refit:
            C, ratio = Cs[c], ratios[r]
            model = _with_intercepts(self._path(data, family, Cs[[c]], ratio, options))[0]
        else:
            ks = np.flatnonzero(scored_folds(errors))
            rs, cs = np.transpose([choose(errors[..., [k]], strengths, "min") for k in ks])
            C, ratio, model = Cs[cs].mean(), ratios[rs].mean(), models[ks, rs, cs].mean(0)
        self._set_fitted(
            data.features,
            classes_=classes,
            link_=self.link,
            coef_=model[:, :-1].copy(),
            intercept_=model[:, -1].copy(),
            C_=float(C),
            l1_ratio_=float(ratio),
            Cs_=Cs,
            l1_ratios_=ratios,
            scores_=-errors.transpose(2, 0, 1).copy(),
            n_iter_=n_iter,
            coefs_paths_=models if data.fit_intercept else models[..., :-1],
        )
        if self.use_legacy_attributes:
            vars(self).update(self._legacy_attributes())
        return self

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike = None,
        *,
        offset: ArrayLike = None,
    ) -> float:
        """Return the score that `scoring` names: by default, the negative log loss.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
        y : array-like of shape (n,)
            The labels.
        sample_weight : array-like of shape (n,), optional
        offset : None
            Must be None, as `fit` takes no offset values. To use an offset, name its column in the
            constructor's `offset`.

        Returns
        -------
        float
        """
        if offset is not None:
            raise ValueError(
                "LogisticRegressionCV takes no offset values. Put them in a column of X, and "
                "name that column: LogisticRegressionCV(offset=...)."
            )
        check_row_order(X=X, y=y, sample_weight=sample_weight)
        if self.scoring is None:
            return super().score(X, y, sample_weight)
        if self.scoring == "neg_log_loss":
            return -log_loss(
                y, self.predict_proba(X), sample_weight=sample_weight, labels=self.classes_
            )
        labels = to_array(y, "y")
        scorer = self._scorer(check_weights(sample_weight, len(labels), "y"), self.classes_)
        rows = scorer.scored_rows(np.arange(len(labels)))
        if len(rows) < len(labels):
            X, y = rows_as_given(X, rows), labels[rows]
        return scorer(self, X, y, rows)

    def _estimation(self) -> Estimation:
        return Estimation(LogisticRegression(C=math.inf), "LogisticRegression(C=math.inf)")

    def __fastfit_cv_errors__(self) -> HeldOutErrors | None:
        if (scores := vars(self).get("scores_")) is None:
            return None
        if isinstance(scores, dict):  # The legacy layout.
            scores = np.atleast_3d(next(iter(scores.values()))).swapaxes(1, 2)
        is_log_loss = self.scoring == "neg_log_loss"
        label = "Held-out log loss" if is_log_loss else "Minus the held-out score"
        return HeldOutErrors("C", vars(self)["Cs_"], -scores.transpose(1, 2, 0), label)

    def _is_penalized(self) -> bool:
        return any_differs(self.Cs, neutral=math.inf)

    def _check_parameters(
        self, outputs: int, features: int
    ) -> tuple[Floats, Floats, SolverOptions]:
        cross_entropy(outputs, self.link)
        check_choice(self.rule, "rule", RULES)
        check_flag(self.refit, "refit")
        check_flag(self.use_legacy_attributes, "use_legacy_attributes")
        check_cv(self.cv)
        check_scoring(self.scoring)
        if isinstance(self.Cs, Integral):
            Cs = np.logspace(-4, 4, check_integer(self.Cs, "Cs", 1, 10**6))
        else:
            Cs = np.array(check_reals(self.Cs, "Cs", ends="(]"))
        check_choice(self.penalty, "penalty", ("deprecated", "l1", "l2", "elasticnet"))
        given: list[Any] = [None]
        if self.l1_ratios is not None:
            given = check_reals(self.l1_ratios, "l1_ratios", 0, 1, "[]")
        ratios = np.array([l1_share(self.penalty, ratio, "l1_ratios") for ratio in given])
        self._unit_penalty(ratios.min())
        return Cs, ratios, self._check_solver()

    def _legacy_attributes(self) -> dict[str, Any]:
        state, scored = vars(self), self.classes_[-len(self.coef_) :].tolist()

        def by_c(values: Array) -> Array:
            swapped = values.swapaxes(1, 2)
            return swapped[:, :, 0] if np.array_equal(state["l1_ratios_"], [0]) else swapped

        return {
            "C_": np.full(len(scored), self.C_),
            "l1_ratio_": np.full(len(scored), state["l1_ratio_"]),
            "scores_": {label: by_c(self.scores_) for label in scored},
            "coefs_paths_": {
                label: by_c(state["coefs_paths_"])[..., k, :] for k, label in enumerate(scored)
            },
            "n_iter_": by_c(state["n_iter_"])[None],
        }

    def _scorer(self, weights: Array | None, classes: Array) -> Scorer:
        return Scorer(self.scoring or LogisticRegression.score, weights, classes)

    def _path(
        self, data: Data, family: core.Family, Cs: Floats, ratio: float, options: SolverOptions
    ) -> Path:
        unit = self._unit_penalty(ratio)
        grid = Grid(1 / (Cs * data.total_weight()))
        return solve_path(data, family, unit, grid, options.settings(family, unit))

    def _with_known_classes(self, data: Data, classes: Array, fold: Fold) -> Fold:
        """Drop the test rows of any class that the fold cannot learn.

        Their loss is infinite at every C, so the solver's stopping point would decide the choice.
        """
        trained = has_class(data, classes, fold.train)
        untrained = (np.bincount(data.targets, data.weights) > 0) & ~trained
        if not untrained.any():
            return fold
        listed = list_some(classes[untrained].tolist())
        problem = f"The training set of fold {fold.number} has no row of class {listed}"
        if not self.refit:
            problem += ", which refit=False needs"
        if trained.sum() < 2 or not self.refit:
            raise ValueError(
                f"{problem}. Give cv a number of folds, which are stratified, and each class at "
                "least 2 rows in different groups."
            )
        warn(f"{problem}, so that fold is scored on the other classes.", UserWarning)
        scored = fold.test[~untrained[data.targets[fold.test]]]
        return fold._replace(test=scored, given_train=fold.train)

    def _as_estimator(self, features: Features, classes: Array, fit: Floats) -> LogisticRegression:
        model = LogisticRegression(offset=self.offset, link=self.link)
        model._set_fitted(features, classes_=classes, coef_=fit[:, :-1], intercept_=fit[:, -1])
        return model


def _with_intercepts(path: Path) -> Floats:
    """Return the models in shape (alphas, outputs, features + 1)."""
    joined = np.concatenate([path.coefs, path.intercepts[..., None]], axis=-1)
    return joined.reshape(len(joined), -1, joined.shape[-1])
