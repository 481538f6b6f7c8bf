"""From a real table to a model's features."""

from __future__ import annotations

import copy
import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from fastfit._signals import compatible, warn
from fastfit._stored import Stored
from fastfit._typing import ArrayLike
from fastfit._validation.features import Features, list_some
from fastfit._validation.parameters import check_choice
from fastfit._validation.saved_index import saved_indexes_of_frame
from fastfit.exceptions import NotFittedError
from fastfit.io._columns.counts import Counts

if TYPE_CHECKING:
    from fastfit.io._columns.batch import Batch


class TableEncoder(Stored):
    """Turns text, dates and missing values into features. It needs the extra ``io``.

    A text column gets a 0/1 feature for each level, and its missing cells are a level of their own.
    Dates count as days since 1970. A missing number or date becomes the training mean. Text that is
    mostly numbers or dates is read as such, and any other cell in it is an error. A saved
    index, such as ``Unnamed: 0``, is left out with a warning.

    Parameters
    ----------
    max_levels : int
        The most levels that a text column may have.
    drop_reference : bool
        Give each text column's commonest level no feature, as an unpenalised fit needs.
    text : list of str
        Columns to take as text whatever they hold, such as postal codes.

    Attributes
    ----------
    columns_ : list of dict
        Each column's ``name`` and ``kind``: "number" or "date" with a ``fill``, or "text" with its
        ``levels``, commonest first. A column with no values is left out. ``verbatim`` says that the
        level None stands for no text such as ``NA``.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"age": [20, None, 40], "town": ["Ely", "Rye", "Ely"]})
    >>> TableEncoder().fit(table).transform(table).rows(named=True)[1]
    {'age': 30.0, 'town=Ely': 0, 'town=Rye': 1}
    """

    drop_reference: bool
    text: Sequence[str]
    columns_: list[dict[str, Any]]

    def __init__(
        self, *, max_levels: int = 100, drop_reference: bool = False, text: Sequence[str] = ()
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike = None) -> Self:
        """Learn the kinds, levels and means of a pandas, Polars or Arrow frame. `y` is ignored."""
        from fastfit.io._columns.batch import batch_of, frame_of
        from fastfit.io._encoding.column_warnings import warn_of_row_numbers, without_indexes
        from fastfit.io._encoding.passes import learn_columns

        names = list(map(str, frame_of(X).columns))
        asked = [self.text] if isinstance(self.text, str) else self.text
        indexes = set(saved_indexes_of_frame(X, names)).difference(asked)
        batch = batch_of(X, without_indexes(names, indexes, "X"))
        warn_of_row_numbers(batch, [name for name in batch.columns if name not in asked])
        self.columns_ = learn_columns(lambda: [batch], list(batch.columns), **self.get_params())
        return self

    def transform(self, X: ArrayLike) -> Any:
        """Return a Polars frame of the features. An unseen level gets zeros, with a warning."""
        from fastfit.io._polars import pl

        features = self._frame_features(X)
        columns = dict(zip(self.get_feature_names_out(), features.data, strict=True))
        if self._output_library() != "pandas":
            return pl.DataFrame(columns)
        import pandas as pd

        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def fit_transform(self, X: ArrayLike, y: ArrayLike = None) -> Any:
        """Return ``fit(X).transform(X)``."""
        return self.fit(X).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> list[str]:
        """Return the features' names, such as ``"town=Ely"``. `input_features` is ignored."""
        names: dict[str, None] = {}
        for column in self._columns():
            own = [column["name"]]
            if column["kind"] == "text":
                levels = column["levels"][int(self.drop_reference) :]
                own = [f"{own[0]}={'(missing)' if level is None else level}" for level in levels]
            for name in own:
                while name in names:
                    name += "'"
                names[name] = None
        return list(names)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` return a "pandas" frame, or a "polars" one as by "default"."""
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

    def _output_library(self) -> str | None:
        if hasattr(self, "_sklearn_output_config"):
            return self._sklearn_output_config["transform"]
        sklearn = sys.modules.get("sklearn")
        return sklearn.get_config()["transform_output"] if sklearn else None

    def _for_model(self) -> Self:
        """Return the encoder without the choice of `set_output`, which no model file holds."""
        if not hasattr(self, "_sklearn_output_config"):
            return self
        plain = copy.copy(self)
        del plain._sklearn_output_config
        return plain

    def _columns(self) -> list[dict[str, Any]]:
        if "columns_" not in vars(self):
            raise compatible(NotFittedError)(
                "This TableEncoder is not fitted yet. Call 'fit' first."
            )
        return self.columns_

    def _features(self, batch: Batch, counts: Counts, strict: bool = False) -> Features:
        from fastfit.io._encoding.passes import encode_columns

        arrays = encode_columns(batch, self._columns(), self.drop_reference, counts, strict)
        return Features(arrays, batch.rows, len(arrays), None)

    def _frame_features(self, X: ArrayLike) -> Features:
        from fastfit.io._columns.batch import batch_of

        counts = Counts()
        features = self._features(batch_of(X, [c["name"] for c in self._columns()]), counts)
        if unseen := [name for name, count in counts.unseen.items() if count]:
            warn(f"Levels not seen in fit get zeros, in {list_some(unseen)}.", UserWarning)
        return features

    @classmethod
    def _restore(cls, state: Any) -> Self:
        """Rebuild an encoder from the attributes in a file."""
        encoder = cls()
        valid = isinstance(state, dict) and state.keys() == {*vars(encoder), "columns_"}
        if not (
            valid
            and isinstance(state["columns_"], list)
            and state["drop_reference"] in (False, True)
            and all(map(_is_column, state["columns_"]))
        ):
            raise ValueError("encoder_ is damaged")
        vars(encoder).update(state, drop_reference=bool(state["drop_reference"]))
        return encoder


def _is_column(column: Any) -> bool:
    match column:
        case {"name": str(), "kind": "number" | "date", "fill": float(fill)}:
            return math.isfinite(fill)
        case {"name": str(), "kind": "text", "levels": list(levels)}:
            are_texts = all(isinstance(level, str | None) for level in levels)
            return are_texts and 0 < len(set(levels)) == len(levels)
    return False
