"""Lists of columns on a command line, parted by spaces or by commas."""

from fastfit.io._columns.names import loose
from fastfit.io._reading.table import Table


def words_of(names: list[str]) -> list[str]:
    return [word for name in names for word in name.split(",") if word]


def named_columns(table: Table, names: list[str]) -> list[str]:
    """Return the table's spellings. A comma parts two names unless a column has it in its own."""
    return table.resolve(_parted(table, names))


def dropped_columns(table: Table, names: list[str]) -> set[str]:
    """Do as `named_columns`, but take a name that several columns share for them all."""
    words = set(_parted(table, names))
    return words.intersection(table.columns).union(
        table.resolve(sorted(words.difference(table.columns)))
    )


def target_and_weight(table: Table, target: str, weight: str | None) -> tuple[str, str | None]:
    return table.resolve([target])[0], table.resolve([weight])[0] if weight else None


def _parted(table: Table, names: list[str]) -> list[str]:
    known = set(map(loose, table.columns))
    return [
        word for name in names for word in ([name] if loose(name) in known else words_of([name]))
    ]
