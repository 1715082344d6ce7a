"""Turn the results of benchmarks/kernels.py into a Markdown table, and the README's chart.

    python benchmarks/kernel_report.py results.json docs/kernels.svg

Needs matplotlib.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib import pyplot

COLUMNS = {
    "webgpu": ("shadergen, WebGPU", "#1f5fbf"),
    "vulkan": ("shadergen, Vulkan", "#6fa8f0"),
    "compiled": ("torch.compile", "#d9822b"),
    "eager": ("PyTorch eager", "#9a9a9a"),
}
CHARTED = [
    "layer_norm, width 128",
    "layer_norm, width 4096",
    "rms_norm, width 4096",
    "skip_rms_norm, width 4096",
    "embed_layer_norm, H 768",
    "group_norm, [1,256,512*512]",
    "softmax, width 4096",
    "reduce sum, [1,16384,4096]",
    "reduce logsumexp, [1,16384,4096]",
    "rotary_embedding, 32 heads of 128",
    "glu silu, 2^26",
]
# Below this, a time says more than a rate does.
SMALL_BYTES = 1 << 25

Figures = dict[str, dict[str, dict[str, float]]]


def label(row: dict[str, Any]) -> str:
    axes, name = row["axes"], row["op"]
    if "op" in axes:
        name += f" {axes['op']}" if axes["op"] in ("sum", "logsumexp") else ", slowest other op"
    if axes.get("activation", "none") != "none":
        name += f" {axes['activation']}"
    flags = [flag for flag in ("interleaved", "log") if axes.get(flag)]
    return f"{' '.join([name, *flags])}, {row['case']}"


def gather(report: dict[str, Any]) -> tuple[Figures, Figures]:
    """By work, column and type: percent of the copy rate; and for small work, microseconds."""
    shares: Figures = defaultdict(lambda: defaultdict(dict))
    times: Figures = defaultdict(lambda: defaultdict(dict))
    for row in report["results"]:
        copy = report["devices"][row["backend"]]["copyGBps"]
        for column, time in (
            {row["backend"]: row["microseconds"]} | row.get("pytorch", {})
        ).items():
            dtype = row["axes"]["dtype"]
            if row["bytes"] < SMALL_BYTES:
                times[label(row)][column][dtype] = time
            else:
                cell = shares[label(row)][column]
                share = row["bytes"] / time / copy / 10
                cell[dtype] = min(share, cell.get(dtype, share))
    return shares, times


def print_table(figures: Figures, digits: int) -> None:
    print("| Work | " + " | ".join(title for title, _ in COLUMNS.values()) + " |")
    print("| --- " + "| ---: " * len(COLUMNS) + "|")
    for work, columns in figures.items():
        cells = [" / ".join(f"{v:.{digits}f}" for v in columns[c].values()) for c in COLUMNS]
        print("| " + " | ".join([work.replace("*", "\\*"), *cells]) + " |")
    print()


def draw(shares: Figures, card: str, path: Path) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "shadergen"})
    figure, plot = pyplot.subplots(figsize=(8, 6), layout="constrained")
    for index, (column, (title, colour)) in enumerate(COLUMNS.items()):
        places = [row + (index - 1.5) * 0.2 for row in range(len(CHARTED))]
        values = [shares[work][column]["f16"] for work in CHARTED]
        plot.barh(places, values, 0.19, color=colour, label=title)
    plot.axvline(100, color="black", linewidth=0.8, linestyle=":")
    plot.set_yticks(range(len(CHARTED)), CHARTED)
    plot.set_ylim(len(CHARTED) - 0.5, -0.5)
    plot.set_xlabel(f"Percent of the copy rate: f16, 2^26 elements, {card}")
    plot.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(COLUMNS), frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path)
    arguments = parser.parse_args()
    report = json.loads(arguments.results.read_bytes())
    shares, times = gather(report)
    print(report["devices"], "PyTorch", report["pytorch"], end="\n\n")
    print_table(shares, 0)
    print_table(times, 1)
    draw(shares, report["devices"]["vulkan"]["name"], arguments.chart)


if __name__ == "__main__":
    main()
