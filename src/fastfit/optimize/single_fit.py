"""The public entry to the solvers."""

import dataclasses
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.parameters import check_flag, check_integer, check_real, to_seed
from fastfit._common.types import ArrayLike, Floats
from fastfit._validation.arrays import check_values, check_weights
from fastfit._validation.row_order import check_row_order
from fastfit.optimize.data import Data, check_offset
from fastfit.optimize.driver import solve
from fastfit.optimize.exposure import without_unexposed_rows
from fastfit.optimize.families import check_domain, check_family
from fastfit.optimize.options import LassoOptions, check_options, with_options
from fastfit.optimize.penalty import check_penalty
from fastfit.optimize.result import MinimizeResult
from fastfit.optimize.settings import choose_solver, make_settings
from fastfit.terms.encoder import TableEncoder, encoder_of
from fastfit.terms.fit_input import Encoding, any_differs
from fastfit.terms.offset_column import LOG_LINKED


@with_options
def minimize(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: Any = "squared",
    alpha: float = 0.0,
    l1_ratio: float = 0.0,
    solver: str = "auto",
    sample_weight: ArrayLike = None,
    offset: ArrayLike = None,
    fit_intercept: bool = True,
    coef_init: ArrayLike = None,
    intercept_init: ArrayLike = None,
    tol: float | None = None,
    max_iter: int | None = None,
    callback: Callable[[MinimizeResult], Any] | None = None,
    quantile: float = 0.5,
    delta: float = 1.0,
    power: float = 1.5,
    theta: float = 1.0,
    learning_rate: float | None = None,
    learning_rate_decay: float = 0.0,
    batch_size: int = 32,
    momentum: float = 0.9,
    weight_decay: float = 0.0,
    random_state: Any = None,
    accelerate: bool = True,
    encoder: TableEncoder | None = None,
    **options: Unpack[LassoOptions],
) -> MinimizeResult:
    """Minimize the weighted mean loss + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²).

    The loss compares y with the linear predictor z = X·w + b + offset. The intercept b is not
    penalized.

    Parameters
    ----------
    X : array-like, frame or sparse matrix of shape (n, features)
    y : array-like of shape (n,)
        For the logistic, probit and cloglog losses: 0 or 1, or proportions with the numbers of
        trials as weights. For the multinomial loss: any labels, whose sorted order is that of the
        rows of ``coef``.
    loss : str or object
        ``"squared"``, ``"absolute"``, ``"quantile"``, ``"huber"``, ``"logistic"``,
        ``"probit"``, ``"cloglog"``, ``"multinomial"``, ``"poisson"``, ``"gamma"``, ``"tweedie"`` or
        ``"negative_binomial"``; or an object whose ``evaluate(y, z)`` returns, for a block of rows,
        each row's value, its derivative in z and, optionally, its second derivative.
    alpha, l1_ratio : float
        The regularization strength, and its L1 fraction.
    solver : str
        ``"auto"``, ``"normal"``, ``"gd"``, ``"sgd"``, ``"newton"``, ``"lbfgs"``, ``"cd"``,
        ``"prox"``, ``"subgradient"`` or ``"interior"``.
    sample_weight, offset : array-like of shape (n,), optional
    fit_intercept : bool
    coef_init, intercept_init : array-like, optional
        The starting point. If only one is given, the other is zero.
    tol : float, optional
        Stop when the result's `optimality`, which has no units, is this small. The default depends
        on the solver.
    max_iter : int, optional
        The iteration limit. Reaching it gives a `ConvergenceWarning`.
    callback : callable, optional
        Called with the result so far after each iteration. Return True to stop.
    quantile, delta : float
        The quantile of the quantile loss, and the residual at which the Huber loss becomes linear.
    power, theta : float
        With the mean μ = exp(z), the variance is proportional to μ^power for the Tweedie loss, and
        is μ + μ²/theta for the negative binomial.
    learning_rate, learning_rate_decay : float
        For ``"gd"``, ``"sgd"`` and ``"subgradient"``. Each step is ``learning_rate / (1 +
        learning_rate_decay·iteration)`` times the gradient in X's own units, and the default
        starting point is zero. Without a learning rate, the solver chooses its own step sizes.
    batch_size, momentum, random_state
        For ``"sgd"``. Without a `random_state` the seed is fixed.
    weight_decay : float
        Adds weight_decay/2·‖w‖² to the objective. `penalty_factor` applies to it too.
    accelerate : bool
        For ``"prox"``: use FISTA if True, and plain ISTA if False.
    encoder : TableEncoder, optional
        How to encode a data frame. By default, text and categorical columns are one-hot encoded.
        `coef_init` has an entry for each encoded feature.

    Returns
    -------
    MinimizeResult
        With `coef`, `intercept`, `objective` and whether it `converged`.

    Examples
    --------
    >>> result = minimize([[0], [1], [2], [3], [4]], [1, 3, 5, 7, 99], loss="absolute")
    >>> round(result.intercept, 12), result.coef.round(12)
    (1.0, array([2.]))
    """
    own = check_options(options)
    encoding = Encoding(
        encoder, lambda: any_differs(alpha, weight_decay, own.positive), fit_intercept
    )
    parameters = {"quantile": quantile, "delta": delta, "power": power, "theta": theta}
    data, family = check_problem(X, y, loss, sample_weight, offset, encoding, **parameters)
    penalty = check_penalty(alpha, l1_ratio, own)
    penalty = penalty._replace(l2=penalty.l2 + check_real(weight_decay, "weight_decay"))
    if learning_rate is not None:
        learning_rate = check_real(learning_rate, "learning_rate", ends="()")
        solver = "gd" if solver == "auto" else solver
    solver = choose_solver(solver, family, penalty, data.features.spec)
    if learning_rate is not None and solver not in ("gd", "sgd", "subgradient"):
        raise ValueError(
            f"Solver {solver!r} has no learning_rate; 'gd', 'sgd' and 'subgradient' do."
        )
    settings = make_settings(
        solver,
        tol,
        max_iter,
        start=check_start(coef_init, intercept_init, family.outputs, data.features.cols),
        learning_rate=learning_rate,
        decay=check_real(learning_rate_decay, "learning_rate_decay"),
        momentum=check_real(momentum, "momentum", 0, 1),
        batch_size=check_integer(batch_size, "batch_size", 1),
        seed=to_seed(random_state),
        accelerate=check_flag(accelerate, "accelerate"),
    )
    result = solve(data, family, penalty, settings, check_callback(callback))
    features = data.features
    return dataclasses.replace(
        result, feature_names=features.names, encoder=features.spec and encoder_of(features.spec)
    )


def check_callback(callback: Any) -> Any:
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable; got {callback!r}.")
    return callback


def check_problem(
    X: ArrayLike,
    y: ArrayLike,
    loss: Any,
    sample_weight: ArrayLike,
    offset: ArrayLike,
    encoding: Encoding,
    **parameters: Any,
) -> tuple[Data, core.Family]:
    check_row_order(X=X, y=y, sample_weight=sample_weight, offset=offset)
    features = encoding.features(X)
    family, targets = check_family(loss, y, features.rows, **parameters)
    if offset is not None and family.outputs > 1:
        raise ValueError(f"offset is not supported with the {family.name} loss.")
    offset = check_offset(offset, features.rows)
    weights = check_weights(sample_weight, features.rows)
    fit_intercept = check_flag(encoding.fit_intercept, "fit_intercept")
    data = Data(features, targets, weights, fit_intercept, offset)
    if family.name in LOG_LINKED:
        data = without_unexposed_rows(data)
    check_domain(family, data)
    return data, family


def check_start(
    coef: ArrayLike, intercept: ArrayLike, outputs: int, cols: int
) -> tuple[Floats, Floats] | None:
    if coef is None and intercept is None:
        return None
    shape = (outputs,) if outputs > 1 else ()
    coef = np.zeros((*shape, cols)) if coef is None else coef
    intercept = np.zeros(shape) if intercept is None else intercept
    return (
        check_values(coef, "coef_init", (*shape, cols)),
        check_values(intercept, "intercept_init", shape),
    )
