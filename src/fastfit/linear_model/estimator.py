"""scikit-learn's cloning and metadata routing, without importing scikit-learn."""

from numbers import Integral
from typing import Any, Self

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

_UNCHANGED = "$UNCHANGED$"  # As scikit-learn spells it.
_PREDICTIONS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


class Estimator(Stored):
    _requests: dict[str, Any]
    _option_names: tuple[str, ...] = ()  # Those that the constructor's ``**options`` stands for.
    _given_options: Options | None = None  # They replace those, in the fit of one group of rows.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        constructor: Any = vars(cls).get("__init__")
        if names := declared_options(constructor):
            cls._option_names = names
            cls.__init__ = with_options(constructor)  # type: ignore[method-assign]
        # Pickles name a class by its module, so that of a public one must be one that stays.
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

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to `fit`.

        Parameters
        ----------
        sample_weight : bool, str or None
            Pass it, withhold it, pass the metadata of this name, or (None) raise if it is given.

        Returns
        -------
        self
        """
        return self._request({"fit": sample_weight})

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to `score`.

        Parameters
        ----------
        sample_weight : bool, str or None
            Pass it, withhold it, pass the metadata of this name, or (None) raise if it is given.

        Returns
        -------
        self
        """
        return self._request({"score": sample_weight})

    def _request(self, aliases: dict[str, bool | str | None]) -> Self:
        if changed := {key: alias for key, alias in aliases.items() if alias != _UNCHANGED}:
            self._requests = getattr(self, "_requests", {}) | changed
        return self

    def get_metadata_routing(self) -> Any:
        """Return the requests, in the form that scikit-learn's routers read.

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

    def set_fit_request(
        self,
        *,
        sample_weight: bool | str | None = _UNCHANGED,
        offset: bool | str | None = _UNCHANGED,
    ) -> Self:
        """Say whether scikit-learn's metadata routing should pass these to `fit`.

        Parameters
        ----------
        sample_weight, offset : bool, str or None
            Pass it, withhold it, pass the metadata of this name, or (None) raise if it is given.

        Returns
        -------
        self
        """
        return self._request({"fit": sample_weight, "fit offset": offset})

    def set_score_request(
        self,
        *,
        sample_weight: bool | str | None = _UNCHANGED,
        offset: bool | str | None = _UNCHANGED,
    ) -> Self:
        """Say whether scikit-learn's metadata routing should pass these to `score`.

        Parameters
        ----------
        sample_weight, offset : bool, str or None
            Pass it, withhold it, pass the metadata of this name, or (None) raise if it is given.

        Returns
        -------
        self
        """
        return self._request({"score": sample_weight, "score offset": offset})

    def set_predict_request(self, *, offset: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing should pass `offset` to predictions.

        Parameters
        ----------
        offset : bool, str or None
            Pass it, withhold it, pass the metadata of this name, or (None) raise if it is given.

        Returns
        -------
        self
        """
        return self._request({"predict offset": offset})

    def get_metadata_routing(self) -> Any:
        """Return the requests, in the form that scikit-learn's routers read.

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

    def set_fit_request(
        self,
        *,
        sample_weight: bool | str | None = _UNCHANGED,
        groups: bool | str | None = _UNCHANGED,
    ) -> Self:
        """Say whether scikit-learn's metadata routing should pass these to `fit`.

        By default `groups` is passed unless `cv` is a list, or a splitter that does not ask for it.

        Parameters
        ----------
        sample_weight, groups : bool, str or None
            Pass it, withhold it, pass the metadata of this name, or (None) raise if it is given.

        Returns
        -------
        self
        """
        return self._request({"fit": sample_weight, "groups": groups})

    def get_metadata_routing(self) -> Any:
        """Return the requests, in the form that scikit-learn's routers read.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        from sklearn.utils.metadata_routing import get_routing_for_object

        default: bool | str | None = True
        if not (self.cv is None or isinstance(self.cv, Integral)):
            default = get_routing_for_object(self.cv).split.requests.get("groups", False)
        routing = super().get_metadata_routing()
        alias = getattr(self, "_requests", {}).get("groups", default)
        routing.fit.add_request(param="groups", alias=alias)
        return routing
