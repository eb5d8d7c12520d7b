"""Putting the program's structures into a case without replacing an edit, and taking them out as edited."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.nomenclature import roi_type_of
from CervixAutoSegLib.imaging.packing import digest_of, pack, unpack
from CervixAutoSegLib.imaging.structure import LONGEST_NAME, Colour, Structure
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.record import Draft, Run
from CervixAutoSegPanel.scene.terminology import terminology_of


def place(
    case: Case, structure: Structure, *, shown_as: Structure | None = None, run: Run | None = None
) -> str | None:
    """Update the target's unedited segment, or add one beside the edited ones, and return its id.

    None means that there is nothing new to show: the draft is empty, or the one that the user has edited.
    A new segment gets the name and the colour of `shown_as`.
    """
    mask = structure.mask
    draft = Draft(
        structure.name,
        structure.roi_type,
        structure.algorithm,
        structure.provenance,
        digest_of(mask),
        pack(mask),
        run,
    )
    drafts = case.record.drafts
    earlier = [
        each for each in case.segment_ids if each in drafts and drafts[each][-1].target == draft.target
    ]
    segment_id = next((each for each in earlier if _may_replace(case, each, draft)), None)
    if segment_id is None:
        if structure.mask.is_empty or any(drafts[each][-1].digest == draft.digest for each in earlier):
            return None
        segment_id = add_segment(case, shown_as or structure)
        if terminology := terminology_of(structure):
            case.segment(segment_id).SetTerminology(terminology)
        style: Sequence[object] = case.segment(segment_id).GetName(), colour_of(case, segment_id)
    else:
        style = drafts[segment_id][-1].style
    case.write_draft(segment_id, mask)
    history = [each for each in drafts.get(segment_id, []) if each.digest != draft.digest]
    case.remember(drafts=drafts | {segment_id: [*history, replace(draft, style=style)]})
    return segment_id


def automatic_of(case: Case, segment_id: str) -> Draft | None:
    """The segment's untouched contour. One that was edited in a scene of format 1 has none."""
    drafts = [each for each in case.record.drafts.get(segment_id, []) if each.voxels]
    return next(
        (each for each in drafts if each.digest == case.digests.get(segment_id)),
        drafts[-1] if drafts else None,
    )


def keep_untouched_contours(case: Case) -> None:
    """A scene of format 1 has only their digests, so they are copied while they are still unedited."""
    for segment_id, drafts in case.record.drafts.items():
        for number, draft in enumerate(drafts):
            if not draft.voxels and draft.digest == case.digests.get(segment_id):
                drafts[number] = replace(draft, voxels=pack(case.read_mask(segment_id)))


def revert(case: Case, segment_id: str) -> None:
    if not (draft := automatic_of(case, segment_id)):
        raise InputError("That segment has no automatic contour to go back to.")
    case.write_mask(segment_id, unpack(draft.voxels, case.record.grid))


def colour_of(case: Case, segment_id: str) -> Colour:
    red, green, blue = (round(255 * share) for share in case.segment(segment_id).GetColor())
    return red, green, blue


def structure_of(case: Case, segment_id: str) -> Structure:
    """The segment as it is now: its name, colour and voxels, and who drew them."""
    segment, mask = case.segment(segment_id), case.read_mask(segment_id)
    name = segment.GetName().strip()
    structure = Structure(name, mask, roi_type_of(name), colour_of(case, segment_id), "MANUAL")
    if segment_id not in case.record.drafts:
        return structure
    unedited = _unedited_draft(case, segment_id, mask)
    draft = unedited or case.record.drafts[segment_id][-1]
    algorithm = draft.algorithm if unedited else "SEMIAUTOMATIC"
    roi_type = draft.roi_type if name == draft.target else roi_type_of(name, draft.roi_type)
    return replace(structure, roi_type=roi_type, algorithm=algorithm, provenance=draft.provenance)


def target_of(case: Case, segment_id: str) -> str:
    """The name under which the program drew the segment, whatever it is called now."""
    drafts = case.record.drafts.get(segment_id)
    return drafts[-1].target if drafts else case.segment(segment_id).GetName()


def structures_on_screen(case: Case) -> tuple[list[Structure], list[str]]:
    """The structures that can be seen, and a remark on each segment that cannot."""
    case.require_alignment()
    shown, left_out = [], []
    for segment_id in case.segment_ids:
        structure = structure_of(case, segment_id)
        if structure.mask.is_empty:
            left_out.append(f"{structure.name} is empty and is left out.")
        elif not case.segmentation.GetDisplayNode().GetSegmentVisibility(segment_id):
            left_out.append(f"{structure.name} is hidden and is left out.")
        else:
            shown.append(structure)
    return shown, left_out


def _may_replace(case: Case, segment_id: str, draft: Draft) -> bool:
    """A tumour grown from the physician's click is the physician's work too, until another click."""
    unedited = _unedited_draft(case, segment_id, case.read_mask(segment_id))
    return unedited is not None and unedited.algorithm in ("AUTOMATIC", draft.algorithm)


def _unedited_draft(case: Case, segment_id: str, mask: Mask) -> Draft | None:
    """Any of its drafts, since Undo can bring an older one back."""
    digest = digest_of(mask)
    return next((draft for draft in case.record.drafts[segment_id] if draft.digest == digest), None)


def add_segment(case: Case, structure: Structure, segment_id: str | None = None) -> str:
    """An empty one, with a number after its name if that is taken."""
    taken = {case.segment(each).GetName().casefold() for each in case.segment_ids}
    name, numbers = structure.name, count(2)
    while name.casefold() in taken:
        suffix = f"_{next(numbers)}"
        name = structure.name[: LONGEST_NAME - len(suffix)] + suffix
    colour = [value / 255 for value in structure.colour]
    return case.segmentation.GetSegmentation().AddEmptySegment(segment_id or uuid.uuid4().hex, name, colour)
