"""The lints run on WGSL and WESL as they do on GLSL, in loose files, in builds and in packs."""

from support import write
from support.inprocess import places, report
from support.projects import Project

WGSL = """\
@group(0) @binding(0) var<storage, read_write> y: array<vec4f>;
fn fill(l: u32) {
    y[l / 4u][l % 4u] = 1.0;
    var t: array<f32, 3000>; t[l] = 1.0;
    y[l] = vec4(tanh(t[l + 1u] + y[0].x), tanh(clamp(y[1].x, -9.0, 9.0)), f32(i32(l) - 1 % -3), 0);
}
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) l: u32) { fill(l); }
"""
NAMES = {3: "component-store", 4: "private-memory", 5: "unbounded-tanh"}


def warnings(answer):
    return {place: text.rpartition("(")[2][:-1] for place, text in places(answer).items()}


def test_in_loose_files(tmp_path):
    library, _, main = WGSL.partition("@compute")
    files = {
        "a.wgsl": WGSL,
        "lib.wesl": library,
        "b.wesl": f"import package::lib::fill;@compute{main}",
    }
    answer = report("check", ".", "--deny", "all", cwd=write(tmp_path, files), status=1)
    assert warnings(answer) == {
        f"{file}:{n}": NAMES[n] for file in ("a.wgsl", "lib.wesl") for n in NAMES
    }


def test_in_a_build_and_its_pack(tmp_path):
    project = Project(tmp_path).op("template: t", wgsl=WGSL)
    assert warnings(project.build()) == {f"specs/t.wgsl.jinja:{n}": NAMES[n] for n in NAMES}
    assert list(warnings(project.report("check", "out")).values()) == list(NAMES.values())


def test_wgsl_that_naga_cannot_compile_is_said_to_be_unlinted(tmp_path):
    answer = report("check", ".", cwd=write(tmp_path, {"a.tint.wgsl": WGSL}))
    assert any(each["remark"].startswith("not linted") for each in answer["remarks"])


def test_a_constant_that_several_functions_pass_on_is_no_variable(tmp_path):
    text = """
        @group(0) @binding(0) var<storage, read_write> y: array<vec4f>;
        fn put(i: u32) { y[0][i] = 1.0; }
        fn far() { if (y[1].x > 0) { if (y[1].y > 0) { if (y[1].z > 0) { put(2u); } } } }
        fn near() { if (y[2].x > 0) { put(2u); } }
        @compute @workgroup_size(1) fn main() { far(); near(); }
        """
    assert report("check", ".", cwd=write(tmp_path, {"a.wgsl": text}))["diagnostics"] == []
