"""From a real table to a model's features."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

from fastfit._common.parameters import check_choice
from fastfit._common.signals import compatible
from fastfit._common.stored import Stored
from fastfit._common.types import ArrayLike
from fastfit._table.cells import Coded
from fastfit._table.frame_cells import FrameCells, frame_names
from fastfit._table.record_cells import RecordCells, is_records
from fastfit._validation.features import Features
from fastfit._validation.saved_index import saved_indexes_of_frame
from fastfit.exceptions import NotFittedError
from fastfit.terms.column_warnings import RESET_INDEXES, warn_of_row_numbers, without_indexes
from fastfit.terms.learning import Learnt, learn, with_text_read
from fastfit.terms.options import check_options
from fastfit.terms.output import as_output
from fastfit.terms.spec import Layout
from fastfit.terms.stored_state import restore
from fastfit.terms.tally import Tally, Totals, tally_cells


class TableEncoder(Stored):
    """Turns a frame's text, categories, dates and missing values into features.

    Give it to an estimator as ``encoder=``, or use it as a step of a pipeline. A text or
    categorical column gets a feature for each level, and its missing cells are a level of their
    own. Words that differ only in case are one level. Dates count as days since 1970, and durations
    as days. A missing number, date or duration becomes the training mean. Text that is mostly
    numbers or dates is read as such, and any other cell in it is an error; but text of whole
    numbers is levels. A saved index, such as ``Unnamed: 0``, is left out with a warning. Reading
    dates, durations, or numbers from text needs the extra ``io``.

    Parameters
    ----------
    max_levels : int or None
        The most levels that a column may have, after pooling. None is no limit.
    drop_reference : bool
        Give each column's reference level no feature. A fit with no penalty does so by itself.
    text : list of str
        Columns to take as levels whatever they hold, such as postal codes. Case counts in them.
    interactions : list of pairs of str
        Pairs of columns whose products are features too: ``a=x:b=y`` for each pair of levels that
        is seen, ``a=x:n`` for levels and a number, and ``n:m`` for two numbers.
    min_frequency : int or float, optional
        Pool the levels with fewer rows than this, or than this share if it is a float below 1,
        into the one feature ``column=(rare)``, which new levels join.
    reference : dict, optional
        The reference level by column. By default it is the commonest.
    sparse_output : bool
        Have `transform` return a CSR matrix.

    Attributes
    ----------
    columns_ : list of dict
        Each column's ``name`` and ``kind``: "number", "date" or "duration" with a ``fill``, or
        "text" with its ``levels``, the reference first and then the commonest, and any that are
        pooled as ``rare``. A column with no values is left out. An ``origin`` is subtracted from a
        number inside interactions. Other keys say how later cells are read.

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
    columns_: list[dict[str, Any]]
    _automatic = False  # An estimator's own, which takes values as they are and fills in nothing.
    _no_intercept = False
    _interactions: Sequence[dict[str, Any]] = ()

    def __init__(
        self,
        *,
        max_levels: int | None = None,
        drop_reference: bool = False,
        text: Sequence[str] = (),
        interactions: Sequence[tuple[str, str]] = (),
        min_frequency: float | None = None,
        reference: Mapping[str, Any] | None = None,
        sparse_output: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        """Learn the kinds, levels and means of a table's columns.

        Parameters
        ----------
        X : pandas, Polars or Arrow frame
        y
            Ignored.

        Returns
        -------
        self
        """
        cells, totals, _ = self._read(X)
        self._learn(totals, cells)
        return self

    def transform(self, X: ArrayLike) -> Any:
        """Return the features as a Polars frame, or as `sparse_output` or `set_output` asks.

        An unseen level counts as rare, or gets zeros if no level is pooled, with a warning.

        Parameters
        ----------
        X : pandas, Polars or Arrow frame

        Returns
        -------
        frame or sparse matrix
            A row for each of X, and a column for each of `get_feature_names_out`.
        """
        return as_output(self, self._frame_features(X), X)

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
            As from `transform`.
        """
        return as_output(self, self._fit_features(X), X)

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
        return list(self._labels())

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the kind of frame that `transform` returns.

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

    @classmethod
    def _for_fit(
        cls, given: "TableEncoder | None", *, penalised: bool, fit_intercept: bool
    ) -> "TableEncoder":
        """Return the unfitted encoder for one fit. With none given, that is the automatic one."""
        if given is None:
            encoder: TableEncoder = cls()
            encoder._automatic = True
        elif isinstance(given, TableEncoder):
            encoder = cls(**copy.deepcopy(given.get_params()))
            check_options(encoder)
        else:
            raise TypeError(f"encoder must be a TableEncoder or None; got {given!r:.60}.")
        if not penalised:
            encoder.drop_reference = True
        # A penalised fit that is told to drop the references drops them all.
        if not fit_intercept and not (penalised and encoder.drop_reference):
            encoder._no_intercept = True
        return encoder

    def _fit_features(self, X: ArrayLike) -> Features:
        """Learn and encode, finding each column's codes once."""
        cells, totals, coded = self._read(X)
        learnt = self._learn(totals, cells)
        levels = {
            name: coded.pop(name).by_row(by_text, last_use=True)
            for name, by_text in learnt.levels.items()
        }
        return self._layout().encode(cells, levels)

    def _frame_features(self, X: ArrayLike, strict: bool = False) -> Features:
        layout = self._layout()
        cells: FrameCells
        if is_records(X):
            cells = RecordCells(X, layout.inputs, self._automatic)
        else:
            closed = layout.without_pool if strict else ()
            cells = FrameCells(X, layout.inputs, self._automatic, closed)
        features = layout.encode(cells)
        layout.warn_of_unseen(cells.unseen)
        return features

    def _part_features(self, X: ArrayLike) -> Features:
        """Encode some rows of a fit, in which an unseen level is rare or else an error."""
        return self._frame_features(X, strict=True)

    def _labels(self) -> Sequence[str]:
        """Return the features' names, which are made only if they are read."""
        return self._layout().labels()

    def _tally(self, X: ArrayLike) -> Tally:
        return Tally(self._read(X)[1])

    def _fit_tally(self, tally: Tally) -> Self:
        self._learn(tally.totals())
        return self

    def _read(
        self, X: ArrayLike, keeps_infinity: bool = False
    ) -> tuple[FrameCells, Totals, dict[str, Coded]]:
        options, names = check_options(self), frame_names(X)
        indexes = set(saved_indexes_of_frame(X, names)).difference(options.text)
        names = without_indexes(names, indexes, "X")
        options.check_names(names)
        cells = FrameCells(X, names, self._automatic, keeps_infinity=keeps_infinity)
        kinds = {name: "text" if name in options.text else cells.kind(name) for name in names}
        for name in RESET_INDEXES:
            if kinds.get(name) == "number" and not self._automatic:
                warn_of_row_numbers(name, cells.numbers(name, "number")[0], "X")
        declared = options.text + [name for name in names if cells.storage[name] != "text"]
        return cells, *tally_cells(
            cells, kinds, declared, options.interactions, not self._automatic
        )

    def _learn(self, totals: Totals, cells: FrameCells | None = None) -> Learnt:
        if not totals.rows:
            raise ValueError("X is empty: found 0 sample(s) while a minimum of 1 is required.")
        if not self._automatic:
            totals = with_text_read(totals, cells)
        return self._adopt(learn(totals, check_options(self)))

    def _adopt(self, learnt: Learnt) -> Learnt:
        layout = self._new_layout(learnt.columns, learnt.interactions)
        if not layout.size:
            why = " A column of one level has none, as that is its reference." * bool(learnt.levels)
            raise ValueError(f"The table has no column with values to use as a feature.{why}")
        self.columns_, self._cached_layout = learnt.columns, layout
        vars(self).pop("_interactions", None)
        if learnt.interactions:
            self._interactions = learnt.interactions
        return learnt

    def _layout(self) -> Layout:
        last: Layout | None = self.__dict__.get("_cached_layout")
        if last and last.columns is self.columns_ and last.drop_reference == self.drop_reference:
            return last
        if "columns_" not in vars(self):
            raise compatible(NotFittedError)(
                "This TableEncoder is not fitted yet. Call 'fit' first."
            )
        self._cached_layout = self._new_layout(self.columns_, self._interactions)
        return self._cached_layout

    def _new_layout(self, columns: list[dict[str, Any]], pairs: Sequence[dict[str, Any]]) -> Layout:
        return Layout(columns, pairs, self.drop_reference, not self._no_intercept, self._automatic)

    def _for_model(self) -> Self:
        """Return the encoder without the choice of `set_output`, which no model file holds."""
        if not hasattr(self, "_sklearn_output_config"):
            return self
        plain = copy.copy(self)
        del plain._sklearn_output_config
        return plain

    def _stored_attributes(self) -> dict[str, Any]:
        attributes = super()._stored_attributes()
        attributes.pop("_cached_layout", None)
        return attributes

    @classmethod
    def _restore(cls, state: Any, name: str = "encoder_") -> Self:
        """Rebuild an encoder from the attributes in a file."""
        encoder = cls()
        restore(encoder, state, name)
        return encoder
