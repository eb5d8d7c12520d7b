"""Timing calls and processes, and printing tables."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from statistics import median
from time import perf_counter

RUNS = 3
COMMAND = (sys.executable, "-m", "CervixAutoSegLib")
# A child inherits its parent's peak memory, so a small process stands in between.
_WATCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9)
sys.exit(status)"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float
    last_words: str


def seconds_of(work, *, runs=RUNS, output=None):
    """The median, after one call that is not timed. `output` is removed before each."""
    times = []
    for _ in range(runs + 1):
        remove(output)
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times[1:])


def cost_of(*line, runs=RUNS, output=None, status=0):
    """Of a new process: the median time and the largest peak."""
    costs = []
    for _ in range(runs):
        remove(output)
        done = subprocess.run(
            [sys.executable, "-c", _WATCHER, *map(str, line)], capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        costs.append([*map(float, done.stdout.split())])
    seconds, peaks = zip(*costs, strict=True)
    return Cost(median(seconds), max(peaks), done.stderr.strip().rpartition("\n")[2])


def remove(path):
    if path and path.exists():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def print_table(headings, rows):
    for cells in (headings, ["---"] * len(headings)):
        print_row(cells)
    for cells in rows:
        print_row(cells)
    print(flush=True)


def print_row(cells):
    texts = (f"{cell:.{2 if cell < 10 else 1}f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
