"""Writing a phantom as one DICOM study."""

from pathlib import Path

from pydicom import dcmread

from CervixAutoSegLib.dicom.export import write_rtstruct
from CervixAutoSegLib.dicom.image_writing import Study, derived_uid, fingerprint, write_series
from CervixAutoSegLib.dicom.series import Series, find_series
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.output import new_folder
from CervixAutoSegLib.synthesis.phantom.geometry_check import geometry_check
from CervixAutoSegLib.synthesis.phantom.making import Phantom

PATIENT_PREFIX = "PHANTOM-"


def write_phantom(folder: Path, phantom: Phantom, *, with_geometry_check: bool = True) -> None:
    """Fill a new or empty folder: CT/, DWI/, reference-ct.dcm, reference-dwi.dcm and geometry-check.dcm.

    UIDs follow from the content, so a database that is given the same phantom twice holds it once.
    """
    ct_volume = phantom.ct.volume
    patient_id = f"{PATIENT_PREFIX}{phantom.seed:03}{'' if phantom.dwi else '-POSTOP'}"
    study = Study(fingerprint(ct_volume, *phantom.dwi.values()), patient_id=patient_id)
    with new_folder(folder) as draft:
        (ct,) = find_series(write_series(draft / "CT", ct_volume, study=study, description="Phantom CT"))
        _write_reference(draft / "reference-ct.dcm", phantom.ct_structures, ct, "Phantom CT ref")
        if phantom.dwi:
            files = write_series(draft / "DWI", phantom.dwi, study=study, description="Phantom DWI")
            (dwi,) = find_series(files)
            _write_reference(draft / "reference-dwi.dcm", phantom.dwi_structures, dwi, "Phantom DWI ref")
        if with_geometry_check:
            _write_reference(
                draft / "geometry-check.dcm", geometry_check(ct_volume.grid), ct, "Geometry check"
            )


def _write_reference(path: Path, structures: list[Structure], series: Series, label: str) -> None:
    """Export as usual, then replace the fresh UIDs that an export gets by ones that repeat."""
    write_rtstruct(path, structures, series)
    dataset = dcmread(path)
    masks = [each.mask for each in structures]
    content = fingerprint(*(Volume(mask.voxels, mask.grid.crop(mask.box)) for mask in masks))
    dataset.SeriesInstanceUID = derived_uid(series.uid, label, content)
    dataset.SOPInstanceUID = derived_uid(dataset.SeriesInstanceUID)
    dataset.StructureSetLabel = dataset.SeriesDescription = label
    dataset.save_as(path, enforce_file_format=True)
