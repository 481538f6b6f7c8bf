"""Transformations of columns, such as curves and bins, for ``TableEncoder(terms=[...])``."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports

if TYPE_CHECKING:
    from fastfit.terms.binning import bins
    from fastfit.terms.curves import curve
    from fastfit.terms.date_parts import date_part
    from fastfit.terms.elementwise import clip, log, missing
    from fastfit.terms.polynomials import poly
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = ["bins", "clip", "curve", "date_part", "log", "missing", "poly"]
