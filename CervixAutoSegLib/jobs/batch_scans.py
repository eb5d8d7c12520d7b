"""The scans in a folder of many patients, found as they are needed."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path

from CervixAutoSegLib.cohort.file_archive import LABELS
from CervixAutoSegLib.contouring.result import Progress
from CervixAutoSegLib.dicom.headers import Header
from CervixAutoSegLib.dicom.patients import Patients, without_folders
from CervixAutoSegLib.dicom.search import each_header, files_under
from CervixAutoSegLib.dicom.series import Series, preferred, series_in
from CervixAutoSegLib.errors import InputError, explained
from CervixAutoSegLib.imaging.files import is_image_file, stem_of
from CervixAutoSegLib.imaging.mask_files import file_stems
from CervixAutoSegLib.jobs.images import Image, fitting_series, image_of, open_image


@dataclass(frozen=True)
class Pending:
    patient: str  # DICOM's patient ID, or a file's name
    title: str  # tells it from the patient's other scans
    name: str  # of its folder: the same in every run, until the scan changes
    read: Callable[[], Image]
    discreet: Callable[[str], str]  # takes the folders out of a message


@dataclass(frozen=True)
class Unfit:
    """A patient without a scan for the model, or files that cannot be read."""

    patient: str
    title: str
    reason: str
    damaged_in: Path | None = None  # None where nothing is damaged


def scans_in(
    folder: Path, output: Path, modalities: Collection[str] | None, b_value: float | None, progress: Progress
) -> Iterator[Pending | Unfit]:
    """Every DICOM series that fits or, where there is none, every image file. `output` is passed over."""
    progress("Looking for scans", 0)
    patients = Patients.among(each_header(files_under(folder, {output.resolve()})))
    if patients.files or patients.strays:
        for share_done, patient, headers in patients.each():
            progress(f"Contouring: {len(patients.files)} patients", share_done)
            try:
                yield from list(_of_patient(patient, headers, modalities, b_value))
            except Exception as error:
                yield Unfit(patient, "all files", without_folders(explained(error), headers), folder)
        for place, header in patients.strays.items():
            yield Unfit(header.patient_id, "a folder", without_folders(str(header.problem), [header]), place)
        return
    files = list(filter(is_image_file, files_under(folder, {output.resolve(), folder.resolve() / LABELS})))
    if not files:
        raise InputError(f"{folder} holds neither DICOM images nor NIfTI, NRRD or MetaImage files.")
    for number, file in enumerate(files):
        progress(f"Contouring: {len(files)} files", number / len(files))
        yield _of_file(file, folder)


def _of_patient(
    patient: str, headers: Sequence[Header], modalities: Collection[str] | None, b_value: float | None
) -> Iterator[Pending | Unfit]:
    everyone = series_in(headers)
    if not (fitting := [each for each in fitting_series(everyone, modalities) if not each.is_picture]):
        needed = " or ".join(sorted(modalities or ["image"]))
        yield Unfit(patient, f"{len(everyone)} series", f"There is no {needed} series.")
    for series in _one_of_each(fitting, b_value):
        instances = sorted(frame.sop_uid for header in series.headers for frame in header.frames)
        name = _name(f"{patient} {series.modality}".strip(), patient, series.uid, instances)
        read = partial(image_of, series, b_value=b_value)
        yield Pending(patient, series.title, name, read, partial(without_folders, headers=headers))


def _one_of_each(fitting: list[Series], b_value: float | None) -> Iterator[Series]:
    """Diffusion that is filed as a series for each b-value is one scan, and a computed image none."""
    examinations: dict[object, list[Series]] = {}
    for series in fitting:
        examinations.setdefault((series.modality, series.frame_of_reference_uid), []).append(series)
    taken = set()
    for series in (each for together in examinations.values() for each in preferred(together, b_value)):
        if series.uid not in taken:
            taken |= {each.uid for each in series.companions}
            yield series


def _of_file(file: Path, folder: Path) -> Pending | Unfit:
    place = file.relative_to(folder).as_posix()
    try:
        stamp = file.stat()
    except OSError as error:
        return Unfit(stem_of(file), place, f"It cannot be opened ({error.strerror}).", file.parent)
    name = _name(stem_of(file), place, stamp.st_size, stamp.st_mtime_ns)
    return Pending(
        stem_of(file),
        place,
        name,
        partial(open_image, file),
        lambda text: text.replace(f"{folder}{os.sep}", ""),
    )


def _name(stem: str, *identity: object) -> str:
    code = sha256(ascii(identity).encode()).hexdigest()[:8]
    return f"{file_stems([stem or 'scan'])[0]}_{code}".replace(" ", "_")
