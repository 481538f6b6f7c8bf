"""What each factor of a formula means: a column, levels, one of fastfit's terms, or Python."""

import ast
import difflib
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from fastfit import terms
from fastfit._common.messages import list_some
from fastfit.inference.formula.syntax import Factor, pointing
from fastfit.terms.computed import Expression, known_functions
from fastfit.terms.elementwise import Power
from fastfit.terms.functions import Function
from fastfit.terms.polynomials import Poly

_WORD = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'|(?<![\w.])([^\W\d][\w.]*)(\s*(?:\(|=(?!=)))?|\^""")
_OF_R = {"^": "**", "TRUE": "True", "FALSE": "False", "as.factor": "C"}
_FUNCTIONS = ("curve", "bins", "clip", "date_part", "poly")
_TREATMENT_CODING = ("Treatment", "contr.treatment")


class Meaning(NamedTuple):
    source: str | Expression  # A column, or what makes one or several.
    functions: tuple[Function, ...] = ()  # Of that column, in its place.
    is_category: bool = False  # Whatever it holds.
    reference: Any = None
    role: str = "term"  # Or "offset", or "exposure".

    @property
    def columns(self) -> list[str]:
        return [self.source] if isinstance(self.source, str) else [*self.source.columns.values()]


class Reader:
    """`scope` has the caller's names. Without it, nothing is evaluated."""

    def __init__(
        self, formula: str, columns: Collection[str], scope: Mapping[str, Any] | None
    ) -> None:
        self._formula, self._columns, self._scope = formula, columns, scope
        self._aliases: dict[str, str] = {}

    def meaning(self, factor: Factor) -> Meaning:
        if factor.is_name:
            return Meaning(self.column(factor.text))
        node = self._parsed(factor.text)
        try:
            builtin = self._own_meaning(node) if isinstance(node, ast.Call) else None
        except (TypeError, ValueError) as error:
            raise self._error(factor.text, f"In {factor.text}: {error}") from None
        return builtin or Meaning(self._source(node, factor.text))

    def response(self, factor: Factor) -> list[Meaning]:
        """Return the response, or the successes and the failures of ``cbind``."""
        match None if factor.is_name else self._parsed(factor.text):
            case ast.Call(func=ast.Name("cbind"), args=[first, second], keywords=[]):
                return [Meaning(self._source(own, self._shown(own))) for own in (first, second)]
        own = self.meaning(factor)
        if any(function.name != "log" for function in own.functions) or own.role != "term":
            return [Meaning(self._source(self._parsed(factor.text), factor.text))]
        return [own]

    def column(self, name: str) -> str:
        if name in self._columns:
            return name
        close = difflib.get_close_matches(name, list(self._columns), 1)
        listed = list_some(list(self._columns))
        advice = f"Did you mean {close[0]!r}?" if close else f"It has {listed:.300}."
        raise pointing(self._formula, name, f"The data has no column {name!r}. {advice}")

    def _error(self, text: str, problem: str) -> ValueError:
        return pointing(
            self._formula, text if text in self._formula else text.partition("(")[0], problem
        )

    def _parsed(self, text: str) -> ast.expr:
        """Give each column a name that Python can read, and take R's power sign."""

        def replaced(match: re.Match[str]) -> str:
            quoted, word, following = match.groups()
            head = word if word is None or word in self._columns else word.partition(".")[0]
            if quoted is None and (head not in self._columns or (following and head == word)):
                return _OF_R.get(word or match[0], word or match[0]) + (following or "")
            name = self.column(head if quoted is None else quoted)
            alias = next(
                (k for k, own in self._aliases.items() if own == name), f"_{len(self._aliases)}_"
            )
            self._aliases[alias] = name
            return alias + (match[0][len(name) :] if quoted is None else "")

        return ast.parse(_WORD.sub(replaced, text).strip(), mode="eval").body

    def _shown(self, node: ast.expr) -> str:
        return re.sub(
            r"\b_\d+_", lambda match: self._aliases.get(match[0], match[0]), ast.unparse(node)
        )

    def _source(self, node: ast.expr, label: str) -> str | Expression:
        if isinstance(node, ast.Name):
            return self._aliases.get(node.id) or self.column(node.id)
        names = dict.fromkeys(n.id for n in ast.walk(node) if isinstance(n, ast.Name))
        known = known_functions()
        columns = {name: self._aliases[name] for name in names if name in self._aliases}
        others = [name for name in names if name not in columns and name not in known]
        scope = self._scope or {}
        context = {name: scope[name] for name in others if name in scope}
        called = {ast.unparse(n.func) for n in ast.walk(node) if isinstance(n, ast.Call)}
        for name in (name for name in others if name not in context and name not in called):
            self.column(name)
        if self._scope is None:
            problem = f"{label} is not one of fastfit's own terms, and the command runs no code."
            raise self._error(label, f"{problem} Add it to the table as a column.")
        return Expression(label, ast.unparse(node), columns, context)

    def _own_meaning(self, call: ast.Call) -> Meaning | None:
        name, first = ast.unparse(call.func), next(iter(call.args), None)
        column = self._aliases.get(first.id) if isinstance(first, ast.Name) else None
        if first is not None and name in ("C", "factor", "relevel"):
            return Meaning(self._source(first, self._shown(first)), (), True, _reference(call))
        match name, call.args, call.keywords:
            case "offset", [ast.Call(func=ast.Name("log"), args=[ast.Name(alias)])], []:
                return Meaning(self._aliases.get(alias, alias), role="exposure")
            case "offset", _, _:
                if not (column and len(call.args) == 1):
                    raise ValueError("an offset is a column, or the log of one.")
                return Meaning(column, role="offset")
            case "I", [ast.BinOp(ast.Name(alias), ast.Pow(), ast.Constant(int(k)))], [] if (
                alias in self._aliases and k > 0
            ):
                return Meaning(self._aliases[alias], (Power(self._aliases[alias], k),))
            case "log" | "np.log", [_], [] if column:
                return Meaning(column, (terms.log(column),))
        if not column or name not in _FUNCTIONS:
            return None
        values = list(map(self._literal, call.args[1:]))
        options = {str(keyword.arg): self._literal(keyword.value) for keyword in call.keywords}
        made = _poly if name == "poly" else lambda *a, **k: (getattr(terms, name)(*a, **k),)
        return Meaning(column, made(column, *values, **options))

    def _literal(self, node: ast.expr) -> Any:
        """Take a bare word as the caller's variable, or else as text."""
        if not isinstance(node, ast.Name):
            return ast.literal_eval(node)
        word = self._aliases.get(node.id, node.id)
        value = (self._scope or {}).get(word)
        return value if isinstance(value, int | float | list | tuple) else word


def _poly(column: str, degree: int = 1, raw: bool = False) -> tuple[Function, ...]:
    orthogonal = Poly(column, degree, has_unit_length=True)
    return tuple(Power(column, k + 1) for k in range(degree)) if raw else (orthogonal,)


def _reference(call: ast.Call) -> Any:
    """Read the level of ``C(x, ref="a")`` or ``C(x, Treatment("a"))``."""
    given = [*call.args[1:], *(k.value for k in call.keywords)]
    if not given:
        return None
    if len(given) == 1 and all(k.arg in ("ref", "reference", "base") for k in call.keywords):
        match given[0]:
            case ast.Constant() | ast.UnaryOp():
                return ast.literal_eval(given[0])
            case ast.Call(func, args, keywords) if ast.unparse(func) in _TREATMENT_CODING:
                return _reference(ast.Call(func, [func, *args], keywords))
    raise ValueError(
        "only treatment coding is supported. C(x, ref='a') chooses the reference level."
    )
