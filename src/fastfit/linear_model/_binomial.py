"""Proportions of successes, and outcomes of 0 or 1."""

from typing import Any, Unpack

from fastfit import _fastfit_core as core
from fastfit.linear_model._generalized_parts import ZerosAndOnes
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.generalized import GeneralizedRegressor
from fastfit.linear_model.theta import Start
from fastfit.optimize.data import Data
from fastfit.optimize.digested import AnyData
from fastfit.optimize.families import cross_entropy, has_fractions, loss_of_link, of_proportions
from fastfit.optimize.options import GroupOptions
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.settings import SolverOptions
from fastfit.terms.encoder import TableEncoder


class BinomialRegressor(GeneralizedRegressor):
    """Binomial regression, for proportions y between 0 and 1.

    Pass the number of trials as ``sample_weight``, s. It minimizes Σ s·deviance / (2·Σ s) +
    alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²), and predicts the probability of a success. For
    class labels, see `LogisticRegression`.

    Parameters
    ----------
    link : {"logit", "probit", "cloglog"}
        The probability at the score z = X·w + b + offset is 1 / (1 + exp(−z)), the normal
        distribution's Φ(z), or 1 − exp(−exp(z)).
    alpha : float
        The regularization strength. The default, 0, gives the same fit as R's ``glm``, and a
        `SeparationWarning` if the data is perfectly separable.
    l1_ratio, fit_intercept, solver, max_iter, tol, warm_start, verbose, standardize, encoder
        As in `PoissonRegressor`.
    offset
        As in `PoissonRegressor`.

    Attributes
    ----------
    link_ : str
        The link that was used in the fit.
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, encoder_
        As in `PoissonRegressor`.

    Examples
    --------
    >>> doses, shares, trials = [[0], [0], [1]], [0.1, 0.4, 0.9], [20, 10, 10]
    >>> BinomialRegressor(link="probit").fit(doses, shares, trials).predict([[0], [1]])
    array([0.2, 0.9])
    """

    link: str
    link_: str

    def __init__(
        self,
        *,
        link: str = "logit",
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        standardize: bool = False,
        encoder: TableEncoder | None = None,
        offset: str | None = None,
        **options: Unpack[GroupOptions],
    ) -> None:
        self._store_parameters(locals())

    def _first_family(self) -> core.Family:
        return of_proportions(loss_of_link(self.link))

    def _family(self) -> core.Family:
        return of_proportions(loss_of_link(vars(self).get("link_", self.link)))

    def _check_loaded_parameters(self) -> None:
        super()._check_loaded_parameters()
        self._family()

    def _estimation(self) -> Estimation:
        reference = BinomialRegressor(link=vars(self).get("link_", self.link))
        return Estimation(reference, loss="deviance")

    def _fit_family(
        self, data: AnyData, penalty: Penalty, options: SolverOptions, start: Start
    ) -> tuple[core.Family, Start, int, dict[str, Any]]:
        # With the classification loss, the worst row's loss alone reveals complete separation.
        are_classes = (
            not has_fractions(data.targets)
            if isinstance(data, Data)
            else isinstance(data, ZerosAndOnes)
        )
        family = cross_entropy(1, self.link) if are_classes else self._first_family()
        return family, start, 0, {"link_": self.link}
