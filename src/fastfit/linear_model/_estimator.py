"""scikit-learn's estimator protocol, without importing scikit-learn."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Self

_STATE_FORMAT = 1


def _read_defaults(cls: type) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    named = (p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    return {p.name: p.default for p in sorted(named, key=lambda p: p.name)}


_defaults: Callable[[type], dict[str, Any]] = functools.cache(_read_defaults)


class Estimator:
    """Parameters, text form, pickling and metadata routing."""

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments, given its ``locals()``, as attributes."""
        vars(self).update({name: value for name, value in arguments.items() if name != "self"})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments. None is an estimator, so `deep` changes nothing."""
        return {name: getattr(self, name) for name in _defaults(type(self))}

    def set_params(self, **params: Any) -> Self:
        """Set constructor arguments, and return the estimator. They are checked by `fit`."""
        valid = _defaults(type(self))
        if unknown := [name for name in params if name not in valid]:
            raise ValueError(
                f"Invalid parameter {unknown[0]!r} for estimator {self!r}. "
                f"Valid parameters are: {list(valid)}."
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        shown = {name: repr(value) for name, value in self.get_params().items()}
        changed = (f"{name}={text}" for name, text in shown.items() if text != repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _STATE_FORMAT, "attributes": dict(vars(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("format") != _STATE_FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {state.get('format')!r}, but "
                f"this version of fastfit reads format {_STATE_FORMAT}. Upgrade fastfit."
            )
        # Parameters added since the state was stored take their defaults.
        vars(self).update(_defaults(type(self)) | state["attributes"])

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to `fit`."""
        return self._request("fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to `score`."""
        return self._request("score", sample_weight)

    def _request(self, method: str, alias: bool | str | None) -> Self:
        self._requests: dict[str, Any] = getattr(self, "_requests", {}) | {method: alias}
        return self

    def get_metadata_routing(self) -> Any:
        """Return the requests, in the form that scikit-learn's routers read."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            alias = getattr(self, "_requests", {}).get(method)
            getattr(routing, method).add_request(param="sample_weight", alias=alias)
        return routing

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        copy = type(self)(**{k: clone(v, safe=False) for k, v in self.get_params().items()})
        if hasattr(self, "_requests"):
            copy._requests = self._requests
        return copy
