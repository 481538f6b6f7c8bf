"""Ridge regression's predictions for held-out rows, at many alphas at once."""

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.progress import Stage
from fastfit._common.signals import warn
from fastfit._common.types import Array, Floats
from fastfit.exceptions import AccuracyWarning
from fastfit.linear_model._groups import Groups, assign_groups
from fastfit.linear_model.held_out import held_out_scores
from fastfit.optimize.data import Data
from fastfit.optimize.driver import Grid
from fastfit.optimize.families import SQUARED
from fastfit.optimize.normal_equations import least_squares
from fastfit.optimize.path import solve_path
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.settings import make_settings

# A row with this share of the largest weight and of the least alpha has a leverage under 1e-6 up
# to a length of 1e5, so the fit with it is the fit without it.
_NEGLIGIBLE_WEIGHT = 1e-16
# Rows that need a refit without them share this many refits, each with 99.5% of the rows.
_MOST_FITS = 200
_PATH_TOL = 1e-10  # Of the duality gap, which is about the square of the predictions' error.
# With both, single fits from the rows beat a path on the Gram matrix: three times, on 40 columns of
# text. With four such columns they are a third slower.
_MANY_FACTORS, _MANY_FEATURES = 8, 600


def fit_alphas(data: Data, alphas: Floats) -> tuple[Floats, Floats]:
    """Return coefficients of shape (alphas, targets, features), and their intercepts."""
    y = data.targets.reshape(data.features.rows, -1)
    shape = (len(alphas), y.shape[1])
    # A copy of the targets for each alpha lets one pass over X serve them all.
    copies = np.broadcast_to(y[:, None], (len(y), *shape)).reshape(len(y), -1)
    solution = least_squares(data._replace(targets=copies), alphas.repeat(y.shape[1]))
    return solution.coef.reshape(*shape, -1), solution.intercept.reshape(shape)


def fit_by_path(data: Data, alphas: Floats, unit: Penalty) -> tuple[Floats, Floats]:
    """Return what `fit_alphas` does, for multiples of a ridge that is not a plain one."""
    falling = np.argsort(-alphas)
    grid = Grid(alphas[falling] / data.total_weight())
    settings = make_settings("cd", _PATH_TOL, None)
    factors = data.features.factor_columns()
    if len(factors) >= _MANY_FACTORS and data.features.cols > _MANY_FEATURES:
        settings = make_settings("auto", None, None)
    coefs = np.empty((len(alphas), data.target_count, data.features.cols))
    intercepts = np.empty(coefs.shape[:2])
    for k in range(data.target_count):
        path = solve_path(data.target(k), SQUARED, unit, grid, settings)
        coefs[falling, k], intercepts[falling, k] = path.coefs, path.intercepts
    return coefs, intercepts


def predict_rows(data: Data, rows: Array, coefs: Floats, intercepts: Floats) -> Floats:
    """Return the predictions of `fit_alphas`'s models in shape (alphas, targets, rows)."""
    blocks = held_out_scores(data, rows, coefs, intercepts.ravel())
    return np.hstack([block for _, block in blocks]).reshape(*intercepts.shape, -1)


def leave_one_out(
    data: Data, alphas: Floats, groups: Groups | None, keep: bool, kept: core.KeptRowKernel
) -> tuple[Floats, Floats]:
    """Return the sums of the squared residuals and, at least if `keep`, those residuals.

    The shapes are (targets, alphas) and (targets, alphas, rows). Residuals are times √weight.
    """
    shape = (data.target_count, len(alphas))
    if groups is not None:
        residuals = _residuals(data, slice(None), _predict_groups(data, alphas, groups))
        return (residuals**2).sum(axis=2), residuals
    squares, residuals = data.run(core.leave_one_out, alphas, keep, kept)
    residuals = residuals.reshape(*shape, data.features.rows if keep else 0)
    if not np.isnan(squares).any():
        return squares.reshape(shape), residuals
    if not keep:
        return leave_one_out(data, alphas, None, True, kept)
    # The core leaves to a new fit each row that is too far out, or too heavy, for its formula.
    rows = np.flatnonzero(np.isnan(residuals).any(axis=(0, 1)))
    if len(rows) > _MOST_FITS:
        warn(
            f"The leave-one-out formula is inaccurate for rows {list_some(rows.tolist())}, so "
            f"they are left out in {_MOST_FITS} sets and not one at a time. Look for extreme "
            "values or weights, or scale the columns.",
            AccuracyWarning,
        )
    predicted = _predict_sets(data, alphas, rows, np.arange(len(rows)) % _MOST_FITS)
    residuals[..., rows] = _residuals(data, rows, predicted)
    return (residuals**2).sum(axis=2), residuals


def leave_one_out_predictions(
    data: Data, alphas: Floats, groups: Groups | None, kept: core.KeptRowKernel
) -> Floats:
    """Return each row's prediction by the others, in shape (targets, alphas, rows)."""
    if groups is not None:
        return _predict_groups(data, alphas, groups)
    y, weights = data.targets.reshape(data.features.rows, -1), _weights(data)
    # These rows' weighted residuals are zero or lost in rounding, and tell nothing.
    light = weights <= _NEGLIGIBLE_WEIGHT * min(weights.max(), alphas.min())
    _, residuals = leave_one_out(data, alphas, None, True, kept)
    predictions = y.T[:, None] - residuals / np.sqrt(np.where(light, 1.0, weights))
    if light.any():
        by_all = predict_rows(data, np.flatnonzero(light), *fit_alphas(data, alphas))
        predictions[..., light] = by_all.transpose(1, 0, 2)
    return np.asarray(predictions)


def _predict_groups(data: Data, alphas: Floats, groups: Groups) -> Floats:
    """Predict each row by a fit without its group."""
    sets = groups.of_rows
    if len(groups.names) > _MOST_FITS:
        sets = assign_groups(groups, np.zeros(len(sets), int), _MOST_FITS)
    if np.ptp(sets[_weights(data) > 0]) == 0:
        raise ValueError(
            "Leaving a group out needs 2 groups with positive weight, but groups has 1."
        )
    return _predict_sets(data, alphas, np.arange(len(sets)), sets)


def _predict_sets(data: Data, alphas: Floats, rows: Array, sets: Array) -> Floats:
    """Predict these rows, each by a fit without the rows that have its number in `sets`."""
    predictions = np.empty((data.target_count, len(alphas), len(rows)))
    numbers = np.unique(sets)
    with Stage("RidgeCV") as stage:
        for count, number in enumerate(numbers, 1):
            stage.update(f"fit {count} of {len(numbers)}")
            left_out, weights = rows[sets == number], _weights(data)
            weights[left_out] = 0
            models = fit_alphas(data._replace(weights=weights), alphas)
            predicted = predict_rows(data, left_out, *models)
            predictions[..., sets == number] = predicted.transpose(1, 0, 2)
    return predictions


def _residuals(data: Data, rows: Array | slice, predictions: Floats) -> Floats:
    y = data.targets.reshape(data.features.rows, -1)[rows].T[:, None]
    return np.asarray(np.sqrt(_weights(data)[rows]) * (y - predictions))


def _weights(data: Data) -> Floats:
    return np.ones(data.features.rows) if data.weights is None else data.weights.astype(float)
