"""Several fits side by side, with the tests of those that are nested."""

import itertools
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfit._common.parameters import check_flag, check_integer
from fastfit._common.text_table import ShownAsFrame, TextTable, distinct_names, printable
from fastfit.exceptions import RankWarning
from fastfit.inference._problem import Problem
from fastfit.inference._summary import Summary
from fastfit.inference._tests import WaldTest
from fastfit.linear_model import LinearRegression

_STARS = {0.001: "***", 0.01: "**", 0.05: "*"}
_STATISTICS = (
    "rows",
    "clusters",
    "r2",
    "adjusted_r2",
    "within_r2",
    "pseudo_r2",
    "deviance",
    "aic",
    "first_stage_f",
)
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    c: f"\\text{name}{{}}"
    for c, name in zip(
        "\\^~<>|", ("backslash", "asciicircum", "asciitilde", "less", "greater", "bar"), strict=True
    )
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ShownAsFrame):
    """The result of `compare`. Its frame has a row for each term of each fit, with the numbers.

    Attributes
    ----------
    names : list of str
        Of the fits.
    summaries : list of Summary
    tests : list of WaldTest or None
        For each fit, its test against the one before, if one of the two is nested in the other.
    digits : int
    stars : bool
    """

    names: list[str]
    summaries: list[Summary]
    tests: list[WaldTest | None]
    digits: int
    stars: bool

    def to_html(self) -> str:
        """Return the table as HTML.

        Returns
        -------
        str
        """
        return self._table().html()

    def to_latex(self) -> str:
        """Return the table as a LaTeX ``tabular``, which needs no package.

        Returns
        -------
        str
        """
        table, rule, width = self._table(), r"\hline", len(self.names) + 1

        def line(cells: Sequence[str]) -> str:
            # The braces keep a first [ or * from being read as part of the line break before it.
            return "{}" + " & ".join(map(_in_latex, cells)) + r" \\"

        end = next(
            k
            for k, row in enumerate(table.rows)
            if row[0] == "rows" and k >= 2 * len(self._terms())
        )
        notes = (rf"\multicolumn{{{width}}}{{l}}{{{_in_latex(own)}}} \\" for own in table.notes)
        body = [*map(line, table.rows[:end]), rule, *map(line, table.rows[end:]), rule, *notes]
        head = [rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}", rule, line(table.headings), rule]
        return "\n".join([*head, *body, r"\end{tabular}"])

    def _terms(self) -> list[str]:
        return [*dict.fromkeys(itertools.chain(*(own.names for own in self.summaries)))]

    def _frame_columns(self) -> dict[str, Any]:
        frames = [own._frame_columns() for own in self.summaries]
        fits = np.repeat(np.array(self.names, object), [len(own["term"]) for own in frames])
        return {"fit": fits} | {k: np.concatenate([own[k] for own in frames]) for k in frames[0]}

    def _table(self) -> TextTable:
        rows: list[list[str]] = []
        places = [{name: j for j, name in enumerate(own.names)} for own in self.summaries]
        for name in self._terms():
            cells = (
                self._cells(own, at.get(name))
                for own, at in zip(self.summaries, places, strict=True)
            )
            estimates, errors = zip(*cells, strict=True)
            rows += [[name, *estimates], ["", *errors]]
        bases = [own._checked_basis() for own in self.summaries]
        absorbed = (
            re.search(r", absorbing (.*?)(, without .*)?$", own.method) for own in self.summaries
        )
        below = {
            name: [self._number(own.statistics.get(name)) for own in self.summaries]
            for name in _STATISTICS
        }
        below |= {
            "response": [own.response for own in bases],
            "errors": [own.cov_type for own in bases],
        }
        below["absorbed"] = [own[1] if own else "" for own in absorbed]
        below["against the last"] = [
            f"{own.names[0]} = {self._number(own.statistic)}" if own else "" for own in self.tests
        ]
        below["its p-value"] = [f"{own.pvalue:.3g}" if own else "" for own in self.tests]
        rows += [[name, *cells] for name, cells in below.items() if any(cells)]
        stars = " " + ", ".join(f"{mark} p < {limit}" for limit, mark in reversed(_STARS.items()))
        note = "Standard errors are in brackets." + stars * self.stars
        return TextTable("Comparison of fits", ["", *self.names], rows, [note])

    def _cells(self, summary: Summary, j: int | None) -> tuple[str, str]:
        if j is None:
            return "", ""
        if summary.aliased[j] or summary.separated[j]:
            return "aliased" if summary.aliased[j] else "separated", ""
        marks = next((own for limit, own in _STARS.items() if summary.pvalue[j] < limit), "")
        return self._number(
            summary.coef[j]
        ) + marks * self.stars, f"({self._number(summary.stderr[j])})"

    def _number(self, value: float | None) -> str:
        if value is None or isinstance(value, int):
            return "" if value is None else str(value)
        return (
            f"{value:.0f}"
            if 10**self.digits <= abs(value) + 0.5 < 1e15
            else f"{value:#.{self.digits}g}".rstrip(".")
        )


def _in_latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def compare(
    fits: Sequence[Summary] | Mapping[str, Summary], *, digits: int = 4, stars: bool = True
) -> Comparison:
    """Set several fits side by side, and test each against the one before where they are nested.

    Nested fits have the same rows, response and family. With classical errors the test is F or
    the likelihood ratio, as in R's ``anova``. With other errors it is Wald's, of the added terms.

    Parameters
    ----------
    fits : list of Summary, or a dict of them by name
    digits : int
        The significant digits that are shown.
    stars : bool
        Mark the p-values below 0.05, 0.01 and 0.001.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> data = {"y": [1, 3, 4, 8, 9], "a": [0, 1, 2, 3, 4], "b": [0, 1, 0, 1, 0]}
    >>> compare([ols("y ~ a", data), ols("y ~ a + b", data)]).tests[1].df
    1
    """
    listed = list(fits.values()) if isinstance(fits, Mapping) else fits
    if not (
        isinstance(listed, list | tuple)
        and listed
        and all(isinstance(own, Summary) for own in listed)
    ):
        raise TypeError(
            "fits must be a list or a dict of the results of ols, glm, quantreg or summarize."
        )
    names = (
        list(map(str, fits))
        if isinstance(fits, Mapping)
        else [f"({k + 1})" for k in range(len(listed))]
    )
    options = check_integer(digits, "digits", 1, 17), check_flag(stars, "stars")
    return Comparison(distinct_names(names), list(listed), _tests(listed), *options)


def _tests(fits: Sequence[Summary]) -> list[WaldTest | None]:
    """As in R, all the tests of a run of nested fits take the dispersion from its largest."""
    pairs = [sorted(own, key=lambda fit: -_left(fit)) for own in itertools.pairwise(fits)]
    tests: list[WaldTest | None] = [None]
    for is_nested, group in itertools.groupby(pairs, lambda pair: _is_nested(*pair)):
        run = list(group)
        largest = min((large for _, large in run), key=_left)
        tests += [_test(small, large, largest) if is_nested else None for small, large in run]
    return tests


def _left(fit: Summary) -> int:
    return int(fit.statistics.get("residual_df", 0))


def _problem(fit: Summary) -> Problem | None:
    return None if vars(fit).get("_problem") is None else fit._checked_problem()


def _is_nested(smaller: Summary, larger: Summary) -> bool:
    """Tell whether the larger's terms can make the smaller's scores, whatever they are called."""
    small, large = _problem(smaller), _problem(larger)
    if (
        small is None
        or large is None
        or _left(smaller) == _left(larger)
        or small.fit.name != large.fit.name
    ):
        return False
    if not all(np.array_equal(a, b) for a, b in zip(_rows(small), _rows(large), strict=True)):
        return False
    data, scores = large.data, small.scores.reshape(len(small.scores), -1)
    scores = scores[:, 1:] - scores[:, :1] if scores.shape[1] > 1 else scores
    scores = scores if data.offset is None else scores - data.offset[:, None]
    with warnings.catch_warnings(action="ignore", category=RankWarning):
        model = LinearRegression(fit_intercept=data.fit_intercept).fit(
            data.features, scores, data.weights
        )
    left, scores = data.counted(scores - model.predict(data.features)), data.counted(scores)
    return bool(abs(left).max() <= 1e-6 * np.ptp(scores) + 1e-12 * abs(scores).max())


def _rows(problem: Problem) -> list[Any]:
    return [problem.data.targets, problem.data.weights, problem.data.offset, problem.positions]


def _test(small: Summary, large: Summary, largest: Summary) -> WaldTest | None:
    from scipy import special

    problem, count = large._checked_problem(), _left(small) - _left(large)
    is_classical = {own._checked_basis().cov_type for own in (small, large)} == {"classical"}
    if not (is_classical and problem.is_optimum) or problem.loss in ("huber", "quantile"):
        added = [name for name in large.names if name not in small.names]
        try:
            found = large.wald_test(added) if len(added) == count else None
        except ValueError:  # Some have no errors.
            return None
        return found and WaldTest(
            ["Wald chi2" if found.denominator_df is None else "Wald F"],
            found.statistic,
            count,
            found.denominator_df,
            found.pvalue,
        )
    if problem.fit.test != "t":
        ratio = max(
            2 * (large.statistics["log_likelihood"] - small.statistics["log_likelihood"]), 0
        )
        return WaldTest(["LR chi2"], ratio, count, None, float(special.chdtrc(count, ratio)))
    scale = largest.statistics.get("dispersion") or _deviance(largest) / _left(largest)
    ratio = max(_deviance(small) - _deviance(large), 0) / count / scale if scale else math.inf
    return WaldTest(
        ["F"], ratio, count, _left(largest), float(special.fdtrc(count, _left(largest), ratio))
    )


def _deviance(fit: Summary) -> float:
    figures = fit.statistics
    return (
        figures["deviance"] if "deviance" in figures else figures["residual_sd"] ** 2 * _left(fit)
    )
