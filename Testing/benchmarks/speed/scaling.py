"""Ten times the patients, the slices and the structures."""

import sys

from Testing.benchmarks.speed.timing import COMMAND, cost_of, print_table


def main(inputs):
    out, ct = inputs.output, inputs.tall_ct(150)
    lines = {
        ("`contour`, patients", 5): lambda n: (*COMMAND, "contour", inputs.cohort(n), "-o", out),
        ("`evaluate`, patients", 5): lambda n: (
            *COMMAND,
            "evaluate",
            inputs.cohort(n),
            "--model",
            "starter-ct",
            "-o",
            out,
        ),
        ("Preparing to train, patients", 5): lambda n: (
            sys.executable,
            "-m",
            f"{__package__}.preparing",
            inputs.cohort(n),
            out,
        ),
        ("`contour`, slices", 150): lambda n: (*COMMAND, "contour", inputs.tall_ct(n), "--masks", "-o", out),
        ("`convert`, structures", 5): lambda n: (
            *COMMAND,
            "convert",
            inputs.structure_set(n),
            "--image",
            ct,
            "-o",
            out,
        ),
        ("`compare`, structures", 5): lambda n: (
            *COMMAND,
            "compare",
            *[inputs.structure_set(n)] * 2,
            "--image",
            ct,
        ),
    }

    def row(label, few, line):
        small, large = (cost_of(*line(count), runs=1, output=out) for count in (few, 10 * few))
        return f"{label}: {few} and {10 * few}", small.seconds, large.seconds, small.peak_gb, large.peak_gb

    print_table(
        ("", "Seconds", "Ten times", "GB", "Ten times"), (row(*key, line) for key, line in lines.items())
    )
