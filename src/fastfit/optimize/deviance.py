"""The deviance of a family's scores, and the share of it that they explain."""

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Floats
from fastfit._validation.features import check_features
from fastfit._validation.finite import non_finite_error
from fastfit.optimize.data import Data
from fastfit.optimize.driver import solve
from fastfit.optimize.families import check_targets
from fastfit.optimize.penalty import Penalty
from fastfit.optimize.settings import make_settings


def deviance(family: core.Family, data: Data, scores: Floats) -> float:
    """Return Σ weight·deviance. The scores include any offset."""
    weights = np.ones(len(scores)) if data.weights is None else data.weights
    return float(family.total_deviances(data.targets, scores, weights)[0])


def null_scores(family: core.Family, data: Data) -> Floats:
    """Return the scores of the best intercept, with any offset."""
    blank = data._replace(
        features=check_features(np.zeros((data.features.rows, 1))), fit_intercept=True
    )
    intercept = solve(blank, family, Penalty(), make_settings("auto", None, None)).intercept
    scores = np.full(data.features.rows, intercept)
    return scores if data.offset is None else scores + data.offset


def deviance_explained(family: core.Family, data: Data, scores: Floats) -> float:
    """Return D². Where an intercept alone is perfect, it is 1 or 0, as R² is."""
    if not np.isfinite(data.targets).all():
        raise non_finite_error(y=data.targets)
    check_targets(family, data.targets)
    return share_explained(family, data, deviance(family, data, scores))


def share_explained(family: core.Family, data: Data, left: float) -> float:
    """Return D² for a model that leaves this deviance."""
    counted = data.counted(data.targets)
    is_at_end = counted[0] in (family.least_target, family.most_target)
    if np.ptp(counted * 1.0) == 0 and (data.offset is None or is_at_end):
        return float(left == 0)
    null = deviance(family, data, null_scores(family, data))
    return 1 - left / null if null > 0 else float(left <= 0)
