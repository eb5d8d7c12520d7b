"""`cervixautoseg study`."""

from pathlib import Path
from typing import Annotated

import typer


def study(
    folder: Annotated[
        Path, typer.Argument(metavar="STUDY", help="The folder that readers saved records to.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A new or empty folder, for CSV files and study.html."),
    ] = None,
) -> None:
    """Turn a reader study's records into the tables of Ma 2022."""
    from CervixAutoSegLib.cli.terminal import plain, plain_console, table_of
    from CervixAutoSegLib.jobs import study as job

    result, console = job.study(folder, output), plain_console()
    if output is None:
        console.width = max(console.width, 160)  # Rather than drop digits, the terminal wraps.
        for table in (each for each in result.tables.values() if each.rows):
            console.print(table.title, table_of(table.headings, table.texts), table.note, "")
    for note in result.notes:
        typer.echo(f"Warning: {plain(note)}", err=True)
    typer.echo(result.summary + (f" Wrote {output}; see its {job.PAGE}." if output else ""))
