"""The paths of the lasso and the elastic net, in scikit-learn's form."""

from typing import Any, Unpack

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import ArrayLike
from fastfit._validation.arrays import check_outputs, check_weights
from fastfit._validation.row_order import check_row_order
from fastfit.optimize.data import Data
from fastfit.optimize.families import SQUARED
from fastfit.optimize.options import LassoOptions, check_options, with_options
from fastfit.optimize.path import check_grid, path_settings, solve_path
from fastfit.optimize.penalty import check_penalty
from fastfit.optimize.single_fit import check_start
from fastfit.terms.fit_input import Encoding, any_differs


@with_options
def enet_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int | None = None,
    alphas: ArrayLike = None,
    precompute: Any = "auto",
    Xy: ArrayLike = None,
    copy_X: bool = True,
    coef_init: ArrayLike = None,
    verbose: int = False,
    return_n_iter: bool = False,
    check_input: bool = True,
    tol: float = 1e-6,
    max_iter: int | None = None,
    sample_weight: ArrayLike = None,
    selection: str = "cyclic",
    random_state: Any = None,
    **options: Unpack[LassoOptions],
) -> tuple[Any, ...]:
    """Compute the regularization path of `ElasticNet`, without an intercept.

    With several targets, a feature is selected for all of them or for none, as in scikit-learn: the
    L1 term is the sum of each feature's Euclidean norm across the targets. `fastfit.fit_path` has
    more options, and also returns the names of encoded features.

    Parameters
    ----------
    X, sample_weight
        As in `ElasticNet.fit`.
    y : array-like of shape (n,) or (n, targets)
    l1_ratio, tol, max_iter
        As in `ElasticNet`.
    eps : float
        The ratio of the smallest alpha to the largest, if `alphas` is a number.
    n_alphas : int, optional
        The older way to give the number of alphas.
    alphas : int or array-like, optional
        The number of alphas (100 by default), or their values.
    precompute, Xy, copy_X, verbose, check_input, selection, random_state
        Accepted for compatibility with scikit-learn. They do not affect the result.
    coef_init : array-like of shape (features,) or (targets, features), optional
        The starting point.
    return_n_iter : bool

    Returns
    -------
    alphas : ndarray of shape (k,)
    coefs : ndarray of shape (features, k) or (targets, features, k)
    dual_gaps : ndarray of shape (k,)
    n_iters : list of int
        Only with `return_n_iter`.

    Examples
    --------
    >>> enet_path([[-1], [1]], [-3, 3], alphas=[6, 2])[1]
    array([[0., 1.]])
    """
    check_row_order(X=X, y=y, sample_weight=sample_weight)
    own = check_options(options)
    encoding = Encoding(None, lambda: any_differs(alphas, own.positive), False)
    features = encoding.features(X)
    targets = check_outputs(y, "y", features.rows)
    data = Data(features, targets, check_weights(sample_weight, features.rows), False)
    unit, family, outputs = check_penalty(1.0, l1_ratio, own), SQUARED, data.target_count
    if outputs == 1:
        data = data.target(0)
    elif own.constraint:
        raise ValueError(f"{own.constraint} is for one target, but y has several.")
    else:  # A feature's coefficients for all the targets are one group.
        family = core.several_targets(outputs)
        unit = unit._replace(
            options=own if own.l1_shape else own._replace(groups=np.arange(features.cols))
        )
    start = check_start(coef_init, None, outputs, features.cols)
    settings = path_settings("cd", family, unit, tol, max_iter)._replace(start=start)
    count = 100 if n_alphas is None else n_alphas
    path = solve_path(
        data, family, unit, check_grid(count if alphas is None else alphas, eps), settings
    )
    null_objective = sum(data.target(k).null_objective() for k in range(outputs))
    found = path.alphas, np.moveaxis(path.coefs, 0, -1), path.gaps * null_objective
    return (*found, path.n_iter.tolist()) if return_n_iter else found


def lasso_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 1e-3,
    n_alphas: int | None = None,
    alphas: ArrayLike = None,
    precompute: Any = "auto",
    Xy: ArrayLike = None,
    copy_X: bool = True,
    coef_init: ArrayLike = None,
    verbose: int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    **params: Any,
) -> tuple[Any, ...]:
    """Compute the regularization path of the lasso: `enet_path` with ``l1_ratio=1``.

    Parameters
    ----------
    X, y, eps, n_alphas, alphas, precompute, Xy, copy_X, coef_init, verbose, return_n_iter
        As in `enet_path`.
    positive
        As in `enet_path`.
    **params
        Other options of `enet_path`, such as `tol`, `bounds` or `penalty`.

    Returns
    -------
    tuple
        ``(alphas, coefs, dual_gaps)``, and the iteration counts with `return_n_iter`.

    Examples
    --------
    >>> lasso_path([[-1], [1]], [-3, 3], alphas=[3, 1])[1]
    array([[0., 2.]])
    """
    options = dict(locals())
    return enet_path(l1_ratio=1.0, **options.pop("params"), **options)


# Pickles name a function by its module, so that name must be stable.
enet_path.__module__ = lasso_path.__module__ = "fastfit.linear_model"
