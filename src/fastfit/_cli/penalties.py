"""Each model's regularization strength, when no flag gives it.

Cross-validation chooses among candidates that follow the data's units. Without it the penalty is
light, and on standardized columns counts as much as one row: a ridge coefficient of n rows is
shrunk by about 1/n of itself, and a lasso coefficient by 1/n of the target's standard deviation.
"""

import abc
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fastfit import linear_model as lm
from fastfit._cli.folds import Folds, shuffled_folds
from fastfit._cli.sample import Sample
from fastfit._common.types import Array
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.generalized import GeneralizedRegressor
from fastfit.linear_model.generalized_cv import GeneralizedRegressorCV
from fastfit.linear_model.targets import first_family, targets_as_fitted
from fastfit.optimize.data import Data

_LEAST_SHARE = 0.01  # The grid's lower end scales with l1_ratio, down to this ratio.
_RIDGE_ALPHAS = np.logspace(-6, 6, 49)  # Relative to a summed loss with unit weights.
_TALL_EPS, _WIDE_EPS = 1e-4, 1e-2  # Where glmnet's grid ends, with more rows or more features.

_E = TypeVar("_E", bound=lm.LogisticRegression | lm.Ridge | lm.ElasticNet | GeneralizedRegressor)


class TargetMoments(NamedTuple):
    """What gives a penalty its units, with an entry for each group or batch that has weight."""

    rows: Array
    weight: Array
    mean: Array
    variance: Array

    @classmethod
    def of(cls, data: Data, groups: Array | None = None) -> "TargetMoments":
        rows = data.features.rows
        weights = np.ones(rows) if data.weights is None else data.weights
        kept = weights > 0
        codes = np.zeros(rows, np.intp) if groups is None else groups
        _, first, codes = np.unique(codes[kept], return_index=True, return_inverse=True)
        weights, y = weights[kept], data.targets[kept].astype(float)
        total = np.bincount(codes, weights)
        # Measured from a row of its own, a constant group has a variance of exactly zero.
        mean = y[first] + np.bincount(codes, weights * (y - y[first][codes])) / total
        variance = np.bincount(codes, weights * (y - mean[codes]) ** 2) / total
        return cls(np.bincount(codes), total, mean, variance)

    @classmethod
    def pooled(cls, batches: Sequence["TargetMoments"]) -> "TargetMoments":
        rows, weight, means, variances = map(np.concatenate, zip(*batches, strict=True))
        mean = np.average(means, weights=weight)
        variance = np.average(variances + (means - mean) ** 2, weights=weight)
        return cls(*np.array([[rows.sum()], [weight.sum()], [mean], [variance]]))


class Search(NamedTuple):
    estimator: LinearModel
    folds: int  # 0 if the table was too small for any.
    held_out: dict[str, float]  # The chosen penalty's scores.


class DefaultPenalty(abc.ABC, Generic[_E]):
    def __init__(self, estimator: _E) -> None:
        self._estimator = estimator

    def fit_best(self, count: int | None, sample: Sample) -> Search:
        """Fit the estimator, or its cross-validated form."""
        data = targets_as_fitted(self._estimator, *sample)
        moments = TargetMoments.of(data)
        folds = shuffled_folds(count, self._strata(data), data.weights)
        if folds and (moments.variance.any() or data.offset is not None):
            return self._search(folds, moments, sample)
        self.set_light(moments)
        self._estimator.fit(*sample)
        return Search(self._estimator, 0, {})

    def moments(self, sample: Sample, groups: Array | None = None) -> TargetMoments:
        return TargetMoments.of(targets_as_fitted(self._estimator, *sample), groups)

    @abc.abstractmethod
    def set_light(self, moments: TargetMoments) -> None:
        """Set the weak default penalty. Groups share the weakest, so that none is over-shrunk."""

    def _strata(self, data: Data) -> Array:
        return np.zeros(len(data.targets), np.intp)

    @abc.abstractmethod
    def _search(self, folds: Folds, moments: TargetMoments, sample: Sample) -> Search: ...


class OfLogistic(DefaultPenalty[lm.LogisticRegression]):
    def set_light(self, moments: TargetMoments) -> None:
        self._estimator.set_params(C=1 / _mean_weight(moments))

    def _strata(self, data: Data) -> Array:
        return data.targets

    def _search(self, folds: Folds, moments: TargetMoments, sample: Sample) -> Search:
        Cs = np.logspace(-4, 4, 10) / _mean_weight(moments)
        share, offset = self._estimator.l1_ratio, self._estimator.get_params()["offset"]
        link = self._estimator.link
        found = lm.LogisticRegressionCV(Cs=Cs, l1_ratios=[share], offset=offset, link=link)
        _fit_on_folds(found, folds, sample)
        return Search(found, len(folds), {"log_loss": -np.nanmean(found.scores_, axis=0).max()})


class OfRidge(DefaultPenalty[lm.Ridge]):
    def set_light(self, moments: TargetMoments) -> None:
        self._estimator.set_params(alpha=_mean_weight(moments))

    def _search(self, folds: Folds, moments: TargetMoments, sample: Sample) -> Search:
        found = lm.RidgeCV(_RIDGE_ALPHAS * _mean_weight(moments))
        _fit_on_folds(found, folds, sample)
        if any(len(test) > 1 for _, test in folds):
            return Search(found, len(folds), {"r2": found.best_score_})
        return Search(found, len(folds), _scores_of_error(-found.best_score_, moments))


class OfElasticNet(DefaultPenalty[lm.ElasticNet]):
    def set_light(self, moments: TargetMoments) -> None:
        share = self._estimator.l1_ratio
        l1 = share * _least(np.sqrt(moments.variance) / moments.rows)
        l2 = (1 - share) * _least(1 / moments.rows)
        self._estimator.set_params(alpha=l1 + l2, **({"l1_ratio": l1 / (l1 + l2)} if l2 else {}))

    def _search(self, folds: Folds, moments: TargetMoments, sample: Sample) -> Search:
        eps = _TALL_EPS if moments.rows.item() > sample.X.cols else _WIDE_EPS
        found = self._cross_validated(moments, eps * max(self._estimator.l1_ratio, _LEAST_SHARE))
        _fit_on_folds(found, folds, sample)
        error = np.nanmean(found.mse_path_, axis=-1).min()
        return Search(found, len(folds), _scores_of_error(error, moments))

    def _cross_validated(self, moments: TargetMoments, eps: float) -> lm.ElasticNetCV:
        if not (share := self._estimator.l1_ratio):
            return lm.ElasticNetCV(l1_ratio=0.0, alphas=_RIDGE_ALPHAS / moments.rows.item())
        # An L1 penalty has the target's units and an L2 penalty none. So, as in glmnet, the share
        # is that for a standardized target.
        l1 = share * np.sqrt(moments.variance.item())
        return lm.ElasticNetCV(l1_ratio=float(l1 / (l1 + (1 - share))), eps=eps)


class OfLasso(OfElasticNet):
    def _cross_validated(self, moments: TargetMoments, eps: float) -> lm.ElasticNetCV:
        return lm.LassoCV(eps=eps)


class OfGeneralized(DefaultPenalty[GeneralizedRegressor]):
    """The penalty of the GLMs for counts, amounts and proportions."""

    def set_light(self, moments: TargetMoments) -> None:
        # A row's worth is the curvature of its loss, at the mean.
        family = first_family(self._estimator)
        inside = (moments.mean > 0) & (moments.mean < family.most_target)
        means, rows = moments.mean[inside], moments.rows[inside]
        curvatures = family.evaluate(means, np.array([*map(family.score_of, means)]))[2]
        self._estimator.set_params(alpha=_least(curvatures[: len(rows)] / rows))

    def _strata(self, data: Data) -> Array:
        # A fit needs some target above zero, and some proportion under one.
        most = first_family(self._estimator).most_target
        return np.where(data.targets == most, 2, data.targets > 0)

    def _search(self, folds: Folds, moments: TargetMoments, sample: Sample) -> Search:
        shared = self._estimator.get_params(deep=False)
        del shared["alpha"], shared["warm_start"]
        found = getattr(lm, f"{type(self._estimator).__name__}CV")(**shared)
        _fit_on_folds(found, folds, sample)
        return Search(found, len(folds), {"deviance": found.deviance_path_.mean(axis=0).min()})


def _fit_on_folds(
    estimator: lm.LogisticRegressionCV | lm.RidgeCV | lm.ElasticNetCV | GeneralizedRegressorCV,
    folds: Folds,
    sample: Sample,
) -> None:
    estimator.set_params(cv=folds, standardize=True).fit(*sample)
    estimator.set_params(cv=len(folds))  # The model file is not to list the rows.


def _scores_of_error(squared_error: float, moments: TargetMoments) -> dict[str, float]:
    return {"r2": 1 - squared_error / moments.variance.item(), "rmse": np.sqrt(squared_error)}


def _mean_weight(moments: TargetMoments) -> float:
    """Ridge and logistic regression add their penalty to the summed loss, not the mean loss."""
    return _least(moments.weight / moments.rows)


def _least(values: Array) -> float:
    """Where none is positive the target is constant, and any penalty gives the same fit."""
    return float(values[values > 0].min()) if (values > 0).any() else 1.0
