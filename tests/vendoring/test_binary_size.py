"""What the kernels of a Q4_K_M Llama 3 add to a C program. `pytest -s` shows the sizes."""

import pytest

from inprocess import invoke, report
from support import SPECS
from vendoring import tools

OPS = ["gather_rows", "matmul", "kv_append", "attention", "top_k"]
# Every projection follows a norm or adds to the residual stream, and none has a bias.
FORMS = "(hasGamma | default(true) or hasResidual) and not hasBias | default(false)"
BUDGET = 1_500_000


def program_size(folder, *sources):
    tools.run("gcc", "-O2", "-s", "-Iops", *sources, "-o", "program", cwd=folder)
    return (folder / "program").stat().st_size


def added_bytes(pack, folder, *options):
    answer = report("vendor", pack, "ops", "--lang", "c", *options, cwd=folder)
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    # The linker keeps every object that it is given, and so every planner and shader.
    size = program_size(folder, "main.c", *folder.glob("ops/*.c")) - program_size(folder, "main.c")
    print(f"{sum(answer['ops'].values())} variants add {size:,} bytes with", *options)
    return size


@pytest.mark.heavy
def test_a_llama_fits_its_budget(tmp_path):
    specs = [SPECS / f"{name}.yaml" for name in OPS]
    chosen = ["--set", "weights=q4_k,q6_k", "--set", "dtype=f32", "--where", FORMS]
    invoke("build", *specs, *chosen, "--optimize", cwd=tmp_path)
    plain = added_bytes(tmp_path / "out", tmp_path, "--no-compress")
    assert added_bytes(tmp_path / "out", tmp_path, "--compress") <= min(BUDGET, plain / 2)
