"""Model files, the encoding of real tables, and scoring from file to file."""

from fastfit._encoding import TableEncoder
from fastfit.io._model_file import load, save
from fastfit.io._score_file import ScoreReport, score_file

__all__ = ["ScoreReport", "TableEncoder", "load", "save", "score_file"]
