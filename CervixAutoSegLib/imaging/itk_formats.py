"""NRRD, with Slicer's segment fields, and MetaImage, through SimpleITK."""

import re
import zlib
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.stored import Segment, StoredImage, checked_grid, colour_of, damaged, unplaced
from CervixAutoSegLib.imaging.volume import Volume

_CHUNK_BYTES = 2**16


def read_itk(path: Path) -> StoredImage:
    import SimpleITK  # slow to import, and absent from a bare training node

    is_nrrd = path.suffix.lower() in (".nrrd", ".nhdr")
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        sizes, axes = list(reader.GetSize()), min(reader.GetDimension(), 3)
        affine = np.eye(4)
        steps = np.reshape(reader.GetDirection(), (len(sizes), -1)) * reader.GetSpacing()
        affine[:axes, :axes], affine[:axes, 3] = steps[:axes, :axes], reader.GetOrigin()[:axes]
        components = reader.GetNumberOfComponents()
        grid = checked_grid(path, [*sizes, components] if components > 1 and axes == 3 else sizes, affine)
        if is_nrrd and "NRRD_space" not in fields:
            raise unplaced(path)
        _verify(path, _packed_nrrd_data(path) if is_nrrd else _packed_metaimage_data(path))
        segments = _segments(path, fields)
        array = SimpleITK.GetArrayFromImage(reader.Execute())
    except (RuntimeError, ValueError, FileNotFoundError, zlib.error) as error:
        raise (MemoryError() if "Failed to allocate" in str(error) else damaged(path)) from error
    layers = np.moveaxis(array, -1, 0) if components > 1 else array
    return StoredImage(layers.reshape(-1, *grid.shape), grid, segments)


def write_itk(path: Path, volume: Volume) -> None:
    steps, spacing = volume.grid.affine[:3, 2::-1], volume.grid.spacing_mm[::-1]
    import SimpleITK

    image = SimpleITK.GetImageFromArray(volume.array)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((steps / spacing).ravel().tolist())
    image.SetOrigin(volume.grid.affine[:3, 3].tolist())
    try:
        SimpleITK.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
    except RuntimeError as error:
        raise OSError(f"{path.name} could not be written.") from error


def _verify(path: Path, packed: bytes | None) -> None:
    """ITK hands back wrong voxels from damaged compressed data, so its checksum is compared here."""
    if packed is None:
        return
    stream = zlib.decompressobj(wbits=zlib.MAX_WBITS | 32)  # a zlib or a gzip header
    for start in range(0, len(packed), _CHUNK_BYTES):
        stream.decompress(packed[start : start + _CHUNK_BYTES])
    if not stream.eof:
        raise damaged(path)


def _packed_nrrd_data(path: Path) -> bytes | None:
    header, *attached = re.split(rb"\r?\n\r?\n", path.read_bytes(), maxsplit=1)
    if not re.search(rb"(?mi)^encoding: *gz", header):
        return None
    if detached := re.search(rb"(?mi)^data ?file: *([^\r\n]+)", header):
        file = path.parent / detached[1].decode()
        return file.read_bytes() if file.is_file() else None  # or else a series of files
    return b"".join(attached)


def _packed_metaimage_data(path: Path) -> bytes | None:
    header, _, rest = path.read_bytes().partition(b"ElementDataFile")
    if not re.search(rb"CompressedData\s*=\s*[Tt1]", header):
        return None
    line, _, attached = rest.partition(b"\n")
    name = line.decode().strip(" =\t\r")
    return attached if name.upper() == "LOCAL" else (path.parent / name).read_bytes()


def _segments(path: Path, fields: dict[str, str]) -> tuple[Segment, ...] | None:
    """Older Slicers give each segment a layer of its own, and write neither layer nor label value."""
    if not any(key.startswith(("Segmentation_", "Segment0_")) for key in fields):
        return None
    if "Fractional labelmap" in (
        fields.get(f"Segmentation_{word}Representation") for word in ("Source", "Master")
    ):
        raise InputError(f"{path} holds a fractional labelmap; save it from Slicer as a binary one.")
    segments = []
    for number in takewhile(lambda n: f"Segment{n}_ID" in fields or f"Segment{n}_Name" in fields, count()):
        name, value, layer, colour = (
            fields.get(f"Segment{number}_{field}") for field in ("Name", "LabelValue", "Layer", "Color")
        )
        segments.append(
            Segment(
                name or f"Segment {number + 1}",
                int(value) if value else None,
                int(layer) if layer else 0 if value else number,
                colour_of(colour.split()) if colour else None,
            )
        )
    return tuple(segments)
