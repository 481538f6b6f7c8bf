"""A later part of a fit's rows has the first part's columns. A new one could not be fitted."""

from collections.abc import Sequence
from typing import Any

from fastfit._common.messages import list_some
from fastfit._common.types import ArrayLike
from fastfit._validation.frames import are_numbered, column_labels
from fastfit._validation.saved_index import saved_indexes_of_frame


def check_later_part(X: ArrayLike, first: Sequence[Any] | None) -> None:
    """Refuse a frame with other columns than the `first`. Columns with no names go by position."""
    if first is None or (present := column_labels(X)) is None:
        return
    if (are_numbered(present) or are_numbered(first)) and set(present).isdisjoint(first):
        return
    left_out = set(saved_indexes_of_frame(X, present)).difference(first)
    if difference := column_difference([c for c in present if c not in left_out], first):
        raise ValueError(f"X {difference}. Give every part the same columns.")


def own_labels(X: ArrayLike) -> list[Any]:
    """Return a frame's labels without any saved index, of which its encoder warns."""
    present = column_labels(X) or []
    saved = saved_indexes_of_frame(X, present)
    return [label for label in present if label not in saved]


def names_of(labels: Sequence[Any] | None) -> list[str] | None:
    """Return the labels as text, or None if they are no names."""
    return None if labels is None or are_numbered(labels) else list(map(str, labels))


def check_same_names(names: list[str] | None, earlier: list[str] | None) -> None:
    """Refuse frames that disagree, where a first part with no names makes all go by position."""
    if names and earlier and names != earlier:
        raise ValueError(
            f"X has the columns {list_some(names)}, but earlier rows had {list_some(earlier)}. The "
            "first part had no names, so columns go by position: give every frame the same order."
        )


def check_target_order(labels: Sequence[Any] | None, first: Sequence[Any] | None) -> None:
    """Refuse a y whose columns have moved, as targets go by position."""
    if labels is None or first is None:
        return
    if any(own != earlier and own in first for own, earlier in zip(labels, first, strict=False)):
        raise ValueError(
            f"y has the columns {list_some(labels)}, but the earlier rows had {list_some(first)}. "
            "Give every part's y the same order."
        )


def column_difference(labels: Sequence[Any] | None, first: Sequence[Any] | None) -> str:
    """Say how a part's labels differ from the first's, if they do in more than their order."""
    if first is None:
        if not labels:
            return ""
        return f"has the columns {list_some(labels)}, but the earlier rows' columns had no names"
    if labels is None:
        return f"has no column names, but the earlier rows had {list_some(first)}"
    own, earlier, faults = set(labels), set(first), []
    if new := [label for label in labels if label not in earlier]:
        faults.append(f"has columns that the earlier rows lack: {list_some(new)}")
    if lacking := [label for label in first if label not in own]:
        faults.append(f"lacks {len(lacking)} of the columns seen in fit: {list_some(lacking)}")
    return ", and ".join(faults)
