"""Objects made of their constructor's arguments and plain, versioned state."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Self

FORMAT = 3  # The one that is written. `terms.old_formats` migrates what differs in earlier ones.


def check_format(number: Any, subject: str) -> None:
    if type(number) is not int:
        raise ValueError(f"{subject} has no format number.")
    if not 1 <= number <= FORMAT:
        raise ValueError(
            f"{subject} has format {number}, and this version reads formats up to {FORMAT}. "
            "Upgrade fastfit."
        )


def _read_defaults(cls: type) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    named = (p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    return {p.name: p.default for p in sorted(named, key=lambda p: p.name)}


defaults_of: Callable[[type], dict[str, Any]] = functools.cache(_read_defaults)


class Stored:
    """Provides scikit-learn's parameter interface, a repr, and versioned pickling."""

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments, given its ``locals()``, as attributes."""
        vars(self).update(arguments)
        del vars(self)["self"]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, which are the constructor's arguments.

        Parameters
        ----------
        deep : bool
            Include the encoder's parameters, under names such as ``encoder__text``.

        Returns
        -------
        dict
        """
        params = {name: getattr(self, name) for name in defaults_of(type(self))}
        for name, value in list(params.items()):
            if deep and isinstance(value, Stored):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Their values are validated by `fit`.

        Parameters
        ----------
        **params
            The new values, under the names that `get_params` returns.

        Returns
        -------
        self
        """
        valid = defaults_of(type(self))
        if unknown := [name for name in params if name.partition("__")[0] not in valid]:
            raise ValueError(
                f"Invalid parameter {unknown[0]!r} for estimator {self!r}. "
                f"Valid parameters are: {list(valid)}."
            )
        for key in sorted(params):  # An object comes before its own parameters.
            name, nested, inner = key.partition("__")
            if not nested:
                setattr(self, name, params[key])
            elif isinstance(owner := getattr(self, name), Stored):
                owner.set_params(**{inner: params[key]})
            else:
                advice = " Pass encoder=TableEncoder() first." if name == "encoder" else ""
                raise ValueError(f"Cannot set {key!r}, as {name} is {owner!r}.{advice}")
        return self

    def __repr__(self) -> str:
        defaults = defaults_of(type(self))
        shown = {name: repr(value) for name, value in self.get_params(deep=False).items()}
        changed = (f"{name}={text}" for name, text in shown.items() if text != repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def _stored_attributes(self) -> dict[str, Any]:
        return dict(vars(self))

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, "attributes": self._stored_attributes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state.get("format"), f"This {type(self).__name__}")
        # Parameters added since the state was stored take their defaults.
        vars(self).update(defaults_of(type(self)) | state["attributes"])
