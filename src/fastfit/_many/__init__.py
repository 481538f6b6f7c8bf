"""Many small fits in one call: one for each group of rows, or for each window."""

from typing import TYPE_CHECKING

from fastfit._common.lazy import lazy_imports

if TYPE_CHECKING:
    from fastfit._many.group_fits import GroupFits
    from fastfit._many.groups import fit_groups
    from fastfit._many.rolling import RollingFits, fit_rolling
else:
    __getattr__, __dir__ = lazy_imports()

__all__ = ["GroupFits", "RollingFits", "fit_groups", "fit_rolling"]
