"""Every timing in docs/performance.md, each beside its peer. It needs Linux and an idle machine.

    python -m Testing.benchmarks.speed DATA WORK [PART...]

DATA holds the unpacked public data. WORK keeps the generated scans and the 1 mm model for the next run.
"""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

from Testing.benchmarks.speed.inputs import Inputs

PARTS = ("network", "features", "panel", "scaling", "limits", "metrics", "rtstruct")


def main(data, work, *parts):
    if len(parts) == 1:
        print(f"\n## {parts[0]}\n", flush=True)
        import_module(f"{__package__}.{parts[0]}").main(Inputs(Path(data).resolve(), Path(work).resolve()))
    else:
        for part in parts or PARTS:  # Each has a process of its own, so that none warms another.
            subprocess.run([sys.executable, "-m", __package__, data, work, part], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(PARTS):
        sys.exit(f"{__doc__}The parts are {', '.join(PARTS)}.")
    main(*sys.argv[1:])
