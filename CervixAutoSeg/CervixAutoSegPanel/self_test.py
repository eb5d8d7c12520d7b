"""Reload and Test: the whole path on the phantom, through the panel's own controls."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import TestCase

import ctk
import qt
import slicer

from CervixAutoSegLib.dicom.rtstruct import read_rtstruct, summarise_rtstruct
from CervixAutoSegLib.dicom.series import Series, find_series
from CervixAutoSegLib.evaluation.metrics import dice
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.nomenclature import GTV, NODAL_CTV
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegPanel.database import Database
from CervixAutoSegPanel.panel import Panel

_LEAST_DICE = {"CT": (NODAL_CTV.name, 0.8), "DWI": (GTV.name, 0.85)}  # against the phantom's own contours
_PATIENCE_S = 600


def contour_the_phantom(test: TestCase, panel: Panel) -> None:
    """It uses a DICOM database of its own, and refuses to run beside contours that it could disturb."""
    test.assertFalse(any(case.segment_ids for case in panel.session.cases), "Close the scene first.")
    with _sandbox(panel) as store:
        panel.contour_tab.ui.phantomButton.click()
        _wait(test, panel)
        found = find_series(map(Path, store.allFiles()))
        test.assertEqual([series.modality for series in found], list(_LEAST_DICE))
        for series in found:
            _contour_edit_and_export(test, panel, series)


def _contour_edit_and_export(test: TestCase, panel: Panel, series: Series) -> None:
    session, tab = panel.session, panel.contour_tab
    tab.scan_choice.act(tab.scan_choice.open_series, series.uid)
    _wait(test, panel)
    tab.ui.contourButton.click()
    _wait(test, panel)
    case, (target, least_dice) = tab.scan_choice.case, _LEAST_DICE[series.modality]
    segment_id = case.segmentation.GetSegmentation().GetSegmentIdBySegmentName(target)
    test.assertTrue(segment_id, f"No {target} was drawn.")
    drawn, before = case.read_mask(segment_id), _structure_sets(session.database, series)
    reference = next(each[target] for each in before.values() if target in each)
    test.assertGreaterEqual(dice(reference.mask, drawn), least_dice)

    edited = Mask.from_array(drawn.voxels[:-1], drawn.grid, drawn.start)
    case.write_mask(segment_id, edited)
    tab.ui.exportButton.click()
    _wait(test, panel)
    (exported,) = (
        each for file, each in _structure_sets(session.database, series).items() if file not in before
    )
    test.assertTrue(exported[target].mask.same_voxels(edited))
    test.assertEqual(exported.pop(target).algorithm, "SEMIAUTOMATIC")
    test.assertEqual(
        [each.algorithm for each in exported.values()], ["AUTOMATIC"] * (len(case.segment_ids) - 1)
    )


def _structure_sets(database: Database, series: Series) -> dict[Path, dict[str, Structure]]:
    """Those in the database that are drawn on the series."""
    store = database.store
    uids = store.seriesForStudy(store.studyForSeries(series.uid))
    sets = (uid for uid in uids if store.fieldForSeries("Modality", uid) == "RTSTRUCT")
    return {
        file: {each.name: each for each in read_rtstruct(file, series).structures}
        for uid in sets
        for file in database.series_files(uid)
        if series.uid in summarise_rtstruct(file).series_uids
    }


def _wait(test: TestCase, panel: Panel) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    heartbeat = qt.QTimer()  # It wakes the loop if the worker hangs.
    heartbeat.start(1000)
    while panel.session.is_busy:
        test.assertLess(time.monotonic(), deadline, "The worker does not answer.")
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents | qt.QEventLoop.WaitForMoreEvents)
    heartbeat.stop()
    test.assertFalse(panel.session.status.is_problem, panel.session.status.text)


@contextmanager
def _sandbox(panel: Panel) -> Iterator[ctk.ctkDICOMDatabase]:
    """Slicer's own temporary database would replace the user's, in the settings too, until the test ends."""
    session, tab = panel.session, panel.contour_tab
    database, confirm, exports = session.database, tab.exporting.confirm, tab.ui.exportFolder.currentPath
    store, cases_before = ctk.ctkDICOMDatabase(), set(session.cases)
    with TemporaryDirectory(prefix="CervixAutoSeg-", ignore_cleanup_errors=True) as folder:
        store.openDatabase(f"{folder}/ctkDICOM.sql")
        session.database, tab.exporting.confirm = Database(store), lambda *_: True
        tab.ui.exportFolder.currentPath = folder
        try:
            yield store
        finally:
            session.switch_to(None)
            for case in set(session.cases) - cases_before:
                session.cases.remove(case)
            session.database, tab.exporting.confirm, tab.ui.exportFolder.currentPath = (
                database,
                confirm,
                exports,
            )
            tab.scan_choice.act(tab.scan_choice.list_patients)
            session.status.say("")
            store.closeDatabase()
