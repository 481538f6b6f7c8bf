"""Plots, which need the ``plot`` extra.

A function that draws one panel takes an optional matplotlib `ax`, and returns it.
"""

from fastfit.plot._amounts import actual_vs_expected, lorenz_curve
from fastfit.plot._bins import calibration_curve, lift_curve
from fastfit.plot._diagnostics import diagnostics
from fastfit.plot._fits import coefficient_path, convergence, cv_curve, losses, residuals
from fastfit.plot._scores import confusion_matrix, precision_recall_curve, roc_curve
from fastfit.plot._terms import terms

__all__ = [
    "actual_vs_expected",
    "calibration_curve",
    "coefficient_path",
    "confusion_matrix",
    "convergence",
    "cv_curve",
    "diagnostics",
    "lift_curve",
    "lorenz_curve",
    "losses",
    "precision_recall_curve",
    "residuals",
    "roc_curve",
    "terms",
]
