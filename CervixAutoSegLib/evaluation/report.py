"""A model's scores as one HTML page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL.Image import Image

from CervixAutoSegLib.evaluation import scores
from CervixAutoSegLib.evaluation.pages import write_page
from CervixAutoSegLib.evaluation.plots import Curves, box_plots, learning_curves
from CervixAutoSegLib.evaluation.scores import METRICS, Score

_PLOTTED = METRICS[:8]


@dataclass(frozen=True)
class Report:
    title: str
    standing: str
    facts: Mapping[str, str]
    groups: Mapping[str, Sequence[Score]]  # by who was scored; the first is the one that is plotted
    pictures: Mapping[str, Image]  # by caption
    warnings: Sequence[str] = ()
    patients: Mapping[str, str] = field(default_factory=dict)  # by a case's code, where they may be named
    left_out: Sequence[tuple[str, str, str]] = ()
    curves: Curves = field(default_factory=dict)
    held_out_curves: Curves = field(default_factory=dict)


def write_report(path: Path, report: Report) -> None:
    plotted = scores.by_target(next(iter(report.groups.values()), ()))
    panels = {
        heading: {target: scores.values_of(metric, own) for target, own in plotted.items()}
        for metric, heading, _ in _PLOTTED
    }
    votes = scores.votes_of(next(iter(plotted.values()), []))
    write_page(
        path,
        "report.html",
        report=report,
        summaries={title: scores.summarise(own) for title, own in report.groups.items()},
        metrics=METRICS,
        boxes=box_plots(panels) if any(panels["DSC"].values()) else None,
        votes=box_plots({"DSC": votes}) if votes else None,
        curves=learning_curves(report.curves, report.held_out_curves) if report.curves else None,
    )
