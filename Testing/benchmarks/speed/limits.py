"""How soon a scan beyond the limits, or beyond the memory, is refused."""

from Testing.benchmarks.speed.timing import COMMAND, cost_of, print_table, remove
from Testing.oversized import CAP_BYTES, CAPPED, OVERSIZED


def main(inputs):
    def row(write):
        remove(folder := inputs.work / "oversized")
        folder.mkdir()
        cost = cost_of(*CAPPED, *COMMAND, "contour", *write(folder), "-o", folder / "out", runs=1, status=1)
        return write.__doc__, cost.seconds, cost.peak_gb, cost.last_words.replace(f"{folder}/", "")

    print_table((f"With {CAP_BYTES / 1e9:g} GB", "Seconds", "GB", "Message"), map(row, OVERSIZED))
