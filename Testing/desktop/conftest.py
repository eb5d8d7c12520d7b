"""One Slicer serves most tests, since starting it is slow. Each test gets an empty scene and a clean log."""

import os
import shutil
import sys

import pytest

pytest.register_assert_rewrite("Testing.desktop.driver")

from Testing.desktop.driver import launch  # noqa: E402


@pytest.fixture(scope="session")
def slicer_program():
    program = os.environ.get("SLICER") or shutil.which("Slicer")
    if not program:
        pytest.skip("desktop Slicer is neither named by SLICER nor on PATH")
    if missing := [tool for tool in ("Xvfb", "openbox", "xdotool") if not shutil.which(tool)]:
        pytest.skip(f"the desktop tests need {', '.join(missing)}")
    return program


@pytest.fixture(scope="session")
def running_slicer(slicer_program, phantom_folder, tmp_path_factory):
    with launch(
        slicer_program, tmp_path_factory.mktemp("home"), {"CERVIXAUTOSEG_PYTHON": sys.executable}
    ) as desktop:
        desktop.import_dicom(str(phantom_folder))
        yield desktop


@pytest.fixture
def desktop(running_slicer):
    yield running_slicer
    if running_slicer.dialog_text():  # after a failure
        running_slicer.xdotool("key", "Escape")
    running_slicer.select_module("CervixAutoSeg")
    running_slicer.close_scene_but_keep_an_idle_worker()
    running_slicer.forget()
    running_slicer.assert_clean_log()
