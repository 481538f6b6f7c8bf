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
    """The result of `compare`. ``to_frame()`` returns a row for each term of each fit.

    Attributes
    ----------
    names : list of str
        The names of the fits.
    summaries : list of Summary
    tests : list of WaldTest or None
        Each fit's test against the previous fit, or None unless one is nested in the other.
    digits, stars
        As in `compare`.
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

        end = 2 * len(self._terms())  # Each has a row of estimates and a row of standard errors.
        notes = (rf"\multicolumn{{{width}}}{{l}}{{{_in_latex(note)}}} \\" for note in table.notes)
        body = [*map(line, table.rows[:end]), rule, *map(line, table.rows[end:]), rule, *notes]
        head = [rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}", rule, line(table.headings), rule]
        return "\n".join([*head, *body, r"\end{tabular}"])

    def _terms(self) -> list[str]:
        return [*dict.fromkeys(itertools.chain(*(fit.names for fit in self.summaries)))]

    def _frame_columns(self) -> dict[str, Any]:
        frames = [each._frame_columns() for each in self.summaries]
        fits = np.repeat(np.array(self.names, object), [len(each["term"]) for each in frames])
        return {"fit": fits} | {k: np.concatenate([each[k] for each in frames]) for k in frames[0]}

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
        marks = next((mark for limit, mark in _STARS.items() if summary.pvalue[j] < limit), "")
        estimate, stderr = self._number(summary.coef[j]), self._number(summary.stderr[j])
        return estimate + marks * self.stars, f"({stderr})"

    def _number(self, value: float | None) -> str:
        if value is None or isinstance(value, int):
            return "" if value is None else str(value)
        if 10**self.digits <= abs(value) + 0.5 < 1e15:
            return f"{value:.0f}"
        return f"{value:#.{self.digits}g}".rstrip(".")


def _in_latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def compare(
    fits: Sequence[Summary] | Mapping[str, Summary], *, digits: int = 4, stars: bool = True
) -> Comparison:
    """Show several fits side by side, and test each against the previous one if they are nested.

    Nested fits must have the same rows, response and family. With classical standard errors the
    test is an F test or a likelihood-ratio test, as in R's ``anova``. With other standard errors it
    is a Wald test of the added terms.

    Parameters
    ----------
    fits : list of Summary, or a dict of them by name
    digits : int
        The number of significant digits to show.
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
    is_list = isinstance(listed, list | tuple) and listed
    if not (is_list and all(isinstance(fit, Summary) for fit in listed)):
        raise TypeError(
            "fits must be a list or a dict of the results of ols, glm, quantreg or summarize."
        )
    numbered = [f"({k + 1})" for k in range(len(listed))]
    names = list(map(str, fits)) if isinstance(fits, Mapping) else numbered
    options = check_integer(digits, "digits", 1, 17), check_flag(stars, "stars")
    return Comparison(distinct_names(names), list(listed), _tests(listed), *options)


def _tests(fits: Sequence[Summary]) -> list[WaldTest | None]:
    """As in R, all the tests of a run of nested fits take the dispersion from its largest."""
    pairs = [sorted(own, key=lambda fit: -_residual_df(fit)) for own in itertools.pairwise(fits)]
    tests: list[WaldTest | None] = [None]
    for is_nested, group in itertools.groupby(pairs, lambda pair: _is_nested(*pair)):
        run = list(group)
        largest = min((large for _, large in run), key=_residual_df)
        tests += [_test(small, large, largest) if is_nested else None for small, large in run]
    return tests


def _residual_df(fit: Summary) -> int:
    return int(fit.statistics.get("residual_df", 0))


def _problem(fit: Summary) -> Problem | None:
    return None if vars(fit).get("_problem") is None else fit._checked_problem()


def _is_nested(smaller: Summary, larger: Summary) -> bool:
    """Tell whether the smaller fit's scores lie in the span of the larger fit's features."""
    small, large = _problem(smaller), _problem(larger)
    if small is None or large is None or small.fit.name != large.fit.name:
        return False
    if _residual_df(smaller) == _residual_df(larger):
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

    problem, count = large._checked_problem(), _residual_df(small) - _residual_df(large)
    is_classical = {fit._checked_basis().cov_type for fit in (small, large)} == {"classical"}
    if not (is_classical and problem.is_optimum) or problem.loss in ("huber", "quantile"):
        added = [name for name in large.names if name not in small.names]
        try:
            found = large.wald_test(added) if len(added) == count else None
        except ValueError:  # Some have no standard errors.
            return None
        if found is None:
            return None
        name = "Wald chi2" if found.denominator_df is None else "Wald F"
        return WaldTest([name], found.statistic, count, found.denominator_df, found.pvalue)
    if problem.fit.test != "t":
        gain = large.statistics["log_likelihood"] - small.statistics["log_likelihood"]
        ratio = max(2 * gain, 0)
        return WaldTest(["LR chi2"], ratio, count, None, float(special.chdtrc(count, ratio)))
    degrees = _residual_df(largest)
    scale = largest.statistics.get("dispersion") or _deviance(largest) / degrees
    ratio = max(_deviance(small) - _deviance(large), 0) / count / scale if scale else math.inf
    return WaldTest(["F"], ratio, count, degrees, float(special.fdtrc(count, degrees, ratio)))


def _deviance(fit: Summary) -> float:
    if "deviance" in fit.statistics:
        return fit.statistics["deviance"]
    return fit.statistics["residual_sd"] ** 2 * _residual_df(fit)
