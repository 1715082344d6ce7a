"""What the kernels of Llama-3-8B in Q4_K_M add to a C program. `pytest -s` shows the sizes."""

import pytest

from export import tools
from shadergen.languages import Language
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from support import SPECS
from support.inprocess import invoke, report

pytestmark = pytest.mark.heavy

BUDGET = 1_500_000
OPS = ["gather_rows", "matmul", "kv_append", "attention", "top_k"]
WIDTH, HIDDEN, KEYS, VOCABULARY = 4096, 14336, 1024, 128256
# The products of a layer: the format, N, K and what is fused. In half of the layers v and the down
# projection are in q6_k, so that v is not stacked with q and k.
PRODUCTS = [
    ("q4_k", WIDTH + 2 * KEYS, WIDTH, ["hasGamma"]),
    ("q4_k", WIDTH + KEYS, WIDTH, ["hasGamma"]),
    ("q6_k", KEYS, WIDTH, ["hasGamma"]),
    ("q4_k", WIDTH, WIDTH, ["hasResidual"]),
    ("q4_k", HIDDEN, WIDTH, ["hasGamma", "hasUp"]),
    ("q4_k", WIDTH, HIDDEN, ["hasResidual"]),
    ("q6_k", WIDTH, HIDDEN, ["hasResidual"]),
]


def model_calls():
    """The op, axes and sizes of every call that examples/llm can make for that model."""
    logits = {"M": 1, "N": VOCABULARY, "K": WIDTH}
    yield "matmul", {"weights": "q6_k", "hasGamma": True}, logits
    yield "top_k", {}, {"rows": 1, "width": VOCABULARY, "k": 1}
    for count in range(1, 513):
        table = {"V": VOCABULARY, "H": WIDTH, "T": count}
        yield "gather_rows", {"weights": "q4_k"}, table
        for weights, n, k, fused in PRODUCTS:
            axes = {"weights": weights, **dict.fromkeys(fused, True)}
            yield "matmul", axes, {"M": count, "N": n, "K": k}
        for capacity in (512, 8192):
            heads = {"T": count, "heads": 32, "kvHeads": 8, "D": 128, "capacity": capacity}
            yield "kv_append", {"interleaved": True}, heads | {"P": 8192, "R": 128}
            yield "attention", {}, heads | {"scale": 0.1}


def used_variants(pack, half_precision):
    """The ids that a planner picks for those calls, on a device with every feature or with none."""
    variants = [variant for op in pack.manifest.ops.values() for variant in op.variants]
    every = frozenset(name for each in variants for name in each.features_for(Language.SPIRV))
    limits = Limits(1024, 49152, 32, 128)
    targets = [
        Target(Language.SPIRV, each, limits, 2**32, maker="nvidia") for each in (every, frozenset())
    ]
    used = set()
    for name, given, sizes in model_calls():
        op = pack.op(name)
        axes = {axis: each.default for axis, each in op.axes.items()} | given
        scalars = {attribute: each.default for attribute, each in op.attributes.items()} | sizes
        scalars["halfPrecision"] = half_precision
        used.update(select(op, axes, scalars, target).plan.variant.id for target in targets)
    return used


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


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    chosen = ["--set", "weights=q4_k,q6_k", "--set", "dtype=f32", "--optimize"]
    invoke("build", *(SPECS / f"{name}.yaml" for name in OPS), *chosen, cwd=folder)
    return folder / "out"


def test_the_variants_that_the_model_uses_in_f32_fit_the_budget(pack, tmp_path):
    used = [f"--variant={each}" for each in used_variants(Pack(pack), half_precision=False)]
    plain = added_bytes(pack, tmp_path, *used)
    assert added_bytes(pack, tmp_path, *used, "--compress") <= plain / 3
    assert plain <= BUDGET


def test_those_for_matrix_units_too_fit_the_budget_if_compressed(pack, tmp_path):
    used = [f"--variant={each}" for each in used_variants(Pack(pack), half_precision=True)]
    assert any("-matrices-" in each for each in used)
    plain = added_bytes(pack, tmp_path, *used)
    assert added_bytes(pack, tmp_path, *used, "--compress") <= min(BUDGET, plain / 3)


def test_every_variant_for_its_formats_fits_the_budget_if_compressed(pack, tmp_path):
    plain = added_bytes(pack, tmp_path)
    assert added_bytes(pack, tmp_path, "--compress") <= min(BUDGET, plain / 3)
