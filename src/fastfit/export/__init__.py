"""A fitted model as a Polars expression, as SQL or as an ONNX graph, which need no fastfit."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports

if TYPE_CHECKING:
    from fastfit.export._exports import to_onnx, to_polars, to_sql
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = ["to_onnx", "to_polars", "to_sql"]
