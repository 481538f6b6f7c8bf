"""The terms of a fitted additive model, as users see them."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastfit._additive.effects import TermState
from fastfit._common.messages import list_some
from fastfit._common.text_table import ShownAsFrame, TextTable, distinct_names, first_rows
from fastfit._common.types import Array, Floats
from fastfit._model.fitted import FittedModel

_CONFIDENCE = 0.95


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class AdditiveTerm(ShownAsFrame):
    """One term of an additive model. `to_frame` has a row for each knot, level or cell.

    Attributes
    ----------
    name : str
        The column's name, a label such as ``weekday(day)``, or for a pair two of these joined by a
        colon.
    kind : {"curve", "levels", "line", "flag", "pair"}
    columns : list of str
        The name of each axis: one, or two for a pair.
    values : list of ndarray
        The knots or the levels of each axis. The effect is linear between knots.
    effect, stderr : ndarray
        What the term adds to the linear predictor at those values, and its standard error. A
        column's effect has a mean of zero over the training rows, and a pair's has a mean of zero
        along each axis. With more than two classes, there is a last axis for the class.
    shares : ndarray
        The fraction of the training rows at each level, or near each knot.
    importance : float
        The standard deviation of the effect over the training rows.
    edf : float
        The effective degrees of freedom, which are near 0 if regularization removed the term.
    sd : float or None
        For a categorical column, the estimated standard deviation of the levels' true effects.
    classes : list or None
        The classes along the last axis, if there is one.
    draws : int
        How many simulations `stderr` comes from, or 0 if it is exact.
    """

    __module__ = "fastfit"  # Pickles name a class by its module.

    name: str
    kind: str
    columns: list[str]
    values: list[Array]
    effect: Floats
    stderr: Floats
    shares: Floats
    importance: float
    edf: float
    sd: float | None
    classes: list[Any] | None
    draws: int

    @property
    def low(self) -> Floats:
        """The lower end of the effect's 95% confidence interval."""
        return self.effect - self._margin()

    @property
    def high(self) -> Floats:
        """The upper end of the effect's 95% confidence interval."""
        return self.effect + self._margin()

    def _margin(self) -> Floats:
        from scipy.special import stdtrit

        return np.asarray(stdtrit(self.draws or np.inf, (1 + _CONFIDENCE) / 2) * self.stderr)

    def _frame_columns(self) -> dict[str, Any]:
        axes = [*self.values, *[np.array(self.classes)] * (self.classes is not None)]
        places = np.indices(self.effect.shape).reshape(len(axes), -1)
        shares = self.shares[tuple(places[: self.shares.ndim])]
        figures = {"effect": self.effect, "stderr": self.stderr, "low": self.low}
        figures |= {"high": self.high, "share": shares}
        names = distinct_names([*figures, *self.columns, "class"])[len(figures) :]
        keys = {name: axis[own] for name, axis, own in zip(names, axes, places, strict=False)}
        return keys | {name: values.ravel() for name, values in figures.items()}

    def _table(self) -> TextTable:
        columns = self._frame_columns()
        shown, notes = first_rows(self.effect.size, "rows")
        rows = list(zip(*(values[shown].tolist() for values in columns.values()), strict=True))
        return TextTable(f"Term {self.name}, with 95% intervals", list(columns), rows, notes)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class AdditiveTerms(ShownAsFrame, Mapping[str, AdditiveTerm]):
    """The terms of an additive model by name, the most important first.

    It prints as a table, and `to_frame` has a row for each term.

    Attributes
    ----------
    intercept : float, or ndarray of shape (classes,)
        The constant that the terms' effects are added to.
    scale : str
        What that sum represents, such as the log-odds of a class.
    """

    __module__ = "fastfit"

    intercept: Any
    scale: str
    _terms: dict[str, AdditiveTerm]

    def __getitem__(self, name: Any) -> AdditiveTerm:
        if name in self._terms:
            return self._terms[name]
        # A pair's columns may be named in either order.
        for term in self._terms.values():
            if name in (":".join(term.columns[::-1]), (*term.columns,), (*term.columns[::-1],)):
                return term
        raise KeyError(f"There is no term {name!r}. The terms are {list_some(list(self))}.")

    def __iter__(self) -> Iterator[str]:
        return iter(self._terms)

    def __len__(self) -> int:
        return len(self._terms)

    def _frame_columns(self) -> dict[str, Any]:
        terms = self._terms.values()
        columns: dict[str, Any] = {"term": list(self), "kind": [own.kind for own in terms]}
        for name in ("importance", "edf", "sd"):
            columns[name] = np.array([getattr(own, name) for own in terms], np.float64)
        return columns

    def _table(self) -> TextTable:
        return terms_table(self, *first_rows(len(self), "terms"))


def shown_terms(
    model: FittedModel, states: Sequence[TermState], intercept: Floats
) -> AdditiveTerms:
    sign, classes = model.facing_positive()[2], None
    scale = "log of the mean" if model.link == "log" else "prediction"
    if model.classes is not None:
        classes = model.classes.tolist() if model.outputs > 1 else None
        scale = "score of each class" if classes else f"log-odds of {model.positive_class}"
    names = distinct_names([":".join(own["columns"]) for own in states])
    terms = (_term(*pair, sign, classes) for pair in zip(names, states, strict=True))
    by_name = {own.name: own for own in sorted(terms, key=lambda own: -own.importance)}
    return AdditiveTerms(intercept if classes else sign * float(intercept[0]), scale, by_name)


def terms_table(terms: AdditiveTerms, shown: slice, notes: list[str]) -> TextTable:
    rows = [
        [
            t.name,
            t.kind,
            f"{t.importance:#.3g}",
            f"{t.edf:.1f}",
            "" if t.sd is None else f"{t.sd:#.4g}",
        ]
        for t in list(terms.values())[shown]
    ]
    title = f"Terms of the {terms.scale}"
    return TextTable(title, ["term", "kind", "importance", "edf", "sd"], rows, notes)


def _term(name: str, state: TermState, sign: float, classes: list[Any] | None) -> AdditiveTerm:
    effect, shares = sign * state["effect"], state["shares"]
    rows = effect.reshape(len(effect), -1)
    largest = abs(rows).max() or 1.0  # Its square may overflow.
    moved = (rows - (rows @ shares.ravel())[:, None]) / largest
    both = [np.moveaxis(own, 0, -1) if classes else own[0] for own in (effect, state["stderr"])]
    return AdditiveTerm(
        name,
        state["kind"],
        state["columns"],
        state["values"],
        both[0],
        both[1],
        shares,
        float(largest * np.sqrt(abs(np.mean(moved**2 @ shares.ravel())))),
        state["edf"],
        state["sd"],
        classes,
        state["draws"],
    )
