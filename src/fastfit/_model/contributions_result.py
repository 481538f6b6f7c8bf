"""The result of `contributions`."""

import dataclasses
from typing import Any

import numpy as np

from fastfit._common.parameters import check_integer
from fastfit._common.text_table import ShownAsTable, TextTable, to_frame

_SHOWN_ROWS, _SHOWN_COLUMNS = 5, 20


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Contributions(ShownAsTable):
    """The result of `contributions`: ``baseline + values.sum(axis=1)`` is the linear predictor.

    Attributes
    ----------
    names : list
        The columns of X that the model reads, in the order of the fit: ``x0``, ``x1`` and so on if
        they have no names.
    baseline : float, or ndarray of shape (outputs,)
        The linear predictor of the reference row.
    values : ndarray of shape (rows, names), or (rows, names, outputs)
        The outputs are several targets, or more than two classes. For sparse X it is a CSR array,
        or a list with one for each output.
    scale : str
        What the values add up to. With two classes it names the class that they explain.
    """

    __module__ = "fastfit"  # Pickles name a class by its module.

    names: list[Any]
    baseline: Any
    values: Any
    scale: str = "linear predictor"

    def to_frame(self, backend: str = "pandas", *, output: int | None = None) -> Any:
        """Return the values as a frame, with a column for each name.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}
        output : int, optional
            The position of a class or a target, where there are several.

        Returns
        -------
        DataFrame or pyarrow.Table
        """
        outputs = np.size(self.baseline)
        if output is None and outputs > 1:
            raise ValueError(f"There are {outputs} classes or targets; choose one with `output`.")
        values = self._of_output(check_integer(output or 0, "output", 0, outputs - 1))
        if not isinstance(values, np.ndarray):
            raise TypeError("The contributions of sparse X cannot be made a frame; use `values`.")
        return to_frame(dict(zip(map(str, self.names), values.T, strict=True)), backend)

    def _of_output(self, output: int) -> Any:
        if isinstance(self.values, list):
            return self.values[output]
        return self.values[:, :, output] if self.values.ndim == 3 else self.values

    def _table(self) -> TextTable:
        values, outputs = self._of_output(0), np.size(self.baseline)
        top = values[:_SHOWN_ROWS]
        top = top if isinstance(top, np.ndarray) else top.toarray()
        shown = np.argsort(-np.abs(top).max(axis=0), kind="stable")[:_SHOWN_COLUMNS]
        baseline = float(np.ravel(self.baseline)[0])
        rows = [["(baseline)", *[baseline] * len(top)]]
        rows += [[self.names[j], *top[:, j].tolist()] for j in shown]
        rows.append([f"({self.scale})", *(baseline + top.sum(axis=1)).tolist()])
        title = (
            f"Contributions: {len(top)} of {values.shape[0]:,} rows, "
            f"{len(shown)} of {len(self.names):,} columns"
        )
        if outputs > 1:
            title += f", the first of {outputs} outputs"
        return TextTable(title, ["", *(f"row {i}" for i in range(len(top)))], rows)
