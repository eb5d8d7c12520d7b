"""Settings for a process that is wholly ours: the command's or the worker's."""

import atexit
import gc
import os


def tune_process() -> None:
    """Call it before torch is imported."""
    # Searching the libraries' many objects for garbage, as they load and at the exit, takes half a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # torch's idle threads spin a hundred times as long by default, which starves a second run beside them.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
