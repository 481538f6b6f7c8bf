"""A model as a table from which a row can be scored by hand."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.parameters import check_real
from fastfit._common.text_table import ShownAsFrame, TextTable
from fastfit._common.types import Floats
from fastfit._model.fitted import FittedModel, fitted_model
from fastfit.terms.columns import LevelColumn
from fastfit.terms.curves import Curve
from fastfit.terms.elementwise import Clip
from fastfit.terms.functions import Derived, DerivedLevels, GapFlag, Levels, Number
from fastfit.terms.term import LevelTerm, Term

_MOST_SHOWN = 200


class _Row(NamedTuple):
    term: str
    kind: str
    effect: float
    level: str | None = None
    knots: tuple[float, ...] = ()


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Scorecard(ShownAsFrame):
    """The result of `scorecard`, with an entry for the base and each level, bin, knot or slope.

    Attributes
    ----------
    term, kind, level : list of str
        The kind is "base", "level", "knot", "per unit" or "fill". `level` is None where the entry
        has no level.
    at, at_2 : ndarray
        A knot's position on its curve, and on the second curve of an interaction. For the kind
        "fill", `at` is the value that is imputed for a missing one.
    effect : ndarray
        What the entry adds to the linear predictor.
    points, relativity : ndarray or None
        The effect in points, for a logistic model, or as a multiplier of the mean, for a log link.
    note : str
        How the entries make a score.
    """

    __module__ = "fastfit"  # Pickles name a class by its module.

    term: list[str]
    kind: list[str]
    level: list[str | None]
    at: Floats
    at_2: Floats
    effect: Floats
    points: Floats | None
    relativity: Floats | None
    note: str

    def _frame_columns(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if own is not None and name != "note"}

    def _table(self) -> TextTable:
        columns = self._frame_columns()
        columns = {k: v for k, v in columns.items() if k[:2] != "at" or not np.isnan(v).all()}
        rows = list(zip(*(list(v[:_MOST_SHOWN]) for v in columns.values()), strict=True))
        shown = [["" if v is None or v != v else v for v in row] for row in rows]
        more = [f"... and {len(self.term) - len(rows):,} more rows"] * (len(rows) < len(self.term))
        return TextTable("Scorecard", list(columns), shown, [*more, self.note])


def scorecard(
    model: Any, *, base_score: float = 600, base_odds: float = 50, points_to_double: float = 20
) -> Scorecard:
    """Return a model as a table of points, relativities or effects.

    A row's score is the sum of the base, the entry for each of its levels, each slope times its
    column's value, and each curve's value. A curve is interpolated between its knots, and is flat
    beyond them. Relativities are multiplied instead of added.

    Parameters
    ----------
    model : a fitted fastfit estimator, of one target or two classes
    base_score, base_odds : float
        For a logistic model: a row with odds of `base_odds` to 1 against the positive class gets
        `base_score` points.
    points_to_double : float
        The points that double those odds. A negative number favours the positive class.

    Returns
    -------
    Scorecard

    Examples
    --------
    >>> import polars as pl
    >>> model = PoissonRegressor(alpha=0).fit(pl.DataFrame({"area": list("aab")}), [1, 3, 6])
    >>> scorecard(model).relativity.round(6).tolist()
    [2.0, 1.0, 3.0]
    """
    fitted = fitted_model(model)
    if fitted.outputs > 1:
        raise ValueError("A scorecard is for one target, or two classes.")
    base_score = check_real(base_score, "base_score", -math.inf, math.inf, "()")
    base_odds = check_real(base_odds, "base_odds", 0, math.inf, "()")
    if not check_real(points_to_double, "points_to_double", -math.inf, math.inf, "()"):
        raise ValueError("points_to_double must not be 0.")
    terms, kinds, effects, levels, knots = map(list, zip(*_rows(fitted), strict=True))
    effect = np.array(effects) + 0.0
    at, at_2 = np.array([(*positions, math.nan, math.nan)[:2] for positions in knots]).T
    points, relativity, note = None, None, "Add up a row's effects for its linear predictor."
    if fitted.link == "log":
        relativity, note = np.exp(effect), "Multiply a row's relativities for its mean."
    elif fitted.link == "logit" and (fitted.has_probabilities or fitted.classes is None):
        factor = points_to_double / math.log(2)
        points = 0.0 - factor * effect
        points[0] += base_score - factor * math.log(base_odds)
        against = "" if fitted.classes is None else f" against {fitted.positive_class}"
        note = f"Add up a row's points. {base_score:g} is odds of {base_odds:g} to 1{against}, "
        note += f"and {points_to_double:g} more doubles them."
    if offset := fitted.offset_column:
        note += f" That leaves out its {offset.kind}, {offset.name}."
    if any(column.kind in ("date", "duration") for column in fitted.spec.numbers):
        note += " Durations are in days, and dates in days since 1970."
    if fitted.spec.rules.array_columns:  # As an additive model has.
        note += " A knot far outside the data only continues its curve's slope."
    return Scorecard(terms, kinds, levels, at, at_2, effect, points, relativity, note)


def _rows(model: FittedModel) -> Iterator[_Row]:
    (coef,), (intercept,), _ = model.facing_positive()
    by_term: dict[str, list[_Row]] = {}  # A curve's odd and even knots are two terms of a pair.
    for term, run in model.spec.runs():
        own = list(_rows_of(term, coef[run]))
        if _is_curve(term):  # Its first knot may be far out, so its middle one counts as 0.
            middle = own[len(own) // 2].effect
            intercept, own = intercept + middle, [r._replace(effect=r.effect - middle) for r in own]
        for row in own:
            by_term.setdefault(row.term, []).append(row)
    yield _Row("(base)", "base", intercept)
    for rows in by_term.values():
        yield from sorted(rows, key=lambda r: (r.level or "", r.knots) if r.knots else ("", ()))
    for column in model.spec.numbers:
        if column.fill is not None:
            yield _Row(column.name, "fill", 0.0, None, (column.fill,))


def _is_curve(term: Term) -> bool:
    first, *others = term.columns
    return not others and isinstance(first, Derived) and isinstance(first.function, Curve)


def _rows_of(term: Term, coef: Floats) -> Iterator[_Row]:
    first: Any = term.columns[0]
    if _is_curve(term):
        heights = zip(first.function.knots, np.append(0.0, coef.cumsum()), strict=True)
        yield from (_Row(first.name, "knot", height, None, (knot,)) for knot, height in heights)
        return
    if any(own.suffix for own in term.numbers):
        raise ValueError(
            f"{term.label} is a polynomial, which a scorecard cannot hold. Use a curve or bins."
        )
    pairs = zip(term.numbers, term.origins, strict=True)
    shifted = {own.label: _formula(own, origin) for own, origin in pairs}
    shifted |= {
        own.label: own.name
        for own in term.categories
        if isinstance(own, DerivedLevels) and isinstance(own.source, Derived)
    }
    name = ":".join(shifted.get(own.label, own.label) for own in term.columns if own.label)
    has_slope = any(own.label and not isinstance(own, GapFlag) for own in term.numbers)
    flags = ["(missing)" for own in term.numbers if isinstance(own, GapFlag)]
    positions = term.feature_levels.tolist()
    if isinstance(term, LevelTerm) and term.drops_reference:
        positions, coef = [[0], *positions], np.append(0.0, coef)
    entries = list(map(_entries, term.categories))
    for own, effect in zip(positions, coef, strict=True):
        chosen = [listed[k] for listed, k in zip(entries, own, strict=True)]
        knots = tuple(entry for entry in chosen if not isinstance(entry, str))
        if len(knots) > 2:
            raise ValueError(f"{term.label} has three curves, and a scorecard holds at most two.")
        level = ":".join([*(entry for entry in chosen if isinstance(entry, str)), *flags]) or None
        yield _Row(
            name, "per unit" if has_slope else "knot" if knots else "level", effect, level, knots
        )


def _formula(number: Number, origin: float) -> str:
    """Return the expression for a numeric variable, with its clipping and its origin."""
    label = number.label
    if isinstance(number, Derived) and isinstance(clip := number.function, Clip):
        label = f"clip({number.name}, {clip.low!r}, {clip.high!r})"
    return f"({label} - {origin!r})" if origin else label


def _entries(levels: Levels) -> list[Any]:
    """Return the levels' names, or the positions of a curve's knots."""
    if isinstance(levels, LevelColumn):
        return levels.shown_levels()
    if isinstance(levels, DerivedLevels) and isinstance(levels.source, Derived):
        assert isinstance(levels.source.function, Curve)
        return [levels.source.function.knots[k] for k in levels.levels]
    return list(levels.levels.values())
