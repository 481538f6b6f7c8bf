"""The distributions of test statistics, and the joint test of several terms."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.text_table import ShownAsFrame, TextTable
from fastfit._common.types import Floats
from fastfit.inference._covariance import Covariance


class Distribution(NamedTuple):
    """Student's t with these degrees of freedom, or the normal one for None."""

    degrees: int | None

    def pvalue(self, statistic: Floats) -> Floats:
        from scipy import special

        if self.degrees is None:
            return 2 * special.ndtr(-abs(statistic))
        return 2 * special.stdtr(self.degrees, -abs(statistic))

    def critical(self, level: float) -> float:
        from scipy import special

        tail = (1 - level) / 2
        return -float(
            special.ndtri(tail) if self.degrees is None else special.stdtrit(self.degrees, tail)
        )


@dataclass(frozen=True, eq=False, repr=False)
class WaldTest(ShownAsFrame):
    """The result of `Summary.wald_test` or `Summary.test`.

    ``to_frame()`` returns one row.

    Attributes
    ----------
    names : list of str
        The terms or restrictions that were tested.
    statistic : float
        F where the summary has t tests, and chi-squared where it has z tests.
    df : int
        The degrees of freedom: the number of terms or restrictions.
    denominator_df : int or None
        The denominator degrees of freedom of an F test.
    pvalue : float
    estimate, stderr : float or None
        For a single restriction in `Summary.test`, its left side minus its right side, and the
        standard error of that difference.
    """

    names: list[str]
    statistic: float
    df: int
    denominator_df: int | None
    pvalue: float
    estimate: float | None = None
    stderr: float | None = None

    def _frame_columns(self) -> dict[str, Any]:
        return {name: [value] for name, value in self._figures().items()}

    def _figures(self) -> dict[str, Any]:
        names = ("estimate", "stderr", "statistic", "df", "denominator_df", "pvalue")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _table(self) -> TextTable:
        kind = "Chi-squared" if self.denominator_df is None else "F"
        title = f"{kind} test that these are all zero: {list_some(self.names, 5)}"
        return TextTable(title, (), list(self._figures().items()))


def joint_test(
    names: list[str], estimates: Floats, covariance: Covariance, distribution: Distribution
) -> WaldTest | None:
    """Test that all the estimates are zero. Return None if their covariance is singular."""
    stderr = covariance.errors()
    if not ((stderr > 0).all() and covariance.has_full_rank([*range(len(names))], stderr)):
        return None
    return wald_test(names, estimates / stderr, covariance.matrix(units=stderr), distribution)


def wald_test(
    names: list[str], statistics: Floats, correlation: Floats, distribution: Distribution
) -> WaldTest:
    """Test terms jointly, from their own statistics and the correlation of those."""
    from scipy import special

    count, degrees = len(names), distribution.degrees
    values, vectors = np.linalg.eigh(correlation)
    squares = float((np.square(statistics @ vectors) / values).sum())
    if degrees is None:
        return WaldTest(names, squares, count, None, float(special.chdtrc(count, squares)))
    pvalue = float(special.fdtrc(count, degrees, squares / count))
    return WaldTest(names, squares / count, count, degrees, pvalue)
