"""A fitted model for each group of rows, which its keys find."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._common.types import Array, Design, Floats
from fastfit._many.codings import Codings
from fastfit._many.inputs import Inputs
from fastfit._many.key_index import KeyIndex
from fastfit._many.recoding import by_level
from fastfit._model.fitted import FittedModel
from fastfit._table.cells import Cells
from fastfit.terms.spec import ModelSpec

_LEARNT = ("fills", "origins", "ranks", "pairs")
OWN_FIELDS = ("coef", "intercept", *_LEARNT)


class OwnFits(NamedTuple):
    """The fits to each group's own features, as a level may mean another thing in each."""

    coef: Floats  # Groups × outputs × padded features.
    intercept: Floats
    codings: Codings

    @classmethod
    def restored(cls, spec: ModelSpec, size: int, state: dict[str, Any]) -> "OwnFits":
        coef, intercept, *learnt = (state[name] for name in OWN_FIELDS)
        return cls(coef, intercept, Codings(spec, size, *learnt))

    def state(self) -> dict[str, Any]:
        """Return what pickles and model files hold."""
        learnt = {name: getattr(self.codings, name) for name in _LEARNT}
        return {"coef": self.coef, "intercept": self.intercept} | learnt


class GroupTables(NamedTuple):
    """What an export looks up by a row's group, which is the first axis of each array."""

    intercept: Floats  # Groups × outputs.
    weights: list[Floats]  # For each piece of a term, as from `by_level`.
    fills: dict[str, Floats]
    origins: dict[str, Floats]


@dataclasses.dataclass(frozen=True, eq=False)
class GroupedModel:
    """A row's group is its position among the keys, or -1."""

    shared: FittedModel  # Has all but the coefficients.
    key_names: list[str] | None
    keys: list[Array]  # Each group's value in each of those columns.
    coef: Floats  # In the shared features, with NaN for a group that has no fit.
    intercept: Floats
    own: OwnFits | None  # If there are any, they score a table.

    @functools.cached_property
    def index(self) -> KeyIndex:
        # A `TableEncoder` reads a word in any case, and the command reads the keys as it does.
        return KeyIndex(self.keys, ignores_case=self.shared.spec.rules.cleans)

    @functools.cached_property
    def has_fit(self) -> Array:
        """The last entry is for the rows that are in no group."""
        return np.append(~np.isnan(self.coef.reshape(len(self.coef), -1)[:, 0]), False)

    def means(self, design: Design, groups: Array, offset: Array | None) -> Floats:
        """Return a column, or one for each class, from the shared features."""
        return self._means(design, self.coef, self.intercept, groups, offset)

    def own_means(self, cells: Cells, groups: Array, offset: Array | None) -> Floats:
        """Return `means` with each group's own encoding, and report missing values to `cells`."""
        assert self.own is not None
        groups = np.where(self.has_fit[groups], groups, np.int32(-1))
        parts = self.own.codings.encode(Inputs.of(self.shared.spec, cells), groups, cells)
        return self._means(parts, self.own.coef, self.own.intercept, groups, offset)

    def tables(self) -> GroupTables:
        spec, size = self.shared.spec, len(self.coef)
        coef, intercept, codings = self.own or (
            self.coef.reshape(size, -1, spec.size),
            self.intercept.reshape(size, -1),
            Codings.shared(spec),
        )
        fills = {
            c.name: np.nan_to_num(codings.fills.get(c.name, np.full(size, np.nan)), nan=c.fill)
            for c in spec.numbers
            if c.fill is not None
        }
        origins = {name: np.broadcast_to(own, size) for name, own in codings.origins.items()}
        return GroupTables(intercept, by_level(codings, coef), fills, origins)

    def _means(
        self, design: Design, coef: Floats, intercept: Floats, groups: Array, offset: Array | None
    ) -> Floats:
        family = self.shared.family
        means, finite = core.predict_each(design, coef, intercept, groups, family, offset)
        if not finite:
            raise core.NonFiniteError
        return means
