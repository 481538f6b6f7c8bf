"""The table of coefficients."""

from dataclasses import dataclass
from typing import Any

from fastfit._text_table import ShownAsTable, TextTable, to_frame
from fastfit._typing import Array, Floats

_COLUMNS = ("coef", "stderr", "statistic", "pvalue", "low", "high")


@dataclass(frozen=True, eq=False, repr=False)
class Summary(ShownAsTable):
    """The result of `summarize`, with an entry for the intercept, if any, and then each column.

    Attributes
    ----------
    names : list of str
    coef, stderr, statistic, pvalue : ndarray
        The statistic is coef / stderr, and the p-value is two-sided.
    low, high : ndarray
        The confidence interval at `level`.
    aliased : boolean ndarray
        Terms in a linear dependency. The data does not determine them, so their errors are NaN.
    level : float
    method : str
    statistics : dict
        Figures of the whole fit.
    """

    names: list[str]
    coef: Floats
    stderr: Floats
    statistic: Floats
    pvalue: Floats
    low: Floats
    high: Floats
    aliased: Array
    level: float
    method: str
    statistics: dict[str, float]

    def to_frame(self, backend: str = "pandas") -> Any:
        """Return the table as a frame.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}

        Returns
        -------
        DataFrame or pyarrow.Table
        """
        columns = {name: getattr(self, name) for name in (*_COLUMNS, "aliased")}
        return to_frame({"term": self.names} | columns, backend)

    def _table(self) -> TextTable:
        tail = 50 * (1 - self.level)
        rows = []
        for j, name in enumerate(self.names):
            cells = [getattr(self, column)[j] for column in _COLUMNS]
            if self.aliased[j]:
                cells[1:] = ["aliased", "", "", "", ""]
            rows.append([name, *cells])
        notes = [
            f"{name}: {value:.6g}" if isinstance(value, float) else f"{name}: {value}"
            for name, value in self.statistics.items()
        ]
        headings = ("", *_COLUMNS[:4], f"{tail:.6g}%", f"{100 - tail:.6g}%")
        return TextTable(self.method, headings, rows, notes)
