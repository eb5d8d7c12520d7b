"""`cervixautoseg evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from CervixAutoSegLib.cli.train import TARGET, Cohort


def evaluate(
    cohort: Cohort,
    model: Annotated[
        str, typer.Option(metavar="NAME_OR_FOLDER", help="A starter, a model folder or nnU-Net's.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    target: Annotated[
        list[str] | None,
        typer.Option(metavar=TARGET, help="A target's names in this archive.", show_default="as in training"),
    ] = None,
    unseen_only: Annotated[
        bool, typer.Option("--unseen-only", help="Skip the patients that the model learnt from.")
    ] = False,
) -> None:
    """Score a model against an archive's contours: report.html, scores.csv and result.json."""
    from CervixAutoSegLib.cli.cohort_tables import print_scores
    from CervixAutoSegLib.cli.progress import progress_bar
    from CervixAutoSegLib.cli.terminal import plain, print_lines
    from CervixAutoSegLib.jobs import evaluate as job

    with progress_bar(logged=True) as progress:
        result = job.evaluate(
            cohort,
            output,
            model=model,
            targets=target or (),
            unseen_only=unseen_only,
            on_survey=lambda survey: print_lines(survey.lines),
            progress=progress,
        )
    print_scores(result.groups)
    for warning in result.warnings:
        typer.echo(f"Warning: {plain(warning)}", err=True)
    typer.echo(f"Wrote {output}; see its report.html.")
