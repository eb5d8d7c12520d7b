"""Small made-up archives: a bright ball and a dark one in each scan."""

import numpy as np
import pydicom

from CervixAutoSegLib.dicom.export import write_rtstruct
from CervixAutoSegLib.dicom.image_writing import Study, write_series
from CervixAutoSegLib.dicom.series import find_series
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume

GRID = Grid.upright((24, 32, 32), (3, 2, 2))
NAME = "Lovelace"


def balls(seed, grid=GRID):
    """A CT in Hounsfield units, and the masks of its bright and dark balls."""
    rng = np.random.default_rng(seed)
    points = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    bright, dark = (
        np.linalg.norm(points - (0, y, 0) - rng.uniform(-3, 3, 3), axis=-1) < rng.uniform(9, 11)
        for y in (-14, 14)
    )
    array = rng.normal(40, 10, grid.shape) + 250 * bright - 250 * dark
    array[:, :, :2] = -1000
    return Volume(array.round().astype(np.int16), grid), *(Mask.from_array(m, grid) for m in (bright, dark))


def add_series(folder, patient, image, description=""):
    """CT for a volume, and DWI for volumes by b-value. A patient's series share a frame of reference."""
    study = Study(patient, patient_id=patient, patient_name=f"{NAME}^Ada")
    (series,) = find_series(write_series(folder, image, study=study, description=description))
    return series


def add_set(path, series, masks, **attributes):
    structures = [m if isinstance(m, Structure) else Structure(name, m) for name, m in masks.items()]
    write_rtstruct(path, structures, series)
    dataset = pydicom.dcmread(path)
    dataset.update(attributes)
    dataset.save_as(path)
    return path


def dicom_archive(root, patients):
    """In folders that bear the patients' names. Every third patient lacks the dark ball."""
    for number in range(patients):
        folder = root / f"{NAME} {number}"
        image, bright, dark = balls(number)
        masks = {("Bright", "BRIGHT_old")[number % 2]: bright} | ({"Dark": dark} if number % 3 else {})
        add_set(folder / "RS.dcm", add_series(folder / "CT", f"P{number}", image), masks)
    return root


def file_archive(root, cases):
    """Not in Hounsfield units. The bright ball is label 1 and the dark one 2."""
    for number in range(cases):
        image, bright, dark = balls(number)
        labels = (bright.to_array() + 2 * dark.to_array()).astype(np.uint8)
        write_volume(root / "imagesTr" / f"ball_{number}.nii.gz", Volume(image.array.clip(-250) + 250, GRID))
        write_volume(root / "labelsTr" / f"ball_{number}.nii.gz", Volume(labels, GRID))
    return root
