"""From a table to numbers and codes. Polars is needed only to read text as numbers or dates."""

from fastfit._encoding.encoder import TableEncoder
from fastfit._encoding.frame_cells import has_levels

__all__ = ["TableEncoder", "has_levels"]
