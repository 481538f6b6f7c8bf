"""What ``--model additive`` reads from the table: the kind of its target, and the terms' names."""

import argparse
from typing import Any

from fastfit._cli import columns
from fastfit._cli.roles import Roles
from fastfit._cli.terms import named_interactions
from fastfit._table.columns.kinds import count_kinds
from fastfit._table.columns.text import to_text
from fastfit._table.polars import pl

_SIGNS = {"1": 1, "+1": 1, "-1": -1}


def family_of_target(arguments: argparse.Namespace, roles: Roles) -> str:
    """Text holds classes, and so do numbers with only two values."""
    if roles.target in roles.text or (arguments.positive, arguments.threshold) != (None, None):
        return "classes"
    seen = pl.Series(dtype=pl.String)
    for batch in roles.table.batches([roles.target], roles.text):
        cells = batch.columns[roles.target]
        if count_kinds(cells, batch.notation).kind() == "text":
            return "classes"
        seen = seen.append(to_text(cells.unique(), batch.notation.missing)).drop_nulls().unique()
        if len(seen) > 2:
            return "gaussian"
    return "classes"


def named_choices(arguments: argparse.Namespace, roles: Roles) -> dict[str, Any]:
    """Return the estimator's `pairs` and `monotone`."""
    words = arguments.pairs or ["auto"]
    pairs: Any = int(words[0]) if words[0].isdecimal() else words[0]
    if len(words) > 1 or not (words[0].isdecimal() or words == ["auto"]):
        listed = named_interactions(roles.table, words, "--pairs")
        pairs = [tuple(getattr(own, "label", own) for own in pair) for pair in listed]
    given = columns.named_values(roles.table, arguments.monotone or [], "--monotone", "SIGN")
    if others := set(given.values()) - set(_SIGNS):
        raise ValueError(f"--monotone takes COLUMN=1 or COLUMN=-1; got the sign {min(others)!r}.")
    return {"pairs": pairs, "monotone": {name: _SIGNS[own] for name, own in given.items()} or None}
