"""Measure the CPU time that the sanitizer adds to `shadergen test`, for each variant and language.

    python benchmarks/sanitizer_cost.py PACK [--every N]

PACK is a build of the library. The time includes naga, the inputs and the reference. It exits 1 if
a variant is not clean, or if an op's mean is past the target.
"""

from __future__ import annotations

import argparse
import gc
import os
import statistics
import sys
from dataclasses import replace
from pathlib import Path

from shadergen.files import library_folder
from shadergen.harness.op_under_test import OpUnderTest, ignore_empty_means
from shadergen.harness.sanitizing.variant import sanitize
from shadergen.harness.tasks import SANITIZER
from shadergen.harness.testing.runner import plan_tasks
from shadergen.pack.reader import Pack
from shadergen.spec.load import load

TARGET_SECONDS = 0.2


def cpu_seconds() -> float:
    """Of this process and of its children."""
    return sum(os.times()[:4])


def measure(tested: OpUnderTest, every: int) -> tuple[list[float], bool]:
    """The seconds of each variant and language that was sanitized, and whether all were clean."""
    variants = {variant.id: variant for variant in tested.entry.variants[::every]}
    seconds, clean = [], True
    tasks = plan_tasks(tested, list(variants.values()), [SANITIZER])
    # A test worker does the same, once it has loaded an op.
    gc.freeze()
    for task in tasks:
        before = cpu_seconds()
        report = sanitize(
            tested, variants[task.variant], replace(task, brief=True), 0, lambda _: None
        )
        if report.status != "skipped":
            seconds.append(cpu_seconds() - before)
        if report.status != "passed":
            print(f"{task.variant} in {task.source_language.label}: {report.message}")
        clean &= report.status != "failed"
    return seconds, clean


def summary(name: str, seconds: list[float]) -> str:
    over = sum(each > TARGET_SECONDS for each in seconds)
    figures = f"mean {statistics.mean(seconds):.3f} s, most {max(seconds):.2f} s"
    return f"{name:20} {len(seconds):5} runs, {figures}, {over} over {TARGET_SECONDS} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take one variant in N")
    given = parser.parse_args()
    ignore_empty_means()
    pack, everything, met = Pack(given.pack), [], True
    for op in pack.manifest.ops:
        tested = OpUnderTest(load(library_folder() / "specs" / f"{op}.yaml"), pack)
        seconds, clean = measure(tested, given.every)
        print(summary(op, seconds), flush=True)
        everything += seconds
        met &= clean and statistics.mean(seconds) <= TARGET_SECONDS
    print(summary("all", everything))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
