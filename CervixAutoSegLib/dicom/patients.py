"""Going through a tree of many patients, with one patient's headers in memory at a time."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydicom.uid import RTStructureSetStorage

from CervixAutoSegLib.dicom.headers import Header
from CervixAutoSegLib.dicom.search import search


@dataclass(frozen=True)
class Patients:
    files: dict[str, list[str]]  # by patient ID; as text, which takes a fifth of a Path's memory
    nameless: list[Header]  # files too damaged to name their series
    strays: dict[Path, Header]  # one of those from each folder that holds no series

    @classmethod
    def among(cls, headers: Iterable[Header]) -> "Patients":
        """A series in a folder stays whole though its files disagree on the patient, and is then refused."""
        files, nameless = defaultdict(list), []
        owners: dict[Path, dict[str, str]] = defaultdict(dict)  # by folder and series
        for header in headers:
            if header.problem and not header.series_uid:
                nameless.append(header)
            elif header.is_image or header.sop_class == RTStructureSetStorage:
                owner = owners[header.path.parent].setdefault(header.series_uid, header.patient_id)
                files[owner].append(str(header.path))
        for header in nameless:  # It may be a slice that a series beside it lacks.
            for patient in set(owners[header.path.parent].values()):
                files[patient].append(str(header.path))
        return cls(files, nameless, {h.path.parent: h for h in nameless if not owners[h.path.parent]})

    def each(self) -> Iterator[tuple[float, str, list[Header]]]:
        """The share of patients that came before, her ID and her headers."""
        for number, patient in enumerate(sorted(self.files)):
            yield number / len(self.files), patient, search(map(Path, self.files[patient]))


def without_folders(message: str, headers: Sequence[Header]) -> str:
    """For what is stored: folders are often named after patients."""
    for folder in sorted({str(header.path.parent) for header in headers}, key=len, reverse=True):
        message = message.replace(folder + os.sep, "").replace(f"{folder} ", "a folder ")
    return message
