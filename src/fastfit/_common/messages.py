"""Wording that errors and warnings share."""

from collections.abc import Sequence
from typing import Any


def list_some(items: Sequence[Any], most: int = 20) -> str:
    """List items for a message, cut short if there are many."""
    listed = ", ".join(map(repr, items[:most]))
    return listed if len(items) <= most else f"{listed} and {len(items) - most} more"
