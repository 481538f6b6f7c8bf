"""Files that appear whole or not at all, and temporary ones."""

import contextlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

# Each is told of a temporary file before it is made, so as to remove it if this process is killed.
temporary_file_watchers: list[Callable[[Path], object]] = []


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
    temporary = _temporary_name(target.parent, ".tmp")
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.filename not in (None, str(temporary)):
            raise
        is_in_use = os.name == "nt" and isinstance(error, PermissionError) and error.filename2
        hint = ". Is it open in another program?" if is_in_use else ""
        raise type(error)(f"Cannot write {path}: {error.strerror or error}{hint}") from None
    finally:
        temporary.unlink(missing_ok=True)


def scratch_file(owner: object, suffix: str) -> Path:
    """Make an empty, private file that lasts as long as `owner`."""
    path = _temporary_name(Path(tempfile.gettempdir()), suffix)
    path.touch(0o600, exist_ok=False)
    weakref.finalize(owner, path.unlink, missing_ok=True)
    return path


def _temporary_name(folder: Path, suffix: str) -> Path:
    path = folder / f".fastfit-{os.urandom(8).hex()}{suffix}"
    for watcher in temporary_file_watchers:
        watcher(path)
    return path
