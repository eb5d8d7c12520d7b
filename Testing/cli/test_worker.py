"""The worker, driven over its pipes as the panel drives it."""

import os
import pickletools
import subprocess
import sys
import time
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from CervixAutoSegLib.cli import tasks
from CervixAutoSegLib.cli.protocol import GREETING, Done, Failed, ReplyReader, Request, Stage, encode
from CervixAutoSegLib.dicom.image_writing import write_series
from CervixAutoSegLib.dicom.series import find_series
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.nomenclature import BLADDER
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.catalogue import open_model

REPOSITORY = Path(__file__).parents[2]


class Worker:
    def __init__(self):
        line = [sys.executable, "-m", "CervixAutoSegLib.cli.worker"]
        self.process = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=REPOSITORY)
        self._reader = ReplyReader()

    def send(self, task, *arguments):
        self.process.stdin.writelines(encode(Request(task, arguments)))
        self.process.stdin.flush()

    def ask(self, task, *arguments):
        """Every reply, the last of them Done or Failed."""
        self.send(task, *arguments)
        replies = []
        while not replies or isinstance(replies[-1], Stage):
            piece = self.process.stdout.read1()
            assert piece, "the worker has ended"
            replies += self._reader.feed(piece)
        return replies


@pytest.fixture(scope="module")
def worker():
    worker = Worker()
    with worker.process:
        yield worker


@pytest.fixture
def ct():
    grid = Grid.upright((6, 20, 24), (3, 1, 1))
    return Volume(np.random.default_rng(0).integers(-1000, 1000, grid.shape, dtype=np.int16), grid)


def test_a_series_is_listed_read_and_exported(worker, ct, tmp_path):
    files = write_series(tmp_path / "CT", ct)
    (series,) = worker.ask(tasks.list_series, files, ["CT", "DWI"])[0].result
    scan = worker.ask(tasks.read, series, None, None)[0].result
    assert np.array_equal(scan.volume.array, ct.array)

    structures = [BLADDER.structure(Mask.from_array(ct.array > 900, scan.volume.grid), "")]
    (done,) = worker.ask(tasks.export, tmp_path / "RS.dcm", structures, files, series.uid)
    assert done.result.instance_uid.encode() in (tmp_path / "RS.dcm").read_bytes()
    (failed,) = worker.ask(tasks.export, tmp_path / "other.dcm", structures, files, "1.2.3")
    assert "files are gone" in failed.message
    assert not (tmp_path / "other.dcm").exists()


def test_only_series_that_a_model_can_take_are_listed(public_data):
    files = [file for file in (public_data("dwi") / "ProstateX-0000").rglob("*") if file.is_file()]
    assert len(find_series(files)) > 2
    assert [series.kind for series in tasks.list_series(files, ["DWI"])] == ["dwi", "computed-dwi"]


def test_a_run_names_its_stages_and_a_refusal_is_one_sentence(worker, ct, tmp_path):
    (series,) = find_series(write_series(tmp_path / "CT", ct))
    *stages, failed = worker.ask(
        tasks.contour, tasks.read(series, None, None), open_model("starter-ct"), None
    )
    assert stages
    assert all(0 <= stage.share_done <= 1 for stage in stages)
    assert "pelvis" in failed.message
    assert not failed.details


def test_a_missing_package_is_named(worker):
    (failed,) = worker.ask(import_module, "a_missing_package")
    assert failed.message == "The worker's Python lacks the package a_missing_package."


def test_a_fault_brings_its_traceback_and_the_worker_lives_on(worker):
    (failed,) = worker.ask(import_module, None)
    assert isinstance(failed, Failed)
    assert "Traceback" in failed.details
    assert worker.ask(abs, -1) == [Done(1)]


def test_what_a_library_prints_does_not_reach_the_panel(worker):
    assert worker.ask(os.write, 1, b"noise") == [Done(5)]


def test_closing_its_input_ends_the_worker_in_the_middle_of_a_task():
    worker = Worker()
    with worker.process as process:
        assert worker.ask(abs, -1) == [Done(1)]
        worker.send(time.sleep, 3600)
        process.stdin.close()
        assert process.wait(timeout=60) == 0


@given(st.lists(st.integers(0, 400), max_size=8))
def test_replies_survive_any_cut_and_a_launchers_chatter(cuts):
    replies = [Stage("Drawing", 0.5), Done(GREETING * 3), Failed("No.")]
    stream = (
        b"a launcher's words\n" + GREETING + b"".join(piece for each in replies for piece in encode(each))
    )
    reader, edges = ReplyReader(), [0, *sorted(cuts), None]
    assert [each for a, b in pairwise(edges) for each in reader.feed(stream[a:b])] == replies


def test_arrays_of_any_size_and_layout_come_back_equal_and_writable(worker):
    large = np.arange(1_500_000, dtype=np.int16).reshape(150, 100, 100)
    arrays = [np.zeros((0, 0), bool), large, large.T, large[::2, 3], np.zeros(0)]
    for sent, received in zip(arrays, worker.ask(list, arrays)[0].result, strict=True):
        assert np.array_equal(sent, received)
        assert received.flags.writeable


def test_paths_cross_between_python_versions():
    head, pickled = encode(Done(Path("a", "b")))
    assert not any("pathlib" in str(argument) for _, argument, _ in pickletools.genops(pickled))
    assert ReplyReader().feed(GREETING + head + pickled) == [Done(Path("a", "b"))]
