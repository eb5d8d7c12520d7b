"""The panel's end of the worker process."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import qt

from CervixAutoSegLib.cli.protocol import PIECE_BYTES, Done, Failed, ReplyReader, Request, Stage, encode
from CervixAutoSegPanel import ROOT, interpreter

_KEPT_OUTPUT_BYTES = 4000  # enough for a traceback


@dataclass(eq=False)
class Job:
    request: Request
    on_stage: Callable[[Stage], None] = lambda stage: None
    on_end: Callable[[Done | Failed], None] = lambda reply: None
    was_dropped: bool = False  # the worker was stopped before it could reply


class Worker:
    """Runs jobs in order. The process starts with the first job and then stays, with its models loaded."""

    def __init__(self) -> None:
        self._process: qt.QProcess = None
        self._jobs: deque[Job] = deque()  # the first one is running
        self._unsent: Iterator[bytes] = iter(())  # of its request

    def submit(self, job: Job) -> None:
        self._jobs.append(job)
        if len(self._jobs) == 1:
            self._send_next()

    def cancel(self, job: Job) -> None:
        """A job that has started ends with the process. It gets no reply."""
        if job not in self._jobs:
            return
        is_running = job is self._jobs[0]
        self._jobs.remove(job)
        if is_running:
            self._end_process()
            self._send_next()

    def stop(self) -> None:
        for job in self._jobs:
            job.was_dropped = True
        self._jobs.clear()
        self._end_process()

    def _send_next(self) -> None:
        if not self._jobs:
            return
        if self._process is None and not self._start():
            self._fail_all(Failed(f"The worker's Python, {interpreter.program()}, could not be started."))
            return
        self._unsent = encode(self._jobs[0].request)
        self._send_more()

    def _send_more(self, *_: object) -> None:
        while self._process.bytesToWrite() < PIECE_BYTES and (piece := next(self._unsent, None)):
            self._process.write(qt.QByteArray(piece))

    def _start(self) -> bool:
        self._replies, self._output = ReplyReader(), b""
        self._process = process = qt.QProcess()
        process.setProcessEnvironment(interpreter.environment())
        process.setWorkingDirectory(str(ROOT))  # Any Python then runs the panel's own copy of the library.
        for signal, slot in self._connections():
            process.connect(signal, slot)
        process.start(interpreter.program(), ["-m", "CervixAutoSegLib.cli.worker"])
        return process.waitForStarted()

    def _connections(self) -> list[tuple[str, Callable[..., None]]]:
        return [
            ("readyReadStandardOutput()", self._read_replies),
            ("bytesWritten(qint64)", self._send_more),
            ("readyReadStandardError()", self._read_output),
            ("finished(int,QProcess::ExitStatus)", self._died),
        ]

    def _read_replies(self) -> None:
        for reply in self._replies.feed(self._process.readAllStandardOutput().data()):
            if isinstance(reply, Stage):
                self._jobs[0].on_stage(reply)
            else:
                _deliver(self._jobs.popleft(), reply)
                self._send_next()

    def _read_output(self) -> None:
        self._output = (self._output + self._process.readAllStandardError().data())[-_KEPT_OUTPUT_BYTES:]

    def _died(self, *_: object) -> None:
        message = "The worker process ended unexpectedly. Your edits are safe; try again."
        self._fail_all(Failed(message, self._output.decode(errors="replace")))

    def _fail_all(self, failure: Failed) -> None:
        for job in self._jobs:
            _deliver(job, failure)
        self._jobs.clear()
        self.stop()

    def _end_process(self) -> None:
        """Killing reaches only the launcher of Slicer's Python; the worker ends because its input closes."""
        if process := self._process:
            self._process, self._unsent = None, iter(())
            for signal, slot in self._connections():
                process.disconnect(signal, slot)
            process.kill()  # Its close() would first wait until all of a scan has been read.
            process.waitForFinished()
            qt.QTimer.singleShot(0, process.deleteLater)  # This may be one of its own signals.


def _deliver(job: Job, reply: Done | Failed) -> None:
    """From the event loop, so that the receiver may open a dialog or stop the worker."""
    qt.QTimer.singleShot(0, lambda: job.on_end(reply))
