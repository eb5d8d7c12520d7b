"""Phantoms laid out like a planning system's export, with names that drift over the years."""

from dataclasses import replace
from pathlib import Path

from CervixAutoSegLib.contouring.result import Progress, no_progress
from CervixAutoSegLib.imaging.nomenclature import GTV, NODAL_CTV, PARAMETRIUM
from CervixAutoSegLib.output import new_folder
from CervixAutoSegLib.synthesis.phantom.making import make_phantom
from CervixAutoSegLib.synthesis.phantom.writing import write_phantom

_NAMES_BY_YEAR = {
    2019: {NODAL_CTV.name: "CTV LN", PARAMETRIUM.name: "Parametria", GTV.name: "GTV"},
    2021: {},
    2023: {NODAL_CTV.name: "dCTV1", PARAMETRIUM.name: "dCTV 2", GTV.name: "GTV-T"},
}


def write_archive(
    folder: Path, patients: int, *, post_operative: bool = False, progress: Progress = no_progress
) -> None:
    years = list(_NAMES_BY_YEAR)
    with new_folder(folder) as draft:
        for number in range(patients):
            progress("Generating patients", number / patients)
            year = years[number % len(years)]
            names = _NAMES_BY_YEAR[year]
            if post_operative and names:
                names = names | {NODAL_CTV.name: names[NODAL_CTV.name].replace("dCTV", "pCTV")}
            phantom = make_phantom(number + 1, post_operative=post_operative)
            ct, dwi = (
                [replace(each, name=names.get(each.name, each.name)) for each in structures]
                for structures in (phantom.ct_structures, phantom.dwi_structures)
            )
            renamed = replace(phantom, ct_structures=ct, dwi_structures=dwi)
            write_phantom(draft / str(year) / f"patient-{number + 1:03}", renamed, with_geometry_check=False)
