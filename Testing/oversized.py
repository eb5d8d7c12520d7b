"""Scans beyond the limits. Each function writes one, and returns the arguments for `contour`."""

import shutil
from dataclasses import replace

import nibabel
import numpy as np
import pydicom

from CervixAutoSegLib import api
from CervixAutoSegLib.dicom.image_writing import write_series
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.models.catalogue import CARD_FILE

CAP_BYTES = 10**9
CAPPED = "prlimit", f"--data={CAP_BYTES}"


def _empty_nifti(path, shape):
    """Its voxels take no room on the disk."""
    header = nibabel.Nifti1Image(np.zeros((2, 2, 2), np.int16), np.eye(4)).header
    header.set_data_shape(shape)
    header.set_data_offset(352)
    with path.open("wb") as file:
        header.write_to(file)
        file.truncate(352 + 2 * np.prod(shape))
    return path


def _air(shape, spacing_mm):
    return api.Volume(np.full(shape, -1000, np.int16), api.Grid.upright(shape, spacing_mm))


def large_file(folder):
    """A file of 1024 × 1024 × 2000"""
    return [_empty_nifti(folder / "ct.nii", (1024, 1024, 2000))]


def large_series(folder):
    """A series of 20 slices of 8192 × 8192"""
    for file in write_series(folder / "CT", _air((20, 4, 4), (3, 0.05, 0.05))):
        dataset = pydicom.dcmread(file)
        dataset.Rows = dataset.Columns = 8192
        dataset.PixelData = b""
        dataset.save_as(file)
        with file.open("r+b") as stream:  # The file ends with the pixels' length.
            stream.seek(-4, 2)
            stream.write((2 * 8192**2).to_bytes(4, "little"))
            stream.truncate(stream.tell() + 2 * 8192**2)
    return [folder / "CT"]


def long_scan(folder):
    """A scan 8 m long"""
    write_volume(folder / "ct.nii", _air((80, 16, 16), (100, 1, 1)))
    return [folder / "ct.nii"]


def wide_region(folder):
    """A network of 1 mm over 2 m"""
    write_volume(folder / "ct.nii", _air((40, 40, 40), 50))
    starter = api.open_model("starter-ct")
    networks = tuple(replace(each, spacing_mm=(1, 1, 1)) for each in starter.card.networks)
    model = shutil.copytree(starter.folder, folder / "model")
    (model / CARD_FILE).write_text(replace(starter.card, networks=networks).to_json(), encoding="utf-8")
    return [folder / "ct.nii", "--model", model]


def beyond_memory(folder):
    """A file of 512 × 512 × 3000, which is within the limits"""
    return [_empty_nifti(folder / "ct.nii", (512, 512, 3000))]


def beyond_itks_memory(folder):
    """The same as MetaImage"""
    header = "NDims = 3\nDimSize = 512 512 3000\nElementType = MET_SHORT\nElementDataFile = ct.raw\n"
    (folder / "ct.mhd").write_text(header)
    with (folder / "ct.raw").open("wb") as file:
        file.truncate(2 * 512 * 512 * 3000)
    return [folder / "ct.mhd"]


OVERSIZED = {  # and a part of the message
    large_file: "1,073,741,824 can be read",
    large_series: "1,073,741,824 voxels allowed",
    long_scan: "the limit is 2500",
    wide_region: "too large for this model",
    beyond_memory: "not enough memory",
    beyond_itks_memory: "not enough memory",
}
