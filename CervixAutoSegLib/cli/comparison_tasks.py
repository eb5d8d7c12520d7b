"""What the Comparison tab asks of the worker. References travel packed, as the scene keeps them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from CervixAutoSegLib.cli.tasks import series_among
from CervixAutoSegLib.dicom.rtstruct import read_rtstruct
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.metrics import Agreement, measure
from CervixAutoSegLib.evaluation.table import Cell, Table
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.packing import pack, unpack
from CervixAutoSegLib.study.records import Record, metrics_of, save_records


@dataclass(frozen=True, eq=False)
class Versions:
    """One structure as it is now, as the program drew it, and as the reference has it."""

    edited: Mask
    automatic: str | None
    reference: str | None


@dataclass(frozen=True)
class Agreements:
    """None where a version is lacking."""

    edited: Agreement | None  # with the reference
    automatic: Agreement | None
    drift: Agreement | None  # of the edited contour from the automatic one


def read_reference(
    path: Path, grid: Grid, files: Sequence[Path], series_uid: str | None
) -> tuple[dict[str, str], Sequence[str]]:
    """The structures by name, and notes. With a series, another patient's set is refused."""
    found = read_rtstruct(path, series_among(files, series_uid) if series_uid else grid)
    if not found.structures:
        raise InputError(" ".join([f"{path.name} has no structure on this scan.", *found.notes[:1]]))
    if not found.structures[0].mask.grid.matches(grid):
        raise InputError("The series' files have changed since it was opened; choose it again.")
    return {each.name: pack(each.mask) for each in found.structures}, found.notes


def agreements(versions: Versions) -> Agreements:
    edited = versions.edited
    automatic, reference = (
        text and unpack(text, edited.grid) for text in (versions.automatic, versions.reference)
    )
    pairs = (reference, edited), (reference, automatic), (automatic, edited)
    return Agreements(*(measure(first, second) if first and second else None for first, second in pairs))


def between_readers(packed: Mapping[str, str], grid: Grid) -> Table:
    """DSC above the diagonal and MSD below it. Both are symmetric."""
    masks = [unpack(text, grid) for text in packed.values()]
    cells: list[list[Cell]] = [[""] * len(masks) for _ in masks]
    for first, second in combinations(range(len(masks)), 2):
        found = measure(masks[first], masks[second])
        cells[first][second], cells[second][first] = found.dsc, found.msd_mm
    rows = [
        (f"{number} {name}", *row) for number, (name, row) in enumerate(zip(packed, cells, strict=True), 1)
    ]
    return Table("Between readers", ["", *map(str, range(1, len(rows) + 1))], rows)


def finish_reading(folder: Path, readings: Sequence[tuple[Record, Versions]]) -> None:
    records = []
    for record, versions in readings:
        found = agreements(versions)
        records.append(
            replace(
                record,
                against_reference=metrics_of(found.edited),
                against_automatic=metrics_of(found.drift),
                automatic_against_reference=metrics_of(found.automatic),
            )
        )
    save_records(folder, records)
