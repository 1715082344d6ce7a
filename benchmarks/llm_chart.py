"""Draw the results of llm_speed.py: python -m benchmarks.llm_chart speed.json > chart.svg"""

import json
import statistics
import sys
from html import escape
from pathlib import Path

COLOURS = {"shadergen": "#2f6fde", "llama.cpp": "#9aa0a6"}
LEFT, LONGEST_BAR, TOP, ROW = 300, 320, 62, 44


def text(x, y, words, extra=""):
    return f'<text x="{x:.0f}" y="{y}"{extra}>{escape(words)}</text>'


def chart(rows):
    """Two bars for each row. Their lengths are shares of llama.cpp's rate in that row."""
    rates = [{name: statistics.median(row[name]["rates"]) for name in COLOURS} for row in rows]
    unit = LONGEST_BAR / max(max(each.values()) / each["llama.cpp"] for each in rates)
    height = TOP + ROW * len(rows)
    title = f"Tokens a second on one {rows[0]['shadergen']['device']}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="830" height="{height}"'
        ' font-family="sans-serif" font-size="13" fill="#202124">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(16, 24, title, ' font-weight="bold"'),
        text(16, 43, "Each pair of bars is scaled to llama.cpp's."),
    ]
    for index, (row, rate) in enumerate(zip(rows, rates, strict=True)):
        top = TOP + ROW * index
        label = f"{row['model']}, {row['workload']}"
        parts.append(text(LEFT - 10, top + 21, label, ' text-anchor="end"'))
        for y, (name, colour) in zip((top, top + 17), COLOURS.items(), strict=True):
            ratio = rate[name] / rate["llama.cpp"]
            size = f'width="{ratio * unit:.0f}" height="15"'
            words = f"{name} {rate[name]:,.0f}" + (f" ({ratio:.2f}x)" if y == top else "")
            parts.append(f'<rect x="{LEFT}" y="{y}" {size} fill="{colour}"/>')
            parts.append(text(LEFT + ratio * unit + 6, y + 12, words))
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(chart(json.loads(Path(sys.argv[1]).read_text())))
