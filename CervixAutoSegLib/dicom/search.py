"""Reading the header of every DICOM file in a folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from CervixAutoSegLib.dicom.elements import damaged, is_dicom
from CervixAutoSegLib.dicom.headers import Header, read_header
from CervixAutoSegLib.errors import InputError

_DICOM_SUFFIXES = (".dcm", ".ima")


def search(source: Path | Iterable[Path]) -> list[Header]:
    return list(each_header(source))


def each_header(source: Path | Iterable[Path | str]) -> Iterator[Header]:
    """Files are known by their content. Others are passed over, unless their names say they were DICOM."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        source = files_under(path) if path.is_dir() else [path]
    return (header for path in source if (header := _header(Path(path))))


def files_under(folder: Path, visited: set[Path] | None = None) -> Iterator[Path]:
    """Hidden entries are unfinished output or the operating system's own. Links are followed once.

    The resolved folders in `visited` are passed over.
    """
    visited = set() if visited is None else visited
    if (real := folder.resolve()) in visited or not os.access(folder, os.R_OK):
        return
    visited.add(real)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from files_under(folder / entry.name, visited)
        elif entry.is_file():
            yield folder / entry.name


def _header(path: Path) -> Header | None:
    try:
        if is_dicom(path):
            return read_header(path)
    except OSError as error:
        return Header(path, problem=f"{path} cannot be opened ({error.strerror}).", was_dicom=False)
    if path.suffix.lower() in _DICOM_SUFFIXES:
        return Header(path, problem=str(damaged(path, "it is not DICOM")), was_dicom=False)
    return None
