"""Cases in imagesTr/ and labelsTr/, as the Medical Segmentation Decathlon and nnU-Net lay them out."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from pathlib import Path

import numpy as np

from CervixAutoSegLib.cohort.found import Found, Labelled, LeftOut, Names, Source
from CervixAutoSegLib.cohort.targets import Parts, Wanted
from CervixAutoSegLib.errors import FORESEEN, InputError, explained
from CervixAutoSegLib.imaging.dataset_file import DATASET_FILE, Dataset, read_dataset_file
from CervixAutoSegLib.imaging.files import is_image_file, read_volume, stem_of
from CervixAutoSegLib.imaging.hounsfield import in_hounsfield_units
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.mask_files import read_label_map
from CervixAutoSegLib.imaging.resampling import resample_mask
from CervixAutoSegLib.imaging.scan import Scan

IMAGES, LABELS = "imagesTr", "labelsTr"


def find_in_files(
    root: Path, targets: Sequence[Wanted], modality: str | None, progress: Callable[[float], None]
) -> Iterator[Found]:
    if not (root / LABELS).is_dir():
        raise InputError(f"{root} has {IMAGES} but no {LABELS}.")
    dataset = read_dataset_file(root / DATASET_FILE) if (root / DATASET_FILE).exists() else Dataset()
    labels = _by_name(root / LABELS, lambda stem: stem)
    images = _by_name(root / IMAGES, lambda stem: stem if stem in labels else re.sub(r"_\d{4}$", "", stem))
    stated = next((each for each in (modality, dataset.modality) if each and each != "CT"), None)
    names = sorted({*images, *labels})
    for number, name in enumerate(names):
        progress(number / len(names))
        try:
            image, label = _only(images[name], IMAGES), _only(labels[name], LABELS)
            yield from _case(name, partial(_read, image, label, dataset), targets, stated)
        except FORESEEN as error:
            yield LeftOut(name, "the case", explained(error).replace(f"{root}{os.sep}", ""))


def _by_name(folder: Path, name_of: Callable[[str], str]) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for file in sorted(folder.iterdir()):
        if is_image_file(file) and not file.name.startswith("."):
            files[name_of(stem_of(file))].append(file)
    return files


def _only(files: Sequence[Path], folder: str) -> Path:
    if len(files) != 1:
        several = f"{len(files)} files for it, and a model takes one channel"
        raise InputError(f"{folder} has {several if files else 'no file for it'}.")
    return files[0]


def _case(
    name: str, read: Callable[[], Labelled], targets: Sequence[Wanted], modality: str | None
) -> Iterator[Found]:
    whole = read()
    yield Names(tuple(whole.masks))
    chosen = {}
    for target in targets:
        try:
            if found := target.among(whole.masks, is_label_map=True):
                chosen[target.name] = found
        except InputError as error:
            yield LeftOut(name, target.name, str(error))
    if not chosen:
        raise InputError("None of its labels fits a target." if whole.masks else "Its labels are empty.")
    matched = {target: parts for target, (parts, _) in chosen.items()}
    modality = "CT" if in_hounsfield_units(whole.scan) else modality
    source = Source(name, "", modality, matched, partial(_load, read, matched), is_file=True)
    yield source, Labelled(whole.scan, {target: mask for target, (_, mask) in chosen.items()})


def _read(image: Path, label: Path, dataset: Dataset) -> Labelled:
    """Every label, under its value and under any name that the file or dataset.json gives it."""
    volume, masks = read_volume(image), read_label_map(label)
    for grid in [mask.grid for mask in masks.values()][:1]:
        apart_mm = np.abs(grid.corners - volume.grid.corners).max()
        if grid.shape == volume.grid.shape and apart_mm > volume.grid.spacing_mm.max():
            raise InputError("Its image and labels have one shape, but their headers place them differently.")
    for name, values in dataset.labels.items():
        if parts := [masks[str(value)] for value in values if str(value) in masks]:
            masks[name] = reduce(Mask.union, parts)
    placed = {name: resample_mask(mask, volume.grid) for name, mask in masks.items()}
    if masks and all(mask.is_empty for mask in placed.values()):
        raise InputError("Its labels lie outside its image.")
    return Labelled(Scan(volume), {name: mask for name, mask in placed.items() if not mask.is_empty})


def _load(read: Callable[[], Labelled], matched: Mapping[str, Parts]) -> Labelled:
    whole = read()
    if not all(name in whole.masks for parts in matched.values() for name in parts):
        raise InputError("Its labels have changed.")
    masks = {target: reduce(Mask.union, (whole.masks[n] for n in parts)) for target, parts in matched.items()}
    return Labelled(whole.scan, masks)
