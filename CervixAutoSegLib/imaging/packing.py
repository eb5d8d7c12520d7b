"""A mask as a short text, for scenes and recovery files. Its grid is kept beside it."""

import zlib
from base64 import b64decode, b64encode
from hashlib import sha256

import numpy as np

from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask

_HEAD = np.dtype(("<i4", (2, 3)))  # the box's start and shape


def pack(mask: Mask) -> str:
    head = np.array([mask.start, mask.voxels.shape], dtype=_HEAD.base).tobytes()
    return b64encode(zlib.compress(head + np.packbits(mask.voxels).tobytes(), 1)).decode()


def unpack(text: str, grid: Grid) -> Mask:
    data = zlib.decompress(b64decode(text))
    start, shape = np.frombuffer(data, _HEAD, count=1)[0]
    bits = np.unpackbits(
        np.frombuffer(data, np.uint8, offset=_HEAD.itemsize), count=int(shape.prod(dtype=int))
    )
    return Mask.from_array(bits.reshape(shape), grid, start)


def digest_of(mask: Mask) -> str:
    box = str([(side.start, side.stop) for side in mask.box]).encode()
    return sha256(box + np.packbits(mask.voxels).tobytes()).hexdigest()
