"""Logistic regression with its penalty chosen by cross-validation."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from fastfit._signals import naming, warn, warning_about
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.arrays import check_weights, to_array
from fastfit._validation.features import list_some, rows_as_given
from fastfit._validation.parameters import check_choice, check_flag, check_integer, check_reals
from fastfit.linear_model._estimator import GroupedEstimator
from fastfit.linear_model._folds import (
    RULES,
    Fold,
    announce,
    check_cv,
    check_folds,
    choose,
    held_out_losses,
    scored_folds,
    warn_of_unscored_folds,
)
from fastfit.linear_model._logistic import (
    LinearClassifier,
    LogisticRegression,
    SolverOptions,
    l1_share,
)
from fastfit.linear_model._scorer import Scorer, check_scoring
from fastfit.metrics import log_loss
from fastfit.optimize._losses import Loss
from fastfit.optimize._path import Grid, Path, follow
from fastfit.optimize._problem import Data, Penalty


class LogisticRegressionCV(GroupedEstimator, LinearClassifier):
    """`LogisticRegression` with the C, and the L1 share, that give the least held-out log loss.

    Parameters
    ----------
    Cs : int or array-like
        The candidates, or how many geometric ones to take from 1e-4 to 1e4.
    l1_ratios : array-like
    cv : int, splitter or list of (train, test) rows, optional
        A number gives that many stratified folds, of whole groups if there are any; the default
        is 5.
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
    penalty: str | None
    scoring: Any
    verbose: int
    refit: bool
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
        """Fit to X of shape (n, features) and labels y. Each of `groups` is held out whole."""
        data, classes, loss = self._check_data(X, y, sample_weight)
        Cs, ratios, options = self._check_parameters(loss.outputs, data.features.cols)
        # Class weights shape the fits, but the scores count rows as the user weighted them.
        scored = data._replace(weights=check_weights(sample_weight, data.features.rows))
        folds = check_folds(self.cv, X, scored, groups, stratify=True)
        folds = [self._with_known_classes(data, classes, fold, k) for k, fold in enumerate(folds)]
        scorer = None if self.scoring == "neg_log_loss" else self._scorer(scored.weights, classes)

        shape = (len(folds), len(ratios), len(Cs))
        errors, n_iter = np.empty(shape), np.empty(shape, np.int32)
        models = np.empty((*shape, loss.outputs, data.features.cols + 1))
        rising, refusal = np.argsort(Cs, kind="stable"), None
        for done, (k, r) in enumerate(np.ndindex(shape[:2]), 1):
            training, test = folds[k].training_data(data), folds[k].test
            with warning_about(place := f"fold {k} of cv"):
                path = self._path(training, loss, Cs[rising], ratios.item(r), options)
            models[k, r, rising], n_iter[k, r, rising] = _with_intercepts(path), path.n_iter
            try:
                with naming(place), warning_about(place):
                    errors[k, r] = _errors(scorer, X, scored, classes, loss, test, models[k, r])
            except ValueError as error:
                # Where a class is absent, some metrics give NaN and others raise.
                if scorer is None or _has_class(scored, classes, test).all():
                    raise
                errors[k, r], refusal = np.nan, error
            announce(self.verbose, self, done, len(folds) * len(ratios))
        if refusal is not None and np.isnan(errors).all():
            raise refusal

        by_candidate, strengths = errors.transpose(1, 2, 0), np.tile(-Cs, (len(ratios), 1))
        warn_of_unscored_folds(by_candidate, lambda k: _describe(scored, classes, folds[k].test))
        r, c = choose(by_candidate, strengths, self.rule)
        if self.refit:
            C, ratio = Cs[c], ratios[r]
            model = _with_intercepts(self._path(data, loss, Cs[[c]], ratio, options))[0]
        else:
            ks = np.flatnonzero(scored_folds(by_candidate))
            rs, cs = np.transpose([choose(errors[k, ..., None], strengths, "min") for k in ks])
            C, ratio, model = Cs[cs].mean(), ratios[rs].mean(), models[ks, rs, cs].mean(0)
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
        labels = to_array(y, "y")
        scorer = self._scorer(check_weights(sample_weight, len(labels), "y"), self.classes_)
        rows = scorer.scored_rows(np.arange(len(labels)))
        if len(rows) < len(labels):
            X, y = rows_as_given(X, rows), labels[rows]
        return scorer(self, X, y, rows)

    def _check_parameters(
        self, outputs: int, features: int
    ) -> tuple[Floats, Floats, SolverOptions]:
        check_choice(self.rule, "rule", RULES)
        check_flag(self.refit, "refit")
        check_flag(self.standardize, "standardize")
        if check_flag(self.use_legacy_attributes, "use_legacy_attributes"):
            raise ValueError("use_legacy_attributes=True is not supported.")
        check_cv(self.cv)
        check_scoring(self.scoring)
        if isinstance(self.Cs, Integral):
            Cs = np.logspace(-4, 4, check_integer(self.Cs, "Cs", 1, 10**6))
        else:
            Cs = np.array(check_reals(self.Cs, "Cs", ends="(]"))
        check_choice(self.penalty, "penalty", ("deprecated", "l1", "l2", "elasticnet"))
        given = (
            [None]
            if self.l1_ratios is None
            else check_reals(self.l1_ratios, "l1_ratios", 0, 1, "[]")
        )
        ratios = np.array([l1_share(self.penalty, ratio, "l1_ratios") for ratio in given])
        return Cs, ratios, self._check_solver()

    def _scorer(self, weights: Array | None, classes: Array) -> Scorer:
        return Scorer(self.scoring or LogisticRegression.score, weights, classes)

    def _path(
        self, data: Data, loss: Loss, Cs: Floats, ratio: float, options: SolverOptions
    ) -> Path:
        unit = Penalty(ratio, 1 - ratio, standardize=bool(self.standardize))
        grid = Grid(1 / (Cs * data.total_weight()))
        return follow(data, loss, unit, grid, options.settings(loss, unit))

    def _with_known_classes(self, data: Data, classes: Array, fold: Fold, number: int) -> Fold:
        """Drop the test rows of any class that the fold cannot learn.

        Their loss is infinite at every C, so what a solver leaves of it would decide the choice.
        """
        trained = _has_class(data, classes, fold.train)
        lost = (np.bincount(data.targets, data.weights) > 0) & ~trained
        if not lost.any():
            return fold
        problem = (
            f"The training set of fold {number} has no row of class "
            f"{list_some(classes[lost].tolist())}"
        )
        if trained.sum() < 2 or not self.refit:
            raise ValueError(
                f"{problem}{', which refit=False needs' * (not self.refit)}. Give cv a number of "
                "folds, which are stratified, and each class at least 2 rows in different groups."
            )
        warn(f"{problem}, so that fold is scored on the other classes.", UserWarning)
        return fold._replace(test=fold.test[~lost[data.targets[fold.test]]])


def _has_class(data: Data, classes: Array, rows: Array) -> Array:
    """Tell which classes have weight in these rows."""
    weights = None if data.weights is None else data.weights[rows]
    return np.bincount(data.targets[rows], weights, len(classes)) > 0


def _describe(data: Data, classes: Array, rows: Array) -> str:
    absent = classes[~_has_class(data, classes, rows)].tolist()
    return f"has no row of class {list_some(absent)}" if absent else f"has {len(rows)} row(s)"


def _errors(
    scorer: Scorer | None,
    X: ArrayLike,
    data: Data,
    classes: Array,
    loss: Loss,
    rows: Array,
    models: Floats,
) -> ArrayLike:
    """Return minus each model's score on the rows or, without a scorer, its log loss."""
    if not _has_class(data, classes, rows).any():
        return np.nan
    if scorer is None:
        return held_out_losses(data, loss, rows, models[..., :-1], models[..., -1])
    rows = scorer.scored_rows(rows)
    held_out, y = rows_as_given(X, rows), classes[data.targets[rows]]
    errors, model = [], LogisticRegression()
    for values in models:
        model._set_fitted(
            data.features, classes_=classes, coef_=values[:, :-1], intercept_=values[:, -1]
        )
        errors.append(-scorer(model, held_out, y, rows))
    return errors


def _with_intercepts(path: Path) -> Floats:
    """Return the models in shape (alphas, outputs, features + 1)."""
    joined = np.concatenate([path.coefs, path.intercepts[..., None]], axis=-1)
    return joined.reshape(len(joined), -1, joined.shape[-1])
