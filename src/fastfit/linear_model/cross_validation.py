"""The cross-validation that every CV estimator runs, and the choice of a penalty by its errors.

Candidates come in paths: the strengths of one kind of penalty, such as one L1 share, which are
fitted together. Errors have the shape (paths, candidates, folds), and lower is better.
"""

import functools
import itertools
import sys
from collections.abc import Callable
from numbers import Integral
from typing import NamedTuple, TypeVar

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.progress import Stage
from fastfit._common.side_by_side import side_by_side
from fastfit._common.signals import naming, warn, warning_about
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit.exceptions import UndefinedMetricWarning
from fastfit.linear_model.estimator import GroupedEstimator
from fastfit.linear_model.folds import Fold, has_class, make_folds
from fastfit.optimize.data import Data

RULES = ("min", "1se")
_Models = TypeVar("_Models")

# Fits that run side by side have this much memory for each thread, by a generous estimate.
_BYTES_A_THREAD = 256 << 20
# More would mostly wait for Python's lock, and their passes share the threads anyway.
_MOST_AT_ONCE = 16
# In values of X times candidates. Smaller fits spend as long in Python as in the core.
_LEAST_WORK = 200_000


class HeldOutErrors(NamedTuple):
    """What a fitted estimator's `__fastfit_cv_errors__` gives, or None if it has kept none."""

    parameter: str
    candidates: Floats
    errors: Floats
    label: str


class CrossValidation:
    """An estimator's folds of `data`. With `classes`, the targets are positions in them."""

    def __init__(
        self,
        estimator: GroupedEstimator,
        X: ArrayLike,
        data: Data,
        groups: ArrayLike,
        classes: Array | None = None,
    ) -> None:
        self._estimator, self._data, self._classes = estimator, data, classes
        self.folds = make_folds(estimator.cv, X, data, groups, stratify=classes is not None)

    def run(
        self,
        strengths: Floats,
        fit: Callable[[Fold, int], _Models],
        score: Callable[[Fold, _Models], ArrayLike],
        shortcut: Callable[[Fold, int], Floats | None] | None = None,
        has_scorer: bool = False,
    ) -> tuple[Floats, int, int]:
        """Return all errors, and the chosen path and candidate.

        `strengths` has the shape (paths, candidates). `fit` fits a path on a fold's training rows,
        and `score` gives those models' errors on its test rows, or NaN. A `shortcut` stands in for
        both, unless it returns None. All three may run on several threads at once, except that
        with `has_scorer` the user's code in `score` is called in order, on this thread.
        """
        errors = np.full((*strengths.shape, len(self.folds)), np.nan)
        fits, scoring_error = list(itertools.product(self.folds, range(len(strengths)))), None

        def begin(number: int, fold: Fold, path: int) -> Callable[[], ArrayLike | ValueError]:
            with Stage() as own, warning_about(_place(fold)):
                own.update(f"fit {number} of {len(fits)}")
                if shortcut is not None and (direct := shortcut(fold, path)) is not None:
                    return lambda: direct
                finish = functools.partial(self._score, score, fold, fit(fold, path))
                if has_scorer:
                    return finish
                scored = finish()
                return lambda: scored

        calls = [functools.partial(begin, k, *pair) for k, pair in enumerate(fits, 1)]
        with Stage(type(self._estimator).__name__) as stage:
            begun = side_by_side(calls, self._fits_at_once(strengths.shape[1]))
            for number, (fold, path) in enumerate(fits, 1):
                if isinstance(found := next(begun)(), ValueError):
                    scoring_error = found
                else:
                    errors[path, :, fold.number] = found
                self._print_progress(stage, number, len(fits))
        if scoring_error is not None and np.isnan(errors).all():
            raise scoring_error
        self._warn_of_unscored_folds(errors)
        return errors, *choose(errors, strengths, self._estimator.rule)

    def _score(
        self, score: Callable[[Fold, _Models], ArrayLike], fold: Fold, models: _Models
    ) -> ArrayLike | ValueError:
        try:
            with warning_about(_place(fold)), naming(_place(fold)):
                return score(fold, models)
        except ValueError as error:
            # Where a class is absent, some metrics give NaN and others raise.
            if not self._absent_classes(fold):
                raise
            return error

    def _fits_at_once(self, candidates: int) -> int:
        features, threads = self._data.features, core.thread_count()
        outputs = self._data.target_count if self._classes is None else len(self._classes)
        values, variables = features.stored_values(), features.cols * outputs
        if values * candidates < _LEAST_WORK:
            return 1
        # Two copies of X, and a few each of the vectors of n, the models and the Hessian.
        numbers = 2 * values + 4 * (features.rows * (2 + outputs) + candidates * variables)
        numbers += 4 * min(variables, 2048) ** 2
        most = min(threads, _MOST_AT_ONCE, threads * _BYTES_A_THREAD // (8 * numbers))
        n_jobs = getattr(self._estimator, "n_jobs", None)
        if isinstance(n_jobs, Integral) and n_jobs:  # −1 means all threads, and −2 all but one.
            most = min(most, int(n_jobs) if int(n_jobs) > 0 else threads + 1 + int(n_jobs))
        return max(most, 1)

    def _absent_classes(self, fold: Fold) -> list[object]:
        if self._classes is None:
            return []
        return list(self._classes[~has_class(self._data, self._classes, fold.test)].tolist())

    def _print_progress(self, stage: Stage, done: int, total: int) -> None:
        if self._estimator.verbose:
            stage.erase()
            name = type(self._estimator).__name__
            print(f"{name}: {done} of {total} fits done", file=sys.stderr, flush=True)

    def _warn_of_unscored_folds(self, errors: Floats) -> None:
        scored = scored_folds(errors)
        if scored.all() or not scored.any():
            return
        unscored = np.flatnonzero(~scored).tolist()
        first = self.folds[unscored[0]]
        absent = self._absent_classes(first)
        has = f"no row of class {list_some(absent)}" if absent else f"{len(first.test)} row(s)"
        warn(
            "These folds of cv have no score, and the choice is made without them: "
            f"{list_some(unscored)}. The test set of fold {first.number} has {has}.",
            UndefinedMetricWarning,
        )


def _place(fold: Fold) -> str:
    return f"fold {fold.number} of cv"


def scored_folds(errors: Floats) -> Array:
    """Tell which folds have a score for some candidate."""
    return np.asarray(~np.isnan(errors).all(axis=(0, 1)))


def choose(errors: Floats, strengths: Floats, rule: str) -> tuple[int, int]:
    """Return the chosen path and candidate. Folds with no score at all are left out.

    ``"1se"`` takes the strongest penalty of the best path that is within a standard error of it.
    """
    means = errors.sum(axis=2) / errors.shape[2]
    least = means.argmin()
    if np.isnan(means.flat[least]):  # argmin stops at a NaN.
        errors = errors[..., scored_folds(errors)]
        if not errors.size or np.isnan(errors.mean(axis=2)).all():
            raise ValueError(
                "Every cross-validation score is NaN. The test sets of cv may be too small for "
                "this scoring, or lack a class."
            )
        means = errors.mean(axis=2)
        least = np.nanargmin(means)
    path, best = divmod(int(least), means.shape[1])
    folds = errors.shape[2]
    if rule == "1se" and folds > 1:
        limit = means[path, best] + errors[path, best].std(ddof=1) / folds**0.5
        best = int(np.argmax(np.where(means[path] <= limit, strengths[path], -np.inf)))
    return path, best
