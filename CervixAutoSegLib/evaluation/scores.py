"""A model's scores on many cases, and their summary."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from CervixAutoSegLib.evaluation.metrics import Agreement

# The field of `Agreement`, its heading and its format.
METRICS = (
    ("dsc", "DSC", ".3f"),
    ("surface_dsc", "Surface DSC", ".3f"),
    ("msd_mm", "MSD, mm", ".2f"),
    ("hd95_mm", "HD95, mm", ".2f"),
    ("hd_mm", "HD, mm", ".2f"),
    ("apl_mm", "APL, mm", ".0f"),
    ("top_offset_mm", "Top offset, mm", "z.1f"),
    ("bottom_offset_mm", "Bottom offset, mm", "z.1f"),
    ("reference_volume_ml", "Reference, mL", ".1f"),
    ("test_volume_ml", "Drawn, mL", ".1f"),
)
ENSEMBLE = "ensemble"


@dataclass(frozen=True)
class Score:
    """One target in one case."""

    case: str  # its code
    target: str
    agreement: Agreement
    refusal: str = ""  # why the model did not contour the scan
    members: Mapping[str, float] = field(default_factory=dict)  # each voting network's own DSC

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Score":
        """From `asdict` of one without its slices."""
        point = fields["agreement"]["hd_point_lps"]
        agreement = fields["agreement"] | {"hd_point_lps": point and tuple(point), "slices": ()}
        return replace(cls(**fields), agreement=Agreement(**agreement))

    @property
    def dsc(self) -> float:
        """For ranking, where drawing nothing is the worst that can happen."""
        return self.agreement.dsc or 0.0


def by_target(scores: Iterable[Score]) -> dict[str, list[Score]]:
    groups: dict[str, list[Score]] = {}
    for score in scores:
        groups.setdefault(score.target, []).append(score)
    return groups


def values_of(metric: str, scores: Iterable[Score]) -> list[float]:
    return [getattr(each.agreement, metric) for each in scores if not each.agreement.not_defined]


def votes_of(scores: Sequence[Score]) -> dict[str, list[float]]:
    """The DSCs of each voting network, and last of their vote. Drawing nothing counts as 0."""
    names = dict.fromkeys(name for each in scores for name in each.members)
    members = {name: [each.members.get(name, 0.0) for each in scores] for name in names}
    return members and members | {ENSEMBLE: [each.dsc for each in scores]}


def summarise(scores: Iterable[Score]) -> dict[str, dict[str, Any]]:
    """By target. A miss has no distances, so it is in no metric's average but `dsc_with_misses`."""
    summary: dict[str, dict[str, Any]] = {}
    for target, own in by_target(scores).items():
        summary[target] = {
            "cases": len(own),
            "missed": sum(bool(each.agreement.not_defined) for each in own),
            **{metric: _spread(values_of(metric, own)) for metric, _, _ in METRICS},
            "dsc_with_misses": _spread([each.dsc for each in own]),
        }
        if votes := votes_of(own):
            summary[target]["networks"] = {name: _spread(values) for name, values in votes.items()}
    return summary


def as_text(spread: Mapping[str, float | None] | None, style: str) -> tuple[str, str]:
    """The mean ± SD, and the median."""
    if spread is None:
        return "not defined", "not defined"
    deviation = "" if spread["sd"] is None else f" ± {spread['sd']:{style}}"
    return f"{spread['mean']:{style}}{deviation}", f"{spread['median']:{style}}"


def _spread(values: Sequence[float]) -> dict[str, float | None] | None:
    if not values:
        return None
    return {
        "mean": round(float(np.mean(values)), 4),
        "sd": round(float(np.std(values, ddof=1)), 4) if len(values) > 1 else None,
        "median": round(float(np.median(values)), 4),
    }
