"""Errors and warnings.

Where scikit-learn is loaded and has a class of the same name, what fastfit raises derives from
both, so either can be caught or filtered.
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
    """X is too ill-conditioned for one pass to give the digits that ``fit`` would."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before it reached the optimum."""


class SeparationWarning(ConvergenceWarning):
    """The classes are separated, so an unpenalized fit has no finite optimum."""


class DataConversionWarning(UserWarning):
    """Input was reshaped in a way that may not be what was meant."""


class RankWarning(UserWarning):
    """Columns of X are linearly dependent, so the data does not determine their coefficients."""


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on this input."""
