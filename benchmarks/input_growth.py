"""Measure how time and memory grow when an input is ten times as large. Linux and macOS.

    python benchmarks/input_growth.py [WORD ...] [--runs N]

It runs the cases of growth_*.py whose names hold one of the words, or all of them. It exits 1
if a cost grows more than 15 times.
"""

from __future__ import annotations

import argparse
import gc
import multiprocessing
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import growth_cases
import growth_check
import growth_spirv

CASES = growth_cases.CASES | growth_check.CASES | growth_spirv.CASES
FACTOR = 10
# Linear growth gives 10. Caches and the allocator add a little, and quadratic growth gives 100.
MOST_GROWTH = 15


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def peak_bytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    return tracemalloc.get_traced_memory()[1]


def run_case(name: str, size: int, meter: Callable[[Callable[[], object]], float]) -> float:
    # The command line collects garbage as rarely as this.
    gc.set_threshold(300_000, 10, 10)
    with tempfile.TemporaryDirectory(prefix="shadergen-growth-") as folder:
        # A tiny input goes first, so that imports and other fixed costs are not counted.
        first, second = Path(folder, "first"), Path(folder, "second")
        first.mkdir()
        second.mkdir()
        CASES[name].prepare(first, 2)()
        return meter(CASES[name].prepare(second, size))


def measure(name: str, size: int, meter: Callable[[Callable[[], object]], float]) -> float:
    """One run in a process of its own, where no cache has seen the input."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(run_case, name, size, meter).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one")
    parser.add_argument("--runs", type=int, default=3, help="take the least time of so many runs")
    given = parser.parse_args()
    names = [name for name in CASES if any(word in name for word in given.words or [""])]
    if not names:
        parser.error("no case has one of these words in its name")
    print(f"{'':44} {'size':>7} {'ms at 10x':>10} {'growth':>7} {'MB at 10x':>10} {'growth':>7}")
    too_steep = False
    for name in names:
        sizes = (CASES[name].size, CASES[name].size * FACTOR)
        runs = [[measure(name, size, cpu_seconds) for size in sizes] for _ in range(given.runs)]
        short, long = map(min, zip(*runs, strict=True))
        small, large = (measure(name, size, peak_bytes) for size in sizes)
        steep = max(long / short, large / small) > MOST_GROWTH
        too_steep |= steep
        figures = f"{long * 1e3:10.0f} {long / short:7.1f} {large / 1e6:10.1f} {large / small:7.1f}"
        print(f"{name:44} {sizes[0]:7,} {figures}{'  TOO STEEP' * steep}", flush=True)
    return int(too_steep)


if __name__ == "__main__":
    sys.exit(main())
