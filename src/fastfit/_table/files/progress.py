"""A progress bar that counts rows."""

import contextlib
from collections.abc import Callable, Iterator

from fastfit._common.optional import needs_extra


@contextlib.contextmanager
def progress_bar(shown: bool, rows: int | None) -> Iterator[Callable[[int], object]]:
    """Give a function that takes each further number of rows."""
    if not shown:
        yield lambda _: None
        return
    with needs_extra("io"):
        from tqdm import tqdm

    with tqdm(total=rows, unit=" rows", unit_scale=True, leave=False) as bar:
        yield bar.update
