"""Additive models: a curve or regularized level effects for each column, and some interactions."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np

from fastfit import _fastfit_core as core
from fastfit._additive.effects import VALID_TERMS, TermState
from fastfit._additive.fitting import AllRows, Choices, Fitted, Target, fit_rows, fit_sample
from fastfit._additive.result import AdditiveTerms, shown_terms
from fastfit._additive.rows import Sample
from fastfit._common.arguments import argument
from fastfit._common.declared import FINITE, REQUIRED, axes
from fastfit._common.parameters import ConflictError, check_choice, check_real
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit._model.fitted import check_one_output
from fastfit._parts.passes import Parts
from fastfit._validation.features import Features
from fastfit._validation.frames import NamedArray
from fastfit._validation.labels import union_of_classes
from fastfit.linear_model._softmax import ProbabilityClassifier
from fastfit.linear_model.base import LinearModel
from fastfit.linear_model.classifier import family_for
from fastfit.linear_model.estimation import Estimation
from fastfit.linear_model.estimator import OffsetEstimator
from fastfit.linear_model.generalized import FamilyRegressor
from fastfit.optimize.data import Data
from fastfit.optimize.families import SQUARED, check_domain, check_targets, named_family
from fastfit.terms.encoder import TableEncoder, rules_of, spec_of
from fastfit.terms.fit_input import Encoding, check_encoder
from fastfit.terms.functions import Function

FAMILIES = ("gaussian", "poisson", "gamma", "tweedie")

_SHARED_PARAMETERS = """pairs : "auto", int or list of tuples
        The pairwise interactions. ``"auto"`` keeps those that the data supports, an integer takes
        that many of the best (0 for none), and a list names them.
    monotone : dict, optional
        Monotonicity constraints on numeric columns, as ``{name: 1}`` or ``{name: -1}``. The
        prediction then never falls (1) or never rises (-1) as that column alone increases.
    terms : list of terms
        Terms from `fastfit.terms`, which replace the automatic terms of their columns. A plain
        column name gives a linear term.
    encoder : TableEncoder, optional
        Supplies the options `text`, `min_frequency` and `max_levels`."""

_SHARED_ATTRIBUTES = """terms_ : AdditiveTerms
        Each term's importance and effective degrees of freedom, and its effect with intervals.
    coef_, intercept_, encoder_
        The equivalent linear model, on the encoder's output features.
    n_iter_ : int
        The number of iterations spent choosing the regularization strengths.
    n_features_in_, feature_names_in_
        The number and the names of the columns of X."""


class _AdditiveModel(LinearModel):
    pairs: Any
    monotone: Mapping[Any, int] | None
    terms: Sequence[str | Function]
    fit_intercept = True
    n_features_in_: Annotated[int, REQUIRED]
    n_iter_: int
    _terms: Annotated[list[TermState], REQUIRED, VALID_TERMS]
    _mean_scores: Annotated[Floats, REQUIRED, axes("outputs"), FINITE]

    def __init_subclass__(cls, **options: Any) -> None:
        shared = {"parameters": _SHARED_PARAMETERS, "attributes": _SHARED_ATTRIBUTES}
        cls.__doc__ = cls.__doc__ and cls.__doc__.format(**shared)
        super().__init_subclass__(**options)

    @property
    def terms_(self) -> AdditiveTerms:
        """The fitted terms, by name."""
        return shown_terms(self.__fastfit_model__(), self._terms, self._mean_scores)

    @property
    def feature_names_in_(self) -> Array:  # type: ignore[override]
        """The names of X's columns, after a fit to a frame."""
        names = spec_of(self.encoder_).rules.array_columns
        if NamedArray.are_own(names):
            raise AttributeError("The model was fitted to an array, which has no column names.")
        return np.array(names, object)

    def __str__(self) -> str:
        return repr(self.terms_ if self.__sklearn_is_fitted__() else self)

    def _repr_html_(self) -> str:
        return self.terms_._repr_html_() if self.__sklearn_is_fitted__() else super()._repr_html_()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse, tags.input_tags.allow_nan = False, True
        return tags

    def __fastfit_encoding__(self) -> Encoding:
        return Encoding(self._encoder(), lambda: True, True, self._column_to_fit(), True)

    def _encoder(self) -> TableEncoder:
        check_encoder(self.encoder)
        if not isinstance(self.terms, list | tuple):
            raise TypeError(
                f"terms must be a list of terms from fastfit.terms; got {self.terms!r:.60}."
            )
        given = TableEncoder() if self.encoder is None else self.encoder
        if given.get_params()["interactions"] or given.drop_reference or given.reference:
            raise ValueError(
                f"An additive model keeps every level, so it takes no {argument('interactions')}, "
                f"{argument('reference')} or drop_reference. For interactions, use "
                f"{argument('pairs')}."
            )
        parameters = given.get_params()
        parameters["terms"] = [*parameters["terms"], *self.terms]
        return TableEncoder(**parameters)

    def _features_to_fit(self, X: ArrayLike, offset: ArrayLike = None) -> Features:
        self._check_parameters(1, 1)  # Before the table is read.
        features = self.__fastfit_encoding__().features(X)
        return features if offset is None else self.__fastfit_with_offset__(features, offset)

    def _check_parameters(self, outputs: int, features: int) -> Choices:
        self._first_family()
        rules = rules_of(self._encoder())
        if any(getattr(function, "smoothness", 0) for function in rules.functions):
            raise ValueError("An additive model chooses each curve's smoothness, so do not set it.")
        return Choices.checked(
            self.pairs, self.monotone, set(filter(rules.is_replaced, rules.derived))
        )

    def _is_penalized(self) -> bool:
        return True

    def _estimation(self) -> Estimation:
        raise ValueError(
            f"summarize is for fits with no penalty. The `terms_` of an {type(self).__name__} have "
            "confidence intervals for its effects."
        )

    def _part_reader(self) -> Self:
        return type(self)(**self.get_params(deep=False))

    def _fit_sample(
        self, parts: Parts, sample: Sample, data: Data, read: Callable[..., Any], target: Target
    ) -> Fitted:
        """Fit to a sample of the parts. `read` returns a part's rows, and must be picklable."""
        all_rows = None
        if data.features.rows < sample.rows:
            all_rows = AllRows(functools.partial(parts.sum_rows, read, sample.rows), sample.weight)
        return fit_sample(parts.spec, data, all_rows, target, self._check_parameters(1, 1))

    def _keep(self, fitted: Fitted, **others: Any) -> Self:
        spec = fitted.spec
        self._set_fitted(
            Features([], fitted.rows, spec.size, None, spec, sample=fitted.sample),
            n_iter_=fitted.steps,
            _terms=fitted.terms,
            _mean_scores=fitted.mean_scores,
            **others,
        )
        self.n_features_in_ = len(spec.rules.array_columns)
        return self


class AdditiveRegressor(_AdditiveModel, FamilyRegressor):
    """A generalized additive model (GAM) for regression, with no hyperparameters to tune.

    Each numeric column gets a curve, each categorical column an effect per level, and each date a
    trend and calendar effects. Restricted maximum likelihood (REML) chooses how strongly each term
    is regularized.

    Parameters
    ----------
    family : {{"gaussian", "poisson", "gamma", "tweedie"}}
        The distribution of y. All except ``"gaussian"`` use the log link.
    power : float
        The Tweedie variance power, between 1 and 2.
    {parameters}
    exposure, offset : str, optional
        The name of a column of X that is not used as a feature. The mean is proportional to an
        exposure, and an offset is added to the linear predictor.

    Attributes
    ----------
    {attributes}
    dispersion_ : float
        The variance of a row of weight 1, divided by the family's variance function at its mean.

    Examples
    --------
    >>> x = [[k / 20] for k in range(-40, 41)]
    >>> AdditiveRegressor().fit(x, [abs(k) for [k] in x]).predict([[-1.5], [1]]).round(2)
    array([1.5, 1. ])
    """

    family: str
    power: float
    dispersion_: float
    _fitted_family: Annotated[list[Any], REQUIRED]

    def __init__(
        self,
        *,
        family: str = "gaussian",
        power: float = 1.5,
        pairs: Any = "auto",
        monotone: Mapping[Any, int] | None = None,
        terms: Sequence[str | Function] = (),
        encoder: TableEncoder | None = None,
        exposure: str | None = None,
        offset: str | None = None,
    ) -> None:
        self._store_parameters(locals())

    @property
    def _models_counts(self) -> bool:  # type: ignore[override]
        return self.family == "poisson"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags

    def __fastfit_fit_parts__(self, parts: Parts) -> None:
        self._check_parameters(1, 1)  # Before any pass.
        read = self._part_reader()._read_part
        sample = parts.total(functools.partial(_sample_part, read), Sample.merged)
        check_domain(self._first_family(), data := sample.joined())
        fitted = self._fit_sample(parts, sample, data, read, self._target())
        self._keep_regression(fitted)._note_offsets(parts.has_given_offsets)

    def _read_part(self, features: Features, y: ArrayLike, weights: ArrayLike) -> Data | None:
        data = self._with_targets(features, y, weights)
        check_targets(self._first_family(), data.targets)
        return data if data.total_weight() else None

    def _first_family(self) -> core.Family:
        return _family_of(self.family, self.power)

    def _family(self) -> core.Family:
        return _family_of(*self._fitted_family)

    def _check_loaded_parameters(self) -> None:
        super()._check_loaded_parameters()
        self._family()

    def _column_to_fit(self) -> Any:
        if self.family == "gaussian" and vars(self).get("exposure") is not None:
            raise ConflictError(
                f"{argument('exposure')} needs the log link. Give {argument('family', 'poisson')} "
                f"for counts, or {argument('family', 'tweedie')} for amounts."
            )
        return super()._column_to_fit()

    def _target(self) -> Target:
        has_exposure = vars(self)["exposure"] is not None and not self._models_counts
        return Target(self._first_family(), True, has_exposure)

    def _fit(self, data: Any) -> Self:
        return self._keep_regression(fit_rows(data, self._target(), self._check_parameters(1, 1)))

    def _keep_regression(self, fitted: Fitted) -> Self:
        return self._keep(
            fitted,
            coef_=fitted.coef[0],
            intercept_=float(fitted.intercepts[0]),
            dispersion_=fitted.dispersion,
            _fitted_family=[self.family, self.power],
        )


def _family_of(name: Any, power: Any) -> core.Family:
    if check_choice(name, "family", FAMILIES) == "tweedie":
        return named_family(name, power=check_real(power, "power", 1, 2, "()"))
    return SQUARED if name == "gaussian" else named_family(name)


def _sample_part(read: Callable[..., Data | None], *part: Any) -> Sample | None:
    return None if (data := read(*part)) is None else Sample.of(data)


class AdditiveClassifier(_AdditiveModel, OffsetEstimator, ProbabilityClassifier):
    """A generalized additive model (GAM) for two or more classes, with nothing to tune.

    Each numeric column gets a curve, each categorical column an effect per level, and each date a
    trend and calendar effects. Restricted maximum likelihood (REML) chooses how strongly each term
    is regularized.

    Parameters
    ----------
    {parameters}
    offset : str, optional
        The name of a column of X that is added to the log-odds of ``classes_[1]``, and is not used
        as a feature. For binary classification only.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    {attributes}

    Examples
    --------
    >>> x = [[k] for k in range(-50, 51)]
    >>> labels = ["near" if abs(k) < 20 else "far" for [k] in x]
    >>> AdditiveClassifier().fit(x, labels).predict([[-40], [0], [40]]).tolist()
    ['far', 'near', 'far']
    """

    class_weight = None

    def __init__(
        self,
        *,
        pairs: Any = "auto",
        monotone: Mapping[Any, int] | None = None,
        terms: Sequence[str | Function] = (),
        encoder: TableEncoder | None = None,
        offset: str | None = None,
    ) -> None:
        self._store_parameters(locals())

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike = None,
        *,
        offset: ArrayLike = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : frame or array-like of shape (n, columns)
            Numeric, text, categorical and date columns and missing values need no preprocessing.
        y : array-like of shape (n,)
            The labels.
        sample_weight : array-like of shape (n,), optional
        offset : array-like of shape (n,), optional
            Added to the log-odds of ``classes_[1]``. For binary classification only.

        Returns
        -------
        self
        """
        data, classes, family = self._check_data(X, y, sample_weight, offset)
        fitted = fit_rows(data, Target(family, False), self._check_parameters(1, 1))
        return self._keep_classes(fitted, classes)._note_offsets(offset is not None)

    def __fastfit_fit_parts__(self, parts: Parts) -> None:
        self._check_parameters(1, 1)  # Before any pass.
        reader = self._part_reader()
        sample = parts.total(reader._sample_part, Sample.merged)
        classes = functools.reduce(_union, sample.classes)
        data = sample.joined(classes)
        family = family_for(classes, np.bincount(data.targets, data.weights, len(classes)))
        if data.offset is not None:
            check_one_output(family.outputs)
        read = functools.partial(reader._read_part, classes.tolist(), None)
        fitted = self._fit_sample(parts, sample, data, read, Target(family, False))
        self._keep_classes(fitted, classes)._note_offsets(parts.has_given_offsets)

    def _sample_part(self, features: Features, y: ArrayLike, weights: ArrayLike) -> Sample:
        labels, checked = self._check_labels(y, weights, features.rows)
        return Sample.of(Data.of(features, labels.codes(), checked, True), labels.classes)

    def _keep_classes(self, fitted: Fitted, classes: Array) -> Self:
        return self._keep(fitted, classes_=classes, coef_=fitted.coef, intercept_=fitted.intercepts)


def _union(classes: Array, others: Array) -> Array:
    union_of_classes(classes, others, "The parts")
    return np.unique(np.append(classes, others))
