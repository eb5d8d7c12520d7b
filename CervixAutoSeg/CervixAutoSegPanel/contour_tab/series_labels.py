"""How a series and its images are named in the panel."""

from dataclasses import dataclass

from CervixAutoSegLib.dicom.series import Series
from CervixAutoSegLib.models.catalogue import fitting_models, list_models, preselected
from CervixAutoSegPanel.database import as_day


@dataclass(frozen=True)
class ImageChoice:
    """As `read_scan` takes them."""

    b_value: float | None = None
    volume: int | None = None


def series_label(series: Series) -> str:
    parts = [
        as_day(series.date),
        series.modality,
        series.description,
        "b = " + ", ".join(f"{b:g}" for b in series.b_values) if series.b_values else "",
        "computed" if series.kind == "computed-dwi" else "",
        "cannot be read" if series.problem else f"{series.grid.shape[0]} slices",
    ]
    return " · ".join(filter(None, parts))


def volume_name(series: Series) -> str:
    return f"{series.patient_id} {series.description or series.modality}"


def image_choices(series: Series) -> dict[str, ImageChoice]:
    """By label, the default first: the model's own b-value or, with none recorded, the darkest volume."""
    if series.modality != "DWI" or series.problem:
        return {series.modality: ImageChoice()}
    if not series.b_values:
        count = len(series.stack.slices[0])
        return {
            f"Volume {n} of {count}, by falling signal": ImageChoice(volume=n) for n in range(count, 0, -1)
        }
    b_values = sorted({b for each in (series, *series.companions) for b in each.b_values}, reverse=True)
    model = preselected(fitting_models(series.modality, list_models()))
    if model and model.card.b_value and len(b_values) > 1:
        b_values.insert(0, model.card.b_value)
    return {f"b = {b:g} s/mm²": ImageChoice(b_value=b) for b in b_values}
