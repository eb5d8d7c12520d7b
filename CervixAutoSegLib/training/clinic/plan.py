"""What a training run will do: which networks learn, from which cases, cut into what."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil, inf

from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.imaging.grid import Shape
from CervixAutoSegLib.models.card import Card, NetworkSpec, Window
from CervixAutoSegLib.training.effort import Effort

Lengths = tuple[float, ...]  # between axial slices, front to back, right to left


@dataclass(frozen=True)
class View:
    """How a case is cached: upright, at a network's spacing, normalised."""

    spacing_mm: Lengths
    window: Window | None  # None for a z-score
    around_targets: Shape | None = None  # keep at least this many voxels around them, not the whole scan
    fixed_window: bool = False  # keep only the ensemble's window in the middle of the scan, as Kano does
    label_gain: float = 1.0  # above 1, a target that is thinner than a voxel still shows
    peak_scaled: bool = False


@dataclass(frozen=True)
class Variation:
    """How far patches are varied. The default changes nothing."""

    warped: float = 0.0  # the share of patches that are turned, stretched and bent
    degrees: float = 0.0
    stretch: float = 0.0
    mirrored: bool = False
    contrast: float = 0.0  # the logarithm of the largest gamma
    gain: float = 0.0
    noise: float = 0.0
    cut_off: float = 0.0  # how often the scan ends sooner, on each of its six sides
    air: float = 0.0  # how often what lies beyond it becomes air, as if the field of view were wider


@dataclass(frozen=True, eq=False)
class Lesson:
    """The batches that some networks learn from."""

    networks: tuple[str, ...]
    cases: tuple[Case, ...]
    view: View
    patch: Shape
    batch_size: int
    on_target: float = 1.0  # the share of patches placed on the targets; the others lie anywhere
    stray_voxels: float = 0.0
    variation: Variation = field(default_factory=Variation)
    share: float = 1.0  # of the run's steps
    head_start: int = 0  # it takes part in every one of these first steps, however small its share

    def steps_within(self, steps: int) -> int:
        """How many it has taken when the run has taken `steps`."""
        return min(steps, self.head_start) + ceil(max(steps - self.head_start, 0) * self.share)


@dataclass(frozen=True, eq=False)
class Plan:
    card: Card
    lessons: tuple[Lesson, ...]
    effort: Effort
    held_out: tuple[Case, ...]  # never learnt from
    protocol: str = "the default recipe"
    paper_steps: int | None = None  # what the paper's epochs come to
    # In cross-validation: more networks than the card keeps, and those that never saw each patient.
    fold_networks: tuple[NetworkSpec, ...] = ()
    out_of_fold: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def networks(self) -> tuple[NetworkSpec, ...]:
        return self.fold_networks or self.card.networks

    @property
    def learnt(self) -> list[Case]:
        return list(dict.fromkeys(case for lesson in self.lessons for case in lesson.cases))

    @property
    def tested(self) -> list[Case]:
        return self.learnt if self.out_of_fold else list(self.held_out)

    @property
    def facts(self) -> dict[str, str]:
        """For the user to read, before training and in the report."""
        card, effort = self.card, self.effort
        learnt, tested = (len({case.patient for case in cases}) for cases in (self.learnt, self.tested))
        limits = {"minutes": effort.minutes, "steps": effort.steps}
        window = card.window and f"{card.window[0][0]:g} to {card.window[-1][0]:g} HU"
        facts = {
            "Patients": f"{learnt} in cross-validation"
            if self.out_of_fold
            else f"{learnt} to learn from, {tested} held out",
            "Recipe": f"{card.recipe} by {self.protocol}, for "
            + " or ".join(f"{value:.10g} {unit}" for unit, value in limits.items() if value < inf),
            "Intensities": "scaled to the peak" if card.peak_scaled else window or "z-score",
        }
        for lesson in self.lessons:
            if names := [each.name for each in card.networks if each.name in lesson.networks]:
                voxel, patch = (
                    " × ".join(f"{n:.3g}" for n in sizes) for sizes in (lesson.view.spacing_mm, lesson.patch)
                )
                mirrored = ", mirrored" * lesson.variation.mirrored
                facts[", ".join(names)] = (
                    f"voxels of {voxel} mm, {lesson.batch_size} patches of {patch}{mirrored}"
                )
        for target in card.targets:
            least = f" of {target.smallest_part_ml:g} mL or more" * bool(target.smallest_part_ml)
            facts[f"Kept of {target.name}"] = (
                f"{'the largest part' if target.largest_only else 'all parts'}{least}"
            )
        return facts

    @property
    def lines(self) -> list[str]:
        """The facts, and which patients the report's codes stand for."""
        names = ", ".join(f"{case.source.patient} ({case.code})" for case in self.tested)
        codes = [f"To be scored, with their codes in the report: {names}"] * bool(names)
        return [f"{name}: {value}" for name, value in self.facts.items()] + codes
