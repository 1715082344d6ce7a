"""`shadergen test` with the sanitizer, on faults that are planted in a workgroup's sum."""

import re
import shlex
from xml.etree import ElementTree

import pytest

from support import write
from support.inprocess import invoke, report

SPEC = """\
name: {name}
inputs:
  x: {{dtype: f32, shape: [rows, width]}}
outputs:
  y: {{dtype: f32, shape: [rows]}}
tunables:
  workgroupSize: [64]
requires:
  - rows <= 6
{shader}
reads: [x]
writes: [y]
params: {{rows: rows, width: width}}
workgroups: rows
reference: total.py:reference
tests:
  calls:
    - {{rows: 3, width: 70}}
  tolerance: {{absolute: 1e-4}}
"""
TRANSLATED = "template: {name}\ntranslate: true\nzeroWorkgroupMemory: false\nguardDivision: false"
SUM = """\
{{ env.wgsl.resourceDeclarations }}
var<workgroup> sums: array<f32, {{ workgroupSize }}>;
var<workgroup> spare: array<f32, 4>;
fn load(row: u32, column: u32) -> f32 {
    return x[row * params.width + column];
}
@compute @workgroup_size({{ workgroupSize }})
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    var total = 0.0;
    for (var i = lane; i < params.width; i += 64u) { total += load(group.x, i); }
    sums[lane] = total;
    workgroupBarrier(); // first
    for (var span = 32u; span > 0u; span /= 2u) {
        if (lane < span) { sums[lane] += sums[lane + span]; }
        workgroupBarrier(); // each round
    }
    if (lane == 0u) { y[group.x] = sums[0]; }
}
"""
LAST = "if (lane == 0u) { y[group.x] = sums[0]; }"
FIRST, EACH = "workgroupBarrier(); // first", "workgroupBarrier(); // each round"
CLAMPED = "total += select(0.0, load(group.x, i + lane), i + lane < params.width);"

# The edit, the start of the message, and the template lines of the accesses.
FAULTS = {
    "no_first_barrier": (FIRST, "", "race: `sums", [11, 14]),
    "no_barrier_in_the_loop": (EACH, "", "race: `sums", [14]),
    "no_barrier_for_near_lanes": (EACH, "if (span > 8u) { workgroupBarrier(); }", "race", [14]),
    "wrong_barrier": (FIRST, "storageBarrier();", "race: `sums", [11, 14]),
    "one_slot": ("sums[lane] = total", "sums[lane / 2u] = total", "race: `sums[0]`", [11]),
    "every_lane_stores": (LAST, "y[group.x] = sums[lane];", "race: `y[0]` is written twice", [17]),
    "one_output": ("y[group.x]", "y[0]", "race: `y[0]` is written twice by different", [17]),
    "discarded_read": (
        "i = lane; i < params.width; i += 64u) { total += load(group.x, i);",
        f"i = 0u; i < params.width; i += 64u) {{ {CLAMPED}",
        "out-of-bounds: `x[",
        [5, 10],
    ),
    "far_store": (
        LAST,
        f"{LAST} y[group.x * 64u + lane + 300u] = 0.0;",
        "out-of-bounds: `y[",
        [17],
    ),
    "past_shared": (LAST, f"{LAST} if (lane < 5u) {{ spare[lane] = 0.0; }}", "out-of-bounds", [17]),
    "unwritten_shared": ("= sums[0];", "= sums[0] + 0.0 * spare[1];", "uninitialized", [17]),
    "zero_divisor": (
        "= sums[0];",
        "= sums[0] + f32(0u / params.width);",
        "undefined: an integer is divided by zero",
        [17],
    ),
}
# WGSL zeroes workgroup memory and defines a zero divisor. Each GLSL barrier covers shared memory.
SOUND_IN = {"unwritten_shared": "wgsl", "zero_divisor": "wgsl", "wrong_barrier": "glsl"}
# Tint refuses a barrier in an `if`, so that fault is planted in an adopted GLSL source.
SOURCE = """\
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform P { uint rows, width; };
shared float sums[64];
#include "wait.glsl"
void main() {
    uint lane = gl_LocalInvocationIndex, row = gl_WorkGroupID.x;
    sums[lane] = 0.0;
    for (uint i = lane; i < width; i += 64) sums[lane] += x[row * width + i];
    barrier();
    for (uint span = 32; span > 0; span /= 2) {
        if (lane < span) { sums[lane] += sums[lane + span]; wait(); }
    }
    if (lane == 0) y[row] = sums[0];
}
"""
BY_SUBGROUPS = """\
enable subgroups;
{{ env.wgsl.resourceDeclarations }}
var<workgroup> sums: array<f32, 64>;
@compute @workgroup_size({{ workgroupSize }})
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32,
        @builtin(subgroup_size) size: u32, @builtin(subgroup_invocation_id) place: u32) {
    var total = 0.0;
    for (var i = lane; i < params.width; i += 64u) { total += x[group.x * params.width + i]; }
    total = subgroupAdd(total);
    sums[lane] = select(0.0, total, FIRST);
    workgroupBarrier();
    total = 0.0;
    for (var i = 0u; i < 64u; i++) { total += sums[i]; }
    if (lane == 0u) { y[group.x] = total; }
}
"""
LEADERS = {"any_size": "place == 0u", "only_8": "lane % 8u == 0u", "in_order": "lane % size == 0u"}


def project(folder, templates):
    files = {"total.py": "def reference(x):\n    return x.sum(axis=1)\n"}
    for name, text in templates.items():
        files[f"{name}.yaml"] = SPEC.format(name=name, shader=TRANSLATED.format(name=name))
        files[f"{name}.wgsl.jinja"] = text
    return write(folder, files)


def planted_in(name):
    old, new, *_ = FAULTS[name]
    assert old in SUM
    return SUM.replace(old, new)


def rows_of(answer):
    return {(row["op"], row["language"]): row for row in answer["results"]}


def diagnostics_of(answer, op):
    return [each for each in answer["diagnostics"] if re.match(rf"{op}\b", each["message"])]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    templates = {name: planted_in(name) for name in FAULTS} | {"sound": SUM}
    # WGSL takes a shift's count modulo 32, and so does its translation.
    templates["long_shift"] = SUM.replace("sums[0]", "sums[0] * f32(1u << (32u + lane))")
    templates |= {name: BY_SUBGROUPS.replace("FIRST", test) for name, test in LEADERS.items()}
    folder = project(tmp_path_factory.mktemp("planted"), templates)
    adopted = SPEC.format(name="adopted", shader="source: adopted.comp")
    header = "void wait() {\n    barrier();\n}\n"
    write(folder, {"adopted.yaml": adopted, "adopted.comp": SOURCE, "wait.glsl": header})
    invoke("build", ".", "-o", "out", cwd=folder)
    options = ["--pack", "out", "--backend", "sanitizer", "-j", "1"]
    return folder, report("test", ".", *options, cwd=folder, status=1)


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_one_message_at_its_template_lines(planted, name):
    _, answer = planted
    *_, start, lines = FAULTS[name]
    rows = rows_of(answer)
    for language in ("wgsl", "glsl"):
        row = rows[name, language]
        if SOUND_IN.get(name) == language:
            assert row["status"] == "passed"
        else:
            assert row["message"].startswith(start)
            assert row["sanitizer"]["finding"] == start.partition(":")[0]
    (error,) = diagnostics_of(answer, name)
    assert error["file"] == f"{name}.wgsl.jinja" and error["line"] in lines
    named = re.findall(rf"{name}\.wgsl\.jinja:(\d+)", " ".join(error["notes"]))
    assert {*lines} <= {*map(int, named)} <= {*lines, 17}


def test_sound_kernels_pass_in_every_call_and_subgroup_size(planted):
    rows = rows_of(planted[1])
    for language in ("wgsl", "glsl"):
        sound, by_subgroups = rows["sound", language], rows["any_size", language]
        assert rows["long_shift", language]["status"] == "passed"
        assert sound["status"] == by_subgroups["status"] == "passed"
        assert by_subgroups["calls"] >= sound["calls"] + 8 > 16


def test_an_adopted_source_is_traced_through_its_includes(planted):
    (error,) = diagnostics_of(planted[1], "adopted")
    assert (error["file"], error["line"]) == ("wait.glsl", 2)
    assert "divergent-barrier: a barrier is reached by 32 of the 64" in error["message"]
    assert error["notes"][0] == (
        "wait.glsl:2: invocation 0 of workgroup 0 reaches it, and invocation 32 does not, "
        "called from adopted.comp:14"
    )


@pytest.fixture(scope="module")
def by_default(planted):
    """The default run of faults that the driver hides: on it, and briefly in the sanitizer."""
    folder, _ = planted
    ops = ["sound", "only_8", "in_order", "discarded_read", "no_barrier_for_near_lanes"]
    options = ["--pack", "out", "--backend", "vulkan", "--device", "cpu", "-j", "1"]
    options += [word for op in ops for word in ("--op", op)]
    env = {"LP_NATIVE_VECTOR_WIDTH": "256"}
    assert report("test", ".", *options, "--no-sanitize", cwd=folder, env=env)["ok"]
    answer = report("test", ".", *options, "--junit", "junit.xml", cwd=folder, env=env, status=1)
    return folder, answer


def test_the_default_run_fails_what_the_driver_passes(by_default):
    folder, answer = by_default
    failed = {row["op"] for row in answer["results"] if row["status"] == "failed"}
    assert failed == {"only_8", "in_order", "discarded_read", "no_barrier_for_near_lanes"}
    assert {row["backend"] for row in answer["results"]} == {"vulkan"}
    failures = ElementTree.parse(folder / "junit.xml").getroot().iter("failure")
    assert {each.get("message") for each in failures} == {
        row["message"] for row in answer["results"] if row["op"] in failed
    }


@pytest.mark.parametrize(
    ("op", "subgroups"), [("only_8", r"of (4|16|128),"), ("in_order", "of 16, in shuffled order,")]
)
def test_a_kernel_that_assumes_its_subgroups_fails(by_default, op, subgroups):
    (error,) = diagnostics_of(by_default[1], op)
    assert " and should be " in error["message"]
    assert re.search(f"in subgroups {subgroups}.* seed 0", error["notes"][0])


def test_a_finding_gives_a_command_that_repeats_it(by_default):
    folder, answer = by_default
    (error,) = diagnostics_of(answer, "discarded_read")
    words = shlex.split(error["notes"][-1].removeprefix("repeat it: shadergen "))
    (again,) = report(*words, "-j", "1", cwd=folder, status=1)["diagnostics"]
    assert again["notes"] == error["notes"]
    assert again["message"] == error["message"].replace("in GLSL", "in WGSL")


def test_with_no_toolchain_spirv_is_sanitized_and_wgsl_is_not(planted, tmp_path):
    folder, _ = planted
    bare = {"PATH": str(tmp_path), "SHADERGEN_TOOLCHAIN_DIR": str(tmp_path)}
    words = ["test", "one_slot.yaml", "sound.yaml", "--pack", "out", "-j", "1"]
    answer = report(*words, "--backend", "sanitizer", cwd=folder, env=bare, status=1)
    rows = rows_of(answer)
    assert rows["sound", "glsl"]["status"] == "passed"
    assert rows["one_slot", "glsl"]["message"].startswith("race: `sums[0]`")
    assert rows["sound", "wgsl"]["status"] == "failed"
    assert rows["sound", "wgsl"]["message"].startswith("not sanitized: needs naga-cli")
    (race,) = (each for each in answer["diagnostics"] if "race" in each["message"])
    assert race["file"] == "one_slot.wgsl.jinja"
    assert "writes it, in `main`" in race["notes"][0]


def test_an_unknown_instruction_is_skipped_unless_the_sanitizer_was_asked_for(tmp_path):
    project(tmp_path, {})
    source = SOURCE.replace("wait(); }", "} barrier();").replace('#include "wait.glsl"', "")
    source = source.replace("450", "450\n#extension GL_ARB_shader_clock: enable")
    source = source.replace("= sums[0];", "= sums[0] + float(clock2x32ARB().x & 0u);")
    spec = SPEC.format(name="timed", shader="source: timed.comp")
    write(tmp_path, {"timed.yaml": spec, "timed.comp": source})
    reason = "not sanitized: uses the instruction OpReadClockKHR, which the sanitizer lacks"
    done = invoke("test", ".", "-j", "1", "--junit", "junit.xml", cwd=tmp_path, status=None)
    assert f"sanitizer: 0 clean, 0 failed, 1 skipped, in 0 calls\n  1 {reason}" in done.stdout
    assert "1 failed" not in done.stdout
    skipped = ElementTree.parse(tmp_path / "junit.xml").getroot().iter("skipped")
    assert reason in [each.get("message") for each in skipped]
    answer = report("test", ".", "--backend", "sanitizer", "-j", "1", cwd=tmp_path, status=1)
    assert [(row["status"], row["message"]) for row in answer["results"]] == [("failed", reason)]
    invoke("test", ".", "--backend", "sanitizer", "--no-sanitize", cwd=tmp_path, status=2)
