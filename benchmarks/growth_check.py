"""The cases of input_growth.py for `shadergen check`: its files, settings, baselines and WESL.

Only shadergen's own process is measured, and not the validators that it starts.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from pathlib import Path

from click.testing import CliRunner
from growth_cases import Case, each

from shadergen.cli.main import cli

Files = dict[str, str]

GLSL = "#version 450\nlayout(local_size_x = 1) in;\nvoid main() {}\n"


def check(size: int, make: Callable[[int], Files], flags: str = "", *, named: bool = False) -> Case:
    """Checking a folder or, with `named`, each of its shaders by name, as a commit hook may."""

    def prepare(folder: Path, n: int) -> Callable[[], object]:
        files = make(n)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        paths = [name for name in files if name.endswith(".comp")] if named else ["."]
        cache = {"SHADERGEN_CACHE_DIR": str(folder.parent / "cache")}

        def work() -> None:
            with contextlib.chdir(folder):
                command = ["check", *paths, *flags.split()]
                done = CliRunner().invoke(cli, command, env=cache, catch_exceptions=False)
            assert done.exit_code == 0, done.output

        return work

    return Case(size, prepare)


def copies(n: int, name: str, text: str) -> Files:
    """`n` files. In their name and text, `$i` counts from 1."""
    return dict(zip(each(n, name).split("\n"), each(n, text, "\0").split("\0"), strict=True))


def shaders(n: int) -> Files:
    return copies(n, "d$i/a$i.comp", GLSL)


def rules(n: int, rule: str) -> Files:
    return {".shadergen.yaml": "check:\n  rules:\n" + each(n, f"  - {rule}")}


def baseline(n: int) -> Files:
    findings = [{"file": f"other/{index}.comp", "message": "wrong"} for index in range(n)]
    return {"known.json": json.dumps({"baseline": 1, "findings": findings})}


def warnings(n: int) -> Files:
    lines = each(n, "v[$i] = (v[0] - 1) % 3;")
    buffer = "layout(binding = 0) buffer B { int v[]; };"
    return {"a.comp": f"#version 450\n{buffer}\nvoid main() {{\n{lines}\n}}\n"}


def wesl(files: Files) -> Files:
    return files | {"util.wesl": "fn one() -> f32 { return 1.0; }\n"}


CASES = {
    "check: many files": check(100, shaders),
    "check: many named files with includes": check(
        100,
        lambda n: copies(n, "d$i/a.comp", GLSL + '#include "a.h"\n') | copies(n, "d$i/a.h", ""),
        named=True,
    ),
    "check: many packs": check(
        100,
        lambda n: (
            shaders(n) | copies(n, "p$i/manifest.json", '{"format":1,"profile":"none","ops":{}}')
        ),
    ),
    "check: many templates": check(
        200,
        lambda n: (
            copies(n, "t$i.wgsl.jinja", "{{ a }}")
            | {"op.yaml": "name: op\ntemplate: t1\n", "a.comp": GLSL}
        ),
    ),
    "check: many warnings in a file": check(300, warnings),
    "settings: a rule for each file": check(
        100, lambda n: shaders(n) | rules(n, "{files: '**/a$i.comp', stage: comp}")
    ),
    "settings: many rules for one file": check(
        100, lambda n: shaders(1) | rules(n, "{files: d1, prelude: {text: '// $i'}}")
    ),
    "settings: many excluded files": check(
        100,
        lambda n: (
            shaders(n + 1) | {".shadergen.yaml": f"check: {{exclude: [{each(n, 'd$i', ',')}]}}"}
        ),
    ),
    "settings: many sets of macros": check(
        100, lambda n: shaders(1) | rules(1, f"{{files: d1, defines: [{each(n, '{A: $i}', ',')}]}}")
    ),
    "settings: a profile file for each rule": check(
        100,
        lambda n: (
            shaders(n)
            | copies(n, "p$i.yaml", "extends: desktop")
            | rules(n, "{files: d$i, profile: p$i.yaml}")
        ),
    ),
    "baseline: many entries and named files": check(
        100, lambda n: shaders(n) | baseline(10 * n), "--baseline known.json", named=True
    ),
    "baseline: many findings to write": check(300, warnings, "--write-baseline known.json"),
    "wesl: many modules": check(
        100,
        lambda n: wesl(copies(n, "m$i.wesl", "fn g$i() { _ = package::util::one(); }")),
        "--skip tint",
    ),
    "wesl: a long module": check(
        300,
        lambda n: wesl({"a.wesl": each(n, "fn g$i() { _ = package::util::one(); }")}),
        "--skip tint",
    ),
}
