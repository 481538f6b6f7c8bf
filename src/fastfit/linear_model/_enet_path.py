"""The paths of the lasso and the elastic net, in scikit-learn's form."""

from typing import Any

from fastfit._model_input import Encoding, any_differs
from fastfit._typing import ArrayLike
from fastfit.optimize._minimize import check_problem, check_start
from fastfit.optimize._path import check_grid, path_settings, solve_path
from fastfit.optimize._penalty import check_penalty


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
    positive: bool = False,
    check_input: bool = True,
    tol: float = 1e-6,
    max_iter: int | None = None,
    sample_weight: ArrayLike = None,
    selection: str = "cyclic",
    random_state: Any = None,
) -> tuple[Any, ...]:
    """Return ``(alphas, coefs, dual_gaps)`` of `ElasticNet` without an intercept, for one target.

    `fastfit.fit_path` has more options, and names the features of a frame with levels.

    Parameters
    ----------
    X, sample_weight
        As in `ElasticNet.fit`.
    y : array-like of shape (n,)
    l1_ratio, positive, tol, max_iter
        As in `ElasticNet`.
    eps : float
        With a count, the last alpha over the first.
    n_alphas : int, optional
        The count's older name.
    alphas : int or array-like, optional
        A count, 100 by default, or the values.
    precompute, Xy, copy_X, verbose, check_input, selection, random_state
        Accepted for scikit-learn's sake; the result does not depend on them.
    coef_init : array-like of shape (features,), optional
        The starting point.
    return_n_iter : bool

    Returns
    -------
    alphas : ndarray of shape (k,)
    coefs : ndarray of shape (features, k)
    dual_gaps : ndarray of shape (k,)
    n_iters : list of int
        Only with `return_n_iter`.

    Examples
    --------
    >>> enet_path([[-1], [1]], [-3, 3], alphas=[6, 2])[1]
    array([[0., 1.]])
    """
    encoding = Encoding(None, lambda: any_differs(alphas, positive), False)
    data, family = check_problem(X, y, "squared", sample_weight, None, encoding)
    cols = data.features.cols
    unit = check_penalty(1.0, l1_ratio, positive, None, cols)
    settings = path_settings("cd", family, unit, tol, max_iter)._replace(
        start=check_start(coef_init, None, 1, cols)
    )
    count = 100 if n_alphas is None else n_alphas
    path = solve_path(
        data, family, unit, check_grid(count if alphas is None else alphas, eps), settings
    )
    found = (path.alphas, path.coefs.T, path.gaps * data.null_objective())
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
    """Return `enet_path`'s result for ``l1_ratio=1``.

    Parameters
    ----------
    X, y, eps, n_alphas, alphas, precompute, Xy, copy_X, coef_init, verbose, return_n_iter
        As in `enet_path`.
    positive
        As in `enet_path`.
    **params
        Its further options, such as `tol`.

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
