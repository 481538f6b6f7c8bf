"""Errors and warnings.

If scikit-learn has been imported and has a class of the same name, what fastfit raises derives from
both classes, so you can catch or filter either.
"""

__all__ = [
    "AccuracyWarning",
    "ConvergenceWarning",
    "DataConversionWarning",
    "NotFittedError",
    "RankWarning",
    "SeparationWarning",
    "UndefinedMetricWarning",
]


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before ``fit``."""


class AccuracyWarning(UserWarning):
    """The result has lost accuracy to rounding, as in a single pass over ill-conditioned X."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before it reached the optimum."""


class SeparationWarning(ConvergenceWarning):
    """The classes are perfectly separable, so an unregularized fit has no finite optimum."""


class DataConversionWarning(UserWarning):
    """Input was reshaped in a way that you may not have intended."""


class RankWarning(UserWarning):
    """Columns of X are linearly dependent, so the data does not determine their coefficients."""


class UndefinedMetricWarning(UserWarning):
    """A metric is undefined for this input."""
