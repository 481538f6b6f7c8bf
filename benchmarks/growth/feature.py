from collections.abc import Callable
from dataclasses import dataclass, field

FRAMES = ("pandas", "Polars", "Arrow")
IN_MEMORY = ("array", "sparse", *FRAMES)
SCORED = (*IN_MEMORY, "records")
FILES = ("CSV", "Parquet")
COLUMNS = ("array", "pandas", "Polars", "Arrow", "list")

# How many times the work is, when each of these is ten times as many.
ROWS = {"rows": 10}
CELLS = {"rows": 10, "levels": 10, "columns": 10}
GRAM = CELLS | {"columns": 100}  # A product of each pair of columns.
COVARIANCE = GRAM | {"levels": 100}  # A result for each pair of levels.


@dataclass(frozen=True)
class Feature:
    """`call` and `script` take a `Table`, prepare what they need, and return the call to time."""

    name: str  # It starts with the public name, as in "summarize, HC3".
    interfaces: tuple[str, ...]
    call: Callable
    script: Callable | None = None  # What a user would write without this feature.
    work: dict[str, int] = field(default_factory=lambda: CELLS)
