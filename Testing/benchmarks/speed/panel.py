"""The panel in desktop Slicer, worked with the mouse. See the robot's stopwatch for what is counted."""

import os
import shutil
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from Testing.benchmarks.speed.timing import print_table
from Testing.desktop.driver import launch, middle_of


def timed(desktop, act):
    desktop.wait_until(desktop.worker_is_idle)
    desktop.start_stopwatch()
    act()
    desktop.finish()
    assert not desktop.has_problem(), desktop.status()
    time.sleep(0.3)  # for what the panel has put off
    return desktop.stop_stopwatch()


def row(desktop, label, patient, series, model):
    opening = timed(desktop, partial(desktop.open_series, patient, series))
    if model:
        desktop.add_model(model)
    contouring = timed(desktop, desktop.contour)
    name, mask = next(iter(desktop.masks().items()))
    desktop.take_up_brush(name)
    ends = desktop.to_lps(middle_of(mask) + np.array([(0, 0, 0), (0, 0, 20)]))
    painting = timed(desktop, partial(desktop.stroke, *ends))
    exporting = timed(desktop, desktop.export)
    desktop.show_tab("Comparison")
    desktop.choose("sourceCombo", "CervixAutoSeg")
    comparing = timed(
        desktop, lambda: (desktop.click("loadButton"), desktop.finish(), desktop.measured("pairsTable"))
    )
    desktop.close_scene_but_keep_an_idle_worker()
    desktop.forget()
    steps = opening, contouring, exporting, comparing
    stalls = (each["stall"] for each in (*steps, painting))
    return label, *(each["seconds"] for each in steps), max(stalls), opening["editor"]


def main(inputs):
    if not (program := os.environ.get("SLICER") or shutil.which("Slicer")):
        print("Slicer is neither named by SLICER nor on PATH, so the panel was not timed.")
        return
    cases = {
        "Cervical CT": (inputs.cervical_ct, "CCTH", "CT", None),
        "Planning CT": (inputs.planning_ct, "Pelvic-Ref", "CT", None),
        "Phantom CT, 1 mm model": (inputs.tall_ct(150), "(TALL-150)", "CT", inputs.fine_model.folder),
        "Phantom CT, 1500 slices": (inputs.tall_ct(1500), "TALL-1500", "CT", None),
        "Phantom DWI": (inputs.study / "DWI", "PHANTOM", "DWI", None),
    }
    with (
        TemporaryDirectory() as home,
        launch(program, Path(home), {"CERVIXAUTOSEG_PYTHON": sys.executable}) as desktop,
    ):
        for folder, *_ in cases.values():
            desktop.import_dicom(str(folder))
        desktop.wait_until(lambda: len(desktop.items("patientCombo")) == len(cases))
        print_table(
            (
                "",
                "Open",
                "Click to segments",
                "Check and export",
                "Load a reference",
                "Longest stall",
                "The editor's",
            ),
            (row(desktop, label, *case[1:]) for label, case in cases.items()),
        )
