"""Features as columns that other libraries can take, for `TableEncoder.transform`."""

import itertools
import sys
from typing import Any

import numpy as np

from fastfit._common.optional import needs_extra
from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike, Factor
from fastfit._validation.features import Features
from fastfit._validation.frames import is_pandas
from fastfit._validation.parts import dense_columns

_MOST_DENSE_LEVELS = 20_000  # Their Gram matrix takes 3 GB.


def as_output(encoder: Any, features: Features, X: ArrayLike) -> Any:
    """Return the features of X in the form that the encoder has been asked for."""
    if features.spec.signs is not None or features.spec.quadratic_penalties:
        warn(
            "A curve's `monotone` and `smoothness` are not part of its transformed features, so a "
            "later step will ignore them. Pass the encoder to a fastfit estimator, as `encoder=`.",
            UserWarning,
        )
    library = _chosen_library(encoder)
    if encoder.sparse_output:
        if library in ("pandas", "polars"):
            raise ValueError(f"A {library} frame cannot hold the result of `sparse_output=True`.")
        return sparse_rows(features)
    if library == "pandas":
        import pandas as pd

        return pd.DataFrame(_dense_columns(features), index=X.index if is_pandas(X) else None)
    with needs_extra("io"):
        import polars as pl

    return pl.DataFrame(_dense_columns(features))


def _chosen_library(encoder: Any) -> Any:
    if hasattr(encoder, "_sklearn_output_config"):
        return encoder._sklearn_output_config["transform"]
    sklearn = sys.modules.get("sklearn")
    return sklearn.get_config()["transform_output"] if sklearn else None


def _dense_columns(features: Features) -> dict[str, Array]:
    parts: Any = features.data
    levels = sum(part.levels for part in parts if isinstance(part, Factor))
    if levels > _MOST_DENSE_LEVELS:
        raise ValueError(
            f"The text columns would make {levels:,} features, but the limit for a frame is "
            f"{_MOST_DENSE_LEVELS:,}. Pass `sparse_output=True`, or give the table itself to an "
            "estimator."
        )
    columns = (column for part in parts for column in dense_columns(part))
    return dict(zip(features.labels or (), columns, strict=True))


def sparse_rows(features: Features) -> Any:
    from scipy.sparse import csr_matrix

    lists = ([part] if isinstance(part, Factor) else dense_columns(part) for part in features.data)
    parts: list[Any] = list(itertools.chain.from_iterable(lists))
    shape = features.rows, len(parts)
    indices, values = np.empty(shape, np.int32), np.empty(shape)
    first = 0
    for j, part in enumerate(parts):
        if isinstance(part, Factor):
            indices[:, j] = first + part.codes
            values[:, j] = np.where(part.codes < 0, 0, 1 if part.values is None else part.values)
            first += part.levels
        else:
            indices[:, j], values[:, j] = first, part
            first += 1
    stored = values != 0
    starts = np.concatenate([[0], np.cumsum(stored.sum(axis=1))])
    return csr_matrix((values[stored], indices[stored], starts), (features.rows, features.cols))
