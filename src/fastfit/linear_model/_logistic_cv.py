"""Logistic regression with its penalty chosen by cross-validation."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_weights, to_numbers
from fastfit._validation.features import list_some, rows_as_given
from fastfit._validation.parameters import check_choice, check_flag, check_integer, check_real
from fastfit.linear_model._folds import (
    RULES,
    Fold,
    announce,
    check_folds,
    choose,
    held_out_losses,
    score_with,
)
from fastfit.linear_model._logistic import (
    SKLEARN_SOLVERS,
    LinearClassifier,
    LogisticRegression,
    l1_share,
)
from fastfit.metrics import log_loss
from fastfit.optimize._losses import Loss
from fastfit.optimize._path import Grid, Path, follow
from fastfit.optimize._problem import Data, Penalty
from fastfit.optimize._settings import choose_solver, make_settings, own_solver, to_seed


class LogisticRegressionCV(LinearClassifier):
    """`LogisticRegression` with the C, and the L1 share, that give the least held-out log loss.

    Parameters
    ----------
    Cs : int or array-like
        The candidates, or how many geometric ones to take from 1e-4 to 1e4.
    l1_ratios : array-like
    cv : int, splitter or list of (train, test) rows, optional
        A number gives that many stratified folds; the default is 5.
    scoring : str or callable
        A scikit-learn scorer, for the choice and for `score`. None means accuracy.
    refit : bool
        Fit all rows at the choice. If False, average each fold's own best fit.
    rule : {"min", "1se"}
        Take the best mean, or the smallest C within one standard error of it.
    standardize : bool
        Penalise each coefficient times its column's standard deviation within the fold.
    verbose : bool
        Print progress to standard error.
    use_legacy_attributes : bool
        Must be False.

    The others are `LogisticRegression`'s.

    Attributes
    ----------
    C_, l1_ratio_ : float
    Cs_, l1_ratios_ : ndarray
    scores_, n_iter_ : ndarray of shape (folds, l1 ratios, Cs)
    coefs_paths_ : ndarray of shape (folds, l1 ratios, Cs, outputs, features + fit_intercept)
    classes_, coef_, intercept_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.

    Examples
    --------
    >>> X, y = [[0], [1]] * 4, [0, 1] * 4
    >>> LogisticRegressionCV(Cs=[0.1, 10], cv=2).fit(X, y).C_
    10.0
    """

    Cs: ArrayLike
    l1_ratios: ArrayLike
    cv: Any
    penalty: str | None
    scoring: Any
    solver: str
    tol: float | None
    max_iter: int | None
    verbose: int
    refit: bool
    random_state: Any
    use_legacy_attributes: bool
    rule: str
    standardize: bool
    C_: float
    scores_: Floats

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
        """Fit to X of shape (n, features) and labels y. `groups` goes to the splitter."""
        rule, refit = check_choice(self.rule, "rule", RULES), check_flag(self.refit, "refit")
        if check_flag(self.use_legacy_attributes, "use_legacy_attributes"):
            raise ValueError("use_legacy_attributes=True is not supported.")
        Cs, ratios = self._candidates()
        data, classes, loss = self._check_data(X, y, sample_weight)
        # Class weights shape the fits, but the scores count rows as the user weighted them.
        scored = data._replace(weights=check_weights(sample_weight, data.features.rows))
        folds = check_folds(self.cv, X, scored, groups, stratify=True)

        shape = (len(folds), len(ratios), len(Cs))
        errors, n_iter = np.empty(shape), np.empty(shape, np.int32)
        models = np.empty((*shape, loss.outputs, data.features.cols + 1))
        rising = np.argsort(Cs, kind="stable")
        for done, (k, r) in enumerate(np.ndindex(shape[:2]), 1):
            path = self._path(
                _training_data(data, folds[k], k, classes), loss, Cs[rising], ratios.item(r)
            )
            models[k, r, rising], n_iter[k, r, rising] = _with_intercepts(path), path.n_iter
            errors[k, r] = self._errors(X, scored, classes, loss, folds[k], models[k, r])
            announce(self.verbose, self, done, len(folds) * len(ratios))

        strengths = np.tile(-Cs, (len(ratios), 1))
        if refit:
            r, c = choose(errors.transpose(1, 2, 0), strengths, rule)
            C, ratio, model = (
                Cs[c],
                ratios[r],
                _with_intercepts(self._path(data, loss, Cs[[c]], ratios[r]))[0],
            )
        else:
            rs, cs = np.transpose([choose(fold[..., None], strengths, "min") for fold in errors])
            C, ratio, model = (
                Cs[cs].mean(),
                ratios[rs].mean(),
                models[range(len(folds)), rs, cs].mean(0),
            )
        self._set_fitted(
            data.features,
            classes_=classes,
            coef_=model[:, :-1].copy(),
            intercept_=model[:, -1].copy(),
            C_=float(C),
            l1_ratio_=float(ratio),
            Cs_=Cs,
            l1_ratios_=ratios,
            scores_=-errors,
            n_iter_=n_iter,
            coefs_paths_=models if data.fit_intercept else models[..., :-1],
        )
        return self

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> float:
        """Return the score that `scoring` names: by default, minus the log loss."""
        if self.scoring is None:
            return super().score(X, y, sample_weight)
        if self.scoring == "neg_log_loss":
            return -log_loss(
                y, self.predict_proba(X), sample_weight=sample_weight, labels=self.classes_
            )
        return score_with(self.scoring, self, X, y, sample_weight)

    def _candidates(self) -> tuple[Floats, Floats]:
        if isinstance(self.Cs, Integral):
            Cs = np.logspace(-4, 4, check_integer(self.Cs, "Cs", 1, 10**6)).tolist()
        else:
            Cs = [
                check_real(C, "Cs", ends="(]") for C in to_numbers(self.Cs, "Cs").ravel().tolist()
            ]
        check_choice(self.penalty, "penalty", ("deprecated", "l1", "l2", "elasticnet"))
        given = (
            [None]
            if self.l1_ratios is None
            else to_numbers(self.l1_ratios, "l1_ratios").ravel().tolist()
        )
        if not (Cs and given):
            raise ValueError("Cs and l1_ratios must not be empty.")
        return np.array(Cs), np.array([l1_share(self.penalty, ratio) for ratio in given])

    def _path(self, data: Data, loss: Loss, Cs: Floats, ratio: float) -> Path:
        unit = Penalty(ratio, 1 - ratio, standardize=check_flag(self.standardize, "standardize"))
        solver = choose_solver(
            own_solver(self.solver, SKLEARN_SOLVERS), loss.name, loss.kind, *unit[:3]
        )
        settings = make_settings(solver, self.tol, self.max_iter, seed=to_seed(self.random_state))
        return follow(data, loss, unit, Grid(1 / (Cs * data.total_weight())), settings)

    def _errors(
        self, X: ArrayLike, data: Data, classes: Array, loss: Loss, fold: Fold, models: Floats
    ) -> ArrayLike:
        if self.scoring == "neg_log_loss":
            return held_out_losses(data, loss, fold.test, models[..., :-1], models[..., -1])
        rows, y = rows_as_given(X, fold.test), classes[data.targets[fold.test]]
        weights = None if data.weights is None else data.weights[fold.test]
        errors, model = [], LogisticRegression()
        for values in models:
            model._set_fitted(
                data.features, classes_=classes, coef_=values[:, :-1], intercept_=values[:, -1]
            )
            errors.append(
                -score_with(self.scoring or LogisticRegression.score, model, rows, y, weights)
            )
        return errors


def _training_data(data: Data, fold: Fold, number: int, classes: Array) -> Data:
    training = fold.training_data(data)
    present = np.bincount(data.targets, data.weights) > 0
    if (lost := present & (np.bincount(data.targets, training.weights) == 0)).any():
        raise ValueError(
            f"The training set of fold {number} has no row of class "
            f"{list_some(classes[lost].tolist())}. "
            "Use stratified folds, and give each class at least 2 rows."
        )
    return training


def _with_intercepts(path: Path) -> Floats:
    """Return the models in shape (alphas, outputs, features + 1)."""
    joined = np.concatenate([path.coefs, path.intercepts[..., None]], axis=-1)
    return joined.reshape(len(joined), -1, joined.shape[-1])
