"""`shadergen test` against planted faults, a failing driver and broken references."""

import re
import shlex
import shutil
from xml.etree import ElementTree

import pytest

from support import SPECS, TEMPLATES, shadergen, write
from support.inprocess import invoke, report
from support.row_totals import GLSL, SPEC, WGSL, edited, examined, project

WRONG_VALUE = r"y\[\d+\] is \S+, and should be \S+; [\d,]+ of [\d,]+ elements are wrong"

# What is replaced, by what, and the report that it must draw.
FAULTS = {
    "dropped_tail": ("i < params.width", "i < params.width / 4u * 4u", WRONG_VALUE),
    "f16_accumulator": (
        "total += x[row * params.width + i];",
        "total = unpackHalf2x16(packHalf2x16(vec2(total + x[row * params.width + i]))).x;",
        WRONG_VALUE,
    ),
    "wrong_identity": ("total = 0.0", "total = 1.0", WRONG_VALUE),
    "write_past_the_end": (
        "row >= params.rows",
        "row > params.rows",
        r"`y` has (\d+) elements, and element \1 was written",
    ),
    "read_past_the_end": (
        "y[row] = total;",
        "y[row] = total + x[params.rows * params.width];",
        r"y\[0\] ",
    ),
    "unfolded_grid": (
        " + id.y * {{ DISPATCH_FOLD_WIDTH * workgroupSize }}u",
        "",
        r"y\[65535\] was never written",
    ),
    "unwritten_output": (
        "y[row] = total;",
        "if (params.width > 0u) { y[row] = total; }",
        r"y\[0\] was never written",
    ),
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """One run of the sound op, and of a copy of it for each fault."""
    folder = project(tmp_path_factory.mktemp("planted"))
    for name, (old, new, _) in FAULTS.items():
        changes = [("name: total", f"name: {name}"), ("template: total", f"template: {name}")]
        changes += {
            "write_past_the_end": [("workgroupSize: [1]", "workgroupSize: [4]")],
            "unfolded_grid": [("rows <= 40 and ", "")],
        }.get(name, [])
        wgsl = edited(WGSL, (old, new.replace("Half2x16", "2x16float")))
        files = {"yaml": edited(SPEC, *changes), "wgsl.jinja": wgsl}
        files["glsl.jinja"] = edited(GLSL, (old, new))
        write(folder, {f"{name}.{suffix}": text for suffix, text in files.items()})
    write(
        folder,
        {"folded.yaml": edited(SPEC, ("name: total", "name: folded"), ("rows <= 40 and ", ""))},
    )
    answer = examined(folder, "--seed", "5", "--junit", "reports/junit.xml", status=1)
    assert "results" in answer, answer
    return folder, answer


def test_each_planted_fault_fails_on_both_back_ends_and_sound_ops_pass(planted):
    _, answer = planted
    rows = {(row["op"], row["backend"]): row for row in answer["results"]}
    for backend in ("webgpu", "vulkan"):
        for name in ("total", "folded"):
            assert rows[name, backend]["status"] == "passed"
        for name, (_, _, expected) in FAULTS.items():
            assert rows[name, backend]["status"] == "failed", name
            assert re.match(expected, rows[name, backend]["message"]), name


def test_a_changed_input_fails(tmp_path):
    project(tmp_path)
    fault = ("y[row] = total;", "y[row] = total; x[row * params.width] = 7.0;")
    write(
        tmp_path, {"total.wgsl.jinja": edited(WGSL, fault), "total.glsl.jinja": edited(GLSL, fault)}
    )
    # Only where every buffer is declared read-write does such a shader compile.
    invoke("build", "total.yaml", "--read-write", cwd=tmp_path)
    answer = report("test", "total.yaml", "--pack", "out", "-j", "1", cwd=tmp_path, status=1)
    assert [row["message"] for row in answer["results"]] == ["the input `x` was changed"] * 2


def test_a_failure_names_its_call_and_a_command_that_repeats_it(planted):
    folder, answer = planted
    *_, row = (row for row in answer["results"] if row["op"] == "dropped_tail")
    heading = f"{row['variant']} on {row['backend']}: {row['message']}"
    (failure,) = (each for each in answer["diagnostics"] if each["message"] == heading)
    call, command = failure["notes"]
    assert re.fullmatch(r"with rows=\d+, width=\d+, seed 5", call)
    words = shlex.split(command.removeprefix("repeat it: shadergen "))
    again = shadergen(*words, cwd=folder, status=1)
    assert all(part in again.stderr for part in (heading, call, command))
    assert "0 passed, 1 failed" in again.stdout
    other = report(*words, "--seed", "6", cwd=folder, status=1)
    assert other["results"][0]["message"] != row["message"]


def test_junit_has_a_case_for_each_result(planted):
    folder, answer = planted
    root = ElementTree.parse(folder / "reports" / "junit.xml").getroot()
    cases = {(case.get("classname"), case.get("name")): case for case in root.iter("testcase")}
    assert len(cases) == len(answer["results"]) == sum(int(suite.get("tests")) for suite in root)
    assert sum(int(suite.get("failures")) for suite in root) == 2 * len(FAULTS)
    for row in answer["results"]:
        case = cases[f"{row['op']}.{row['backend']}", row["variant"]]
        found = [(each.tag, each.get("message"), "repeat it" in each.text) for each in case]
        assert found == ([("failure", row["message"], True)] if row["status"] == "failed" else [])


def test_faults_in_a_copy_of_the_library_fail_its_own_cases(library, tmp_path):
    shutil.copytree(SPECS, tmp_path / "specs")
    shutil.copytree(TEMPLATES, tmp_path / "templates")
    faults = {
        "walk": [("for (; step < end;", 'for (; step{{ " + 1u" if op == "l1" }} < end;')],
        "operators/scaled": [("State(plain, ", "State(quantizeToF16(plain), ")],
        "operators/prod": [("IDENTITY = State(Chunk(1.0)", "IDENTITY = State(Chunk(0.0)")],
    }
    for name, changes in faults.items():
        path = tmp_path / "templates" / "reduce" / f"{name}.wgsl.jinja"
        path.write_text(edited(path.read_text(), *changes))
    last = library.op("reduce").variants[-1]
    where = [f"kernel == {last.kernel!r}", *(f"{n} == {v!r}" for n, v in last.tunables.items())]
    options = ["--where", " and ".join(where), "--set", "dtype=f32", "--set", "op=l1,mean,prod"]
    options += ["--backend", "webgpu", "-j", "1"]
    answer = report("test", "specs/reduce.yaml", *options, cwd=tmp_path, status=1)
    assert [row["status"] for row in answer["results"]] == ["failed"] * 3
    assert all(" and should be " in row["message"] for row in answer["results"])


# The worker that runs the shaders also loads the reference, which so can break its driver.
FAILING_DRIVER = """\
import os, resource, signal, time
from shadergen.runtime.shared.device import DeviceError, Dispatch, Region
from shadergen.runtime.vulkan.device import VulkanDevice

def run(device, pack, launches, memories, real=VulkanDevice.run):
    lanes = launches[0].step.workgroup_size[0] if launches else 0
    if lanes == 2:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    if lanes == 3:
        time.sleep(600)
    if lanes == 4:
        raise DeviceError("Vulkan failed: VkErrorDeviceLost")
    if lanes == 5:
        # The validation layer objects to a binding that is not aligned.
        regions = {name: Region(memory, 4, 16) for name, memory in memories.items()}
        device.record(pack, [[Dispatch(launches[0], regions)]])
    return real(device, pack, launches, memories)

VulkanDevice.run = run

def reference(x, workgroupSize):
    if workgroupSize == 6:
        os._exit(3)
    return x.sum(axis=1)
"""


def test_a_crash_a_hang_a_lost_device_and_a_validation_error_each_fail_one_variant(tmp_path):
    project(tmp_path, ("[1]", "[1, 2, 3, 4, 5, 6, 7]"), reference=FAILING_DRIVER)
    answer = examined(tmp_path, "--backend", "vulkan", "--timeout", "4", status=1)
    assert [(row["status"], row["message"].split(" VUID-")[0]) for row in answer["results"]] == [
        ("passed", ""),
        ("failed", "the driver crashed (Segmentation fault)"),
        ("failed", "the driver hung: no answer in 4 s"),
        ("failed", "Vulkan failed: VkErrorDeviceLost"),
        ("failed", "Vulkan's validation layer reports"),
        ("failed", "the reference crashed (status 3)"),
        ("passed", ""),
    ]
    assert {each["notes"][0] for each in answer["diagnostics"]} == {"with rows=3, width=8, seed 0"}


@pytest.mark.parametrize(
    ("reference", "place", "phrase"),
    [
        ("def reference(x):\n    return x.summ()\n", "total.py:2", "raised AttributeError"),
        ("import math\ndef reference(x)\n", "total.py:2", "raised SyntaxError"),
        ("import sys\nsys.exit(3)\n", "total.py:2", "raised SystemExit"),
        ("def referense(x): ...\n", "total.yaml:17", "did you mean `referense`"),
        (
            "def reference(x): return x\n",
            "total.yaml:17",
            "must return `y`, numbers of the shape [3]",
        ),
        ("def reference(x): return ['a'] * 3\n", "total.yaml:17", "must return `y`"),
    ],
)
def test_a_broken_reference_is_located(tmp_path, reference, place, phrase):
    project(tmp_path, reference=reference)
    (error,) = examined(tmp_path, "--backend", "vulkan", status=1)["diagnostics"]
    assert f"{error['file']}:{error['line']}" == place
    assert phrase in error["message"]


def test_a_reference_that_contradicts_a_case_is_blamed(tmp_path):
    case = "{name: ones, call: {rows: 1, width: 2}, data: {x: [1]}, expect: {y: [3]}}"
    project(tmp_path, ("tests:\n", f"tests:\n  cases: [{case}]\n"))
    (error,) = examined(tmp_path, "--backend", "vulkan", status=1)["diagnostics"]
    assert (error["file"], error["line"]) == ("total.yaml", 19)
    assert "the reference fails this case" in error["message"]
