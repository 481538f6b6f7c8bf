"""Every public callable says what it takes and what it returns."""

import dataclasses
import inspect
import re

import pytest
from test_interface import public_objects


def public_callables():
    """Return each function, class and method by name; an inherited method only once."""
    found = {}
    for name, value in public_objects():
        if callable(value) and not name.startswith("fastfit.exceptions."):
            found.setdefault(value, name)
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if not method.startswith("_") and function.__module__ != "collections.abc":
                    found.setdefault(function, f"{name}.{method}")
    return {name: value for value, name in found.items()}


def entries(value, title):
    """Return the names that a section of a numpy docstring lists."""
    for section in re.split(r"\n\n(?=.+\n-{3,}\n)", inspect.getdoc(value) or ""):
        if section.startswith(f"{title}\n---"):
            heads = [line for line in section.splitlines()[2:] if line[:1].strip()]
            return {name.strip(" *") for head in heads for name in head.split(" : ")[0].split(",")}
    return set()


CALLABLES = public_callables()


@pytest.mark.parametrize("name", CALLABLES)
def test_parameters_and_results_are_documented(name):
    value = CALLABLES[name]
    signature = inspect.signature(value)
    parameters = {p for p in signature.parameters if p != "self" and not p.startswith("_")}
    if dataclasses.is_dataclass(value):  # A result, which users read and do not construct.
        assert parameters <= entries(value, "Attributes")
    else:
        assert parameters == entries(value, "Parameters")
    if not inspect.isclass(value) and signature.return_annotation not in (None, "None"):
        assert entries(value, "Returns"), "it has no Returns section"
