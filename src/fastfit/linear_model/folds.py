"""The folds that a `cv` parameter describes."""

import reprlib
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.parameters import check_integer
from fastfit._common.types import Array, ArrayLike
from fastfit.linear_model._groups import Groups, assign_groups, check_groups, warn_of_split_groups
from fastfit.optimize.data import Data


class Fold(NamedTuple):
    number: int
    test: Array
    rows: int
    given_train: Array | None = None  # By default, all other rows.

    @property
    def train(self) -> Array:
        return np.flatnonzero(self._counts()) if self.given_train is None else self.given_train

    def training_data(self, data: Data) -> Data:
        """Leave the other rows out by their weights, so that X is not copied."""
        counts = self._counts()
        return data._replace(weights=counts if data.weights is None else counts * data.weights)

    def _counts(self) -> Array:
        if self.given_train is not None:
            return np.bincount(self.given_train, minlength=self.rows)
        counts = np.ones(self.rows)
        counts[self.test] = 0
        return counts


def check_cv(cv: Any) -> None:
    """Check what does not depend on the data, and leave a generator unused."""
    if isinstance(cv, Integral):
        check_integer(cv, "cv", 2)
        return
    if isinstance(cv, list | tuple):
        valid = all(hasattr(pair, "__iter__") and not isinstance(pair, str) for pair in cv)
    else:
        valid = cv is None or hasattr(cv, "split") or hasattr(cv, "__iter__")
    if not valid or isinstance(cv, str):
        raise TypeError(
            f"cv must be an integer, a splitter or (train, test) pairs; got {reprlib.repr(cv)}."
        )


def make_folds(cv: Any, X: ArrayLike, data: Data, groups: ArrayLike, stratify: bool) -> list[Fold]:
    """Return the folds of a `cv` that `check_cv` has passed."""
    grouping = None if groups is None else check_groups(groups, data.features.rows)
    if cv is None or isinstance(cv, Integral):
        tests = _split(cv, data, grouping, stratify)
        folds = [Fold(k, test, data.features.rows) for k, test in enumerate(tests)]
        if data.weights is not None or not all(len(test) for test in tests):
            for fold in folds:
                _check_rows(fold.train, data, f"fold {fold.number}'s training")
                _check_rows(fold.test, data, f"fold {fold.number}'s test")
    else:
        pairs = cv
        if hasattr(cv, "split"):
            pairs = cv.split(X, data.targets, *([] if groups is None else [groups]))
        folds = [_checked_fold(k, train, test, data) for k, (train, test) in enumerate(pairs)]
    if not folds:
        raise ValueError("cv gave no folds. A generator can be used only once; pass a list.")
    if grouping is not None:
        warn_of_split_groups(grouping, ((fold.number, fold.train, fold.test) for fold in folds))
    return folds


def _split(cv: Any, data: Data, groups: Groups | None, stratify: bool) -> list[Array]:
    """Return test sets that hold each row once."""
    rows, count = data.features.rows, 5 if cv is None else int(cv)
    if cv is None and groups is not None:  # An outer cross-validation may leave few groups.
        count = min(count, max(2, len(groups.names)))
    if count > rows:
        raise ValueError(f"cv={count} needs at least as many rows, but n_samples={rows}.")
    if groups is None and not stratify:
        return np.array_split(np.arange(rows), count)
    codes = data.targets if stratify else np.zeros(rows, int)
    numbers = _assign_rows(codes, count) if groups is None else assign_groups(groups, codes, count)
    return [np.flatnonzero(numbers == k) for k in range(count)]


def _assign_rows(codes: Array, count: int) -> Array:
    """Return each row's fold, as unshuffled StratifiedKFold does."""
    numbers, assigned = np.empty(len(codes), np.int32), 0
    members = [np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes))]
    for rows in sorted(members, key=lambda rows: rows[0]):
        size, left_over = divmod(len(rows), count)
        gets_one_more = (np.arange(count) - assigned) % count < left_over
        numbers[rows] = np.arange(count).repeat(size + gets_one_more)
        assigned += len(rows)
    return numbers


def _checked_fold(number: int, train: ArrayLike, test: ArrayLike, data: Data) -> Fold:
    train_rows = _check_rows(train, data, f"fold {number}'s training")
    test_rows = _check_rows(test, data, f"fold {number}'s test")
    return Fold(number, test_rows, data.features.rows, train_rows)


def _check_rows(given: ArrayLike, data: Data, name: str) -> Array:
    """Return a training or test set as sorted row numbers."""
    rows, indices = data.features.rows, np.asarray(given)
    if indices.dtype == bool and indices.shape == (rows,):
        indices = indices.nonzero()[0]
    elif indices.ndim == 1 and indices.dtype.kind in "iu":
        indices = np.sort(indices)
    if not indices.size or indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise ValueError(f"cv: {name} set must be a non-empty list of row numbers.")
    if indices[0] < 0 or indices[-1] >= rows:
        raise ValueError(f"cv: {name} set has a row outside 0..{rows - 1}.")
    if data.weights is not None and not data.weights[indices].any():
        raise ValueError(f"cv: {name} set has only rows of zero weight.")
    return indices.astype(np.intp, copy=False)


def has_class(data: Data, classes: Array, rows: Array) -> Array:
    """Tell which classes have weight in these rows."""
    weights = None if data.weights is None else data.weights[rows]
    return np.bincount(data.targets[rows], weights, len(classes)) > 0


def disjoint_sets(folds: list[Fold], rows: int) -> list[Array] | None:
    """Return the test sets and then any other rows, if each fold trains on all that it leaves."""
    sets = [fold.test for fold in folds]
    if all(fold.given_train is None for fold in folds):  # They are `_split`'s.
        return sets
    tested = np.bincount(np.concatenate(sets), minlength=rows)
    if tested.max() > 1:
        return None
    for fold in folds:
        if (np.bincount(np.concatenate([fold.train, fold.test]), minlength=rows) != 1).any():
            return None
    return sets if tested.all() else [*sets, np.flatnonzero(tested == 0)]
