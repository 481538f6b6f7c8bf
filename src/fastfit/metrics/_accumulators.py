"""Metrics over chunks: `update` with each, `merge` with another's, and ask for the `result`."""

from typing import Any, Self

import numpy as np

from fastfit._common.stored import Stored
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.arrays import counts_for_nothing, to_array
from fastfit.metrics._probability import sum_loss
from fastfit.metrics.confusion import Confusion, count_confusion, list_labels
from fastfit.metrics.error_totals import METRICS, ErrorTotals
from fastfit.metrics.row_order import checks_row_order
from fastfit.metrics.scored import class_count


class _Accumulator(Stored):
    _sums: tuple[Any, ...] | None = None  # A plain tuple, so that pickles name no private class.

    @checks_row_order
    def update(
        self, y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None
    ) -> Self:
        """Add a chunk, which may be empty. If it raises an error, the accumulator is unchanged.

        Parameters
        ----------
        y_true, y_pred : array-like
            The chunk's true values, and its predictions or probabilities.
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        self
        """
        if counts_for_nothing(sample_weight, y_true, y_pred):
            return self
        return self._add(self._measure(y_true, y_pred, sample_weight))

    def merge(self, other: Self) -> Self:
        """Add the chunks that another accumulator has seen.

        Parameters
        ----------
        other : accumulator
            It must be of the same class and have the same labels.

        Returns
        -------
        self
        """
        if type(other) is not type(self) or other._labels() != self._labels():
            raise ValueError(f"{self!r} cannot merge with {other!r}.")
        return self if other._sums is None else self._add(other._sums)

    def _add(self, sums: tuple[Any, ...]) -> Self:
        self._sums = tuple(sums if self._sums is None else self._join(self._sums, sums))
        return self

    def _total(self) -> tuple[Any, ...]:
        if self._sums is None:
            raise ValueError("There is no result before an update with rows of positive weight.")
        return self._sums

    def _labels(self) -> list[Any] | None:
        labels = vars(self).get("labels")
        return None if labels is None else list_labels(labels)

    def _measure(self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike) -> tuple[Any, ...]:
        raise NotImplementedError

    def _join(self, first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
        raise NotImplementedError


class RegressionAccumulator(_Accumulator):
    """The regression errors and R² of all chunks together.

    Examples
    --------
    >>> errors = RegressionAccumulator().update([1, 2], [1, 3]).update([4], [2])
    >>> errors.result()["mean_absolute_error"]
    1.0
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    def result(self, *, multioutput: ArrayLike = "uniform_average") -> dict[str, Any]:
        """Return the metrics in a dict, keyed by the names of their functions.

        Parameters
        ----------
        multioutput
            As in `mean_absolute_error`.

        Returns
        -------
        dict
        """
        totals = ErrorTotals(*self._total())
        return {name: totals.metric(name, multioutput) for name in METRICS}

    def _measure(self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike) -> ErrorTotals:
        return ErrorTotals.of(y_true, y_pred, weights)

    def _join(self, first: tuple[Any, ...], second: tuple[Any, ...]) -> ErrorTotals:
        return ErrorTotals(*first).merged(ErrorTotals(*second))


class LogLossAccumulator(_Accumulator):
    """The `log_loss` of all chunks together; `update` takes probabilities as ``y_pred``.

    Parameters
    ----------
    labels : array-like, optional
        All the classes, since a chunk may lack some. By default 0, 1, ….

    Examples
    --------
    >>> round(LogLossAccumulator().update([1], [0.5]).update([0], [0.5]).result(), 4)
    0.6931
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    labels: ArrayLike

    def __init__(self, *, labels: ArrayLike = None) -> None:
        self._store_parameters(locals())

    def result(self) -> float:
        """Return the weighted mean loss.

        Returns
        -------
        float
        """
        loss, weight = self._total()
        return float(loss / weight)

    def _measure(
        self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike
    ) -> tuple[float, float]:
        given = to_array(y_pred, "y_pred")
        numbers = np.arange(class_count(given))
        return sum_loss(y_true, given, weights, numbers if self.labels is None else self.labels)

    def _join(self, first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[float, float]:
        return first[0] + second[0], first[1] + second[1]


class ConfusionAccumulator(_Accumulator):
    """The `confusion_matrix` of all chunks together.

    Parameters
    ----------
    labels : array-like, optional
        The classes and their order; by default all that occur, sorted.

    Examples
    --------
    >>> counts = ConfusionAccumulator().update(["b"], ["b"]).update(["a"], ["b"])
    >>> counts.classes, counts.result().tolist()
    (['a', 'b'], [[0, 1], [0, 1]])
    """

    __module__ = "fastfit.metrics"  # Pickles name a class by its module.

    labels: ArrayLike

    def __init__(self, *, labels: ArrayLike = None) -> None:
        self._store_parameters(locals())

    @property
    def classes(self) -> list[Any]:
        """The labels of the matrix's rows and columns."""
        return self._labels() or list(self._total()[0])

    def result(self, *, normalize: str | None = None) -> Array:
        """Return the confusion matrix of all rows so far.

        Parameters
        ----------
        normalize
            As in `confusion_matrix`.

        Returns
        -------
        ndarray of shape (classes, classes)
        """
        return Confusion(*self._total()).restricted(self.labels).dense(normalize)

    def _measure(self, y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike) -> Confusion:
        return count_confusion(y_true, y_pred, weights)

    def _join(self, first: tuple[Any, ...], second: tuple[Any, ...]) -> Confusion:
        # Each cell stands for its rows, with their weight.
        a, b = Confusion(*first), Confusion(*second)
        labels = np.array(a.classes + b.classes, dtype=object)
        truth = labels[np.append(a.truth, b.truth + len(a.classes))]
        prediction = labels[np.append(a.prediction, b.prediction + len(a.classes))]
        return count_confusion(truth, prediction, np.append(a.weight, b.weight))
