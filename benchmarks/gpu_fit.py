"""Print what each absent GPU's compiler makes of the kernels that a language model gets there.

    python benchmarks/gpu_fit.py out

Needs `shadergen toolchain install --gpus`. Nothing is run on those GPUs.
"""

import json
import subprocess
import sys

from shadergen.cache import Cache
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.stats.compiler import Compiler
from shadergen.toolchain.gpus import GPUS

PRODUCT = {"weights": "q4_k", "hasResidual": True}
LAYER = {"N": 4096, "K": 4096}
HEADS = {"heads": 32, "kvHeads": 8, "D": 128, "capacity": 8192, "scale": 0.088}
WORK = {
    "matmul, 1 row": ("matmul", PRODUCT, LAYER | {"M": 1}),
    "8 rows": ("matmul", PRODUCT, LAYER | {"M": 8}),
    "512 rows": ("matmul", PRODUCT, LAYER | {"M": 512}),
    "512 rows, `halfPrecision`": ("matmul", PRODUCT, LAYER | {"M": 512, "halfPrecision": True}),
    "attention, 1 query": ("attention", {}, HEADS | {"T": 1}),
    "512 queries": ("attention", {}, HEADS | {"T": 512}),
    "512 queries, `halfPrecision`": ("attention", {}, HEADS | {"T": 512, "halfPrecision": True}),
}


def tile_of(op, variant):
    """A workgroup's tile in words, and its multiply-adds for each value that it loads."""
    tunables = variant.tunables
    if op == "attention":
        if variant.kernel == "matrices":
            rows = tunables["subgroups"] * tunables["matrixSize"]
        else:
            rows = tunables.get("workgroupHeads") or 32 * tunables["depth"]
        return f"{variant.kernel} {rows}", rows
    if variant.kernel == "matvec":
        rows, columns = tunables["tileRows"], 512 // tunables["lanes"]
    else:
        rows, columns = map(int, (tunables.get("tile") or tunables["matrixTile"]).split("x")[:2])
    return f"{variant.kernel} {rows}x{columns}", rows * columns / (rows + columns)


def cell(pack, target, shaders, op, axes, call):
    entry = pack.op(op)
    axes = {name: axis.default for name, axis in entry.axes.items()} | axes
    call = {name: each.default for name, each in entry.attributes.items()} | call
    variant = select(entry, axes, call, target).plan.variant
    main = next(step for step in variant.passes if step.name not in ("round", "combine", "merge"))
    figures = shaders[variant.id + (f".{main.name}" if len(variant.passes) > 1 else "")]
    tile, reuse = tile_of(op, variant)
    return f"{tile}: {figures['registers']}; {figures['occupancy']}; {reuse:.2g}"


def main():
    pack, columns = Pack(sys.argv[1]), {}
    for gpu in GPUS:
        command = [sys.executable, "-m", "shadergen", "stats", pack.folder, "--gpu", gpu]
        command += ["--op", "matmul", "--op", "attention", "--format", "json"]
        (report,) = json.loads(subprocess.check_output(command))["gpus"]
        shaders = {each["name"]: each for each in report["shaders"]}
        target = Compiler(gpu, None, Cache()).device.target
        columns[f"`{gpu}`"] = [cell(pack, target, shaders, *work) for work in WORK.values()]
    rows = [["Work", *columns], ["---"] * (1 + len(columns))]
    for row in [*rows, *zip(WORK, *columns.values(), strict=True)]:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
