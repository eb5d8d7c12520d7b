"""NIfTI files, through nibabel, which keeps sheared axes. Slicer lacks it, so it is imported on use."""

import zlib
from math import prod
from os import SEEK_END
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Floats
from CervixAutoSegLib.imaging.stored import Segment, StoredImage, checked_grid, colour_of, damaged, unplaced
from CervixAutoSegLib.imaging.volume import Volume

_SWAP_RAS_AND_LPS = np.diag([-1.0, -1, 1, 1])
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # the codes for metres and micrometres
_VOXELS_AT_A_TIME = 2**20
_BEST_COMPRESSION = 1032  # deflate's limit
# The cosine between axes that a quaternion, which has no shear, may stand for: 0.01 mm over a metre.
_RIGHT_ANGLE = 1e-5


def read_nifti(path: Path) -> StoredImage:
    import nibabel
    from nibabel.filebasedimages import ImageFileError
    from nibabel.openers import Opener
    from nibabel.spatialimages import HeaderDataError

    try:
        image: Any = nibabel.load(path)
        grid = checked_grid(path, image.shape, _affine_lps(path, image.header))
        if prod(image.shape) * image.get_data_dtype().itemsize > path.stat().st_size * _BEST_COMPRESSION:
            raise damaged(path)
        with Opener(str(path)) as stream:
            array = _values(type(image).from_stream(stream.fobj).dataobj)
            stream.seek(0, SEEK_END)  # gzip compares its checksum only on reaching the end
        return StoredImage(array.reshape(-1, *grid.shape), grid, _label_table(image.header))
    except PermissionError:
        raise
    except (ImageFileError, HeaderDataError, OSError, EOFError, ValueError, zlib.error) as error:
        raise damaged(path) from error


def _values(stored: Any) -> NDArray[Any]:
    """(plane, row, column). Asked for all at once, nibabel makes copies, and float64 of a rescaled CT."""
    planes, is_scaled = stored.reshape((*stored.shape[:2], -1)), (stored.slope, stored.inter) != (1, 0)
    array = np.empty(planes.shape[::-1], np.promote_types(stored.dtype, "f4") if is_scaled else stored.dtype)
    step = -(-_VOXELS_AT_A_TIME // array[0].size)
    for first in range(0, len(array), step):
        array[first : first + step] = planes[..., first : first + step].T
    return array


def write_nifti(path: Path, volume: Volume) -> None:
    import nibabel

    affine = _SWAP_RAS_AND_LPS @ volume.grid.affine[:, [2, 1, 0, 3]]
    image = nibabel.Nifti1Image(volume.array.T, affine, dtype=volume.array.dtype)
    axes = volume.grid.affine[:3, :3] / volume.grid.spacing_mm
    square = np.allclose(axes.T @ axes, np.eye(3), rtol=0, atol=_RIGHT_ANGLE)
    image.set_qform(affine, code="scanner" if square else "unknown")
    image.set_sform(affine, code="scanner")
    image.header.set_xyzt_units("mm")
    nibabel.save(image, path)


def _affine_lps(path: Path, header: Any) -> Floats:
    """The header's matrix (sform), or else its quaternion (qform)."""
    stated = [form for form, code in (header.get_sform(coded=True), header.get_qform(coded=True)) if code]
    if not stated:
        raise unplaced(path)
    if np.isfinite(stated).all() and np.linalg.det(stated[0]) * np.linalg.det(stated[-1]) < 0:
        raise InputError(f"{path} states two orientations (sform and qform) that mirror each other.")
    scale = _MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    return np.diag([scale, scale, scale, 1]) @ _SWAP_RAS_AND_LPS @ stated[0]


def _label_table(header: Any) -> tuple[Segment, ...] | None:
    """The label names that TotalSegmentator leaves in a header extension."""
    for extension in header.extensions:
        content = extension.get_content()
        if isinstance(content, bytes) and b"<LabelTable>" in content:
            try:
                labels = ElementTree.fromstring(content.strip(b"\0 \r\n")).iter("Label")
                return tuple(
                    Segment(
                        (label.text or "").strip(),
                        int(label.attrib["Key"]),
                        colour=colour_of([label.attrib[each] for each in ("Red", "Green", "Blue")]),
                    )
                    for label in labels
                    if int(label.attrib["Key"])
                )
            except (ElementTree.ParseError, KeyError) as error:
                raise ValueError("unreadable label table") from error
    return None
