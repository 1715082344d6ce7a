"""The SPIR-V cases of input_growth.py: the reader with its lints, and the sanitizer."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
from growth_cases import Case, MakeText, each

from shadergen.sanitizer.globals import Bindings
from shadergen.sanitizer.lanes import Subgroups
from shadergen.sanitizer.memory import WatchedMemory
from shadergen.sanitizer.session import Kernel, Session
from shadergen.spirv.lints.run import lint
from shadergen.spirv.module import Module
from shadergen.spirv.reflection import reflect
from shadergen.toolchain.locate import program

HEADER = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Y { uint y[]; };
shared uvec4 s[8];
#define L gl_LocalInvocationIndex
#define G gl_WorkGroupID.x
"""


def read(spirv: bytes) -> None:
    module = Module(spirv)
    reflect(module, {})
    lint(module, {})


def sanitize(spirv: bytes) -> None:
    bindings = Bindings({(0, 0): WatchedMemory(np.zeros(64, np.uint8))})
    Session().dispatch(Kernel("main", spirv), (1, 1, 1), bindings, Subgroups())


def case(size: int, make: MakeText, work: Callable[[bytes], None]) -> Case:
    def prepare(folder: Path, n: int) -> Callable[[], object]:
        (folder / "in.comp").write_text(HEADER + make(n))
        command = [str(program("glslc")), "--target-env=vulkan1.1", "in.comp", "-o", "out.spv"]
        subprocess.run(command, cwd=folder, check=True)
        spirv = (folder / "out.spv").read_bytes()
        return lambda: work(spirv)

    return Case(size, prepare)


def main(body: str) -> str:
    """Its last line makes the lints follow `a` back through the whole body."""
    return f"\nvoid main() {{\nuint a = G;\n{body}\nif (a > 0) barrier();\n}}\n"


SOUND: dict[str, tuple[int, MakeText]] = {
    "many functions": (
        200,
        lambda n: each(n, "uint f$i(uint v) { return v + $i; }") + main(each(n, "a = f$i(a);")),
    ),
    "one long block": (1000, lambda n: main(each(n, "a = a * 3 + $i;"))),
    "many branches": (300, lambda n: main(each(n, "if (a == $i) { a += 2; barrier(); }"))),
    "many loops": (200, lambda n: main(each(n, "for (uint i = 0; i < 2; i++) a += i;"))),
    "early returns": (300, lambda n: main(each(n, "if (a == $i) return; barrier();"))),
    "deep nesting": (90, lambda n: main(each(n, "if (a < $i) { barrier();") + "}" * n)),
    "many cases": (300, lambda n: main(f"switch (a) {{ {each(n, 'case $i: a++; break;')} }}")),
    "many variables": (
        300,
        lambda n: main(each(n, "uvec2 v$i; v$i.x = a; v$i.y = 1; if (v$i.y > 0) a = v$i.x;")),
    ),
    "many globals": (
        300,
        lambda n: each(n + 1, "uint g$h = 0;") + main(each(n, "g$i = g$h;") + f"a = g{n};"),
    ),
    "many constants": (
        200,
        lambda n: (
            "layout(constant_id = 0) const uint c0 = 1;"
            + each(n, "const uint c$i = c$h + $i;")
            + main(f"a = c{n};")
        ),
    ),
    "one large array": (
        300,
        lambda n: main(f"uint t[{n}]; for (uint i = 0; i < {n}; i++) if (L < 4) t[i] = i;"),
    ),
}
WARNED: dict[str, tuple[int, MakeText]] = {
    "divergent returns": (300, lambda n: main(each(n, "if (L == $i) return; barrier();"))),
    "divergent branches": (300, lambda n: main(each(n, "if (L == $i) barrier();"))),
    "component stores": (300, lambda n: main(each(n, "a += y[$i]; s[0][a] = 1;"))),
    "signed remainders": (300, lambda n: main("int k = int(a);" + each(n, "k += k % 3;"))),
    "private arrays": (
        100,
        lambda n: each(n, "void f$i() { uint t[4000]; t[L] = 1; }") + main(each(n, "f$i();")),
    ),
}

CASES = {
    **{f"spirv: {name}": case(*row, read) for name, row in (SOUND | WARNED).items()},
    **{f"sanitizer: {name}": case(*row, sanitize) for name, row in SOUND.items()},
}
