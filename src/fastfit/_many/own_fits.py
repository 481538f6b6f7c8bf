"""Fits each group to its own features, and states the results in those that all groups share."""

import dataclasses
import itertools

import numpy as np

from fastfit._common.types import Array, Floats
from fastfit._many.codings import Codings
from fastfit._many.fitter import Fits, GroupFitter
from fastfit._many.inputs import Inputs
from fastfit._many.own_features import OwnFeatures
from fastfit._many.own_penalties import own_penalties
from fastfit._many.recoding import by_feature, by_slot, recoded
from fastfit._many.status import Status
from fastfit._table.grouping import Grouping
from fastfit._validation.features import Features


def fit_own(
    fitter: GroupFitter,
    inputs: Inputs,
    codings: Codings,
    grouping: Grouping,
    with_stderr: bool = False,
    wanted: Array | np.bool_ = np.True_,
) -> Fits:
    is_refused, message = _refused(codings, grouping)
    padded = Features(codings.encode(inputs, grouping.codes), inputs.rows, codings.starts[-1], None)
    penalties = own_penalties(fitter.shared_penalty, codings)
    own = OwnFeatures(padded, np.array(codings.starts), codings.sizes.astype(np.int64), penalties)
    fits = fitter.fit(grouping, own, is_refused | ~wanted, with_stderr)
    fits.first_message = message or fits.first_message
    return fits


def own_and_shared_fits(
    fitter: GroupFitter, inputs: Inputs, codings: Codings, grouping: Grouping
) -> tuple[Fits, Fits]:
    """Return the fits in each group's features, and in the shared ones with standard errors."""
    if not fitter.gives_stderr:
        own = fit_own(fitter, inputs, codings, grouping)
        return own, in_shared_features(own, codings)
    # Standard errors against another reference level would need covariances, so fit against it.
    like_shared = codings.like_shared()
    own = alike = fit_own(fitter, inputs, like_shared, grouping, with_stderr=True)
    differs = np.full(codings.size, bool(codings.origins or like_shared.origins))
    for ranks in codings.ranks.values():
        differs |= ranks[:, 0] > 0
    if differs.any():
        own = dataclasses.replace(alike, coef=alike.coef.copy(), intercept=alike.intercept.copy())
        rules = codings.spec.rules
        if rules.has_intercept and not rules.interactions:
            own.coef, own.intercept = recoded(own.coef, own.intercept, like_shared, codings)
            differs &= own.status != Status.OK  # The least norm depends on the reference.
    if differs.any():
        again = fit_own(fitter, inputs, codings, grouping, wanted=differs)
        own.coef[differs], own.intercept[differs] = again.coef[differs], again.intercept[differs]
        own.status = np.where(differs, again.status, own.status)
    shown = in_shared_features(own, codings)
    if alike.stderr is not None:
        shown.stderr = _shared_stderr(alike, like_shared, shown)
        # An imputed mean is not an observation, but the formula would count it as one.
        weighted = True if fitter.data.weights is None else fitter.data.weights > 0
        for name in inputs.filled.keys() - codings.spec.flagged:
            groups = np.unique(grouping.codes[inputs.missing[name] & weighted])
            shown.stderr[groups[codings.has_values(name)[groups]]] = np.nan
    return own, shown


def in_shared_features(own: Fits, codings: Codings) -> Fits:
    """Return the same models, without their standard errors."""
    coef, intercept = recoded(own.coef, own.intercept, codings, Codings.shared(codings.spec))
    coef[np.isnan(own.intercept)] = np.nan
    return dataclasses.replace(own, coef=coef, intercept=intercept, stderr=None)


def _shared_stderr(own: Fits, codings: Codings, shown: Fits) -> Floats:
    """Map to the shared features the standard errors of fits with the shared reference levels."""
    shared, own_errors = Codings.shared(codings.spec), np.asarray(own.stderr)

    def placed(values: Floats) -> Floats:
        return by_feature(shared, by_slot(codings, values, np.nan))[:, 0]

    errors = np.column_stack([placed(own_errors[:, None, :-1]), own_errors[:, -1]])
    # An entry that differs between the two fits is one that the group's rows do not determine.
    # Each is as large as the result, so the work is done in place.
    largest = np.maximum(np.abs(own.coef).max(axis=2), np.abs(own.intercept))
    for part, found, expected in (
        (errors[:, :-1], placed(own.coef), shown.coef[:, 0]),
        (errors[:, -1:], own.intercept.copy(), shown.intercept),
    ):
        found -= expected
        slack = np.abs(expected) + part
        slack += 1e-6 * largest
        slack *= 1e-6
        part[~(np.abs(found, out=found) <= slack)] = np.nan
    return errors


def _refused(codings: Codings, grouping: Grouping) -> tuple[Array, str]:
    """Find the groups that their own encoder would refuse, and say why of the first."""
    kept = {name: codings.has_values(name) for name in codings.spec.inputs}
    reasons = {"No column has values.": ~np.any(list(kept.values()), axis=0)}
    for name in itertools.chain(*codings.spec.rules.crossed):
        reasons[f"Column {name!r} is in an interaction, but has no values."] = ~kept[name]
    for name in sorted(codings.spec.rules.derived):
        reasons[f"Column {name!r} is in `terms`, but has no values."] = ~kept[name]
    messages = (
        f" In {grouping.list_keys([groups.argmax()])}: {reason}"
        for reason, groups in reasons.items()
        if groups.any()
    )
    return np.any(list(reasons.values()), axis=0), next(messages, "")
