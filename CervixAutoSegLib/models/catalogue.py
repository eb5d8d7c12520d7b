"""Finding model folders and reading their cards. Nothing here imports torch."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.card import Card
from CervixAutoSegLib.models.nnunet_folder import PLANS_FILE, checkpoints_in, is_nnunet_folder, nnunet_card

CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"
REPORT_FILE = "report.html"
STARTERS = Path(__file__).parent / "starters"
PROVENANCE = re.compile(r" \([0-9a-f]{8}\): ")  # finds `Model.provenance` in a structure's description


@dataclass(frozen=True, eq=False)
class Model:
    folder: Path
    card: Card
    on_cpu: bool = False  # even where there is a GPU

    @cached_property
    def sha256(self) -> str:
        """Of the weights, and of nnU-Net's plans: it tells apart models that share a name."""
        digest = hashlib.sha256()
        is_nnunet = self.card.recipe == "nnunet"
        for file in (
            [self.folder / PLANS_FILE, *checkpoints_in(self.folder)] if is_nnunet else [self.weights_file]
        ):
            with file.open("rb") as weights:
                hashlib.file_digest(weights, lambda: digest)
        return digest.hexdigest()

    def placed(self, *, on_cpu: bool) -> "Model":
        """Itself if nothing changes, so that its weights are not hashed again."""
        return self if on_cpu == self.on_cpu else replace(self, on_cpu=on_cpu)

    @property
    def weights_file(self) -> Path:
        return self.folder / WEIGHTS_FILE

    def __eq__(self, other: object) -> bool:
        """By contents, since a model trained again may take the old one's folder."""
        same = ("sha256", "card", "on_cpu")
        return isinstance(other, Model) and all(getattr(self, key) == getattr(other, key) for key in same)

    def __hash__(self) -> int:
        return hash(self.sha256)

    @property
    def provenance(self) -> str:
        return f"{self.card.name} ({self.sha256[:8]}): {self.card.standing}"

    def as_json(self) -> dict[str, str]:
        return {"name": self.card.name, "sha256": self.sha256, "standing": self.card.standing}


def open_model(name_or_folder: str | Path) -> Model:
    """A built-in model by its name, or a model folder. A `Path` always means a folder."""
    built_in = {folder.name: folder for folder in _starter_folders()}
    folder = built_in.get(name_or_folder) if isinstance(name_or_folder, str) else None
    folder = folder or Path(name_or_folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is neither a model folder nor a built-in model ({', '.join(built_in)}).")
    if is_nnunet_folder(folder):
        return Model(folder, nnunet_card(folder))
    for name in (CARD_FILE, WEIGHTS_FILE):
        if not (folder / name).is_file():
            raise InputError(f"The model folder {folder} has no {name}.")
    try:
        return Model(folder, Card.from_json((folder / CARD_FILE).read_bytes()))
    except KeyError as error:
        raise InputError(f"{folder / CARD_FILE} is not a usable model card: it lacks {error}.") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / CARD_FILE} is not a usable model card: {error}.") from error


def list_models() -> list[Model]:
    return [open_model(folder) for folder in _starter_folders()]


def fitting_models(modality: str | None, models: Iterable[Model]) -> list[Model]:
    """Those trained on `modality`; all of them where it is unknown."""
    return [model for model in models if model.card.accepts(modality)]


def preselected(fitting: Sequence[Model]) -> Model | None:
    """The one model that fits. Among several (definitive, post-operative), the user chooses."""
    return fitting[0] if len(fitting) == 1 else None


def _starter_folders() -> list[Path]:
    return sorted(card.parent for card in STARTERS.glob(f"*/{CARD_FILE}"))
