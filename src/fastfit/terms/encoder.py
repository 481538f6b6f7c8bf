"""From a real table to a model's features."""

from collections.abc import Mapping, Sequence, Set
from typing import Any, Self

from fastfit._common.parameters import check_choice
from fastfit._common.signals import compatible
from fastfit._common.stored import FORMAT, Stored, defaults_of
from fastfit._common.types import ArrayLike
from fastfit._table.spelling import spell
from fastfit.exceptions import NotFittedError
from fastfit.terms import stored_state as stored
from fastfit.terms.functions import Function
from fastfit.terms.learning import fit_features, read_frame, spec_of_frames
from fastfit.terms.old_formats import migrated_encoder
from fastfit.terms.output import as_output
from fastfit.terms.rules import Rules, checked_rules
from fastfit.terms.spec import ModelSpec


class TableEncoder(Stored):
    """Encode a data frame's text, categories, dates and missing values as numeric features.

    Pass it to an estimator as ``encoder=``, or use it as a step of a pipeline.

    - Text and categorical columns are one-hot encoded, with missing values as a level of their own.
      Words that differ only in case are the same level.
    - Dates become days since 1970, and durations become days.
    - Missing numbers, dates and durations are imputed with the training mean.
    - A text column that holds mostly numbers or dates is parsed, and any other value in it is an
      error. A text column of integers stays categorical.
    - A saved index, such as ``Unnamed: 0``, is left out with a warning.

    Reading dates and durations, and parsing numbers from text, need the ``io`` extra.

    Parameters
    ----------
    max_levels : int or None
        Raise an error if a column has more levels than this after pooling. None means no limit.
    drop_reference : bool
        Drop the feature of each categorical column's reference level. A fit without regularization
        always does so.
    text : list of str
        Columns to treat as categorical whatever they hold, such as postal codes. Their levels are
        case-sensitive.
    interactions : list of tuples
        Each tuple has two or three columns or terms, whose products are added as features. Two
        categorical columns give ``a=x:b=y`` for each pair of levels in the training data, a
        categorical and a numeric column give ``a=x:n``, and two numeric columns give ``n:m``.
    min_frequency : int or float, optional
        Pool the levels that have fewer rows than this into one feature, ``column=(rare)``, which
        unseen levels also get. A float below 1 is a fraction of the rows.
    reference : dict, optional
        Maps a column's name to its reference level. The default is the most frequent level.
    sparse_output : bool
        Make `transform` return a CSR matrix.
    terms : list of terms
        Transformations from `fastfit.terms`. Each, except `missing`, replaces its column's linear
        feature, also in interactions. To keep that feature, list the column's name as well.

    Attributes
    ----------
    columns_ : list of dict
        What was learned about each column, with its ``name`` and ``kind``. The kinds "number",
        "date" and "duration" have ``fill``, the imputed value, and may have an ``origin``, which is
        subtracted inside interactions. The kind "text" has ``levels``, with the reference first and
        the rest by frequency, and lists any pooled levels as ``rare``. Other keys record how to
        parse new data. A column with no values is left out.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"age": [20, None, 40], "town": ["Ely", "Rye", "Ely"]})
    >>> TableEncoder().fit(table).transform(table).rows(named=True)[1]
    {'age': 30.0, 'town=Ely': 0, 'town=Rye': 1}
    >>> encoder = TableEncoder(interactions=[("age", "town")], drop_reference=True)
    >>> encoder.fit(table).get_feature_names_out()
    ['age', 'town=Rye', 'age:town=Rye']
    """

    __module__ = "fastfit.io"  # Pickles name a class by its module.

    drop_reference: bool
    reference: Mapping[str, Any] | None
    sparse_output: bool
    _spec: ModelSpec
    # A spec, the `columns_` list that the user was given and may edit, and a copy to detect edits.
    _shown: tuple[ModelSpec, list[dict[str, Any]], list[dict[str, Any]]] | None = None

    def __init__(
        self,
        *,
        max_levels: int | None = None,
        drop_reference: bool = False,
        text: Sequence[str] = (),
        interactions: Sequence[tuple[str | Function, ...]] = (),
        min_frequency: float | None = None,
        reference: Mapping[str, Any] | None = None,
        sparse_output: bool = False,
        terms: Sequence[str | Function] = (),
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        """Learn the types, levels and means of a frame's columns.

        Parameters
        ----------
        X : pandas, Polars or Arrow frame
        y
            Ignored.

        Returns
        -------
        self
        """
        cells, totals, _ = read_frame(X, rules := rules_of(self))
        self._spec = spec_of_frames(totals, rules, cells)
        return self

    def transform(self, X: ArrayLike) -> Any:
        """Return the features: a Polars frame, unless `sparse_output` or `set_output` is used.

        An unseen level gives a warning. It counts as rare if its column has pooled levels, and is
        otherwise encoded as all zeros.

        Parameters
        ----------
        X : pandas, Polars or Arrow frame

        Returns
        -------
        frame or sparse matrix
            One row for each row of X, and one column for each name in `get_feature_names_out`.
        """
        if not (spec := spec_of(self)).reads(X):
            raise TypeError(f"X must be a data frame; got {type(X).__name__}.")
        return as_output(self, spec.features(X), X)

    def fit_transform(self, X: ArrayLike, y: ArrayLike = None) -> Any:
        """Return ``fit(X).transform(X)``.

        Parameters
        ----------
        X : pandas, Polars or Arrow frame
        y
            Ignored.

        Returns
        -------
        frame or sparse matrix
            The same as `transform` returns.
        """
        features = fit_features(X, rules_of(self))
        self._spec = features.spec
        return as_output(self, features, X)

    def get_feature_names_out(self, input_features: Any = None) -> list[str]:
        """Return the features' names, such as ``"town=Ely"``.

        Parameters
        ----------
        input_features
            Ignored.

        Returns
        -------
        list of str
        """
        return list(spec_of(self).feature_names)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the type of frame that `transform` returns.

        Parameters
        ----------
        transform : {"default", "polars", "pandas"}, optional
            The default is Polars.

        Returns
        -------
        self
        """
        if check_choice(transform, "transform", (None, "default", "pandas", "polars")):
            self._sklearn_output_config = {"transform": transform}  # The name that clone copies.
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(allow_nan=True, categorical=True, string=True),
        )

    @property
    def columns_(self) -> list[dict[str, Any]]:
        spec = spec_of(self)
        if self._shown is None or self._shown[0] is not spec:
            columns = stored.column_states(spec)
            self._shown = spec, columns, list(map(dict, columns))
        return self._shown[1]

    @columns_.setter
    def columns_(self, columns: list[dict[str, Any]]) -> None:
        state = stored.spec_state(_unedited_spec(self))
        state["columns"] = columns
        self._spec = stored.restored_spec(state, self._spec.rules)
        self._shown = self._spec, columns, list(map(dict, columns))

    def __sklearn_is_fitted__(self) -> bool:
        return "_spec" in vars(self)

    def _stored_attributes(self) -> dict[str, Any]:
        attributes = super()._stored_attributes()
        attributes.pop("_shown", None)
        if "_spec" in attributes:
            attributes["_spec"] = stored.spec_state(spec_of(self))
        return attributes

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"attributes": migrated_encoder(state.get("attributes", {}))})
        if "_spec" in vars(self):
            self._spec = stored.restored_spec(vars(self)["_spec"], rules_of(self))


def rules_of(encoder: TableEncoder) -> Rules:
    defaults = defaults_of(TableEncoder)  # A subclass's constructor may take other arguments.
    return checked_rules({name: getattr(encoder, name, own) for name, own in defaults.items()})


def spec_of(encoder: TableEncoder) -> ModelSpec:
    """Return the encoder's spec, including any edits that the user has made to ``columns_``."""
    if (shown := encoder._shown) and shown[0] is encoder._spec and shown[1] != shown[2]:
        encoder.columns_ = shown[1]
    return _unedited_spec(encoder)


def _unedited_spec(encoder: TableEncoder) -> ModelSpec:
    try:
        return encoder._spec
    except AttributeError:
        message = "This TableEncoder is not fitted yet. Call 'fit' first."
        raise compatible(NotFittedError)(message) from None


def encoder_of(spec: ModelSpec) -> TableEncoder:
    """Wrap a spec in a fitted `TableEncoder`, which is how users see it."""
    encoder = TableEncoder(**{**spec.rules.parameters, "drop_reference": spec.rules.drop_reference})
    encoder._spec = spec
    return encoder


def encoder_state(encoder: TableEncoder) -> dict[str, Any]:
    """Return its attributes as plain data. No model file holds the choice of `set_output`."""
    state = encoder._stored_attributes()
    state.pop("_sklearn_output_config", None)
    if isinstance(state["text"], Set):
        state["text"] = sorted(state["text"], key=str)
    if isinstance(state["reference"], Mapping):  # A level such as a date is found by its text.
        state["reference"] = {
            name: level if isinstance(level, str | int | float | None) else spell(level)
            for name, level in state["reference"].items()
        }
    return state


def restored_encoder(state: Any, name: str) -> TableEncoder:
    """Rebuild an encoder from `encoder_state`, and validate it."""
    attributes = migrated_encoder(state) if isinstance(state, dict) else {}
    required, known = {"max_levels", "drop_reference", "text"}, defaults_of(TableEncoder)
    if not required <= attributes.keys() <= {*known, "_spec"}:
        raise ValueError(f"{name} is damaged")
    encoder = TableEncoder()
    encoder.__setstate__({"format": FORMAT, "attributes": attributes})
    rules_of(encoder)
    return encoder
