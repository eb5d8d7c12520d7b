"""What a user asks of training, and the presets for the papers' four targets. No torch here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from CervixAutoSegLib.cohort.splits import HELD_OUT_SHARE
from CervixAutoSegLib.cohort.targets import Wanted
from CervixAutoSegLib.contouring.votes import TUMOUR
from CervixAutoSegLib.dicom.export import check_names
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.nomenclature import NODAL_CTV, PARAMETRIUM, Target
from CervixAutoSegLib.models.card import ModelTarget
from CervixAutoSegLib.models.catalogue import Model

RECIPES = ("vbnet", "unet-ensemble")
DEFAULT_MINUTES = 60
MOST_TARGETS = 32
CHECKPOINTS = "run-*.checkpoint"  # in the cache
_LEAST_PART_ML = 5.0  # Ma's rule for dCTV2; it also keeps two nodal chains that do not meet


@dataclass(frozen=True)
class TargetPreset:
    target: ModelTarget
    synonyms: tuple[str, ...]
    recipe: str
    modality: str
    intent: str = ""
    b_value: float | None = None
    paper_keeps_largest: bool = False


def _of_ma(name: str, like: Target, intent: str, *, largest: bool) -> TargetPreset:
    target = ModelTarget(name, "CTV", like.colour, smallest_part_ml=_LEAST_PART_ML)
    return TargetPreset(target, (like.name,), "vbnet", "CT", intent, paper_keeps_largest=largest)


TARGET_PRESETS = {
    "dCTV1": _of_ma("dCTV1", NODAL_CTV, "definitive", largest=True),
    "dCTV2": _of_ma("dCTV2", PARAMETRIUM, "definitive", largest=False),
    "pCTV1": _of_ma("pCTV1", NODAL_CTV, "post-operative", largest=True),
    "GTVp": TargetPreset(TUMOUR, ("GTV",), "unet-ensemble", "DWI", b_value=800),
}


@dataclass(frozen=True)
class Settings:
    """The options of `cervixautoseg train`, checked. Build them with `settle`."""

    name: str
    recipe: str
    targets: tuple[Wanted, ...]
    presets: Mapping[str, TargetPreset]  # by target
    modality: str | None = None
    b_value: float | None = None
    paper: bool = False
    minutes: float = inf
    steps: float = inf
    held_out_share: float = HELD_OUT_SHARE
    seed: int = 0
    start_from: Model | None = None
    spacing_mm: float | None = None
    width: int | None = None
    batch_size: int | None = None

    def __post_init__(self) -> None:
        check_names([target.name for target in self.targets])  # Otherwise the model could never export.
        base = self.start_from and self.start_from.card
        for fault, message in (
            (self.recipe not in RECIPES, f"Choose a --preset, or a --recipe: {' or '.join(RECIPES)}."),
            (not 0 < len(self.targets) <= MOST_TARGETS, f"Give 1 to {MOST_TARGETS} of --target or --preset."),
            (self.recipe != "vbnet" and len(self.targets) > 1, "A unet-ensemble draws one target."),
            (not (self.minutes > 0 and self.steps >= 1), "--minutes and --steps must be above 0."),
            (not 0 <= self.held_out_share <= 0.9, "--held-out must be from 0 to 0.9."),
            (self.seed < 0, "--seed must be 0 or more."),
            (self.spacing_mm is not None and not 0.1 <= self.spacing_mm <= 20, "--spacing is 0.1 to 20 mm."),
            (self.width is not None and not 4 <= self.width <= 64, "--width must be from 4 to 64."),
            (self.batch_size is not None and not 2 <= self.batch_size <= 256, "--batch-size is 2 to 256."),
            (base and self.paper, "The papers train from scratch, so --paper cannot have --start-from."),
            (base and (self.spacing_mm or self.width), "--start-from fixes the --spacing and the --width."),
            (base and base.recipe != self.recipe, f"--start-from needs a {self.recipe} model."),
        ):
            if fault:
                raise InputError(message)


def settle(
    name: str,
    recipe: str | None,
    targets: Sequence[str],
    presets: Sequence[str],
    *,
    modality: str | None,
    b_value: float | None,
    start_from: Model | None,
    **others: object,
) -> Settings:
    """Presets, and then the model to start from, decide what the user has left open."""
    chosen = {(preset := _preset(each)).target.name: preset for each in presets}
    modality = modality and modality.upper()
    for preset in chosen.values():
        recipe, modality = recipe or preset.recipe, modality or preset.modality
        b_value = b_value or preset.b_value
        if (recipe, modality) != (preset.recipe, preset.modality):
            raise InputError(f"{preset.target.name} is trained as a {preset.recipe} on {preset.modality}.")
    if len({preset.intent for preset in chosen.values()}) > 1:
        raise InputError("Definitive and post-operative targets need a model each.")
    if start_from:
        recipe, b_value = recipe or start_from.card.recipe, b_value or start_from.card.b_value
    wanted = {each: Wanted(each, synonyms=preset.synonyms) for each, preset in chosen.items()}
    for target in map(Wanted.parse, targets):
        known = wanted.get(target.name, Wanted(target.name))
        wanted[target.name] = replace(known, aliases=known.aliases + target.aliases)
    settings = Settings(
        name,
        recipe or "",
        tuple(wanted.values()),
        chosen,
        modality,
        b_value,
        start_from=start_from,
        **others,  # type: ignore[arg-type]
    )
    is_endless = not settings.paper and settings.minutes == settings.steps == inf
    return replace(settings, minutes=DEFAULT_MINUTES) if is_endless else settings


def default_cache(output: Path) -> Path:
    return Path(f"{output.resolve()}.cache")


def _preset(name: str) -> TargetPreset:
    for known, preset in TARGET_PRESETS.items():
        if name.casefold() in (known.casefold(), known.casefold().removesuffix("p")):
            return preset
    raise InputError(f"There is no preset {name!r}; there are {', '.join(TARGET_PRESETS)}.")
