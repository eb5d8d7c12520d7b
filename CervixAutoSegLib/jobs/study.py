"""From a study folder to Ma's tables, as CSV files and one HTML page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from CervixAutoSegLib.evaluation.scores import METRICS
from CervixAutoSegLib.evaluation.spreadsheet import write_csv
from CervixAutoSegLib.evaluation.table import Table
from CervixAutoSegLib.output import new_folder
from CervixAutoSegLib.study.records import Record, read_records
from CervixAutoSegLib.study.tables import (
    MAS_METRICS,
    MODES,
    by_seniority,
    grouped,
    known,
    model_runs,
    tables_of,
    value_of,
    with_one_spelling,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = "study.html"


@dataclass(frozen=True, eq=False)
class Study:
    records: Sequence[Record]
    tables: Mapping[str, Table]
    notes: Sequence[str]

    @property
    def summary(self) -> str:
        cases, readers = ({each.reading[part] for each in self.records} for part in (0, 1))
        blinded = sum(each.blinded for each in self.records)
        records = f"Records: {len(self.records)}, {blinded} of them blinded."
        return f"{records} Cases: {len(cases)}. Readers: {len(readers)}."


def study(folder: Path | str, output: Path | str | None = None) -> Study:
    """Read the records in `folder`, and fill the new or empty folder `output` if one is given."""
    records, notes = read_records(Path(folder))
    records = with_one_spelling(records)
    result = Study(records, tables_of(records), notes)
    if output is not None:
        with new_folder(Path(output)) as draft:
            _write(draft, result)
    return result


def _write(folder: Path, result: Study) -> None:
    from CervixAutoSegLib.evaluation.pages import write_page  # Slicer's own process lacks matplotlib.

    for name, table in result.tables.items():
        write_csv(folder / f"{name}.csv", table.headings, table.rows)
    rows = [_flat(record) for record in result.records]
    write_csv(folder / "records.csv", list(rows[0]), (list(row.values()) for row in rows))
    write_page(folder / PAGE, PAGE, study=result, figures=_figures(result.records))


def _flat(record: Record) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in asdict(record).items():
        is_metrics = isinstance(value, Mapping)
        row |= {f"{name}_{each}": value.get(each) for each, _, _ in METRICS} if is_metrics else {name: value}
    return row


def _figures(records: Sequence[Record]) -> dict[str, "Figure"]:
    from CervixAutoSegLib.evaluation.plots import box_plots, time_lines

    figures = {}
    for structure, own in grouped(records, lambda each: each.structure):
        panels = {}
        for metric, heading in [*MAS_METRICS.items()][:3] + [("minutes", "Active minutes")]:
            boxes = {"model": known(each.automatic_against_reference.get(metric) for each in model_runs(own))}
            for _, seniority, same in by_seniority(own):
                for assisted, read in grouped(same, lambda each: each.assisted):
                    boxes[f"{seniority}\n{MODES[assisted]}"] = known(value_of(each, metric) for each in read)
            if any(boxes.values()):
                panels[heading] = boxes
        figures[structure] = box_plots(panels)
    if assisted := grouped((each for each in records if each.assisted), lambda each: each.structure):
        lines = {
            name: [(r.moment.replace(tzinfo=None), r.active_seconds / 60) for r in own]
            for name, own in assisted
        }
        figures["Editing over time"] = time_lines(lines, "Active minutes")
    return figures
