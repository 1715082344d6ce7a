"""The smallest spec and a full one, through the real validators, down to their launch plans."""

import json
import os
import re
import struct

import jsonschema
import pytest
import yaml

from shadergen.expressions.tree import Refusal
from shadergen.pack.plan import Target
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.validate.profiles import PROFILES
from shadergen.yaml_document import plain_value
from support import ROOT, SPECS, write
from support.inprocess import invoke
from support.projects import SCALE, Project, only

EXAMPLES = ROOT / "tests" / "support" / "language"
SNAPSHOTS = ROOT / "tests" / "spec" / "snapshots"
DEVICE = Target("spirv", frozenset({"f16"}), PROFILES["webgpu"].limits, 1 << 40)
DEFAULTS = {"dtype": "f32", "op": "sum", "hasBias": False}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    invoke("build", EXAMPLES, cwd=folder)
    return Pack(folder / "out")


def plan(pack, rows, cols, **axes):
    scalars = {"rows": rows, "cols": cols, "scale": 0.5}
    return select(pack.op("column_reduce"), DEFAULTS | axes, scalars, DEVICE).plan


def test_the_smallest_spec_takes_its_bindings_from_the_shader(pack):
    variants = pack.op("blur").variants
    assert [variant.id for variant in variants] == ["blur-radius1", "blur-radius2", "blur-radius4"]
    (step,) = variants[0].passes
    assert [(b.binding, b.name, b.access) for b in step.bindings] == [
        (0, "image", "read"),
        (1, "blurred", "write"),
    ]
    assert step.workgroup_size == (64, 1, 1)
    assert step.workgroups is None
    assert [file.path for file in step.files.present()] == [
        "wgsl/blur/blur-radius1.wgsl",
        "glsl/blur/blur-radius1.comp",
        "spirv/blur/blur-radius1.spv",
    ]


def test_the_full_spec_has_every_variant_but_the_excluded(pack):
    op = pack.op("column_reduce")
    assert len(op.variants) == (3 * 3 - 1) * 2 * 3
    assert [(v.kernel, v.tunables.get("split")) for v in op.variants[:3]] == [
        ("split_k", 64),
        ("split_k", 8),
        ("direct", None),
    ]
    assert {name: (axis.default, axis.implied) for name, axis in op.axes.items()} == {
        "dtype": ("f32", True),
        "op": ("sum", False),
        "hasBias": (False, True),
    }
    for variant in op.variants:
        assert variant.features == (["f16"] if variant.axes["dtype"] == "f16" else [])
        assert ("bias" in variant.inputs) == variant.axes["hasBias"]


@pytest.mark.parametrize(("rows", "split"), [(2048, 64), (2047, 8), (256, 8), (255, None)])
def test_selection_takes_the_first_whose_when_holds(pack, rows, split):
    assert plan(pack, rows, 10).variant.tunables.get("split") == split


def test_a_plan_has_scratch_params_and_grids(pack):
    found = plan(pack, 4096, 300, dtype="f16", op="logsumexp", hasBias=True)
    assert (found.buffers["partials"].dtype, found.buffers["partials"].shape) == (
        "f32",
        (2, 64, 300),
    )
    partial, combine = found.launches
    assert (partial.grid, partial.params) == ((128, 1, 1), struct.pack("<II", 4096, 300))
    assert (combine.grid, combine.params) == ((2, 1, 1), struct.pack("<If", 300, 0.5))
    assert [binding.name for binding in combine.step.bindings] == ["partials", "bias", "y"]


def test_a_plan_folds_a_long_grid_and_skips_an_empty_one(pack):
    assert plan(pack, 1, 64 * 65536).launches[0].grid == (65535, 2, 1)
    empty = plan(pack, 5, 0)
    assert empty.launches == []
    assert empty.buffers["y"].size == 4


def test_a_precondition_refuses_a_call(pack):
    with pytest.raises(Refusal, match="requires rows < 2147483648"):
        plan(pack, 2**31, 0)


def test_identical_shaders_are_stored_once(pack):
    op = pack.op("column_reduce")
    for form in ("wgsl", "glsl", "spirv"):
        files = [getattr(step.files, form) for variant in op.variants for step in variant.passes]
        stored = list((pack.folder / form / "column_reduce").iterdir())
        assert len(stored) == len({pack.read(file) for file in files}) < len(files)


@pytest.mark.parametrize("language", ["wgsl", "glsl"])
@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("blur", "blur-radius1"),
        ("column_reduce", "column_reduce-split_k-f16-logsumexp-hasBias-workgroupSize256-split8"),
    ],
)
def test_snapshots(pack, name, variant, language):
    """`UPDATE_SNAPSHOTS=1 pytest` writes them anew."""
    (found,) = [each for each in pack.op(name).variants if each.id == variant]
    text = pack.read(getattr(found.passes[-1].files, language)).decode()
    snapshot = SNAPSHOTS / f"{name}.{language}"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(text)
    assert text == snapshot.read_text()


def test_render_prints_what_build_stores(pack):
    arguments = ["--kernel", "split_k", "--pass", "pass2", "--set", "op=max", "--set", "split=8"]
    done = invoke("render", "column_reduce.yaml", "--lang", "glsl", *arguments, cwd=EXAMPLES)
    step = plan(pack, 256, 1, op="max").launches[1].step
    assert done.stdout.encode() == pack.read(step.files.glsl)


def test_render_takes_the_kernel_that_can_be_set_not_one_that_derives_the_name(tmp_path):
    spec = """
        name: a
        kernels:
          - {name: fixed, derive: {lanes: 8}, template: a}
          - {name: tuned, tunables: {lanes: [4]}, template: a}
        """
    write(tmp_path, {"a.yaml": spec, "a.wgsl.jinja": "const LANES = {{ lanes }};"})
    done = invoke("render", "a.yaml", "--lang", "wgsl", "--set", "lanes=2", cwd=tmp_path)
    assert "const LANES = 2;" in done.stdout


def test_the_documented_specs_expand(tmp_path):
    page = (ROOT / "docs" / "spec.md").read_text("utf-8")
    blur, full = re.findall(r"```yaml\n(name: .*?)```", page, re.DOTALL)
    write(tmp_path, {"specs/blur.yaml": blur, "specs/full.yaml": full})
    assert invoke("list", cwd=tmp_path).stdout == invoke("list", EXAMPLES, cwd=tmp_path).stdout


def test_the_documented_template_builds(tmp_path):
    page = (ROOT / "docs" / "templates.md").read_text("utf-8")
    template = re.search(r"```jinja\n(.*?)```", page, re.DOTALL)[1]
    project = Project(tmp_path, only("wgsl", SCALE) | {"templates/scale.wgsl.jinja": template})
    assert project.build("--set", "hasBias=false")["shaders"]["wgsl"] == 2


def published(kind):
    schema = json.loads((ROOT / "docs" / "schema" / f"{kind}.json").read_bytes())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("kind", ["spec", "manifest"])
def test_the_published_schemas_are_current(kind):
    path = f"docs/schema/{kind}.json"
    printed = invoke("schema", kind, cwd=ROOT).stdout
    assert (ROOT / path).read_text() == printed, f"run: shadergen schema {kind} > {path}"


def as_data(node):
    """A document as a YAML 1.2 editor sees it, once `<<` has been merged."""
    if isinstance(node, yaml.MappingNode):
        yaml.SafeLoader("").flatten_mapping(node)
        return {key.value: as_data(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [as_data(item) for item in node.value]
    return node.value if node.style else plain_value(node.value)


def test_specs_follow_the_published_schema():
    schema = published("spec")
    for path in [*SPECS.glob("*.yaml"), *EXAMPLES.glob("*.yaml")]:
        spec = as_data(yaml.compose(path.read_text("utf-8")))
        assert [error.message for error in schema.iter_errors(spec)] == [], path
    assert not schema.is_valid({"name": "op", "axis": {}})


def test_a_manifest_follows_the_published_schema(pack):
    manifest = json.loads((pack.folder / "manifest.json").read_bytes())
    published("manifest").validate(manifest)
    del manifest["ops"]["blur"]["variants"][0]["passes"]
    assert not published("manifest").is_valid(manifest)


def test_the_library_manifest_follows_the_published_schema(library_pack):
    manifest = json.loads((library_pack / "manifest.json").read_bytes())
    for op in manifest["ops"].values():
        op["variants"] = list({each["kernel"]: each for each in op["variants"]}.values())
    published("manifest").validate(manifest)
