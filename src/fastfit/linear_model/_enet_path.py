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

    ``coefs`` has shape (features, alphas), and `return_n_iter` adds a list of iteration counts.
    `alphas` is a count, 100 by default, or the values; `n_alphas` is the count's older name.
    `precompute`, `Xy`, `copy_X`, `verbose`, `check_input`, `selection` and `random_state` do not
    change the result. `fastfit.fit_path` has more options, and names the features of a frame with
    levels.

    Examples
    --------
    >>> enet_path([[-1], [1]], [-3, 3], alphas=[6, 2])[1]
    array([[0., 1.]])
    """
    encoding = Encoding(None, lambda: any_differs(alphas, positive), False)
    data, family = check_problem(X, y, "squared", None, None, sample_weight, None, encoding)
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
    """Return `enet_path`'s result for ``l1_ratio=1``; `params` are its further options.

    Examples
    --------
    >>> lasso_path([[-1], [1]], [-3, 3], alphas=[3, 1])[1]
    array([[0., 2.]])
    """
    options = dict(locals())
    return enet_path(l1_ratio=1.0, **options.pop("params"), **options)
