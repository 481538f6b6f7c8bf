"""Rolling fits of a table that has levels or missing cells, each as its own encoder would see it.

One rolling pass over the features of all rows serves most windows, also those that lack a level.
A window that fills a cell or pools a level has features of its own, and is fitted as a group.
"""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.progress import Stage
from fastfit._common.types import Array, Floats
from fastfit._many.codings import Codings, Counts, slots_of_rows
from fastfit._many.fitter import GroupFitter
from fastfit._many.inputs import Inputs
from fastfit._many.own_fits import fit_own, in_shared_features
from fastfit._many.recoding import recoded
from fastfit._many.status import Status
from fastfit._many.windows import Windows
from fastfit._table.grouping import Grouping
from fastfit._table.spelling import commonest_first
from fastfit._validation.features import Features
from fastfit.linear_model import LinearRegression, Ridge
from fastfit.optimize.data import Data
from fastfit.optimize.families import SQUARED
from fastfit.terms.columns import NumberColumn
from fastfit.terms.origins import origins, shifted_columns
from fastfit.terms.spec import ModelSpec

# The rows of all the windows that are fitted one by one. They take some 0.2 µs each, so this is
# 20 seconds. Windows of up to `_SHORT_WINDOW` rows are fitted however many they are.
_MOST_ROWS, _SHORT_WINDOW = 100_000_000, 100
_BATCH_VALUES = 1 << 22  # Keeps the copies of a batch to some tens of megabytes.


class Problem(NamedTuple):
    """A call's checked arguments, but for X."""

    targets: Array
    weights: Array | None
    series: core.Groups | None
    longest: int
    alpha: float
    forgetting: float
    fit_intercept: bool


class Rolled(NamedTuple):
    """With an entry for each row of X. They are corrected in place."""

    coef: Floats
    intercept: Floats
    rank: Array  # -1 where there is no fit.
    varying: Array  # The features that are not constant.


def without_later_rows(inputs: Inputs, windows: Windows, first_rows: int) -> Inputs:
    """Choose shared features in which a later row changes no coefficient's meaning.

    The references are those of the first fit, and products are of the numbers as they are.
    """
    spec, common, first = inputs.spec, {}, {}
    for column in spec.categories:
        name, texts, codes = column.name, column.levels + column.rare, inputs.values[column.name]
        if spec.rules.drop_reference and name not in spec.rules.reference:
            counts = np.bincount(codes[:first_rows], minlength=len(texts))
            first[name] = int(commonest_first(texts, counts)[0])
        if column.rare:
            codes = codes[windows.rows]
            least = spec.rules.least_rows(np.maximum(windows.lengths, first_rows))
            is_common = (windows.count_alike(codes) >= least) & (codes >= len(column.levels))
            common[name] = codes[is_common]
    columns = [
        dataclasses.replace(c, origin=0.0) if isinstance(c, NumberColumn) else c
        for c in spec.columns
    ]
    inputs = inputs._replace(spec=ModelSpec(columns, spec.rules, spec.pairs))
    return inputs.with_levels(common, first)


def shared_features(inputs: Inputs, problem: Problem, before: Array) -> Features:
    """Fill a number with the mean of the window `before` its row, which is to predict it."""
    spec, means = inputs.spec, {}
    for name, gaps in inputs.filled.items():
        # A mean is the intercept of a fit without features.
        zeros, present = np.zeros((inputs.rows, 1)), (~gaps).astype(float)
        limit = np.float64(core.largest_rolling_value)  # The fits name the cell that is beyond it.
        known = np.where(gaps, 0.0, np.clip(inputs.values[name], -limit, limit))
        source = core.Source.of_rows(zeros, known, present, True, None)
        found = core.fit_rolling(source, problem.series, problem.longest, 1, 0.0, 1.0)[1]
        means[name] = np.append(found, np.nan)
    values = {c.name: inputs.feature(c, means.get(c.name), before) for c in spec.numbers}
    values |= {column.name: inputs.slots(column) for column in spec.categories}
    parts = [term.encode(values) for term, _ in spec.runs()]
    return Features(parts, inputs.rows, spec.size, spec.labels)


@dataclasses.dataclass
class OwnWindows:
    """Turns the fits of the shared features into each window's own."""

    inputs: Inputs  # In the order of the windows' places.
    problem: Problem
    windows: Windows
    rolled: Rolled

    def __post_init__(self) -> None:
        weights, rows = self.problem.weights, self.windows.rows
        self._weights = np.ones(len(rows)) if weights is None else weights[rows]
        self._lengths, self._has_fit = self.windows.lengths, self.rolled.rank[rows] >= 0
        self._spec, self._terms = self.inputs.spec, self.inputs.spec.terms
        # Each window's own number of features, and whether its rows leave any undetermined.
        self.sizes = np.full(len(rows), self.rolled.coef.shape[1])
        self.is_dependent = np.zeros(len(rows), bool)

    @property
    def weighted_rows(self) -> Array:
        return self.windows.count(self._weights > 0)

    def restate(self) -> Array:
        """Correct the windows that only lack levels, and return those to fit alone."""
        counts, causes = self._count_levels()
        causes |= self._causes_in_numbers()
        alone = np.any([np.zeros_like(self._has_fit), *causes.values()], axis=0)
        lacking = np.any([np.zeros_like(alone), *((c == 0).any(1) for c in counts.values())], 0)
        ends = np.flatnonzero(lacking & self._has_fit & ~alone)
        for some in _batches(ends, np.full(len(ends), 8 * self.rolled.coef.shape[1])):
            self._restate(some, {term: own[some] for term, own in counts.items()})

        if not self.problem.alpha:
            rank, varying = (own[self.windows.rows] for own in self.rolled[2:])
            self.is_dependent = self._has_fit & (rank < self.sizes)
            # Which solution has least norm depends on the reference, but for a constant column.
            is_crossed = any(term.categories and len(term.columns) > 1 for term in self._terms)
            causes["have linearly dependent columns. Give `alpha` above 0"] = (
                self.is_dependent & bool(counts) & ((rank < varying) | is_crossed)
            )
        return self._affordable(causes)

    def fit_alone(self, ends: Array, prediction: Floats) -> None:
        """Fit these windows as groups, and predict the row after each."""
        problem, lengths = self.problem, self._lengths[ends]
        estimator = Ridge(alpha=problem.alpha) if problem.alpha else LinearRegression()
        estimator.fit_intercept = problem.fit_intercept
        # A row without weight may hold NaN, which is not filled in.
        targets = np.nan_to_num(problem.targets[self.windows.rows])
        unfilled = self.inputs.gaps.keys() - self.inputs.filled.keys()
        finite = {name: np.nan_to_num(self.inputs.values[name]) for name in unfilled}
        inputs = self.inputs._replace(values=self.inputs.values | finite)
        costs = lengths * len(self._terms) + 8 * self.rolled.coef.shape[1]
        with Stage("fit_rolling") as stage:
            for some in _batches(ends, costs):
                stage.update(f"window {some[0] + 1:,} of {len(targets):,}")
                places, groups = self.windows.members(some, self._lengths[some])
                weights = self._weights[places] * problem.forgetting ** (some[groups] - places)
                unknown = Features([], len(places), 0, None)
                data = Data(unknown, targets[places], weights, problem.fit_intercept)
                grouping = Grouping(None, [some], groups)
                self._fit_groups(
                    GroupFitter(estimator, data), inputs.take(places), grouping, prediction
                )

    def _fit_groups(
        self, fitter: GroupFitter, inputs: Inputs, grouping: Grouping, prediction: Floats
    ) -> None:
        ends, rows = grouping.columns[0], self.windows.rows
        codings = Codings.of_groups(inputs, grouping.codes, grouping.size)
        own = fit_own(fitter, inputs, codings, grouping)
        shown = in_shared_features(own, codings)
        self.rolled.coef[rows[ends]] = shown.coef[:, 0]
        self.rolled.intercept[rows[ends]] = shown.intercept[:, 0]
        self.sizes[ends] = codings.sizes.sum(axis=1)
        self.is_dependent[ends] = np.isin(
            own.status, (Status.TOO_FEW_ROWS, Status.DEPENDENT_COLUMNS)
        )

        continues = np.append(self.windows.series_begins, len(rows))[ends + 1] <= ends
        if len(chosen := np.flatnonzero(continues).astype(np.int32)):
            parts = codings.encode(self.inputs.take(ends[chosen] + 1), chosen)
            means, _ = core.predict_each(parts, own.coef, own.intercept, chosen, SQUARED, None)
            prediction[rows[ends[chosen] + 1]] = means[:, 0]

    def _count_levels(self) -> tuple[Counts, dict[str, Array]]:
        """Return also, by a cause and its way out, the windows that need a fit of their own."""
        drops, counts, causes = self._spec.rules.drop_reference, {}, {}
        least = self._spec.rules.least_rows(self._lengths)[:, None]
        for term in self._terms:
            if term.numbers:
                continue
            slots, size = slots_of_rows(self.inputs, term)
            marks, name = slots[:, None] == np.arange(size), term.name
            own = counts[term] = self.windows.count(marks)
            if len(term.columns) == 1:
                is_pool = np.arange(size) == len(term.categories[0].levels)
                cause = f"pool levels of {name!r}. Leave out `min_frequency`"
                causes[cause] = ((own > 0) & ((own < least) | is_pool)).any(axis=1)
            if drops and not self._weights.all():
                weighted = self.windows.count(marks & (self._weights > 0)[:, None])
                cause = f"have a level of {name!r} only in rows without weight. Drop those rows"
                causes[cause] = ((own > 0) & (weighted == 0)).any(axis=1)
        if counts and drops and self.problem.alpha:
            causes["have reference levels under a ridge. Leave out `drop_reference`"] = (
                self._has_fit
            )
        return counts, causes

    def _causes_in_numbers(self) -> dict[str, Array]:
        inputs, causes = self.inputs, {}
        for name, gaps in inputs.gaps.items() if self._spec.rules.cleans else ():
            is_empty = self.windows.count(gaps) == self._lengths
            is_filled = name in inputs.filled and self.windows.count(gaps & (self._weights > 0)) > 0
            cause = (
                f"have missing cells in {name!r}. Fill those from earlier rows, or give their rows "
                "a weight of zero"
            )
            causes[cause] = is_empty | is_filled
        for term in self._terms:
            # Beside levels and with no ridge, an origin changes neither the fit nor its digits.
            if len(term.columns) > 1 and (self.problem.alpha or not term.categories):
                for name in shifted_columns(self._spec.rules, [c.name for c in term.numbers]):
                    values = inputs.values[name].astype(np.float64)
                    low, high = self.windows.least(values), -self.windows.least(-values)
                    cause = f"have {name!r} far from zero in a product. Subtract its first value"
                    causes[cause] = origins(low, high) != 0
        return causes

    def _restate(self, ends: Array, counts: Counts) -> None:
        """Of the solutions that fit a window alike, take the one that its own features give."""
        own = Codings.of_counts(self._spec, counts, self._lengths[ends], {})
        self.sizes[ends] = own.sizes.sum(axis=1)
        if self._spec.rules.drop_reference:
            rolled, rows, shared = self.rolled, self.windows.rows[ends], Codings.shared(self._spec)
            found = recoded(rolled.coef[rows, None], rolled.intercept[rows, None], shared, own)
            coef, intercept = recoded(*found, own, shared)
            rolled.coef[rows], rolled.intercept[rows] = coef[:, 0], intercept[:, 0]

    def _affordable(self, causes: dict[str, Array]) -> Array:
        lengths = self._lengths * self._has_fit
        ends = np.flatnonzero(np.any([lengths < 0, *causes.values()], axis=0) & self._has_fit)
        if lengths[ends].sum() > max(_MOST_ROWS, _SHORT_WINDOW * len(lengths)):
            cause = max(causes, key=lambda cause: lengths[causes[cause]].sum())
            raise ValueError(
                f"fit_rolling would have to fit windows of {lengths[ends].sum():,} rows in all one "
                f"by one, and the limit is {_MOST_ROWS:,}. "
                f"{np.count_nonzero(lengths[causes[cause]]):,} of them {cause}."
            )
        return ends


def _batches(ends: Array, costs: Array) -> Iterator[Array]:
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // _BATCH_VALUES)) + 1
    yield from filter(len, np.split(ends, cuts))
