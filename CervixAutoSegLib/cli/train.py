"""`cervixautoseg train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from CervixAutoSegLib.cohort.splits import HELD_OUT_SHARE

Cohort = Annotated[
    Path, typer.Argument(metavar="COHORT", help="A tree of DICOM with RTSTRUCTs, or imagesTr/ and labelsTr/.")
]
TARGET = "NAME[=ALIAS,...]"


def _seldom(text: str, *names: str, default: bool | str = True, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=text, show_default=default, metavar=metavar, rich_help_panel="Seldom needed"
    )


def train(
    cohort: Cohort,
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder for the model.")],
    preset: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="dCTV1, dCTV2, pCTV1 or GTVp. May be repeated.")
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="vbnet or unet-ensemble.", show_default="the preset's")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar=TARGET, help="A structure, and its ROI names or label values. May be repeated."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="How long the networks learn.", show_default="60")
    ] = None,
    start_from: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FOLDER", help="Fine-tune a starter or an earlier model.")
    ] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="Follow Ma's or Kano's protocol. It takes days.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the cases and the plan, and stop.")
    ] = False,
    held_out: Annotated[
        float, _seldom("The share of patients to score on.", metavar="SHARE")
    ] = HELD_OUT_SHARE,
    seed: Annotated[int, _seldom("Decides the split, the first weights and the patches.", metavar="N")] = 0,
    steps: Annotated[
        int | None, _seldom("Train for a number of steps, which repeats exactly.", metavar="N")
    ] = None,
    modality: Annotated[
        str | None, _seldom("CT, DWI, MR, PT...", default="the commonest", metavar="NAME")
    ] = None,
    b_value: Annotated[float | None, _seldom("For DWI.", default="each series' highest", metavar="B")] = None,
    spacing: Annotated[float | None, _seldom("The finest network's voxel size.", metavar="MM")] = None,
    width: Annotated[int | None, _seldom("Channels in the networks' first layer.", metavar="N")] = None,
    batch_size: Annotated[int | None, _seldom("Patches in a step.", metavar="N")] = None,
    cache: Annotated[
        Path | None, _seldom("Keep the prepared cases here.", default="OUTPUT.cache, removed at the end")
    ] = None,
) -> None:
    """Train a model on your own archive, and score it. After an interruption, the same command resumes."""
    from CervixAutoSegLib.cli.cohort_tables import print_scores
    from CervixAutoSegLib.cli.progress import progress_bar
    from CervixAutoSegLib.cli.terminal import plain, print_lines
    from CervixAutoSegLib.jobs import train as job

    with progress_bar(logged=True) as progress:
        result = job.train(
            cohort,
            output,
            recipe=recipe,
            targets=target or (),
            presets=preset or (),
            minutes=minutes,
            steps=steps,
            paper=paper,
            start_from=start_from,
            held_out=held_out,
            seed=seed,
            modality=modality,
            b_value=b_value,
            spacing_mm=spacing,
            width=width,
            batch_size=batch_size,
            cache=cache,
            dry_run=dry_run,
            on_survey=lambda survey: print_lines(survey.lines),
            on_plan=lambda plan: print_lines(plan.lines),
            progress=progress,
        )
    if result.model:
        print_scores({"Out of fold" if result.plan.out_of_fold else "Held out": result.scores})
        typer.echo(f"\n{plain(result.model.card.standing)}\nWrote {output}; see its report.html.")
