"""The benchmark of the language models, and its random weights. No speed is checked here."""

import json
import sys
from xml.etree import ElementTree

import gguf
import pytest
from benchmarks.llm_chart import chart
from benchmarks.llm_random import Kind, random_matrix
from examples.llm.file import FORMATS

from export import tools
from support import ROOT


@pytest.mark.parametrize("format", FORMATS)
def test_random_weights_have_the_right_size_and_no_common_offset(format):
    values = gguf.dequantize(random_matrix(64, 4096, format, seed=0), Kind[format.upper()])
    # The scales of the 4-bit floats are single bytes, and may be a whole octave apart.
    assert values.var() * 4096 == pytest.approx(1, abs=0.65 if format.endswith("fp4") else 0.05)
    # The mean of 32 independent values has 1/32 of their variance.
    assert values.reshape(-1, 32).mean(axis=1).var() / values.var() < 2 / 32


@pytest.mark.heavy
def test_every_row_is_timed_checked_and_drawn(library_pack, llama_bin, site, tmp_path):
    programs = ["--llama-bench", llama_bin / "llama-bench", "--web-llm", site]
    sizes = ["--decode", 3, "--prefill", 4, "--depth", 5, "--sequences", 3, "--prompt", 2]
    options = ["--pack", library_pack, "--repeats", 2, "--float64", "--profile", "--khronos"]
    command = [
        "-m",
        "benchmarks.llm_speed",
        "tiny-q4_0",
        "tiny-experts",
        *options,
        *programs,
        *sizes,
    ]
    results = tmp_path / "speed.json"
    tools.run(sys.executable, *command, "--json", results, cwd=ROOT, **tools.lavapipe())
    rows = json.loads(results.read_text())
    workloads = ["decode 3", "decode 3, TypeScript on Dawn", "decode 3, sampled"]
    workloads += ["decode at depth 5", "prefill 4", "decode 3 sequences", "decode 3", "prefill 4"]
    assert [row["workload"] for row in rows] == workloads
    assert [row["oracle"] for row in rows] == ["float64"] * 6 + ["llama.cpp"] * 2
    for row in rows:
        assert 0 < row["error"] < {"float64": 0.01, "llama.cpp": 0.1}[row["oracle"]]
        assert len(row["shadergen"]["rates"]) == 2 and min(row["llama.cpp"]["rates"]) > 0
    assert any("experts_up" in step["variant"] for step in rows[-1]["profile"]["steps"])
    labels = "\n".join(ElementTree.fromstring(chart(rows)).itertext())
    assert all(workload in labels for workload in workloads)
