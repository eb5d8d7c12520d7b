"""`cervixautoseg phantoms`."""

from pathlib import Path
from typing import Annotated

import typer


def phantoms(
    output: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    patients: Annotated[int, typer.Option(min=1, max=999, metavar="N", help="About 30 MB each.")] = 20,
    post_operative: Annotated[
        bool, typer.Option("--post-operative", help="After a hysterectomy: CT only, with pCTV1.")
    ] = False,
) -> None:
    """Generate an archive on which to practise training, with dCTV1, dCTV2 and the GTV."""
    from CervixAutoSegLib.cli.progress import progress_bar
    from CervixAutoSegLib.synthesis.phantom.archive import write_archive

    with progress_bar(logged=True) as progress:
        write_archive(output, patients, post_operative=post_operative, progress=progress)
    typer.echo(f"Wrote {output}")
