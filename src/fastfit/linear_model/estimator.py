"""An estimator's parameters, cloning and metadata routing, without importing scikit-learn."""

import inspect
import sys
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self, TypeAlias, TypeVar

from fastfit import linear_model
from fastfit._common.stored import Stored
from fastfit.linear_model._html_view import html_view
from fastfit.optimize.options import (
    Options,
    check_options,
    declared_options,
    with_entries,
    with_options,
)

UNCHANGED = "$UNCHANGED$"  # As scikit-learn spells it.
_PLAIN_REQUESTS = (True, False, None, "$WARN$")  # The last is scikit-learn's `WARN`.
_PREDICTIONS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_REQUEST_DOCSTRING = """Set which metadata scikit-learn's meta-estimators pass to `{method}`.

It raises `RuntimeError` unless ``sklearn.set_config(enable_metadata_routing=True)`` is in effect.
{note}
Parameters
----------
{names} : bool, str or None, optional
    True passes it, and False does not. A string passes the metadata of that name in its place.
    None makes it an error to provide it. By default the current request is left unchanged.

Returns
-------
self
"""

Request: TypeAlias = bool | str | None
_Setter = TypeVar("_Setter", bound=Callable[..., Any])


def request_setter(setter: _Setter) -> _Setter:
    """Give a ``set_*_request`` method the shared docstring, with its own docstring as a note."""
    setter.__doc__ = _REQUEST_DOCSTRING.format(
        method=setter.__name__.removeprefix("set_").removesuffix("_request"),
        note=f"{setter.__doc__}\n" if setter.__doc__ else "",
        names=", ".join(list(inspect.signature(setter).parameters)[1:]),
    )
    return setter


class Estimator(Stored):
    _requests: dict[str, Any]
    _option_names: tuple[str, ...] = ()  # The keywords in the constructor's ``**options``.
    _given_options: Options | None = None  # Overrides those keywords, for one of `fit_groups`.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        constructor: Any = vars(cls).get("__init__")
        if names := declared_options(constructor):
            cls._option_names = names
            cls.__init__ = with_options(constructor)  # type: ignore[method-assign]
        # Pickles name a class by its module, so a public class needs a stable module name.
        package = linear_model.__name__
        if cls.__name__ in linear_model.__all__ and cls.__module__.startswith(f"{package}."):
            cls.__module__ = package
            cls.__doc__ = with_entries(cls.__doc__, cls._option_names)

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        state = self.__dict__
        state.update(arguments)
        del state["self"]
        state.update(state.pop("options", ()))

    def _penalty_options(self) -> Options:
        return self._given_options or check_options(self.__dict__, self._option_names)

    def _repr_html_(self) -> str:
        return html_view(self)

    @request_setter
    def set_fit_request(self, *, sample_weight: Request = UNCHANGED) -> Self:
        return self._request({"fit": sample_weight})

    @request_setter
    def set_score_request(self, *, sample_weight: Request = UNCHANGED) -> Self:
        return self._request({"score": sample_weight})

    def _request(self, aliases: dict[str, Request]) -> Self:
        """Store requests by their keys in model files. A method alone means its `sample_weight`."""
        sklearn = sys.modules.get("sklearn")  # Routing cannot be enabled without importing it.
        if sklearn is None or not sklearn.get_config().get("enable_metadata_routing"):
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. You can enable it "
                "using sklearn.set_config(enable_metadata_routing=True)."
            )
        changed = {key: alias for key, alias in aliases.items() if alias != UNCHANGED}
        for alias in changed.values():
            if not (alias.isidentifier() if isinstance(alias, str) else alias in _PLAIN_REQUESTS):
                raise ValueError(
                    f"A request must be True, False, None or a valid identifier; got {alias!r}."
                )
        if changed:
            self._requests = getattr(self, "_requests", {}) | changed
        return self

    def get_metadata_routing(self) -> Any:
        """Return the metadata requests, for scikit-learn's metadata routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score", "partial_fit"):
            if hasattr(self, method):
                alias = getattr(self, "_requests", {}).get(method)
                getattr(routing, method).add_request(param="sample_weight", alias=alias)
        return routing

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        params = self.get_params(deep=False)
        copy = type(self)(**{name: clone(value, safe=False) for name, value in params.items()})
        if hasattr(self, "_requests"):
            copy._requests = self._requests
        return copy


class OffsetEstimator(Estimator):
    """An estimator whose methods take `offset`, which metadata routing passes them by default."""

    @request_setter
    def set_fit_request(
        self, *, sample_weight: Request = UNCHANGED, offset: Request = UNCHANGED
    ) -> Self:
        return self._request({"fit": sample_weight, "fit offset": offset})

    @request_setter
    def set_score_request(
        self, *, sample_weight: Request = UNCHANGED, offset: Request = UNCHANGED
    ) -> Self:
        return self._request({"score": sample_weight, "score offset": offset})

    @request_setter
    def set_predict_request(self, *, offset: Request = UNCHANGED) -> Self:
        return self._request({"predict offset": offset})

    def get_metadata_routing(self) -> Any:
        """Return the metadata requests, for scikit-learn's metadata routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        routing = super().get_metadata_routing()
        for method in ("fit", "score", *_PREDICTIONS):
            if hasattr(self, method):
                key = "predict" if method in _PREDICTIONS else method
                alias = getattr(self, "_requests", {}).get(f"{key} offset", True)
                getattr(routing, method).add_request(param="offset", alias=alias)
        return routing


class GroupedEstimator(Estimator):
    """An estimator whose `fit` also takes `groups`, for the folds that `cv` describes."""

    cv: Any
    rule: str
    verbose: int

    @request_setter
    def set_fit_request(
        self, *, sample_weight: Request = UNCHANGED, groups: Request = UNCHANGED
    ) -> Self:
        """By default `groups` is passed, unless `cv` is a list or a splitter that ignores it."""
        return self._request({"fit": sample_weight, "groups": groups})

    def get_metadata_routing(self) -> Any:
        """Return the metadata requests, for scikit-learn's metadata routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        from sklearn.utils.metadata_routing import get_routing_for_object

        default: Request = True
        if not (self.cv is None or isinstance(self.cv, Integral)):
            default = get_routing_for_object(self.cv).split.requests.get("groups", False)
        routing = super().get_metadata_routing()
        alias = getattr(self, "_requests", {}).get("groups", default)
        routing.fit.add_request(param="groups", alias=alias)
        return routing
