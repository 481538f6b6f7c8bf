"""Fits groups in the core where an estimator states its objective, and otherwise one by one."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._grouping import Grouping
from fastfit._many.status import Status
from fastfit._progress import Stage
from fastfit._signals import HeldWarnings
from fastfit._typing import Array, ArrayLike, Floats
from fastfit._validation.features import take_rows
from fastfit.exceptions import ConvergenceWarning, RankWarning, SeparationWarning
from fastfit.optimize._data import Data
from fastfit.optimize._driver import Objective, settings_to_run

_STATUS_OF_WARNINGS: dict[type[Warning], Status] = {
    SeparationWarning: Status.SEPARATED,
    ConvergenceWarning: Status.NOT_CONVERGED,
    RankWarning: Status.DEPENDENT_COLUMNS,
}


@dataclasses.dataclass
class Fits:
    coef: Floats  # Groups × outputs × features.
    intercept: Floats
    errors: Floats | None  # Of each group's coefficients, and then of its intercept.
    status: Array
    rows: Array
    first_message: str = ""  # Of a fit whose status does not say enough.


class GroupFitter:
    """The checked rows of all groups, with no class weights in them."""

    def __init__(
        self, estimator: Any, X: ArrayLike, y: ArrayLike, weights: ArrayLike, offset: ArrayLike
    ) -> None:
        self._estimator = estimator
        self._class_weight = getattr(estimator, "class_weight", None)
        reader, offsets = self._new_model(), () if offset is None else (offset,)
        self._classes: Array | None = None
        self.data: Data
        if hasattr(estimator, "class_weight"):
            reader.class_weight = None
            self.data, self._classes, family = reader._check_data(X, y, weights, *offsets)
            self._outputs = family.outputs
        else:
            data = reader._check_data(X, y, weights, *offsets)
            if data.target_count > 1:
                raise ValueError(f"fit_groups takes one target, but y has {data.target_count}.")
            self.data, self._outputs = data.target(0), 1
        self.blank_model()._check_loaded_parameters()
        self._objective: Objective | None = estimator._objective(
            self._outputs, self.data.features.cols
        )

    def blank_model(self) -> Any:
        model = self._new_model()
        model._set_blank_fit(self.data.features, self._classes)
        return model

    def fit(self, grouping: Grouping) -> Fits:
        groups = grouping.sorted_rows()
        rows = grouping.weighted_rows(groups, self.data.weights)
        data, classes_present = self._with_class_weights(grouping)
        known = self._known_failures(grouping, data, rows, classes_present)
        # A fit of fewer classes has another shape.
        has_all = classes_present is None or classes_present == len(np.asarray(self._classes))
        fits = self._fit_in_core(grouping, groups, data, rows, (known == Status.OK) & has_all)
        fits.status = np.where(known == Status.OK, fits.status, known)

        if len(left := np.flatnonzero(fits.status == Status.FAILED)):
            starts, ordered = groups.starts, groups.rows
            with Stage("fit_groups") as stage:
                for number, group in enumerate(left.tolist(), 1):
                    stage.update(f"group {number:,} of {len(left):,}")
                    self._fit_alone(
                        fits, grouping, group, ordered[starts[group] : starts[group + 1]]
                    )
        return fits

    def _new_model(self) -> Any:
        return type(self._estimator)(**self._estimator.get_params(deep=False))

    def _with_class_weights(self, grouping: Grouping) -> tuple[Data, Array | None]:
        """Return the rows as the core is to fit them, and how many classes each group has."""
        data, classes = self.data, self._classes
        if classes is None:
            return data, None
        cells = grouping.codes.astype(np.intp) * len(classes) + data.targets
        totals = np.bincount(cells, data.weights, grouping.size * len(classes))
        totals = totals.reshape(-1, len(classes))
        if self._class_weight is not None:
            if isinstance(self._class_weight, Mapping):
                shares = self._estimator._class_weights(classes, totals[0]) * np.ones_like(totals)
            else:
                means = totals.mean(axis=1, keepdims=True)
                shares = np.divide(means, totals, out=np.zeros(totals.shape), where=totals > 0)
            weights = shares.ravel()[cells] * (1 if data.weights is None else data.weights)
            data, totals = data._replace(weights=weights), totals * shares
        return data, np.count_nonzero(totals, axis=1)

    def _known_failures(
        self, grouping: Grouping, data: Data, rows: Array, classes_present: Array | None
    ) -> Array:
        status = np.full(grouping.size, Status.OK, np.uint8)
        if classes_present is not None:
            status[classes_present < 2] = Status.ONE_CLASS
        least = self.blank_model()._family().least_target
        if least > -math.inf and data.fit_intercept:
            above = (data.targets != least) & (True if data.weights is None else data.weights > 0)
            status[core.count_codes(grouping.codes[above], grouping.size) == 0] = Status.NO_MINIMUM
        status[rows == 0] = Status.NO_WEIGHT
        return status

    def _fit_in_core(
        self, grouping: Grouping, groups: core.Groups, data: Data, rows: Array, wanted: Array
    ) -> Fits:
        """Leave NaN and the status FAILED in the groups that the core does not fit."""
        shape = (grouping.size, self._outputs, data.features.cols)
        if self._objective is None:
            status = np.full(grouping.size, Status.FAILED, np.uint8)
            return Fits(np.full(shape, np.nan), np.full(shape[:2], np.nan), None, status, rows)
        family, penalty, settings, of_sum = self._objective
        settings = settings_to_run(settings, family, penalty)
        if family.is_quadratic:
            data = data.without_offset()
        ones: Floats = np.where(wanted, 1.0, np.nan)  # The core skips a group with a NaN penalty.
        totals: Floats = ones * (
            rows if data.weights is None else np.bincount(grouping.codes, data.weights)
        )
        if settings.solver == "normal":  # Its penalty is beside the sum.
            alphas = penalty.l2 * (ones if of_sum else totals)
            found = data.run(core.group_least_squares, groups, alphas, not penalty.l2)
        else:
            request, alphas = settings.request(penalty), 1 / totals if of_sum else ones
            found = data.run(core.fit_groups, groups, family, penalty.form(), request, alphas)
        coef, intercept, errors, status = found
        return Fits(
            coef.reshape(shape),
            intercept.reshape(shape[:2]),
            errors.reshape(grouping.size, -1) if errors.size else None,
            status,
            rows,
        )

    def _fit_alone(self, fits: Fits, grouping: Grouping, group: int, rows: Array) -> None:
        data, model, held = self.data, self._new_model(), HeldWarnings()
        X = data.features._replace(data=take_rows(data.features, rows), rows=len(rows))
        y = data.targets[rows] if self._classes is None else self._classes[data.targets[rows]]
        offsets = {} if data.offset is None else {"offset": data.offset[rows]}
        message = ""
        try:
            with held:
                model.fit(X, y, None if data.weights is None else data.weights[rows], **offsets)
        except ValueError as error:
            is_not_finite = isinstance(error.__context__, core.NonFiniteError)
            status, message = Status.NOT_FINITE if is_not_finite else Status.FAILED, str(error)
        else:
            self._store(fits, group, model)
            status = Status.OK
            if held.warnings:
                message, category = held.warnings[0]
                status = _STATUS_OF_WARNINGS.get(category, Status.WARNED)
        fits.status[group] = status
        if status in (Status.FAILED, Status.WARNED) and not fits.first_message:
            fits.first_message = f" In {grouping.list_keys([group])}: {message}"

    def _store(self, fits: Fits, group: int, model: Any) -> None:
        if self._classes is None or self._outputs == 1:
            fits.coef[group], fits.intercept[group] = model.coef_, model.intercept_
            return
        present = np.searchsorted(self._classes, model.classes_)
        fits.coef[group], fits.intercept[group] = 0, -math.inf
        fits.intercept[group, present] = 0
        scored = present[-len(model.intercept_) :]  # Of two classes, the first has a score of zero.
        fits.coef[group, scored], fits.intercept[group, scored] = model.coef_, model.intercept_
