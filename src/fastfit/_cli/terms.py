"""The words of --terms and --interactions, such as curve(age,knots=5) and log(income):town."""

import ast
import re
from collections.abc import Iterator

from fastfit import terms
from fastfit._common.messages import list_some
from fastfit._table.column_names import normal_name
from fastfit._table.files.table import Table
from fastfit.terms.functions import Function

_CALL = re.compile(r"\s*(\w+)\((.*)\)\s*", re.DOTALL)


def named_terms(table: Table, words: list[str]) -> list[str | Function]:
    """Read each column or term of --terms."""
    found = []
    for word in _listed(table, words, 1):
        if not (ways := list(_readings(table, word, 1))):
            raise ValueError(
                f"--terms takes a column, or a call of {list_some(terms.__all__, 10)}, as in "
                f"'curve(age,knots=5)'; got {word!r}. "
                f"The table has {list_some(table.columns):.400}."
            )
        found += ways[0]
    return found


def named_interactions(
    table: Table, words: list[str], flag: str
) -> list[tuple[str | Function, ...]]:
    """Read each A:B or A:B:C of a flag. A name may itself have a colon or a comma."""
    found = []
    for word in _listed(table, words, 2, 3):
        if len(ways := [*_readings(table, word, 2)] or [*_readings(table, word, 3)]) != 1:
            raise ValueError(
                f"{flag} takes two columns as A:B, or three as A:B:C, but {word!r} does not match "
                f"exactly one such set. The table has {list_some(table.columns):.400}."
            )
        found.append(tuple(ways[0]))
    return found


def _listed(table: Table, words: list[str], *counts: int) -> Iterator[str]:
    """Cut each word at the commas outside brackets, unless it can be read whole."""
    for word in words:
        is_whole = any(next(_readings(table, word, count), None) for count in counts)
        yield from [word] if is_whole else filter(None, re.split(r",(?![^()]*\))", word))


def _readings(table: Table, word: str, count: int) -> Iterator[list[str | Function]]:
    """Give each way to read a word as so many columns or terms, with colons between."""
    for end in [len(word)] if count == 1 else (m.start() for m in re.finditer(":", word)):
        if first := _column(table, word[:end]) or _term(table, word[:end]):
            rests = _readings(table, word[end + 1 :], count - 1) if count > 1 else [[]]
            yield from ([first, *rest] for rest in rests)


def _column(table: Table, word: str) -> str | None:
    is_known = normal_name(word) in map(normal_name, table.columns)
    return table.resolve([word])[0] if is_known else None


def _term(table: Table, word: str) -> Function | None:
    """Read a call whose first argument is a column. The others are literals, and are never run."""
    if not ((call := _CALL.fullmatch(word)) and call[1] in terms.__all__):
        return None
    inside = call[2] + ","
    for comma in reversed([*re.finditer(",", inside)]):
        given = inside[: comma.start()].strip()
        if column := _column(table, given) or _column(table, given.strip("'\"")):
            try:
                match ast.parse(f"f({inside[comma.end() :]})", mode="eval").body:
                    case ast.Call(func=ast.Name(), args=listed, keywords=named):
                        values = list(map(_literal, listed))
                        options = {str(own.arg): _literal(own.value) for own in named}
                    case _:
                        return None
            except (SyntaxError, ValueError):
                return None
            try:
                return getattr(terms, call[1])(column, *values, **options)  # type: ignore[no-any-return]
            except (TypeError, ValueError) as error:
                raise ValueError(f"In {word!r}: {error}") from None
    return None


def _literal(node: ast.expr) -> object:
    """Take a bare word, or a zone such as Europe/Paris, as text."""
    return (
        ast.unparse(node).replace(" ", "")
        if isinstance(node, ast.Name | ast.BinOp)
        else ast.literal_eval(node)
    )
