"""A fitted model as a Polars expression, as SQL or as an ONNX graph, which need no fastfit."""

from fastfit.export._exports import to_onnx, to_polars, to_sql

__all__ = ["to_onnx", "to_polars", "to_sql"]
