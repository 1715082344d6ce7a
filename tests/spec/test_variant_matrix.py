"""Which variants a command takes, and what they are called."""

import re

import pytest

from support.projects import BARE, Project

SPEC = """
    axes:
      dtype: [f32, f16]
      fused: [false, true]
    derive: {narrow: dtype == "f16"}
    onRequest: [fused]
    kernels:
      - name: tiled
        template: t
        tunables: {size: [64, 128]}
        derive: {large: size > 64}
        onRequest: [large]
        requires: [{test: size % 32 == 0, message: a tile is whole subgroups}]
      - name: plain
        template: t
        exclude: [narrow]
    """


@pytest.fixture
def project(tmp_path):
    template = BARE["wgsl"] + "// {{ dtype }} {{ fused }} {{ size | default(0) }}\n"
    return Project(tmp_path).op(SPEC, wgsl=template)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "tiled-f32-size64 plain-f32 tiled-f16-size64"),
        (["--set", "dtype=f16"], "tiled-f16-size64"),
        (["--set", "dtype=f16", "--set", "fused=true"], "tiled-f16-fused-size64"),
        (["--set", "dtype=f16", "--set", "size=128,64"], "tiled-f16-size128 tiled-f16-size64"),
        (["--set", "dtype=f32", "--set", "size=96"], "tiled-f32-size96 plain-f32"),
        (["--where", "narrow"], "tiled-f16-size64"),
        (["--where", "kernel == 'plain'"], "plain-f32"),
        (["--where", "size == 64 and not narrow"], "tiled-f32-size64"),
        (
            ["--all", "--where", "narrow and fused"],
            "tiled-f16-fused-size64 tiled-f16-fused-size128",
        ),
        (["--where", "fused"], ""),
    ],
)
def test_requests(project, arguments, expected):
    assert project.ids(*arguments) == [f"op-{name}" for name in expected.split()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "dtpye=f32"], "no axis or tunable `dtpye`; did you mean `dtype`?"),
        (["--set", "dtype=i8"], "the axis `dtype` has no value `i8`; it has f32, f16"),
        (["--set", "size=big"], "`size` takes values like 64, 128, not `big`"),
        (["--set", "size=1.5"], "`size` takes values like"),
        (["--set", "size=100"], "a tile is whole subgroups: size=100 breaks `size % 32 == 0`"),
        (["--where", "dtype == f32"], "unknown name `f32` in --where; put a string in quotes"),
        (["--where", "dtype =="], "in `dtype ==`: unexpected"),
        (["--where", "dtype + 1"], "in `dtype + 1`:"),
    ],
)
@pytest.mark.parametrize("command", ["list", "build"])
def test_a_wrong_request(project, command, arguments, message):
    printed = project.error(command, *arguments)
    assert message in printed
    assert printed.count("error:") == 1


def test_a_request_for_nothing_builds_nothing(project):
    assert "no variant is left to build" in project.error("build", "--where", "fused")


def test_an_unlisted_string_cannot_carry_code(tmp_path):
    project = Project(tmp_path).op("template: t\ntunables: {mode: [fast]}")
    assert project.ids("--set", "mode=slow") == ["op-slow"]
    assert "takes values like fast" in project.error("list", "--set", "mode=a; b()")


def test_a_setting_leaves_ops_without_that_name_alone(project):
    project.write({"specs/other.yaml": "name: other\ntemplate: t"})
    assert project.ids("--set", "dtype=f16") == ["op-tiled-f16-size64", "other"]


def test_list_as_text(project):
    assert project.run("list").stdout == (
        "op-tiled-f32-size64  dtype=f32, fused=false, size=64\n"
        "op-plain-f32         dtype=f32, fused=false\n"
        "op-tiled-f16-size64  dtype=f16, fused=false, size=64\n"
        "3 variants\n"
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "f32 false 64"),
        (["--set", "fused=true", "--set", "size=256"], "f32 true 256"),
        (["--kernel", "plain"], "f32 false 0"),
    ],
)
def test_render_takes_the_first_that_matches(project, arguments, expected):
    assert project.render("wgsl", *arguments).endswith(f"// {expected}\n")


def test_render_reaches_a_kernel_that_is_wholly_on_request(project):
    project.edit("specs/op.yaml", "exclude: [narrow]", "onRequest: [true]")
    assert project.render("wgsl", "--kernel", "plain").endswith("// f32 false 0\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--lang", "glsl"], "`t` has no GLSL"),
        (["--lang", "wgsl", "--kernel", "tile"], "no kernel `tile`; did you mean `tiled`?"),
        (["--lang", "wgsl", "--pass", "second"], "no pass `second`\n  there are: main"),
        (["--lang", "wgsl", "--kernel", "plain", "--set", "dtype=f16"], "no variant of op"),
    ],
)
def test_render_says_what_is_missing(project, arguments, message):
    assert message in project.error("render", "specs/op.yaml", *arguments)


def test_wrong_usage_exits_2(project):
    assert "NAME=V,V" in project.run("list", "--set", "dtype", status=2).stderr


AWKWARD = ["sum", "Sum", "SUM", "a+b", "a*b", "a_b", "../up", "é", "x" * 300, "x" * 301, "", "flag"]
AWKWARD += ["value2", 2, -2, 2.5, 2e-5, "con"]


def ids_by_value(project, values):
    project.op(f"template: t\naxes: {{value: {values!r}, flag: [false, true]}}")
    listed = project.report("list")["variants"]
    return {repr(each["axes"]): each["id"] for each in listed}


def test_ids_are_short_plain_and_distinct_without_case(tmp_path):
    ids = ids_by_value(Project(tmp_path), AWKWARD).values()
    assert len({name.lower() for name in ids}) == 2 * len(AWKWARD)
    assert all(re.fullmatch(r"[\w-]{1,111}", name, re.ASCII) for name in ids)
    assert {"op-sum", "op-sum-flag", "op-value2"} <= set(ids)


def test_an_id_survives_new_values(tmp_path):
    project = Project(tmp_path)
    everything = ids_by_value(project, AWKWARD[::-1])
    for value in AWKWARD:
        assert ids_by_value(project, [value]).items() <= everything.items()


def test_two_variants_never_share_an_id_in_silence(tmp_path):
    project = Project(tmp_path).op("template: t\naxes: {pre: [false, relu], post: [false, relu]}")
    assert "two variants would both be named `op-relu`" in project.error("build")


def test_the_longest_names_make_a_pack(tmp_path):
    long = "n" * 63
    spec = f"""
        name: {long}o
        axes: {{{long}a: [1]}}
        features: [subgroups]
        passes: [{{name: {long}p, template: t}}, {{name: {long}q, template: t}}]
        """
    project = Project(tmp_path).op().write({"specs/op.yaml": spec})
    project.build()
    assert max(len(path.name) for path in project.out.rglob("*")) < 200
    assert len(list(project.out.rglob("*.naga.wgsl"))) == 1
