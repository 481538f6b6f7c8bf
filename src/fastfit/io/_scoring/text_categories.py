"""Parquet stores text as a dictionary and codes, which a cast to categories keeps."""

from collections.abc import Mapping

from fastfit.io._columns.batch import Batch
from fastfit.io._polars import pl

# Writers give up on a dictionary at about a megabyte, and Polars' hashing is slower than ours.
_MOST_LEVELS = 50_000
_MOST_TEXTS = 500_000  # Of one column. They take some 25 MB.


class TooManyTextsError(Exception):
    """Categories keep every text that the scan has met, so it must start again without them."""


def category_types(level_counts: Mapping[str, int]) -> dict[str, pl.Categorical]:
    return {
        name: pl.Categorical(pl.Categories.random())
        for name, count in level_counts.items()
        if count <= _MOST_LEVELS
    }


def check_text_counts(batch: Batch, types: Mapping[str, pl.Categorical]) -> None:
    for name, dtype in types.items():
        cells = batch.columns[name]
        if cells.dtype == dtype and (cells.to_physical().max() or 0) >= _MOST_TEXTS:  # type: ignore[operator]
            raise TooManyTextsError
