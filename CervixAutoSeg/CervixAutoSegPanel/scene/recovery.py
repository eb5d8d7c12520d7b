"""A copy on disk of work that has not been saved: segments, times and grades, but no image."""

from __future__ import annotations

import json
import time
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.packing import digest_of, pack, unpack
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.output import new_file
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.drafts import add_segment, colour_of
from CervixAutoSegPanel.scene.record import Record

KEPT_DAYS = 30


@dataclass(frozen=True, eq=False)
class Snapshot:
    path: Path
    saved: float  # seconds since 1970
    scan_name: str
    record: Record
    segments: dict[str, dict]  # by id: name, colour, visible, terminology and voxels


class Recovery:
    """A case's copy goes when the case leaves the scene saved or exported. Any other is offered."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._paths: dict[Case, Path] = {}
        self._packed: dict[Case, dict[str, str]] = {}  # by digest

    def keep(self, case: Case) -> None:
        """Call it when the case has settled."""
        if not (case.record.timings or case.record.grades):  # A model's run is quickly repeated.
            return
        earlier, display = self._packed.get(case, {}), case.segmentation.GetDisplayNode()
        self._packed[case] = packed = {
            digest: earlier.get(digest) or pack(case.read_mask(each)) for each, digest in case.digests.items()
        }
        segments = {
            each: {
                "name": case.segment(each).GetName(),
                "colour": colour_of(case, each),
                "visible": display.GetSegmentVisibility(each),
                "terminology": case.segment(each).GetTerminology(),
                "voxels": packed[digest],
            }
            for each, digest in case.digests.items()
        }
        name = case.segmentation.GetName().rpartition(" contours")[0] or case.segmentation.GetName()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._paths.setdefault(case, self.folder / f"{uuid.uuid4().hex}.json")
        fields = {"scan": name, "record": case.record.to_json(), "segments": segments}
        with new_file(path, overwrite=True) as draft:
            draft.write_text(json.dumps(fields))

    def release(self, case: Case) -> None:
        self._packed.pop(case, None)
        if (path := self._paths.pop(case, None)) and (case.is_safe or not case.digests):
            path.unlink(missing_ok=True)

    def latest(self) -> Snapshot | None:
        """Of those that belong to no case in this scene."""
        paths = set(self.folder.glob("*.json")) - set(self._paths.values())
        for saved, path in sorted(((path.stat().st_mtime, path) for path in paths), reverse=True):
            if time.time() - saved > KEPT_DAYS * 86400:
                path.unlink()
                continue
            try:
                fields = json.loads(path.read_bytes())
                return Snapshot(
                    path, saved, fields["scan"], Record.from_json(fields["record"]), fields["segments"]
                )
            except (InputError, ValueError, KeyError):  # a newer release's, or cut off by a power failure
                continue
        return None

    def restore(self, snapshot: Snapshot, case: Case) -> None:
        """Segments that the case has already stay as they are, and differing ones are added beside them."""
        saved = snapshot.record
        if not saved.grid.matches(case.record.grid):
            raise InputError("The scan is not the one that this work was drawn on, so it was not recovered.")
        if not case.segment_ids:
            own = case.record
            case.remember(**vars(replace(saved, series=own.series, b_value=own.b_value, voting=None)))
        for old_id, fields in snapshot.segments.items():
            mask = unpack(fields["voxels"], case.record.grid)
            if case.digests.get(old_id) == digest_of(mask):
                continue
            structure = Structure(fields["name"], mask, colour=fields["colour"])
            new_id = add_segment(case, structure, None if old_id in case.segment_ids else old_id)
            case.segment(new_id).SetTerminology(fields["terminology"])
            case.segmentation.GetDisplayNode().SetSegmentVisibility(new_id, fields["visible"])
            case.write_draft(new_id, mask)
            for name in ("drafts", "timings", "grades", "pairs"):
                if (value := getattr(saved, name).get(old_id)) is not None:
                    case.remember(**{name: getattr(case.record, name) | {new_id: value}})
        self.keep(case)
        snapshot.path.unlink(missing_ok=True)
