"""Finds a misplaced quote. Polars pairs it with the next one, and merges the rows between them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastfit._common.types import Array

_QUOTE, _LAST_LINE_END = ord('"'), ord("\r")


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
        if _are_all_delimiters(block, separator):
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


def _are_all_delimiters(block: bytes, separator: str) -> bool:
    """Tell whether the quotes by turns open and close a value, or are doubled within one.

    This takes a bit for each byte, as simdjson does, and a tenth of the regular expression's time.
    """
    text = np.frombuffer(block, np.uint8)
    quotes = _bits(text == _QUOTE)
    others = ~(quotes | _bits(text == ord(separator)) | _bits(text <= _LAST_LINE_END))
    inside = quotes.copy()  # Becomes the parity of the quotes so far.
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
    # Outside a quoted value, nothing but a separator or a line end may touch a quote.
    beside = quotes << 1 | quotes >> 1
    beside[1:] |= quotes[:-1] >> 63
    beside[:-1] |= quotes[1:] << 63
    return not (inside[-1] >> 63 or (beside & others & ~inside).any())


def _bits(mask: Array) -> Array:
    words = np.zeros(len(mask) // 64 + 1, "<u8")
    packed = np.packbits(mask, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words
