"""Desktop Slicer on a screen and in a profile of its own, worked with a real mouse and keyboard."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

REPOSITORY = Path(__file__).parents[2]
PATIENCE_S = 120
# What Slicer says without this extension too; the third on closing a scene with two segmentations.
NOT_OURS = re.compile(
    'XDG_RUNTIME_DIR|When loading module +"(?!CervixAutoSeg)|updateAllSegmentsFromMRML'
    "|QSocketNotifier: Invalid socket .* 'Write'"  # QProcess, when a worker is killed while being sent a scan
)


class Desktop:
    """`desktop.name(...)` calls that function of the robot, where this class has no such method."""

    def __init__(self, connection, environment, home):
        self._connection, self._environment, self.home = connection, environment, home
        self.has_crashed = False

    def __getattr__(self, name):
        def call(*arguments):
            self._connection.send((name, arguments))
            assert self._connection.poll(PATIENCE_S), f"Slicer does not answer {name}"
            succeeded, result = self._connection.recv()
            assert succeeded, result
            return result

        return call

    def xdotool(self, *arguments):
        subprocess.run(["xdotool", *map(str, arguments)], env=self._environment, check=True)
        time.sleep(0.1)
        self.status()  # By its answer, Slicer has had the events.

    def click_at(self, place):
        self.xdotool("mousemove", *place, "sleep", 0.05, "click", 1)

    def click(self, name):
        def reach():  # The panel may still be scrolling or growing.
            self.xdotool("mousemove", *(place := self.place_of(name)))
            return self.is_under_mouse(name) and self.place_of(name) == place

        self.wait_until(reach)
        self.xdotool("click", 1)

    def choose(self, name, text):
        self.wait_until(lambda: any(text in item for item in self.items(name)))
        (row,) = (row for row, item in enumerate(self.items(name)) if text in item)
        self.click(name)
        time.sleep(0.15)  # A list ignores the mouse for the length of a double click.
        self.click_at(self.place_of_item(name, row))

    def search_patient(self, text):
        self.click("patientCombo")
        self.xdotool("key", "ctrl+a", "type", text)
        self.xdotool("key", "Down", "Return")

    def open_series(self, patient, description):
        self.search_patient(patient)
        self.finish()
        if description not in self.read(
            "seriesCombo", "currentText"
        ):  # A patient's only series opens by itself.
            self.choose("seriesCombo", description)
            self.finish()
        assert description in self.read("seriesCombo", "currentText"), self.status()

    def add_model(self, folder):
        self.choose_file("addModelButton", folder, "Choose")

    def contour(self):
        self.click("contourButton")
        return self.finish()

    def paint_at(self, segment, index, effect="Paint", module="CervixAutoSeg"):
        """A stroke of 20 columns from a (slice, row, column) of the scan's volume."""
        self.take_up_brush(segment, effect, module)
        time.sleep(0.5)  # The tool's options can widen the panel, which moves the views.
        self.stroke(*self.to_lps([index, np.add(index, (0, 0, 20))]))

    def click_in_tumour(self, index):
        self.click("seedButton")
        self.click_at(self.place_in_view(self.to_lps(index).tolist()))
        self.wait_until(lambda: not self.read("seedButton", "checked"))

    def stroke(self, start_lps, end_lps):
        points = [self.place_in_view(point) for point in np.linspace(start_lps, end_lps, 5).tolist()]
        moves = [word for point in points for word in ("mousemove", *point, "sleep", 0.05)]
        self.xdotool(*moves[:5], "mousedown", 1, *moves[5:], "mouseup", 1)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, f"Still waiting; the panel says: {self.status()}"
            time.sleep(0.1)

    def finish(self):
        """Wait for the panel's job or its question, and return what it says."""
        self.wait_until(lambda: self.dialog_text() or not self.is_busy())
        return self.dialog_text() or self.status()

    def masks(self):
        """Each segment as an array on the scan's volume."""
        shape, masks = self.geometry()[0], {}
        for name, voxels in self.segments().items():
            masks[name] = np.zeros(shape, dtype=bool)
            masks[name].flat[np.frombuffer(voxels, "<i4")] = True
        return masks

    def to_lps(self, indices):
        """For (slice, row, column) indices of the scan's volume."""
        matrix = np.array(self.geometry()[1])
        return (np.asarray(indices)[..., ::-1] @ matrix[:3, :3].T + matrix[:3, 3]) * [-1, -1, 1]

    def export(self):
        """Export whatever the checks find, and return the new file."""
        folder = self.home / "exports"
        before = set(folder.glob("*"))
        self.write("exportFolder", "currentPath", str(folder))
        self.click("exportButton")
        self.confirm_review("Export")
        assert self.finish().startswith("Exported"), self.status()
        (path,) = set(folder.glob("*")) - before
        return path

    def confirm_review(self, verb):
        assert self.finish() == "Review the structures"
        assert not self.read(verb, "enabled")
        self.click("reviewedCheck")
        self.click(verb)

    def show_tab(self, title):
        self.click_at(self.place_of_tab(title))

    def type_into(self, name, text):
        self.click(name)
        self.xdotool("key", "ctrl+a", "type", text)

    def choose_file(self, button, path, accept):
        self.click(button)
        self.wait_until(self.dialog_text)
        self.name_file(str(path))
        self.click(accept)
        self.wait_until(lambda: not self.dialog_text())

    def measured(self, table):
        self.wait_until(lambda: not self.is_measuring() and "…" not in str(self.cells(table)))
        return self.cells(table)

    def crash(self):
        os.kill(self.process_id(), signal.SIGKILL)
        self.has_crashed = True

    def assert_clean_log(self):
        assert [line for line in self.complaints() if not NOT_OURS.search(line)] == []


def middle_of(mask):
    """The index of one of its voxels, halfway through them."""
    indices = np.argwhere(mask)
    return indices[np.linalg.norm(indices - indices.mean(axis=0), axis=1).argmin()]


def is_running(process_id):
    """One that has ended but was not waited for has no working directory."""
    return Path(f"/proc/{process_id}/cwd").exists()


def _end_with_children(process):
    """Slicer is a launcher's child, and a test may have frozen its worker."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        os.killpg(process.pid, signal.SIGCONT)


@contextmanager
def launch(program, home, variables, screen="1600x1000", modules=REPOSITORY / "CervixAutoSeg"):
    with ExitStack() as stack:

        def start(*line, **options):
            process = subprocess.Popen(line, stdout=log, stderr=log, start_new_session=True, **options)
            stack.callback(_end_with_children, stack.enter_context(process))
            return process

        home.mkdir(exist_ok=True)
        log = stack.enter_context((home / "output.txt").open("w"))
        number, tell = os.pipe()
        start("Xvfb", "-displayfd", str(tell), "-screen", "0", f"{screen}x24", pass_fds=[tell])
        os.close(tell)
        with os.fdopen(number) as display:
            environment = {
                name: value
                for name, value in os.environ.items()
                if not name.startswith(("XDG_", "CERVIXAUTOSEG_"))
            }
            environment |= {
                "DISPLAY": f":{display.readline().strip()}",
                "HOME": str(home),
                "PATH": f"{home}{os.pathsep}{os.environ['PATH']}",
                "TMPDIR": str(home / "tmp"),
                **variables,
            }
        (home / "xdg-open").write_text('#!/bin/sh\necho "$1" >> "$HOME/opened.txt"\n')  # in a browser's place
        (home / "xdg-open").chmod(0o755)
        (home / "tmp").mkdir(exist_ok=True)
        start("openbox", env=environment)

        address = str(
            Path(stack.enter_context(TemporaryDirectory()), "robot")
        )  # A socket's path must be short.
        server = stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        server.settimeout(PATIENCE_S)
        options = [
            "--no-splash",
            "--ignore-slicerrc",
            "--additional-module-path",
            modules,
        ]
        script = ["--python-script", Path(__file__).with_name("robot") / "serve.py", address]
        slicer = start(program, *options, *script, env=environment)
        peer = server.accept()[0]
        peer.setblocking(True)
        desktop = Desktop(stack.enter_context(Connection(peer.detach())), environment, home)
        yield desktop
        if not desktop.has_crashed:
            desktop.leave()
            assert slicer.wait(PATIENCE_S) == 0
        assert "Traceback" not in (home / "output.txt").read_text(errors="replace")
