"""Write docs/api.md from the docstrings. A test fails when it is out of date."""

import inspect
from pathlib import Path
from typing import Any

import fastfit

PAGE = Path(__file__).parent.parent / "docs/api.md"
_MODULES = (
    "linear_model",
    "optimize",
    "metrics",
    "inference",
    "plot",
    "io",
    "terms",
    "export",
    "dask",
    "exceptions",
)
_HEAD = """# API reference

Find the name that does a job here, and then ask it for its parameters, its result and an example:

```python
import fastfit

help(fastfit.metrics.lift_table)
```

Estimators, `minimize`, `fit_path`, `summarize`, `save`, `load`, `score_file` and `TableEncoder` are
also in `fastfit` itself.
"""


def _row(name: str, value: Any) -> str:
    summary = str(inspect.getdoc(value)).partition("\n")[0].replace("|", "\\|")
    return f"| `{name}` | {summary} |"


def reference() -> str:
    """Return the page."""
    modules = [getattr(fastfit, name) for name in _MODULES]
    listed = {name for module in modules for name in module.__all__}
    sections = {
        "fastfit": [n for n in fastfit.__all__ if n not in listed and callable(getattr(fastfit, n))]
    }
    lines = [_HEAD]
    for module in (fastfit, *modules):
        lines += [f"## `{module.__name__}`\n", "| Name | Summary |", "|---|---|"]
        lines += [
            _row(name, getattr(module, name))
            for name in sections.get(module.__name__, module.__all__)
        ]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
