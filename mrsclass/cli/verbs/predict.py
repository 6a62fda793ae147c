"""mrsclass predict"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click

from mrsclass.cli import scan_options as scan
from mrsclass.cli.command import Argument
from mrsclass.cli.options import EXIT_SOME_UNREADABLE, option
from mrsclass.core.wording import counted

if TYPE_CHECKING:
    from mrsclass.batch import Request
    from mrsclass.model import Model, Prediction

_CASES_LISTED, _NOTES_LISTED = 20, 10


@scan.takes_scans(without=("label", "covariates", "anonymous_ids", "key", "nifti"))
def run(
    request: "Request",
    model_path: Annotated[Path, Argument("MODEL", "A file made by train.")],
    output: scan.Output = Path("predictions.csv"),
    basis: Annotated[
        Path | None, option("FILE", "The basis file of the training profiles.")
    ] = None,
) -> None:
    """Classify each lesion and visit, with a page that shows the grounds for the answer.

    PATH may also be tables of features. --labels supplies the model's covariates, such as age,
    and need hold no diagnosis.
    """
    from mrsclass.cli.batch_output import check_table_name, printable
    from mrsclass.io.outputs import Outputs
    from mrsclass.io.tables.added import added_columns
    from mrsclass.io.tables.table import write_table
    from mrsclass.model import load_model, prediction_columns
    from mrsclass.model.predicting.answering import answers_of
    from mrsclass.model.predicting.prediction import OPTIONAL_COLUMNS
    from mrsclass.model.predicting.reading import cases_of_files
    from mrsclass.report.pages.predictions import write_predictions_page

    check_table_name(output)
    model, page = load_model(model_path), output.with_suffix(".html")
    outputs = Outputs("predictions", output, page, inputs=[model_path, *request.named])
    cohorts = cases_of_files(model.all_inputs, request, basis, outputs, ratios=True)
    answers = [answer for cohort in cohorts for answer in answers_of(model, cohort)]
    columns = prediction_columns(answers)
    columns |= added_columns(output, columns, lambda h: h.startswith("p_") or h in OPTIONAL_COLUMNS)
    with outputs:
        write_table(output, columns)
        write_predictions_page(model, answers, page, model_file=model_path, inputs=request.named)

    lines = _summary(model, answers, [note for cohort in cohorts for note in cohort.notes])
    lines.append(f"Research software, not a medical device. Wrote {output}, {page}")
    click.echo("\n".join(map(printable, lines)))
    if any(answer.status == "failed" for answer in answers):
        raise SystemExit(EXIT_SOME_UNREADABLE)


def _summary(model: "Model", answers: list["Prediction"], notes: list[str]) -> list[str]:
    from mrsclass.model.predicting.prediction import is_reference, status_summary, verdict

    listed = [a for a in answers if a.status == "failed" or not is_reference(a)]
    lines = [f"{a.case_id}: {a.status}: {verdict(a)}" for a in listed[:_CASES_LISTED]]
    if len(listed) > _CASES_LISTED:
        lines.append("…")
    lines.append(status_summary(answers))
    lines += [f"Note: {note}" for note in notes]
    counts = Counter(note for answer in answers for note in answer.notes)
    for note, count in counts.most_common(_NOTES_LISTED):
        lines.append(f"Note on {counted(count, 'case')}: {note}")
    if any("covariates" in answer.model.card.lacking for answer in answers):
        names = (h for b in model.inputs.blocks if b.kind == "covariates" for h in b.headers)
        lines.append(f"Note: --labels FILE supplies the covariates {', '.join(names)}")
    if model.card.simulated:
        lines.append("The model was trained on simulated data: no answer is clinical evidence.")
    return lines
