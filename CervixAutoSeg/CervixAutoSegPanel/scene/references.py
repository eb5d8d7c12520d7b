"""Physicians' contours beside a case's own, and which goes with which.

They are kept in the case's record, not as nodes, so that a blinded reader cannot come across them.
"""

from collections.abc import Mapping
from itertools import count

from CervixAutoSegLib.cli.comparison_tasks import Versions
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.pairing import pair_names
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.packing import pack
from CervixAutoSegPanel.scene.anatomy import is_made_on
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.drafts import automatic_of, target_of
from CervixAutoSegPanel.scene.geometry import Node, nodes_of
from CervixAutoSegPanel.scene.segments import read_segments


def segmentations_for(case: Case) -> list[Node]:
    """The scene's other segmentations, but for those that are known to be of another scan."""
    return [
        node
        for node in nodes_of(case.segmentation.GetScene(), "vtkMRMLSegmentationNode")
        if not (node is case.segmentation or node.GetHideFromEditors() or _is_of_another_case(node, case))
    ]


def read_segmentation(node: Node, case: Case) -> dict[str, str]:
    if node.GetTransformNodeID() != case.volume.GetTransformNodeID():
        raise InputError(f"{node.GetName()} and the scan are under different transforms; give both the same.")
    segmentation, structures = node.GetSegmentation(), dict[str, str]()
    for segment_id, shown in read_segments(node, segmentation.GetSegmentIDs(), case.stack.shown).items():
        if not (mask := case.stack.acquired_mask(shown, Mask.empty(case.record.grid))).is_empty:
            structures[_unused(segmentation.GetSegment(segment_id).GetName(), structures)] = pack(mask)
    if not structures:
        raise InputError(f"{node.GetName()} has no segment on this scan.")
    return structures


def add_reference(case: Case, label: str, structures: dict[str, str]) -> str:
    """The first set becomes the reference. One that is there already keeps its label."""
    sets = case.record.references
    label = next((name for name, each in sets.items() if each == structures), _unused(label, sets))
    case.remember(references=sets | {label: structures}, reference=case.record.reference or label)
    return label


def remove_reference(case: Case) -> None:
    sets = {label: each for label, each in case.record.references.items() if label != case.record.reference}
    case.remember(references=sets, reference=next(iter(sets), ""))


def reference_of(case: Case) -> Mapping[str, str]:
    return case.record.references.get(case.record.reference, {})


def pairs_of(case: Case) -> dict[str, str]:
    """For each segment, the reference's structure or "": the user's choice, or else a proposal by name."""
    names, pairs = list(reference_of(case)), {}
    for segment_id in case.segment_ids:
        chosen = case.record.pairs.get(segment_id)
        own = case.segment(segment_id).GetName(), target_of(case, segment_id)
        proposed = (same for name in own if (same := namesake(name, names)))
        pairs[segment_id] = chosen if chosen is not None and chosen in ("", *names) else next(proposed, "")
    return pairs


def namesake(name: str, names: list[str]) -> str:
    """Empty where none, or more than one, means the same."""
    return next((names[index] for index, _ in pair_names(names, [name]).pairs), "")


def origin_of(case: Case, segment_id: str) -> str:
    """The segment itself, or the deleted draft in whose place it was drawn: that draft was of no help."""
    if segment_id in case.record.drafts:
        return segment_id
    deleted = {
        own[-1].target: each for each, own in case.record.drafts.items() if each not in case.segment_ids
    }
    return deleted.get(namesake(case.segment(segment_id).GetName(), list(deleted)), segment_id)


def versions_of(case: Case, segment_id: str, paired_with: str) -> Versions:
    automatic = automatic_of(case, origin_of(case, segment_id))
    return Versions(
        case.read_mask(segment_id),
        automatic.voxels if automatic else None,
        reference_of(case).get(paired_with),
    )


def _is_of_another_case(node: Node, case: Case) -> bool:
    source = node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole())
    return bool(source and source is not case.volume and source.GetImageData() and not is_made_on(node, case))


def _unused(name: str, taken: Mapping[str, object]) -> str:
    return next(each for n in count(1) if (each := name + f" ({n})" * (n > 1)) not in taken)
