"""Files that appear whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def check_destination(path: PathLike, sources: Iterable[PathLike] = ()) -> Path:
    """Return the file that writing to `path` would replace, unless that would do harm."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
    if target.exists():
        if not target.is_file():
            raise ValueError(f"Cannot write {path}: it is a folder or a device.")
        if any(target.samefile(source) for source in sources):
            raise ValueError(f"{path} is one of the inputs; write to another file.")
    return target


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a hidden file beside `path`, which takes its place if the block succeeds."""
    target = check_destination(path)
    aside = target.with_name(f".fastfit-{secrets.token_hex(8)}.tmp")
    try:
        with open(aside, "xb") as file:
            if target.exists():
                shutil.copymode(target, aside)
            yield aside
            os.fsync(file.fileno())
        os.replace(aside, target)
    except OSError as error:
        if error.filename not in (None, str(aside)):
            raise
        raise type(error)(f"Cannot write {path}: {error.strerror or error}") from None
    finally:
        aside.unlink(missing_ok=True)
