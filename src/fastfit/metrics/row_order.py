"""The check of row order, for the functions that pair their arguments' rows by position."""

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

from fastfit._validation.row_order import check_row_order

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_NOT_ROWS = ("labels", "multioutput")
_UNLABELLED = frozenset((np.ndarray, type(None), str, bool, int, float))


def checks_row_order(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Have a function refuse pandas arguments with the same index labels in different orders."""
    names = inspect.getfullargspec(function).args

    @functools.wraps(function)
    def checked(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        # A metric of a few rows takes microseconds, so plain arrays skip the check.
        if not _UNLABELLED.issuperset(map(type, (*arguments, *options.values()))):
            named = dict(zip(names, arguments, strict=False)) | options
            check_row_order(**{name: named[name] for name in named if name not in _NOT_ROWS})
        return function(*arguments, **options)

    return checked
