"""The table on a command line, and its lists of columns, parted by spaces or by commas."""

import argparse

from fastfit._cli.arguments import read_options
from fastfit._encoding.column_names import normal_name
from fastfit.io._reading.listing import list_table
from fastfit.io._reading.options import ReadOptions
from fastfit.io._reading.table import Table


def open_table(arguments: argparse.Namespace, expected: list[str], out: str | None = None) -> Table:
    return Table(list_table(arguments.data, out), ReadOptions(**read_options(arguments)), expected)


def split_at_commas(names: list[str]) -> list[str]:
    return [word for name in names for word in name.split(",") if word]


def named_columns(table: Table, names: list[str]) -> list[str]:
    """Return the table's spellings. A comma parts two names unless a column has it in its own."""
    return table.resolve(_single_names(table, names))


def dropped_columns(table: Table, names: list[str]) -> set[str]:
    """Do as `named_columns`, but take a name that several columns share for them all."""
    words = set(_single_names(table, names))
    respelled = table.resolve(sorted(words.difference(table.columns)))
    return words.intersection(table.columns).union(respelled)


def target_and_weight(table: Table, target: str, weight: str | None) -> tuple[str, str | None]:
    target = table.resolve([target])[0]
    return target, (table.resolve([weight])[0] if weight else None)


def _single_names(table: Table, names: list[str]) -> list[str]:
    known = set(map(normal_name, table.columns))
    single = []
    for name in names:
        single += [name] if normal_name(name) in known else split_at_commas([name])
    return single
