"""Whether a model, or a set of anatomy labels, suits a scan."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from CervixAutoSegLib.contouring.guideline import Anatomy
from CervixAutoSegLib.contouring.result import Finding
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.hounsfield import in_hounsfield_units
from CervixAutoSegLib.imaging.resampling import resample
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.card import Card

NO_PELVIS = "No pelvis was found in this scan, so nothing was contoured."

_LONGEST_SCAN_MM = 2500  # beyond anyone's height: the header's voxel size must be wrong
_LEAST_PELVIC_SIDES_MM = (20, 50, 80)  # well under the smallest zoomed field of view
_OVERVIEW_MM = 4
# A brain or a test bottle on DWI: one bright section, larger than any tumour's and narrower than any pelvis.
_LEAST_HEAD_CM2, _WIDEST_HEAD_MM, _LEAST_HEAD_CONTRAST = 125, 230, 12
_LEAST_HEAD_FILL = 0.6  # of its bounding box: an ellipse fills 0.79, and bright loops of bowel far less
_LEAST_HEAD_CLEARANCE = 0.99  # the share of it that is clear of the field of view's edge
# Even osteoporotic hip bones are denser than muscle in most of their volume; misplaced labels are not.
_BONE_HU, _LEAST_BONE_SHARE = 90, 0.6
_ODD_VOLUME = 1.5  # times the largest in training, or likewise below the smallest
MEASURES = {"slice_mm": "slice spacing in mm", "pixel_mm": "pixel size in mm", "b_value": "b-value"}


def require_fit(scan: Scan, card: Card) -> None:
    if not card.accepts(scan.modality):
        raise InputError(f"{card.name} contours {card.scans}, and this scan is {scan.modality}.")
    if scan.modality is None:
        is_ct = in_hounsfield_units(scan)
        if not card.accepts("CT") if is_ct else card.modality == "CT":
            found = "are" if is_ct else "are not"
            raise InputError(
                f"{card.name} contours {card.scans}, and this image's values {found} Hounsfield units."
            )
    if (length_mm := np.ptp(scan.volume.grid.corners, axis=0).max()) > _LONGEST_SCAN_MM:
        raise InputError(
            f"The scan is {length_mm:.0f} mm long and the limit is {_LONGEST_SCAN_MM}; check its voxel size."
        )
    if card.modality == "DWI" and (_holds_too_little(scan.volume) or _shows_a_head(scan.volume)):
        raise InputError(NO_PELVIS)


def unfamiliar(scan: Scan, structures: Iterable[Structure], card: Card) -> list[Finding]:
    """A finding for each way in which the scan, or what was drawn on it, lies outside the training data."""
    findings = [
        Finding(
            "unfamiliar-scan",
            f"The {MEASURES[name]} is {value:.4g}, and {card.name} was trained on {low:g} to {high:g}.",
        )
        for name, (low, high) in card.training_ranges.items()
        if (value := scan.measures.get(name)) is not None and not low <= value <= high
    ]
    for structure in structures:
        low, high = card.training_ranges.get(volume_range_of(structure.name), (0, np.inf))
        if not low / _ODD_VOLUME <= (volume_ml := structure.mask.volume_ml) <= high * _ODD_VOLUME:
            message = f"{structure.name} is {volume_ml:.1f} mL, and in training it was {low:g} to {high:g}."
            findings.append(Finding("unfamiliar-volume", message, structure.name))
    return findings


def volume_range_of(target: str) -> str:
    """Its key among a card's training ranges."""
    return f"{target} in mL"


def require_own_anatomy(scan: Scan, anatomy: Anatomy) -> None:
    """Label files name no patient, so the labelled hip bones must lie in the scan and, on CT, on bone."""
    hips = anatomy.mask("hip_left", "hip_right")
    if hips.is_empty:
        return  # The rules say what is missing.
    points = anatomy.grid.to_patient(np.argwhere(hips.voxels)[::7] + hips.start)
    indices = np.rint(scan.volume.grid.to_index(points)).astype(int)
    inside = ((indices >= 0) & (indices < scan.volume.grid.shape)).all(axis=1)
    values = scan.volume.array[*indices[inside].T]
    if inside.mean() < 0.25 or (in_hounsfield_units(scan) and (values > _BONE_HU).mean() < _LEAST_BONE_SHARE):
        raise InputError(
            "The labelled hip bones do not lie on this scan's; the anatomy labels come from another scan."
        )


def _holds_too_little(image: Volume) -> bool:
    even = image.grid.evenly_spaced()
    sides_mm = np.sort(even.shape * even.spacing_mm)
    return bool((sides_mm < _LEAST_PELVIC_SIDES_MM).any() or image.array.min() == image.array.max())


def _shows_a_head(image: Volume) -> bool:
    overview = resample(image, Grid.upright_around(image.grid.corners, _OVERVIEW_MM), outside=np.nan).array
    section = overview[np.nansum(overview, axis=(1, 2)).argmax()]
    if np.isnan(section).all():
        return False
    parts, count = ndimage.label(section > np.nanpercentile(section, 90) / 2.5)
    if not count:
        return False
    bright = parts == np.bincount(parts[parts > 0]).argmax()
    outline = ndimage.binary_fill_holes(bright)
    sides_mm = [np.count_nonzero(bright.any(axis=axis)) * _OVERVIEW_MM for axis in (0, 1)]
    area_mm2 = bright.sum() * _OVERVIEW_MM**2
    return bool(
        area_mm2 > max(100 * _LEAST_HEAD_CM2, _LEAST_HEAD_FILL * sides_mm[0] * sides_mm[1])
        and max(sides_mm) < _WIDEST_HEAD_MM
        and ndimage.binary_erosion(~np.isnan(section))[bright].mean() > _LEAST_HEAD_CLEARANCE
        and np.nanmedian(section[bright]) > _LEAST_HEAD_CONTRAST * np.nanmedian(section[~outline])
    )
