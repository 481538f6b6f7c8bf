"""Export a fitted model to a Polars expression, SQL or ONNX, to predict without fastfit."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports

if TYPE_CHECKING:
    from fastfit.export._exports import to_onnx, to_polars, to_sql
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = ["to_onnx", "to_polars", "to_sql"]
