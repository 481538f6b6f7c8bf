"""The classes that pickles of format 2 name by a module which has gone.

The results of `minimize` and `fit_path` held their features' names as the terms that made them.
"""

import sys
import types
from typing import Any

from fastfit._common.text_table import distinct_names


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


def register() -> None:
    """Let `pickle` find them."""
    for name, classes in {
        "fastfit._encoding.layout": {"FeatureNames": _FeatureNames},
        "fastfit._encoding.terms": dict.fromkeys(("NumberTerm", "LevelTerm", "CellTerm"), _Term),
    }.items():
        vars(sys.modules.setdefault(name, types.ModuleType(name))).update(classes)
