"""What a model stores of the distributions of its training columns and scores."""

from typing import Annotated, NotRequired, TypedDict

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.declared import FINITE, Constraint, check_value
from fastfit._common.types import Array, Floats
from fastfit._model.fitted import FittedModel
from fastfit._model.shares import ReferenceRow
from fastfit.terms.columns import LevelColumn
from fastfit.terms.offset_column import NO_EXPOSURE
from fastfit.terms.row_sample import OFFSETS, RowSample

_LEAST_ROWS = 5  # At or beyond each value that places an edge, so that none gives away a row.
_TAIL = 0.01
_MOST_LEVELS = 50  # The others share a bin.


class Distribution(TypedDict):
    """The last bin has the missing cells and the unseen levels."""

    name: str
    edges: NotRequired[Annotated[Floats, FINITE]]  # Levels have none.
    shares: Annotated[Floats, FINITE]
    missing: float
    means: Annotated[Floats, FINITE]  # Of its contribution to each output.


class Profile(TypedDict):
    rows: int
    columns: list[Distribution]
    scores: list[Distribution]
    offsets: NotRequired[Distribution]  # Of the model's offset column, or its exposure's logarithm.


def distributions(profile: Profile) -> list[Distribution]:
    offsets = [profile["offsets"]] if "offsets" in profile else []
    return [*profile["columns"], *offsets, *profile["scores"]]


def _is_whole(profile: Profile, sizes: dict[str, int]) -> bool:
    check_value(profile, "the profile", Profile)
    for part in distributions(profile):
        check_value(part, "a column's profile", Distribution)
        bins = part["edges"].size + 2 if "edges" in part else part["shares"].size
        if part["shares"].shape != (bins,) or part["means"].shape != (sizes["outputs"],):
            return False
    return profile["rows"] > 0 and len(profile["scores"]) == sizes["outputs"]


WHOLE_PROFILE = Constraint("have a share for each bin", _is_whole)  # type: ignore[arg-type]


def explained(model: FittedModel, sample: RowSample) -> tuple[Floats, Floats]:
    """Return rows × columns × outputs of contributions, and rows × outputs of scores."""
    spec, row = model.spec, ReferenceRow(model.spec)
    shares = row.shares_of(sample.as_read(spec), sample.rows)
    found = core.contributions(shares, sample.rows, len(spec.inputs), np.atleast_2d(model.coef))
    return found, found.sum(axis=1) + model.scores(row.features()[None]).ravel()


def profile_of(model: FittedModel, sample: RowSample) -> Profile:
    contributions, scores = explained(model, sample)
    means, columns = contributions.mean(axis=0), []
    for column, own in zip(model.spec.columns, means, strict=True):
        values = sample.values[column.name]
        if isinstance(column, LevelColumn):
            missing = float(np.mean(values == column.index.missing)) * (column.index.missing >= 0)
            shares = level_counts(values, column) / sample.rows
            columns.append(
                Distribution(name=column.name, shares=shares, missing=missing, means=own)
            )
        else:
            columns.append(_of_numbers(column.name, values, own))
    of_scores = [_of_numbers("(score)", own, means.sum(axis=0)) for own in scores.T]
    profile = Profile(rows=sample.rows, columns=columns, scores=of_scores)
    if model.offset_column and OFFSETS in sample.values:
        offsets, mean = offsets_of(sample)
        profile["offsets"] = _of_numbers(model.offset_column.name, offsets, np.array([mean]))
        profile["offsets"]["missing"] = 0.0
    return profile


def offsets_of(sample: RowSample) -> tuple[Floats, float]:
    """Return the offsets and their mean. Rows with no exposure get NaN, which has its own bin."""
    offsets = sample.values[OFFSETS]
    is_exposed = offsets > NO_EXPOSURE
    mean = offsets[is_exposed].mean() if is_exposed.any() else 0.0
    return np.where(is_exposed, offsets, np.nan), mean


def _of_numbers(name: str, values: Array, means: Floats) -> Distribution:
    ordered = np.sort(values[~np.isnan(values)]).astype(np.float64)
    edges = _edges(ordered)
    ends = [0, *ordered.searchsorted(edges, "right"), len(ordered), len(values)]
    shares = np.diff(ends) / len(values)
    return Distribution(
        name=name, edges=edges, shares=shares, missing=float(shares[-1]), means=means
    )


def _edges(ordered: Floats) -> Floats:
    """Return the outer quantiles and the deciles, each halfway between two distinct values.

    So no value that many rows share moves to another bin when its last digit is rounded.
    """
    count = len(ordered)
    if count < 4 * _LEAST_ROWS:
        return np.empty(0)
    tail = max(int(_TAIL * count), _LEAST_ROWS)
    inner = ordered[_LEAST_ROWS - 1 : count - _LEAST_ROWS + 1]
    distinct = inner[np.append(True, np.diff(inner) > 0)]
    gaps = np.diff(distinct) if len(distinct) > 1 else np.array([2e-6 * (abs(distinct[0]) or 1)])
    halfway = distinct[:-1] + np.diff(distinct) / 2
    cuts = np.concatenate([[distinct[0] - gaps[0] / 2], halfway, [distinct[-1] + gaps[-1] / 2]])
    low, high = distinct.searchsorted(ordered[[tail, count - 1 - tail]])
    deciles = distinct.searchsorted(ordered[np.arange(1, 10) * count // 10])
    places = np.concatenate(
        [[low, high + 1], deciles.clip(low, high), np.minimum(deciles[-1:] + 1, high + 1)]
    )
    places = np.arange(low, high + 2) if high - low < 10 else np.unique(places)
    return np.asarray(cuts[places])


def number_counts(values: Array, edges: Floats) -> Array:
    bins = np.where(np.isnan(values), len(edges) + 1, edges.searchsorted(values))
    return np.bincount(bins, minlength=len(edges) + 2)


def level_counts(codes: Array, column: LevelColumn) -> Array:
    size = min(column.size, _MOST_LEVELS + 1)
    return np.bincount(np.where(codes < 0, size, np.minimum(codes, size - 1)), minlength=size + 1)
