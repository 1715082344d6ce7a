"""For random calls and devices, every generated planner gives the plan that Python gives."""

import random
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from inprocess import invoke
from shadergen.export.subset import embedded
from shadergen.export.tables import describe_axis
from shadergen.pack.reader import Pack
from vendoring import calls, hosts, tools

AWKWARD = Path(__file__).parent / "vendoring"
SEED = 20261225


@pytest.fixture(scope="module")
def awkward_pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    invoke("build", AWKWARD / "specs", "--tuning", AWKWARD / "tuning.yaml", cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module")
def sampled_pack(library_pack, tmp_path_factory):
    """Every op of the library, with all its variants for one random choice of its axes."""
    folder, generator = tmp_path_factory.mktemp("sampled"), random.Random(SEED)
    manifest = Pack(library_pack).manifest
    for op in manifest.ops.values():
        axes = generator.choice(op.variants).axes
        op.variants = [variant for variant in op.variants if variant.axes == axes]
        op.prefer = [each for each in op.prefer if each.variant in {v.id for v in op.variants}]
        for path in {file.path for file in op.files()}:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(library_pack / path, folder / path)
    (folder / "manifest.json").write_bytes(msgspec.json.encode(manifest))
    return folder


def compare(folder, source, host, form, count):
    """Returns the answers for each op, once they are known to be Python's."""
    language = host.replace("++", "")
    prefix = ["--prefix", hosts.PREFIX] if language == "c" else []
    invoke("vendor", source, "ops", "--lang", language, "--shaders", form, *prefix, cwd=folder)
    pack, generator = Pack(source), random.Random(SEED)
    ops = [
        SimpleNamespace(name=name, op=op, axes=[describe_axis(op, a, op.variants) for a in op.axes])
        for name, op in pack.manifest.ops.items()
        if embedded(op.variants[0].passes[0], form)
    ]
    cases = [
        (tables.name, call, calls.line_of(index, tables, call))
        for index, tables in enumerate(ops)
        for call in calls.random_calls(generator, tables, count(tables.name))
    ]
    command = hosts.driver(host, folder, ops, form)
    given = "".join(line for *_, line in cases)
    printed = tools.run(*command, cwd=folder, given=given, ASAN_OPTIONS="detect_leaks=0")
    answers = {tables.name: [] for tables in ops}
    for (name, call, _), answer in zip(cases, printed.split("\0")[:-1], strict=True):
        wanted = calls.expected(pack, name, call, form)
        assert (answer[: len(wanted)] if wanted == "refused " else answer) == wanted, (name, call)
        answers[name].append(answer)
    return answers


@pytest.mark.parametrize(("host", "form"), [("c", "spirv"), ("ts", "wgsl"), ("rust", "wgsl-naga")])
@pytest.mark.parametrize(
    ("fixture", "count"),
    [("sampled_pack", 120), pytest.param("library_pack", 1000, marks=pytest.mark.heavy)],
)
def test_every_library_op(request, library_pack, tmp_path, fixture, count, host, form):
    answers = compare(tmp_path, request.getfixturevalue(fixture), host, form, lambda _: count)
    assert answers.keys() == Pack(library_pack).manifest.ops.keys()
    for name, own in answers.items():
        refused = [answer.startswith("refused") for answer in own]
        assert refused.count(True) >= 5 and refused.count(False) >= 5, name


@pytest.mark.parametrize(
    ("host", "form"),
    [("c", "wgsl-naga"), ("c++", "spirv"), ("ts", "wgsl"), ("rust", "spirv")],
)
def test_awkward_ops(awkward_pack, tmp_path, host, form):
    answers = compare(tmp_path, awkward_pack, host, form, lambda op: 800 if op == "edges" else 100)
    only = "planner" if form == "spirv" else "shadergen"
    assert answers.keys() == {"blur", "edges", "match", "my", only}
    assert "refused its spec gives no `workgroups`" in answers["blur"]
    chosen = {answer.split("\n")[0] for answer in answers["edges"]}
    edges = Pack(awkward_pack).op("edges")
    assert chosen >= {entry.variant for entry in edges.prefer}
    assert {v.kernel for v in edges.variants if v.id in chosen} == {"wide", "twice", "narrow"}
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
        '"7" */ ??/ \\ `${x}` {0} %s é \u202e\nnext',
    ):
        assert reason in everything
    assert bool(re.search(r"\.naga\.wgsl", everything)) == (form == "wgsl-naga")
