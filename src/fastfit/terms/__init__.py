"""What a table's columns become in a model. Pass these as ``TableEncoder(terms=[...])``."""

from fastfit.terms.logarithm import log

__all__ = ["log"]
