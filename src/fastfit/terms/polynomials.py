"""Polynomials that are orthonormal over the rows of the fit."""

import dataclasses
import math
from typing import Annotated, Self

import numpy as np

from fastfit._common.declared import FINITE
from fastfit._common.parameters import check_integer
from fastfit.terms.arithmetic import Arithmetic, E, linear
from fastfit.terms.columns import NumberColumn
from fastfit.terms.distribution import Distribution
from fastfit.terms.elementwise import MOST_DEGREE
from fastfit.terms.functions import Derived, Function, Variable

_Learnt = Annotated[tuple[float, ...], FINITE]


@dataclasses.dataclass(frozen=True)
class Poly(Function):
    """The polynomial of degree k is Π (x − root)·scale, over its own roots and the first k scales.

    That form keeps its digits, and reads x only k times.
    """

    degree: int = 2
    roots: _Learnt = dataclasses.field(default=(), repr=False)  # Of each degree in turn.
    scales: _Learnt = dataclasses.field(default=(), repr=False)

    # Scale to unit length, as R does, instead of unit variance.
    has_unit_length: bool = dataclasses.field(default=False, repr=False)

    learns = True

    def __post_init__(self) -> None:
        vars(self).update(degree=check_integer(self.degree, "degree", 1, MOST_DEGREE))

    @property
    def is_learnt(self) -> bool:
        return (len(self.scales), len(self.roots)) == (self.degree, math.comb(self.degree + 1, 2))

    def learnt(self, seen: Distribution) -> Self:
        if len(seen.values) <= self.degree:
            raise ValueError(
                f"{self.label} of degree {self.degree} needs more than the {len(seen.values)} "
                "distinct values that the column has."
            )
        # Lanczos' method. The leading blocks of its matrix have the roots as their eigenvalues.
        centre = seen.values[len(seen.values) // 2]
        unit = np.abs(seen.values - centre).max()
        x, jacobi = (seen.values - centre) / unit, np.zeros((self.degree + 1, self.degree))
        basis = [np.sqrt(seen.counts / seen.counts.sum())]
        for k in range(self.degree):
            left = x * basis[k]
            for j in 2 * [*range(k + 1)]:  # A second round takes off what rounding has left.
                jacobi[j, k] += (share := (left * basis[j]).sum())
                left -= share * basis[j]
            jacobi[k + 1, k] = math.hypot(*left)
            basis.append(left / jacobi[k + 1, k])
        roots = np.hstack([np.linalg.eigvalsh(jacobi[:k, :k]) for k in range(1, self.degree + 1)])
        roots, scales = centre + unit * roots, 1 / (unit * jacobi.diagonal(-1))
        scales[0] /= math.sqrt(seen.counts.sum()) if self.has_unit_length else 1
        return dataclasses.replace(self, roots=(*roots.tolist(),), scales=(*scales.tolist(),))

    def variables(self, column: NumberColumn) -> list[Variable]:
        own = (self.roots[math.comb(k, 2) :][:k] for k in range(1, self.degree + 1))
        return [
            Derived(
                column, _Product(self.column, roots, self.scales), self.label, f"[{len(roots)}]"
            )
            for roots in own
        ]


@dataclasses.dataclass(frozen=True)
class _Product(Function):
    roots: tuple[float, ...]
    scales: tuple[float, ...]

    def of(self, x: E, arithmetic: Arithmetic[E]) -> E:
        factors = zip(self.roots, self.scales, strict=False)
        return arithmetic.multiply([linear(arithmetic, x, -root, scale) for root, scale in factors])


def poly(column: str, degree: int = 2) -> Function:
    """Fit an orthogonal polynomial to a numeric column, instead of a straight line.

    There is one feature for each degree from 1 to `degree`. On the training data these features are
    uncorrelated, with mean 0 and variance 1, so high powers and columns far from 0 lose no
    precision.

    Parameters
    ----------
    column : str
        The column's name.
    degree : int
        The highest power, from 1 to 20.

    Returns
    -------
    term
        A term to list in ``TableEncoder(terms=[...])``.

    Examples
    --------
    >>> import polars as pl
    >>> encoder = TableEncoder(terms=[poly("year", 2)])
    >>> encoder.fit(pl.DataFrame({"year": [2020, 2021, 2022]})).get_feature_names_out()
    ['poly(year)[1]', 'poly(year)[2]']
    """
    return Poly(column, degree)
