"""What the cross-validated models of counts, amounts and proportions share."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from fastfit._common.parameters import check_choice
from fastfit._common.signals import naming
from fastfit._common.stored import defaults_of
from fastfit._common.types import ArrayLike, Floats
from fastfit._parts.passes import Parts
from fastfit._validation.arrays import check_reals, check_weights, to_numbers
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model._scorer import Scorer, check_scoring
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.cross_validation import RULES, CrossValidation, HeldOutErrors
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.estimator import UNCHANGED, GroupedEstimator, Request, request_setter
from fastfit.linear_model.folds import Fold, check_cv
from fastfit.linear_model.for_groups import blank_fit
from fastfit.linear_model.generalized import GeneralizedRegressor
from fastfit.linear_model.held_out import held_out_deviances
from fastfit.optimize.data import Data
from fastfit.optimize.driver import Grid, find_alphas
from fastfit.optimize.families import check_domain
from fastfit.optimize.options import GroupOptions
from fastfit.optimize.path import Path, check_grid, solve_path
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.settings import SolverOptions
from fastfit.terms.encoder import TableEncoder
from fastfit.terms.fit_input import any_differs

# The smallest alpha over the largest. A ridge sets nothing to zero, so its grid starts 1,000 times
# higher than the lasso's, and its shrinkage becomes slight only at an alpha near 1 / rows.
_LASSO_EPS, _RIDGE_EPS = 1e-5, 1e-10
_ALPHAS_A_DECADE = 4


class GeneralizedRegressorCV(GroupedEstimator, GeneralizedRegressor):
    """Cross-validates the estimator `_plain`, passing on every parameter that the two share."""

    _plain: ClassVar[type[GeneralizedRegressor]]

    alphas: ArrayLike
    eps: float | None
    l1_ratio: Any
    scoring: Any
    alpha_: float
    l1_ratio_: float
    alphas_: Floats
    deviance_path_: Floats
    scores_: Floats

    def __init__(
        self,
        *,
        alphas: ArrayLike = None,
        eps: float | None = None,
        l1_ratio: ArrayLike = 0.0,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        n_jobs: int | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        verbose: int = 0,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        exposure: str | None = None,
        offset: str | None = None,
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
        groups: ArrayLike = None,
    ) -> Self:
        """Choose the regularization by cross-validation, and fit the model.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n, features)
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional
        offset : array-like of shape (n,), optional
            Added to each row's ``X @ coef_ + intercept_``. With `scoring`, name a column in the
            constructor's `offset` instead.
        groups : array-like of shape (n,), optional
            Group labels. The rows of a group are always held out together.

        Returns
        -------
        self
        """
        check_row_order(X=X, groups=groups)
        data = self._check_data(X, y, sample_weight, offset)
        _, options = self._check_parameters(1, data.features.cols)
        ratios, scorer = self._ratios(), self._scorer(sample_weight, data, offset)
        units = [
            self._plain_estimator(1.0, r)._check_parameters(1, data.features.cols)[0]
            for r in ratios
        ]
        cv = CrossValidation(self, X, data, groups)
        alphas = self._candidates(data, units)
        of_folds = self._for_folds(self._plain_estimator(alphas[0, -1], ratios[0]), data)
        family = of_folds._first_family()
        deviances = np.empty((len(cv.folds), *alphas.shape))

        def fit_fold(fold: Fold, r: int) -> tuple[Path, Floats]:
            training = fold.training_data(data)
            with naming(f"the training rows of fold {fold.number} of cv"):
                check_domain(family, training)
            settings = options.settings(family, units[r])
            path = solve_path(training, family, units[r], Grid(alphas[r]), settings)
            found = held_out_deviances(data, family, fold.test, path.coefs, path.intercepts)
            deviances[fold.number, r] = np.where(np.isnan(found), np.inf, found)  # An overflow.
            return path, deviances[fold.number, r]

        def score_fold(fold: Fold, fitted: tuple[Path, Floats]) -> ArrayLike:
            path, own_deviances = fitted
            if scorer is None:
                return own_deviances
            rows = fold.test if data.weights is None else fold.test[data.weights[fold.test] > 0]
            models = _models_on(path, of_folds, data)
            return scorer.errors(models, X, to_numbers(y, "y").ravel(), rows)

        errors, r, best = cv.run(alphas, fit_fold, score_fold, has_scorer=scorer is not None)
        final = vars(self._plain_estimator(alphas[r, best], ratios[r])._fit(data))
        self._set_fitted(
            data.features,
            **{name: value for name, value in final.items() if name.endswith("_")},
            alpha_=float(alphas[r, best]),
            l1_ratio_=float(ratios[r]),
            alphas_=alphas if len(ratios) > 1 else alphas[0],
            deviance_path_=deviances,
            scores_=-errors.transpose(2, 0, 1),
        )
        return self._note_offsets(offset is not None)

    @request_setter
    def set_fit_request(
        self,
        *,
        sample_weight: Request = UNCHANGED,
        offset: Request = UNCHANGED,
        groups: Request = UNCHANGED,
    ) -> Self:
        return self._request({"fit": sample_weight, "fit offset": offset, "groups": groups})

    def __fastfit_cv_errors__(self) -> HeldOutErrors | None:
        if "scores_" not in vars(self):
            return None
        is_deviance = np.array_equal(self.scores_, -self.deviance_path_)
        label = "Held-out mean deviance" if is_deviance else "Minus the held-out score"
        return HeldOutErrors("alpha", self.alphas_, -self.scores_.transpose(1, 2, 0), label)

    def __fastfit_fit_parts__(self, parts: Parts) -> None:
        raise TypeError(
            f"{type(self).__name__} cannot be fitted in parts (from a stream or Dask). Choose "
            f"alpha on a sample in memory, and give it to {self._plain.__name__}."
        )

    def _estimation(self) -> Estimation:
        return Estimation(self._plain_estimator(0.0, 0.0), f"{self._plain.__name__}(alpha=0)")

    def _is_penalized(self) -> bool:
        return self.alphas is None or any_differs(self.alphas)

    def _objective(self, outputs: int, features: int) -> None:
        return None

    def _check_parameters(self, outputs: int, features: int) -> tuple[Penalty, SolverOptions]:
        check_choice(self.rule, "rule", RULES)
        check_cv(self.cv)
        check_scoring(self.scoring)
        self._grid()
        return self._plain_estimator(1.0, self._ratios()[0])._check_parameters(outputs, features)

    def _ratios(self) -> list[float]:
        return check_reals(self.l1_ratio, "l1_ratio", 0, 1, "[]")

    def _grid(self) -> Grid:
        """Check `alphas` and `eps`, with stand-ins for their defaults."""
        return check_grid(
            1 if self.alphas is None else self.alphas, 1 if self.eps is None else self.eps
        )

    def _plain_estimator(self, alpha: float, l1_ratio: float) -> GeneralizedRegressor:
        shared = defaults_of(self._plain).keys() & defaults_of(type(self)).keys()
        parameters = {name: getattr(self, name) for name in shared}
        parameters.update(alpha=float(alpha), l1_ratio=l1_ratio)
        plain = self._plain(**parameters)
        plain._given_options = self._given_options
        return plain

    def _candidates(self, data: Data, units: list[Penalty]) -> Floats:
        """Return falling alphas, in a row for each penalty."""
        grid, family = self._grid(), self._first_family()
        if len(grid.alphas):
            return np.tile(grid.alphas, (len(units), 1))

        def largest_alphas(standardize: bool) -> Floats:
            own = (unit._replace(standardize=standardize) for unit in units)
            return np.ravel([find_alphas(data, family, u, grid._replace(size=1)) for u in own])

        first = largest_alphas(bool(self.standardize))
        last = grid.eps * first
        if self.eps is None:
            # A column in large units raises the first alpha, and must not raise the last.
            last = first if self.standardize else np.minimum(first, largest_alphas(True))
            last = last * (_RIDGE_EPS if any(unit.l2 for unit in units) else _LASSO_EPS)
        steps = round(_ALPHAS_A_DECADE * np.log10(first / last).max())
        return np.geomspace(first, last, 1 + steps if self.alphas is None else grid.size, axis=1)

    def _for_folds(self, weakest: GeneralizedRegressor, data: Data) -> GeneralizedRegressor:
        """Return the least penalized candidate, with the one family that all folds are to have."""
        return weakest

    def _scorer(self, sample_weight: ArrayLike, data: Data, offset: ArrayLike) -> Scorer | None:
        """Return any scorer. It gets y and the weights as given, and not as rates."""
        if self.scoring is None:
            return None
        if offset is not None:
            raise ValueError(
                "scoring would get predictions without the values of offset=. Make them a column "
                f"of X, and name that column: {type(self).__name__}(offset=...)."
            )
        return Scorer(self.scoring, check_weights(sample_weight, data.features.rows))


def _models_on(path: Path, like: GeneralizedRegressor, data: Data) -> Iterator[LinearModel]:
    for coef, intercept in zip(path.coefs, path.intercepts, strict=True):
        model = blank_fit(like, data.features, None)
        model.coef_, model.intercept_ = coef, intercept
        yield model
