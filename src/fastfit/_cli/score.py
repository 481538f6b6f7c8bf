"""``fastfit score``."""

import argparse
import math

from fastfit._cli.arguments import read_options, shows_progress
from fastfit._cli.columns import named_columns, open_table, split_at_commas
from fastfit._cli.report import Outcome, count_lines
from fastfit._common.output_files import check_destination
from fastfit._common.parameters import check_real
from fastfit._common.text_table import printable
from fastfit._many.group_fits import shared_model
from fastfit._model.fitted import fitted_model
from fastfit._scoring.predictor import predictor_of
from fastfit._store.table_model import with_table
from fastfit.io import load, score_file


def run(arguments: argparse.Namespace) -> Outcome:
    model, options, keep = load(arguments.model), read_options(arguments), arguments.keep
    for path in filter(None, [arguments.out, arguments.rejects]):
        check_destination(path, [arguments.model])
    limit = math.inf if arguments.max_psi is None else check_real(arguments.max_psi, "--max-psi")
    if split_at_commas(keep) != keep:
        expected = predictor_of(model, False).columns + split_at_commas(keep)
        keep = named_columns(open_table(arguments, expected, arguments.out), keep)
    report = score_file(
        model,
        arguments.data,
        arguments.out,
        keep=arguments.keep_all or keep,
        pos_label=arguments.positive,
        threshold=arguments.threshold,
        reasons=arguments.reasons,
        reasons_for=arguments.reasons_for,
        strict=arguments.strict,
        rejects=arguments.rejects,
        max_rejects=arguments.max_rejects,
        drift=arguments.drift or arguments.max_psi is not None,
        escape_formulas=not arguments.no_escape,
        progress=shows_progress(),
        **options,
    )
    facts = {name: own for name, own in vars(report).items() if name not in ("rejected", "drift")}
    lines = [f"Scored {report.rows:,} rows to {printable(arguments.out)}"]
    fitted = fitted_model(with_table(shared_model(model), pos_label=arguments.positive))
    if fitted.has_probabilities and (positive := fitted.positive_class) is not None:
        facts["positive"] = positive
        lines.append(printable(f"The probability is that of {positive!r}, the positive class"))
    if arguments.rejects:
        facts["rejected"] = report.rejected
        lines.append(f"Rejected {report.rejected:,} rows to {printable(arguments.rejects)}")
    lines += count_lines(facts)
    if found := report.drift:
        drifted = [name for name, psi in zip(found.names, found.psi, strict=True) if psi > limit]
        facts, lines = facts | {"drift": vars(found), "drifted": drifted}, [*lines, "", repr(found)]
    return facts, lines
