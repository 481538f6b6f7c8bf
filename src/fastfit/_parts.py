"""Fits to data that comes in parts, whether from a stream or from a cluster.

The first pass digests each part. For the squared loss that is all. For the others the core's
solvers then ask for one sum over the parts at each point.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._typing import Array, ArrayLike, Digest, Floats
from fastfit._validation.features import Features
from fastfit._validation.labels import union_of_classes
from fastfit._validation.parameters import check_flag
from fastfit.linear_model import HuberRegressor, LogisticRegression
from fastfit.linear_model._incremental import IncrementalRegressor
from fastfit.linear_model._logistic import loss_for
from fastfit.optimize._digested import Digested, digest_of, merged
from fastfit.optimize._problem import Data

_Result = TypeVar("_Result")
_CHANGED = "The data changed between passes. Each pass must give the same rows, from the start."


class Reduce(Protocol):
    """Makes one pass: merges function(features, y, weights) over the parts that count."""

    def __call__(
        self, function: Callable[..., _Result], merge: Callable[[_Result, _Result], _Result]
    ) -> _Result | None: ...


class _Survey(NamedTuple):
    digest: Digest
    labels: list[Any] | None
    target_ndim: int
    location: tuple[int, float, float] = (0, 0.0, 1.0)  # Rows, and y's median and spread in them.
    classes: Array = np.empty(0)
    class_totals: Array = np.empty(0)


class _Answer(NamedTuple):
    rows: int
    sums: Any
    largest: Any
    root: Floats


def fit_parts(estimator: Any, reduce: Reduce) -> Any:
    if not isinstance(estimator, IncrementalRegressor | LogisticRegression | HuberRegressor):
        raise TypeError(
            f"{type(estimator).__name__} cannot be fitted in parts. fastfit's LinearRegression, "
            "Ridge, Lasso, ElasticNet, LogisticRegression and HuberRegressor can."
        )
    # All that the parts need of the estimator, and nothing that it has learnt.
    reader: Any = type(estimator)()
    reader.fit_intercept = check_flag(estimator.fit_intercept, "fit_intercept")
    survey = reduce(functools.partial(_survey, reader), _merge_surveys)
    if survey is None:
        raise ValueError("The data has no rows, or none with weight.")
    digested = functools.partial(Digested.of, survey.digest, survey.labels, survey.target_ndim)
    if isinstance(estimator, IncrementalRegressor):
        return estimator._fit(digested())

    def asking(read: Callable[..., Data]) -> Callable[[Any], tuple[Floats, Floats, Floats]]:
        def ask(question: Any) -> tuple[Floats, Floats, Floats]:
            answer = reduce(
                functools.partial(_answer, read, survey.digest, question), _merge_answers
            )
            if answer is None or answer.rows != survey.digest["rows"]:
                raise ValueError(_CHANGED)
            return answer.sums, answer.largest, answer.root

        return ask

    if isinstance(estimator, HuberRegressor):
        _, median, spread = survey.location
        return estimator._fit(
            digested(
                ask=asking(reader._check_data), constants=[median], y_shift=median, z_scale=spread
            )
        )

    classes, totals, by_class = survey.classes, survey.class_totals, None
    if estimator.class_weight is not None:
        by_class = estimator._class_weights(classes, totals)
        totals = totals * by_class
    loss = loss_for(classes, totals)
    logs = np.log(np.maximum(totals / totals.sum(), 1e-12)) * estimator.fit_intercept
    constants = np.diff(logs) if len(classes) == 2 else logs - logs.mean()
    ask = asking(functools.partial(_read_classes, reader, classes.tolist(), by_class))
    return estimator._fit(
        digested(ask=ask, constants=constants, y_shift=0.0, z_scale=1.0, weight=totals.sum()),
        classes,
        loss,
    )


def _survey(reader: Any, features: Features, y: ArrayLike, weights: ArrayLike) -> _Survey:
    if isinstance(reader, LogisticRegression):
        labels, checked = reader._check_labels(y, weights, features.rows)
        data = Data(features, labels.codes(), checked, reader.fit_intercept)
        totals = np.bincount(data.targets, checked).astype(float)
        return _Survey(
            digest_of(data, False), features.labels, 1, classes=labels.classes, class_totals=totals
        )
    data = reader._check_data(features, y, weights)
    if isinstance(reader, IncrementalRegressor):
        return _Survey(digest_of(data), features.labels, data.targets.ndim)
    digest = digest_of(data, False)
    median, spread = data.run(core.locate_targets, digest)
    return _Survey(digest, features.labels, 1, (features.rows, median, spread))


def _merge_surveys(first: _Survey, second: _Survey) -> _Survey:
    # The largest part's median is as good a centre as the whole's, and needs no rows.
    both = first._replace(
        digest=merged(first.digest, second.digest),
        location=max(first.location, second.location, key=lambda at: at[0]),
    )
    if not len(first.classes):
        return both
    union_of_classes(first.classes, second.classes, "The parts")
    classes, positions = np.unique(np.append(first.classes, second.classes), return_inverse=True)
    totals = np.bincount(positions, np.append(first.class_totals, second.class_totals))
    return both._replace(classes=classes, class_totals=totals)


def check_known_classes(found: Array, of_first_pass: list[Any]) -> None:
    if not set(found.tolist()) <= set(of_first_pass):
        raise ValueError(_CHANGED)


def _read_classes(
    reader: Any,
    classes: list[Any],
    by_class: Floats | None,
    features: Features,
    y: ArrayLike,
    weights: ArrayLike,
) -> Data:
    labels, checked = reader._check_labels(y, weights, features.rows)
    check_known_classes(labels.classes, classes)
    codes = core.encode_labels(labels.coding(classes))
    if by_class is not None:
        checked = by_class[codes] if checked is None else by_class[codes] * checked
    return Data(features, codes, checked, reader.fit_intercept)


def _answer(read: Callable[..., Data], digest: Digest, question: Any, *part: Any) -> _Answer:
    data = read(*part)
    if not (weight := data.total_weight()):
        return _Answer(data.features.rows, 0.0, -np.inf, np.empty(0))
    return _Answer(data.features.rows, *data.run(core.answer, weight, digest, question))


def _merge_answers(first: _Answer, second: _Answer) -> _Answer:
    with np.errstate(all="ignore"):  # A line search backs away from a point that overflows.
        return _Answer(
            first.rows + second.rows,
            first.sums + second.sums,
            np.maximum(first.largest, second.largest),
            core.merge_roots(first.root, second.root),
        )
