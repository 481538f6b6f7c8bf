"""Fits to data that is read again for each pass."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from fastfit._part_name import in_part
from fastfit._parts import fit_parts
from fastfit._validation.arrays import counts_for_nothing
from fastfit._validation.features import Features, check_features, column_labels
from fastfit._validation.later_parts import (
    check_later_part,
    check_same_names,
    check_target_order,
    names_of,
)

_Estimator = TypeVar("_Estimator")


def fit_stream(
    estimator: _Estimator, batches: Callable[[], Iterable[tuple[Any, ...]]]
) -> _Estimator:
    """Fit an estimator as its ``fit`` would on all the batches together, holding one at a time.

    Parameters
    ----------
    estimator : LinearRegression, Ridge, Lasso, ElasticNet, LogisticRegression or HuberRegressor
        It is fitted in place, and returned. The first four take one pass, and the others one an
        iteration, whatever their ``solver``.
    batches : callable
        Returns a fresh iterator of ``(X, y)`` or ``(X, y, weight)``, with the same rows each time.

    Examples
    --------
    >>> def batches():
    ...     yield [[0], [0], [0], [1]], ["no", "no", "no", "no"]
    ...     yield [[0], [1], [1], [1]], ["yes", "yes", "yes", "yes"]
    >>> fit_stream(LogisticRegression(C=float("inf")), batches).predict_proba([[1]])
    array([[0.25, 0.75]])
    """
    if not callable(batches):
        raise TypeError("batches must be a function that returns a fresh iterator for each pass.")

    first: Features | None = None  # Its columns, without its rows.
    names: list[str] | None = None  # Of the first frame that went by position.
    targets: list[Any] | None = None

    def reduce(function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        nonlocal first, names, targets
        total = None
        for number, batch in enumerate(batches()):
            with in_part(f"batch {number}"):
                if not isinstance(batch, tuple | list) or len(batch) not in (2, 3):
                    raise TypeError("A batch must be (X, y) or (X, y, weight).")
                X, y, weights = (*batch, None)[:3]
                if counts_for_nothing(weights, y if isinstance(X, Features) else X, y):
                    continue
                features = check_features(X) if first is None else _like_first(X, first)
                first = first or features._replace(data=[])
                if features.labels != first.labels:
                    check_same_names(names_of(features.labels), names)
                    names = names or names_of(features.labels)
                check_target_order(column_labels(y), targets)
                targets = targets or column_labels(y)
                result = function(features, y, weights)
                total = result if total is None else merge(total, result)
        return total

    fit_parts(estimator, reduce)
    return estimator


def _like_first(X: Any, first: Features) -> Features:
    check_later_part(X, first.labels)
    features = check_features(X, first.labels, first.cols)
    if features.cols != first.cols:
        raise ValueError(
            f"The batches have different numbers of features: {first.cols}, then {features.cols}."
        )
    return features
