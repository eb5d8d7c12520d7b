"""Previewing and running a training. It has a worker of its own, so contouring and closing scenes go on."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from CervixAutoSegLib.cli import training_tasks
from CervixAutoSegLib.cli.protocol import Done, Failed, Request
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.training.clinic.settings import CHECKPOINTS, default_cache
from CervixAutoSegPanel.models_tab.listing import Listing
from CervixAutoSegPanel.models_tab.training_form import TrainingForm
from CervixAutoSegPanel.part import Part
from CervixAutoSegPanel.session import Session
from CervixAutoSegPanel.status import Status
from CervixAutoSegPanel.worker import Job, Worker


class Training(Part):
    def __init__(self, session: Session, ui: Any, form: TrainingForm, listing: Listing) -> None:
        super().__init__(session, ui, ui.addCaseStatus)
        self._form, self._listing = form, listing
        self.worker, self.status = Worker(), Status()
        self.status.place, self.status.widget.objectName = ui.trainingStatus, "trainingMessage"
        self.job: Job | None = None
        self.status.ui.cancelButton.objectName = "stopTrainingButton"
        self.on(self.status.ui.cancelButton, "clicked()", self._cancel)
        self.on(ui.previewButton, "clicked()", lambda: self._start(training_tasks.preview, self._previewed))
        self.on(ui.trainButton, "clicked()", lambda: self._start(training_tasks.train_model, self._trained))

    def refresh(self) -> None:
        ui = self.ui
        ui.trainingForm.enabled, ui.previewText.visible = not self.job, bool(ui.previewText.plainText)
        ui.trainButton.text = "Resume" if self._can_resume() else "Train"

    def close(self) -> None:
        super().close()
        self.worker.stop()

    def _can_resume(self) -> bool:
        with suppress(InputError, OSError):
            return any(default_cache(self._form.output.path).glob(CHECKPOINTS))
        return False

    def _start(self, task: Callable[..., Any], then: Callable[[Any], None]) -> None:
        try:
            options = self._form.options()
            self.session.require_packages()
        except InputError as error:
            self.status.say(str(error), is_problem=True)
            return

        def ended(reply: Done | Failed) -> None:
            if job is self.job:
                self.job = None
                self.worker.stop()  # Its memory, on the GPU too, is free again.
                if isinstance(reply, Failed):
                    self.status.say(reply.message, is_problem=True, details=reply.details)
                else:
                    then(reply.result)

        self.job = job = Job(
            Request(task, (options,)), self.status.advance, lambda reply: self.act(ended, reply)
        )
        self.status.begin("Starting", can_cancel=True)
        self.worker.submit(job)

    def _cancel(self) -> None:
        self.job = None
        self.worker.stop()
        self.status.say(
            "Stopped."
            + " Resume goes on from its last minute, if nothing above is changed." * self._can_resume()
        )

    def _previewed(self, result: tuple[list[str], str]) -> None:
        lines, problem = result
        self.ui.previewText.plainText = "\n".join(lines)
        self.status.say(problem, is_problem=bool(problem))

    def _trained(self, lines: list[str]) -> None:
        self.ui.previewText.plainText = "\n".join(lines)
        model = self.session.models.add(self._form.output.path)
        self._listing.select(model)
        self.status.say(
            f"{model.card.name} is ready, and is offered in the Contour tab. {model.card.standing}"
        )
