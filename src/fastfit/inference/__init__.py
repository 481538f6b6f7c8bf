"""Standard errors, tests and intervals for unpenalised fits."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports

if TYPE_CHECKING:
    from fastfit.inference._intervals import Intervals
    from fastfit.inference._summarize import summarize
    from fastfit.inference._summary import Summary
    from fastfit.inference._tests import WaldTest
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = ["Intervals", "Summary", "WaldTest", "summarize"]
