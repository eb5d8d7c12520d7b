"""For the benchmark: how long the panel is busy, and how long its code keeps the event loop waiting.

Slicer's work counts while the panel has called it, but not drawing the views afterwards. The Segment
Editor's taking up a new scan is timed apart.
"""

import sys
from time import perf_counter

import qt

from .controls import panel
from .state import is_busy, library_folder

_EDITOR = "Editing._hand_over"
_running = []


class _Stopwatch:
    def __init__(self):
        self.times = {"seconds": 0.0, "stall": 0.0, "editor": 0.0}
        self._own = f"{library_folder()}/CervixAutoSeg"
        self._stalled_since = self._busy_since = None
        self._pulse = qt.QTimer()  # A dialog runs the event loop within the panel's code, which is no stall.
        self._pulse.connect("timeout()", self._note_stall)
        self._pulse.start(5)
        panel().session.listeners.append(self._note_work)
        sys.settrace(self._enter)

    def stop(self):
        sys.settrace(None)
        self._pulse.stop()
        panel().session.listeners.remove(self._note_work)
        return self.times

    def _enter(self, frame, *_):
        frame.f_trace_lines = False
        if frame.f_code.co_qualname == _EDITOR:
            self._editor_since = perf_counter()
            return self._leave_editor
        if self._stalled_since is None and frame.f_code.co_filename.startswith(self._own):
            self._stalled_since = perf_counter()
            return self._leave
        return None

    def _leave(self, _frame, event, _value):
        if event == "return":
            self._note_stall()
            self._stalled_since = None
        return self._leave

    def _leave_editor(self, *_):
        self.times["editor"] += (seconds := perf_counter() - self._editor_since)
        self._stalled_since += seconds

    def _note_stall(self):
        if self._stalled_since is not None:
            self.times["stall"] = max(self.times["stall"], perf_counter() - self._stalled_since)
            self._stalled_since = perf_counter()

    def _note_work(self):
        now, since = perf_counter(), self._busy_since
        if since is not None:
            self.times["seconds"] += now - since
        self._busy_since = (now if since else self._stalled_since) if is_busy() else None


def start_stopwatch():
    _running.append(_Stopwatch())


def stop_stopwatch():
    return _running.pop().stop()
