import os
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from CervixAutoSegLib.synthesis.phantom import make_phantom, write_phantom

REPOSITORY = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data(tmp_path_factory):
    """A function from an archive's name, such as "dwi", to its folder. Skips where the data is absent."""
    source = Path(os.environ.get("CERVIXAUTOSEG_TEST_DATA", REPOSITORY.parent / "shared" / "data"))

    @cache
    def folder(name):
        if (source / name).is_dir():
            return source / name
        if not (archive := source / f"{name}.tar.xz").exists():
            pytest.skip(f"the public data set {name} is not in CERVIXAUTOSEG_TEST_DATA")
        unpacked = tmp_path_factory.mktemp("data")
        with tarfile.open(archive) as tar:
            tar.extractall(unpacked, filter="data")
        return unpacked / name

    return folder


@pytest.fixture(scope="session")
def command():
    """A function that runs `cervixautoseg` with its arguments in a process of its own."""

    def run(*arguments):
        line = [sys.executable, "-m", "CervixAutoSegLib", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, cwd=REPOSITORY, check=False)

    return run


@pytest.fixture(scope="session")
def phantom():
    """The demo's patient."""
    return make_phantom()


@pytest.fixture(scope="session")
def phantom_folder(phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("phantom")
    write_phantom(folder, phantom)
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In parallel runs a file's tests share a process, and so their fixtures.

    The long desktop files go first, or one of them would be left to run alone at the end.
    """
    items.sort(key=lambda item: item.path.parent.name != "desktop")
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.stem))
