"""Formulas, and standard errors, tests and intervals for unpenalized fits."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports

if TYPE_CHECKING:
    from fastfit.inference._compare import Comparison, compare
    from fastfit.inference._diagnostics import Diagnostics, VarianceInflation
    from fastfit.inference._intervals import Intervals
    from fastfit.inference._summarize import summarize
    from fastfit.inference._summary import Summary
    from fastfit.inference._tests import WaldTest
    from fastfit.inference.formula.functions import glm, ols, quantreg
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = [
    "Comparison",
    "Diagnostics",
    "Intervals",
    "Summary",
    "VarianceInflation",
    "WaldTest",
    "compare",
    "glm",
    "ols",
    "quantreg",
    "summarize",
]
