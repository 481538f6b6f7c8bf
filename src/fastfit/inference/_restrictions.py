"""Reads equations such as ``a = 2 * b``. Nothing in them is run."""

import ast
import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.types import Floats


def linear_restrictions(
    given: str | Sequence[str], names: list[str]
) -> tuple[list[str], Floats, Floats]:
    """Return each equation's text, and R and q of R·coef = q."""
    listed = [given] if isinstance(given, str) else given
    if not (
        isinstance(listed, list | tuple) and listed and all(isinstance(t, str) for t in listed)
    ):
        raise TypeError(
            f"restrictions must be text such as 'a = 2 * b', or a list; got {given!r:.60}."
        )
    # A name may contain any symbol, as in region=north, so the longest that fits is taken first.
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    name = re.compile(rf"`({known})`|(?<![\w.`])({known})(?![\w.])")
    texts, rows = [], []
    for text in listed:
        plain = name.sub(lambda match: f"_{names.index(match[1] or match[2])}_", text)
        for equation in plain.split(","):
            sides = [side.strip() for side in re.split("==?", equation)]
            for left, right in itertools.pairwise(sides + ["0"] * (len(sides) == 1)):
                rows.append(_linear(left, names, text) - _linear(right, names, text))
                subtracted = right if re.fullmatch(r"[\w.]+", right) else f"({right})"
                shown = left if right == "0" else f"{left} - {subtracted}"
                texts.append(re.sub(r"_(\d+)_", lambda match: names[int(match[1])], shown))
                if not (rows[-1][:-1].any() and np.isfinite(rows[-1]).all()):
                    raise ValueError(f"{text!r} has an equation that restricts no coefficient.")
    return texts, np.array(rows)[:, :-1], -np.array(rows)[:, -1]


def _linear(side: str, names: list[str], text: str) -> Floats:
    """Return each term's multiple, and then the constant."""
    size = len(names) + 1
    error = ValueError(
        f"Cannot read {text!r:.200} as linear equations in the terms {list_some(names):.400}."
    )

    def of(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as value):
                return np.eye(1, size, size - 1)[0] * float(value)
            case ast.Name(word) if re.fullmatch(r"_\d+_", word) and int(word[1:-1]) < len(names):
                return np.eye(1, size, int(word[1:-1]))[0]
            case ast.Name(word):
                raise ValueError(
                    f"There is no term {word!r}. The terms are {list_some(names):.400}."
                )
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, value):
                return of(value) * (-1.0 if isinstance(sign, ast.USub) else 1.0)
            case ast.BinOp(first, ast.Add() | ast.Sub() as sign, second):
                return of(first) + of(second) * (-1.0 if isinstance(sign, ast.Sub) else 1.0)
            case ast.BinOp(first, ast.Mult() | ast.Div() as sign, second):
                left, right = of(first), of(second)
                if isinstance(sign, ast.Mult) and not left[:-1].any():
                    left, right = right, left
                if not right[:-1].any() and (right[-1] or isinstance(sign, ast.Mult)):
                    return left * right[-1] if isinstance(sign, ast.Mult) else left / right[-1]
        raise error

    try:
        return np.asarray(of(ast.parse(side, mode="eval").body))
    except (SyntaxError, RecursionError, MemoryError):
        raise error from None
