"""Which files are the table. A folder is the glob of all that is in it, so one rule serves both."""

import fnmatch
import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote

import numpy as np

from fastfit._common.messages import list_some
from fastfit._common.output_files import PathLike
from fastfit._common.signals import warn
from fastfit._table.column_names import normal_name
from fastfit._table.files import formats
from fastfit._table.files.formats import input_format
from fastfit._table.files.options import ReadOptions

# In these tables a log says which files are current, and the others stay on disk.
_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json*": "an Iceberg table",
    "snapshot/snapshot-[0-9]*": "a Paimon table",
    "_spark_metadata": "the output of a Spark stream",
}
_NO_DATA = re.compile(
    r"(?i)(readme|licen[cs]e)(\.txt)?|\._.*|thumbs\.db|desktop\.ini"
    r"|.*\.(crc|md|rst|pdf|png|jpg|svg|py|ipynb|r|sh|toml|ya?ml)"
)
_LAST_OF_SCORES = re.compile(r"(?s)(.*\0)?prediction(_\d+|\0(probability|reason_1\0).*)?")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

Keys: TypeAlias = dict[str, str | None]  # From the names of ``key=value`` folders.


class Listing(NamedTuple):
    source: PathLike
    format: str
    files: dict[Path, Keys]  # In order, each with the keys that lead to it from the source.
    outer_keys: Keys  # Those in the source's own path, which all files share.

    def keys_with(self, names: Sequence[str]) -> dict[Path, Keys]:
        """Return each file's keys. An outer key is a column only if it is among `names`."""
        asked = set(map(normal_name, names))
        outer = {key: value for key, value in self.outer_keys.items() if normal_name(key) in asked}
        return {path: outer | keys for path, keys in self.files.items()}


def list_table(
    source: PathLike | Sequence[PathLike], destination: PathLike | None = None
) -> Listing:
    """List the files, with part-2 before part-10, and warn of any data that is left out.

    A name that exists is never a pattern. Earlier scores at `destination` need no warning.
    """
    if not isinstance(source, str | os.PathLike):
        return _joined([list_table(own, destination) for own in source])
    name = Path(os.path.expanduser(source))
    if name.is_file():
        if not (kind := input_format(name)):
            raise ValueError(f"{name} must end in one of {formats.input_suffixes()}.")
        return Listing(source, kind, {name: {}}, _keys_of(name.parent))

    root, pattern = _split_pattern(name)
    is_hidden = dict(_matches(root, pattern, False, ())) if root.is_dir() else {}
    paths = sorted((p for p in is_hidden if not _NO_DATA.fullmatch(p.name)), key=_natural_order)
    hidden = [path for path in paths if is_hidden[path] and input_format(path)]
    unreadable = [path for path in paths if not is_hidden[path] and not input_format(path)]
    paths = [path for path in paths if not is_hidden[path] and input_format(path)]
    _refuse_logged_tables(paths)
    # Spark writes one for a partition with no rows.
    empty = [path for path in paths if input_format(path) == "csv" and not path.stat().st_size]
    files, repeated = _once_each(paths, root)
    for path in empty:
        files.pop(path, None)
    scores = _earlier_scores(list(files))
    files = {path: keys for path, keys in files.items() if path not in scores}
    if destination is not None:
        replaced = os.path.realpath(os.path.expanduser(destination))
        scores = [path for path in scores if os.path.realpath(path) != replaced]

    reasons = {
        "a name that starts with '_' or '.' marks a file as not part of a table": hidden,
        "the suffix is not that of a supported format": unreadable,
        "the file is empty": empty,
        "the same file is read under another name": repeated,
        "the last columns are scores, which the other files lack": scores,
    }
    left_out = [
        f"Left out of {source}, as {reason}: {list_some([path.as_posix() for path in some], 5)}."
        for reason, some in reasons.items()
        if some
    ]
    if not files:
        raise FileNotFoundError(" ".join([f"No table was found at {source}.", *left_out]))
    kind = _one_format(source, list(files))
    for message in left_out:
        warn(message, UserWarning)
    return Listing(source, kind, files, _keys_of(root))


def _joined(listings: list[Listing]) -> Listing:
    """Return the files of several sources, in their order."""
    if len(listings) < 2:
        if not listings:
            raise ValueError("The list of files is empty.")
        return listings[0]
    source, seen = f"{listings[0].source} and {len(listings) - 1:,} more", set()
    for path in (path for own in listings for path in own.files):
        if (real := os.path.realpath(path)) in seen:
            raise ValueError(f"{path} is listed twice, so its rows would count twice.")
        seen.add(real)
    shared = {
        k: v
        for k, v in listings[0].outer_keys.items()
        if all((k, v) in own.outer_keys.items() for own in listings)
    }
    files = {
        path: {k: v for k, v in own.outer_keys.items() if k not in shared} | keys
        for own in listings
        for path, keys in own.files.items()
    }
    return Listing(source, _one_format(source, list(files)), files, shared)


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.as_posix())


def _split_pattern(name: Path) -> tuple[Path, Sequence[str]]:
    """Return the folder that a pattern starts from, and the pattern's parts below it."""
    for root in (name, *name.parents):
        if root.is_dir():
            return root, name.relative_to(root).parts
    return name, ()


def _matches(
    path: Path, pattern: Sequence[str], hidden: bool, above: tuple[str, ...]
) -> Iterator[tuple[Path, bool]]:
    """Give each file that matches or is in a folder that does, and whether it is hidden.

    The module glob passes over hidden names, and folders that it cannot open, without a word.
    """
    if not path.is_dir():
        if not pattern:
            yield path, hidden
        return
    if (real := os.path.realpath(path)) in above:  # A link back to a folder that holds it.
        return
    part, *rest = pattern or ["*"]
    if part == "**":
        yield from _matches(path, rest, hidden, above)
        if not rest:
            return
        rest = list(pattern)
    if part == "..":
        yield from _matches(path / part, rest, hidden, ())
        return
    for name in fnmatch.filter(os.listdir(path), part):
        # As in Spark and Hive, a key may start with an underscore. A pattern may ask for the mark.
        marked = name[0] == "." or (name[0] == "_" and "=" not in name)
        hides = hidden or (marked and part[0] != name[0])
        try:
            yield from _matches(path / name, rest, hides, (*above, real))
        except OSError:
            if not hides:
                raise


def _refuse_logged_tables(paths: list[Path]) -> None:
    folders = {Path(os.path.abspath(path)).parent for path in paths}
    folders |= {folder.resolve() for folder in folders}
    for folder in sorted(folders.union(*(folder.parents for folder in folders))):
        for pattern, what in _LOGS.items():
            if log := next(folder.glob(pattern), None):
                raise ValueError(
                    f"{folder} is {what}: only its log, {log.relative_to(folder)}, tells which "
                    "files hold its current rows. Export those to Parquet first."
                )


def _keys_of(folder: Path) -> Keys:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _once_each(paths: list[Path], root: Path) -> tuple[dict[Path, Keys], list[Path]]:
    """Return the files with their keys, and the further names of those that have several."""
    files, repeated, seen = {}, [], set()
    for path in paths:
        keys, status = _keys_of(path.relative_to(root).parent), path.stat()
        # Under other keys, the same bytes are other rows. Some file systems number no files.
        identity = (status.st_dev, status.st_ino or path.resolve(), *keys.items())
        if identity in seen:
            repeated.append(path)
        else:
            seen.add(identity)
            files[path] = keys
    return files, repeated


def _earlier_scores(paths: list[Path]) -> list[Path]:
    """Find what scoring a folder into itself has left there."""
    if len(paths) < 2:
        return []
    headers = {path: _first_names(path) for path in paths}
    scores = {path for path in paths if _LAST_OF_SCORES.fullmatch("\0".join(headers[path]))}
    # The table itself may have such a column, and its files may order their columns differently.
    others = {frozenset(names) for path, names in headers.items() if path not in scores}
    return [p for p in paths if others and p in scores and frozenset(headers[p]) not in others]


def _first_names(path: Path) -> list[str]:
    """Return the names of the columns, roughly. An array of one dimension is of scores."""
    kind = input_format(path)
    try:
        if kind == "npy":
            return ["prediction"] if np.lib.format.open_memmap(path, "r").ndim == 1 else []
        if kind == "csv":
            with io.TextIOWrapper(formats.open_bytes(path), "utf-8-sig", "replace") as file:
                return [name.strip('"\n ') for name in re.split("[,\t;|]", file.readline(1 << 20))]
        from fastfit._table.files.typed_readers import typed_file

        return typed_file(path, ReadOptions(), {}).names
    except (ValueError, *formats.READ_ERRORS):  # Reading it with the table will tell what is wrong.
        return []


def _one_format(source: PathLike, paths: list[Path]) -> str:
    examples = {input_format(path) or "": path.as_posix() for path in reversed(paths)}
    if len(examples) > 1:
        raise ValueError(
            f"{source} mixes {' and '.join(sorted(examples))} files, such as "
            f"{list_some(sorted(examples.values()))}; choose some with a glob."
        )
    unpacked: dict[Path, Path] = {}
    for path in paths:
        other = unpacked.setdefault(formats.without_compression(path), path)
        if other != path:
            raise ValueError(f"{other} and {path} may hold the same rows; choose one with a glob.")
    return next(iter(examples))
