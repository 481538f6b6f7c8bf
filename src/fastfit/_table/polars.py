"""Polars. Modules that import this one are themselves imported only when a table is read."""

from fastfit._common.optional import needs_extra

with needs_extra("io"):
    import polars as pl

__all__ = ["pl"]
