"""Groups of rows, such as one patient's, that cross-validation must not split."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike
from fastfit._table.grouping import Grouping, joined_keys, key_columns


class Groups(NamedTuple):
    names: Array  # Sorted.
    of_rows: Array  # Each row's position in them.


def check_groups(groups: ArrayLike, rows: int) -> Groups:
    names, columns = key_columns(groups, rows)
    for column in columns:
        if column.has_missing:
            raise ValueError(f"groups has a missing label (NaN) at row {column.codes.argmax()}.")
    grouping = Grouping.of(names, columns)
    return Groups(joined_keys(grouping.columns), grouping.codes.astype(np.intp))


def assign_groups(groups: Groups, classes: Array, count: int) -> Array:
    """Return each row's fold, so that groups stay whole and each class is spread evenly.

    The groups that hold most of a class go first, each to the fold that has least of its classes,
    and then fewest rows. With one class that is scikit-learn's GroupKFold.
    """
    if len(groups.names) < count:
        raise ValueError(f"cv={count} needs as many groups, but groups has {len(groups.names)}.")
    totals = np.bincount(classes)
    cells = groups.of_rows * len(totals) + classes.astype(np.intp)
    members = np.bincount(cells, minlength=len(groups.names) * len(totals)).reshape(-1, len(totals))
    # A fold's overlap with a group is the sum over the classes of the product of their shares.
    per_row = members / totals.astype(float) ** 2
    sizes = members.sum(axis=1).tolist()
    fold_classes, fold_sizes = np.zeros((count, len(totals))), [0] * count
    folds = np.empty(len(members), np.int32)
    for group in np.argsort((members * per_row).sum(axis=1), kind="stable")[::-1].tolist():
        overlaps = (fold_classes @ per_row[group]).tolist()
        *_, fold = min(zip(overlaps, fold_sizes, range(count), strict=True))
        folds[group] = fold
        fold_classes[fold] += members[group]
        fold_sizes[fold] += sizes[group]
    return folds[groups.of_rows]


def warn_of_split_groups(groups: Groups, folds: Iterable[tuple[int, Array, Array]]) -> None:
    """Warn of the first group that the user's folds split. It is no error: it may be intended."""
    for number, train, test in folds:
        trained = np.zeros(len(groups.names), bool)
        trained[groups.of_rows[train]] = True
        split = groups.of_rows[test][trained[groups.of_rows[test]]]
        if len(split):
            name = groups.names[split[:1]].tolist()[0]
            warn(
                f"cv puts group {name!r} of groups on both sides of fold {number}, so the scores "
                "may be optimistic. Give cv a number of folds, or a splitter for groups such as "
                "GroupKFold.",
                UserWarning,
            )
            return
