"""What the cross-validated estimators share: folds, their errors, and the choice of a penalty."""

import reprlib
import sys
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._signals import warn
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.features import list_some, take_rows
from fastfit._validation.parameters import check_integer
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.linear_model._groups import Groups, check_groups, deal_groups, warn_of_split_groups
from fastfit.optimize._losses import Loss
from fastfit.optimize._problem import Data

RULES = ("min", "1se")


class Fold(NamedTuple):
    train: Array
    test: Array

    def training_data(self, data: Data) -> Data:
        """Leave the other rows out by their weights, so that X is not copied."""
        counts = np.bincount(self.train, minlength=data.features.rows)
        return data._replace(weights=counts if data.weights is None else counts * data.weights)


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


def check_folds(
    cv: Any, X: ArrayLike, data: Data, groups: ArrayLike, stratify: bool = False
) -> list[Fold]:
    """Return the folds of a `cv` that `check_cv` has passed."""
    rows = data.features.rows
    grouping = None if groups is None else check_groups(groups, rows)
    if cv is None or isinstance(cv, Integral):
        count = _default_count(grouping) if cv is None else int(cv)
        if count > rows:
            raise ValueError(f"cv={count} needs as many rows, but n_samples={rows}.")
        codes = data.targets if stratify else np.zeros(rows, int)
        numbers = (
            _fold_numbers(codes, count) if grouping is None else deal_groups(grouping, codes, count)
        )
        pairs: Any = [(numbers != k, numbers == k) for k in range(count)]
    elif hasattr(cv, "split"):
        pairs = cv.split(X, data.targets) if groups is None else cv.split(X, data.targets, groups)
    else:
        pairs = cv
    folds = [
        Fold(
            _check_side(train, data, f"fold {k}'s training"),
            _check_side(test, data, f"fold {k}'s test"),
        )
        for k, (train, test) in enumerate(pairs)
    ]
    if not folds:
        raise ValueError("cv gave no folds. A generator can be used only once; pass a list.")
    if grouping is not None:
        warn_of_split_groups(grouping, folds)
    return folds


def _default_count(groups: Groups | None) -> int:
    """Return 5, or fewer for few groups, such as an outer cross-validation may leave."""
    return 5 if groups is None else min(5, max(2, len(groups.names)))


def _fold_numbers(codes: Array, count: int) -> Array:
    """Deal the rows as unshuffled StratifiedKFold does, which for one class is KFold."""
    numbers, dealt = np.empty(len(codes), np.int32), 0
    members = [np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes))]
    for rows in sorted(members, key=lambda rows: rows[0]):
        sizes = len(rows) // count + ((np.arange(count) - dealt) % count < len(rows) % count)
        numbers[rows] = np.repeat(np.arange(count), sizes)
        dealt += len(rows)
    return numbers


def _check_side(given: ArrayLike, data: Data, name: str) -> Array:
    rows, indices = data.features.rows, np.asarray(given)
    if indices.dtype == bool and indices.shape == (rows,):
        indices = np.flatnonzero(indices)
    if not indices.size or indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise ValueError(f"cv: {name} set must be a non-empty list of row numbers.")
    if indices.min() < 0 or indices.max() >= rows:
        raise ValueError(f"cv: {name} set has a row outside 0..{rows - 1}.")
    if data.weights is not None and not data.weights[indices].any():
        raise ValueError(f"cv: {name} set has only rows of zero weight.")
    return np.sort(indices.astype(np.intp, copy=False))


def disjoint_groups(folds: list[Fold], rows: int) -> list[Array] | None:
    """Return the test sets and then any other rows, if each fold trains on all that it leaves."""
    tested = np.bincount(np.concatenate([fold.test for fold in folds]), minlength=rows)
    if tested.max() > 1 or not all(
        (np.bincount(np.concatenate(f), minlength=rows) == 1).all() for f in folds
    ):
        return None
    return [fold.test for fold in folds] + [np.flatnonzero(tested == 0)] * int(tested.min() == 0)


def held_out_scores(
    data: Data, rows: Array, coefs: Floats, intercepts: Floats
) -> Iterator[tuple[Array, Floats]]:
    """Yield blocks of the rows with every model's scores, a row of them for each output."""
    coefs = coefs.reshape(-1, data.features.cols)
    step = max(64, 2**20 // (data.features.cols + len(coefs)))
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        yield block, core.predict(take_rows(data.features, block), coefs, intercepts).T


def held_out_losses(
    data: Data, loss: Loss, rows: Array, coefs: Floats, intercepts: Floats
) -> Floats:
    """Return each model's weighted mean loss on the rows."""
    totals, weight = np.zeros(len(coefs)), 0.0
    for block, scores in held_out_scores(data, rows, coefs, intercepts):
        weights = np.ones(len(block)) if data.weights is None else data.weights[block].astype(float)
        y, used = data.targets[block], weights > 0
        for k, z in enumerate(scores.reshape(len(coefs), -1, len(block))):
            totals[k] += (loss.core.evaluate(y, z)[0, : len(block)][used] * weights[used]).sum()
        weight += weights.sum()
    return totals / weight


def scored_folds(errors: Floats) -> Array:
    """Tell which folds, along the last of three axes, have a score for some candidate."""
    return np.asarray(~np.isnan(errors).all(axis=(0, 1)))


def warn_of_unscored_folds(errors: Floats, reason: Callable[[int], str]) -> None:
    """Name the folds that `choose` leaves out, and what the first one's test set is like."""
    unscored = np.flatnonzero(~scored_folds(errors)).tolist()
    if 0 < len(unscored) < errors.shape[2]:
        warn(
            f"These folds of cv have no score, and the choice is made without them: "
            f"{list_some(unscored)}. The test set of fold {unscored[0]} {reason(unscored[0])}.",
            UndefinedMetricWarning,
        )


def choose(errors: Floats, strengths: Floats, rule: str) -> tuple[int, int]:
    """Return the chosen family and candidate, from errors of shape (families, candidates, folds).

    ``"1se"`` takes the strongest penalty of the best family that is within a standard error of it.
    Folds with no score at all are left out.
    """
    if np.isnan(errors).any():
        errors = errors[..., scored_folds(errors)]
    if not errors.size or np.isnan(means := errors.mean(axis=2)).all():
        raise ValueError(
            "Every cross-validation score is NaN. The test sets of cv may be too small for this "
            "scoring, or lack a class."
        )
    family, best = map(int, np.unravel_index(np.nanargmin(means), means.shape))
    if rule == "1se" and errors.shape[2] > 1:
        limit = means[family, best] + errors[family, best].std(ddof=1) / errors.shape[2] ** 0.5
        best = int(np.argmax(np.where(means[family] <= limit, strengths[family], -np.inf)))
    return family, best


def announce(verbose: Any, model: object, done: int, total: int) -> None:
    if verbose:
        print(f"{type(model).__name__}: {done} of {total} fits done", file=sys.stderr, flush=True)
