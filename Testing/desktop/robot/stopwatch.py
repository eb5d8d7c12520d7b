"""For the benchmark: how long the panel is busy, and how long its code keeps the event loop waiting.

Slicer's own work counts while the panel has called it. Drawing the views afterwards does not.
"""

import sys
from time import perf_counter

import qt

from .controls import panel
from .state import is_busy, library_folder

_SLICERS = "Editing._hand_over"  # It only gives the scan to Slicer's Segment Editor, and is timed apart.


class _Stopwatch:
    def __init__(self):
        self.slicers = 0.0
        self.busy = []  # when the panel took up a job, and when its last result was on screen
        panel().session.listeners.append(self._changed)
        self.stall, self._since, self._own = (0.0, ""), None, f"{library_folder()}/CervixAutoSeg"
        self._pulse = qt.QTimer()
        self._pulse.connect("timeout()", self._note)
        self._pulse.start(5)
        sys.settrace(self._enter)

    def stop(self):
        sys.settrace(None)
        self._pulse.stop()
        panel().session.listeners.remove(self._changed)

    def _changed(self):
        if is_busy() and not self.busy:
            self.busy = [self._entered, None]
        elif self.busy and (is_busy() or self.busy[1] is None):
            self.busy[1] = None if is_busy() else perf_counter()

    def _enter(self, frame, *_):
        if frame.f_code.co_qualname == _SLICERS:
            self._handed, frame.f_trace_lines = perf_counter(), False
            return self._take_back
        if self._since is not None or not frame.f_code.co_filename.startswith(self._own):
            return None
        self._since, self._entry, frame.f_trace_lines = perf_counter(), frame.f_code.co_qualname, False
        self._entered = self._since
        return self._leave

    def _leave(self, _frame, event, _value):
        if event == "return":
            self._note()
            self._since = None
        return self._leave

    def _take_back(self, *_):
        self.slicers = max(self.slicers, seconds := perf_counter() - self._handed)
        self._since += seconds

    def _note(self):
        """A dialog runs the event loop within the panel's code, and then nothing is stalled."""
        if self._since is not None:
            self.stall, self._since = (
                max(self.stall, (perf_counter() - self._since, self._entry)),
                perf_counter(),
            )


_watches = []


def start_stopwatch():
    _watches.append(_Stopwatch())


def stop_stopwatch():
    """The seconds from the click to the result, of the longest stall, where that began, and the editor's."""
    (watch := _watches.pop()).stop()
    return watch.busy[1] - watch.busy[0] if watch.busy else None, *watch.stall, watch.slicers
