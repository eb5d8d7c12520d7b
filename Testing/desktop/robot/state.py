"""What the panel holds and is doing."""

import sys

import qt
import slicer

from .controls import panel, write


def case():
    return panel().session.case


def is_busy():
    return panel().session.is_busy


def status():
    return panel().session.status.text


def has_problem():
    return panel().session.status.is_problem


def is_measuring():
    return panel().comparison_tab.scoring.is_measuring


def training_status():
    training = panel().models_tab.training
    return bool(training.job), training.status.text


def training_worker_id():
    return panel().models_tab.training.worker._process.processId()


def record():
    """All that the scene keeps of the case besides its voxels."""
    return case().record.to_json()


def timings():
    return {case().segment(each).GetName(): vars(own) for each, own in case().record.timings.items()}


def findings():
    return [(each.code, each.point_lps) for each in case().record.findings]


def show_run(contours):
    """As if the chosen model had returned them."""
    running = panel().contour_tab.running
    running.act(running.show_run, running.model, contours)


def worker_id():
    process = panel().session.worker._process
    return process.processId() if process else None


def worker_is_idle():
    return not panel().session.worker._jobs


def library_folder():
    return str(sys.modules["CervixAutoSegPanel"].ROOT)


def close_scene_but_keep_an_idle_worker():
    """Between tests, so that each need not wait for torch."""
    session = panel().session
    worker = session.worker
    if not session.is_busy:
        session.worker = type(worker)()
    slicer.mrmlScene.Clear(0)
    session.worker = worker


def forget():
    """Between tests: added models, a clinic's names, unsaved work, the blinding and the tab."""
    for name in ("ModelFolders", "Styles"):
        qt.QSettings().remove(f"CervixAutoSeg/{name}")
    panel().session.models.read()
    for path in panel().session.attendant.recovery.folder.glob("*.json"):
        path.unlink()
    panel().contour_tab.recovering.look_again()
    write("blindedCheck", "checked", False)
    write("overlayCheck", "checked", False)
    write("tabs", "currentIndex", 0)
    panel().session.notify()
