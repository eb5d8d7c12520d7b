"""Contour a scan on disk, and write the result beside a picture of it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from CervixAutoSegLib import __version__
from CervixAutoSegLib.contouring.autocontour import contour_scan
from CervixAutoSegLib.contouring.guideline import PRESETS
from CervixAutoSegLib.contouring.guideline.anatomy import read_anatomy
from CervixAutoSegLib.contouring.result import Contours, Progress
from CervixAutoSegLib.contouring.stages import Stages
from CervixAutoSegLib.dicom.export import write_rtstruct
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.pairing import quoted
from CervixAutoSegLib.evaluation.preview import draw_preview, save_preview
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.imaging.hounsfield import in_hounsfield_units
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.mask_files import write_masks
from CervixAutoSegLib.jobs.images import Image, open_image
from CervixAutoSegLib.jobs.structure_files import is_rtstruct, read_structures
from CervixAutoSegLib.models.catalogue import (
    Model,
    fitting_models,
    list_models,
    open_model,
    preselected,
)
from CervixAutoSegLib.output import RESULT_FILE, new_folder, write_json

DRAFT = "Drafts for a physician to review. CervixAutoSeg is not a medical device."


@dataclass(frozen=True, eq=False)
class Contoured:
    image: Image
    model: Model | None  # None where rules or a click drew the contours
    contours: Contours
    seed_lps: Sequence[float] | None = None

    @property
    def summary(self) -> str:
        """Where the contours came from or, if there are none, why."""
        if not self.contours.structures:
            return self.contours.findings[0].message
        origins = [structure.provenance for structure in self.contours.structures]
        for note in self.contours.notes:  # Those are shown on their own.
            origins = [origin.removesuffix(f" {note}") for origin in origins]
        return " ".join(dict.fromkeys(origins))

    def as_json(self) -> dict[str, Any]:
        """What result.json holds."""
        model, contours = self.model, self.contours
        return {
            "version": __version__,
            "status": "contoured" if contours.structures else "no-tumour-found",
            "summary": self.summary,
            "series_uid": self.image.series.uid if self.image.series else None,
            "b_value": self.image.scan.b_value,
            "vote_threshold": model and model.card.vote_threshold,
            "seed_lps": None if self.seed_lps is None else [float(mm) for mm in self.seed_lps],
            "model": model and model.as_json(),
            "structures": [
                {
                    "name": each.name,
                    "type": each.roi_type,
                    "volume_ml": round(each.mask.volume_ml, 2),
                    "algorithm": each.algorithm,
                    "provenance": each.provenance,
                }
                for each in contours.structures
            ],
            "checks": [asdict(finding) for finding in contours.findings],
            "notes": [*contours.notes, DRAFT],
            "seconds": {stage: round(seconds, 3) for stage, seconds in contours.seconds.items()},
        }


def contour(
    image: Path | str,
    output: Path | str,
    *,
    model: Path | str | None = None,
    series_uid: str | None = None,
    volume: int | None = None,
    anatomy: Path | str | None = None,
    preset: str | None = None,
    seed_lps: Sequence[float] | None = None,
    cervix: Path | str | None = None,
    vote_threshold: int | None = None,
    masks: bool = False,
    progress: Progress | None = None,
) -> Contoured:
    """Fill the new or empty folder `output`. The arguments are those of `cervixautoseg contour`."""
    if sum(each is not None for each in (model, anatomy, seed_lps)) > 1:
        raise InputError(
            "Give only one of --model, --anatomy and --seed, since each draws the contours its own way."
        )
    if preset is not None and (anatomy is None or preset not in PRESETS):
        raise InputError(f"--preset goes with --anatomy, and is one of {', '.join(PRESETS)}.")
    chosen, by_model = open_model(model) if model else None, anatomy is None and seed_lps is None
    modalities, b_value = needs_of(chosen)
    modalities = modalities if by_model else {"DWI" if anatomy is None else "CT"}
    read = partial(
        open_image, image, series_uid=series_uid, modalities=modalities, b_value=b_value, volume=volume
    )

    def draw(opened: Image) -> Contoured:
        used = with_threshold(chosen or model_for(opened) if by_model else None, vote_threshold)
        start, notes = _cervix(Path(cervix), opened) if cervix else (None, ())
        contours = contour_scan(
            opened.scan,
            used,
            anatomy=read_anatomy(anatomy) if anatomy else None,
            preset=PRESETS[preset] if preset else None,
            seed_lps=seed_lps,
            cervix=start,
            progress=progress,
        )
        return Contoured(opened, used, replace(contours, notes=contours.notes + notes), seed_lps)

    return read_draw_write(read, draw, Path(output), masks=masks, progress=progress)


def read_draw_write(
    read: Callable[[], Image],
    draw: Callable[[Image], Contoured],
    output: Path,
    *,
    masks: bool,
    progress: Progress | None = None,
) -> Contoured:
    stages = Stages(progress)
    with new_folder(output) as folder:
        with stages("Reading the scan", 0):
            opened = read()
        result = draw(opened)
        stages.seconds |= result.contours.seconds
        result = replace(result, contours=replace(result.contours, seconds=stages.seconds))
        with stages("Writing the results", 0.95):
            _write(folder, result, masks=masks)
        write_json(folder / RESULT_FILE, result.as_json())
    return result


def needs_of(model: Model | None) -> tuple[set[str] | None, float | None]:
    """The modalities that fit the model, or else any starter, and the b-value at which to read DWI."""
    cards = [each.card for each in ([model] if model else list_models())]
    modalities = {card.modality for card in cards if card.modality}
    return modalities or None, next((card.b_value for card in cards if card.b_value), None)


def model_for(image: Image) -> Model:
    modality = image.scan.modality or ("CT" if in_hounsfield_units(image.scan) else None)
    fitting = fitting_models(modality, list_models())
    if model := preselected(fitting):
        return model
    cause = (
        "Several models fit this scan"
        if modality
        else "The image is not in Hounsfield units, and its file does not say what it is"
    )
    choices = ", ".join(f"{each.card.name} for {each.card.modality}" for each in fitting)
    raise InputError(f"{cause}; name a model with --model ({choices}).")


def with_threshold(model: Model | None, votes: int | None) -> Model | None:
    if votes is None:
        return model
    if model is None or model.card.vote_threshold is None:
        raise InputError("--votes applies only to a model whose networks vote.")
    if not 1 <= votes <= len(model.card.networks):
        raise InputError(f"--votes must be from 1 to {len(model.card.networks)}, not {votes}.")
    return replace(model, card=replace(model.card, vote_threshold=votes))


def _cervix(path: Path, image: Image) -> tuple[Mask, tuple[str, ...]]:
    """The mask, and notes on which it is and on what could not be checked about it."""
    grid = image.scan.volume.grid
    structures = read_structures(path, image)
    names = quoted([each.name for each in structures]) or "none"
    if len(structures) > 1:
        structures = [each for each in structures if each.name.casefold() == "cervix"]
    if len(structures) != 1:
        raise InputError(f"{path} must hold one structure, or one named Cervix among others; it has {names}.")
    mask = structures[0].mask
    notes = [f"The parametria start from the supplied cervix, {mask.volume_ml:.1f} mL."]
    if not (image.series and is_rtstruct(path)):
        placed = "" if mask.grid.matches(grid) else " It is on another grid, and nothing was registered."
        notes.append(f"Its patient could not be checked; make sure that it was drawn on this scan.{placed}")
    return mask, tuple(notes)


def _write(folder: Path, result: Contoured, *, masks: bool) -> None:
    structures, series, votes = result.contours.structures, result.image.series, result.contours.votes
    if structures and series:
        write_rtstruct(folder / "rtstruct.dcm", structures, series)
    if masks or not series:
        if structures:
            write_masks(folder / "masks", structures)
        if votes:
            write_volume(folder / "votes.nii.gz", votes)
    caption = " ".join([result.summary, *result.contours.notes, DRAFT])
    save_preview(folder / "preview.png", draw_preview(result.image.scan, structures, caption=caption))
