"""What a fitted model computes, in a form that knows of no estimator and no engine."""

import dataclasses
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fastfit._common.types import Array, Floats
from fastfit._model.fitted import fitted_model
from fastfit._store.table_model import check_has_probabilities, with_table
from fastfit._table.spelling import MISSING, LevelIndex
from fastfit._validation.labels import listed_classes
from fastfit.terms.columns import Column, NumberColumn
from fastfit.terms.offset_column import LOG_LINKED, offset_column
from fastfit.terms.spec import ModelSpec

Link: TypeAlias = Literal["identity", "log", "logit", "softmax"]

# By the name of the model's family.
_LINKS: dict[str, Link] = {
    "squared": "identity",
    **dict.fromkeys(LOG_LINKED, "log"),
    "logistic": "logit",
    "multinomial": "softmax",
}


class Number(NamedTuple):
    name: str
    kind: str  # "number"; or "date" or "duration", which are read as days.
    fill: float | None = None  # None where the model refuses a missing value.
    doubts_point: bool = False  # In its texts, the point of 1.234 may mark thousands.

    @property
    def may_be_boolean(self) -> bool:
        """Only such columns read the texts true and false, which keeps the others' SQL short."""
        return self.kind == "number" and self.fill is not None and 0 <= self.fill <= 1


class Category(NamedTuple):
    """Its levels have the positions from 1 to `size`."""

    name: str
    finder: LevelIndex
    size: int
    unseen: int  # The position of an unseen level: that of the rare ones, or else 0.
    is_tidied: bool
    missing_texts: Collection[str]


class Term(NamedTuple):
    """The product of some numbers and of a weight, which up to two categories choose.

    A row's key is 0 with no category, its position with one, and with two the first position times
    `stride` plus the second. A key that is not in `keys` has the weight zero.
    """

    numbers: list[Number]
    origins: list[float]  # What is first subtracted from each number.
    categories: list[Category]
    keys: Array
    features: slice  # The model's coefficients, one for each key.

    @property
    def stride(self) -> int:
        return self.categories[1].size + 1


class Offset(NamedTuple):
    """A column that is added to the score with this sign. An exposure multiplies the mean."""

    column: Number
    is_exposure: bool
    sign: float


@dataclasses.dataclass(frozen=True)
class Formula:
    """Each output's score is its intercept plus the terms. The link makes means of the scores."""

    columns: list[Number | Category]
    terms: list[Term]
    coef: Floats  # (outputs, features). For two classes, the positive one's log-odds.
    intercepts: Floats
    link: Link
    labels: list[Any]  # Each output's class, or its target's position.
    has_encoder: bool
    offset: Offset | None

    @property
    def input_names(self) -> list[str]:
        columns = [*self.columns, self.offset.column] if self.offset else self.columns
        return list(dict.fromkeys(column.name for column in columns))

    @property
    def quantity(self) -> str:
        return "probability" if self.link in ("logit", "softmax") else "prediction"

    @property
    def output_names(self) -> list[str]:
        if len(self.labels) == 1:
            return [self.quantity]
        return [f"{self.quantity}_{label}" for label in self.labels]

    def by_output(self, values: list[Any]) -> Any:
        return values[0] if len(values) == 1 else dict(zip(self.labels, values, strict=True))

    def texts(self) -> Iterator[tuple[str, str]]:
        """Give each of the user's texts, with the name of its column."""
        yield from ((name, name) for name in self.input_names)
        for column in self.columns:
            if isinstance(column, Category):
                yield from ((column.name, text) for text in column.finder.levels if text)


def formula_of(model: Any) -> Formula:
    model = with_table(model)
    check_has_probabilities(model, "The export of a classifier")
    family = model._family().name
    if family not in _LINKS:
        raise ValueError(f"A model of the family {family!r} cannot be exported.")
    link = _LINKS[family]
    coef = np.atleast_2d(np.asarray(model.coef_, np.float64))
    intercepts = np.broadcast_to(np.asarray(model.intercept_, np.float64), len(coef))
    if not (np.isfinite(coef).all() and np.isfinite(intercepts).all()):
        raise ValueError("coef_ and intercept_ must hold finite numbers.")
    sign = -1.0 if link == "logit" and model._positive_position() == 0 else 1.0
    coef, intercepts = sign * coef, sign * intercepts
    stored, offset = offset_column(model), None
    if stored is not None:
        offset = Offset(Number(stored.name, "number"), stored.kind == "exposure", sign)
    labels = listed_classes(model.classes_) if link == "softmax" else list(range(len(coef)))

    spec = fitted_model(model).spec
    if spec.size != coef.shape[1]:
        raise ValueError(f"coef_ has {coef.shape[1]} features, but the columns make {spec.size}.")
    columns = list(map(_column, spec.columns))
    terms = list(_terms(spec, columns))
    formula = Formula(columns, terms, coef, intercepts, link, labels, spec.is_encoded, offset)
    for name, text in formula.texts():
        if text.encode(errors="replace").decode() != text:
            raise ValueError(f"Cannot export column {name!r}: {text!r:.60} is not valid Unicode.")
    return formula


def _column(column: Column) -> Number | Category:
    if isinstance(column, NumberColumn):
        mark = column.decimal or ("." if column.symbol in (None, "%") else None)
        return Number(column.name, column.kind, column.fill, doubts_point=mark != ".")
    missing, unseen = MISSING * column.takes_texts_as_missing, column.size * column.new_is_rare
    return Category(column.name, column.index, column.size, unseen, column.is_tidied, missing)


def _terms(spec: ModelSpec, columns: list[Number | Category]) -> Iterator[Term]:
    by_name: dict[str, Any] = {column.name: column for column in columns}
    for term, run in spec.runs():
        numbers = [by_name[column.name] for column in term.numbers]
        categories = [by_name[column.name] for column in term.categories]
        keys = np.zeros(term.size, np.int64)
        for category, levels in zip(categories, term.feature_levels.T, strict=True):
            keys = keys * (category.size + 1) + levels + 1
        yield Term(numbers, term.origins, categories, keys, run)
