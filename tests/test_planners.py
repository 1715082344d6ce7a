"""For random calls and devices, every generated planner gives the plan that Python gives."""

import json
import random
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from inprocess import invoke
from shadergen.export.subset import embedded
from shadergen.export.tables import describe_axis
from shadergen.files import sha256
from shadergen.pack.reader import Pack
from vendoring import calls, hosts, tools

AWKWARD = Path(__file__).parent / "vendoring"
SEED = 20261225


@pytest.fixture(scope="module")
def awkward_pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    invoke("build", AWKWARD / "specs", "--tuning", AWKWARD / "tuning.yaml", cwd=folder)
    return folder / "out"


def with_short_spirv(pack, folder):
    """The pack with each binary cut down to its hash, which spares gcc millions of words."""
    manifest = json.loads((pack / "manifest.json").read_text())
    variants = [variant for op in manifest["ops"].values() for variant in op["variants"]]
    files = [step["files"]["spirv"] for variant in variants for step in variant["passes"]]
    shutil.copytree(pack / "glsl", folder / "glsl")
    for path, digest in {file["path"]: file["sha256"] for file in files}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(digest)
    for file in files:
        file["sha256"] = sha256(file["sha256"])
    for op in manifest["ops"].values():
        op.pop("license", None)
    (folder / "manifest.json").write_text(json.dumps(manifest))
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
def test_every_library_op(library_pack, tmp_path, host, form):
    source = with_short_spirv(library_pack, tmp_path / "pack") if host == "c" else library_pack
    answers = compare(tmp_path, source, host, form, lambda _: 200)
    assert answers.keys() == Pack(library_pack).manifest.ops.keys()
    for name, own in answers.items():
        refused = [answer.startswith("refused") for answer in own]
        assert refused.count(True) >= 5 and refused.count(False) >= 5, name


@pytest.mark.parametrize(
    ("host", "form"),
    [("c", "wgsl-naga"), ("c++", "spirv"), ("ts", "wgsl"), ("rust", "spirv")],
)
def test_awkward_ops(awkward_pack, tmp_path, host, form):
    answers = compare(tmp_path, awkward_pack, host, form, lambda op: 1500 if op == "edges" else 150)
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
