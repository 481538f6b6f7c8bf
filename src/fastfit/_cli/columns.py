"""Lists of columns on a command line, parted by spaces or by commas."""

from fastfit.io._batch import loose
from fastfit.io._table import Table


def words_of(names: list[str]) -> list[str]:
    return [word for name in names for word in name.split(",") if word]


def named_columns(table: Table, names: list[str]) -> list[str]:
    """Return the table's spellings. A comma parts two names unless a column has it in its own."""
    known = set(map(loose, table.columns))
    return table.resolve(
        [word for name in names for word in ([name] if loose(name) in known else words_of([name]))]
    )
