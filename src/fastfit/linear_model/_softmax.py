"""What the logistic models share: probabilities, their solvers' options, and sparse storage."""

import functools
from typing import Annotated, Any, Self

from fastfit._common.declared import FINITE, REQUIRED, axes
from fastfit._common.parameters import to_seed
from fastfit._common.types import ArrayLike, Floats
from fastfit.linear_model.classifier import LinearClassifier
from fastfit.optimize.penalty import Penalty, check_penalty
from fastfit.optimize.settings import SolverOptions, resolve_solver

_SKLEARN_SOLVERS = ("liblinear", "newton-cg", "newton-cholesky", "sag", "saga")


class ProbabilityClassifier(LinearClassifier):
    """A classifier whose scores are log-probabilities, up to a constant."""

    coef_: Annotated[Floats, REQUIRED, axes("outputs features"), FINITE]
    _has_probabilities = True

    def predict_proba(self, X: ArrayLike, *, offset: ArrayLike = None) -> Floats:
        """Return the probabilities, with a column for each of ``classes_``.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
            Columns are matched to the training columns by name, and extra ones are ignored.
        offset : array-like of shape (n,), optional
            Added to the score (log-odds) of ``classes_[1]``, instead of the model's offset column.

        Returns
        -------
        ndarray of shape (n, classes)
        """
        model = self.__fastfit_model__()
        return model.apply(model.means, X, offset)

    def predict_log_proba(self, X: ArrayLike, *, offset: ArrayLike = None) -> Floats:
        """Return the log-probabilities, which stay finite however small a probability is.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
            Columns are matched to the training columns by name, and extra ones are ignored.
        offset : array-like of shape (n,), optional
            Added to the score (log-odds) of ``classes_[1]``, instead of the model's offset column.

        Returns
        -------
        ndarray of shape (n, classes)
        """
        model = self.__fastfit_model__()
        return model.apply(functools.partial(model.means, logarithms=True), X, offset)


class SoftmaxClassifier(ProbabilityClassifier):
    """A probabilistic classifier with a choice of solver."""

    solver: str
    tol: float | None
    max_iter: int | None
    random_state: Any
    standardize: bool

    def sparsify(self) -> Self:
        """Store ``coef_`` as a sparse matrix. This saves memory and pickle size, but not time.

        Returns
        -------
        self
        """
        import scipy.sparse

        self._check_fitted()
        vars(self)["coef_"] = scipy.sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Convert ``coef_`` back to a dense array, after `sparsify`.

        Returns
        -------
        self
        """
        self._check_fitted()
        self.coef_ = self._dense_coef()
        return self

    def _unit_penalty(self, l1_ratio: float) -> Penalty:
        return check_penalty(1.0, l1_ratio, self._penalty_options(), self.standardize)

    def _check_solver(self) -> SolverOptions:
        solver = resolve_solver(self.solver, _SKLEARN_SOLVERS)
        return SolverOptions.checked(solver, self.tol, self.max_iter, to_seed(self.random_state))
