"""Lists of columns on a command line, parted by spaces or by commas."""

from fastfit.io._names import loose
from fastfit.io._table import Table


def words_of(names: list[str]) -> list[str]:
    return [word for name in names for word in name.split(",") if word]


def named_columns(table: Table, names: list[str]) -> list[str]:
    """Return the table's spellings. A comma parts two names unless a column has it in its own."""
    known = set(map(loose, table.columns))
    return table.resolve(
        [word for name in names for word in ([name] if loose(name) in known else words_of([name]))]
    )


def target_and_weight(table: Table, target: str, weight: str | None) -> tuple[str, str | None]:
    return table.resolve([target])[0], table.resolve([weight])[0] if weight else None
