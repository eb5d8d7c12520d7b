"""Reading an RT Structure Set onto a series."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast, get_args

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset

from CervixAutoSegLib.dicom.contours import Placed, place_contours
from CervixAutoSegLib.dicom.elements import (
    UNDEFINED_LENGTH,
    code,
    damaged,
    is_dicom,
    number,
    numbers,
    parsing,
    raw,
    read_dataset,
    stored,
    text,
)
from CervixAutoSegLib.dicom.encoding import unescape
from CervixAutoSegLib.dicom.series import Series
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.structure import Algorithm, Structure

LARGEST_FILE_BYTES = 500 * 10**6
_FARTHEST_MM = 100_000
_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
CODE_STRING = re.compile(r"[A-Z0-9_ ]{1,16}")


@dataclass(frozen=True, eq=False)
class StructureSet:
    structures: tuple[Structure, ...]  # none of them empty
    skipped: tuple[tuple[str, str], ...] = ()  # a name and why it gave no voxels: ("Iso", "is a point")
    notes: tuple[str, ...] = ()  # a sentence for each skipped structure, and each that was cut or moved


@dataclass(frozen=True)
class Summary:
    """What a structure set says of itself, without its contours."""

    label: str
    patient_id: str
    frame_of_reference_uids: tuple[str, ...]
    series_uids: tuple[str, ...]
    names: tuple[str, ...]
    approval: str  # APPROVED, UNAPPROVED, REJECTED or empty
    saved: str  # YYYYMMDDHHMMSS, as far as it is known


def read_rtstruct(path: Path, series: Series | Grid, *, only: Collection[str] | None = None) -> StructureSet:
    """The structures on the series' grid, placed by geometry: image references need not resolve.

    Another patient or frame of reference is refused. A bare grid has no identity to check. `only` names
    the structures to read, where the others would take long.
    """
    grid, frame = (series, "") if isinstance(series, Grid) else (series.grid, series.frame_of_reference_uid)
    structures, skipped, notes = [], [], []
    with _structure_set(path) as dataset:
        if isinstance(series, Series):
            _check_identity(path, _summary(path, dataset), series)
        if not frame:
            notes.append("The image names no frame of reference, so the structures are placed unchecked.")
        drawings = _by_roi(dataset, "ROIContourSequence")
        observations = _by_roi(dataset, "RTROIObservationsSequence")
        for roi, name in zip(dataset.StructureSetROISequence, _names(dataset), strict=True):
            if only is not None and name not in only:
                continue
            key = number(roi, "ROINumber", -1)
            drawn = drawings.get(key, [Dataset()])
            if frame and (own := code(roi, "ReferencedFrameOfReferenceUID")) not in ("", frame):
                placed = Placed(Mask.empty(grid), (f"is in frame of reference {own}, not {frame}",))
            else:
                placed = _place(
                    path, [each for item in drawn for each in item.get("ContourSequence") or ()], grid
                )
            if placed.mask.is_empty:
                skipped.append((name, placed.remarks[0]))
                notes.append(f"{name!r} was skipped: it {placed.remarks[0]}.")
            else:
                observed = observations.get(key, [Dataset()])[0]
                structures.append(_structure(name, placed.mask, roi, drawn[0], observed))
                notes += [f"{name!r} {remark}." for remark in placed.remarks]
    return StructureSet(tuple(structures), tuple(skipped), tuple(notes))


def summarise_rtstruct(path: Path) -> Summary:
    with _structure_set(path) as dataset:
        return _summary(path, dataset)


@contextmanager
def _structure_set(path: Path) -> Iterator[Dataset]:
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise InputError(f"{path} is over {LARGEST_FILE_BYTES // 10**6} MB, the limit for a structure set.")
    if not is_dicom(path):
        raise InputError(f"{path} is not a DICOM file.")
    with parsing(path):
        dataset = read_dataset(path)
        if code(dataset, "SOPClassUID") not in ("", uid.RTStructureSetStorage):
            raise InputError(f"{path} is DICOM {code(dataset, 'Modality')}, not a structure set (RTSTRUCT).")
        last = stored(dataset, max(dataset.keys()))
        cut = last and last.length not in (len(last.value or b""), UNDEFINED_LENGTH)
        if cut or "ROIContourSequence" not in dataset:
            raise damaged(path, "it is cut off")
        yield dataset


def _summary(path: Path, dataset: Dataset) -> Summary:
    frames = dataset.get("ReferencedFrameOfReferenceSequence") or ()
    declared = {code(item, "FrameOfReferenceUID") for item in frames or [dataset]} - {""}
    used = {code(roi, "ReferencedFrameOfReferenceUID") for roi in dataset.StructureSetROISequence} - {""}
    if used and declared and used.isdisjoint(declared):
        raise damaged(path, f"it names frame of reference {min(declared)}, and its structures {min(used)}")
    series_uids = [
        code(series, "SeriesInstanceUID")
        for frame in frames
        for study in frame.get("RTReferencedStudySequence") or ()
        for series in study.get("RTReferencedSeriesSequence") or ()
    ]
    return Summary(
        text(dataset, "StructureSetLabel"),
        text(dataset, "PatientID"),
        tuple(sorted(used & declared or used | declared)),
        tuple(series_uids),
        _names(dataset),
        code(dataset, "ApprovalStatus"),
        _moment(dataset, "StructureSet") or _moment(dataset, "InstanceCreation"),
    )


def _moment(dataset: Dataset, prefix: str) -> str:
    date = code(dataset, f"{prefix}Date")
    return date and date + code(dataset, f"{prefix}Time")


def _check_identity(path: Path, summary: Summary, series: Series) -> None:
    if summary.patient_id != series.patient_id:
        raise InputError(
            f"{path} belongs to patient {summary.patient_id!r}, "
            f"but the images to patient {series.patient_id!r}."
        )
    if series.frame_of_reference_uid and series.frame_of_reference_uid not in summary.frame_of_reference_uids:
        raise InputError(
            f"{path} is in frame of reference {' and '.join(summary.frame_of_reference_uids) or '(none)'}, "
            f"but the images are in {series.frame_of_reference_uid}; open the series it was drawn on."
        )


def _names(dataset: Dataset) -> tuple[str, ...]:
    """As they are, except that a missing or repeated name gets the ROI's number."""
    names: dict[str, None] = {}
    for roi in dataset.StructureSetROISequence:
        name = text(roi, "ROIName")
        while not name or name in names:
            name = f"{name or 'ROI'}_{code(roi, 'ROINumber')}"
        names[name] = None
    return tuple(names)


def _by_roi(dataset: Dataset, sequence: str) -> dict[float, list[Dataset]]:
    items: dict[float, list[Dataset]] = {}
    for item in dataset.get(sequence) or ():
        items.setdefault(number(item, "ReferencedROINumber", -1), []).append(item)
    return items


def _place(path: Path, contours: list[Dataset], grid: Grid) -> Placed:
    shapes = [code(contour, "ContourGeometricType") for contour in contours]
    loops = {}  # A loop that is written twice would cancel itself.
    for contour, shape in zip(contours, shapes, strict=True):
        if shape in _CLOSED and (data := raw(contour, "ContourData").strip(b" \0")):
            loops[data] = np.array(data.split(b"\\"), dtype=float).reshape(-1, 3)
            if not np.abs(loops[data]).max() < _FARTHEST_MM:
                raise damaged(path, "a contour's coordinate is no place in a patient")
    if areas := [loop for loop in loops.values() if len(loop) > 2]:
        return place_contours(areas, grid)
    reason = "has no contours" if not shapes else "is a point" if "POINT" in shapes else "encloses no area"
    return Placed(Mask.empty(grid), (reason,))


def _structure(name: str, mask: Mask, roi: Dataset, drawn: Dataset, observed: Dataset) -> Structure:
    algorithm, roi_type = code(roi, "ROIGenerationAlgorithm"), code(observed, "RTROIInterpretedType")
    colour = numbers(drawn, "ROIDisplayColor")
    red, green, blue = (
        min(max(round(part), 0), 255) for part in (colour if len(colour) == 3 else Structure.colour)
    )
    return Structure(
        name,
        mask,
        roi_type if CODE_STRING.fullmatch(roi_type) else Structure.roi_type,
        (red, green, blue),
        cast(Algorithm, algorithm) if algorithm in get_args(Algorithm) else Structure.algorithm,
        unescape(text(roi, "ROIDescription")),
    )
