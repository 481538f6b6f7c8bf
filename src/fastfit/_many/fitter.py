"""Fits groups in the core where an estimator states its objective, and otherwise one by one."""

import dataclasses
import math

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.progress import Stage
from fastfit._common.signals import HeldWarnings
from fastfit._common.types import Array, Floats
from fastfit._many.status import Status
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._table.grouping import Grouping
from fastfit._validation.features import Features, take_rows
from fastfit.exceptions import ConvergenceWarning, RankWarning, SeparationWarning
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.for_groups import blank_fit, class_weights, objective_of, with_parameters
from fastfit.optimize.data import Data
from fastfit.optimize.driver import settings_to_run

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

    @classmethod
    def of_none(cls, shape: tuple[int, int, int], rows: Array) -> "Fits":
        status = np.full(len(rows), Status.FAILED, np.uint8)
        return cls(np.full(shape, np.nan), np.full(shape[:2], np.nan), None, status, rows)


@dataclasses.dataclass(frozen=True)
class GroupFitter:
    estimator: LinearModel
    data: Data  # The checked rows of all groups, with no class weights in them.
    classes: Array | None = None
    outputs: int = 1

    def blank_model(self) -> LinearModel:
        return blank_fit(self.estimator, self.data.features, self.classes)

    def of_rows(self, features: Features, rows: Array | slice) -> "GroupFitter":
        """Return the fitter of some rows, which have these features."""
        data = self.data
        weights, offset = (own if own is None else own[rows] for own in (data.weights, data.offset))
        data = Data(features, data.targets[rows], weights, data.fit_intercept, offset)
        return dataclasses.replace(self, data=data)

    def fit(self, grouping: Grouping) -> Fits:
        groups = grouping.sorted_rows()
        rows = grouping.weighted_rows(groups, self.data.weights)
        data, classes_present = self._with_class_weights(grouping)
        known = self._known_failures(grouping, data, rows, classes_present)
        # A fit of fewer classes has another shape.
        has_all = classes_present is None or classes_present == len(np.asarray(self.classes))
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

    def _with_class_weights(self, grouping: Grouping) -> tuple[Data, Array | None]:
        """Return the rows as the core is to fit them, and how many classes each group has."""
        data, classes = self.data, self.classes
        if classes is None:
            return data, None
        cells = grouping.codes.astype(np.intp) * len(classes) + data.targets
        totals: Array = np.bincount(cells, data.weights, grouping.size * len(classes))
        totals = totals.reshape(-1, len(classes))
        if (shares := class_weights(self.estimator, classes, totals)) is not None:
            weights = shares.ravel()[cells] * (1 if data.weights is None else data.weights)
            data, totals = data._replace(weights=weights), totals * shares
        return data, np.count_nonzero(totals, axis=1)

    def _known_failures(
        self, grouping: Grouping, data: Data, rows: Array, classes_present: Array | None
    ) -> Array:
        status = np.full(grouping.size, Status.OK, np.uint8)
        if classes_present is not None:
            status[classes_present < 2] = Status.ONE_CLASS
        least = fitted_model(self.blank_model()).family.least_target
        if least > -math.inf and data.fit_intercept:
            above = (data.targets != least) & (True if data.weights is None else data.weights > 0)
            status[core.count_codes(grouping.codes[above], grouping.size) == 0] = Status.NO_MINIMUM
        status[rows == 0] = Status.NO_WEIGHT
        return status

    def _fit_in_core(
        self, grouping: Grouping, groups: core.Groups, data: Data, rows: Array, wanted: Array
    ) -> Fits:
        """Leave NaN and the status FAILED in the groups that the core does not fit."""
        shape = (grouping.size, self.outputs, data.features.cols)
        objective = objective_of(self.estimator, *shape[1:])
        if objective is None or not wanted.any():
            return Fits.of_none(shape, rows)
        family, penalty, settings, of_sum = objective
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
            request, alphas = (
                settings.request(penalty, data.features),
                1 / totals if of_sum else ones,
            )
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
        data, model, held = self.data, with_parameters(self.estimator), HeldWarnings()
        X = data.features._replace(data=take_rows(data.features, rows), rows=len(rows))
        y = data.targets[rows] if self.classes is None else self.classes[data.targets[rows]]
        X = X if data.offset is None else X._replace(offset=data.offset[rows])
        message = ""
        try:
            with held:
                model.fit(X, y, None if data.weights is None else data.weights[rows])
        except ValueError as error:
            is_not_finite = isinstance(error.__context__, core.NonFiniteError)
            status, message = Status.NOT_FINITE if is_not_finite else Status.FAILED, str(error)
        else:
            self._store(fits, group, fitted_model(model))
            status = Status.OK
            if held.warnings:
                message, category = held.warnings[0]
                status = _STATUS_OF_WARNINGS.get(category, Status.WARNED)
        fits.status[group] = status
        if status in (Status.FAILED, Status.WARNED) and not fits.first_message:
            fits.first_message = f" In {grouping.list_keys([group])}: {message}"

    def _store(self, fits: Fits, group: int, model: FittedModel) -> None:
        if self.classes is None or self.outputs == 1:
            fits.coef[group], fits.intercept[group] = model.coef, model.intercept
            return
        present = np.searchsorted(self.classes, np.asarray(model.classes))
        fits.coef[group], fits.intercept[group] = 0, -math.inf
        fits.intercept[group, present] = 0
        scored = present[-len(model.intercept) :]  # Of two classes, the first has a score of zero.
        fits.coef[group, scored], fits.intercept[group, scored] = model.coef, model.intercept
