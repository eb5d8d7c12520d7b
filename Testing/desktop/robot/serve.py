"""The script that Slicer starts with. A question names a function of one of the robot's modules."""

import sys
import traceback
from multiprocessing.connection import Client
from pathlib import Path

import qt
import slicer

sys.path.append(str(Path(__file__).parents[1]))

from robot import application, controls, scene, state, stopwatch, views


def answer():
    if connection.poll():  # One at a time, so that the event loop runs in between.
        name, arguments = connection.recv()
        try:
            connection.send((True, functions[name](*arguments)))
        except Exception:
            connection.send((False, traceback.format_exc()))


functions = {
    k: v for each in (application, controls, scene, state, stopwatch, views) for k, v in vars(each).items()
}
slicer.app.setDoubleClickInterval(50)
slicer.util.mainWindow().showMaximized()
slicer.util.setDataProbeVisible(False)
slicer.util.setStatusBarVisible(False)
slicer.util.setApplicationLogoVisible(False)
slicer.util.selectModule("CervixAutoSeg")
connection = Client(sys.argv[-1])
timer = qt.QTimer()
timer.connect("timeout()", answer)
timer.start(10)
