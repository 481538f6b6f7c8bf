"""Fits to data that is read again for each pass."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from fastfit._common.signals import in_part
from fastfit._parts.estimator import AnyEstimator, check_fits_in_parts
from fastfit._parts.passes import Parts
from fastfit._parts.reader import PartReader
from fastfit._validation.arrays import counts_for_nothing, has_no_weight
from fastfit._validation.features import Features
from fastfit._validation.frames import has_empty_column
from fastfit._validation.later_parts import own_labels
from fastfit._validation.row_order import check_row_order


def fit_stream(
    estimator: AnyEstimator, batches: Callable[[], Iterable[tuple[Any, ...]]]
) -> AnyEstimator:
    """Fit an estimator out of core, holding one batch in memory at a time.

    The result is that of ``fit`` on all the batches together.

    Parameters
    ----------
    estimator : a fastfit estimator
        It is fitted in place. `LinearRegression`, `Ridge`, `Lasso` and `ElasticNet` take one pass
        over the data. `LogisticRegression`, `HuberRegressor` and the generalized linear models take
        one pass per iteration, whatever their ``solver``. The additive models take several. Text or
        categorical columns take one more pass, to find their levels.
    batches : callable
        Returns a fresh iterator of ``(X, y)``, ``(X, y, weight)`` or ``(X, y, weight, offset)``,
        with the same rows each time. The weight may be None. If the estimator has an
        `exposure` or `offset` column, each X must contain it.

    Returns
    -------
    estimator
        The same estimator, fitted.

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

    check_fits_in_parts(estimator)
    reader = PartReader(estimator)
    stream = _Stream(batches, reader)
    stream.find_levels()
    estimator.__fastfit_fit_parts__(Parts(stream.reduce, reader))
    return estimator


class _Batch(NamedTuple):
    X: Any
    y: Any
    weights: Any
    offset: Any
    name: str


class _Stream:
    def __init__(
        self, batches: Callable[[], Iterable[tuple[Any, ...]]], reader: PartReader
    ) -> None:
        self._batches, self._reader = batches, reader
        # The first pass is begun here, since an iterator that works only once is enough for some.
        self._begun: Iterator[_Batch] | None = _with_rows(batches())
        self._ahead = list(itertools.islice(self._begun, 1))
        self._has_tallied = False

    def find_levels(self) -> None:
        """Give the reader any spec, in a pass of its own if the first batch calls for one."""
        if not self._ahead:
            return
        if isinstance(self._ahead[0].X, Features):  # The command encodes its own batches.
            self._reader.spec = self._ahead[0].X.spec
        elif (labels := self._labels_to_encode(self._ahead[0])) is not None:
            self._has_tallied = True
            self._reader.learn_levels(labels, self._run_pass)

    def reduce(self, function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        def of_batch(X: Any, y: Any, weights: Any, offset: Any) -> Any:
            if has_no_weight(weights):
                return None
            return function(self._reader.features(X, y, offset), y, weights)

        return self._run_pass(of_batch, merge)

    def _labels_to_encode(self, first: _Batch) -> list[Any] | None:
        with in_part(first.name):
            X = self._reader.feature_columns(first.X)
            # Readers give a column with no values any type, though later batches may hold text.
            may_hide_text = has_empty_column(X) and not has_no_weight(first.weights)
            return own_labels(X) if self._reader.needs_levels(X) or may_hide_text else None

    def _run_pass(self, function: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        total, name = None, ""
        for *part, name in self._next_pass():
            with in_part(name):
                if (result := function(*part)) is not None:
                    total = result if total is None else merge(total, result)
        if not name and self._has_tallied:
            raise ValueError(
                "batches gave no rows the second time. Finding the levels of categorical columns "
                "takes an extra pass, so batches must return a fresh iterator each time. If the "
                "data can be read only once, use partial_fit."
            )
        return total

    def _next_pass(self) -> Iterator[_Batch]:
        begun, self._begun = self._begun, None
        if self._ahead:
            yield self._ahead.pop()
        yield from begun or _with_rows(self._batches())


def _with_rows(batches: Iterable[tuple[Any, ...]]) -> Iterator[_Batch]:
    for number, batch in enumerate(batches):
        with in_part(name := f"batch {number}"):
            if not isinstance(batch, tuple | list) or len(batch) not in (2, 3, 4):
                raise TypeError(
                    "A batch must be (X, y) or (X, y, weight), or (X, y, weight, offset)."
                )
            X, y, weights, offset = (*batch, None, None)[:4]
            check_row_order(X=X, y=y, weight=weights, offset=offset)
        if not counts_for_nothing(None, y if isinstance(X, Features) else X, y):
            yield _Batch(X, y, weights, offset, name)
