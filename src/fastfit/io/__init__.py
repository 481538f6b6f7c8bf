"""Model files, the encoding of real tables, and scoring from file to file."""

from fastfit.io._encoding.encoder import TableEncoder
from fastfit.io._model_file import load, save
from fastfit.io._score_file import ScoreReport, score_file

__all__ = ["ScoreReport", "TableEncoder", "load", "save", "score_file"]

TableEncoder.__module__ = __name__  # Pickles name a class by its module.
