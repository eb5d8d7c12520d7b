import json
import os
import shutil
import subprocess
import sys

import pytest

from Testing.conftest import REPOSITORY
from Testing.oversized import CAPPED, OVERSIZED


@pytest.mark.skipif(not shutil.which("prlimit"), reason="prlimit caps the memory")
@pytest.mark.parametrize("write", OVERSIZED)
def test_a_scan_beyond_a_limit_is_refused_within_a_gigabyte(tmp_path, write):
    line = [
        *CAPPED,
        sys.executable,
        "-m",
        "CervixAutoSegLib",
        "contour",
        *write(tmp_path),
        "-o",
        tmp_path / "out",
    ]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # each has its buffers
    done = subprocess.run(line, capture_output=True, text=True, cwd=REPOSITORY, env=one_thread, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert OVERSIZED[write] in done.stderr
    assert not (tmp_path / "out").exists()


_RUN_ALL = """import json, sys
from CervixAutoSegLib.cli.main import app
for line in json.loads(sys.argv[1]):
    assert not app(line, standalone_mode=False), line
    assert not {"torch", *sys.argv[2:]} & set(sys.modules), line"""


def run_all(lines, *absent):
    line = [sys.executable, "-c", _RUN_ALL, json.dumps(lines, default=str), *absent]
    done = subprocess.run(line, capture_output=True, text=True, cwd=REPOSITORY, check=False)
    assert done.returncode == 0, done.stderr


def test_help_imports_no_numerical_library():
    run_all([["--help"], ["contour", "--help"], ["train", "--help"], ["evaluate", "--help"]], "numpy")


def test_commands_that_need_no_network_never_import_torch(phantom, phantom_folder, tmp_path):
    dwi, drawn = phantom_folder / "DWI", phantom_folder / "reference-dwi.dcm"
    seed = ",".join(map(str, phantom.dwi_structures[0].mask.centre))
    run_all(
        [
            ["inspect", dwi],
            ["convert", drawn, "--image", dwi, "-o", tmp_path / "masks"],
            ["compare", drawn, tmp_path / "masks", "--image", dwi],
            ["contour", dwi, "--seed", seed, "-o", tmp_path / "grown"],
            ["phantoms", tmp_path / "archive", "--patients", "1", "--post-operative"],
        ]
    )
