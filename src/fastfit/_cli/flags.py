"""Rewrites the library's messages, which name Python's keywords, to name the command's flags.

A message names a keyword as `skip_rows` or `skip_rows=2`, or starts with it, as in "cv must",
"cv=9 needs" and "sample_weight is".
"""

import argparse
import re

_KEYWORD = re.compile(
    r"(?<![^ (])`(?P<quoted>\w+(?:=[^`]+)?)`"
    r"|(?:^|(?<=: ))(?P<bare>\w+(?= must )|\w+=[\d.]+(?= )|[a-z]+_\w+(?= ))"
)
# A flag is its keyword with hyphens, but for these.
_RENAMED = {
    "pos_label": "positive",
    "n_threads": "threads",
    "l1_ratios": "l1_ratio",
    "sample_weight": "weight",
}
_OF_FIT = ("text",)  # Advice may be to fit again.
_LEAVING_OUT = re.compile(r"[Ll]eave (it|some) out(?=[,.])")  # For this Python has no keyword.


def with_flags(message: str, arguments: argparse.Namespace) -> str:
    def flag(match: re.Match[str]) -> str:
        keyword, _, value = (match["quoted"] or match["bare"]).partition("=")
        name = _RENAMED.get(keyword, keyword)
        if name not in arguments and name not in _OF_FIT:
            return match[0]
        option = "--" + name.replace("_", "-")
        if value == "None":
            return f"Omitting {option}"
        return option if value in ("", "True") else f"{option} {value}"

    if "drop" in arguments:
        message = _LEAVING_OUT.sub(r"\g<0> with --drop", message)
    return _KEYWORD.sub(flag, message)
