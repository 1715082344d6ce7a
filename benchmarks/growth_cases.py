"""The inputs that input_growth.py measures. To add one, add a row to `CASES`.

A row's `prepare(folder, n)` makes an input of size `n`, in an empty folder if it needs files, and
returns the work to measure. Ten times the row's `size` must still be within the stated limits.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from shadergen.build.options import BuildOptions
from shadergen.build.rendering import render_variant
from shadergen.build.resolution import resolve_op
from shadergen.files import Inputs
from shadergen.render.plain import PlainFile, PlainWgsl
from shadergen.spec.load import load
from shadergen.translate import GlslOptions, wgsl_to_glsl

Prepare = Callable[[Path, int], Callable[[], object]]
MakeText = Callable[[int], str]


class Case(NamedTuple):
    size: int
    prepare: Prepare


def each(n: int, pattern: str, between: str = "\n") -> str:
    """A pattern `n` times. In it, `$i` counts from 1, and `$h` is one less."""
    return between.join(pattern.replace("$i", str(h + 1)).replace("$h", str(h)) for h in range(n))


def main(body: str = "") -> str:
    return f"\n@compute @workgroup_size(1)\nfn main() {{\nvar a = 1u;\n{body}\n}}\n"


def wgsl(size: int, make: MakeText) -> Case:
    """Translating a shader."""

    def prepare(_: Path, n: int) -> Callable[[], object]:
        text = make(n)
        return lambda: wgsl_to_glsl(text, GlslOptions())

    return Case(size, prepare)


def preprocessed(size: int, make: MakeText, headers: str = "") -> Case:
    """Putting WGSL through the C preprocessor. `headers` is the text of 1.h, 2.h and so on."""

    def prepare(folder: Path, n: int) -> Callable[[], object]:
        (folder / "a.wgsl").write_text(make(n))
        for index, text in enumerate(each(n, headers, "\0").split("\0") if headers else (), 1):
            (folder / f"{index}.h").write_text(text)
        file = PlainFile(folder / "a.wgsl", [folder])
        return lambda: PlainWgsl(file, Inputs(), preprocess=True).source({})

    return Case(size, prepare)


def spec(size: int, make: MakeText, template: MakeText = lambda _: "") -> Case:
    """Loading, resolving and rendering an op that has one template."""

    def prepare(folder: Path, n: int) -> Callable[[], object]:
        (folder / "op.yaml").write_text(f"name: op\ntemplate: t\nworkgroups: 1\n{make(n)}\n")
        declarations = "{{ env.wgsl.resourceDeclarations }}\n"
        (folder / "t.wgsl.jinja").write_text(declarations + template(n) + main())

        def work() -> object:
            op = resolve_op(load(folder / "op.yaml"), BuildOptions())
            rendered = [render_variant(op.renderer, variant) for variant in op.variants]
            assert not op.errors and not any(variant.errors for variant in rendered)
            return rendered

        return work

    return Case(size, prepare)


def inputs(n: int, tensor: str) -> str:
    return f"inputs:\n{each(n, f'  x$i: {tensor}')}\nreads: [{each(n, 'x$i', ', ')}]"


BUFFER = "@group(0) @binding($i) var<storage, read_write> b$i: array<u32>;"
BLOCKS = "encodings: {q: {values: 32, bytes: 18}}\n"

CASES: dict[str, Case] = {
    "WGSL: many functions": wgsl(
        400, lambda n: each(n, "fn f$i(x: u32) -> u32 { return x * $i + 1; }") + main()
    ),
    "WGSL: a chain of calls": wgsl(
        400, lambda n: "fn f0() {}\n" + each(n, "fn f$i() { f$h(); }") + main(f"f{n}();")
    ),
    "WGSL: one long function": wgsl(1000, lambda n: main(each(n, "let v$i = a * $i + 1; a++;"))),
    "WGSL: a long sum": wgsl(9000, lambda n: main(f"a = {each(n, 'a', ' + ')};")),
    "WGSL: a long chain of `else if`": wgsl(
        1000, lambda n: main(each(n, "if a == $i { a++; }", " else "))
    ),
    "WGSL: a long `switch`": wgsl(
        1000, lambda n: main(f"switch a {{ {each(n, 'case $i: { a++; }')} default: {{}} }}")
    ),
    "WGSL: deep expressions": wgsl(
        12, lambda n: main(each(100, f"a = {'min(a, ' * n}a{')' * n};"))
    ),
    "WGSL: deep blocks": wgsl(
        12, lambda n: main(each(100, "if a > 0 { let b = a;\n" * n + "}" * n))
    ),
    "WGSL: many constants": wgsl(
        400, lambda n: "const c0 = 1u;\n" + each(n, "const c$i = c$h + 1;") + main()
    ),
    "WGSL: a large table": wgsl(
        1600, lambda n: f"const t = array({each(n, '$iu', ', ')});" + main("a = t[a];")
    ),
    "WGSL: a table, read often": wgsl(
        400,
        lambda n: f"const t = array({each(n, '$iu', ', ')});" + main(each(n, "a += t[a];")),
    ),
    "WGSL: many overrides": wgsl(400, lambda n: each(n, "override o$i = 1u;") + main()),
    "WGSL: many structs": wgsl(400, lambda n: each(n, "struct S$i { a: u32 }") + main()),
    "WGSL: a wide struct, read often": wgsl(
        400,
        lambda n: (
            f"struct S {{ {each(n, 'm$i: u32,')} }} @group(0) @binding(0) var<uniform> s: S;"
            + main(each(n, "a += s.m$i;"))
        ),
    ),
    "WGSL: many buffers": wgsl(
        200, lambda n: each(n, BUFFER + " fn f$i() { b$i[0] = 1; }") + main()
    ),
    "WGSL: many reserved names": wgsl(400, lambda n: each(n, "const gl_c$i = 1u;") + main()),
    "WGSL: many temporaries": wgsl(
        1000,
        lambda n: (
            "var<private> g: u32; fn f() -> u32 { g++; return g; }" + main(each(n, "a = g + f();"))
        ),
    ),
    "WGSL: long comments": wgsl(
        5000, lambda n: each(n, "// a / b { ;\n/* c /* d */ */") + main(each(n, "// line $i"))
    ),
    "preprocessor: many lines": preprocessed(1000, lambda n: each(n, "const c$i = 1;")),
    "preprocessor: many macros": preprocessed(
        200, lambda n: each(n, "#define M$i $i\nconst c$i = M$i;")
    ),
    "preprocessor: many uses of a macro": preprocessed(
        200, lambda n: "#define F(x) (x + 1)\n" + each(n, "const c$i = F($i);")
    ),
    "preprocessor: many conditions": preprocessed(
        200, lambda n: each(n, "#if $i % 2\nconst c$i = 1;\n#endif")
    ),
    "preprocessor: one long line": preprocessed(
        1000, lambda n: f"#define A 1\nconst c = {each(n, 'A', ' + ')};"
    ),
    "preprocessor: many includes": preprocessed(
        100, lambda n: each(n, '#include "$i.h"'), "#pragma once\nconst c$i = 1;\n"
    ),
    "preprocessor: long comments": preprocessed(2000, lambda n: each(n, "/* $i\n */ // a")),
    "spec: many inputs": spec(90, lambda n: inputs(n, "{dtype: f32, shape: [rows, width]}")),
    "spec: many dimensions": spec(45, lambda n: inputs(n, "{dtype: f32, shape: [n$i]}")),
    "spec: many views": spec(
        30, lambda n: inputs(n, "{dtype: f32, shape: [rows, width], view: true}")
    ),
    "spec: many encoded tensors": spec(
        90, lambda n: BLOCKS + inputs(n, "{dtype: q, shape: [rows, width]}")
    ),
    "spec: long lists of reads and writes": spec(
        3000,
        lambda n: (
            "inputs: {x: {dtype: f32, shape: []}}\noutputs: {y: {dtype: f32, shape: []}}\n"
            f"reads: [{each(n, 'x', ', ')}]\nwrites: [{each(n, 'y', ', ')}]"
        ),
    ),
    "spec: many encodings": spec(
        90,
        lambda n: (
            f"encodings:\n{each(n, '  q$i: {values: 32, bytes: $i}')}\n"
            f"axes: {{format: [{each(n, 'q$i', ', ')}]}}\n"
            + inputs(1, "{dtype: format, shape: [rows, width], view: true}")
        ),
    ),
    "spec: many derived values": spec(90, lambda n: f"derive:\n  d0: 1\n{each(n, '  d$i: d$h')}"),
    "spec: many conditions": spec(
        200,
        lambda n: inputs(1, "{dtype: f32, shape: [n]}\n") + "\nrequires:\n" + each(n, "- n > $i"),
    ),
    "template: many lines": spec(
        150, lambda _: "", lambda n: each(n, "const c$i = {{ $i | literal }};")
    ),
}
