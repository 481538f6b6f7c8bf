"""How a group's fit ended."""

import enum


class Status(enum.IntEnum):
    """The core has those up to NOT_FINITE, in this order."""

    FAILED = 0
    OK = 1
    TOO_FEW_ROWS = 2
    DEPENDENT_COLUMNS = 3
    NOT_CONVERGED = 4
    SEPARATED = 5
    NOT_FINITE = 6
    NO_WEIGHT = 7
    ONE_CLASS = 8
    NO_MINIMUM = 9
    WARNED = 10


STATUS_NAMES = [status.name.lower().replace("_", " ") for status in Status]
