"""A model's card: all that inference needs besides the weights, and what is known of its accuracy."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any

from CervixAutoSegLib.imaging.nomenclature import Target

FORMAT_VERSION = 2  # It only adds fields, whose defaults are what format 1 meant.
ENSEMBLE_WINDOW = 64  # voxels a side: six halvings leave one
SIDE_MULTIPLE = 16  # of what a VB-Net is given: four halvings

# Pairs of an intensity and the network's input for it: linear in between, and flat beyond the ends.
Window = tuple[tuple[float, float], ...]
MA_WINDOW: Window = ((-310, -1), (390, 1))

_UNET_WIDTHS = {"unet-2d": (24, 48, 64, 64, 64, 48), "unet-3d": (24, 40, 48, 48, 32, 32)}


@dataclass(frozen=True)
class NetworkSpec:
    name: str
    architecture: str  # "vbnet", "unet-2d" or "unet-3d"
    widths: tuple[int, ...]
    spacing_mm: tuple[float, ...]  # between axial slices, front to back, right to left
    outputs: tuple[str, ...]  # the targets' names, then any anatomy that is learnt alongside

    def __post_init__(self) -> None:
        levels = {"vbnet": 5, "unet-2d": 6, "unet-3d": 6}.get(self.architecture)
        _require(len(self.widths) == levels, f"{self.name} has an unknown architecture")
        _require(all(width in range(4, 1025) for width in self.widths), "widths must be from 4 to 1024")
        _require(len(self.spacing_mm) == 3 and min(self.spacing_mm) > 0, "spacing_mm must be three lengths")


def vbnet_widths(first: int | None = None) -> tuple[int, ...]:
    return tuple((first or 16) * 2**level for level in range(5))


def ensemble_members(
    spacing_mm: tuple[float, ...], target: str, first_width: int | None = None
) -> tuple[NetworkSpec, ...]:
    """Three 2D and three 3D U-Nets. At their default widths, the six weigh 11 MB."""
    return tuple(
        NetworkSpec(
            f"{architecture}-{number}",
            architecture,
            tuple(width * (first_width or widths[0]) // widths[0] for width in widths),
            spacing_mm,
            (target,),
        )
        for architecture, widths in _UNET_WIDTHS.items()
        for number in (1, 2, 3)
    )


@dataclass(frozen=True)
class ModelTarget(Target):
    """A structure that the model draws, and which of its connected parts are kept."""

    largest_only: bool = False
    smallest_part_ml: float = 0.0
    flat_ends: bool = False  # physicians end it on a slice, without a dome
    tidied: bool = True  # smoothed and with its holes filled, which neither paper does

    def __post_init__(self) -> None:
        _require(self.roi_type in ("GTV", "CTV", "PTV", "ORGAN"), "roi_type must be GTV, CTV, PTV or ORGAN")
        _require(len(self.colour) == 3 and set(self.colour) <= set(range(256)), "a colour is three bytes")
        _require_numbers(smallest_part_ml=self.smallest_part_ml)


@dataclass(frozen=True)
class Landmark:
    """Anatomy without which the model cannot serve a scan: its `outputs` must reach `least_ml` together."""

    network: str
    outputs: tuple[str, ...]
    least_ml: float
    if_missing: str
    beyond: str | None = None  # "top" or "bottom": it can be missing only if the targets reach that end

    def __post_init__(self) -> None:
        _require(self.beyond in (None, "top", "bottom"), "a landmark's beyond must be top or bottom")
        _require_numbers(least_ml=self.least_ml)


@dataclass(frozen=True)
class Roster:
    """One-way marks of the patients and images that a model learnt from."""

    salt: str
    marks: tuple[str, ...]

    def __post_init__(self) -> None:
        _require(all(isinstance(each, str) for each in (self.salt, *self.marks)), "a roster must be text")


@dataclass(frozen=True)
class Card:
    name: str
    recipe: str  # "vbnet": the networks are coarse and fine; "unet-ensemble": they vote; "nnunet": none
    modality: str | None  # None where the training files did not say
    standing: str  # a sentence on how far it has been tested; it travels with every contour
    targets: tuple[ModelTarget, ...]
    networks: tuple[NetworkSpec, ...]
    window: Window | None = None  # None for a z-score
    b_value: float | None = None
    vote_threshold: int | None = None  # a voxel is tumour with at least this many votes
    not_contoured: str = ""
    landmarks: tuple[Landmark, ...] = ()
    training_ranges: dict[str, tuple[float, ...]] = field(default_factory=dict)
    half_precision_dice: float | None = None  # the lowest measured agreement of bfloat16 with float32
    training: dict[str, Any] = field(default_factory=dict)  # data, credits and effort, for people to read
    scores: dict[str, Any] = field(default_factory=dict)  # by what they were measured on, likewise
    least_agreement: float = 0.5  # a cascade refuses a scan on which its two networks' Dice is no higher
    extent_mm: tuple[float, ...] = (0, 0, 0)  # separate finds that fit in this together are all drawn
    search: str = "axis"  # an ensemble's window starts on the body's "axis", the "centre" or all the "scan"
    peak_scaled: bool = False  # with no window: the scan is scaled to its peak, in place of a z-score
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the targets' names in the archive
    roster: Roster | None = None

    def __post_init__(self) -> None:
        _require_numbers(b_value=self.b_value or 0, half_precision_dice=self.half_precision_dice or 0)
        _require_numbers(least_agreement=self.least_agreement, extent_mm=min(self.extent_mm))
        _require(len(self.extent_mm) == 3, "extent_mm must be three lengths")
        _require(self.search in ("axis", "centre", "scan"), "search must be axis, centre or scan")
        for aliases in self.aliases.values():
            _require(all(isinstance(each, str) for each in aliases), "aliases must be lists of names")
        for low, high in self.training_ranges.values():
            _require_numbers(training_ranges=high - low)
        names = tuple(target.name for target in self.targets)
        outputs = {network.name: network.outputs for network in self.networks}
        _require(bool(names and self.standing), "it must name its targets and its standing")
        _require(
            all(each[: len(names)] == names for each in outputs.values()),
            "outputs must start with the targets",
        )
        if self.window is not None:
            rises = all(a < b and below < above for (a, below), (b, above) in pairwise(self.window))
            _require(len(self.window) > 1 and rises, "the window must rise")
        for landmark in self.landmarks:
            _require(set(landmark.outputs) <= set(outputs[landmark.network]), "a landmark is not an output")
        if self.recipe == "vbnet":
            _require(tuple(outputs) == ("coarse", "fine"), "its networks must be coarse and fine")
        elif self.recipe != "nnunet" or outputs:
            _require(self.recipe == "unet-ensemble", f"the recipe {self.recipe!r} is unknown")
            _require(len(names) == 1, "an ensemble draws one target")
            _require(self.vote_threshold in range(1, len(outputs) + 1), "vote_threshold cannot be reached")

    @property
    def scans(self) -> str:
        """What it is for, in a message."""
        return self.modality or "scans other than CT"

    def accepts(self, modality: str | None) -> bool:
        """Training tells CT by its values, so one of our own models with no modality is not for CT."""
        if self.modality is None:
            return modality != "CT" or self.recipe == "nnunet"
        return modality in (None, self.modality)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: bytes) -> Card:
        """Raises ValueError, TypeError, AttributeError or KeyError for anything but a whole card."""
        fields = dict(_with_tuples(json.loads(text)))
        version = fields.pop("format_version")
        _require_numbers(format_version=version)
        _require(version <= FORMAT_VERSION, f"its format, {version}, needs a newer CervixAutoSeg")
        for name, kind in (("targets", ModelTarget), ("networks", NetworkSpec), ("landmarks", Landmark)):
            fields[name] = tuple(kind(**each) for each in fields[name])
        if roster := fields.get("roster"):
            fields["roster"] = Roster(**roster)
        return cls(**fields)


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(each) for key, each in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _require_numbers(**fields: object) -> None:
    for name, value in fields.items():
        _require(isinstance(value, int | float) and value >= 0, f"{name} must be a number, 0 or more")


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
