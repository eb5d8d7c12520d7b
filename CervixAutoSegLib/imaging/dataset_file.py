"""dataset.json, in which the Medical Segmentation Decathlon and nnU-Net name a data set's labels."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from CervixAutoSegLib.errors import InputError

DATASET_FILE = "dataset.json"
_MODALITIES = {"CT": "CT", "DWI": "DWI", "MR": "MR", "MRI": "MR", "PET": "PT", "PT": "PT"}


@dataclass(frozen=True)
class Dataset:
    channels: tuple[str, ...] = ()
    labels: dict[str, tuple[int, ...]] = field(default_factory=dict)  # a region of nnU-Net's has several

    @property
    def modality(self) -> str | None:
        return _MODALITIES.get(self.channels[0].upper()) if self.channels else None


def read_dataset_file(path: Path) -> Dataset:
    """The Decathlon maps values to names, and nnU-Net names to values."""
    try:
        fields = json.loads(path.read_bytes())
        channels = tuple(map(str, fields.get("channel_names", fields.get("modality", {})).values()))
        labels = {}
        for key, value in fields.get("labels", {}).items():
            name, values = (value, key) if key.isdigit() and isinstance(value, str) else (key, value)
            labels[name] = tuple(map(int, values if isinstance(values, list) else [values]))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
    return Dataset(channels, {name: v for name, v in labels.items() if v != (0,) and name != "ignore"})
