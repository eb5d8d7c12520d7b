"""What the Models tab asks of a worker. Slicer imports this too, so torch is imported only on use."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from CervixAutoSegLib.cli.tasks import series_among
from CervixAutoSegLib.contouring.result import Progress
from CervixAutoSegLib.dicom.export import write_rtstruct
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.mask_files import file_stems
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.output import new_folder

_REVIEWED = "Reviewed in CervixAutoSeg, for training."


def preview(options: Mapping[str, Any], progress: Progress) -> tuple[list[str], str]:
    """What a dry run finds and plans, and why it cannot go on if it cannot."""
    from CervixAutoSegLib.jobs.train import train

    lines: list[str] = []
    try:
        result = train(
            **options, dry_run=True, on_survey=lambda found: lines.extend(found.lines), progress=progress
        )
    except InputError as error:
        return lines, str(error)
    return lines + result.plan.lines, ""


def train_model(options: Mapping[str, Any], progress: Progress) -> list[str]:
    """What it was trained on."""
    from CervixAutoSegLib.jobs.train import train

    result = train(**options, progress=progress)
    return result.survey.lines + result.plan.lines


def add_to_cohort(
    cohort: Path, structures: Sequence[Structure], files: Sequence[Path], series_uid: str
) -> Path:
    """Copy the series, once, and write the structures beside it in place of any earlier ones.

    They lose their model's name, by which training would tell an unreviewed draft.
    """
    series = series_among(files, series_uid)
    folder = cohort.joinpath(*(file_stems([name])[0] for name in (series.patient_id, series.uid[-40:])))
    if not (folder / "images").exists():
        with new_folder(folder / "images") as draft:
            for number, file in enumerate(
                file for each in (series, *series.companions) for file in each.files
            ):
                shutil.copyfile(file, draft / f"{number:05}.dcm")
    reviewed = [replace(each, provenance=_REVIEWED) for each in structures]
    write_rtstruct(folder / "reviewed.dcm", reviewed, series, overwrite=True)
    return folder
