"""Keeps a stream's encoded batches on disk, so that a fit of many passes reads its table once."""

import contextlib
import pickle
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from fastfit._cli.sample import Sample
from fastfit.terms.spec import ModelSpec


class Spool:
    """The system removes its file, however the process ends, and no other user can open it.

    Where the disk has too little room, each pass reads the table instead.
    """

    def __init__(self, read: Callable[[], Iterable[Sample]], spec: ModelSpec) -> None:
        self._read, self._spec = read, spec
        self._file: IO[bytes] | None = None
        with contextlib.suppress(OSError):
            self._file = tempfile.TemporaryFile(prefix=".fastfit-")  # noqa: SIM115
        self._count: int | None = None  # Of the batches, once all have been written.

    def batches(self) -> Iterator[Sample]:
        """Make one pass."""
        if self._file is None:
            yield from self._read()
            return
        self._file.seek(0)
        if self._count is None:
            count = 0
            for sample in self._read():
                self._write(sample)
                count += 1
                yield sample
            self._count = count
            return
        for _ in range(self._count):
            X, y, weights = pickle.load(self._file)
            yield Sample(X._replace(labels=self._spec.labels, spec=self._spec), y, weights)

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with contextlib.suppress(OSError):  # It tries again to write what did not fit.
                file.close()

    def _write(self, sample: Sample) -> None:
        if self._file is None:
            return
        X, y, weights = sample
        try:
            pickle.dump((X._replace(labels=None, spec=None), y, weights), self._file, protocol=5)
            self._file.flush()
            # Other programs need the disk too, so this takes at most half of its room.
            if self._file.tell() > shutil.disk_usage(tempfile.gettempdir()).free:
                self.close()
        except OSError:
            self.close()
