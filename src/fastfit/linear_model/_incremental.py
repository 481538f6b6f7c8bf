"""Exact fits, chunk by chunk, for the models of the squared loss."""

import functools
from typing import TYPE_CHECKING, Annotated, Any, Self

from fastfit import _fastfit_core as core
from fastfit._common.declared import Constraint, Sizes
from fastfit._common.types import ArrayLike, Digest
from fastfit._model.fitted import check_width
from fastfit._parts.passes import FirstPass, Parts, check_few_levels
from fastfit._validation.arrays import counts_for_nothing
from fastfit._validation.features import Features
from fastfit._validation.frames import column_labels
from fastfit._validation.later_parts import (
    check_later_part,
    check_same_names,
    check_target_order,
    names_of,
)
from fastfit._validation.row_order import check_row_order
from fastfit.linear_model._merging import in_our_order
from fastfit.linear_model.base import TABLE_ATTRIBUTES
from fastfit.linear_model.estimator import UNCHANGED, Request, request_setter
from fastfit.linear_model.regressor import LinearRegressor
from fastfit.optimize.digested import AnyData, Digested, digest_of, merged


def _are_moments(moments: Digest, sizes: Sizes) -> bool:
    try:
        merged(moments, moments)  # The core checks whatever it reads.
    except (TypeError, RuntimeError):
        return False
    has_features = moments["epsilons"].shape == (sizes["features"],)
    return has_features and moments.get("target_ndim") in (1, 2)


class IncrementalRegressor(LinearRegressor):
    """Its ``_moments`` are a digest of the rows so far, with y's dimensions and any names."""

    _multi_output = True
    _moments: Annotated[Digest, Constraint("be those of the features", _are_moments)]

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> Self:
        """Add a batch of rows. The result is the same as one `fit` on all the rows so far.

        Only the rows' moments (means and cross products) are kept. The model is solved when a
        result is first needed, with the parameters as they are then. It can continue from a `fit`
        of up to 256 features that kept its moments, and raises an error after any other `fit`. A
        data frame must have exactly the columns of the earlier batches. The first batch fixes the
        levels of the categorical columns: a new level raises an error that names it, and leaves the
        model unchanged.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        self
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight)
        if counts_for_nothing(sample_weight, X, y):
            return self
        known = "_moments" in vars(self)
        if not known and self.__sklearn_is_fitted__():
            raise ValueError(
                "partial_fit cannot continue: the last fit kept no moments (the means and cross "
                "products of its rows). Create a new estimator, and pass every batch to its "
                "partial_fit."
            )
        data = self._check_data(self._later_features(X) if known else X, y, sample_weight)
        if not known:
            check_few_levels(data.features.spec, "partial_fit", "use fit or fit_stream")
        moments = moments_of(data, digest_of(data))
        if labels := column_labels(y):
            moments["target_names"] = list(map(str, labels))  # Text, which a model file can hold.
        by_position = known and vars(self).keys().isdisjoint(("feature_names_in_", "encoder_"))
        if by_position and (names := names_of(data.features.labels)):
            moments["column_names"] = names
        return self._add(data.features, moments)

    def merge(self, other: Self) -> Self:
        """Add the rows that another estimator has seen, as `partial_fit` would.

        Parameters
        ----------
        other : estimator
            An estimator that was fitted to other rows with the same columns.

        Returns
        -------
        self
        """
        if not isinstance(other, IncrementalRegressor):
            raise TypeError(f"other must be an estimator with partial_fit; got {other!r}.")
        if any(m.__sklearn_is_fitted__() and "_moments" not in vars(m) for m in (self, other)):
            raise ValueError("One of the fits kept no moments to merge. Use partial_fit for both.")
        if "_moments" not in vars(other):
            return self
        theirs, moments = other._digested().features, other._moments
        if "_moments" in vars(self):
            moments = in_our_order(self._digested().features, theirs, moments)
        return self._add(theirs, moments)

    @request_setter
    def set_partial_fit_request(self, *, sample_weight: Request = UNCHANGED) -> Self:
        return self._request({"partial_fit": sample_weight})

    def _later_features(self, X: ArrayLike) -> Features:
        spec = self._fitted_spec(self.n_features_in_)
        if not spec.is_encoded:
            check_later_part(X, spec.labels)
        elif not spec.rules.cleans and (labels := column_labels(X)) is not None:
            # An encoder that the user gave chooses its columns from a table.
            by_name = {str(label): label for label in labels}
            check_later_part(X, [by_name.get(name, name) for name in spec.inputs])
        features = spec.features(X, strict=True)
        check_width(features.cols, spec.size, type(self).__name__)
        return features

    def __fastfit_fit_parts__(self, parts: Parts) -> None:
        reader = self._part_reader()
        summarize = functools.partial(reader._summarize_part, not parts.has_many_levels)
        digested = parts.first_pass(summarize).digested
        if parts.has_many_levels:
            digested = parts.with_target_passes(digested, reader._check_data)
        self._fit(digested)

    def _summarize_part(self, with_cross: bool, *part: Any) -> FirstPass:
        return FirstPass.of(self._check_data(*part), with_cross)

    def _add(self, features: Features, moments: Digest) -> Self:
        table = self._table_attributes()
        if (earlier := vars(self).get("_moments")) is None:
            table.pop("encoder_", None)
        else:
            check_target_order(moments.get("target_names"), earlier.get("target_names"))
            check_same_names(moments.get("column_names"), earlier.get("column_names"))
            described: Any = {k: v for k, v in (moments | earlier).items() if k in _DESCRIPTIONS}
            moments = merged(earlier, moments) | described
            features = self._digested().features
        self._set_fitted(features, _moments=moments, **table)
        return self

    def _table_attributes(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in TABLE_ATTRIBUTES if name in vars(self)}

    def _digested(self) -> Digested:
        spec, ndim = self._fitted_spec(self.n_features_in_), self._moments["target_ndim"]
        labels = None if spec.labels is None else list(spec.labels)
        return Digested(self._moments, labels, ndim, spec=spec if spec.is_encoded else None)

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self) or "_moments" in vars(self)

    def _check_fitted(self) -> None:
        super()._check_fitted()
        if "coef_" not in vars(self):
            if self._moments["centre"] != self.fit_intercept:
                raise ValueError("fit_intercept has changed since the first partial_fit.")
            table = self._table_attributes()
            vars(self._fit(self._digested())).update(table)

    if not TYPE_CHECKING:  # It would hide every misspelt attribute.

        def __getattr__(self, name: str) -> Any:
            state = vars(self)
            if name in _SOLVED and "_moments" in state and "coef_" not in state:
                self._check_fitted()
            return super().__getattr__(name)


_DESCRIPTIONS = ("target_ndim", "target_names", "column_names")
_SOLVED = ("coef_", "intercept_", "n_iter_", "rank_", "solver_", "dual_gap_")


def moments_of(data: AnyData, digest: Digest) -> Digest:
    return digest | {"target_ndim": data.target_ndim}


def can_keep_moments(data: AnyData) -> bool:
    return max(data.features.cols, data.target_count) <= core.most_kept_features


def kept_moments(data: AnyData, found: Digest | None = None) -> dict[str, Digest]:
    """Return the fitted attribute that lets `partial_fit` continue, if there are moments."""
    digest = data.digest if isinstance(data, Digested) else found
    return {"_moments": moments_of(data, digest)} if digest and digest["cross"].size else {}
