"""What the scene remembers of a case besides its voxels. It is saved with the scene, as JSON.

It is an attribute of the segmentation node and not segment tags, because Undo reverts tags.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from CervixAutoSegLib.contouring.result import Finding
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid, as_shape
from CervixAutoSegLib.imaging.structure import Algorithm
from CervixAutoSegLib.models.card import ModelTarget
from CervixAutoSegLib.study.timer import Timing

FORMAT_VERSION = 2  # It only adds fields, so format 1 reads with their defaults.


@dataclass(frozen=True)
class SeriesLink:
    """The DICOM series that the structures are drawn on."""

    uid: str
    patient_id: str
    files: list[str]  # where they were last seen
    frame_of_reference_uid: str = ""


@dataclass(frozen=True)
class Run:
    """The model's run that made a draft."""

    model: str
    sha256: str
    seconds: float


@dataclass(frozen=True)
class Draft:
    """One state of a segment that the program made. While its voxels have this digest, it is unedited."""

    target: str
    roi_type: str
    algorithm: Algorithm
    provenance: str
    digest: str
    voxels: str = ""  # packed
    run: Run | None = None
    style: Sequence[Any] = ()  # the name and the colour that its segment was given


@dataclass(frozen=True)
class Voting:
    """How an ensemble's votes become its target."""

    target: ModelTarget
    members: int
    threshold: int
    model_threshold: int
    provenance: str
    run: Run | None = None


@dataclass(frozen=True, eq=False)
class Record:
    grid: Grid
    series: SeriesLink | None = None
    modality: str | None = None
    b_value: float | None = None
    scan_notes: list[str] = field(default_factory=list)
    drafts: dict[str, list[Draft]] = field(default_factory=dict)  # by segment id, oldest first
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    voting: Voting | None = None
    image_digest: str = ""  # of a volume that is no series
    timings: dict[str, Timing] = field(default_factory=dict)  # these three by segment id
    grades: dict[str, int] = field(default_factory=dict)
    pairs: dict[str, str] = field(default_factory=dict)  # the user's own choices among the reference's names
    references: dict[str, dict[str, str]] = field(default_factory=dict)  # packed, by set and by name
    reference: str = ""  # the set that is scored against
    reference_seen: bool = False
    reader: str = ""  # who finished the reading

    def to_json(self) -> str:
        return json.dumps(
            {"format_version": FORMAT_VERSION, **asdict(self)}, default=lambda array: array.tolist()
        )

    @classmethod
    def from_json(cls, text: str) -> Record:
        fields = json.loads(text)
        if fields.pop("format_version") > FORMAT_VERSION:
            raise InputError(
                "This scene was saved by a newer CervixAutoSeg; update the extension to open it."
            )
        grid, series, voting = fields["grid"], fields["series"], fields["voting"]
        planes = grid["planes"] and np.array(grid["planes"])
        fields.update(
            grid=Grid(as_shape(grid["shape"]), np.array(grid["affine"]), planes),
            series=series and SeriesLink(**series),
            drafts={
                key: [Draft(**_with_run(each)) for each in drafts] for key, drafts in fields["drafts"].items()
            },
            timings={key: Timing(**each) for key, each in fields.get("timings", {}).items()},
            findings=[Finding(**each) for each in fields["findings"]],
            voting=voting and Voting(**_with_run(voting | {"target": ModelTarget(**voting["target"])})),
        )
        return cls(**fields)


def _with_run(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"run": Run(**fields["run"])} if fields.get("run") else fields
