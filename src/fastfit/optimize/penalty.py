"""A penalty and any constraints, as the core takes them."""

from typing import Any, NamedTuple

from fastfit import _fastfit_core as core
from fastfit._common.parameters import ConflictError, check_flag, check_real
from fastfit._validation.features import Features
from fastfit.optimize.by_feature import (
    MONOTONE,
    SMOOTH,
    ByFeature,
    by_feature,
    check_two_classes,
    demands_of_terms,
)
from fastfit.optimize.options import NO_OPTIONS, Options
from fastfit.terms.spec import ModelSpec

_PLAIN_FORM = core.PenaltyForm.elastic_net(*ByFeature(), None)


class Penalty(NamedTuple):
    """l1·Σ |w| + l2/2·Σ w², added to a mean loss, and the options that modify it."""

    l1: float = 0.0
    l2: float = 0.0
    options: Options = NO_OPTIONS
    standardize: bool = False  # Whether w is multiplied by its column's standard deviation first.

    def times(self, alpha: float) -> "Penalty":
        return self._replace(l1=alpha * self.l1, l2=alpha * self.l2)

    def needs(self, spec: ModelSpec | None = None) -> dict[str, str]:
        """Return what a solver must be able to do, by kind, each with the user's words for it."""
        needs, options = {}, self.options
        if self.l2:
            needs["L2"] = "an L2 penalty"
        if self.l1:
            needs["L1"] = "an L1 penalty"
        if options is NO_OPTIONS and spec is None:
            return needs
        if self.l1 and (shape := options.l1_shape):
            needs["concave" if options.concavity else "groups"] = shape
        demands, own = demands_of_terms(spec), options.by_feature or ByFeature()
        if options.constraint or MONOTONE in demands or len(own.lower):
            needs["bounds"] = options.constraint or MONOTONE
        if SMOOTH in demands or own.blocks:
            needs["blocks"] = SMOOTH
        return needs

    def is_plain_ridge(self, spec: ModelSpec | None) -> bool:
        """Tell whether it is at most l2/2·‖w‖², which the direct methods of least squares take."""
        if self.options is NO_OPTIONS and spec is None and not self.standardize:
            return not self.l1
        is_uneven = self.standardize or self.options.factors is not None
        return not (self.l2 and is_uneven) and self.needs(spec).keys() <= {"L2"}

    def form(self, features: Features, family: core.Family) -> core.PenaltyForm:
        """Return it for the core. Every iterative fit gets its terms' demands through this."""
        if self.options is NO_OPTIONS and features.spec is None:
            return _PLAIN_FORM
        if family.outputs > 1:
            check_two_classes(self.options, features.spec, family.outputs)
        return self.form_of(by_feature(self.options, features), family)

    def form_of(self, own: ByFeature, family: core.Family) -> core.PenaltyForm:
        groups = own.groups
        if len(groups):
            # The lasso's own methods are quicker where they serve, but not for several targets.
            is_unneeded = not self.l1 or (family.outputs == 1 and groups.max() + 1 == len(groups))
            if is_unneeded and not (self.l2 and family.is_quadratic and family.outputs > 1):
                groups = groups[:0]
        concavity = self.options.concavity if self.l1 else None
        return core.PenaltyForm.elastic_net(
            own.factors, own.lower, own.upper, groups, own.blocks, concavity
        )


def check_penalty(alpha: Any, l1_ratio: Any, options: Options, standardize: Any = False) -> Penalty:
    strength, share = check_real(alpha, "alpha"), check_real(l1_ratio, "l1_ratio", 0, 1, "[]")
    if not share and (shape := options.l1_shape):
        raise ConflictError(
            f"{shape} changes the penalty's L1 part, but l1_ratio is 0, so there is none. Give "
            "l1_ratio=1, or another value above 0."
        )
    standardize = check_flag(standardize, "standardize")
    return Penalty(strength * share, strength * (1 - share), options, standardize)
