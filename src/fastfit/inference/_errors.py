"""The kind of standard errors that was asked for, and the covariance that it gives."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit._common.parameters import check_choice, check_integer
from fastfit._common.types import Array, ArrayLike, Floats
from fastfit.inference._absorbed import Absorbed
from fastfit.inference._bread import Bread
from fastfit.inference._clusters import Clustering, least_count, read_clusters
from fastfit.inference._covariance import Covariance
from fastfit.inference._families import Fit
from fastfit.inference._panel import Panel, read_panel

COV_TYPES = ("auto", "classical", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC")
_LEVERAGE_POWERS = {"HC2": 1, "HC3": 2}


class Errors(NamedTuple):
    cov_type: str
    ways: list[Clustering]
    lags: int
    series: Panel | None
    clusters: int = 0  # The fewest of any way that have weight.

    @classmethod
    def checked(
        cls,
        cov_type: str,
        clusters: Any,
        lags: Any,
        panel: Any,
        X: ArrayLike,
        rows: int,
        weights: Array | None,
    ) -> "Errors":
        cov_type = check_cov_type(cov_type, clusters, lags, panel)
        lags = 0 if lags is None else check_integer(lags, "lags", 0)
        if lags >= rows:
            raise ValueError(f"lags must be less than the {rows} rows; got {lags}.")
        ways = [] if clusters is None else read_clusters(clusters, X, rows)
        series = None if panel is None else read_panel(panel, X, weights, rows, lags)
        return cls(cov_type, ways, lags, series)

    def for_fit(self, fit: Fit, absorbed: Absorbed | None) -> "Errors":
        """Resolve "auto", and refuse a kind that this fit does not support."""
        cov_type = fit.default_cov_type if self.cov_type == "auto" else self.cov_type
        if absorbed and cov_type == "HAC" and not self.series:
            raise ValueError(
                "With absorb, lags needs panel=(unit, time), or they would run from one unit's "
                "rows into the next. For a single series, pass panel=(None, time)."
            )
        if cov_type == "classical" and not fit.has_classical_errors:
            raise ValueError(
                "A weighted Huber or quantile fit has no classical standard errors; use 'HC0'."
            )
        if cov_type in _LEVERAGE_POWERS and (absorbed or fit.probabilities is not None):
            what = "absorb" if absorbed else "more than two classes"
            raise ValueError(f"cov_type={cov_type!r} is not supported with {what}; use 'HC1'.")
        return self._replace(cov_type=cov_type)

    def counted(self, weights: Array | None) -> "Errors":
        return self._replace(clusters=least_count(self.ways, weights)) if self.ways else self

    @property
    def name(self) -> str:
        newey_west = f"{'panel ' if self.series else ''}Newey-West ({self.lags} lags)"
        return {"cluster": "clustered", "HAC": newey_west}.get(self.cov_type, self.cov_type)

    def degrees(self, residual_df: int | None) -> int | None:
        """Return the degrees of freedom of t, given what they would be without clusters."""
        return self.clusters - 1 if self.ways else residual_df

    def factor(self, rows: int, rank: int, absorbed: Absorbed | None) -> float:
        """Return the correction of a sandwich for small samples."""
        if self.cov_type not in ("HC1", "cluster"):
            return 1.0
        left = rows - rank - (absorbed.parameter_count(self.ways) if absorbed else 0)
        return (rows - 1) / left * self.clusters / (self.clusters - 1) if self.ways else rows / left

    def covariance(
        self,
        bread: Bread,
        dispersion: float,
        factor: float,
        decrement: float = 0.0,
        absorbed: Absorbed | None = None,
        is_centred: bool = True,
    ) -> Covariance:
        """`is_centred` says that the scores add up to zero, as at a fit's optimum."""
        if self.cov_type == "classical":
            return Covariance(bread.root, None, dispersion)
        meats = list(map(bread.meat, self.ways)) or [self._meat_of_rows(bread)]
        ways, meat = self.ways, meats[0]
        if len(ways) > 1:
            meat = meats[0] + meats[1] - bread.meat(ways[0].crossed(ways[1]))
        unmeasured = _unmeasured(bread, meats, ways, absorbed) if is_centred else None
        found = Covariance(bread.root, meat, factor, bread.noise(meat, decrement), unmeasured)
        found = found.without_negative_variances() if len(ways) > 1 else found
        return found._replace(most_terms=self.clusters - 1 if len(self.ways) == 1 else math.inf)

    def _meat_of_rows(self, bread: Bread) -> Floats:
        if self.cov_type in _LEVERAGE_POWERS:
            return bread.corrected_meat(_LEVERAGE_POWERS[self.cov_type])
        if self.series is None:
            return bread.meat(lags=self.lags)
        return np.asarray(sum(map(bread.meat, self.series.windows(self.lags))) / (self.lags + 1))


def check_cov_type(cov_type: str, clusters: Any, lags: Any, panel: Any) -> str:
    check_choice(cov_type, "cov_type", COV_TYPES)
    if panel is not None and lags is None:
        raise ValueError("panel needs lags. To cluster standard errors by unit, pass clusters.")
    if clusters is not None and lags is not None:
        raise ValueError("Pass clusters or lags, and not both.")
    for own_type, name, given in (("cluster", "clusters", clusters), ("HAC", "lags", lags)):
        if given is None and cov_type == own_type:
            raise ValueError(f"cov_type={own_type!r} needs {name}.")
        if given is not None:
            if cov_type not in ("auto", own_type):
                raise ValueError(f"With {name}, cov_type must be {own_type!r}; got {cov_type!r}.")
            return own_type
    return cov_type


def _unmeasured(
    bread: Bread, meats: list[Floats], ways: list[Clustering], absorbed: Absorbed | None
) -> Floats | None:
    """Return an orthonormal basis of all that rests on one cluster of any way, or on one row."""
    from scipy import linalg

    each: Sequence[Clustering | None] = ways or [None]
    parts = list(map(bread.unmeasured, meats, each))
    parts += [absorbed.unmeasured(bread, way) for way in each if absorbed]
    if not (directions := np.hstack(parts)).size:
        return None
    return np.asarray(
        linalg.orth(directions / np.linalg.norm(directions, axis=0).clip(1e-300), 1e-6)
    )
