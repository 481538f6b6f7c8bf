"""Files that appear whole or not at all, and temporary ones."""

import contextlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    with replacing_all([path]) as (temporary,), explained(path, temporary):
        yield temporary


@contextlib.contextmanager
def replacing_all(paths: Sequence[PathLike]) -> Iterator[list[Path]]:
    """Do so for several files, which are all replaced or all left as they were."""
    targets = list(map(check_destination, paths))
    temporaries = [_temporary_name(own.parent, ".tmp") for own in targets]
    files, earlier = list(zip(paths, targets, temporaries, strict=True)), {}
    try:
        for path, target, temporary in files:
            with explained(path, temporary):
                temporary.touch(exist_ok=False)
                if target.exists():
                    shutil.copymode(target, temporary)
        yield temporaries
        for path, target, temporary in files:
            with explained(path, temporary):
                _sync(temporary)
                if target != targets[-1] and target.exists():
                    earlier[target] = _temporary_name(target.parent, ".old")
                    shutil.copy2(target, earlier[target])
        try:
            for path, target, temporary in files:
                with explained(path, temporary):
                    os.replace(temporary, target)
        except BaseException:
            is_done = not temporaries[-1].exists()
            for _, target, temporary in () if is_done else files:
                if not temporary.exists():
                    os.replace(earlier[target], target) if target in earlier else target.unlink()
            raise
    finally:
        for temporary in (*temporaries, *earlier.values()):
            temporary.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    # Windows syncs only a file that is open for writing, which a read-only mode elsewhere forbids.
    with open(path, "r+b" if os.name == "nt" else "rb") as file:
        os.fsync(file.fileno())


@contextlib.contextmanager
def explained(path: PathLike, temporary: Path) -> Iterator[None]:
    """Name the file that could not be written, in place of its temporary one."""
    try:
        yield
    except OSError as error:
        if error.filename not in (None, str(temporary)):
            raise
        is_in_use = os.name == "nt" and isinstance(error, PermissionError) and error.filename2
        hint = ". Is it open in another program?" if is_in_use else ""
        raise type(error)(f"Cannot write {path}: {error.strerror or error}{hint}") from None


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
