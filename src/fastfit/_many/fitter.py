"""Fits groups in the core where an estimator states its objective, and otherwise one by one."""

import dataclasses
import functools
import math

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.progress import Stage
from fastfit._common.signals import HeldWarnings
from fastfit._common.types import Array, Floats
from fastfit._many.own_features import OwnFeatures
from fastfit._many.status import Status
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit._table.grouping import Grouping
from fastfit.exceptions import ConvergenceWarning, RankWarning, SeparationWarning
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.for_groups import (
    blank_fit,
    class_weights,
    for_own_features,
    objective_of,
    penalty_options,
)
from fastfit.optimize.by_feature import ByFeature, by_feature, check_two_classes
from fastfit.optimize.data import Data
from fastfit.optimize.driver import Objective, settings_to_run
from fastfit.optimize.penalty import Penalty

_STATUS_OF_WARNINGS: dict[type[Warning], Status] = {
    SeparationWarning: Status.SEPARATED,
    ConvergenceWarning: Status.NOT_CONVERGED,
    RankWarning: Status.DEPENDENT_COLUMNS,
}


@dataclasses.dataclass
class Fits:
    coef: Floats  # Groups × outputs × features.
    intercept: Floats
    stderr: Floats | None  # Each group's standard errors: the coefficients', then the intercept's.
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

    @functools.cached_property
    def shared_penalty(self) -> ByFeature:
        """The penalty's values for the features of all rows. A wrong name fails the whole call."""
        options, features = penalty_options(self.estimator), self.data.features
        check_two_classes(options, features.spec, self.outputs)
        return by_feature(options, features)

    @property
    def gives_stderr(self) -> bool:
        found = self._objective
        return found is not None and found.settings.solver == "normal" and not found.penalty.l2

    def fit(
        self,
        grouping: Grouping,
        own: OwnFeatures | None = None,
        skipped: Array | None = None,
        with_stderr: bool = True,
    ) -> Fits:
        """Fit any `own` features in place of the data's. The groups marked as `skipped` fail."""
        _ = self.shared_penalty
        own = own or OwnFeatures.all_of(self.data.features, grouping.size)
        skipped = np.zeros(grouping.size, bool) if skipped is None else skipped
        groups = grouping.sorted_rows()
        rows = grouping.weighted_rows(groups, self.data.weights)
        data, classes_present = self._with_class_weights(grouping)
        known = self._known_failures(grouping, data, rows, classes_present)
        known[skipped] = Status.FAILED
        # A fit of fewer classes has another shape.
        has_all = classes_present is None or classes_present == len(np.asarray(self.classes))
        wanted = (known == Status.OK) & has_all
        data = data._replace(features=own.padded)
        fits = self._fit_in_core(grouping, groups, data, own, rows, wanted, with_stderr)
        fits.status = np.where(known == Status.OK, fits.status, known)

        if len(left := np.flatnonzero((fits.status == Status.FAILED) & ~skipped)):
            starts, ordered = groups.starts, groups.rows
            with Stage("fit_groups") as stage:
                for number, group in enumerate(left.tolist(), 1):
                    stage.update(f"group {number:,} of {len(left):,}")
                    members = ordered[starts[group] : starts[group + 1]]
                    self._fit_alone(fits, grouping, own, group, members)
        return fits

    @functools.cached_property
    def _objective(self) -> Objective | None:
        found = objective_of(self.estimator, self.outputs, self.data.features.cols)
        spec = self.data.features.spec
        return found and found._replace(
            settings=settings_to_run(found.settings, found.family, found.penalty, spec)
        )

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
        family = fitted_model(self.blank_model()).family
        ends = (family.least_target, family.most_target) if data.fit_intercept else ()
        for end in filter(math.isfinite, ends):
            inside = (data.targets != end) & (True if data.weights is None else data.weights > 0)
            status[core.count_codes(grouping.codes[inside], grouping.size) == 0] = Status.NO_MINIMUM
        status[rows == 0] = Status.NO_WEIGHT
        return status

    def _fit_in_core(
        self,
        grouping: Grouping,
        groups: core.Groups,
        data: Data,
        own: OwnFeatures,
        rows: Array,
        wanted: Array,
        with_stderr: bool,
    ) -> Fits:
        """Leave NaN and the status FAILED in the groups that the core does not fit."""
        shape = (grouping.size, self.outputs, data.features.cols)
        if self._objective is None or not wanted.any():
            return Fits.of_none(shape, rows)
        family, penalty, settings, of_sum = self._objective
        if family.is_quadratic:
            data = data.without_offset()
        ones: Floats = np.where(wanted, 1.0, np.nan)  # The core skips a group with a NaN penalty.
        totals: Floats = ones * (
            rows if data.weights is None else np.bincount(grouping.codes, data.weights)
        )
        shapes = groups, own.starts, own.sizes
        if settings.solver == "normal":  # Its penalty is added to the summed loss.
            alphas = penalty.l2 * (ones if of_sum else totals)
            found = data.run(
                core.group_least_squares, *shapes, alphas, with_stderr and self.gives_stderr
            )
        else:
            forms = self._forms(penalty, family, own)
            request = settings.request(penalty, data.features)
            alphas = 1 / totals if of_sum else ones
            found = data.run(core.fit_groups, *shapes, family, forms, request, alphas)
        coef, intercept, errors, status = found
        stderr = errors.reshape(grouping.size, -1) if errors.size else None
        return Fits(coef.reshape(shape), intercept.reshape(shape[:2]), stderr, status, rows)

    def _forms(
        self, penalty: Penalty, family: core.Family, own: OwnFeatures
    ) -> list[core.PenaltyForm]:
        """Return a penalty for each group, or one for all if they have the same values."""
        if own.penalties is None:
            return [penalty.form_of(self.shared_penalty, family)]
        *arrays, labels, blocks = self.shared_penalty
        is_even = not (len(labels) or blocks) and all((a == a[:1]).all() for a in arrays)
        each = (
            [np.arange(own.padded.cols)] if is_even else map(own.positions, range(len(own.sizes)))
        )
        found = (own.penalty_of(group, used) for group, used in enumerate(each))
        return [penalty.form_of(values or ByFeature(), family) for values in found]

    def _fit_alone(
        self, fits: Fits, grouping: Grouping, own: OwnFeatures, group: int, rows: Array
    ) -> None:
        data, held = self.data, HeldWarnings()
        X, used = own.take(group, rows), own.positions(group)
        model = for_own_features(self.estimator, own.penalty_of(group, used))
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
            self._store(fits, group, used, fitted_model(model))
            status = Status.OK
            if held.warnings and (len(used) or held.warnings[0][1] is not RankWarning):
                message, category = held.warnings[0]
                status = _STATUS_OF_WARNINGS.get(category, Status.WARNED)
        fits.status[group] = status
        if status in (Status.FAILED, Status.WARNED) and not fits.first_message:
            fits.first_message = f" In {grouping.list_keys([group])}: {message}"

    def _store(self, fits: Fits, group: int, used: Array, model: FittedModel) -> None:
        scored = np.zeros(1, int)
        if self.classes is not None and self.outputs > 1:
            present = np.searchsorted(self.classes, np.asarray(model.classes))
            fits.intercept[group] = -math.inf
            fits.intercept[group, present] = 0
            scored = present[-len(model.intercept) :]  # Of two classes, the first scores zero.
        fits.coef[group], fits.intercept[group, scored] = 0, model.intercept
        fits.coef[group, scored[:, None], used] = np.atleast_2d(model.coef)[:, : len(used)]
