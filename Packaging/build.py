"""Build the archive that Slicer's "Install from file" takes. It needs only Python."""

import argparse
import json
import re
import runpy
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

ROOT = Path(__file__).resolve().parents[1]
NAME, SLICER, CATEGORY = "CervixAutoSeg", "Slicer-5.12", "Radiotherapy"
MODULES = f"lib/{SLICER}/qt-scripted-modules"
_SCHEMA = "https://raw.githubusercontent.com/Slicer/Slicer/main/Schemas/slicer-extension-catalog-entry-schema"


def files() -> Iterator[tuple[Path, str]]:
    """Each file, and its place among Slicer's scripted modules. CMakeLists.txt installs the same."""
    yield ROOT / "pyproject.toml", "pyproject.toml"
    for base, pattern in (
        (ROOT / NAME, "**/*.py"),
        (ROOT, "CervixAutoSegLib/**/*"),
        (ROOT, "Resources/**/*"),
    ):
        for path in sorted(base.glob(pattern)):
            if path.is_file() and path.suffix != ".pyc":
                yield path, path.relative_to(base).as_posix()


def description(version: str) -> str:
    """As an .s4ext file, from what CMakeLists.txt states."""
    stated = re.findall(
        r'set\(EXTENSION_(\w+) "(.*)"\)', (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    )
    fields = {"scmrevision": version, "category": CATEGORY} | {key.lower(): value for key, value in stated}
    return "".join(f"{key} {value}\n" for key, value in fields.items())


def index_entry(repository: str) -> dict[str, object]:
    return {
        "$schema": f"{_SCHEMA}-v1.0.2.json#",
        "category": CATEGORY,
        "scm_url": repository,
        "scm_revision": "main",
        "build_dependencies": [],
        "build_subdirectory": ".",
        "tier": 1,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "output", nargs="?", type=Path, default=ROOT / "dist", help="a folder; dist by default"
    )
    parser.add_argument("--repository", metavar="URL", help="also write the Extensions Index entry for it")
    options = parser.parse_args()
    version = runpy.run_path(str(ROOT / "CervixAutoSegLib" / "__init__.py"))["__version__"]
    top = f"{NAME}-{version}"
    options.output.mkdir(parents=True, exist_ok=True)
    with ZipFile(
        path := options.output / f"{top}.zip", "w", ZIP_DEFLATED, strict_timestamps=False
    ) as archive:
        archive.mkdir(top)
        archive.writestr(f"{top}/share/{SLICER}/{NAME}.s4ext", description(version))
        archive.write(ROOT / "LICENSE", f"{top}/share/{SLICER}/LICENSE")
        for file, place in files():
            archive.write(file, f"{top}/{MODULES}/{place}")
    print(path)
    if options.repository:
        (path := options.output / f"{NAME}.json").write_text(
            json.dumps(index_entry(options.repository), indent=2) + "\n"
        )
        print(path)


if __name__ == "__main__":
    main()
