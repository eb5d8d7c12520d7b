"""An nnU-Net v2 result folder, described as a model card. Nothing here imports torch or nnU-Net."""

from dataclasses import astuple
from itertools import count
from pathlib import Path

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.dataset_file import DATASET_FILE, read_dataset_file
from CervixAutoSegLib.imaging.nomenclature import targets_named
from CervixAutoSegLib.imaging.structure import LONGEST_NAME
from CervixAutoSegLib.models.card import Card, ModelTarget

PLANS_FILE = "plans.json"
_CHECKPOINTS = ("checkpoint_final.pth", "checkpoint_best.pth")
_STANDING = "An nnU-Net model that others trained; its folder holds no scores, so its accuracy is unknown."


def is_nnunet_folder(folder: Path) -> bool:
    """One that is a level too high is refused, with the folder to name instead."""
    if (folder / PLANS_FILE).is_file():
        return True
    if inner := sorted(plans.parent.name for plans in folder.glob(f"*/{PLANS_FILE}")):
        raise InputError(f"{folder} holds nnU-Net result folders; name one of them: {', '.join(inner)}.")
    return False


def checkpoints_in(folder: Path) -> list[Path]:
    """Those of the numbered folds, which nnU-Net averages, or else of the one trained on all cases."""
    for folds in ("fold_[0-9]*", "fold_all"):
        for name in _CHECKPOINTS:
            if found := sorted(folder.glob(f"{folds}/{name}")):
                return found
    raise InputError(f"The nnU-Net folder {folder} has no fold with a {' or '.join(_CHECKPOINTS)}.")


def nnunet_card(folder: Path) -> Card:
    """A target's aliases are its name in dataset.json, then its label values."""
    checkpoints_in(folder)
    if not (folder / DATASET_FILE).is_file():
        raise InputError(f"The nnU-Net folder {folder} has no {DATASET_FILE}.")
    dataset = read_dataset_file(folder / DATASET_FILE)
    if len(dataset.channels) != 1 or not dataset.labels:
        raise InputError(
            f"{folder} takes {len(dataset.channels)} images a case and draws {len(dataset.labels)} labels; "
            "only models that take one image can be used."
        )
    aliases: dict[str, tuple[str, ...]] = {}
    for name, values in dataset.labels.items():
        aliases[_exportable(name, aliases)] = (name, *map(str, values))
    targets = tuple(ModelTarget(*astuple(each)) for each in targets_named(aliases))
    place = folder.resolve()
    return Card(
        f"{place.parent.name}/{place.name}",
        "nnunet",
        dataset.modality,
        _STANDING,
        targets,
        (),
        aliases=aliases,
    )


def _exportable(name: str, taken: dict[str, tuple[str, ...]]) -> str:
    """A long name loses its middle, since its end often tells the side."""
    name = "".join(c if c.isprintable() and c != "\\" else "_" for c in name).strip() or "Label"
    used = {each.casefold() for each in taken}
    if len(name) <= LONGEST_NAME and name.casefold() not in used:
        return name
    half, gaps = LONGEST_NAME // 2, (f"~{number or ''}" for number in count())
    shortened = (f"{name[: half - len(gap)]}{gap}{name[-half:]}" for gap in gaps)
    return next(each for each in shortened if each.casefold() not in used)
