"""All that is known of formats 1 and 2, whose files and pickles are migrated as they load.

They differ from the present one in two ways. An encoder had what it learnt among its parameters.
And the results of `minimize` and `fit_path` held their features' names as the terms that made them,
whose classes a pickle names by modules that have gone.
"""

import sys
import types
from typing import Any

from fastfit._common.text_table import distinct_names


def migrated_encoder(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return an encoder's attributes in the present layout, where they are then checked."""
    if "columns_" not in attributes:
        return attributes
    own = dict(attributes)
    is_automatic, has_no_intercept = own.pop("_automatic", False), own.pop("_no_intercept", False)
    interactions = own.pop("_interactions", [])
    are_flags = is_automatic in (False, True) and has_no_intercept in (False, True)
    if not (are_flags and all(isinstance(pair, dict) for pair in interactions)):
        raise ValueError("encoder_ is damaged")
    own["_spec"] = {
        "columns": own.pop("columns_"),
        "cleans": not is_automatic,
        "has_intercept": not has_no_intercept,
        "drop_reference": own.get("drop_reference"),
        "functions": [],
        "interactions": [pair.get("columns") for pair in interactions],
        "pairs": [pair["cells"] for pair in interactions if "cells" in pair],
    }
    return own


def _level_names(column: dict[str, Any]) -> list[str]:
    levels = ["(missing)" if level is None else level for level in column["levels"]]
    return [f"{column['name']}={level}" for level in levels + ["(rare)"] * ("rare" in column)]


class _Term(types.SimpleNamespace):
    def names(self) -> list[str]:
        if "_cells" in vars(self):
            first, second = map(_level_names, self._columns)
            return [f"{first[i]}:{second[j]}" for i, j in self._cells[self._kept].tolist()]
        if "_column" not in vars(self):
            return [":".join(self._names)]
        return [
            ":".join(level if name == self._column["name"] else name for name in self._names)
            for level in _level_names(self._column)[self._first :]
        ]


class _FeatureNames(list[str]):
    def __setstate__(self, state: dict[str, Any]) -> None:
        self.extend(distinct_names([name for term in state["_terms"] for name in term.names()]))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def register_old_classes() -> None:
    """Let `pickle` find them."""
    layout, terms = (
        vars(sys.modules.setdefault(name, types.ModuleType(name)))
        for name in ("fastfit._encoding.layout", "fastfit._encoding.terms")
    )
    layout.update(FeatureNames=_FeatureNames)
    terms.update(NumberTerm=_Term, LevelTerm=_Term, CellTerm=_Term)
