"""The table on a command line, and its lists of columns, separated by spaces or commas."""

import argparse

from fastfit._cli.arguments import read_options
from fastfit._common.messages import list_some
from fastfit._table.column_names import normal_name
from fastfit._table.files.listing import list_table
from fastfit._table.files.options import ReadOptions
from fastfit._table.files.table import Table


def open_table(arguments: argparse.Namespace, expected: list[str], out: str | None = None) -> Table:
    return Table(list_table(arguments.data, out), ReadOptions(**read_options(arguments)), expected)


def split_at_commas(names: list[str]) -> list[str]:
    return [word for name in names for word in name.split(",") if word]


def named_columns(table: Table, names: list[str]) -> list[str]:
    """Return the names as the table spells them. Split at commas, unless a column has that name."""
    return table.resolve(_single_names(table, names))


def dropped_columns(table: Table, names: list[str]) -> set[str]:
    """Like `named_columns`, but a name that several columns share means all of them."""
    words = set(_single_names(table, names))
    respelled = table.resolve(sorted(words.difference(table.columns)))
    return words.intersection(table.columns).union(respelled)


def named_values(table: Table, words: list[str], flag: str, what: str) -> dict[str, str]:
    """Read each COLUMN=VALUE of a flag, whose help calls the value `what`."""
    values: dict[str, str] = {}
    for word in words:
        if not (cuts := _cuts(table, word)):
            raise ValueError(
                f"{flag} takes COLUMN={what}, but {word!r} does not start with a column's name "
                f"and '='. The table has {list_some(table.columns):.400}."
            )
        name, value = cuts[-1]
        if values.setdefault(table.resolve([name])[0], value) != value:
            raise ValueError(f"{flag} gives column {name!r} two {what.lower()}s.")
    return values


def target_and_weight(table: Table, target: str, weight: str | None) -> tuple[str, str | None]:
    target = table.resolve([target])[0]
    return target, (table.resolve([weight])[0] if weight else None)


def _cuts(table: Table, word: str) -> list[tuple[str, str]]:
    """Return the ways to cut a word at an equals sign, so that a column is before it."""
    known = set(map(normal_name, table.columns))
    cuts = [(word[:k], word[k + 1 :]) for k, character in enumerate(word) if character == "="]
    return [cut for cut in cuts if normal_name(cut[0]) in known]


def _single_names(table: Table, names: list[str]) -> list[str]:
    known = set(map(normal_name, table.columns))
    single = []
    for name in names:
        single += [name] if normal_name(name) in known else split_at_commas([name])
    return single
