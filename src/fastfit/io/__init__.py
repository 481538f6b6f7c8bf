"""Save and load models, encode tables, and score one file into another."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports

if TYPE_CHECKING:
    from fastfit._store.model_file import load, save
    from fastfit.io._score_file import ScoreReport, score_file
    from fastfit.terms.encoder import TableEncoder
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = ["ScoreReport", "TableEncoder", "load", "save", "score_file"]
