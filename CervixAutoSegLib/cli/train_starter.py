"""`cervixautoseg train-starter`."""

from pathlib import Path
from typing import Annotated

import typer


def train_starter(
    name: Annotated[str, typer.Argument(help="starter-ct or starter-dwi.")],
    data: Annotated[Path, typer.Argument(help="The public data, laid out as docs/models.md says.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder for the model.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to train.")] = 20,
    hold_out: Annotated[
        list[str] | None,
        typer.Option(metavar="CASE", help="Leave a case out, to score on it. May be repeated."),
    ] = None,
    start_from: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FOLDER", help="Go on from this model's weights.")
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(help="Holds the prepared data and the checkpoint.", show_default="OUTPUT.cache"),
    ] = None,
) -> None:
    """Train a starter model again from the public data. After an interruption, the same command resumes."""
    from CervixAutoSegLib.cli.progress import progress_bar
    from CervixAutoSegLib.models.catalogue import open_model
    from CervixAutoSegLib.output import new_folder
    from CervixAutoSegLib.training.clinic.settings import default_cache
    from CervixAutoSegLib.training.effort import Effort
    from CervixAutoSegLib.training.starters import run
    from CervixAutoSegLib.training.starters.sources import Sources

    with new_folder(output) as folder, progress_bar() as progress:
        progress("Preparing the data", 0)
        run.train_starter(
            name,
            Sources(data, cache or default_cache(output)),
            folder,
            Effort(minutes=minutes),
            held_out=hold_out or (),
            start_from=open_model(start_from) if start_from else None,
            report=lambda step, done, _: progress(f"Step {step}", done),
        )
    typer.echo(f"Wrote {output}")
