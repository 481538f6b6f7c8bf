"""Finds a misplaced quote. Polars pairs it with the next one, and merges the rows between them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fastfit import _fastfit_core as core


class BadQuote(NamedTuple):
    offset: int  # In bytes. Within a quoted value, it is that of the opening quote.
    is_unclosed: bool


def first_bad_quote(blocks: Iterable[bytes], separator: str) -> BadQuote | None:
    """Check blocks of whole lines.

    A value that starts with a quote must end with one, and double those between. Any other value
    may hold quotes as they are, if they pair up within its line.
    """
    edges = re.escape(separator) + r"\r\n"
    opening = rf'(?<![^{edges}])"(?:[^"]++|"")*+'
    quoted, literal = rf'{opening}"(?![^{edges}])', rf'(?<=[^{edges}])"[^"\r\n]*+(?<![{edges}])"'
    valid = re.compile(rf'(?:[^"]++|{quoted}|{literal})*+(?P<open>{opening}\Z)?'.encode())
    end, opened = 0, None
    for lines in blocks:
        start, end = end, end + len(lines)
        if b'"' not in lines:
            continue
        block = lines if opened is None else b'"' + lines
        if core.are_quotes_delimiters(block, separator):
            opened = None
            continue
        match = valid.match(block)
        assert match is not None  # It matches the empty text.
        stop = match.start("open") if match["open"] else match.end()
        if stop == len(block):
            opened = None
        elif stop or opened is None:
            opened = start + stop - (len(block) - len(lines))
        if opened is not None and match.end() < len(block):
            return BadQuote(opened, False)
    return None if opened is None else BadQuote(opened, True)
