"""Draw the results of onnx_speed.py: python -m benchmarks.onnx_chart speed.json > chart.svg"""

import json
import sys
from pathlib import Path

from benchmarks.llm_chart import text

# Each panel's title, our side, and the other's.
PANELS = [
    ("WebGPU, f32, against ONNX Runtime", "webgpu f32", "ort f32"),
    ("WebGPU, f16, against ONNX Runtime", "webgpu f16", "ort f16"),
    ("Vulkan, f16, against PyTorch", "vulkan f16", "torch f16"),
]
LEFT, PANEL, UNIT, TOP, ROW = 170, 260, 36, 76, 22


def chart(device, rows):
    """A bar for each model in each panel: how many times as fast we are. A line marks 1."""
    height = TOP + ROW * len(rows) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + PANEL * len(PANELS)}"'
        f' height="{height}" font-family="sans-serif" font-size="13" fill="#202124">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(
            16,
            24,
            f"How many times as fast ONNX models run, on one {device}",
            ' font-weight="bold"',
        ),
    ]
    parts += [
        text(LEFT - 10, TOP + ROW * at + 12, name, ' text-anchor="end"')
        for at, name in enumerate(rows)
    ]
    for index, (title, ours, theirs) in enumerate(PANELS):
        left = LEFT + PANEL * index
        parts.append(text(left, TOP - 16, title))
        for at, row in enumerate(rows.values()):
            if theirs in row:
                ratio, y = row[theirs]["ms"] / row[ours]["ms"], TOP + ROW * at
                size = f'width="{ratio * UNIT:.0f}" height="15"'
                parts.append(f'<rect x="{left}" y="{y}" {size} fill="#2f6fde"/>')
                parts.append(text(left + max(1, ratio) * UNIT + 6, y + 12, f"{ratio:.2f}x"))
        parts.append(f'<path d="M{left + UNIT} {TOP - 6}V{height - 10}" stroke="#9aa0a6"/>')
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(chart(**json.loads(Path(sys.argv[1]).read_text())))
