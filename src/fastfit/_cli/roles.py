"""Which of a table's columns has which role in ``fastfit fit``."""

import argparse
from typing import NamedTuple

from fastfit._cli import columns
from fastfit._common.output_files import check_destination
from fastfit._table.files.table import Table
from fastfit.terms.offset_column import OffsetColumn, named_column


class Roles(NamedTuple):
    table: Table
    target: str
    weight: str | None
    offset: OffsetColumn | None
    by: list[str]
    features: list[str]
    text: list[str]


def find_roles(arguments: argparse.Namespace) -> Roles:
    listed = arguments.features + arguments.drop + arguments.text + arguments.by
    others = filter(None, [arguments.weight, arguments.exposure, arguments.offset])
    expected = [arguments.target, *others, *listed, *columns.split_at_commas(listed)]
    table = columns.open_table(arguments, expected)
    check_destination(arguments.out, table.paths)

    target, weight = columns.target_and_weight(table, arguments.target, arguments.weight)
    if offset := named_column(arguments.exposure, arguments.offset):
        offset = offset._replace(name=table.resolve([offset.name])[0])
        if offset.name == target:
            raise ValueError(f"The target {target!r} cannot also be the {offset.kind}.")
    by = list(dict.fromkeys(columns.named_columns(table, arguments.by)))
    text = columns.named_columns(table, arguments.text)
    roles = Roles(table, target, weight, offset, by, [], text)
    return roles._replace(features=_features(roles, arguments))


def _features(roles: Roles, arguments: argparse.Namespace) -> list[str]:
    table, target, weight, by = roles.table, roles.target, roles.weight, roles.by
    offset = roles.offset.name if roles.offset else None
    chosen = columns.named_columns(table, arguments.features)
    if target in (*chosen, weight):
        raise ValueError(f"The target {target!r} cannot also be a feature or the weight.")
    if both := [name for name in by if name in (target, weight, offset, *chosen)]:
        raise ValueError(f"{both[0]!r} is a --by column, and cannot have another role.")
    dropped = columns.dropped_columns(table, arguments.drop)
    if not chosen:
        others = [name for name in table.columns if name not in (target, weight, offset, *by)]
        indexes = set(table.indexes).difference(roles.text)
        chosen = [name for name in others if name not in indexes]
    names = [name for name in dict.fromkeys(chosen) if name not in dropped]
    if later := [name for name in names if name in table.later_columns]:
        raise ValueError(
            f"{table.later_columns[later[0]]} has the column {later[0]!r}, which {table.paths[0]} "
            "lacks. Add it there, or leave it out with --drop."
        )
    if not names:
        raise ValueError(f"{table.paths[0]} has no column left to use as a feature.")
    return names
