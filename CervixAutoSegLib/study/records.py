"""The study folder. Each record is a new file that is never changed, so readers cannot lose one another's."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from math import isfinite
from pathlib import Path

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.metrics import Agreement
from CervixAutoSegLib.evaluation.scores import METRICS
from CervixAutoSegLib.imaging.names import spelling_of
from CervixAutoSegLib.output import new_file

FORMAT_VERSION = 1
SENIORITIES = ("junior", "intermediate", "senior")
GRADES = {
    1: "Usable as it is",
    2: "Usable after minor changes",
    3: "Usable after major changes",
    4: "Of no help",
}
_FILES = "reading-*.json"

Metrics = Mapping[str, float]  # by the fields of `Agreement`; empty where a contour is lacking


@dataclass(frozen=True)
class Record:
    """One reader's work on one structure of one case."""

    patient_id: str
    scan: str  # the series UID, or a digest of the image
    reader: str
    seniority: str
    structure: str
    assisted: bool  # whether the reader started from an automatic contour
    blinded: bool  # whether the reference stayed hidden until the reader had finished
    finished: str  # ISO 8601, with the time zone
    active_seconds: float
    elapsed_seconds: float
    edits: int = 0
    grade: int | None = None  # of the automatic contour
    model: str = ""
    model_sha256: str = ""
    model_seconds: float | None = None
    against_reference: Metrics = field(default_factory=dict)
    against_automatic: Metrics = field(default_factory=dict)
    automatic_against_reference: Metrics = field(default_factory=dict)

    def __post_init__(self) -> None:
        texts = self.patient_id, self.scan, self.reader, self.structure, self.model, self.model_sha256
        groups = self.against_reference, self.against_automatic, self.automatic_against_reference
        numbers = [self.active_seconds, self.elapsed_seconds, self.edits, self.model_seconds or 0]
        if self.seniority not in SENIORITIES or self.grade not in (None, *GRADES):
            raise ValueError("its seniority or its grade is unknown")
        if not all(isinstance(each, str) for each in texts) or min(numbers) < 0 or self.moment.tzinfo is None:
            raise ValueError("a name, a time or a date is not one")
        if not all(map(isfinite, [*numbers, *(value for group in groups for value in group.values())])):
            raise ValueError("a value is not a number")

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.finished)

    @property
    def reading(self) -> tuple[str, str, str]:
        """What a manual and an assisted record share when they are a pair."""
        return self.scan, " ".join(self.reader.casefold().split()), spelling_of(self.structure)


def metrics_of(agreement: Agreement | None) -> dict[str, float]:
    if agreement is None or agreement.not_defined:
        return {}
    return {name: round(getattr(agreement, name), 4) for name, _, _ in METRICS}


def save_records(folder: Path, records: Iterable[Record]) -> Path:
    """All of them or none."""
    fields = {"format_version": FORMAT_VERSION, "records": [asdict(record) for record in records]}
    with new_file(path := folder / _FILES.replace("*", uuid.uuid4().hex)) as draft:
        draft.write_text(json.dumps(fields, indent=1) + "\n", encoding="utf-8")
    return path


def read_records(folder: Path) -> tuple[list[Record], list[str]]:
    """The records that count, oldest first, and a note on whatever does not.

    Of a reader's repeats the latest counts, except that one made with the reference in view never replaces a
    blinded one.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    records, notes = list[Record](), []
    for path in sorted(folder.rglob(_FILES)):
        if not any(part.startswith(".") for part in path.relative_to(folder).parts):
            try:
                records += _records_in(path)
            except (ValueError, TypeError, KeyError, AttributeError, OSError) as error:
                notes.append(f"{path.name} was left out: {error}.")
    if not records:
        raise InputError(" ".join([f"{folder} holds no study record.", *notes]))
    ranked = sorted(records, key=lambda record: (record.blinded, record.moment))
    counted = {(record.reading, record.assisted): record for record in ranked}
    if repeats := len(records) - len(counted):
        notes.append(f"{repeats} of {len(records)} records repeat a reading, and are not counted.")
    return sorted(counted.values(), key=lambda record: record.moment), notes


def _records_in(path: Path) -> Sequence[Record]:
    fields = json.loads(path.read_bytes())
    if fields["format_version"] > FORMAT_VERSION:
        raise ValueError("it was saved by a newer CervixAutoSeg")
    return [Record(**each) for each in fields["records"]]
