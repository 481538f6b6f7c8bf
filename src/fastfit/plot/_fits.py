"""Plots of fits, and of how they were reached."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastfit._common.parameters import check_flag, check_integer
from fastfit._common.types import ArrayLike
from fastfit._validation.arrays import as_vector, to_numbers
from fastfit._validation.finite import non_finite_error
from fastfit.linear_model.cross_validation import RULES, HeldOutErrors, choose, scored_folds
from fastfit.metrics.row_order import checks_row_order
from fastfit.optimize import MinimizeResult, Path
from fastfit.optimize.families import named_family
from fastfit.plot.axes import GUIDE, Axes, as_literal, labelled_axes, two_panels

_NAMED_LINES = 10  # The colours in matplotlib's cycle.
_MOST_DOTS = 5000
_ROUNDING = 1e-14  # Of an objective.


def coefficient_path(
    path: Path, *, output: int = 0, standardize: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw the regularization path of `fastfit.fit_path`: each coefficient against alpha.

    The legend names the first ten features to enter the model.

    Parameters
    ----------
    path : Path
    output : int
        For a multinomial path, the position of the class to draw.
    standardize : bool
        Draw each coefficient times its column's standard deviation, so that units do not matter.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = coefficient_path(fit_path([[-1], [0], [1]], [-3, 0, 3]))
    """
    if not isinstance(path, Path):
        raise TypeError(f"path must be a result of fit_path; got {type(path).__name__}.")
    coefs = path.coefs.reshape(len(path.alphas), -1, path.coefs.shape[-1])
    coefs = coefs[:, check_integer(output, "output", 0, coefs.shape[1] - 1)]
    unit = "Coefficient"
    if check_flag(standardize, "standardize") and path.deviations is not None:
        coefs, unit = coefs * path.deviations, "Coefficient × its column's standard deviation"
    used = np.flatnonzero(coefs.any(axis=0))
    entry_steps = (coefs[:, used] != 0).argmax(axis=0)
    used = used[np.lexsort((-abs(coefs[-1, used]), entry_steps))]
    ax = labelled_axes(ax, "alpha", unit)
    ax.axhline(0, **GUIDE)
    ax.plot(path.alphas, coefs[:, used[_NAMED_LINES:]], color="0.8", linewidth=0.7)
    for j in used[:_NAMED_LINES]:
        label = as_literal(path.feature_names[j]) if path.feature_names else f"x{j}"
        ax.plot(path.alphas, coefs[:, j], label=label)
    ax.set_xscale("log")
    if len(used):
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def cv_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the mean cross-validation error ± one standard error against the regularization.

    Vertical lines mark the lowest error and the choice of the one-standard-error rule.

    Parameters
    ----------
    model : a fitted cross-validated estimator, such as LassoCV
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = cv_curve(LassoCV(cv=3).fit([[-1], [0], [1]], [-3, 0, 3]))
    """
    held_out: HeldOutErrors | None = getattr(model, "__fastfit_cv_errors__", lambda: None)()
    if held_out is None:
        raise ValueError(
            "model must be a fitted LassoCV, ElasticNetCV, LogisticRegressionCV, "
            "PoissonRegressorCV or the like, or a RidgeCV or RidgeClassifierCV with "
            "store_cv_results=True."
        )
    name, candidates, errors, unit = held_out
    candidates = np.broadcast_to(candidates, errors.shape[:2])
    errors = errors[..., scored_folds(errors)]
    strengths = -candidates if name == "C" else candidates
    chosen = [choose(errors, strengths, rule) for rule in RULES]
    path, _ = chosen[0]
    x, folds = candidates[path], errors[path]
    order, means = np.argsort(x), folds.mean(axis=1)
    spread = folds.std(axis=1) / max(folds.shape[1] - 1, 1) ** 0.5
    ax = labelled_axes(ax, name, unit)
    low, high = means - spread, means + spread
    ax.fill_between(x[order], low[order], high[order], alpha=0.2, linewidth=0)
    ax.plot(x[order], means[order], marker=".")
    for rule, (_, best), style in zip(RULES, chosen, ("--", ":"), strict=True):
        ax.axvline(x[best], color="black", linestyle=style, label=f"{rule}: {name} = {x[best]:.3g}")
    ax.set_xscale("log")
    ax.legend()
    return ax


def convergence(
    results: MinimizeResult | Mapping[str, MinimizeResult], *, ax: Axes | None = None
) -> Axes:
    """Draw the objective by iteration, for results of `fastfit.minimize`.

    The lowest objective of any result is subtracted, and points within rounding of it are left out.

    Parameters
    ----------
    results : MinimizeResult, or a dict of them by name
        A line is drawn for each.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = convergence(minimize([[-1], [0], [1]], [-3, 0, 3], solver="gd"))
    """
    named = {results.solver: results} if isinstance(results, MinimizeResult) else results
    if not (isinstance(named, Mapping) and set(map(type, named.values())) == {MinimizeResult}):
        raise TypeError("results must be a result of minimize, or a dict of them by name.")
    least = min(result.history.min() for result in named.values())
    ax = labelled_axes(ax, "Iteration", "Objective minus the lowest reached")
    for name, result in named.items():
        excess = result.history - least
        excess[excess <= _ROUNDING * abs(least)] = np.nan
        ax.plot(excess, marker="." if len(excess) < 50 else "", label=as_literal(name))
    ax.set_yscale("log")
    lengths = [len(result.history) for result in named.values()]
    if max(lengths) > 20 * min(lengths):  # The quickest would be an upright line.
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(left=-0.1)
    ax.legend(loc="upper right")
    return ax


@checks_row_order
def residuals(y_true: ArrayLike, y_pred: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw y_true − y_pred against y_pred: as dots or, beyond 5,000 rows, as their density.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = residuals([1, 2, 4], [1.5, 2, 3])
    """
    y = as_vector(to_numbers(y_true, "y_true"), "y_true")
    z = as_vector(to_numbers(y_pred, "y_pred"), "y_pred", len(y), "y_true")
    r = np.subtract(y, z, dtype=float)
    if not np.isfinite(r).all():
        raise non_finite_error(y_true=y, y_pred=z)
    ax = labelled_axes(ax, "Predicted", "Residual")
    if len(r) <= _MOST_DOTS:
        ax.scatter(z, r, s=12, alpha=0.6, linewidths=0)
    else:
        ax.figure.colorbar(ax.hexbin(z, r, bins="log", mincnt=1, gridsize=80), ax=ax, label="Rows")
    ax.axhline(0, **GUIDE)
    return ax


def losses(*, delta: float = 1.0, quantile: float = 0.75, ax: Axes | None = None) -> Axes:
    """Draw regression losses against the residual, and classification losses against the margin.

    Parameters
    ----------
    delta, quantile
        As in `fastfit.minimize`.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. The second panel takes half of its space.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel.

    Examples
    --------
    >>> ax = losses(delta=2)
    """
    ax, beside = two_panels(ax)
    margins = np.linspace(-3, 3, 601)
    x = margins * max(1.0, delta)
    labels = {"huber": f"huber, delta = {delta:g}", "quantile": f"quantile {quantile:g}"}
    for name in ("squared", "absolute", "huber", "quantile"):
        family = named_family(name, quantile=quantile, delta=delta)
        ax.plot(x, family.evaluate(0 * x, -x)[0, : len(x)], label=labels.get(name, name))
    logistic = named_family("logistic").evaluate(0 * margins, -margins)[0, : len(margins)]
    beside.plot(margins, logistic, label="logistic")
    beside.plot(margins, np.maximum(1 - margins, 0), label="hinge")
    beside.plot([-3, 0, 0, 3], [1, 1, 0, 0], label="0–1")
    labelled_axes(ax, "Residual y − z", "Loss").legend(loc="upper center")
    labelled_axes(beside, "Margin: z, signed by the class", "Loss").legend(loc="upper right")
    return ax
