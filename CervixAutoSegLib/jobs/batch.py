"""Contour every scan in a folder of many patients, one at a time. Run again, it does only what is left."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any

from CervixAutoSegLib import __version__
from CervixAutoSegLib.contouring.autocontour import contour_scan, warm_up
from CervixAutoSegLib.contouring.result import Progress, no_progress
from CervixAutoSegLib.errors import InputError, explained
from CervixAutoSegLib.evaluation.spreadsheet import write_csv
from CervixAutoSegLib.jobs.batch_scans import Pending, Unfit, scans_in
from CervixAutoSegLib.jobs.contour import Contoured, model_for, needs_of, read_draw_write, with_threshold
from CervixAutoSegLib.jobs.images import Image
from CervixAutoSegLib.models.catalogue import Model, list_models, open_model
from CervixAutoSegLib.output import (
    RESULT_FILE,
    DiskFullError,
    json_text,
    new_file,
    remove_drafts,
    require_free,
    write_json,
)

SUMMARY_FILE = "summary.csv"
FAILED = "failed"
_SETTINGS_FILE = "settings.json"


@dataclass(frozen=True)
class Outcome:
    """What became of one scan, or of a patient without one that fits."""

    patient: str
    scan: str
    status: str  # as in its result.json, or "failed" or "skipped"
    message: str
    folder: str = ""  # within the output folder
    checks: int | None = None
    volumes_ml: dict[str, float] = field(default_factory=dict)
    found_in: Path | None = None  # of unreadable files. Folders are named after patients, so it is not stored

    @property
    def remark(self) -> str:
        """Why there are no contours, or how many checks await the physician."""
        if self.volumes_ml:
            return f"Checks to look at: {self.checks}." * bool(self.checks)
        return self.message + f" It is in {self.found_in}." * bool(self.found_in)


@dataclass(frozen=True)
class Batch:
    outcomes: Sequence[Outcome]
    resumed: int  # how many of them an earlier run had finished

    @property
    def counts(self) -> Counter[str]:
        """By status."""
        return Counter(each.status for each in self.outcomes)

    def as_json(self) -> dict[str, Any]:
        """What result.json holds."""
        cases = [{k: v for k, v in vars(each).items() if k != "found_in"} for each in self.outcomes]
        return {"version": __version__, "counts": self.counts, "cases": cases}


def contour_all(
    folder: Path | str,
    output: Path | str,
    *,
    model: Path | str | None = None,
    vote_threshold: int | None = None,
    masks: bool = False,
    on_outcome: Callable[[Outcome], None] = lambda outcome: None,
    progress: Progress = no_progress,
) -> Batch:
    """Give each scan a folder in `output`. The arguments are those of `cervixautoseg contour --all`."""
    folder, output = Path(folder), Path(output)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    chosen = with_threshold(open_model(model) if model else None, vote_threshold)
    models = [each.as_json() for each in ([chosen] if chosen else list_models())]
    settings = {"models": models, "vote_threshold": vote_threshold, "masks": masks}
    _require_own(output, settings)
    if chosen:
        warm_up(chosen)  # A fault of the model's must not pass for one of each scan's.
    outcomes, resumed = list[Outcome](), 0
    for scan in scans_in(folder, output, *needs_of(chosen), progress):
        if not outcomes:  # Only now, so that a mistaken folder leaves nothing behind.
            write_json(output / _SETTINGS_FILE, settings)
            remove_drafts(output)
        if isinstance(scan, Unfit):
            status = FAILED if scan.damaged_in else "skipped"
            outcomes.append(Outcome(scan.patient, scan.title, status, scan.reason, found_in=scan.damaged_in))
        else:
            resumed += (output / scan.name).exists()
            outcomes.append(_outcome(scan, chosen, output, masks=masks))
        on_outcome(outcomes[-1])
    _write_summary(output, batch := Batch(outcomes, resumed))
    return batch


def is_begun(output: Path) -> bool:
    return (output / _SETTINGS_FILE).is_file()


def _require_own(output: Path, settings: dict[str, Any]) -> None:
    """One folder must not mix the contours of different models."""
    if not is_begun(output):
        require_free(output)
    elif (output / _SETTINGS_FILE).read_text(encoding="utf-8", errors="replace") != json_text(settings):
        raise InputError(f"{output} was begun with another model or other options; choose another name.")


def _outcome(scan: Pending, model: Model | None, output: Path, *, masks: bool) -> Outcome:
    def draw(image: Image) -> Contoured:
        used = model or model_for(image)
        return Contoured(image, used, contour_scan(image.scan, used))

    try:
        if not (file := output / scan.name / RESULT_FILE).is_file():
            read_draw_write(scan.read, draw, file.parent, masks=masks)
        result = json.loads(file.read_bytes())
    except DiskFullError:
        raise
    except Exception as error:
        return Outcome(scan.patient, scan.title, FAILED, scan.discreet(explained(error)))
    volumes_ml = {each["name"]: each["volume_ml"] for each in result["structures"]}
    status, message, checks = result["status"], result["summary"], len(result["checks"])
    return Outcome(scan.patient, scan.title, status, message, scan.name, checks, volumes_ml)


def _write_summary(output: Path, batch: Batch) -> None:
    names = list(dict.fromkeys(name for each in batch.outcomes for name in each.volumes_ml))
    fields = "patient", "scan", "status", "folder", "checks"
    headings = [*fields, *(f"{name}, mL" for name in names), "message"]
    rows = (
        [*attrgetter(*fields)(row), *map(row.volumes_ml.get, names), row.message] for row in batch.outcomes
    )
    with new_file(output / SUMMARY_FILE, overwrite=True) as draft:
        write_csv(draft, headings, rows)
    write_json(output / RESULT_FILE, batch.as_json())
