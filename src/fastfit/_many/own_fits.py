"""Fits each group to its own features, and states the results in those that all groups share."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Factor, Floats
from fastfit._many.codings import Codings
from fastfit._many.fitter import Fits, GroupFitter
from fastfit._many.inputs import Inputs
from fastfit._many.recoding import by_feature, by_slot, recoded
from fastfit._many.status import Status
from fastfit._table.grouping import Grouping
from fastfit._validation.features import Features, take_rows
from fastfit.linear_model.for_groups import with_parameters


def fit_own(fitter: GroupFitter, inputs: Inputs, codings: Codings, grouping: Grouping) -> Fits:
    """Fit in one call all the groups that have as many features in each term."""
    width, weights = codings.starts[-1], fitter.data.weights
    rows = core.count_codes(
        grouping.codes if weights is None else grouping.codes[weights > 0], grouping.size
    )
    fits = Fits.of_none((grouping.size, fitter.outputs, width), rows)
    is_refused, fits.first_message = _refused(codings, grouping)
    factors = _penalty_factors(fitter, codings)
    padded = Features(codings.encode(inputs, grouping.codes), inputs.rows, width, None)

    shapes = np.column_stack([is_refused, codings.sizes, factors]).astype(float)
    kinds, _ = core.number_values(np.array([shape.tobytes() for shape in shapes], object))
    count = int(kinds.max()) + 1
    members, rows_of = (
        np.split(found.rows, found.starts[1:-1])
        for found in (core.Groups(kinds, count), core.Groups(kinds[grouping.codes], count))
    )
    numbers = np.empty(grouping.size, np.int32)
    for groups, own_rows in zip(members, rows_of, strict=True):
        if is_refused[groups[0]]:
            continue
        used, numbers[groups] = _used_features(codings, groups[0]), np.arange(len(groups))
        some = fitter.of_rows(_own_features(padded, codings.sizes[groups[0]], own_rows), own_rows)
        if factors.size:
            own_factors = factors[groups[0], used] if len(used) else None
            estimator = with_parameters(fitter.estimator, penalty_factor=own_factors)
            some = dataclasses.replace(some, estimator=estimator)
        keys = [column[groups] for column in grouping.columns]
        found = some.fit(Grouping(grouping.names, keys, numbers[grouping.codes[own_rows]]))
        _store(fits, found, groups, used)
    return fits


def in_shared_features(own: Fits, codings: Codings) -> Fits:
    """Return the same models, without their standard errors."""
    coef, intercept = recoded(own.coef, own.intercept, codings, Codings.shared(codings.spec))
    coef = np.where(np.isnan(own.intercept)[..., None], np.nan, coef)
    return dataclasses.replace(own, coef=coef, intercept=intercept, errors=None)


def shared_errors(
    fitter: GroupFitter,
    inputs: Inputs,
    codings: Codings,
    grouping: Grouping,
    own: Fits,
    shown: Fits,
) -> Floats:
    """Return the standard errors of the coefficients that `in_shared_features` has given."""
    # Those of a contrast with another reference need covariances, which a second fit spares.
    alike = codings.like_shared()
    differs = any(own[:, 0].max() > 0 for own in codings.ranks.values())
    if differs or codings.origins or alike.origins:
        own, codings = fit_own(fitter, inputs, alike, grouping), alike
    shared, own_errors = Codings.shared(codings.spec), np.asarray(own.errors)

    def placed(values: Floats, last: Floats) -> Floats:
        slots = by_slot(codings, values[:, None], np.nan)
        return np.column_stack([by_feature(shared, slots)[:, 0], last])

    errors = placed(own_errors[:, :-1], own_errors[:, -1])
    # An entry that differs between the two fits is one that the group's rows do not determine.
    coef = np.column_stack([shown.coef[:, 0], shown.intercept])
    sizes = np.abs(coef)
    slack = 1e-6 * (errors + sizes) + 1e-12 * sizes.max(axis=1, keepdims=True)
    errors[~(np.abs(placed(own.coef[:, 0], own.intercept) - coef) <= slack)] = np.nan
    # A mean that stands in for a cell is no observation, but the formula would count it as one.
    weighted = True if fitter.data.weights is None else fitter.data.weights > 0
    for name, gaps in inputs.filled.items():
        groups = grouping.codes[gaps & weighted]
        errors[groups[codings.has_values(name)[groups]]] = np.nan
    return errors


def _refused(codings: Codings, grouping: Grouping) -> tuple[Array, str]:
    """Find the groups that their own encoder would refuse, and say why of the first."""
    kept = {name: codings.has_values(name) for name in codings.spec.inputs}
    reasons = {"No column has values.": ~np.any(list(kept.values()), axis=0)}
    for name in itertools.chain(*codings.spec.rules.interactions):
        reasons[f"Column {name!r} is in an interaction, but has no values."] = ~kept[name]
    for name in codings.spec.rules.functions:
        reasons[f"Column {name!r} is in `terms`, but has no values."] = ~kept[name]
    messages = (
        f" In {grouping.list_keys([groups.argmax()])}: {reason}"
        for reason, groups in reasons.items()
        if groups.any()
    )
    return np.any(list(reasons.values()), axis=0), next(messages, "")


def _penalty_factors(fitter: GroupFitter, codings: Codings) -> Floats:
    """Return those of each group's features, from any that are given for the shared ones."""
    given = getattr(fitter.estimator, "penalty_factor", None)
    if given is None:
        return np.empty((codings.size, 0))
    factors = np.full((codings.size, 1, codings.spec.size), given, np.float64)
    return by_feature(codings, by_slot(Codings.shared(codings.spec), factors, 1.0))[:, 0]


def _used_features(codings: Codings, group: int) -> Array:
    """Return the positions of a group's features among the padded ones."""
    runs = zip(codings.starts, codings.sizes[group].tolist(), strict=False)
    return np.concatenate([np.arange(start, start + size) for start, size in runs])


def _own_features(padded: Features, sizes: Array, rows: Array) -> Features:
    parts: Any = padded.data if len(rows) == padded.rows else take_rows(padded, rows)
    data = [
        part._replace(levels=size) if isinstance(part, Factor) else part
        for part, size in zip(parts, sizes.tolist(), strict=True)
        if size
    ]
    # Beside a column of zeros, the intercept is fitted alone.
    return Features(data or [np.zeros(len(rows))], len(rows), max(int(sizes.sum()), 1), None)


def _store(fits: Fits, found: Fits, groups: Array, used: Array) -> None:
    coef = np.zeros((len(groups), *fits.coef.shape[1:]))
    coef[..., used] = found.coef[..., : len(used)]
    fits.coef[groups], fits.intercept[groups] = coef, found.intercept
    fits.status[groups] = found.status
    if not len(used):
        of_zeros = np.isin(found.status, (Status.TOO_FEW_ROWS, Status.DEPENDENT_COLUMNS))
        fits.status[groups[of_zeros]] = Status.OK
    if found.errors is not None:
        if fits.errors is None:
            fits.errors = np.full((len(fits.rows), fits.coef.shape[2] + 1), np.nan)
        fits.errors[groups[:, None], used] = found.errors[:, : len(used)]
        fits.errors[groups, -1] = found.errors[:, -1]
    fits.first_message = fits.first_message or found.first_message
