"""Damaged settings, baselines and WGSL give a located error or a result, and never a traceback."""

import random
import textwrap

import pytest

from shadergen.check.findings.baseline import Baseline
from shadergen.check.report import CheckReport, Finding
from shadergen.check.settings.reader import read_settings
from shadergen.check.sources.discover import FoundFiles
from shadergen.check.sources.wesl_layout import Packages
from shadergen.diagnostics import Location, ShadergenError
from shadergen.files import Inputs
from shadergen.render.plain import PlainFile, PlainWgsl
from support import write
from support.inprocess import report

PIECES = [*"{}[]():,#*\"'\\/\n\t <>!&-", "\x00", "\u2028", "é", "null", "1e999", "##", "#if", "/*"]
SETTINGS = textwrap.dedent("""
    profile: desktop
    check:
      exclude: ["a/**", "*.{b,c}"]
      baseline: known.json
      rules:
        - files: "s/[a-z]*.comp"
          include: [s]
          prelude: [s/h.glsl, {text: "int a;"}]
          allow: [signed-modulo]
          defines: [{A: float}, {B, "F(x)": x}]
          replace: {"${a}": 1}
          stage: frag
          targetEnv: vulkan1.3
""")
DIRECTIVES = textwrap.dedent("""
    enable f16;
    #include "h.inc"
    #define TWICE(x, ...) ((x) + \\
        (x)) __VA_ARGS__
    #if defined(N) && (N << 2) / 3 > 1 ? 1 : 0
    const a = TWICE(N);
    #elif !M
    /* a /* b */ c */ const a = 1h;
    #else
    #error no
    #endif
    #undef N
""")
WESL = textwrap.dedent("""
    import package::util::{one, two as second};
    @if(FAST && !SLOW) const a = 1;
    struct S { @if(FAST) x: f32, y: f32 }
    @compute @workgroup_size(1) fn main() { _ = one() + second() + super::util::one(); }
""")


def mutants(text, count):
    rng = random.Random(13)
    for _ in range(count):
        mutant = text
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(mutant)), rng.randrange(len(text))
            new = rng.choice(["", rng.choice(PIECES), text[other : other + 12]])
            mutant = mutant[:at] + new + mutant[at + rng.choice([0, 1, 1, 6]) :]
        yield mutant


def survives(path, texts, use):
    refused = 0
    for count, text in enumerate(texts, 1):  # noqa: B007
        path.write_text(text)
        try:
            use()
        except ShadergenError as error:
            assert error.diagnostics[0].where, (text, str(error))
            refused += 1
    assert 0 < refused < count


@pytest.fixture(params=[300, pytest.param(5_000, marks=pytest.mark.heavy)])
def count(request):
    return request.param


def test_settings(tmp_path, count):
    path = write(tmp_path, {"s/h.glsl": ""}) / ".shadergen.yaml"
    shader = tmp_path / "s/a.comp"
    survives(path, mutants(SETTINGS, count), lambda: read_settings(path).options(shader))


def test_baselines(tmp_path, count):
    path, findings = tmp_path / "known.json", [Finding("no", Location(tmp_path / "a.comp", 1))] * 2
    baseline = Baseline(path, tmp_path, [tmp_path])
    baseline.write(findings)
    survives(path, mutants(path.read_text(), count), lambda: baseline.subtract(findings))


def test_wesl_toml(tmp_path, count):
    text = 'edition = "unstable_2025"\n[package]\nroot = "./src"\n[dependencies]\nnoise = {}\n'
    shader, found = tmp_path / "src/a.wesl", FoundFiles({tmp_path}, {tmp_path})
    path = tmp_path / "wesl.toml"
    survives(path, mutants(text, count), lambda: Packages(found, CheckReport()).of(shader))


def test_directives(tmp_path, count):
    path = write(tmp_path, {"h.inc": "#pragma once\n#define M 0\n"}) / "a.wgsl"

    def use():
        file = PlainWgsl(
            PlainFile(path, [tmp_path], prelude=[path.with_name("h.inc")]),
            Inputs(),
            preprocess=True,
        )
        source = file.source({"N": "4"})
        assert source.origin(source.text.count("\n"), 0).path.parent == tmp_path

    survives(path, mutants(DIRECTIVES, count), use)


def test_wesl(tmp_path):
    files = {f"m{n}.wesl": text for n, text in enumerate(mutants(WESL, 100))}
    files["util.wesl"] = "fn one() -> f32 { return 1; }\nfn two() -> f32 { return 2; }\n"
    answer = report("check", ".", "--skip", "tint", cwd=write(tmp_path, files), status=1)
    assert 0 < len(answer["failed"]) < 100
    assert all(each["file"] in files and each["line"] for each in answer["diagnostics"])
