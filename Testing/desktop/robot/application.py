"""Slicer itself: its modules, its log and its end."""

import os
import re
from pathlib import Path

import qt
import slicer

_log = Path(slicer.app.errorLogModel().filePath).open(errors="replace")  # noqa: SIM115


def process_id():
    return os.getpid()


def select_module(name):
    slicer.util.selectModule(name)


def reload():
    slicer.util.reloadScriptedModule("CervixAutoSeg")


def self_test():
    slicer.selfTests["CervixAutoSeg"]()


def complaints():
    """Warnings and errors since the last call: an exception in a slot is only logged."""
    return re.findall(r"^\[(?:WARNING|ERROR|CRITICAL|FATAL)\].*? - (.*)", _log.read(), re.MULTILINE)


def leave():
    qt.QTimer.singleShot(0, lambda: slicer.util.exit(0))
