"""Standard errors, tests and intervals for unpenalised fits."""

from fastfit.inference._summarize import summarize
from fastfit.inference._summary import Summary

__all__ = ["Summary", "summarize"]
