"""`bench` and `tune`. What they report is checked here; how fast anything runs is not."""

import json

import pytest

from support import ROOT, SPECS, contents, shadergen, write
from support.library_tasks import FOUR_LANES

BASELINE = ROOT / "codegen" / "shadergen" / "harness" / "timing" / "baseline"

# `stride` 2 does half the work, and so is fast and wrong. `workgroupSize` 32 is on request.
DOUBLE = {
    "specs/double.yaml": """
        name: double
        inputs: {x: {dtype: f32, shape: [n]}}
        outputs: {y: {dtype: f32, shape: [n]}}
        tunables: {stride: [2, 1], workgroupSize: [64, 32]}
        onRequest: [workgroupSize == 32]
        exclude: [stride == 1 and workgroupSize == 64]
        template: double
        reads: [x]
        writes: [y]
        params: {n: n}
        workgroups: ceilDiv(n, workgroupSize * stride)
        reference: double.py:reference
        """,
    "specs/double.py": "def reference(x):\n    return 2 * x\n",
    "specs/double.glsl.jinja": """
        layout(local_size_x = {{ workgroupSize }}) in;
        {{ env.glsl.resourceDeclarations }}
        void main() {
            uint i = gl_GlobalInvocationID.x * {{ stride }}u;
            if (i < params.n) { y[i] = 2.0 * x[i]; }
        }
        """,
}
VULKAN = ["--backend", "vulkan", "--quick"]


def report(*arguments, **options):
    return json.loads(shadergen(*arguments, "--format", "json", **options).stdout)


def test_bench_reports_rates_against_a_copy_in_the_same_run(library_pack):
    call = ["--op", "rms_norm", "--call", "rows=8,width=256", "--set", "dtype=f16"]
    found = report("bench", SPECS, "--pack", library_pack, *call, *VULKAN, "--backend", "webgpu")
    assert [row["backend"] for row in found["results"]] == ["vulkan", "webgpu"]
    for row in found["results"]:
        assert row["correct"]
        assert row["bytes"] == 2 * 8 * 256 * 2
        rate = row["bytes"] / row["microseconds"] / 1e3
        assert row["GBps"] == pytest.approx(rate, abs=0.01, rel=0.01)
        copy = found["devices"][row["backend"]]["copyGBps"]
        assert row["shareOfCopy"] == pytest.approx(rate / copy, abs=1e-4, rel=0.2)


@pytest.mark.heavy
def test_every_op_has_benchmarks_that_run(library_pack):
    narrowed = ["--set", "dtype=f32,i32", "--set", "op=sum,add,relu,max"]
    found = report("bench", SPECS, "--pack", library_pack, *narrowed, *VULKAN, env=FOUR_LANES)
    assert {row["op"] for row in found["results"]} == {path.stem for path in SPECS.glob("*.yaml")}
    assert found["ok"] and found["diagnostics"] == []


def test_set_takes_the_same_spellings_as_in_build():
    old = ROOT / "tests" / "stored" / "887461a"
    given = [old / "specs", "--pack", old / "pack", "--set", "dtype=f16", "--set", "hasBias=True"]
    timed = report("bench", *given, *VULKAN)["results"]
    tested = report("test", *given, *VULKAN[:2])["results"]
    wanted = "column_sum-two_pass-f16-hasBias-workgroupSize64"
    assert [row["variant"] for row in timed + tested] == [wanted, wanted]


def test_bench_fails_on_a_wrong_result(tmp_path):
    write(tmp_path, DOUBLE)
    done = shadergen("bench", "--call", "n=1000", *VULKAN, cwd=tmp_path, status=1)
    assert "double-stride2-workgroupSize64 on vulkan is wrong for n=1000: y[1] was" in done.stderr
    assert "of copy" in done.stdout


def test_tune_drops_what_is_wrong_and_a_build_prefers_the_winner(tmp_path):
    write(tmp_path, DOUBLE)
    done = shadergen("tune", "--call", "n=1000", *VULKAN, cwd=tmp_path)
    assert done.stderr.count("dropped double-stride2") == 2
    shadergen("tune", "--call", "n=7", "--call", "n=1000", *VULKAN, cwd=tmp_path)
    text = (tmp_path / "tuning.yaml").read_text()
    assert text.count("tunables: {stride: 1, workgroupSize: 32}") == 2
    assert text.index("when: n == 1000") < text.index("when: n == 7")

    shadergen("build", "--tuning", "tuning.yaml", cwd=tmp_path)
    chosen = [
        report("explain", "double", "--input", f"x=f32[{n}]", *VULKAN[:2], cwd=tmp_path)["variant"]
        for n in (1000, 1001)
    ]
    assert chosen == ["double-stride1-workgroupSize32", "double-stride2-workgroupSize64"]

    write(tmp_path, {"other.yaml": text.replace("llvmpipe", "another")})
    timed = report(
        "bench", "--call", "n=1000", "--tuning", "other.yaml", *VULKAN, cwd=tmp_path, status=None
    )
    assert any("does not apply to llvmpipe" in each["message"] for each in timed["diagnostics"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("device: Another\nwinners: []\n", "this file is for `Another`"),
        ("notes: mine\n", "`notes`"),
    ],
)
def test_tune_leaves_a_file_that_is_not_its_own(tmp_path, text, message):
    write(tmp_path, DOUBLE | {"tuning.yaml": text})
    done = shadergen("tune", "--call", "n=8", *VULKAN, cwd=tmp_path, status=1)
    assert message in done.stderr
    assert (tmp_path / "tuning.yaml").read_text() == text


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        ([], 1, "there is nothing to time"),
        (["--call", "m=3"], 1, "no dimension or attribute `m`"),
        (["--call", "n=-1"], 1, "`n` is u32, which cannot be -1"),
        (["--call", "n=4000000000"], 1, "past 32-bit indexing"),
        (["--call", "n=many"], 2, "each value must be a number"),
    ],
)
def test_a_bad_call(tmp_path, call, status, message):
    write(tmp_path, DOUBLE)
    assert message in shadergen("bench", *call, *VULKAN, cwd=tmp_path, status=status).stderr


def test_the_shipped_yardstick_is_what_its_spec_builds(tmp_path):
    shadergen("build", BASELINE, "-o", tmp_path)
    built, shipped = contents(tmp_path), contents(BASELINE / "pack")
    assert built.keys() == shipped.keys()
    sources = [name for name in built if name.endswith((".wgsl", ".comp"))]
    assert sources and all(built[name] == shipped[name] for name in sources)
    shadergen("check", BASELINE / "pack")
