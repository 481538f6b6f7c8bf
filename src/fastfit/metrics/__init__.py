"""Metrics, with the arguments and results of ``sklearn.metrics``."""

from fastfit.metrics._classification import accuracy_score
from fastfit.metrics._probability import log_loss
from fastfit.metrics._ranking import auc, roc_auc_score, roc_curve
from fastfit.metrics._regression import (
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)

__all__ = [
    "accuracy_score",
    "auc",
    "log_loss",
    "mean_absolute_error",
    "mean_squared_error",
    "r2_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
]
