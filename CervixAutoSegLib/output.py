"""Files and folders that appear whole or not at all, and replace nothing unasked."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from errno import ENOSPC
from io import BytesIO
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

from CervixAutoSegLib.errors import InputError

RESULT_FILE = "result.json"
_DRAFT = ".draft-"


class DiskFullError(OSError):
    """It is no fault of the scan's, so a job over many scans stops."""


@contextmanager
def new_file(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write to; it becomes `path` when the block ends without an error."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists; choose another name.")
    with _draft_of(path) as draft:
        yield draft
        _move(draft, path)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill; `path`, new or empty, gets its contents when the block ends well."""
    _require_empty(path)
    with _draft_of(path) as draft:
        draft.mkdir()
        yield draft
        if path.exists():  # It may be a mount point or somebody's working directory, so it stays.
            for entry in list(draft.iterdir()):
                entry.replace(path / entry.name)
        else:
            _move(draft, path)


def replace_file(path: Path, save: Callable[[BytesIO], object]) -> None:
    """For numpy and torch, whose own writing turns a full disk into an error that does not say so."""
    save(content := BytesIO())
    with new_file(path, overwrite=True) as draft:
        draft.write_bytes(content.getbuffer())


def write_json(path: Path, content: object) -> None:
    with new_file(path, overwrite=True) as draft:
        draft.write_text(json_text(content), encoding="utf-8")


def json_text(content: object) -> str:
    return json.dumps(content, indent=2) + "\n"


def unfinished_in(folder: Path) -> Path:
    """Where a job keeps what it resumes from. The folder still counts as empty."""
    return folder / f"{_DRAFT}unfinished"


def require_free(folder: Path) -> None:
    """Fail now as `new_folder` would later."""
    _require_empty(folder)
    with _draft_of(folder):
        pass


def remove_drafts(folder: Path) -> None:
    """Those that killed runs left behind."""
    for draft in filter(_is_draft, list(folder.iterdir())):
        rmtree(draft)


def _require_empty(path: Path) -> None:
    if path.exists() and (not path.is_dir() or not all(map(_is_draft, path.iterdir()))):
        raise InputError(f"{path} already exists and is not an empty folder; choose another name.")


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """A hidden place on the same file system, so that the final move is a rename."""
    path = path.absolute()
    nearest = next(each for each in (path, *path.parents) if each.exists() or each.is_symlink())
    if nearest != path and not nearest.is_dir():
        raise InputError(f"{path} cannot be made, because {nearest} is not a folder.")
    if not nearest.exists():
        raise InputError(f"{path} is a link to nowhere; choose another name.")
    try:
        with TemporaryDirectory(prefix=_DRAFT, dir=nearest if nearest.is_dir() else path.parent) as folder:
            yield Path(folder) / path.resolve().name
    except OSError as error:
        if error.errno == ENOSPC:
            raise DiskFullError(f"The disk is full, so {path} was not written.") from error
        raise


def _is_draft(path: Path) -> bool:
    """A killed run may leave one behind, which must not block the next."""
    return path.name.startswith(_DRAFT)


def _move(draft: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(path)
