"""What happened to the rows and cells of a table."""

from collections import Counter


class Counts:
    def __init__(self, rows: int = 0, empty_rows: int = 0) -> None:
        self.rows, self.empty_rows, self.unlabelled_rows = rows, empty_rows, 0
        # Cells by column, as `ScoreReport` describes them.
        self.filled: Counter[str] = Counter()
        self.unseen: Counter[str] = Counter()
        self.escaped: Counter[str] = Counter()

    def add(self, other: "Counts") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


def sorted_nonzero(counter: Counter[str]) -> dict[str, int]:
    return {name: count for name, count in sorted(counter.items()) if count}
