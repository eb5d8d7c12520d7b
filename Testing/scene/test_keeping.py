"""Timing edits, the untouched contour, recovery, and scenes of an earlier format."""

import json
import os

import pytest
from CervixAutoSegPanel.scene.case import RECORD
from CervixAutoSegPanel.scene.drafts import automatic_of, place, revert, structure_of
from CervixAutoSegPanel.scene.recovery import Recovery
from CervixAutoSegPanel.scene.references import origin_of

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.nomenclature import GTV
from CervixAutoSegLib.imaging.packing import digest_of


@pytest.fixture
def settle(pending):
    def run():
        while pending:
            pending.pop()()

    return run


@pytest.fixture
def draft(block):
    return block(slice(0, 3), slice(5, 12), slice(5, 12))


@pytest.fixture
def segment(case, draft, settle):
    segment_id = place(case, GTV.structure(draft, "A model."))
    settle()
    return segment_id


@pytest.fixture
def edited(case, segment, paint, settle):
    paint(case, segment, (1, 20, 20), (2, 24, 24))
    settle()
    return case.read_mask(segment)


@pytest.fixture
def recovery(cases, tmp_path):
    recovery = Recovery(tmp_path / "recovery")
    cases.on_change.append(recovery.keep)
    cases.on_leaving.append(recovery.release)
    return recovery


def test_only_changed_voxels_count_as_an_edit(case, segment, draft, paint, settle):
    case.segment(segment).SetName("Renamed")
    paint(case, segment, (1, 6, 6), (2, 8, 8))  # within what is there
    settle()
    assert case.record.timings == {}
    paint(case, segment, (1, 20, 20), (2, 24, 24))
    settle()
    revert(case, segment)
    settle()
    assert case.record.timings[segment].edits == 2
    assert case.read_mask(segment).same_voxels(draft)
    assert structure_of(case, segment).algorithm == "AUTOMATIC"


def test_unsaved_work_comes_back_in_another_scene(
    recovery, cases, case, scan, segment, draft, edited, new_cases
):
    case.remember(grades={segment: 3})
    recovery.keep(case)
    assert recovery.latest() is None  # It is still open.
    cases.remove(case)
    again = new_cases().open_series(case.record.series, scan, "Scan")
    recovery.restore(recovery.latest(), again)
    assert again.read_mask(segment).same_voxels(edited)
    assert again.record.to_json() == case.record.to_json()
    assert (automatic_of(again, segment).digest, recovery.latest()) == (digest_of(draft), None)


def test_recovered_work_goes_beside_a_segment_that_differs(
    recovery, cases, case, segment, draft, edited, settle
):
    after_a_crash = Recovery(recovery.folder)
    snapshot = after_a_crash.latest()
    revert(case, segment)
    settle()
    after_a_crash.restore(snapshot, case)
    first, second = (structure_of(case, each) for each in case.segment_ids)
    assert (first.mask.same_voxels(draft), second.mask.same_voxels(edited), second.name) == (
        True,
        True,
        "GTVp_2",
    )


@pytest.mark.parametrize("reason", ["exported", "old", "damaged"])
def test_what_is_not_offered(recovery, cases, case, edited, reason):
    (path,) = recovery.folder.iterdir()
    case.is_safe = reason == "exported"
    cases.remove(case)
    if reason == "old":
        os.utime(path, (0, 0))
    elif reason == "damaged":
        path.write_text("{")
    assert (recovery.latest(), path.exists()) == (None, reason == "damaged")


def test_a_record_of_format_1_opens_and_its_unedited_draft_can_be_gone_back_to(
    cases, case, segment, draft, paint, settle
):
    grid = json.loads(case.record.to_json())["grid"]
    old_draft = {"target": "GTVp", "roi_type": "GTV", "algorithm": "AUTOMATIC", "provenance": "A model."}
    target = {"name": "GTVp", "roi_type": "GTV", "colour": [255, 64, 64], "largest_only": True}
    target |= {"smallest_part_ml": 1.0, "flat_ends": False}
    fields = {
        "format_version": 1,
        "grid": grid,
        "series": {"uid": "1.2.3", "patient_id": "P", "files": ["/some/file"]},
        "modality": "DWI",
        "b_value": 800,
        "scan_notes": [],
        "drafts": {segment: [old_draft | {"digest": digest_of(draft)}]},
        "notes": [],
        "findings": [],
        "voting": {"target": target, "members": 6, "threshold": 3, "model_threshold": 3, "provenance": ""},
    }
    cases.scene.RemoveNode(case.segmentation)
    case.segmentation.SetAttribute(RECORD, json.dumps(fields))
    cases.scene.AddNode(case.segmentation)
    cases.scene.InvokeEvent(cases.scene.EndImportEvent)
    (old,) = cases
    assert (old.record.voting.target.tidied, structure_of(old, segment).algorithm) == (True, "AUTOMATIC")
    old.write_mask(segment, draft.without(draft))
    settle()
    revert(old, segment)
    assert old.read_mask(segment).same_voxels(draft)


def test_a_draft_that_was_deleted_and_redrawn_is_still_what_the_reader_started_from(case, segment):
    segmentation = case.segmentation.GetSegmentation()
    redrawn, other = (segmentation.AddEmptySegment("", name) for name in ("gtv p", "Cervix"))
    assert origin_of(case, redrawn) == redrawn
    segmentation.RemoveSegment(segment)
    assert (origin_of(case, redrawn), origin_of(case, other)) == (segment, other)


def test_a_manual_segment_has_nothing_to_go_back_to(case):
    with pytest.raises(InputError, match="no automatic contour"):
        revert(case, case.segmentation.GetSegmentation().AddEmptySegment("", "Mine"))
