"""Rolling fits of a table with levels or missing values, where each window has its own encoding.

One rolling pass over the features of all rows serves most windows, also those that lack a level or
impute a value. One that pools a level has features of its own, and is fitted as a group.
"""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.progress import Stage
from fastfit._common.types import Array, Floats
from fastfit._many.codings import Codings, counted_terms, slots_of_rows
from fastfit._many.fitter import GroupFitter
from fastfit._many.inputs import Inputs
from fastfit._many.own_fits import fit_own, in_shared_features
from fastfit._many.recoding import recoded
from fastfit._many.status import Status
from fastfit._many.window_fills import WindowFills
from fastfit._many.windows import Windows
from fastfit._table.grouping import Grouping
from fastfit._table.spelling import commonest_first
from fastfit._validation.features import Features
from fastfit.linear_model import LinearRegression, Ridge
from fastfit.optimize.data import Data
from fastfit.optimize.families import SQUARED
from fastfit.terms.columns import NumberColumn
from fastfit.terms.origins import origins, shifted_columns
from fastfit.terms.rules import Rules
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
    rank: Array  # -1 where there is no fit, or `core.unfitted_window`.
    varying: Array  # The features that are not constant.


def check_no_look_ahead(rules: Rules) -> None:
    """Refuse the terms whose shape all the rows would decide. A date's levels are only listed."""
    for function in rules.functions:
        if not function.is_learnt and function.name != "date_part":
            raise ValueError(
                f"{function.label} would be learnt from rows that come after a window. Give the "
                "positions of knots or edges, or for a polynomial use `interactions`."
            )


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


def suits_one_pass(inputs: Inputs, windows: Windows) -> bool:
    """Tell whether the rolling pass, which solves for all levels, beats fitting each window alone.

    The times are nanoseconds a window, as in solvers/many/group_least_squares.cpp.
    """
    spec, length = inputs.spec, float(windows.lengths.mean())
    own_size = sum(min(term.size, length) for term in spec.terms)
    alone = 10_000 + 50 * length * len(spec.terms) + 5 * own_size**2
    in_pass = 0.05 * spec.size**3
    if spec.rules.drop_reference and 16 * in_pass > alone:
        # A window that lacks a reference level has dependent columns, and needs 32 digits.
        lacking = sum(np.mean(inputs.values[c.name] != 0) ** length for c in spec.categories)
        in_pass *= 1 + 15 * min(float(lacking), 1)
    return (
        in_pass <= alone or not spec.categories or not _is_affordable(windows.lengths, inputs.rows)
    )


@dataclasses.dataclass
class OwnWindows:
    """Turns the fits of the shared features into each window's own."""

    inputs: Inputs  # In the order of the windows' places.
    problem: Problem
    windows: Windows
    fills: WindowFills
    rolled: Rolled

    def __post_init__(self) -> None:
        weights, rows = self.problem.weights, self.windows.rows
        self._weights = np.ones(len(rows)) if weights is None else weights[rows]
        self._lengths, self._has_fit = self.windows.lengths, self.rolled.rank[rows] != -1
        self._spec, self._terms = self.inputs.spec, self.inputs.spec.terms
        self._levels = {column.name: column.levels for column in self._spec.categories}
        self._slots = {t: slots_of_rows(self.inputs, t) for t in counted_terms(self._spec)}
        # Each window's own number of features, and whether its rows leave any undetermined.
        self.sizes = np.full(len(rows), self.rolled.coef.shape[1])
        self.is_dependent = np.zeros(len(rows), bool)

    @property
    def weighted_rows(self) -> Array:
        return self.windows.count(self._weights > 0)

    def restate(self, needs_sizes: bool) -> Array:
        """Correct the windows that only lack levels, and return those to fit alone."""
        lacking, causes = self._count_levels()
        empty = self._count_empty_numbers()
        causes |= self._causes_in_numbers()
        causes["have no value in any column"] = empty == len(self._spec.inputs)
        cause = "have missing values in a column that spans too many digits. Impute those first"
        causes[cause] = self.rolled.rank[self.windows.order] == core.unfitted_window
        if needs_sizes or not self.problem.alpha:
            ends = np.flatnonzero(lacking & self._has_fit & ~np.any(list(causes.values()), axis=0))
            for some in _batches(ends, np.full(len(ends), 8 * self.rolled.coef.shape[1])):
                self._restate(some)
            self.sizes -= empty

        if not self.problem.alpha:
            rank, varying = (own[self.windows.order] for own in self.rolled[2:])
            self.is_dependent = self._has_fit & (rank < self.sizes)
            # Which solution has least norm depends on the reference, but for a constant column.
            is_crossed = any(term.categories and len(term.columns) > 1 for term in self._terms)
            causes["have linearly dependent columns. Give `alpha` above 0"] = (
                self.is_dependent & bool(self._slots) & ((rank < varying) | is_crossed)
            )
        return self._affordable(causes)

    def fit_alone(self, ends: Array, prediction: Floats) -> None:
        """Fit these windows as groups, and predict the row after each."""
        if not len(ends):
            return
        problem, lengths = self.problem, self._lengths[ends]
        estimator = Ridge(alpha=problem.alpha) if problem.alpha else LinearRegression()
        estimator.fit_intercept = problem.fit_intercept
        # A row without weight may hold NaN, which is not filled in.
        targets = np.nan_to_num(problem.targets[self.windows.rows])
        unfilled = self.inputs.missing.keys() - self.inputs.filled.keys()
        finite = {name: np.nan_to_num(self.inputs.values[name]) for name in unfilled}
        inputs = self.inputs._replace(values=self.inputs.values | finite)
        costs = lengths * len(self._terms) + 8 * self.rolled.coef.shape[1]
        with Stage("fit_rolling") as stage:
            for some in _batches(ends, costs):
                stage.update(f"window {some[0] + 1:,} of {len(targets):,}")
                places, groups = self.windows.members(some, self._lengths[some])
                weights = self._weights[places] * problem.forgetting ** (some[groups] - places)
                unknown = Features([], len(places), self._spec.size, None)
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
        undetermined = Status.TOO_FEW_ROWS, Status.DEPENDENT_COLUMNS
        self.is_dependent[ends] = np.isin(own.status, undetermined)

        continues = np.append(self.windows.series_begins, len(rows))[ends + 1] <= ends
        if len(chosen := np.flatnonzero(continues).astype(np.int32)):
            parts = codings.encode(self.inputs.take(ends[chosen] + 1), chosen)
            means, _ = core.predict_each(parts, own.coef, own.intercept, chosen, SQUARED, None)
            prediction[rows[ends[chosen] + 1]] = means[:, 0]

    def _count_levels(self) -> tuple[Array, dict[str, Array]]:
        """Mark the windows that lack a slot, and those to fit alone by their cause and remedy."""
        rules, lengths, causes = self._spec.rules, self._lengths, {}
        drops, lacking = rules.drop_reference, np.zeros(len(lengths), bool)
        for term, (slots, size) in self._slots.items():
            pools = len(term.columns) == 1 and bool(rules.min_frequency)
            distinct, *fewest = core.window_levels(lengths, slots, size, pools)
            lacking |= distinct < size
            if pools:
                has_rare = self.windows.count(slots == len(self._levels[term.name])) > 0
                cause = f"pool levels of {term.name!r}. Leave out `min_frequency`"
                causes[cause] = has_rare | (fewest[0] < rules.least_rows(lengths))
            if drops and not self._weights.all():
                weighted = np.where(self._weights > 0, slots, -1)
                cause = f"have a level of {term.name!r} only in rows of weight 0. Drop those rows"
                causes[cause] = core.window_levels(lengths, weighted, size, False)[0] < distinct
        if self._slots and drops and self.problem.alpha:
            cause = "have reference levels with `alpha` above 0. Leave out `drop_reference`"
            causes[cause] = self._has_fit
        return lacking, causes

    def _count_empty_numbers(self) -> Array:
        """Count the columns that the rolling pass has left out of each window."""
        empty = np.zeros(len(self._lengths), np.int16)
        for column in self.fills.in_pass.values():
            empty += np.isnan(self.fills.means[column.name][:-1])
        return empty[self.windows.order]

    def _causes_in_numbers(self) -> dict[str, Array]:
        inputs, causes = self.inputs, {}
        in_pass = {column.name for column in self.fills.in_pass.values()}
        for name, missing in inputs.missing.items() if self._spec.rules.cleans else ():
            if name in in_pass:
                continue
            is_empty = self.windows.count(missing) == self._lengths
            is_filled = (
                name in inputs.filled and self.windows.count(missing & (self._weights > 0)) > 0
            )
            cause = (
                f"have missing values in {name!r}. Impute those from earlier rows, or give their "
                "rows a weight of zero"
            )
            causes[cause] = is_empty | is_filled
        for term in self._terms:
            # Beside levels and with no ridge, an origin changes neither the fit nor its digits.
            if len(term.columns) > 1 and (self.problem.alpha or not term.categories):
                for name in shifted_columns(self._spec.rules, [c.name for c in term.numbers]):
                    values = inputs.values[name].astype(np.float64)
                    low, high = self.windows.least(values), -self.windows.least(-values)
                    cause = f"have {name!r} far from 0 in an interaction. Subtract its first value"
                    causes[cause] = origins(low, high) != 0
        return causes

    def _restate(self, ends: Array) -> None:
        """Of the solutions that fit a window alike, take the one that its own features give."""
        counts = {
            term: core.window_counts(self._lengths, *slots, ends)
            for term, slots in self._slots.items()
        }
        own = Codings.of_counts(self._spec, counts, self._lengths[ends], {})
        self.sizes[ends] = own.sizes.sum(axis=1)
        if self._spec.rules.drop_reference:
            rolled, rows, shared = self.rolled, self.windows.rows[ends], Codings.shared(self._spec)
            found = recoded(rolled.coef[rows, None], rolled.intercept[rows, None], shared, own)
            coef, intercept = recoded(*found, own, shared)
            rolled.coef[rows], rolled.intercept[rows] = coef[:, 0], intercept[:, 0]

    def _affordable(self, causes: dict[str, Array]) -> Array:
        lengths = self._lengths * self._has_fit
        ends = np.flatnonzero(np.any(list(causes.values()), axis=0) & self._has_fit)
        if not _is_affordable(lengths[ends], len(lengths)):
            cause = max(causes, key=lambda cause: lengths[causes[cause]].sum())
            raise ValueError(
                f"fit_rolling would have to fit some windows one by one. They have "
                f"{lengths[ends].sum():,} rows in all, and the limit is {_MOST_ROWS:,}. "
                f"{np.count_nonzero(lengths[causes[cause]]):,} of them {cause}."
            )
        return ends


def _is_affordable(lengths: Array, rows: int) -> bool:
    return bool(lengths.sum(dtype=np.int64) <= max(_MOST_ROWS, _SHORT_WINDOW * rows))


def _batches(ends: Array, costs: Array) -> Iterator[Array]:
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // _BATCH_VALUES)) + 1
    yield from filter(len, np.split(ends, cuts))
