"""For random calls and devices, every generated planner gives the plan that Python gives."""

import random
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from export import calls, hosts, tools
from export.answers import expected
from export.subsets import subset
from shadergen.export.signature import describe_axis
from shadergen.export.subset import SHADER_LANGUAGES, embedded
from shadergen.pack.layouts import REFUSALS
from shadergen.pack.reader import Pack
from shadergen.spec.load import load
from support import SPECS
from support.inprocess import invoke

AWKWARD = Path(__file__).parent
SEED = 20261225


@pytest.fixture(scope="module")
def awkward_pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    tunings = [f"--tuning={AWKWARD / name}" for name in ("device_tuning.yaml", "tuning.yaml")]
    invoke("build", AWKWARD / "specs", *tunings, cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module")
def whole_pack(library_pack, tmp_path_factory):
    """Every variant of the library, with stand-ins for the shaders."""
    folder = tmp_path_factory.mktemp("whole")
    return subset(library_pack, folder, lambda op: op.variants, stand_ins=True)


def vendored_ops(pack, form):
    """Each op with only the variants that have this form."""
    for name, op in pack.manifest.ops.items():
        variants = [v for v in op.variants if all(embedded(step, form) for step in v.passes)]
        if variants:
            axes = [describe_axis(op, axis, variants) for axis in op.axes]
            yield SimpleNamespace(name=name, op=replace(op, variants=variants), axes=axes)


def compare(folder, source, host, form, count, examples=None):
    """Returns the answers for each op, once they are known to be Python's."""
    language = host.replace("++", "")
    prefix = ["--prefix", hosts.PREFIX] if language == "c" else []
    invoke("vendor", source, "ops", "--lang", language, "--shaders", form, *prefix, cwd=folder)
    pack, generator = Pack(source), random.Random(SEED)
    ops = list(vendored_ops(pack, form))
    needs = [v.features_for(*SHADER_LANGUAGES[form]) for each in ops for v in each.op.variants]
    features = sorted({"f16", "f64"}.union(*needs))
    cases = [
        (tables, call, calls.line_of(index, tables, call))
        for index, tables in enumerate(ops)
        for call in calls.random_calls(
            generator, tables, count(tables.name), (examples or {}).get(tables.name)
        )
    ]
    command = hosts.driver(host, folder, ops, form, features)
    given = "".join(line for *_, line in cases)
    printed = tools.run(*command, cwd=folder, given=given, ASAN_OPTIONS="detect_leaks=0")
    answers = {tables.name: [] for tables in ops}
    for (tables, call, _), answer in zip(cases, printed.split("\0")[:-1], strict=True):
        wanted = expected(pack, tables, call, form, features)
        assert answer in wanted if wanted else answer.startswith("refused "), (tables.name, call)
        answers[tables.name].append(answer)
    return answers


@pytest.mark.parametrize(("host", "form"), [("c", "spirv"), ("ts", "wgsl"), ("rust", "wgsl-naga")])
@pytest.mark.heavy
def test_every_library_op(whole_pack, library, tmp_path, host, form):
    examples = {path.stem: load(path).spec.tests.calls for path in SPECS.glob("*.yaml")}
    answers = compare(tmp_path, whole_pack, host, form, lambda _: 1000, examples)
    assert answers.keys() == library.manifest.ops.keys()
    for name, own in answers.items():
        refused = [answer.startswith("refused") for answer in own]
        assert refused.count(True) >= 5 and refused.count(False) >= 5, name


@pytest.mark.parametrize(
    ("host", "form"),
    [("c", "wgsl-naga"), ("c++", "spirv"), ("ts", "wgsl"), ("rust", "spirv")],
)
def test_awkward_ops(awkward_pack, tmp_path, host, form):
    counts = {"edges": 800, "layouts": 2000, "ranks": 2500}
    answers = compare(tmp_path, awkward_pack, host, form, lambda op: counts.get(op, 100))
    only = "planner" if form == "spirv" else "shadergen"
    assert answers.keys() == {"View", "blur", "edges", "layouts", "match", "my", "ranks", only}
    assert "refused its spec gives no `workgroups`" in answers["blur"]
    chosen = {answer.split("\n")[0] for answer in answers["edges"]}
    edges = Pack(awkward_pack).op("edges")
    assert chosen >= {entry.variant for entry in edges.prefer}
    assert {v.kernel for v in edges.variants if v.id in chosen} == {"wide", "twice", "narrow"}
    assert sum(answer.startswith("ranks-") for answer in answers["ranks"]) >= 100
    everything = "\n".join(answer for own in answers.values() for answer in own)
    for reason in (
        "needs the feature",
        "needs more invocations",
        "divided by zero",
        "32-bit indexing",
        "binding limit",
        "the grid is past",
        "does not fit u32",
        "does not fit i32",
        "no vendored variant",
        "the given variant is not one",
        "a computed param is not a finite f32",
        "this variant takes no view of `w`",
        "the rows of `x` overlap",
        "a size cannot be negative",
        "`magicNumber` takes",
        *(reason for name, reason in REFUSALS.items() if name != "strides"),
        "must be whole q4 blocks of 32",
        '"7" */ ??/ \\ `${x}` {0} %s é \u202e\nnext',
    ):
        assert reason in everything
    for trait in ("encoding=q4,32,18", "view=1,256,8192", "indirect=grid", "indirect=given"):
        assert trait in everything
    assert "\ninit_counts " in everything and " subgroup=32 " in everything
    own = {"spirv": "vulkan", "wgsl": "tint", "wgsl-naga": "naga"}[form]
    chosen = {answer.split("\n")[0] for answer in answers["View"] if "\n" in answer}
    assert chosen == {"View-matrix", f"View-{own}"}
    assert bool(re.search(r"\.naga\.wgsl", everything)) == (form == "wgsl-naga")


UNSET = {
    "c": """
        #include <stdio.h>
        #include "my_edges.h"
        int main(void) {
            my_edges_call call = my_edges_defaults();
            const my_device device = {0};
            my_plan plan;
            for (int set = 0; set < 3; set++) {
                if (set == 1) call.rows = 0;
                if (set == 2) call.cols = 4;
                if (!my_edges_plan(&call, &device, &plan)) puts(plan.refusal);
            }
        }
        """,
    "rust": """
        mod ops;
        use ops::edges::{plan, Call};
        fn main() {
            let none = Call::default();
            let device = ops::Device {
                features: 0, invocations: 0, workgroup_bytes: 0, storage_buffers: 0,
                push_constant_bytes: 0, workgroups: 0, binding_bytes: 0, model: 0,
                maker: ops::Maker::Unknown,
            };
            for call in [none, Call { rows: 0, ..none }, Call { rows: 0, cols: 4, ..none }] {
                println!("{}", plan(&call, &device).unwrap_err());
            }
        }
        """,
}


@pytest.mark.parametrize("language", UNSET)
def test_a_size_or_attribute_that_was_never_set_is_refused(awkward_pack, tmp_path, language):
    prefix = ["--prefix", "my"] if language == "c" else []
    invoke(
        "vendor", awkward_pack, "ops", "--lang", language, "--op", "edges", *prefix, cwd=tmp_path
    )
    main = tmp_path / ("main.c" if language == "c" else "main.rs")
    main.write_text(UNSET[language])
    c = ["gcc", "-Iops", *tmp_path.glob("ops/*.c"), "-lm"]
    tools.run(
        *(c if language == "c" else ["rustc", "--edition", "2021"]),
        main,
        "-o",
        "main",
        cwd=tmp_path,
    )
    refusals = tools.run(tmp_path / "main", cwd=tmp_path).splitlines()
    assert refusals == [f"`{name}` was never set" for name in ("rows", "cols", "scale")]
