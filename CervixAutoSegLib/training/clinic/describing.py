"""The parts of a card that follow from the training cases, whichever protocol trains it."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from CervixAutoSegLib.cohort.case import Case, Outline
from CervixAutoSegLib.cohort.survey import Survey
from CervixAutoSegLib.contouring.suitability import volume_range_of
from CervixAutoSegLib.imaging.nomenclature import targets_named
from CervixAutoSegLib.models.card import Card, ModelTarget
from CervixAutoSegLib.training.clinic.settings import Settings

_ONE_PIECE = 0.95  # a target is one piece if this share of cases has this share of it in its largest part
_SPECK_SHARE, _LARGEST_SPECK_ML = 0.05, 5.0  # of the smallest cases' volume
# A prediction can break where two nodal chains meet, and both are needed.
_MAY_PART = re.compile("[CP]TV|node|nodal", re.IGNORECASE)
_LARGER_PATIENT = 1.25  # than any in training


def outlines_of(target: str, cases: Sequence[Case]) -> list[Outline]:
    return [case.outlines[target] for case in cases if target in case.outlines]


def targets_of(settings: Settings, cases: Sequence[Case]) -> tuple[ModelTarget, ...]:
    """Where no preset says which parts are kept, they are those that physicians' contours have."""
    targets = []
    for named in targets_named(target.name for target in settings.targets):
        outlines = outlines_of(named.name, cases)
        whole = np.mean([each.largest_part_ml >= _ONE_PIECE * each.volume_ml for each in outlines])
        small_ml = float(np.percentile([each.volume_ml for each in outlines], 5))
        derived = ModelTarget(
            **asdict(named),
            largest_only=bool(whole >= _ONE_PIECE) and not _MAY_PART.search(named.name),
            smallest_part_ml=round(min(_SPECK_SHARE * small_ml, _LARGEST_SPECK_ML), 3),
        )
        targets.append(settings.presets[named.name].target if named.name in settings.presets else derived)
    return tuple(targets)


def card_of(settings: Settings, survey: Survey, cases: Sequence[Case], **method: Any) -> Card:
    """`method` holds the fields that the protocol decides."""
    ranges = {
        name: [case.measures[name] for case in cases if name in case.measures]
        for name in ("slice_mm", "pixel_mm", "b_value")
    } | {
        volume_range_of(target.name): [each.volume_ml for each in outlines_of(target.name, cases)]
        for target in settings.targets
    }
    extent_mm = _LARGER_PATIENT * np.max([np.ptp(case.bounds, axis=0) for case in cases], axis=0)
    return Card(
        settings.name,
        settings.recipe,
        survey.modality,
        "Its training has not finished.",
        b_value=settings.b_value if survey.modality == "DWI" else None,
        training_ranges={name: _rounded_outwards(values) for name, values in ranges.items() if values},
        extent_mm=tuple(extent_mm.round().tolist()),
        aliases={target.name: target.aliases for target in settings.targets},
        **method,
    )


def _rounded_outwards(values: Sequence[float]) -> tuple[float, float]:
    """With a little to spare, since headers round the same voxel size in different ways."""
    return round(min(values) * 0.99, 2), round(max(values) * 1.01, 2)
