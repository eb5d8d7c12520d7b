import gc
from dataclasses import replace

import numpy as np
import pytest
import slicer
import vtk
from CervixAutoSegPanel.scene.case import RECORD
from CervixAutoSegPanel.scene.drafts import place, structure_of, structures_on_screen
from CervixAutoSegPanel.scene.record import SeriesLink
from CervixAutoSegPanel.scene.stack import Stack
from numpy import s_

from CervixAutoSegLib.contouring.result import Finding
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.nomenclature import BLADDER, GTV, NODAL_CTV


def slicers_index_of(case, point_lps):
    """The (slice, row, column) of the volume node, by Slicer's own matrix."""
    matrix = vtk.vtkMatrix4x4()
    case.volume.GetRASToIJKMatrix(matrix)
    return tuple(
        round(each) for each in matrix.MultiplyPoint([-point_lps[0], -point_lps[1], point_lps[2], 1])[2::-1]
    )


def test_every_slice_is_shown_at_its_true_position(case, scan, grid):
    shown = slicer.util.arrayFromVolume(case.volume)
    for index in [(number, 7, 20) for number in range(grid.shape[0])]:
        assert shown[slicers_index_of(case, grid.to_patient(index))] == scan.volume.array[index]


def test_the_scan_comes_back_as_it_went_in(case, scan):
    back = case.scan()
    assert np.array_equal(back.volume.array, scan.volume.array)
    assert np.allclose(back.adc.array, scan.adc.array)
    assert (back.modality, back.b_value, back.notes) == ("DWI", 800, ("A note.",))


def test_the_scene_keeps_a_scans_memory_for_as_long_as_it_shows_it(case, scan):
    array = scan.volume.array + 1
    case.show_scan(replace(scan, volume=replace(scan.volume, array=array)), "Scan")
    shown = case.stack.shown_volume(replace(scan.volume, array=array)).array.copy()
    del array
    gc.collect()
    litter = [np.full_like(shown, -7) for _ in range(20)]  # It would take the place of freed memory.
    assert np.array_equal(slicer.util.arrayFromVolume(case.volume), shown)
    del litter


def test_slicer_finds_a_segment_where_its_mask_is(case, grid, block):
    segment_id = place(case, GTV.structure(block(*s_[5:7, 10:14, 20:26]), ""))
    labels = case.segmentation.GetScene().AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    assert logic.ExportSegmentsToLabelmapNode(case.segmentation, [segment_id], labels, case.volume)
    array = slicer.util.arrayFromVolume(labels)
    probes = [(5, 10, 20), (6, 13, 25), (4, 10, 20), (7, 13, 25), (5, 9, 20), (6, 13, 26)]
    assert [array[slicers_index_of(case, grid.to_patient(each))] for each in probes] == [1, 1, 0, 0, 0, 0]


def test_a_stroke_on_any_copy_of_a_slice_is_kept_and_shown_on_all(case, grid, block, paint, pending):
    segment_id = place(case, GTV.structure(block(*s_[5:8, 10:14, 20:26]), ""))
    copies = np.flatnonzero(case.stack.owners == 6)
    paint(case, segment_id, (copies[-1], 2, 3), (copies[-1] + 1, 4, 5))
    while pending:
        pending.pop()()
    layer = case.segmentation.GetBinaryLabelmapInternalRepresentation(segment_id)
    assert all(layer.GetScalarComponentAsDouble(3, 2, each, 0) for each in copies)
    expected = block(*s_[5:8, 10:14, 20:26]).to_array() | block(*s_[6, 2:4, 3:5]).to_array()
    assert np.array_equal(case.read_mask(segment_id).to_array(), expected)


def test_erasing_one_copy_of_a_slice_erases_the_slice(grid, block):
    stack, before = Stack.of(grid), block(*s_[5:8, 10:14, 20:26])
    shown = stack.shown_mask(before).to_array()
    shown[np.flatnonzero(stack.owners == 7)[0]] = False
    after = stack.acquired_mask(before.from_array(shown, stack.shown), before)
    assert after.same_voxels(block(*s_[5:7, 10:14, 20:26]))


def test_slices_almost_on_top_of_each_other_are_refused():
    with pytest.raises(InputError, match="gaps"):
        Stack.of(Grid((3, 4, 4), np.eye(4), np.array([0, 0.01, 100])))


def test_a_saved_scene_reopens_with_its_edits_origins_and_series(
    case, scan, block, paint, new_cases, tmp_path
):
    edited = place(case, NODAL_CTV.structure(block(*s_[2:9, 5:20, 5:20]), "a model: its standing"))
    place(case, BLADDER.structure(block(*s_[4:11, 15:25, 15:30]), "a model: its standing"))
    paint(case, edited, (0, 0, 0), (1, 3, 3))
    case.remember(findings=[Finding("edge", "At the edge.", "Bladder", (1.0, 2.0, 3.0), 4)])
    before, _ = structures_on_screen(case)
    assert case.segmentation.GetScene().WriteToMRB(str(tmp_path / "scene.mrb"))

    cases = new_cases()
    assert cases.scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    (reopened,) = cases
    after, _ = structures_on_screen(reopened)
    assert [(each.name, each.algorithm, each.roi_type, each.colour, each.provenance) for each in after] == [
        ("CTVn_Pelvis", "SEMIAUTOMATIC", "CTV", NODAL_CTV.colour, "a model: its standing"),
        ("Bladder", "AUTOMATIC", "ORGAN", BLADDER.colour, "a model: its standing"),
    ]
    assert all(old.mask.same_voxels(new.mask) for old, new in zip(before, after, strict=True))
    assert reopened.record.series == case.record.series
    assert reopened.record.findings[0].slice_number == 4
    assert np.array_equal(reopened.scan().volume.array, scan.volume.array)


def test_a_scene_from_a_newer_version_is_refused_by_name(case, cases):
    node = cases.scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.SetAttribute(RECORD, case.record.to_json().replace('"format_version": 2', '"format_version": 3'))
    with pytest.raises(InputError, match="newer CervixAutoSeg"):
        cases.require_readable()
    assert list(cases) == [case]


def test_opening_a_series_again_finds_its_segments_and_another_series_does_not(case, cases, scan, block):
    segment_id = place(case, GTV.structure(block(*s_[5:7, 10:14, 20:26]), ""))
    cases.scene.RemoveNode(case.volume)
    assert cases.open_series(case.record.series, scan, "Scan") is case
    assert structure_of(case, segment_id).algorithm == "AUTOMATIC"
    assert not cases.open_series(SeriesLink("4.5.6", "other", []), scan, "Other").segment_ids


def test_contours_moved_against_their_scan_are_not_exported(case, cases, block):
    place(case, GTV.structure(block(*s_[5:7, 10:14, 20:26]), ""))
    transform = cases.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    case.segmentation.SetAndObserveTransformNodeID(transform.GetID())
    with pytest.raises(InputError, match="different transforms"):
        structures_on_screen(case)
    case.segmentation.SetAndObserveTransformNodeID(None)
    case.volume.SetOrigin(0, 0, 0)
    with pytest.raises(InputError, match="moved or resampled"):
        structures_on_screen(case)


def test_any_editor_allows_overlap_on_a_case_and_gets_its_own_mode_back(case, cases):
    editor = cases.scene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
    editor.SetOverwriteMode(editor.OverwriteVisibleSegments)
    editor.SetAndObserveSegmentationNode(case.segmentation)
    assert editor.GetOverwriteMode() == editor.OverwriteNone
    editor.SetOverwriteMode(editor.OverwriteAllSegments)
    assert editor.GetOverwriteMode() == editor.OverwriteNone
    editor.SetAndObserveSegmentationNode(cases.scene.AddNewNodeByClass("vtkMRMLSegmentationNode"))
    assert editor.GetOverwriteMode() == editor.OverwriteVisibleSegments


def test_removing_a_case_keeps_a_volume_that_the_user_loaded(cases):
    volume = cases.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    with pytest.raises(InputError, match="three-dimensional"):
        cases.open_volume(volume)
    slicer.util.updateVolumeFromArray(volume, np.zeros((4, 5, 6), dtype=np.int16))
    cases.remove(cases.open_volume(volume))
    assert cases.scene.IsNodePresent(volume)
    assert not list(cases)


def test_uneven_slices_are_repeated_as_in_saved_scenes_where_a_slice_lies_between_two():
    planes = np.array([0, 3, 5, 8]) / 3.0
    assert Stack.of(Grid((4, 2, 2), np.eye(4), planes)).owners.tolist() == [0, 1, 1, 2, 3]
