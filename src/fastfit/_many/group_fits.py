"""The result of `fit_groups`."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.messages import list_some
from fastfit._common.signals import warn
from fastfit._common.text_table import ShownAsTable, TextTable, distinct_names, first_rows, to_frame
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._many.grouped_model import GroupedModel, OwnFits
from fastfit._many.inputs import Inputs
from fastfit._model.fitted import check_one_output, fitted_model, with_offset
from fastfit._table.cells import Cells
from fastfit._table.grouping import joined_keys, key_columns, key_headings, listed_keys
from fastfit._validation.features import Features
from fastfit._validation.finite import non_finite_error
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model.base import LinearModel

_MOST_SHOWN_FEATURES = 8
_CACHED = ("keys", "_grouped")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class GroupFits(ShownAsTable):
    """The result of `fit_groups`, with an entry for each key. `fastfit.save` takes it.

    Attributes
    ----------
    coef : ndarray of shape (groups, features), or (groups, classes, features) for more than two
        NaN for a group that could not be fitted. With two classes, the coefficients are for the
        second. A level that a group lacks or pools as rare gets the coefficient that the group's
        own fit would apply to it.
    intercept : ndarray of shape (groups,) or (groups, classes)
        It is −inf for a class that the group lacks.
    rows : ndarray of shape (groups,)
        The number of rows with positive weight.
    status : ndarray of str
        "ok", or the problem. "too few rows", "dependent columns", "separated", "not converged"
        and "warned" have the coefficients that a single fit gives. "one class", "no minimum",
        "no weight", "not finite" and "failed" have none.
    stderr, intercept_stderr : ndarray or None
        For least squares, the classical standard errors. They are NaN for a level that the group
        lacks, and for all coefficients of a group in which a missing value was imputed.
    group_names : list of str or None
        The columns that the keys came from, if they had names.
    """

    __module__ = "fastfit"  # Pickles name a class by its module.

    coef: Floats
    intercept: Floats
    rows: Array
    status: Array
    stderr: Floats | None
    intercept_stderr: Floats | None
    group_names: list[str] | None
    _columns: list[Array]
    _model: LinearModel  # Has what the groups share: the parameters, the encoder and any classes.
    _own: dict[str, Any] | None = None  # The state of `OwnFits`, if a table was encoded.

    @functools.cached_property
    def keys(self) -> Array:
        """The sorted keys, with any missing key last. With several columns, each is a tuple."""
        return joined_keys(self._columns)

    @property
    def feature_names(self) -> list[str] | None:
        """The feature names, if X was a frame. A level is named ``column=level``."""
        names = getattr(self._model, "feature_names_in_", None)
        return None if names is None else list(names)

    @property
    def classes(self) -> Array | None:
        """A classifier's sorted classes, over all groups."""
        return getattr(self._model, "classes_", None)

    def predict(self, X: ArrayLike, groups: ArrayLike, *, offset: ArrayLike = None) -> Array:
        """Predict each row by its own group's fit.

        Parameters
        ----------
        X : array-like, frame, list of dicts or sparse matrix
        groups : array-like or frame
            As in `fit_groups`. Named columns are matched to the fitted ones.
        offset : array-like of shape (n,), optional
            Added to the linear predictor, in place of any column of exposures or offsets.

        Returns
        -------
        ndarray of shape (n,)
            Means or classes. A row whose group was not seen or has no fit gets NaN, or None for a
            class, with a warning.
        """
        means = self._checked_means(X, groups, offset)
        if self.classes is None:
            return means[:, 0]
        predicted: Array = self.classes.take(self._grouped.shared.decide(means))
        if (has_none := np.isnan(means[:, 0])).any():
            predicted = predicted.astype(object)
            predicted[has_none] = None
        return predicted

    def predict_proba(self, X: ArrayLike, groups: ArrayLike, *, offset: ArrayLike = None) -> Floats:
        """Return a classifier's probabilities, with a column for each of `classes`.

        Parameters
        ----------
        X, groups, offset
            As in `predict`.

        Returns
        -------
        ndarray of shape (n, classes)
        """
        if not self._grouped.shared.has_probabilities:
            raise ValueError(f"A {type(self._model).__name__} has no probabilities; use predict.")
        return self._checked_means(X, groups, offset)

    def to_frame(self, backend: str = "pandas") -> Any:
        """Return a row for each group or, with more than two classes, for each class of each.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}

        Returns
        -------
        DataFrame or pyarrow.Table
            The keys, ``rows``, ``status``, ``intercept``, the coefficients by their features'
            names, and any standard errors as ``intercept_stderr`` and so on.
        """
        names, columns = self._named_columns(slice(None))
        if self.stderr is not None and self.intercept_stderr is not None:
            names += [f"{name}_stderr" for name in names[-1 - self.coef.shape[-1] :]]
            columns += [self.intercept_stderr, *self.stderr.T]
        return to_frame(dict(zip(distinct_names(names), columns, strict=True)), backend)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _CACHED}

    @functools.cached_property
    def _grouped(self) -> GroupedModel:
        shared, own = fitted_model(self._model), None
        if self._own is not None:
            own = OwnFits.restored(shared.spec, len(self.rows), self._own)
        return GroupedModel(shared, self.group_names, self._columns, self.coef, self.intercept, own)

    def _read(self, X: ArrayLike, offset: ArrayLike) -> tuple[Features, Cells | None]:
        """Return the rows' offsets in features, and the cells if each group encodes its own."""
        shared = self._grouped.shared
        if self._own is None or not shared.spec.reads(X):
            return shared.features(X, offset), None
        cells = shared.spec.cells(X, keeps_infinity=True)
        features = Features([], cells.rows, 0, None)
        if offset is not None:
            features = with_offset(features, offset, shared.family)
        elif column := shared.offset_column:
            features = column.carried_by(features, column.read(X))
        return features, cells

    def _checked_means(self, X: ArrayLike, groups: ArrayLike, offset: ArrayLike) -> Floats:
        check_row_order(X=X, groups=groups, offset=offset)
        model, spec = self._grouped, self._grouped.shared.spec
        features, cells = self._read(X, offset)
        offset = features.offset
        if offset is not None:
            check_one_output(model.shared.outputs)
        names, columns = key_columns(groups, features.rows)
        if names and self.group_names and set(names) >= set(self.group_names):
            columns = [columns[names.index(name)] for name in self.group_names]
        if len(columns) != len(self._columns):
            raise ValueError(
                f"groups has {len(columns)} column(s), but the keys have {len(self._columns)}."
            )
        chosen = model.index.find_keys(columns)
        try:
            if cells is None:
                means = model.means(features.data, chosen, offset)
            else:
                means = model.own_means(cells, chosen, offset)
        except core.NonFiniteError:
            shown = features if cells is None else Inputs.of(spec, cells).numbers()
            raise non_finite_error(X=shown, offset=offset) from None
        if cells is not None and cells.unseen:
            pooled = " or count as rare" * bool(spec.rules.min_frequency)
            warn(
                f"Levels not seen in fit get zeros{pooled}, in {list_some(list(cells.unseen))}. "
                "A group has seen only the levels of its own rows.",
                UserWarning,
            )
        if len(lacking := np.flatnonzero(np.isnan(means[:, 0]))):
            key = joined_keys([column.values[column.codes[lacking[:1]]] for column in columns])
            warn(
                f"{len(lacking):,} of {features.rows:,} rows get no prediction, as their group was "
                f"not seen or has no fit. The first is row {lacking[0]}, of "
                f"{listed_keys(key)[0]!r}.",
                UserWarning,
            )
        return means

    def _named_columns(self, groups: slice) -> tuple[list[str], list[Array]]:
        coef, intercept = self.coef[groups], self.intercept[groups]
        names = [*key_headings(self.group_names, len(self._columns)), "rows", "status"]
        columns = [column[groups] for column in (*self._columns, self.rows, self.status)]
        if self.classes is not None and coef.ndim == 3:
            names.append("class")
            columns = [column.repeat(len(self.classes)) for column in columns]
            columns.append(np.tile(self.classes, len(coef)))
        features: Sequence[str] = self.feature_names or [f"x{j}" for j in range(coef.shape[-1])]
        columns += [intercept.ravel(), *coef.reshape(-1, len(features)).T]
        return [*names, "intercept", *features], columns

    def _table(self, show_all: bool = False) -> TextTable:
        shown, notes = first_rows(len(self.rows), "groups", show_all)
        names, columns = self._named_columns(shown)
        if (hidden := self.coef.shape[-1] - _MOST_SHOWN_FEATURES) > 0 and not show_all:
            names, columns = names[:-hidden], columns[:-hidden]
            notes.append(f"... and {hidden:,} more features")
        title = f"{type(self._model).__name__} in {len(self.rows):,} groups"
        return TextTable(title, names, list(zip(*map(listed_keys, columns), strict=True)), notes)


def grouped_model(fits: GroupFits) -> GroupedModel:
    return fits._grouped


def groups_table(fits: GroupFits, show_all: bool) -> TextTable:
    return fits._table(show_all)


def shared_model(model: Any) -> Any:
    """Return the estimator that has a model's parameters, columns and classes."""
    return model._model if isinstance(model, GroupFits) else model


def with_shared_model(fits: GroupFits, model: LinearModel) -> GroupFits:
    return dataclasses.replace(fits, _model=model)
