"""Has mkdocstrings describe the public objects as they are at run time.

The source alone would not do, since options that many estimators share are added to their
signatures and docstrings on import.
"""

import importlib
import inspect
from typing import Any

import griffe

import fastfit


class AtRunTime(griffe.Extension):
    """Replaces the members of each public module."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        """Take the package as it was read from the source."""
        names = [name for name in fastfit.__all__ if inspect.ismodule(getattr(fastfit, name))]
        for listed in (pkg, *(pkg[name] for name in (*names, "dask"))):
            module = importlib.import_module(listed.path)
            for name in module.__all__:
                if callable(value := getattr(module, name)):
                    listed.members.pop(name, None)
                    listed.set_member(name, _described(name, value))


def _described(name: str, value: Any) -> griffe.Class | griffe.Function:
    if not inspect.isclass(value):
        return _function(name, value, inspect.getdoc(value))
    described = griffe.Class(name)
    described.docstring = _docstring(inspect.getdoc(value) or "", described)
    if "Parameters\n---" in described.docstring.value:  # Users do not construct a result.
        described.set_member("__init__", _function("__init__", value, None))
    for own, method in inspect.getmembers(value, inspect.isfunction):
        if not own.startswith("_") and method.__module__.startswith("fastfit"):
            described.set_member(own, _function(own, method, inspect.getdoc(method)))
    for own, getter in inspect.getmembers(value, lambda member: isinstance(member, property)):
        if not own.startswith("_") and getter.__doc__:
            described.set_member(own, attribute := griffe.Attribute(own))
            attribute.docstring = _docstring(inspect.cleandoc(getter.__doc__), attribute)
    return described


def _function(name: str, function: Any, text: str | None) -> griffe.Function:
    parameters = [
        griffe.Parameter(
            own.name,
            kind=griffe.ParameterKind[own.kind.name.lower()],
            default=None if own.default is own.empty else repr(own.default),
        )
        for own in inspect.signature(function).parameters.values()
    ]
    described = griffe.Function(name, parameters=griffe.Parameters(*parameters))
    described.docstring = _docstring(text, described) if text else None
    return described


def _docstring(text: str, parent: griffe.Object) -> griffe.Docstring:
    # A parameter may refer to another function's in place of a type.
    options: Any = {"warn_missing_types": False}
    return griffe.Docstring(text, parent=parent, parser="numpy", parser_options=options)
