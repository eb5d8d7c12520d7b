"""A run that does not finish. The worker is frozen first, so that the run is sure to be under way."""

import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from CervixAutoSegLib.dicom.image_writing import Study, write_series


@pytest.fixture
def edit(desktop):
    desktop.open_series("PHANTOM-000", "DWI")
    desktop.add_segment("Mine", np.arange(50_000, 50_020, dtype="<i4").tobytes())
    return desktop.segments()


@pytest.fixture
def worker(desktop, edit):
    """The id of a process that is in the middle of a run, and must be gone when the test ends."""
    desktop.wait_until(desktop.worker_is_idle)
    worker, temporary_files = desktop.worker_id(), set((desktop.home / "tmp").rglob("*"))
    os.kill(worker, signal.SIGSTOP)
    desktop.click("contourButton")
    assert desktop.read("progressBar", "visible")
    yield worker
    assert not Path(f"/proc/{worker}").exists()
    assert set((desktop.home / "tmp").rglob("*")) <= temporary_files


def test_cancel_ends_the_worker_and_keeps_the_edits(desktop, edit, worker):
    desktop.click("cancelButton")
    assert "stopped at your request" in desktop.status()
    assert desktop.segments() == edit


def test_a_killed_worker_is_reported_and_the_next_run_works(desktop, edit, worker):
    os.kill(worker, signal.SIGKILL)
    assert "ended unexpectedly" in desktop.finish()
    assert desktop.segments() == edit
    assert desktop.contour().startswith("Done")
    assert list(desktop.segments()) == ["Mine", "GTVp"]


def test_closing_the_scene_ends_the_run_and_its_edits_can_be_recovered(desktop, edit, worker):
    desktop.close_scene()
    assert "because the scene was closed" in desktop.status()
    assert desktop.worker_id() is None
    assert desktop.segment_count() == 0
    desktop.click("recoverButton")
    desktop.finish()
    assert desktop.segments() == edit


def test_choosing_another_patient_ends_the_run_and_keeps_the_first_ones_edits(
    desktop, edit, worker, phantom, tmp_path
):
    write_series(tmp_path / "twin", phantom.dwi, study=Study("twin", "TWIN", "Same^Anatomy"))
    desktop.import_dicom(str(tmp_path))
    assert desktop.is_busy()
    desktop.open_series("TWIN", "DWI")
    assert "stopped because another scan was chosen" in desktop.status()
    assert desktop.segments() == {}
    assert desktop.segment_count() == 1
    desktop.open_series("PHANTOM-000", "DWI")
    assert desktop.segments() == edit


def test_a_folder_that_cannot_be_written_is_named_and_loses_nothing(desktop, edit, tmp_path):
    (tmp_path / "file").touch()
    desktop.write("exportFolder", "currentPath", str(tmp_path / "file" / "folder"))
    desktop.click("exportButton")
    assert desktop.finish().startswith(f"Nothing can be written to {tmp_path / 'file' / 'folder'} (Not a dir")
    assert desktop.segments() == edit


@pytest.mark.parametrize(("options", "message"), [("size=4k", "The disk is full"), ("ro", "Read-only file")])
def test_a_full_or_read_only_disk_is_named_and_loses_nothing(desktop, edit, tmp_path, options, message):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", tmp_path], check=False).returncode:
        pytest.skip("a small disk can be mounted only by root")
    try:
        desktop.write("exportFolder", "currentPath", str(tmp_path))
        desktop.click("exportButton")
        if options != "ro":
            desktop.confirm_review("Export")
        assert message in desktop.finish()
        assert (desktop.segments(), list(tmp_path.iterdir())) == (edit, [])
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def test_edits_outlive_reload_and_their_scan_and_the_scan_outlives_them_as_its_series(desktop, edit):
    desktop.reload()
    desktop.finish()
    assert desktop.segments() == edit
    desktop.delete("volume")
    assert "Choose its series again" in desktop.status()
    desktop.open_series("PHANTOM-000", "DWI")
    assert desktop.segments() == edit
    desktop.delete("segmentation")
    desktop.choose(
        "volumeCombo", next(each for each in desktop.items("volumeCombo")[1:] if "ADC" not in each)
    )
    desktop.finish()
    assert desktop.read("modelCombo", "currentText") == "starter-dwi"
    assert desktop.read("exportButton", "text") == "Export RTSTRUCT"
