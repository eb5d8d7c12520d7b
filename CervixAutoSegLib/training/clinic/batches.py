"""A plan's batches. Each follows from the seed and its step alone, so a run resumes exactly."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray

from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.models.card import ENSEMBLE_WINDOW
from CervixAutoSegLib.synthesis.chance import Chance
from CervixAutoSegLib.training.clinic.cache import Cached
from CervixAutoSegLib.training.clinic.cutting import Patch, kano_patch, varied_patch
from CervixAutoSegLib.training.clinic.papers import KANO_LEARNT_SHARE, KANO_VARIANTS
from CervixAutoSegLib.training.clinic.plan import Lesson, Plan, Variation, View
from CervixAutoSegLib.training.patches import Batch
from CervixAutoSegLib.training.team import Team

PROBED_CASES = 8
_SLICE_STEP = 4  # Neighbouring slices are much alike, so a 2D network takes one in every few.


@dataclass(frozen=True)
class Feed:
    plan: Plan
    cases: Mapping[tuple[Case, View], Cached]
    seed: int
    team: Team

    def batches(self, first_step: int) -> Iterator[Mapping[str, Batch]]:
        is_plain = self.plan.effort.plain
        flat = {each.name for each in self.plan.networks if each.architecture == "unet-2d" and not is_plain}
        for step in count(first_step):
            by_network: dict[str, Batch] = {}
            for number, lesson in enumerate(self.plan.lessons):
                if (own_step := lesson.steps_within(step)) < lesson.steps_within(step + 1):
                    by_network |= dict.fromkeys(lesson.networks, self.batch(number, own_step))
            for name in by_network.keys() & flat:
                by_network[name] = Batch(
                    *(part[:, :, step % _SLICE_STEP :: _SLICE_STEP] for part in by_network[name])
                )
            torch.manual_seed(int(np.random.default_rng([self.seed, step, self.team.rank]).integers(2**62)))
            yield by_network

    def examples(self, cases: Sequence[Case]) -> dict[str, list[Batch]]:
        """For each of the card's networks, an unvaried patch on the targets of some of `cases`."""
        kept, examples = {each.name for each in self.plan.card.networks}, dict[str, list[Batch]]()
        for lesson in self.plan.lessons:
            if cases and (names := kept.intersection(lesson.networks)):
                whole = (ENSEMBLE_WINDOW,) * 3 if lesson.view.fixed_window else lesson.patch
                plain = replace(lesson, patch=whole, on_target=1, stray_voxels=0, variation=Variation())
                patches = (
                    varied_patch(
                        self.cases[case, lesson.view], plain, self.plan.card, Chance(n, self.team.device)
                    )
                    for n, case in enumerate(cases[:PROBED_CASES])
                )
                batches = [_stacked([patch]) for patch in patches]
                examples |= dict.fromkeys(sorted(names), batches)
        return examples

    def batch(self, number: int, step: int) -> Batch:
        """For a lesson's own step. Each process takes a whole batch, but a paper's batch is shared out."""
        team, lesson = self.team, self.plan.lessons[number]
        own = max(ceil(lesson.batch_size / team.size), 2) if self.plan.effort.plain else lesson.batch_size
        first = (step * team.size + team.rank) * own
        return _stacked([self._patch(number, lesson, place) for place in range(first, first + own)])

    def _patch(self, number: int, lesson: Lesson, place: int) -> Patch:
        if not lesson.view.fixed_window:
            case = lesson.cases[_drawn(len(lesson.cases), place, (self.seed, number))]
            chance = Chance([self.seed, number, place], self.team.device)
            return varied_patch(self.cases[case, lesson.view], lesson, self.plan.card, chance)
        sizes = len(lesson.cases), len(KANO_VARIANTS), ENSEMBLE_WINDOW // lesson.patch[0]
        images = _shuffled(int(np.prod(sizes)), (self.seed, number))
        image = images[_drawn(int(KANO_LEARNT_SHARE * len(images)), place, (self.seed, number))]
        index, variant, first_slice = map(int, np.unravel_index(image, sizes))
        stored = self.cases[lesson.cases[index], lesson.view]
        return kano_patch(stored, lesson, first_slice, KANO_VARIANTS[variant], self.team.device)


def _drawn(items: int, place: int, seed: tuple[int, ...]) -> int:
    """Each epoch goes through all of the items, in an order of its own."""
    epoch, place = divmod(place, items)
    return int(_shuffled(items, (*seed, epoch + 1))[place])


@lru_cache(maxsize=128)
def _shuffled(items: int, seed: tuple[int, ...]) -> NDArray[np.int32]:
    return np.random.default_rng(seed).permutation(items).astype(np.int32)


def _stacked(patches: Sequence[Patch]) -> Batch:
    parts = zip(*patches, strict=True)
    return Batch(*(torch.stack(part).contiguous(memory_format=torch.channels_last_3d) for part in parts))
