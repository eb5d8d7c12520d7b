"""Structures in mask files, label maps, Slicer segmentations and folders of them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.files import is_image_file, read_stored, stem_of, write_volume
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.nomenclature import targets_named
from CervixAutoSegLib.imaging.stored import Segment, StoredImage, damaged
from CervixAutoSegLib.imaging.structure import Colour, Structure
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.output import new_folder

# Whole-body atlases have one or two hundred classes; a file with more values than this is a scan.
MAX_LABELS = 500
_MAX_LABEL_VALUE = 65535
# Scaled integers in NIfTI come back a little off the whole numbers that were saved.
_WHOLE = 0.01
# At up to four bytes each, these and a suffix fit the 255 bytes that file systems allow.
_NAME_CHARACTERS = 60

_Named = tuple[str, Mask, Colour | None]


def read_masks(path: Path | str) -> list[Structure]:
    """The structures of one file, or of every image file in a folder. Some may be empty.

    Names come from the header where it has them. Otherwise a mask is named after its file, and the labels
    of a label map are "Label 1", "Label 2"..., in a folder "FILE 1", "FILE 2"...
    """
    path = Path(path)
    if path.is_dir():
        files = sorted(f for f in path.iterdir() if is_image_file(f) and not f.name.startswith("."))
        if not files:
            raise InputError(f"{path} holds no NIfTI, NRRD or MetaImage file.")
        found = [named for file in files for named in _masks_in(file, read_stored(file), stem_of(file))]
    else:
        found = list(_masks_in(path, read_stored(path), "Label"))
    targets = targets_named(name for name, _, _ in found)
    return [
        Structure(name, mask, target.roi_type, colour or target.colour)
        for (name, mask, colour), target in zip(found, targets, strict=True)
    ]


def read_label_map(path: Path) -> dict[str, Mask]:
    """The labels of one file that are not empty: under their values, and any names in its header."""
    stored = read_stored(path)
    masks = {name: mask for name, mask, _ in _masks_in(path, stored, "Label")} if stored.segments else {}
    if len(stored.layers) == 1:
        masks |= {str(value): mask for value, mask in _labels(path, stored.layers[0], stored.grid).items()}
    elif not masks:
        raise _unnamed_volumes(path, stored)
    return {name: mask for name, mask in masks.items() if not mask.is_empty}


def write_masks(folder: Path | str, structures: Iterable[Structure]) -> None:
    """One NAME.nii.gz of 0 and 1 for each structure, in a new or empty folder."""
    structures = list(structures)
    with new_folder(Path(folder)) as draft:
        for structure, stem in zip(structures, file_stems([s.name for s in structures]), strict=True):
            write_volume(draft / f"{stem}.nii.gz", Volume(structure.mask.to_array(), structure.mask.grid))


def file_stems(names: list[str]) -> list[str]:
    """A stem for each name that is safe, and distinct from the others, on Linux, macOS and Windows."""
    stems: dict[int, str] = {}
    taken = set()
    safe = [_safe_stem(name) for name in names]
    for index in sorted(range(len(names)), key=lambda i: safe[i] != names[i]):  # sound names keep theirs
        others = {each.casefold() for each in safe}
        numbered = (s for n in count(2) if (s := f"{safe[index]}_{n}").casefold() not in others)
        stems[index] = next(s for s in chain([safe[index]], numbered) if s.casefold() not in taken)
        taken.add(stems[index].casefold())
    return [stems[index] for index in range(len(names))]


def _safe_stem(name: str) -> str:
    stem = re.sub(r"[^\w .,+=%()-]", "_", unicodedata.normalize("NFC", name))[:_NAME_CHARACTERS]
    stem = re.sub(r"^[.-]", "_", stem.strip()) or "unnamed"
    return f"_{stem}" if re.match(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", stem, re.IGNORECASE) else stem


def _unnamed_volumes(path: Path, stored: StoredImage) -> InputError:
    return InputError(f"{path} holds {len(stored.layers)} unnamed volumes; save one 3D mask a file.")


def _masks_in(path: Path, stored: StoredImage, label_prefix: str) -> Iterator[_Named]:
    if stored.segments is None and len(stored.layers) != 1:
        raise _unnamed_volumes(path, stored)
    empty = Mask.empty(stored.grid)
    if stored.segments is not None and stored.layers.size == 1:  # how Slicer saves nothing drawn
        yield from ((each.name, empty, each.colour) for each in stored.segments)
        return
    layers = [_labels(path, layer, stored.grid) for layer in stored.layers]
    if stored.segments is None and len(layers[0]) <= 1:
        yield stem_of(path), next(iter(layers[0].values()), empty), None
        return
    for segment in _with_unnamed(stored.segments or (), layers, label_prefix):
        if not 0 <= segment.layer < len(layers):
            raise damaged(path)
        if segment.value is None:
            mask = Mask.from_array(stored.layers[segment.layer], stored.grid)
        else:
            mask = layers[segment.layer].get(segment.value, empty)
        yield segment.name, mask, segment.colour


def _with_unnamed(named: Iterable[Segment], layers: list[dict[int, Mask]], prefix: str) -> list[Segment]:
    """The header's segments, then one for each value that it does not mention."""
    segments = list(named)
    known = {(each.layer, each.value) for each in segments}
    return segments + [
        Segment(f"{prefix} {value}", value, layer)
        for layer, labels in enumerate(layers)
        for value in labels
        if not known & {(layer, value), (layer, None)}
    ]


def _labels(path: Path, array: NDArray[Any], grid: Grid) -> dict[int, Mask]:
    """A mask for each value above zero."""
    used = Mask.from_array(array, grid)
    if used.is_empty:
        return {}
    values = array[used.box]
    whole = np.rint(values) if values.dtype.kind == "f" else values
    if values.dtype.kind == "f" and np.abs(values - whole).max() > _WHOLE:
        raise InputError(f"{path} holds fractions, not labels; if they are probabilities, threshold them.")
    not_labels = InputError(f"{path} looks like a scan, not a mask: its values are not a few whole labels.")
    if whole.min() < 0 or int(whole.max()) > _MAX_LABEL_VALUE:
        raise not_labels
    whole = whole.astype(np.uint16)
    boxes = {value: box for value, box in enumerate(ndimage.find_objects(whole), 1) if box}
    if len(boxes) > MAX_LABELS:
        raise not_labels
    return {
        value: Mask.from_array(whole[box] == value, grid, used.start + [side.start for side in box])
        for value, box in boxes.items()
    }
