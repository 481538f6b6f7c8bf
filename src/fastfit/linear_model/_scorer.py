"""Scorers in scikit-learn's form, made to work on any fold."""

import copy
import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastfit._common.signals import warn
from fastfit._common.types import Array, ArrayLike
from fastfit._validation.features import Features, rows_as_given, take_rows


def check_scoring(scoring: Any) -> None:
    """Check the type alone, as looking a name up needs scikit-learn."""
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise TypeError(f"scoring must be a scorer's name, a callable or None; got {scoring!r}.")


class Scorer:
    """A `scoring` parameter, for rows with these weights and classes."""

    def __init__(self, scoring: Any, weights: Array | None, classes: Array | None = None) -> None:
        self._scorer = scoring if callable(scoring) else _named_scorer(scoring)
        if classes is not None:
            self._scorer = _with_classes(self._scorer, classes)
        self._weights, self._classes = weights, classes
        if weights is not None and _declines_weights(self._scorer):
            self._weights = weights = None
        self._takes_weights = _takes_weights(self._scorer)
        if weights is not None and not self._takes_weights and np.ptp(weights[weights > 0] * 1.0):
            warn(
                f"scoring={scoring!r} takes no sample_weight, so the scores count all rows of "
                "positive weight equally. The fits do use the weights.",
                UserWarning,
            )

    def scored_rows(self, rows: Array) -> Array:
        """Leave out the rows of zero weight, if the scorer cannot."""
        if self._weights is None or self._takes_weights:
            return rows
        return np.asarray(rows[self._weights[rows] > 0])

    def __call__(self, model: Any, X: ArrayLike, y: ArrayLike, rows: Array) -> float:
        """Score X and y, which hold these of the rows."""
        if self._weights is None or not self._takes_weights:
            return float(self._scorer(model, X, y))
        return float(self._scorer(model, X, y, sample_weight=self._weights[rows]))

    def errors(self, models: Iterable[Any], X: ArrayLike, y: Array, rows: Array) -> list[float]:
        """Return minus each model's score on these rows of X and y, which has classes as codes."""
        rows = self.scored_rows(rows)
        if isinstance(X, Features):  # One group's rows, which fit_groups has encoded.
            offset = None if X.offset is None else X.offset[rows]
            held_out = X._replace(data=take_rows(X, rows), rows=len(rows), offset=offset)
        else:
            held_out = rows_as_given(X, rows)
        targets = y[rows] if self._classes is None else self._classes[y[rows]]
        return [-self(model, held_out, targets, rows) for model in models]


def _named_scorer(name: str) -> Any:
    try:
        from sklearn.metrics import get_scorer, get_scorer_names
    except ImportError:
        raise ImportError(f"scoring={name!r} needs: pip install scikit-learn") from None
    if name not in get_scorer_names():
        raise ValueError(
            f"scoring must be one of sklearn.metrics.get_scorer_names(); got {name!r}."
        )
    return get_scorer(name)


def _parameters(scorer: Any) -> Mapping[str, inspect.Parameter]:
    """Return a scorer's parameters or, for one from `make_scorer`, those of its metric."""
    return inspect.signature(getattr(scorer, "_score_func", scorer)).parameters


def _declines_weights(scorer: Any) -> bool:
    """Tell whether it had ``set_score_request(sample_weight=False)``."""
    if not hasattr(scorer, "set_score_request"):
        return False
    return scorer.get_metadata_routing().score.requests.get("sample_weight") is False


def _takes_weights(scorer: Any) -> bool:
    parameters = _parameters(scorer)
    return "sample_weight" in parameters or any(
        parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()
    )


def _with_classes(scorer: Any, classes: Array) -> Any:
    """Tell a metric what it would otherwise guess from a fold's labels, unless the user has."""
    if not hasattr(scorer, "_score_func"):
        return scorer
    parameters, labels = _parameters(scorer), classes.tolist()
    known: dict[str, Any] = {}
    # Beside predicted classes, `labels` would change which ones an average is over.
    if "labels" in parameters and scorer._response_method != "predict":
        known["labels"] = classes
    if "pos_label" in parameters and len(labels) == 2:
        default = parameters["pos_label"].default
        known["pos_label"] = default if default in labels else labels[1]
    scorer = copy.copy(scorer)
    scorer._kwargs = known | scorer._kwargs
    return scorer
