"""Opening the image that a user names: a DICOM folder, or a NIfTI, NRRD or MetaImage file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from CervixAutoSegLib.dicom.elements import is_dicom
from CervixAutoSegLib.dicom.headers import Header, read_header
from CervixAutoSegLib.dicom.reading import read_scan
from CervixAutoSegLib.dicom.rtstruct import summarise_rtstruct
from CervixAutoSegLib.dicom.search import each_header, files_under, search
from CervixAutoSegLib.dicom.series import Series, preferred, series_in
from CervixAutoSegLib.errors import InputError, ManyScansError
from CervixAutoSegLib.imaging.files import is_image_file, read_volume
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.scan import Scan

_MOST_LISTED = 20
_FIRST_LOOK = 2048  # files


@dataclass(frozen=True, eq=False)
class Image:
    scan: Scan
    series: Series | None = None  # None for an image file


def open_image(
    path: Path | str,
    *,
    series_uid: str | None = None,
    modalities: Collection[str] | None = None,
    b_value: float | None = None,
    volume: int | None = None,
    drawn: Path | str | None = None,
) -> Image:
    """Read an image file, or the series that `choose_series` picks. `read_scan` explains the rest."""
    if not names_dicom(path):
        if series_uid or volume:
            raise InputError(f"{path} is one image, so it has no series or volumes to choose from.")
        return Image(Scan(read_volume(path)))
    series = choose_series(path, series_uid=series_uid, modalities=modalities, b_value=b_value, drawn=drawn)
    return image_of(series, b_value=b_value, volume=volume)


def image_of(series: Series, *, b_value: float | None = None, volume: int | None = None) -> Image:
    return Image(read_scan(series, b_value=b_value, volume=volume), series)


def place_of(image: Path | str, series_uid: str | None, drawn: Path) -> Series | Grid:
    """Only geometry and identity are needed, so a series' pixels are not read."""
    if names_dicom(image):
        return choose_series(image, series_uid=series_uid, drawn=drawn)
    return open_image(image, series_uid=series_uid).scan.volume.grid


def names_dicom(path: Path | str) -> bool:
    """Whether `path` is a folder or a DICOM file."""
    path = Path(path)
    return path.is_dir() or (path.is_file() and is_dicom(path))


def choose_series(
    path: Path | str,
    *,
    series_uid: str | None = None,
    modalities: Collection[str] | None = None,
    b_value: float | None = None,
    drawn: Path | str | None = None,
) -> Series:
    """The one usable series in a folder, or the one that a file belongs to. Several are listed.

    `modalities` are the values of `Scan.modality` that fit. `drawn` names structures: if they are an
    RTSTRUCT, the series that it was drawn on is preferred.
    """
    found = _found(Path(path), modalities, is_named=bool(series_uid or drawn))
    if series_uid:
        if not (named := [series for series in found if series.uid == series_uid]):
            raise InputError(f"{path} has no series {series_uid}; it holds {_listed(found)}.")
        found = named
    if not (fitting := fitting_series(found, modalities)):
        raise InputError(f"A {' or '.join(sorted(modalities or ()))} series is needed, not {_listed(found)}.")
    if drawn and Path(drawn).is_file() and is_dicom(Path(drawn)):
        summary = summarise_rtstruct(Path(drawn))
        fitting = (
            [series for series in fitting if series.uid in summary.series_uids]
            or [s for s in fitting if s.frame_of_reference_uid in summary.frame_of_reference_uids]
            or fitting
        )
    chosen, *others = fitting = preferred(fitting, b_value)
    if others:
        raise _several(Path(path), fitting)
    if chosen.problem:
        raise InputError(chosen.problem)
    return chosen


def fitting_series(found: Sequence[Series], modalities: Collection[str] | None) -> list[Series]:
    return [series for series in found if modalities is None or series.modality in modalities]


def _found(path: Path, modalities: Collection[str] | None, *, is_named: bool) -> list[Series]:
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        folder = path if path.is_dir() else path.parent
        headers = search(folder) if is_named else _of_one_patient(folder, modalities)
    else:
        headers = _series_around(path)
    if found := series_in(headers):
        return found
    kind = ManyScansError if path.is_dir() and any(map(is_image_file, files_under(path))) else InputError
    raise kind(next((h.problem for h in headers if h.problem), f"{path} holds no DICOM image series."))


def _of_one_patient(folder: Path, modalities: Collection[str] | None) -> list[Header]:
    """An archive is refused once two patients have a series that fits, not after reading all of it."""
    headers, next_look = [], _FIRST_LOOK
    for header in each_header(folder):
        headers.append(header)
        if len(headers) == next_look:
            next_look *= 2
            if _of_several_patients(headers):
                fitting = [s for s in fitting_series(series_in(headers), modalities) if not s.is_picture]
                if _of_several_patients(fitting):
                    raise _several(folder, fitting)
    return headers


def _of_several_patients(found: Sequence[Header] | Sequence[Series]) -> bool:
    return len({each.patient_id for each in found}) > 1


def _several(path: Path, fitting: Sequence[Series]) -> InputError:
    kind = ManyScansError if _of_several_patients(fitting) else InputError
    return kind(f"Several series in {path} fit; choose one with --series: {_listed(fitting)}.")


def _series_around(file: Path) -> list[Header]:
    own = read_header(file)
    if not (own.is_image and own.series_uid):
        return [own]
    beside = search(each for each in sorted(file.parent.iterdir()) if each.is_file() and each.name[0] != ".")
    return [header for header in beside if header.series_uid in ("", own.series_uid)]


def _listed(found: Sequence[Series]) -> str:
    more = [f"and {len(found) - _MOST_LISTED} more, which `inspect` lists"] * (len(found) > _MOST_LISTED)
    return "; ".join([series.label for series in found[:_MOST_LISTED]] + more)
