"""Finds a table's columns by their names."""

import contextlib
import itertools
import unicodedata
from collections.abc import Sequence

from fastfit._common.messages import list_some


def normal_name(name: str) -> str:
    """Return a name without the differences of case, space and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_columns(
    present: Sequence[str], names: Sequence[str], source: str, advice: str = ""
) -> list[int]:
    """Find each name exactly or, failing that, loosely."""
    if names == present and len(set(names)) == len(names):
        return list(range(len(names)))
    places = dict(zip(present, itertools.count()))
    if len(places) == len(present):
        with contextlib.suppress(KeyError):
            return [places[name] for name in names]
    exactly: dict[str, list[int]] = {}
    loosely: dict[str, list[int]] = {}
    for j, name in enumerate(present):
        exactly.setdefault(name, []).append(j)
        loosely.setdefault(normal_name(name), []).append(j)
    found = {name: exactly.get(name) or loosely.get(normal_name(name), []) for name in names}
    if lacking := [name for name, positions in found.items() if not positions]:
        raise ValueError(
            f"{source} has no column {list_some(lacking, 5)}. It has "
            f"{list_some(present):.400}.{advice}"
        )
    for name, positions in found.items():
        # Where both x and X are wanted, neither may stand in for the other.
        is_wanted_too = present[positions[0]] != name and present[positions[0]] in found
        if len(positions) > 1 or is_wanted_too:
            raise ValueError(
                f"{source} has no single column for {name!r}, but "
                f"{list_some([present[j] for j in positions])}."
            )
    return [found[name][0] for name in names]
