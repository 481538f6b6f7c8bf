"""``fastfit export``: a model as SQL or as an ONNX graph."""

import argparse
import sys
from typing import Any

from fastfit._cli.report import Outcome
from fastfit._common.output_files import check_destination, replacing
from fastfit._common.text_table import printable
from fastfit._many.group_fits import shared_model
from fastfit._model.fitted import fitted_model
from fastfit._store.table_model import any_with_table
from fastfit.export import to_onnx, to_sql
from fastfit.export.dialects import DIALECTS
from fastfit.io import load


def run(arguments: argparse.Namespace) -> Outcome:
    model = any_with_table(load(arguments.model), pos_label=arguments.positive)
    if arguments.out is not None:
        check_destination(arguments.out, [arguments.model])
    elif arguments.to == "onnx":
        raise ValueError("--to onnx needs --out, the file to write.")
    fitted = fitted_model(shared_model(model))
    names = fitted.output_names
    facts: dict[str, Any] = {"to": arguments.to, "outputs": names}
    lines = []
    if fitted.has_probabilities and fitted.outputs == 1:
        facts["positive"] = fitted.positive_class
        lines.append(printable(f"Positive class: {facts['positive']!r}"))
    if arguments.to == "onnx":
        content = to_onnx(model).SerializeToString()
    else:
        sql = _select_list(model, arguments.to, names)
        if arguments.out is None:
            if not arguments.json:
                _check_printable(sql)
            return facts | {"sql": sql}, [sql]
        content = f"{sql}\n".encode()
    with replacing(arguments.out) as temporary:
        temporary.write_bytes(content)
    return facts | {"out": arguments.out}, [f"Exported to {printable(arguments.out)}", *lines]


def _select_list(model: Any, dialect: str, names: list[str]) -> str:
    """Return the one expression, or else all of them with their names."""
    found, engine = to_sql(model, dialect), DIALECTS[dialect]
    if isinstance(found, str):
        return found
    engine.check_names(names)
    named = zip(found.values(), map(engine.identifier, names), strict=True)
    return ",\n".join(f"{expression} AS {name}" for expression, name in named)


def _check_printable(sql: str) -> None:
    """Refuse to print what a terminal would act on, or what printing would change."""
    encoding = sys.stdout.encoding
    is_kept = sql.encode(encoding, "replace").decode(encoding) == sql
    if not is_kept or (sys.stdout.isatty() and not sql.replace("\n", "").isprintable()):
        raise ValueError(
            "A name or a level in the SQL cannot be printed here unchanged. Pass --out."
        )
