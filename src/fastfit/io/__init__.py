"""Model files, the encoding of real tables, and scoring from file to file."""

from fastfit._store.model_file import load, save
from fastfit.io._score_file import ScoreReport, score_file
from fastfit.terms.encoder import TableEncoder

__all__ = ["ScoreReport", "TableEncoder", "load", "save", "score_file"]
