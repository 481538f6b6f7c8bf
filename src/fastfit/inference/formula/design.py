"""A formula and its data, as the features and the response of a fit."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._table.frame import frame_names
from fastfit._table.spelling import spell
from fastfit._validation.features import Features
from fastfit._validation.saved_index import saved_indexes_of_frame
from fastfit.inference.formula.factors import Meaning, Reader
from fastfit.inference.formula.syntax import Factor, Terms, parse, pointing
from fastfit.inference.formula.table import CompleteRows, as_data, selected
from fastfit.terms.column_warnings import warn_of_numbers_as_text
from fastfit.terms.computed import Computed, Expression
from fastfit.terms.functions import Function
from fastfit.terms.learning import fit_features
from fastfit.terms.offset_column import OffsetColumn
from fastfit.terms.rules import Member, Rules
from fastfit.terms.term import Term

# Stands in for the terms of a formula that has none, as a fit needs a feature.
NO_TERM = "(intercept only)"
_Member = str | Function


class Request:
    """What a formula asks of a table's columns. No cell has been read.

    `roles` has the columns that other arguments name, by argument.
    """

    def __init__(
        self,
        text: str,
        columns: Sequence[str],
        indexes: Iterable[str],
        roles: Mapping[str, Sequence[str]],
        scope: Mapping[str, Any] | None,
    ) -> None:
        known = dict.fromkeys(columns)
        for role, name in ((role, name) for role, names in roles.items() for name in names):
            if not isinstance(name, str):
                raise TypeError(f"{role} must name columns of data; got {type(name).__name__}.")
            if name not in known:
                raise ValueError(f"{role} names {name!r}, but the data has no such column.")
        taken = {*indexes, *itertools.chain(*roles.values())}
        self.formula = own = parse(text, [name for name in columns if name not in taken])
        reader = Reader(text, known, scope)
        self.response = reader.response(own.response)
        listed = (own.terms, own.absorbed, own.endogenous, own.instruments)
        factors = dict.fromkeys(f for terms in listed for term in terms for f in term)
        self.meanings = {factor: reader.meaning(factor) for factor in factors}
        self.absorbed = {factor for term in own.absorbed for factor in term}
        self.offset = self._offset(roles)
        self.terms = [term for term in own.terms if self.meanings[term[0]].role == "term"]
        if (own.response,) in [*self.terms, *own.endogenous, *own.instruments]:
            raise pointing(text, own.response.text, "The response cannot also be a term.")
        used = [m.columns for m in [*self.response, *self.meanings.values()]]
        self.columns = [*dict.fromkeys(itertools.chain(*used, *roles.values()))]
        others = (names for role, names in roles.items() if role != "clusters")
        self.cluster_ids = set(self.columns).difference(*used, *others)  # They have no other use.
        self.categories = self._categories(scope is not None)

    def _offset(self, roles: Mapping[str, Sequence[str]]) -> OffsetColumn | None:
        found = [
            OffsetColumn(name, kind) for kind in ("exposure", "offset") for name in roles[kind]
        ]
        for factor, meaning in self.meanings.items():
            if meaning.role != "term":
                found.append(OffsetColumn(str(meaning.source), meaning.role))
                if any(factor in term and len(term) > 1 for term in self.formula.terms):
                    raise pointing(self.formula.text, "offset", "An offset has no interactions.")
        if len(found) > 1:
            raise ValueError("A model takes one exposure or offset. Combine them in one column.")
        return found[0] if found else None

    def _categories(self, evaluates: bool) -> set[str]:
        """Return the columns that are forced to be categorical. Copy any also used as numeric."""
        as_levels = {
            f for f, meaning in self.meanings.items() if meaning.is_category or f in self.absorbed
        }
        others = {meaning.source for f, meaning in self.meanings.items() if f not in as_levels}
        for factor in as_levels:
            meaning = self.meanings[factor]
            if meaning.functions or (
                factor in self.absorbed and not (factor.is_name or meaning.is_category)
            ):
                problem = f"Absorbed effects are columns, or pairs such as a^b; got {factor.text}."
                raise pointing(self.formula.text, factor.text.partition("(")[0], problem)
            if isinstance(meaning.source, str) and meaning.source in others and not factor.is_name:
                if not evaluates:
                    problem = (
                        f"{meaning.source!r} is both numeric and categorical. Copy the column."
                    )
                    raise pointing(self.formula.text, meaning.source, problem)
                self.meanings[factor] = meaning._replace(
                    source=Expression(factor.text, "x", {"x": meaning.source})
                )
        return {_label(self.meanings[factor]) for factor in as_levels}


def _label(meaning: Meaning) -> str:
    return meaning.source if isinstance(meaning.source, str) else meaning.source.label


def _expressions(meanings: Iterable[Meaning]) -> list[Expression]:
    sources = (own.source for own in meanings)
    return [*{own.label: own for own in sources if isinstance(own, Expression)}.values()]


class Design:
    def __init__(self, request: Request, data: ArrayLike) -> None:
        self.request, self.formula, meanings = request, request.formula, request.meanings
        self._expressions = _expressions([*request.response, *meanings.values()])
        if not self.formula.endogenous and not request.terms:
            self._expressions.append(Expression(NO_TERM, "0.0", {}))
        self.rows = CompleteRows(data, request.columns, self._expressions)
        for own in [*request.response, *meanings.values()]:
            if any(function.name == "log" for function in own.functions):
                values = self.rows.numbers(name := _label(own), f"log({own.source})")
                self.rows.refuse_any(values <= 0, values, f"log({name}) needs positive values")
        terms = (*request.terms, *self.formula.endogenous, *self.formula.instruments)
        listed = {factor for term in terms for factor in term}
        as_given = {meanings[f].source for f in listed if not meanings[f].is_category}
        for name in (f.text for f in request.absorbed if f.is_name and f.text in as_given):
            if not self.rows.has_levels(name):
                problem = (
                    f"{name!r} is absorbed as a categorical column, but is numeric in a term. "
                )
                problem += f"Copy the column, or write C({name}) there."
                raise pointing(self.formula.text, name, problem)
        self.has_intercept = self.formula.has_intercept or bool(self.formula.absorbed)
        self.absorbed = [
            ":".join(_label(meanings[f]) for f in own) for own in self.formula.absorbed
        ]

    @classmethod
    def of(
        cls, text: str, data: Any, roles: Mapping[str, Sequence[str]], scope: Mapping[str, Any]
    ) -> "Design":
        names = frame_names(data := as_data(data))
        return cls(Request(text, names, saved_indexes_of_frame(data, names), roles, scope), data)

    @property
    def response_name(self) -> str:
        return _label(self.request.response[0])

    def response(self, k: int = 0) -> Floats:
        meaning = self.request.response[k]
        values = self.rows.numbers(_label(meaning), "The response")
        return np.log(values) if meaning.functions else values

    def features(self, terms: Terms, with_absorbed: bool = True) -> Features:
        """Learn and encode these terms, and any absorbed ones."""
        listed = [*terms, *self.formula.absorbed * with_absorbed]
        if terms:
            products = self.products(sorted(listed, key=len))
        else:
            products = [(NO_TERM,), *self.products(listed)]
        members = dict.fromkeys(itertools.chain(*products))
        functions = [own for own in members if isinstance(own, Function)]
        names = [*dict.fromkeys(own if isinstance(own, str) else own.column for own in members)]
        parsed = {own.column for own in functions if own.name == "date_part"}
        categories = self.request.categories
        text = [
            n for n in names if n in categories or (self.rows.has_levels(n) and n not in parsed)
        ]
        shown = {_label(self.request.meanings[factor]) for term in terms for factor in term}
        places: dict[_Member, Member] = {own: k for k, own in enumerate(functions)}
        numbered = [tuple(places.get(own, str(own)) for own in product) for product in products]
        meanings = self.request.meanings.values()
        computed = [own for own in self._expressions if self.rows.made[own.label][0] in names]
        rules = Rules(
            drop_reference=True,
            has_intercept=self.has_intercept,
            text=text,
            functions=functions,
            main_terms=[own[0] for own in numbered if len(own) == 1],
            interactions=[own for own in numbered if len(own) > 1],
            reference={
                _label(m): spell(m.reference)
                for m in meanings
                if m.reference is not None and _label(m) in text
            },
            level_orders={n: self.rows.declared_levels(n) for n in text if n in shown},
            computed=Computed(computed) if computed else None,
            parameters={"text": text},
        )
        features = fit_features(selected(self.rows.frame, names), rules)
        for column in features.spec.categories:
            if column.name not in categories:
                warn_of_numbers_as_text(column.name, column.levels)
            if column.size < 2 and column.name in shown:
                problem = f"{column.name!r} has only the level {column.levels[0]!r} in these rows."
                raise pointing(self.formula.text, column.name, problem)
        return features

    def with_offsets(self, features: Features) -> Features:
        if (column := self.request.offset) is None:
            return features
        values = self.rows.numbers(column.name, f"The {column.kind}")
        if column.kind == "exposure":
            self.rows.refuse_any(values < 0, values, "The exposure must not be negative")
        return column.carried_by(features, values)

    def products(self, terms: Terms) -> list[tuple[_Member, ...]]:
        """Return each product of columns and functions once."""
        found: dict[frozenset[_Member], tuple[_Member, ...]] = {}
        for term in terms:
            for product in itertools.product(*map(self._members, term)):
                found.setdefault(frozenset(product), tuple(dict.fromkeys(product)))
        return list(found.values())

    def are_among(self, features: Features, terms: Terms) -> Array:
        """Tell for each part of the features whether it comes from one of these terms."""
        labels = {frozenset(getattr(m, "label", m) for m in p) for p in self.products(terms)}
        return np.array([_labels_of(term) in labels for term, _ in features.spec.runs()], bool)

    def _members(self, factor: Factor) -> Sequence[_Member]:
        meaning = self.request.meanings[factor]
        return meaning.functions or self.rows.made.get(_label(meaning), [_label(meaning)])


def _labels_of(term: Term) -> frozenset[str]:
    return frozenset(column.label for column in term.columns if column.label)
