"""A fit for each group of rows."""

from typing import Any

import numpy as np

from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike
from fastfit._many.codings import Codings
from fastfit._many.fitter import GroupFitter
from fastfit._many.group_fits import GroupFits
from fastfit._many.grouped_model import OwnFits
from fastfit._many.inputs import Inputs
from fastfit._many.own_fits import own_and_shared_fits
from fastfit._many.status import STATUS_NAMES, Status
from fastfit._table.codes import pair_keys
from fastfit._table.grouping import Grouping, group_rows
from fastfit._validation.features import Features
from fastfit._validation.row_order import check_row_order
from fastfit.exceptions import ConvergenceWarning, RankWarning, SeparationWarning
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.for_groups import checked_rows
from fastfit.terms.offset_column import OffsetColumn

_CATEGORIES = {
    Status.TOO_FEW_ROWS: RankWarning,
    Status.DEPENDENT_COLUMNS: RankWarning,
    Status.NOT_CONVERGED: ConvergenceWarning,
    Status.SEPARATED: SeparationWarning,
}


def fit_groups(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    offset: ArrayLike = None,
) -> GroupFits:
    """Fit an estimator to each group of rows, as its own ``fit`` would.

    A group that cannot be fitted does not affect the others. Its ``status`` says why, and one
    warning counts all such groups.

    Parameters
    ----------
    estimator : a fastfit estimator
        It supplies the parameters, and is not modified.
    X : array-like, frame or sparse matrix of shape (n, features)
        For a frame, each group learns its own levels, and its own means for imputing missing
        values. The coefficients of all groups are reported for one shared list of features.
    y : array-like of shape (n,)
    groups : array-like of shape (n,), or a frame or list of such columns
        Each row's key, in any order. A missing key is a group of its own.
    sample_weight : array-like of shape (n,), optional
    offset : array-like of shape (n,), optional
        For an estimator whose ``fit`` takes one. A column that its `exposure` or `offset` names is
        read from X.

    Returns
    -------
    GroupFits

    Examples
    --------
    >>> X, y = [[0], [1], [2], [0], [1], [2]], [1, 3, 5, 9, 8, 7]
    >>> fits = fit_groups(LinearRegression(), X, y, ["b", "b", "b", "a", "a", "a"])
    >>> fits.keys.tolist(), fits.coef.round(9).tolist()
    (['a', 'b'], [[-1.0], [2.0]])
    >>> fits.predict([[10]], ["b"])
    array([21.])
    """
    if not isinstance(estimator, LinearModel):
        raise TypeError(f"estimator must be a fastfit estimator; got {estimator!r:.80}.")
    if offset is not None and "offset" not in estimator.get_params(deep=False):
        raise TypeError(f"{type(estimator).__name__} takes no offset.")
    check_row_order(X=X, y=y, groups=groups, sample_weight=sample_weight, offset=offset)
    encoding, own_state = estimator.__fastfit_encoding__(), None
    if encoding.is_automatic:
        raise TypeError(
            f"fit_groups takes no {type(estimator).__name__}, as groups share their features. Pass "
            "it the groups as a column of X, and it will add interactions where they differ."
        )
    if not isinstance(X, Inputs) and encoding.applies_to(X):
        X = Inputs.to_fit(encoding, X, keeps_infinity=True)
    if isinstance(X, Inputs):
        grouping = group_rows(groups, X.rows)
        inputs = _with_common_levels(X, grouping)
        X = _stand_in(inputs, encoding.offset_column)
        fitter = GroupFitter(estimator, *checked_rows(estimator, X, y, sample_weight, offset))
        codings = Codings.of_groups(inputs, grouping.codes, grouping.size)
        own, fits = own_and_shared_fits(fitter, inputs, codings, grouping)
        own_state = OwnFits(own.coef, own.intercept, codings).state()
    else:
        fitter = GroupFitter(estimator, *checked_rows(estimator, X, y, sample_weight, offset))
        grouping = group_rows(groups, fitter.data.features.rows)
        fits = fitter.fit(grouping)
    _warn_of_groups(grouping, fits.status, fits.first_message)
    is_single = fits.coef.shape[1] == 1
    return GroupFits(
        fits.coef[:, 0] if is_single else fits.coef,
        fits.intercept[:, 0] if is_single else fits.intercept,
        fits.rows,
        np.array(STATUS_NAMES, object)[fits.status],
        None if fits.stderr is None else fits.stderr[:, :-1],
        None if fits.stderr is None else fits.stderr[:, -1],
        grouping.names,
        grouping.columns,
        fitter.blank_model(),
        own_state,
    )


def _with_common_levels(inputs: Inputs, grouping: Grouping) -> Inputs:
    """List also the levels whose share is small in all rows, but not in some group's."""
    common = {}
    for column in inputs.spec.categories:
        if column.rare:
            least = inputs.spec.rules.least_rows(np.bincount(grouping.codes))
            is_rare = inputs.values[column.name] >= len(column.levels)
            pairs = pair_keys(grouping.codes[is_rare], inputs.values[column.name][is_rare])
            pairs, counts = np.unique(pairs, return_counts=True)
            groups, levels = np.divmod(pairs, 1 << 32)
            common[column.name] = levels[counts >= least[groups]]
    return inputs.with_levels(common, {})


def _stand_in(inputs: Inputs, column: OffsetColumn | None) -> Features:
    """Return what the checks of y and of the parameters need of X."""
    features = Features([], inputs.rows, inputs.spec.size, inputs.spec.labels, inputs.spec)
    if column is None or inputs.column is None:
        return features
    return column.carried_by(features, inputs.column)


def _warn_of_groups(grouping: Grouping, status: Array, first_message: str) -> None:
    counts = np.bincount(status, minlength=len(Status))
    found = [kind for kind in Status if counts[kind] and kind != Status.OK]
    if not found:
        return
    parts = [
        f"{counts[kind]:,} {STATUS_NAMES[kind]} "
        f"({grouping.list_keys(np.flatnonzero(status == kind))})"
        for kind in found
    ]
    categories = {_CATEGORIES.get(kind, UserWarning) for kind in found}
    warn(
        f"The fits of {len(status) - counts[Status.OK]:,} of {len(status):,} groups are not ok: "
        f"{'; '.join(parts)}. See their status.{first_message}",
        categories.pop() if len(categories) == 1 else UserWarning,
    )
