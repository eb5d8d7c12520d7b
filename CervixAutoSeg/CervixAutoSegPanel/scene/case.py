"""A case: one scan in the scene and the segmentation that is drawn on it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.packing import digest_of
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.study.timer import EditTimer
from CervixAutoSegPanel.scene import volumes
from CervixAutoSegPanel.scene.geometry import Node, grid_of_volume, same_field
from CervixAutoSegPanel.scene.record import Record
from CervixAutoSegPanel.scene.segments import read_segments, stamp_of, write_segment
from CervixAutoSegPanel.scene.stack import Stack

RECORD = "CervixAutoSeg.Record"  # an attribute of the segmentation node
SCAN, ADC, VOTES = (f"CervixAutoSeg.{role}" for role in ("Scan", "ADC", "Votes"))  # its node references


class Case:
    """Its masks and volumes go in and come out on the scan's own grid. Get one from `Cases`."""

    def __init__(self, segmentation: Node, on_change: Callable[[Case], None]) -> None:
        self.segmentation = segmentation
        self.record = Record.from_json(segmentation.GetAttribute(RECORD))
        self.stack = Stack.of(self.record.grid)
        self.timer = EditTimer(self.record.timings)
        self.digests: dict[str, str] = {}  # of each segment, when edits were last looked for
        self.is_safe = True  # whether the user's work is in a saved scene or an export
        self._on_change = on_change
        self._settled: dict[str, Mask] = {}
        self._stamps: dict[str, object] = {}

    @property
    def volume(self) -> Node:
        return self.segmentation.GetNodeReference(SCAN)

    @property
    def adc(self) -> Node:
        return self.segmentation.GetNodeReference(ADC)

    @property
    def votes(self) -> Node:
        return self.segmentation.GetNodeReference(VOTES)

    @property
    def is_in_scene(self) -> bool:
        scene = self.segmentation.GetScene()
        return bool(scene and scene.IsNodePresent(self.segmentation) and self.volume)

    @property
    def segment_ids(self) -> tuple[str, ...]:
        return self.segmentation.GetSegmentation().GetSegmentIDs()

    def segment(self, segment_id: str) -> Node:
        return self.segmentation.GetSegmentation().GetSegment(segment_id)

    def remember(self, **changes: Any) -> None:
        self.record = replace(self.record, **changes)
        self.timer.timings = self.record.timings
        self.is_safe &= changes.keys().isdisjoint(("timings", "grades"))
        self.segmentation.SetAttribute(RECORD, self.record.to_json())
        self._on_change(self)

    def edited_segments(self) -> list[str]:
        """Those whose voxels the user has changed since the last call. Slicer's events do not say which."""
        before, self.digests = self.digests, {}
        for each in self.segment_ids:
            is_untouched = each in before and self._stamps.get(each) == stamp_of(self.segment(each))
            self.digests[each] = before[each] if is_untouched else digest_of(self.read_mask(each))
            self._stamps[each] = stamp_of(self.segment(each))
        empty = digest_of(Mask.empty(self.record.grid))
        return [each for each, digest in self.digests.items() if digest != before.get(each, empty)]

    def show_scan(self, scan: Scan, name: str) -> None:
        """Put the scan in the scene, or another b-value in its place. The segments stay as they are."""
        self._show(SCAN, name, scan.volume, volumes.window_for(scan.modality, scan.volume))
        self.segmentation.SetReferenceImageGeometryParameterFromVolumeNode(self.volume)
        if scan.adc is not None:
            adc = Volume(scan.adc.array / volumes.ADC_UNIT, scan.adc.grid)
            self._show(ADC, f"{name} ADC", adc, volumes.ADC_WINDOW)
        self.remember(modality=scan.modality, b_value=scan.b_value, scan_notes=list(scan.notes))

    def show_votes(self, votes: Volume, members: int) -> None:
        self._show(VOTES, f"{self.volume.GetName()} votes", votes, (0, members))
        volumes.style_votes(self.votes)

    def scan(self) -> Scan:
        self.require_alignment()
        return self.scan_wherever_shown()

    def scan_wherever_shown(self) -> Scan:
        """Whatever transform it is under."""
        self.require_own_grid()
        adc = None
        if self.adc:
            adc = Volume(self.read_volume(self.adc).array * volumes.ADC_UNIT, self.record.grid)
        record = self.record
        return Scan(
            self.read_volume(self.volume), record.modality, record.b_value, adc, tuple(record.scan_notes)
        )

    def read_volume(self, node: Node) -> Volume:
        return self.stack.acquired_volume(volumes.read_volume_node(node, self.stack.shown))

    def read_mask(self, segment_id: str) -> Mask:
        """On an uneven series this also repeats an edit of one copy of a slice on its other copies."""
        shown = read_segments(self.segmentation, [segment_id], self.stack.shown)[segment_id]
        mask = self.stack.acquired_mask(shown, self._settled.get(segment_id, Mask.empty(self.record.grid)))
        if not self.stack.shown_mask(mask).same_voxels(shown):
            self.write_mask(segment_id, mask)
        self._settled[segment_id] = mask
        return mask

    def write_mask(self, segment_id: str, mask: Mask) -> None:
        self._settled[segment_id] = mask
        write_segment(self.segmentation, segment_id, self.stack.shown_mask(mask))

    def write_draft(self, segment_id: str, mask: Mask) -> None:
        """As `write_mask`, but it is the program's work, so it is not timed as an edit."""
        self.write_mask(segment_id, mask)
        self.digests[segment_id] = digest_of(mask)

    def require_own_grid(self) -> None:
        if not same_field(grid_of_volume(self.volume), self.stack.shown):
            raise InputError("The scan was moved or resampled after it was opened; choose its series again.")

    def require_alignment(self) -> None:
        """Otherwise the screen would show the contours in one place and the file hold them in another."""
        self.require_own_grid()
        if self.segmentation.GetTransformNodeID() != self.volume.GetTransformNodeID():
            raise InputError(
                "The contours and their scan are under different transforms; give both the same."
            )

    def _show(self, role: str, name: str, volume: Volume, window: tuple[float, float]) -> None:
        node = self.segmentation.GetNodeReference(role) or volumes.add_volume(
            self.segmentation.GetScene(), name
        )
        node.SetAndObserveTransformNodeID(self.segmentation.GetTransformNodeID())
        volumes.write_volume_node(node, self.stack.shown_volume(volume), window)
        self.segmentation.SetNodeReferenceID(role, node.GetID())
