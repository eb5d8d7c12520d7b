"""What the panel asks of its worker. Slicer imports this too, so it must not import torch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pydicom

from CervixAutoSegLib.contouring.autocontour import contour_scan
from CervixAutoSegLib.contouring.checks import check_contours
from CervixAutoSegLib.contouring.guideline import Anatomy, Preset
from CervixAutoSegLib.contouring.guideline.parametrium import draw_parametrium
from CervixAutoSegLib.contouring.result import Contours, Progress
from CervixAutoSegLib.dicom.export import write_rtstruct
from CervixAutoSegLib.dicom.reading import read_scan
from CervixAutoSegLib.dicom.series import Series, find_series
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Floats
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.models.catalogue import Model


@dataclass(frozen=True)
class Written:
    """DICOM files for the database, and one of their instances, by which to see that they arrived."""

    files: list[Path]
    instance_uid: str
    series_uid: str


def list_series(files: Sequence[Path], modalities: Collection[str]) -> list[Series]:
    """The volumes of those modalities: the latest day first, and computed images last."""
    usable = [each for each in find_series(files) if each.modality in modalities and not each.is_picture]
    return sorted(usable, key=lambda each: (each.kind != "computed-dwi", each.date), reverse=True)


def read(series: Series, b_value: float | None, volume: int | None) -> Scan:
    return read_scan(series, b_value=b_value, volume=volume)


def series_among(files: Sequence[Path], uid: str) -> Series:
    """The headers are read afresh: the scene may be older than the files."""
    series = next((each for each in find_series(files) if each.uid == uid), None)
    if series is None:
        raise InputError("The scan's DICOM files are gone; import its series into the DICOM database again.")
    return series


def read_again(files: Sequence[Path], uid: str, b_value: float | None) -> Scan:
    return read_scan(series_among(files, uid), b_value=b_value)


def align(scan: Scan, onto: Scan) -> Floats:
    from CervixAutoSegLib.imaging.registration import anatomy_of, register  # SimpleITK is slow to import

    return register(anatomy_of(scan), onto.volume)


def contour(
    scan: Scan, model: Model | None, seed_lps: tuple[float, float, float] | None, progress: Progress
) -> Contours:
    return contour_scan(scan, model, seed_lps=seed_lps, progress=progress)


def contour_by_guideline(
    scan: Scan, labels: Sequence[Structure], preset: Preset, progress: Progress
) -> Contours:
    return contour_scan(scan, None, anatomy=Anatomy.from_structures(labels), preset=preset, progress=progress)


def contour_parametrium(scan: Scan, cervix: Mask, structures: Sequence[Structure]) -> Contours:
    parametrium = draw_parametrium(cervix, structures, scan)
    return Contours((parametrium,), tuple(check_contours([parametrium], scan)))


def export(path: Path, structures: Sequence[Structure], files: Sequence[Path], series_uid: str) -> Written:
    write_rtstruct(path, structures, series_among(files, series_uid))
    return _written([path])


def write_demonstration(folder: Path) -> Written:
    """The phantom's two series and its reference contours. `series_uid` is the CT's."""
    from CervixAutoSegLib.synthesis.phantom import make_phantom, write_phantom

    write_phantom(folder, make_phantom())
    return _written(sorted(folder.rglob("*.dcm"), key=lambda file: file.parent.name != "CT"))


def _written(files: list[Path]) -> Written:
    first = pydicom.dcmread(files[0], specific_tags=["SOPInstanceUID", "SeriesInstanceUID"])
    return Written(files, str(first.SOPInstanceUID), str(first.SeriesInstanceUID))
