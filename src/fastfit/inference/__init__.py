"""Standard errors, tests and intervals for unpenalised fits."""

from fastfit.inference._intervals import Intervals
from fastfit.inference._summarize import summarize
from fastfit.inference._summary import Summary
from fastfit.inference._tests import WaldTest

__all__ = ["Intervals", "Summary", "WaldTest", "summarize"]
