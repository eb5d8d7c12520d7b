"""Train real nnU-Net (3d_fullres) for a given time, on the patients that `train` would learn from.

    python -m Testing.benchmarks.nnunet COHORT WORK MINUTES [STEPS]

COHORT holds imagesTr/ and labelsTr/ as .nii.gz. It prints the result folder, which `evaluate` takes, and
copies the held-out cases to WORK/held-out.
Only the schedule differs from nnU-Net's own: its polynomial decay is fitted to the time, which favours it.
Planning and preprocessing are not counted.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import nibabel
import numpy as np
import torch

from CervixAutoSegLib.cohort.splits import HELD_OUT_SHARE, held_out

DATASET = "Dataset001_Cohort"


def lay_out(cohort, raw, unseen):
    names = sorted(file.name.removesuffix(".nii.gz") for file in (cohort / "labelsTr").iterdir())
    learnt = sorted(set(names) - held_out(names, HELD_OUT_SHARE, 0))
    for part, suffix in (("imagesTr", "_0000"), ("labelsTr", "")):
        (raw / part).mkdir(parents=True)
        for name in learnt:
            shutil.copy(cohort / part / f"{name}.nii.gz", raw / part / f"{name}{suffix}.nii.gz")
        (unseen / part).mkdir(parents=True)
        for name in set(names) - set(learnt):
            shutil.copy(cohort / part / f"{name}.nii.gz", unseen / part)
    highest = max(int(np.max(nibabel.load(file).dataobj)) for file in (raw / "labelsTr").iterdir())
    description = {
        "channel_names": {"0": "MRI"},
        "labels": {"background": 0} | {f"Label {value}": value for value in range(1, highest + 1)},
        "numTraining": len(learnt),
        "file_ending": ".nii.gz",
    }
    (raw / "dataset.json").write_text(json.dumps(description))


def main(cohort, work, minutes, most_steps=float("inf")):
    os.environ.update({f"nnUNet_{part}": str(work / part) for part in ("raw", "preprocessed", "results")})
    from nnunetv2.experiment_planning import plan_and_preprocess_api as planning
    from nnunetv2.run.run_training import get_trainer_from_args

    threads = torch.get_num_threads()
    lay_out(cohort, work / "raw" / DATASET, work / "held-out")
    planning.extract_fingerprints([1], num_processes=1, verbose=False)
    planning.plan_experiments([1])
    planning.preprocess([1], configurations=["3d_fullres"], num_processes=[1])
    os.environ["nnUNet_n_proc_DA"] = "0"  # noqa: SIM112 (the cores are the network's)
    np.random.seed(0)
    torch.manual_seed(0)
    trainer = get_trainer_from_args(DATASET, "3d_fullres", "all", device=torch.device("cpu"))
    trainer.on_train_start()
    trainer.on_train_epoch_start()
    torch.set_num_threads(threads)
    steps, started, busy = 0, time.monotonic(), time.process_time()
    while (done := max((time.monotonic() - started) / 60 / minutes, steps / most_steps)) < 1:
        trainer.optimizer.param_groups[0]["lr"] = trainer.initial_lr * (1 - done) ** 0.9
        loss = trainer.train_step(next(trainer.dataloader_train))["loss"]
        steps += 1
        print(f"step {steps}, {done:.0%}, loss {loss:.3f}", file=sys.stderr)
    cores = (time.process_time() - busy) / (time.monotonic() - started)
    trainer.on_train_end()
    print(f"{steps} steps of {trainer.batch_size} patches, with {cores:.2f} cores busy")
    print(trainer.output_folder_base)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(float, sys.argv[3:]))
