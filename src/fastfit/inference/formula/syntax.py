"""Cuts a formula into its parts, each of which formulaic parses into terms."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from fastfit._common.optional import needs_extra
from fastfit.terms.rules import MOST_MEMBERS

_TOKEN = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|[][(){}~|`"']""")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_LONGEST = 20_000  # formulaic then takes some seconds.
_FORM = "y ~ terms | absorbed effects | endogenous terms ~ instruments"


class Factor(NamedTuple):
    text: str
    is_name: bool  # Otherwise it is an expression.


Terms = list[tuple[Factor, ...]]


class Formula(NamedTuple):
    text: str
    response: Factor
    has_intercept: bool
    terms: Terms
    absorbed: Terms
    endogenous: Terms
    instruments: Terms


class FormulaError(ValueError):
    """Its arguments are a problem, a formula and a place in that."""

    def __str__(self) -> str:
        problem, text, at = self.args
        start = max(at - 60, 0)
        shown = re.sub(r"\s", " ", text[start : at + 40])
        return f"{problem}\n    {shown}\n    {' ' * (at - start)}^"

    @property
    def on_one_line(self) -> str:
        problem, text, at = self.args
        return f"{problem} That is at character {at + 1} of the formula: {text[at : at + 30]!r}."


def pointing(text: str, at: int | str, problem: str) -> ValueError:
    """Return an error that shows a place in the formula, or the first place of a word."""
    if isinstance(at, str):
        found = re.search(rf"(?<![\w.]){re.escape(at)}(?![\w.])", text)
        if not found:
            return ValueError(f"In the formula {text!r:.200}: {problem}")
        at = found.start()
    return FormulaError(problem, text, at)


def parse(text: str, others: Sequence[str]) -> Formula:
    """`others` are the columns that a dot may stand for."""
    if not isinstance(text, str):
        raise TypeError(f"formula must be text, such as 'y ~ x'; got {type(text).__name__}.")
    if len(text) > _LONGEST:
        raise ValueError(
            f"A formula has at most {_LONGEST:,} characters. A dot stands for all columns."
        )
    has_dot = re.search(r"(?<![\w.])\.(?![\w.])", text)
    return _parsed(text, tuple(others) if has_dot else ())


@functools.lru_cache(maxsize=256)
def _parsed(text: str, others: tuple[str, ...]) -> Formula:
    cuts = _separators(text)
    signs = "".join(text[k] for k in cuts)
    if signs not in ("~", "~|", "~|~", "~||~"):
        at = cuts[-1] if cuts else len(text)
        raise pointing(text, at, f"A formula is 'y ~ terms', or at most '{_FORM}'.")
    spans = list(zip([0, *(k + 1 for k in cuts)], [*cuts, len(text)], strict=True))
    response = _terms(text, *spans[0])[0]
    if len(response) != 1 or len(response[0]) != 1:
        problem = "The response must be one column or expression. Write a sum as I(a + b)."
        raise pointing(text, spans[0][0], problem)
    absorbed = _terms(text, *spans[2], is_absorbed=True)[0] if signs in ("~|", "~||~") else []
    endogenous, instruments = (
        _terms(text, *span)[0] if len(signs) > 2 else [] for span in spans[-2:]
    )
    if len(signs) > 2 and not (endogenous and instruments):
        raise pointing(text, cuts[-1], "Both sides of the second ~ need a term.")
    elsewhere = text[: spans[1][0]] + text[spans[1][1] :]
    unused = [n for n in others if not re.search(rf"(?<![\w.]){re.escape(n)}(?![\w.])", elsewhere)]
    terms, has_intercept = _terms(text, *spans[1], unused)
    return Formula(text, response[0][0], has_intercept, terms, absorbed, endogenous, instruments)


def _separators(text: str) -> list[int]:
    """Return the places of each ~ and | that is outside all brackets and quotes."""
    opened, cuts = [], []
    for match in _TOKEN.finditer(text):
        token, at = match[0], match.start()
        if token in ("`", "'", '"'):
            raise pointing(text, at, "This quote is never closed.")
        if token in _CLOSING:
            opened.append(at)
        elif token in _CLOSING.values():
            if not opened or _CLOSING[text[opened.pop()]] != token:
                raise pointing(text, at, "This bracket closes nothing.")
        elif token in ("~", "|") and not opened:
            cuts.append(at)
    if opened:
        raise pointing(text, opened[0], "This bracket is never closed.")
    return cuts


def _terms(
    text: str, start: int, end: int, others: Sequence[str] = (), is_absorbed: bool = False
) -> tuple[Terms, bool]:
    """Return a part's terms by rising degree, and whether it has an intercept."""
    with needs_extra("formula"):
        from formulaic.errors import FormulaicError
        from formulaic.parser import DefaultFormulaParser

    part = text[start:end]
    if not part.strip():
        raise pointing(text, start, "A term is missing here.")
    if "%in%" in _TOKEN.sub("", part):  # formulaic's would add main effects that R's does not.
        raise pointing(text, start + part.index("%in%"), "Write a %in% b as a:b.")
    if is_absorbed:
        part = re.sub(r"`[^`]*`|\^", lambda match: ":" if match[0] == "^" else match[0], part)
    context = {"__formulaic_variables_available__": others}
    try:
        parsed = DefaultFormulaParser().get_terms(part, context=context).root
    except (FormulaicError, SyntaxError) as error:
        problem, _, marked = str(getattr(error, "msg", error)).partition("\n\n")
        advice = " A column whose name is not a plain word goes in `backticks`."
        at = start + max(marked.find("⧛"), len(part) - len(part.lstrip()))
        raise pointing(text, at, problem + advice * isinstance(error, SyntaxError)) from None
    terms, has_intercept = [], False
    for term in parsed:
        if str(term) == "1":
            has_intercept = True
            continue
        if numbers := [own.expr for own in term.factors if own.eval_method.value == "literal"]:
            raise pointing(text, numbers[0], "A number is not a term. To multiply, write I(2 * x).")
        if len(term.factors) > MOST_MEMBERS:
            raise pointing(text, start, f"An interaction has at most {MOST_MEMBERS} members.")
        terms.append(tuple(Factor(f.expr, f.eval_method.value == "lookup") for f in term.factors))
    return sorted(terms, key=len), has_intercept
