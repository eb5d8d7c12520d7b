"""`cervixautoseg contour`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from CervixAutoSegLib.errors import InputError, ManyScansError

if TYPE_CHECKING:
    from CervixAutoSegLib.jobs.contour import Contoured


def contour(
    image: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="A DICOM folder; a NIfTI, NRRD or MetaImage file; or a folder of many."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_FOLDER",
            help="starter-ct, starter-dwi or a model folder.",
            show_default="the one that fits",
        ),
    ] = None,
    series: Annotated[str | None, typer.Option(metavar="UID", help="The series, if several fit.")] = None,
    volume: Annotated[
        int | None,
        typer.Option(metavar="N", help="Which volume of a DWI series whose b-values were removed."),
    ] = None,
    anatomy: Annotated[
        Path | None,
        typer.Option(
            metavar="LABELS", help="Draw by guideline rules from TotalSegmentator's folder or label file."
        ),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Which guideline, with --anatomy.", show_default="taylor"),
    ] = None,
    seed: Annotated[
        str | None, typer.Option(metavar="X,Y,Z", help="Grow the tumour on DWI from this point (LPS, mm).")
    ] = None,
    cervix: Annotated[
        Path | None,
        typer.Option(metavar="MASK", help="Add the parametria, starting from this cervix or tumour."),
    ] = None,
    votes: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="How many networks must call a voxel tumour.", show_default="the model's"
        ),
    ] = None,
    masks: Annotated[bool, typer.Option("--masks", help="Write NIfTI masks for DICOM input too.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Contour every series that fits, also where they are one patient's.")
    ] = False,
) -> None:
    """Draft the contours for one scan, or for many patients: an RTSTRUCT or masks, a preview, result.json."""
    from CervixAutoSegLib.cli.progress import progress_bar
    from CervixAutoSegLib.jobs import batch
    from CervixAutoSegLib.jobs import contour as job

    is_for_one = any(each is not None for each in (series, volume, anatomy, preset, seed, cervix))
    if everything and is_for_one:
        raise InputError("--all goes only with --model, --votes and --masks; the others belong to one scan.")
    if not (everything or (batch.is_begun(output) and not is_for_one)):
        try:
            with progress_bar() as progress:
                result = job.contour(
                    image,
                    output,
                    model=model,
                    series_uid=series,
                    volume=volume,
                    anatomy=anatomy,
                    preset=preset,
                    seed_lps=None if seed is None else _point(seed),
                    cervix=cervix,
                    vote_threshold=votes,
                    masks=masks,
                    progress=progress,
                )
            return _print_one(result, output)
        except ManyScansError:
            if is_for_one:
                raise
    return _contour_all(image, output, model, votes, masks=masks)


def _contour_all(folder: Path, output: Path, model: str | None, votes: int | None, *, masks: bool) -> None:
    from CervixAutoSegLib.cli.progress import progress_bar
    from CervixAutoSegLib.cli.terminal import print_lines
    from CervixAutoSegLib.jobs import batch as job
    from CervixAutoSegLib.jobs.contour import DRAFT

    def show(outcome: job.Outcome) -> None:
        patient = outcome.patient or "No patient ID"
        print_lines([f"{patient}, {outcome.scan}: {outcome.status}. {outcome.remark}".strip()])

    with progress_bar(logged=True) as progress:
        batch = job.contour_all(
            folder, output, model=model, vote_threshold=votes, masks=masks, on_outcome=show, progress=progress
        )
    counts = ", ".join(f"{count} {status}" for status, count in batch.counts.items())
    earlier = f" {batch.resumed} had been done before." * bool(batch.resumed)
    print_lines([f"{counts}.{earlier}", DRAFT, f"Wrote {output}; see its {job.SUMMARY_FILE}."])
    if failed := batch.counts[job.FAILED]:
        raise InputError(f"{failed} could not be contoured; the same command tries only those again.")


def _print_one(result: "Contoured", output: Path) -> None:
    from CervixAutoSegLib.jobs.contour import DRAFT

    contours = result.contours
    for structure in contours.structures:
        typer.echo(f"{structure.name:<16} {structure.mask.volume_ml:7.1f} mL")
    checks = [
        f"Check slice {each.slice_number}: {each.message}" if each.slice_number else f"Check: {each.message}"
        for each in contours.findings
        if each.message != result.summary
    ]
    if any(each.code in ("no-tumour", "disagreement") for each in contours.findings):
        checks.append("--seed X,Y,Z marks a point.")
    typer.echo("\n".join([result.summary, *checks, *contours.notes, DRAFT, f"Wrote {output}"]))


def _point(text: str) -> tuple[float, float, float]:
    try:
        x, y, z = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--seed takes three numbers as X,Y,Z, not {text!r}.") from None
    return x, y, z
