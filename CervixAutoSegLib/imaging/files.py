"""Volumes in NIfTI, NRRD and MetaImage files."""

from pathlib import Path

import numpy as np

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.itk_formats import read_itk, write_itk
from CervixAutoSegLib.imaging.nifti import read_nifti, write_nifti
from CervixAutoSegLib.imaging.stored import StoredImage
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.output import new_file

_NIFTI = (".nii.gz", ".nii")
_SINGLE_FILE = (*_NIFTI, ".seg.nrrd", ".nrrd", ".mha")
SUFFIXES = (*_SINGLE_FILE, ".nhdr", ".mhd")


def is_image_file(path: Path) -> bool:
    """Whether the name is that of a format read here."""
    return path.name.lower().endswith(SUFFIXES)


def stem_of(path: Path) -> str:
    """The file's name without its format's suffix."""
    return next((path.name[: -len(s)] for s in SUFFIXES if path.name.lower().endswith(s)), path.stem)


def read_volume(path: Path | str) -> Volume:
    """One 3D image, with the values and the axes that the file states."""
    stored = read_stored(Path(path))
    if len(stored.layers) != 1:
        raise InputError(f"{path} holds {len(stored.layers)} volumes or channels; save one as a 3D image.")
    return Volume(stored.layers[0], stored.grid)


def read_stored(path: Path) -> StoredImage:
    """Every layer of a file, as finite real numbers in this computer's byte order."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_file() or not is_image_file(path):
        raise InputError(f"{path} is not a NIfTI, NRRD or MetaImage file ({', '.join(SUFFIXES)}).")
    stored = read_nifti(path) if path.name.lower().endswith(_NIFTI) else read_itk(path)
    layers = stored.layers
    if layers.dtype.kind not in "iuf":
        raise InputError(f"{path} holds colours or complex numbers, not one value a voxel.")
    if layers.dtype.kind == "f" and not np.isfinite([layers.min(), layers.max()]).all():
        raise InputError(f"{path} has voxels that are NaN or infinite; replace them with a number.")
    return StoredImage(
        layers.astype(layers.dtype.newbyteorder("="), copy=False), stored.grid, stored.segments
    )


def write_volume(path: Path | str, volume: Volume, *, overwrite: bool = False) -> None:
    """No format holds uneven slices: each slice of `Grid.evenly_spaced` then repeats the nearest one."""
    path = Path(path)
    if not path.name.endswith(_SINGLE_FILE):
        raise InputError(f"{path} must end in .nii.gz, .nii, .nrrd or .mha.")
    array = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    even = volume.grid.evenly_spaced()
    if even is not volume.grid:
        array = array[volume.grid.repeated_slices()]
    with new_file(path, overwrite=overwrite) as draft:
        (write_nifti if path.name.endswith(_NIFTI) else write_itk)(draft, Volume(array, even))
