"""What looking through an archive turns up: labelled scans, and reasons for leaving things out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from CervixAutoSegLib.cohort.targets import Parts
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.scan import Scan


@dataclass(frozen=True, eq=False)
class Labelled:
    scan: Scan
    masks: Mapping[str, Mask]  # by target, on the scan's grid; a target that is absent here is unknown


@dataclass(frozen=True, eq=False)
class Source:
    """One scan with its contours, which can be read again."""

    patient: str  # DICOM's patient ID, or a file's name
    label: str  # tells it from the patient's other scans
    modality: str | None
    matched: Mapping[str, Parts]  # by target
    load: Callable[[], Labelled]
    is_file: bool = False

    @property
    def title(self) -> str:
        return f"{self.patient} {self.label}".strip()

    def left_out(self, reason: str) -> "LeftOut":
        return LeftOut(self.patient, self.label or "the case", reason)


@dataclass(frozen=True)
class LeftOut:
    """A case, or a part of one. Folders are often named after patients, so only `folder` names one."""

    patient: str
    what: str
    reason: str
    folder: Path | None = None


@dataclass(frozen=True)
class Names:
    """The structures' names in one structure set or label file, whether or not they were wanted."""

    names: tuple[str, ...]


Found = tuple[Source, Labelled] | LeftOut | Names
