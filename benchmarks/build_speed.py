"""Measure the generator against its speed targets, as ratios within one run. Linux only.

    python benchmarks/build_speed.py [cold] [no-op] [edit] [scale] [--sample N] [--rounds N] [-j N]

It builds copies of the library in a temporary folder, and exits 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import compileall
import contextlib
import json
import mmap
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import shadergen
from shadergen.files import library_folder
from shadergen.toolchain.locate import program

PARTS = ("cold", "no-op", "edit", "scale")
NO_OP_RUNS = 9

MATRIX = {
    "matrix.yaml": """\
name: matrix
axes:
  gain: {gains}
  offset: {offsets}
inputs:
  x: {{dtype: f32, shape: [n]}}
outputs:
  y: {{dtype: f32, shape: [n]}}
template: matrix
tunables: {{workgroupSize: [64]}}
reads: [x]
writes: [y]
params: {{n: n}}
workgroups: ceilDiv(n, workgroupSize)
""",
    "matrix.wgsl.jinja": """\
{{ env.wgsl.resourceDeclarations }}
@compute @workgroup_size({{ workgroupSize }})
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if (id.x < params.n) {
        y[id.x] = x[id.x] * {{ gain | literal }} + {{ offset | literal }};
    }
}
""",
    "matrix.glsl.jinja": """\
{{ env.glsl.resourceDeclarations }}
layout(local_size_x = {{ workgroupSize }}) in;
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < params.n) {
        y[i] = x[i] * {{ gain | literal }} + {{ offset | literal }};
    }
}
""",
}


@dataclass
class Cost:
    """`cpu` counts a command's children too. `memory` and `children` are peaks, if watched."""

    cpu: float = 0
    wall: float = 0
    memory: int = 0
    children: int = 0
    output: str = ""


@dataclass(frozen=True)
class Result:
    what: str
    figure: str
    target: str
    met: bool


def measure(command: Sequence[str | Path], folder: Path, *, watch: bool = False) -> Cost:
    # Every command runs from compiled bytecode, as an installed package does.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    environment["PYTHONPYCACHEPREFIX"] = str(folder.parent / "bytecode")
    environment["SHADERGEN_CACHE_DIR"] = str(folder / "cache")
    cost, started = Cost(), time.monotonic()
    with tempfile.TemporaryFile("w+") as log:
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        while not (ended := os.wait4(child.pid, os.WNOHANG if watch else 0))[0]:
            children = children_of(child.pid)
            cost.children = max(cost.children, len(children))
            cost.memory = max(cost.memory, sum(map(resident_bytes, [child.pid, *children])))
            time.sleep(0.02)
        child.returncode = os.waitstatus_to_exitcode(ended[1])
        log.seek(0)
        cost.output = log.read()
    if child.returncode:
        sys.exit(f"{command} failed:\n{cost.output}")
    cost.cpu = ended[2].ru_utime + ended[2].ru_stime
    cost.wall = time.monotonic() - started
    cost.memory = max(cost.memory, ended[2].ru_maxrss << 10)
    return cost


def children_of(parent: int) -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == parent:
                found.append(int(status.parent.name))
    return found


def resident_bytes(process: int) -> int:
    try:
        return int(Path(f"/proc/{process}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except (OSError, IndexError):
        return 0


def build(folder: Path, jobs: int, *, watch: bool = False) -> Cost:
    command = [sys.executable, "-m", "shadergen", "build", "--format", "json", f"-j{jobs}"]
    return measure(command, folder, watch=watch)


def cold(folder: Path, jobs: int, sample: int | None, rounds: int) -> Iterator[Result]:
    """Builds alternate with shares of glslangValidator's work, so both meet the same noise."""
    validator = program("glslangValidator")
    if validator is None:
        sys.exit("there is no glslangValidator; run `shadergen toolchain install`")
    command = [str(validator), "-V", "--target-env", "vulkan1.1", "-o", "one.spv"]
    builds, singles = [], []
    for turn in range(rounds):
        for name in ("out", "cache"):
            shutil.rmtree(folder / name, ignore_errors=True)
        builds.append(build(folder, jobs))
        shaders = sorted(folder.glob("out/glsl/*/*.comp"))
        timed = shaders[:: max(1, len(shaders) // sample)] if sample else shaders
        singles += [measure([*command, shader], folder).cpu for shader in timed[turn::rounds]]
    ours, each = statistics.mean(cost.cpu for cost in builds), statistics.mean(singles)
    ratio = each * len(shaders) / ours
    figure = (
        f"1/{ratio:.1f} ({ours:.1f} s of CPU, the mean of {rounds}, against "
        f"{len(shaders)} x {each * 1000:.0f} ms, the mean of {len(singles)})"
    )
    yield Result("cold build / glslangValidator for each shader", figure, "1/6", ratio >= 6)
    count = sum(json.loads(builds[0].output)["ops"].values())
    yield Result("variants in the default pack", f"{count:,}", "2,500", count <= 2500)


def no_op(folder: Path, jobs: int) -> Iterator[Result]:
    imports = [sys.executable, "-c", "import click, jinja2, yaml"]
    pairs = [(build(folder, jobs), measure(imports, folder)) for _ in range(NO_OP_RUNS + 1)][1:]
    ours, theirs = (statistics.median(c.cpu for c in side) for side in zip(*pairs, strict=True))
    figure = f"{ours / theirs:.2f} ({ours:.2f} s of CPU, against {theirs:.2f})"
    yield Result("no-op build / importing click, jinja2, yaml", figure, "2", ours <= 2 * theirs)
    validated = sum(json.loads(cost.output)["validated"] for cost, _ in pairs)
    yield Result("shaders validated by a no-op build", str(validated), "0", validated == 0)


def edit(folder: Path, jobs: int) -> Iterator[Result]:
    spec = min(folder.glob("specs/*.yaml"), key=lambda path: path.stat().st_size)
    spec.write_text(spec.read_text("utf-8").replace("summary: ", "summary: Edited. "), "utf-8")
    cost = build(folder, jobs)
    rebuilt = json.loads(cost.output)["rebuilt"]
    figure = f"{len(rebuilt)} ({', '.join(rebuilt)}, in {cost.cpu:.1f} s of CPU)"
    yield Result("ops rebuilt after editing one", figure, "1", len(rebuilt) == 1)


def scale(root: Path, jobs: int) -> Iterator[Result]:
    costs = []
    for gains in (10, 100):
        specs = root / f"matrix{gains}" / "specs"
        specs.mkdir(parents=True)
        axes = {"gains": list(range(gains)), "offsets": list(range(100))}
        for name, text in MATRIX.items():
            (specs / name).write_text(text.format(**axes) if name.endswith(".yaml") else text)
        costs.append(build(specs.parent, jobs, watch=True))
    few, many = costs
    ratio = many.cpu / few.cpu
    figure = (
        f"{ratio:.1f} ({many.cpu:.1f} s of CPU, against {few.cpu:.1f}; "
        f"{many.wall / few.wall:.1f} by the clock)"
    )
    yield Result("10,000 variants / 1,000", figure, "12", ratio <= 12)
    figure = f"{many.memory / 1e6:.0f} MB"
    yield Result("memory for 10,000, with the tools", figure, "1 GB", many.memory < 1e9)
    yield Result("children at once", str(many.children), str(jobs), many.children <= jobs)


def results(root: Path, given: argparse.Namespace) -> Iterator[Result]:
    parts, jobs = given.parts or PARTS, given.jobs
    library = root / "library"
    for name in ("specs", "templates"):
        shutil.copytree(library_folder() / name, library / name)
    modules = "shadergen.cli.main, shadergen.cli.build, shadergen.build.compile, filelock"
    measure([sys.executable, "-c", f"import {modules}"], library)
    if "cold" in parts:
        yield from cold(library, jobs, given.sample, given.rounds)
    elif set(parts) != {"scale"}:
        build(library, jobs)
    yield from no_op(library, jobs) if "no-op" in parts else ()
    yield from edit(library, jobs) if "edit" in parts else ()
    yield from scale(root, jobs) if "scale" in parts else ()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--sample", type=int, help="time glslangValidator on about so many shaders")
    parser.add_argument("--rounds", type=int, default=3, help="how many cold builds to time")
    parser.add_argument("-j", "--jobs", type=int, default=2)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no part {min(unknown)}")
    # An installed package has its bytecode. A checkout lacks it under PYTHONDONTWRITEBYTECODE.
    compileall.compile_dir(Path(shadergen.__file__).parent, quiet=1)
    missed = False
    with tempfile.TemporaryDirectory(prefix="shadergen-speed-") as root:
        for result in results(Path(root), given):
            verdict = "met" if result.met else "MISSED"
            print(f"{result.what}: {result.figure}; at most {result.target}: {verdict}", flush=True)
            missed |= not result.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
