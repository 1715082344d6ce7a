"""`diff` has a kind for each field of the manifest."""

import copy

import msgspec
import pytest

from shadergen.pack import manifest
from shadergen.pack.diff import compare
from shadergen.pack.manifest import Encoding, View
from shadergen.pack.reader import Pack

# Every field is listed here, so that a new one fails the test below until `diff` has a rule for it.
COMPARED = {
    "Op": "axes dimensions attributes variants prefer license",
    "Axis": "default view_of",
    "Attribute": "type default view_of count",
    "Variant": "id axes features limits requires when let inputs outputs scratch passes "
    "spirv_features tint_features naga_features optional makers",
    "Tensor": "dtype shape alias encoding view bytes group strided",
    "Pass": "name files bindings params constants overrides workgroup_size let workgroups indirect "
    "subgroup_size zero_workgroup_memory stage",
    "Files": "wgsl wgsl_naga glsl spirv wgsl_tint",
    "Field": "name type offset value formula",
    "Manifest": "ops",
}
# These are prose, or show in the fields above.
IGNORED = {
    "Op": "summary spec",
    "Axis": "implied",
    "Variant": "kernel tunables",
    "Manifest": "profile profile_limits",
}


@pytest.mark.parametrize("record", COMPARED)
def test_every_field_is_compared_or_ignored_on_purpose(record):
    fields = {each.name for each in msgspec.structs.fields(getattr(manifest, record))}
    assert fields == {*COMPARED[record].split(), *IGNORED.get(record, "").split()}


def findings(old, new):
    return {f"{change.kind}: {change.what}" for change in compare(old, new)}


def changed(old, record, **values):
    new = copy.deepcopy(old)
    op = new.ops["scale"]
    # Variants share what they repeat, and only this one is to change.
    variant = op.variants[0] = copy.deepcopy(op.variants[0])
    step = variant.passes[0]
    target = {
        "axis": op.axes["negate"],
        "attribute": op.attributes["factor"],
        "variant": variant,
        "x": variant.inputs["x"],
        "pass": step,
        "files": step.files,
        "field": step.params.fields[1],
    }[record]
    for name, value in values.items():
        setattr(target, name, value(target) if callable(value) else value)
    return new


OTHER_FILE = manifest.File("other.wgsl", "0" * 64)
CHANGES = [
    ("axis", {"view_of": ["x"]}, "body: axis `negate` now makes views of other tensors", None),
    (
        "attribute",
        {"view_of": "x"},
        "contract: attribute `factor` has another meaning as an offset or a stride",
        None,
    ),
    ("variant", {"optional": True}, "body: is now `optional`", "body: is no longer `optional`"),
    ("variant", {"makers": ["amd"]}, "body: `makers` changed", None),
    (
        "variant",
        {"features": ["subgroupSize32"]},
        "contract: needs the feature `subgroupSize32`",
        "body: no longer needs `subgroupSize32`",
    ),
    (
        "variant",
        {"spirv_features": ["RayQueryKHR"]},
        "contract: needs the feature `RayQueryKHR`",
        "body: no longer needs `RayQueryKHR`",
    ),
    (
        "variant",
        {"tint_features": ["a"]},
        "contract: needs the feature `a` in WGSL for tint",
        "body: no longer needs `a` in WGSL for tint",
    ),
    (
        "variant",
        {"naga_features": ["a"]},
        "contract: needs the feature `a` in WGSL for naga",
        "body: no longer needs `a` in WGSL for naga",
    ),
    ("x", {"encoding": Encoding("q", 32, 18)}, "contract: input `x` has another encoding", None),
    ("x", {"view": View(0, 0, 1)}, "contract: input `x` has another view", None),
    ("x", {"strided": True}, "contract: input `x` has another view", None),
    ("x", {"group": 0}, "contract: input `x` has another type, size or alias", None),
    ("attribute", {"count": 2}, "contract: attribute `factor` has another type or default", None),
    ("x", {"bytes": "n"}, "contract: input `x` has another type, size or alias", None),
    ("pass", {"stage": "vert"}, "contract: stage changed", None),
    ("pass", {"indirect": "x"}, "contract: grid changed", None),
    ("pass", {"subgroup_size": 32}, "contract: subgroup size changed", None),
    (
        "pass",
        {"zero_workgroup_memory": False},
        "body: workgroup memory need no longer start at zero",
        "contract: workgroup memory must now start at zero",
    ),
    ("field", {"formula": ["*", "factor", 2.0]}, "contract: params changed", None),
    ("files", {"wgsl_tint": OTHER_FILE}, "body: WGSL changed", None),
    (
        "files",
        {"wgsl_tint": lambda files: files.wgsl, "wgsl": None},
        "contract: WGSL for naga removed",
        "addition: WGSL for naga added",
    ),
]


@pytest.mark.parametrize(("record", "values", "forward", "back"), CHANGES)
def test_each_field_has_its_kind(scale_pack, record, values, forward, back):
    old = Pack(scale_pack).manifest
    new = changed(old, record, **values)
    assert (findings(old, new), findings(new, old)) == ({forward}, {back or forward})


def test_a_feature_that_spreads_from_spirv_to_wgsl_is_a_new_need(scale_pack):
    plain = Pack(scale_pack).manifest
    old = changed(plain, "variant", spirv_features=["subgroups"])
    new = changed(plain, "variant", features=["subgroups"])
    assert findings(old, new) == {"contract: needs the feature `subgroups` in WGSL"}
