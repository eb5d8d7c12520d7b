"""What the panel's tabs share: the open case, the DICOM database, and the one job that the user waits for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import qt
import slicer
from slicer.util import VTKObservationMixin

from CervixAutoSegLib.cli.protocol import Done, Failed, Request
from CervixAutoSegLib.errors import InputError
from CervixAutoSegPanel import interpreter, views
from CervixAutoSegPanel.attendant import Attendant
from CervixAutoSegPanel.database import Database
from CervixAutoSegPanel.models import Models
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.status import Status
from CervixAutoSegPanel.worker import Job, Worker

_SCAN_DELETED = "The scan was deleted. Choose its series again to go on with its contours."


@dataclass(frozen=True)
class Activity:
    """Work for the worker, and what to do with its result."""

    label: str  # as in "Contouring"
    request: Request
    then: Callable[[Any], None]
    can_cancel: bool = True  # False for writing a file, which is short and belongs to no open case
    clean_up: Callable[[], None] = lambda: None  # however it ends


class Session(VTKObservationMixin):
    """A job ends with the case that it was started on, so a result cannot reach another patient."""

    def __init__(self, attendant: Attendant) -> None:
        super().__init__()
        self.attendant, self.cases, self.models = attendant, attendant.cases, Models()
        self.case: Case | None = None
        self.database = Database(slicer.dicomDatabase)
        self.status = Status()
        self.worker = Worker()
        self.activity: Activity | None = None
        self.listeners: list[Callable[[], None]] = []  # called after any change to the above
        self._job: Job | None = None
        self._is_taking_result = False
        self._places: list[qt.QWidget] = []  # Dialogs and imports run the event loop, so reports can nest.
        self._notice = ""  # why the last case's job stopped; said again once the next scan is on screen
        self.status.ui.cancelButton.connect("clicked()", lambda: self.interrupt("at your request"))
        self.cases.on_change.append(self._case_changed)
        scene = self.cases.scene
        self.addObserver(scene, scene.StartCloseEvent, self._scene_closes)
        self.addObserver(scene, scene.NodeRemovedEvent, self._node_removed)
        self._soon = qt.QTimer()  # A node enters the scene empty, and is filled afterwards.
        self._soon.setSingleShot(True)
        self._soon.setInterval(200)
        self._soon.connect("timeout()", self.notify)
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent):
            self.addObserver(scene, event, lambda *_: self._soon.start())

    @property
    def is_busy(self) -> bool:
        """Also while a result is taken in: the DICOM database runs the event loop as it imports."""
        return bool(self.activity) or self._is_taking_result

    def notify(self) -> None:
        for listener in self.listeners:
            listener()

    @contextmanager
    def reporting(self, place: qt.QWidget) -> Iterator[None]:
        """Around everything that the user or the worker sets off. What is said next appears in `place`."""
        self._places.append(place)
        self.status.place = place
        try:
            yield
        except (InputError, OSError) as error:
            self.status.say(str(error), is_problem=True)
        finally:
            self._places.pop()
            self.status.place = self._places[-1] if self._places else place
            self.notify()

    def switch_to(self, case: Case | None, *, keep_views: bool = False) -> None:
        """The case that is left keeps its segments; with none, it leaves the scene."""
        if self.interrupt("because another scan was chosen") and self.case:
            self._notice = self.status.text
        left, self.case = self.case, case
        if left:
            left.timer.stop()
        self.notify()
        if case and keep_views:
            views.bring_back(case, self.cases)
        else:
            views.show_case(case, self.cases)
        if left and left is not case and not left.segment_ids:
            self.cases.remove(left)

    def run(self, activity: Activity) -> None:
        if self.activity and not self.activity.can_cancel:
            activity.clean_up()
            raise InputError("Wait until the file has been written.")
        was_stopped = self.interrupt("because something else was started")
        if self.case:
            self._notice = self.status.text if was_stopped else ""
        job = self._job = Job(activity.request, self.status.advance)
        place = self.status.place
        job.on_end = lambda reply: self._ended(job, activity, place, reply)
        self.activity = activity
        self.status.begin(activity.label, can_cancel=activity.can_cancel)
        self.worker.submit(job)

    def prepare(self, request: Request) -> None:
        """Work that nobody waits for, and whose outcome is not shown."""
        self.worker.submit(Job(request))

    def interrupt(self, reason: str) -> bool:
        """Whether there was a job to stop."""
        job, activity = self._job, self.activity
        if not (job and activity and activity.can_cancel):
            return False
        self.worker.cancel(job)
        self._job = self.activity = None
        activity.clean_up()
        self.status.say(f"{activity.label} was stopped {reason}. No contour was changed.")
        self.notify()
        return True

    def require_packages(self) -> None:
        if interpreter.missing_packages():
            interpreter.install_missing_packages()
            self.restart_worker("because packages were installed")

    def restart_worker(self, reason: str) -> None:
        """The next job starts a new one. A file that is being written is finished first."""
        self.interrupt(reason)
        if not self.activity:
            self.worker.stop()

    def close(self) -> None:
        self.removeObservers()
        self._soon.stop()
        self.listeners.clear()
        if self._case_changed in self.cases.on_change:
            self.cases.on_change.remove(self._case_changed)
        self.interrupt("because the module was closed")
        self.worker.stop()

    def _ended(self, job: Job, activity: Activity, place: qt.QWidget, reply: Done | Failed) -> None:
        if job is not self._job:
            return
        self._job = self.activity = None
        self._is_taking_result = True
        with self.reporting(place):
            try:
                if isinstance(reply, Failed):
                    self.status.say(reply.message, is_problem=True, details=reply.details)
                else:
                    self.status.say(self._notice)
                    activity.then(reply.result)
            finally:
                self._is_taking_result = False
                activity.clean_up()

    def _case_changed(self, _: Case) -> None:
        self.notify()

    def _scene_closes(self, *_: Any) -> None:
        self.case, self._notice = None, ""
        if not self.activity:
            self.status.say("")
        self.restart_worker("because the scene was closed")
        self.notify()

    def _node_removed(self, *_: Any) -> None:
        if self.case and not self.case.is_in_scene:
            case, self.case = self.case, None
            if not self.interrupt("because its scan or its contours were deleted") and not self.is_busy:
                is_kept = self.cases.scene.IsNodePresent(case.segmentation) and case.record.series
                self.status.say(_SCAN_DELETED if is_kept and case.segment_ids else "")
            self.notify()
