"""Time the memory-bound ops, PyTorch eager and torch.compile on one card, in one run.

    python benchmarks/kernels.py out results.json

Needs PyTorch with CUDA. benchmarks/kernel_report.py turns the results into a table and a chart.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pytorch_ops import counterpart

SPECS = Path(__file__).resolve().parents[1] / "specs"
OPS = [
    "embed_layer_norm",
    "glu",
    "group_norm",
    "layer_norm",
    "ngram_hash",
    "reduce",
    "rms_norm",
    "rotary_embedding",
    "skip_layer_norm",
    "skip_rms_norm",
    "softmax",
]
SAMPLES = 7


def microseconds(function: Callable[..., Any], tensors: list[torch.Tensor]) -> float:
    """Calls back to back in a CUDA graph, so that, as in `bench`, the host's share is left out."""
    repeats = 20 if max(tensor.numel() for tensor in tensors) > 1 << 23 else 100
    for _ in range(3):
        function(*tensors)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            function(*tensors)
    graph.replay()
    samples = []
    for _ in range(SAMPLES):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        samples.append(start.elapsed_time(end) * 1000 / repeats)
    return round(statistics.median(samples), 2)


def time_pytorch(row: dict[str, Any]) -> dict[str, float]:
    if (work := counterpart(row["op"], row["axes"], row["call"])) is None:
        return {}
    function, tensors = work
    torch.compiler.reset()
    compiled = torch.compile(function, dynamic=False)
    return {"eager": microseconds(function, tensors), "compiled": microseconds(compiled, tensors)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path)
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()

    bench = [sys.executable, "-m", "shadergen", "bench", SPECS, "--pack", arguments.pack]
    bench += [word for op in OPS for word in ("--op", op)]
    bench += ["--backend", "webgpu", "--backend", "vulkan", "--format", "json"]
    with arguments.results.open("wb") as file:
        subprocess.run(bench, stdout=file, check=True)
    report = json.loads(arguments.results.read_bytes()) | {"pytorch": torch.__version__}

    rows = [row for row in report["results"] if row["backend"] == "webgpu"]
    for row in rows:
        row["pytorch"] = time_pytorch(row)
        print(row["op"], row["case"], row["axes"]["dtype"], row["microseconds"], row["pytorch"])
        arguments.results.write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
