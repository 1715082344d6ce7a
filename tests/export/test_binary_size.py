"""What the kernels of Llama-3-8B in Q4_K_M add to a C program. `pytest -s` shows the sizes."""

import json

import pytest

from export import tools
from support import SPECS
from support.inprocess import invoke, report

# The format of each product of a layer, and what is fused. In half of the layers v and the down
# projection are in q6_k, as the logits are.
PRODUCTS = [
    ("q4_k", ["hasGamma"]),
    ("q6_k", ["hasGamma"]),
    ("q4_k", ["hasResidual"]),
    ("q6_k", ["hasResidual"]),
    ("q4_k", ["hasGamma", "hasUp"]),
]
CALLS = [
    {"op": "gather_rows", "axes": {"weights": "q4_k"}},
    *(
        {"op": "matmul", "axes": {"weights": weights, **dict.fromkeys(fused, True)}}
        for weights, fused in PRODUCTS
    ),
    {"op": "kv_append", "axes": {"interleaved": True}},
    {"op": "attention"},
    {"op": "top_k"},
]


def program_size(folder, *sources):
    tools.run("gcc", "-O2", "-s", "-Iops", *sources, "-o", "program", cwd=folder)
    return (folder / "program").stat().st_size


def added_bytes(pack, folder, *options):
    answer = report("vendor", pack, "ops", "--lang", "c", *options, cwd=folder)
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    # The linker keeps every object that it is given, and so every planner and shader.
    size = program_size(folder, "main.c", *folder.glob("ops/*.c")) - program_size(folder, "main.c")
    compressed = " compressed" if "--compress" in options else ""
    print(f"{sum(answer['ops'].values())}{compressed} variants add {size:,} bytes")
    return size


@pytest.mark.heavy
def test_a_pack_cut_by_its_calls_file_adds_at_most_a_megabyte(tmp_path):
    (tmp_path / "calls.yaml").write_text(json.dumps({"calls": CALLS}))
    invoke("build", SPECS, "--calls", "calls.yaml", "--optimize", cwd=tmp_path)
    plain = added_bytes("out", tmp_path, "--calls", "calls.yaml")
    compressed = added_bytes("out", tmp_path, "--calls", "calls.yaml", "--compress")
    assert compressed <= min(1_000_000, plain / 3)
