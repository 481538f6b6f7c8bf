"""From a spec's columns and rules to its terms, in the order of their features."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fastfit._common.types import Array
from fastfit.terms.columns import Column, LevelColumn, NumberColumn
from fastfit.terms.functions import Derived, DerivedLevels, Levels, Plain, Variable
from fastfit.terms.rules import Member, Names, Rules
from fastfit.terms.term import CellTerm, LevelTerm, NumberRun, NumberTerm, PairTerm, Term

_MOST_CELLS = 20_000_000  # Of one interaction, whose list of them then takes 240 MB.


class Layout:
    """`cells` has the levels that the fit saw together, for each of `Rules.crossed_levels`."""

    def __init__(
        self, columns: Sequence[Column | NumberRun], rules: Rules, cells: Mapping[Names, Array]
    ) -> None:
        self._columns, self._rules, self._cells = columns, rules, cells
        self._by_name = {own.name: own for own in columns if not isinstance(own, NumberRun)}
        self._of_column: dict[str, list[int]] = {}
        for k, function in enumerate(rules.functions):
            self._of_column.setdefault(function.column, []).append(k)
        self._made = [
            function.variables(column)
            for function in rules.functions
            if isinstance(column := self._by_name[function.column], NumberColumn)
        ]

    def terms(self) -> list[Term | NumberRun]:
        """Return those of each column, and then those of each interaction."""
        if self._rules.main_terms is not None:
            return [*self._listed(self._rules.main_terms)]
        mains: list[Variable | NumberRun] = []
        for own in self._columns:
            has_functions = not isinstance(own, NumberRun) and own.name in self._of_column
            mains += self._variables_of(own.name) if has_functions else [own]  # type: ignore[union-attr]
        # Without an intercept, all the levels of the first category take its place.
        levels = [] if self._rules.has_intercept else [v for v in mains if isinstance(v, Levels)]
        whole = sorted(levels, key=lambda own: isinstance(own, Derived))[:1]
        terms: list[Term | NumberRun] = [
            own
            if isinstance(own, NumberRun)
            else (isinstance(own, Derived) and own.own_term())
            or self._term([own], [own] * (own not in whole))
            for own in mains
        ]
        return [*terms, *self._interactions()]

    def _variables_of(self, name: str) -> list[Variable]:
        own = [k for k in self._of_column[name] if self._rules.functions[k].has_own_term]
        is_replaced = any(self._rules.functions[k].replaces_column for k in own)
        return [self._by_name[name]] * (not is_replaced) + [v for k in own for v in self._made[k]]

    def _meant_by(self, member: Member) -> list[Variable]:
        if isinstance(member, int):
            return self._made[member]
        functions = self._rules.functions
        own = [k for k, f in enumerate(functions) if f.column == member and f.replaces_column]
        if not own or Plain(member) in functions:
            return [self._by_name[member]]
        return [variable for k in own for variable in self._made[k]]

    def _interactions(self) -> Iterator[Term]:
        products: dict[tuple[int, ...], tuple[Variable, ...]] = {}
        for members in self._rules.interactions:
            meant = list(map(self._meant_by, members))
            for own, other in itertools.combinations(meant, 2):
                if own == other and (len(own) > 1 or not _is_one_number(own[0])):
                    raise ValueError(f"interactions must not pair {own[0].label!r} with itself.")
            for product in itertools.product(*meant):
                products.setdefault(_identity(product), product)
        for product in products.values():
            # As in R, a reference level is dropped only where the term without its column is there.
            are_spanned = [
                len(product) == 2 or _identity(product[:j] + product[j + 1 :]) in products
                for j in range(len(product))
            ]
            yield from self._product(product, are_spanned)

    def _listed(self, main_terms: Sequence[Member]) -> Iterator[Term]:
        """Code a formula's terms by R's rule: against a reference if the rest is in the model."""
        spanned: set[tuple[int, ...]] = {()} if self._rules.has_intercept else set()
        for members in [*((own,) for own in main_terms), *self._rules.interactions]:
            meant = (self._made[m] if isinstance(m, int) else [self._by_name[m]] for m in members)
            for product in itertools.product(*meant):
                rests = (product[:j] + product[j + 1 :] for j in range(len(product)))
                are_spanned = [_identity(rest) in spanned for rest in rests]
                numbers = [own for own in product if not isinstance(own, Levels)]
                levels = [own for own in product if isinstance(own, Levels)]
                if len(product) > 1:
                    yield from self._product(product, are_spanned, _identity(numbers) in spanned)
                else:
                    own = isinstance(product[0], Derived) and product[0].own_term()
                    yield own or self._term([*product], [*product] * are_spanned[0])
                for count in range(len(levels) + 1):
                    fewer = itertools.combinations(levels, count)
                    spanned.update(_identity([*numbers, *some]) for some in fewer)

    def _product(
        self, product: Sequence[Variable], are_spanned: list[bool], has_total: bool = False
    ) -> Iterator[Term]:
        """`has_total` says that the model has the sum of all the cells already."""
        spanned = list(itertools.compress(product, are_spanned))
        choices: list[list[list[Variable]]] = [
            v.in_products() if isinstance(v, Derived) else [[v]] for v in product
        ]
        for chosen in itertools.product(*choices):
            term = self._term(list(itertools.chain(*chosen)), spanned, has_total)
            term.has_origins = all(are_spanned)  # Otherwise they would change the model.
            yield term

    def _term(
        self, variables: list[Variable], spanned: list[Variable], has_total: bool = False
    ) -> Term:
        levels = [own for own in variables if isinstance(own, Levels)]
        drops = [self._rules.drop_reference and own in spanned for own in levels]
        if len(levels) < 2:
            return (
                LevelTerm(*variables, drops_reference=drops[0])
                if levels
                else NumberTerm(*variables)
            )
        is_pair = len(variables) == 2 and all(isinstance(own, LevelColumn) for own in levels)
        return (PairTerm if is_pair else CellTerm)(
            *variables,
            cells=self._grid(levels),
            drops=drops,
            drops_first=has_total and not any(drops),
        )

    def _grid(self, levels: list[Levels]) -> Array:
        """Return the cells that columns of levels had, with every level of the functions."""
        read = [j for j, own in enumerate(levels) if isinstance(own, LevelColumn)]
        seen = self._cells.get(tuple(levels[j].name for j in read))
        if seen is not None and len(read) == len(levels):
            return seen
        others = [j for j in range(len(levels)) if seen is None or j not in read]
        shape = [1 if seen is None else len(seen), *(levels[j].size for j in others)]
        if math.prod(shape) > _MOST_CELLS:
            raise ValueError(
                f"The interaction {':'.join(own.label for own in levels)!r} would have "
                f"{math.prod(shape):,} features, but the limit is {_MOST_CELLS:,}."
            )
        rows, *positions = np.indices(shape, np.int32).reshape(len(shape), -1)
        cells = np.empty((len(rows), len(levels)), np.int32)
        cells[:, others] = np.transpose(positions)
        if seen is not None:
            cells[:, read] = seen[rows]
        return np.asarray(cells[np.lexsort(cells.T[::-1])])


def _identity(product: Sequence[Variable]) -> tuple[int, ...]:
    return tuple(sorted(map(id, product)))


def _is_one_number(variable: Variable) -> bool:
    if isinstance(variable, LevelColumn | DerivedLevels):
        return False
    return not (isinstance(variable, Derived) and variable.own_term())
