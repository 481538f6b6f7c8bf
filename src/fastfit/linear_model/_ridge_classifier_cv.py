"""The ridge classifier with alpha chosen by cross-validation."""

from typing import Any, Self, Unpack

import numpy as np

from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.arrays import check_weights
from fastfit._validation.features import Features
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model._ridge_classifier import RidgeClassifier, SignClassifier
from fastfit.linear_model._ridge_search import RidgeSearch
from fastfit.linear_model._scorer import Scorer
from fastfit.linear_model.cross_validation import CrossValidation
from fastfit.linear_model.folds import Fold
from fastfit.optimize.options import FactorOptions
from fastfit.terms.encoder import TableEncoder


class RidgeClassifierCV(RidgeSearch, SignClassifier):
    """`RidgeClassifier` with alpha chosen by cross-validation, leave-one-out by default.

    Parameters
    ----------
    alphas, fit_intercept, store_cv_results, rule, verbose, standardize, encoder
        As in `RidgeCV`.
    scoring : str or callable, optional
        A scikit-learn scorer. The default is the squared error of the −1/1 targets for
        leave-one-out, and accuracy for folds.
    cv : int, splitter or list of (train, test) rows, optional
        Use these folds instead of leave-one-out. An integer gives stratified folds.
    class_weight : dict or "balanced", optional
        As in `LogisticRegression`.

    Attributes
    ----------
    alpha_, best_score_ : float
    cv_results_ : ndarray of shape (n, 1 or classes, alphas)
        With `store_cv_results`: the weighted squared errors or, with `scoring`, the class scores.
    classes_, coef_, intercept_, n_features_in_, feature_names_in_, encoder_
        From the final fit on all rows.

    Examples
    --------
    >>> RidgeClassifierCV(alphas=[100, 1]).fit([[0], [1], [4], [5]], list("aabb")).alpha_
    1.0
    """

    gcv_mode, alpha_per_target = None, False

    def __init__(
        self,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        class_weight: Any = None,
        store_cv_results: bool = False,
        rule: str = "min",
        verbose: int = 0,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        **options: Unpack[FactorOptions],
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
        X, y, sample_weight
            As in `RidgeClassifier.fit`.
        groups : array-like of shape (n,), optional
            Group labels. The rows of a group are always held out together.

        Returns
        -------
        self
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        data, codes, labels = self._check_signs(X, y, sample_weight)
        classes = labels["classes_"] if codes.ndim == 1 else None
        # Class weights shape the fits, but a scorer counts rows as the user weighted them.
        scored = data._replace(targets=codes, weights=check_weights(sample_weight, len(codes)))

        def scorer() -> Scorer:
            return Scorer(self.scoring or RidgeClassifier.score, scored.weights, classes)

        def as_estimator(features: Features, coef: Floats, intercept: Any) -> RidgeClassifier:
            model = RidgeClassifier()
            model._set_signs_fit(data._replace(features=features), coef, intercept, **labels)
            return model

        def score_predictions(predictions: Floats) -> Floats:
            outputs, judge = len(predictions), scorer()
            identity = as_estimator(Features([], 0, outputs, None), np.eye(outputs), 0.0)
            rows = np.arange(len(codes))
            return np.array(
                [[judge.errors([identity], z, codes, rows) for z in predictions.transpose(1, 2, 0)]]
            )

        def cross_validate(alphas: Floats) -> tuple[Floats, int, int]:
            judge = scorer()

            def score_fold(fold: Fold, fits: tuple[Floats, Floats]) -> list[float]:
                models = (as_estimator(data.features, *own) for own in zip(*fits, strict=True))
                return judge.errors(models, X, codes, fold.test)

            cv = CrossValidation(self, X, scored, groups, classes)
            return cv.run(
                alphas[None],
                lambda fold, _: self._fit_alphas(fold.training_data(data), alphas),
                score_fold,
                has_scorer=True,
            )

        coef, intercept, chosen = self._search(data, groups, score_predictions, cross_validate)
        if "cv_results_" in chosen:
            chosen["cv_results_"] = chosen["cv_results_"].reshape(len(codes), len(coef), -1)
        self._set_signs_fit(data, coef, intercept, **chosen, **labels)
        return self
