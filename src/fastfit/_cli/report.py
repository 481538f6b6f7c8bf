"""The lines in which the commands say what they did."""

import sys
from collections.abc import Mapping
from typing import Any, TypeAlias

from fastfit._common.text_table import printable

# A command's result, for --json and for people.
Outcome: TypeAlias = tuple[dict[str, Any], list[str]]

_COUNTED = {
    "filled": "Missing cells filled",
    "unseen": "Cells of a level not seen in the fit",
    "escaped": "Cells escaped so that a spreadsheet will not run them (see --no-escape)",
}
_SKIPPED = {
    "empty_rows": "Empty rows skipped",
    "unlabelled_rows": "Rows with no target skipped",
    "unexposed_rows": "Rows with an exposure of 0 skipped",
}


def print_diagnostic(kind: str, message: str) -> None:
    print(f"fastfit: {kind}: {printable(message)}", file=sys.stderr, flush=True)


def count_lines(facts: Mapping[str, Any]) -> list[str]:
    """Say what was done to rows and cells, if anything."""
    lines = [f"{what}: {facts[key]:,}" for key, what in _SKIPPED.items() if facts.get(key)]
    for key, what in _COUNTED.items():
        if counts := facts.get(key):
            by_column = ", ".join(f"{n:,} in {printable(name)}" for name, n in counts.items())
            lines.append(f"{what}: {by_column}")
    return lines
