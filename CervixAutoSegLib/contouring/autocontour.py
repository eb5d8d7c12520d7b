"""Contouring one scan. The panel, the command and the Python API all come through here."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from CervixAutoSegLib.contouring.checks import check_contours
from CervixAutoSegLib.contouring.guideline import DEFAULT, Anatomy, Preset, draw_by_guideline
from CervixAutoSegLib.contouring.guideline.parametrium import draw_parametrium
from CervixAutoSegLib.contouring.result import Contours, Finding, Progress
from CervixAutoSegLib.contouring.seeded import grow_tumour
from CervixAutoSegLib.contouring.stages import Stages
from CervixAutoSegLib.contouring.suitability import require_fit, require_own_anatomy, unfamiliar
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.hounsfield import in_hounsfield_units
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.nomenclature import GTV, NODAL_CTV, NODAL_CTV_IS_PARTIAL, ORGANS
from CervixAutoSegLib.imaging.resampling import resample_mask
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.catalogue import Model

GPU_WAS_FULL = "The GPU had too little free memory, so the CPU drew these contours."
_GROWN = "Grown from a point that the user marked; never scored against physicians' contours."


def contour_scan(
    scan: Scan,
    model: Model | None,
    *,
    anatomy: Anatomy | None = None,
    preset: Preset | None = None,
    seed_lps: ArrayLike | None = None,
    cervix: Mask | None = None,
    progress: Progress | None = None,
) -> Contours:
    """Draw by guideline rules given `anatomy`, by growing given `seed_lps`, and otherwise with `model`.

    A `cervix` adds the parametria.
    """
    stages = Stages(progress)
    if cervix is not None and not in_hounsfield_units(scan):
        raise InputError("The parametria are drawn on CT, and this scan is not one.")
    if anatomy is not None:
        drawn = _by_guideline(scan, anatomy, preset or DEFAULT, stages)
    elif seed_lps is not None:
        with stages("Growing the tumour", 0.1):
            drawn = Contours((GTV.structure(grow_tumour(scan, seed_lps), _GROWN, "SEMIAUTOMATIC"),))
    elif model is not None:
        drawn = _by_model(scan, model, stages)
    else:
        raise InputError("Contouring needs a model, anatomy labels or a point in the tumour.")
    structures = drawn.structures
    if cervix is not None:
        with stages("Drawing the parametria", 0.85):
            structures += (draw_parametrium(cervix, structures, scan),)
    with stages("Checking the contours", 0.9):
        findings = (*(_on_slice(each, scan) for each in drawn.findings), *check_contours(structures, scan))
    notes = scan.notes + drawn.notes
    return replace(drawn, structures=structures, findings=findings, notes=notes, seconds=stages.seconds)


def warm_up(model: Model) -> None:
    """Load torch and the model, so that the next scan does not wait for them."""
    from CervixAutoSegLib.networks.hardware import wherever_it_fits

    wherever_it_fits(lambda on_cpu: _loaded_method(model.placed(on_cpu=on_cpu)), on_cpu=model.on_cpu)


def _loaded_method(model: Model) -> Callable[[Volume, Model, Stages], Contours]:
    """torch takes a second or two to import, and only models need it."""
    if model.card.recipe == "nnunet":
        from CervixAutoSegLib.contouring.nnunet import contour_by_nnunet, nnunet_predictor

        nnunet_predictor(model)
        return contour_by_nnunet
    from CervixAutoSegLib.contouring.cascade import contour_by_cascade
    from CervixAutoSegLib.contouring.ensemble import contour_by_ensemble
    from CervixAutoSegLib.models.weights import predictors_of

    predictors_of(model)
    return contour_by_cascade if model.card.recipe == "vbnet" else contour_by_ensemble


def _by_model(scan: Scan, model: Model, stages: Stages) -> Contours:
    require_fit(scan, model.card)
    with stages("Loading the model", 0):
        from CervixAutoSegLib.networks.hardware import wherever_it_fits

    def draw(on_cpu: bool) -> Contours:
        placed = model.placed(on_cpu=on_cpu)
        with stages("Loading the model", 0):
            method = _loaded_method(placed)
        return method(scan.volume, placed, stages)

    drawn, gpu_was_full = wherever_it_fits(draw, on_cpu=model.on_cpu)
    findings = (*drawn.findings, *unfamiliar(scan, drawn.structures, model.card))
    drawn = replace(drawn, findings=findings, notes=(GPU_WAS_FULL,) * gpu_was_full)
    return _with_omissions(drawn, model.card.not_contoured)


def _by_guideline(scan: Scan, anatomy: Anatomy, preset: Preset, stages: Stages) -> Contours:
    with stages("Applying the guideline", 0.1):
        require_own_anatomy(scan, anatomy)
        drawn = draw_by_guideline(anatomy, preset)
        placed = [replace(each, mask=resample_mask(each.mask, scan.volume.grid)) for each in drawn]
    found = {each.name: each for each in placed if not each.mask.is_empty}
    missing = [Finding.not_found(each.name) for each in (NODAL_CTV, *ORGANS) if each.name not in found]
    return _with_omissions(Contours(tuple(found.values()), tuple(missing)), NODAL_CTV_IS_PARTIAL)


def _with_omissions(drawn: Contours, not_contoured: str) -> Contours:
    """Each CTV carries the sentence too, so that it reaches the planning system."""
    if not (not_contoured and drawn.structures):
        return drawn
    structures = (
        replace(each, provenance=f"{each.provenance} {not_contoured}") if each.roi_type == "CTV" else each
        for each in drawn.structures
    )
    return replace(drawn, structures=tuple(structures), notes=(*drawn.notes, not_contoured))


def _on_slice(finding: Finding, scan: Scan) -> Finding:
    if finding.point_lps is None:
        return finding
    grid = scan.volume.grid
    index = np.clip(np.rint(grid.to_index(finding.point_lps)[0]), 0, grid.shape[0] - 1)
    return replace(finding, slice_number=int(index) + 1)
