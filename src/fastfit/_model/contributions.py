"""`contributions`, for X in memory."""

import dataclasses
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import ArrayLike, CompressedRows, Floats
from fastfit._model.contributions_result import Contributions
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._model.shares import ReferenceRow, feature_columns, feature_shares
from fastfit._validation.features import Features
from fastfit._validation.finite import non_finite_error
from fastfit.terms.offset_column import NO_EXPOSURE, OffsetColumn, with_infinite_floor


def contributions(model: Any, X: ArrayLike, *, reference: ArrayLike = None) -> Contributions:
    """Split each row's linear predictor among the columns of X.

    A column's contribution is how much it changes the linear predictor from that of a reference
    row. A categorical column has one contribution for all its levels, and an interaction is shared
    between its columns. A row's contributions do not depend on the other rows of X.

    Parameters
    ----------
    model : a fitted fastfit estimator
        Its linear predictor is ``predict`` for a regressor, and ``decision_function`` for a
        classifier. With two classes it is the log-odds of the positive class: the `pos_label`
        that the model was saved with, or else ``classes_[1]``. With the log link it is the log of
        the mean. An exposure or offset column is part of it, and so must be in X.
    X : array-like, frame, list of dicts or sparse matrix
        As in ``predict``.
    reference : array-like or frame, optional
        Rows to compare with, such as the training rows. Their means and most frequent levels make
        the reference row. By default, a categorical column is measured from its most frequent or
        reference level in the fit. A numeric column is measured from its training mean if the
        model was fitted with ``encoder=TableEncoder()`` or by ``fastfit fit``, and otherwise from
        zero. Sparse X is always measured from zero.

    Returns
    -------
    Contributions
        With `names`, `baseline` and `values`.

    Examples
    --------
    >>> X = [[2020, 1], [2021, 0], [2022, 2]]
    >>> model = LinearRegression().fit(X, [11, 12, 16])
    >>> found = contributions(model, [[2022, 0]], reference=X)
    >>> round(found.baseline, 6), found.values.round(6).tolist()
    (13.0, [[2.0, -1.0]])
    """
    fitted = fitted_model(model)
    found = _of_features(fitted, X, reference)
    if fitted.offset_column:
        found = _with_offsets(found, fitted.offset_column, X, reference)
    if fitted.classes is None or fitted.outputs > 1:
        return found
    scale = f"{fitted.score_name} of {fitted.positive_class}"
    if fitted.positive == 1:
        return dataclasses.replace(found, scale=scale)
    return Contributions(found.names, -found.baseline, 0 - found.values, scale)


def _with_offsets(
    found: Contributions, column: OffsetColumn, X: ArrayLike, reference: ArrayLike
) -> Contributions:
    origin = 0.0
    if reference is not None:
        theirs = column.offsets(column.read(reference))
        origin = float(theirs[theirs > NO_EXPOSURE].mean()) if theirs.max() > NO_EXPOSURE else 0.0
    names = list(dict.fromkeys([*found.names, column.name]))
    values = np.pad(found.values, [(0, 0), (0, len(names) - len(found.names))])
    offsets = with_infinite_floor(column.offsets(column.read(X)))
    values[:, names.index(column.name)] += offsets - origin
    return Contributions(names, found.baseline + origin, values)


def _of_features(model: FittedModel, X: ArrayLike, reference: ArrayLike) -> Contributions:
    spec, coef = model.spec, np.atleast_2d(model.coef)
    row, origin = _reference_row(model, reference)
    try:
        if row is not None and spec.reads(X):
            names, cells = list(spec.inputs), spec.cells(X)
            values: Any = core.contributions(row.shares(cells), cells.rows, len(names), coef)
            spec.warn_of_unseen(cells.unseen)
        else:
            names, features = list(spec.feature_names), model.features(X)
            if not isinstance(features.data, CompressedRows):
                shares = feature_shares(features.data, origin)
                values = core.contributions(shares, features.rows, len(names), coef)
            elif reference is None:
                model.scores(features.data)  # It refuses what is not finite.
                origin, values = np.zeros_like(origin), _sparse_values(features.data, coef)
            else:
                raise ValueError(
                    "reference must be None for sparse X, or the result would be dense."
                )
        baseline = model.scores(origin[None]).ravel()
    except core.NonFiniteError:
        raise non_finite_error(X=model.features(X), coef_=coef) from None
    if len(coef) > 1:
        return Contributions(names, baseline, values)
    only = values[0] if isinstance(values, list) else values[:, :, 0]
    return Contributions(names, float(baseline[0]), only)


def _reference_row(model: FittedModel, rows: ArrayLike) -> tuple[ReferenceRow | None, Floats]:
    """Return the reference row, which only a model that encodes a table has, and its features."""
    spec = model.spec
    try:
        if spec.is_encoded:
            row = ReferenceRow(spec, None if rows is None else spec.cells(rows))
            return row, row.features()
        return None, np.zeros(spec.size) if rows is None else _means(model.features(rows))
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"reference must be rows like those of X: {error}") from None


def _means(features: Features) -> Floats:
    if isinstance(features.data, CompressedRows):
        raise TypeError("it is sparse.")
    with np.errstate(all="ignore"):
        means = np.array([x.mean(dtype=np.float64) for x in feature_columns(features.data)])
    if not np.isfinite(means).all():
        raise non_finite_error(reference=features)
    return means


def _sparse_values(X: CompressedRows, coef: Floats) -> list[Any]:
    from scipy.sparse import csr_array

    shape = len(X.starts) - 1, X.cols
    # The indices may be those of the caller's matrix.
    return [
        csr_array((X.values * row[X.indices], X.indices.copy(), X.starts.copy()), shape)
        for row in coef
    ]
