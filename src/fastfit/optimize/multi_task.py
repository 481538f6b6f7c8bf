"""The elastic net's path for several targets that share their features."""

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.signals import warn
from fastfit._common.types import Array, Floats
from fastfit.exceptions import ConvergenceWarning
from fastfit.optimize.data import Data
from fastfit.optimize.driver import Grid
from fastfit.optimize.normal_equations import least_squares

_MOST_SWEEPS = 100_000


def multi_task_path(
    data: Data, grid: Grid, l1_ratio: float, tol: float, max_iter: int | None, start: Floats
) -> tuple[Floats, Floats, Floats, Array]:
    """Return alphas, coefficients by (target, feature, alpha), duality gaps and sweeps."""
    is_count = not len(grid.alphas)
    wanted = np.geomspace(1, grid.eps, grid.size) if is_count else grid.alphas[grid.alphas > 0]
    limit = _MOST_SWEEPS if max_iter is None else max_iter
    alphas, coefs, gaps, sweeps, null_objective = data.run(
        core.multi_task_path, wanted, is_count, l1_ratio, tol, limit, start.T.ravel()
    )
    if (short := gaps > tol * null_objective).any():
        warn(
            f"The path did not converge in max_iter={limit} sweeps at {short.sum()} of its alphas; "
            f"the largest gap is {gaps.max():.1e}. Raise max_iter, or centre the columns.",
            ConvergenceWarning,
        )
    coefs = coefs.reshape(len(alphas), *start.T.shape)
    if zeros := int(np.count_nonzero(grid.alphas == 0)):
        coefs = np.append(coefs, [least_squares(data, [0.0]).coef.T] * zeros, axis=0)
        alphas, gaps, sweeps = (np.pad(values, (0, zeros)) for values in (alphas, gaps, sweeps))
    return alphas, coefs.T, gaps, sweeps
