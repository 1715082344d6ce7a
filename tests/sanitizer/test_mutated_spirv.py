"""Seeded damage to SPIR-V. The reader and the sanitizer give a result or an error of their own."""

import array
import contextlib
import random
import re
import subprocess

import pytest
from small_kernels import run, shader

from shadergen.sanitizer.findings import Finding, NotSanitized, TooLarge
from shadergen.spirv.errors import UnreadableModule
from shadergen.spirv.lints.run import lint
from shadergen.spirv.module import MAGIC, Module
from shadergen.spirv.reflection import reflect
from shadergen.toolchain.locate import program
from support.glsl_tools import compile_glsl

SOURCE = shader("""
    layout(constant_id = 0) const uint N = 4;
    struct Pair { uvec2 v; float f[N * 2]; mat2 m; };
    shared Pair pairs[64];
    uint total = 0;
    void add(inout uint sum, uint term) { if (term % 3 > 0) sum += term; total++; }
    ---
    uint sum = 0, own[N];
    for (uint i = 0; i < N; i++) { own[i] = x[(g + i) % 128]; add(sum, own[i]); }
    pairs[l].v[g % 2] = sum; pairs[l].m = mat2(l); s[l] = 0;
    barrier();
    switch (x[0]) { case 1: barrier(); break; case 2: return; default: atomicAdd(s[l / 2], 1); }
    y[g] = subgroupAdd(sum) + uint(pairs[63 - l].m[1].y) + (int(total) - 1) % 5;
    """)
EDGES = (0, 1, 2, 3, 64, 255, 65536, 2**31 - 1, 2**31, 2**32 - 1)


def mutant(spirv, chance):
    words = array.array("I", spirv)
    starts = [5]
    while starts[-1] < len(words):
        starts.append(starts[-1] + (words[starts[-1]] >> 16))
    index = chance.randrange(len(starts) - 1)
    start, end = starts[index : index + 2]
    place, kind = chance.randrange(start, end), chance.randrange(8)
    if kind == 0:
        del words[start:end]
    elif kind == 1:
        at = chance.choice(starts)
        words[at:at] = words[start:end]
    elif kind == 2:
        words[place] ^= 1 << chance.randrange(32)
    elif kind == 3:
        words[start] = words[start] & ~0xFFFF | words[chance.choice(starts[:-1])] & 0xFFFF
    elif kind == 4:
        return spirv[: 4 * place + chance.randrange(4)]
    else:
        # The header's fourth word bounds the ids.
        words[place] = chance.choice(EDGES) if kind == 5 else chance.randrange(1, words[3])
    return words.tobytes()


@pytest.fixture(scope="module")
def mutants():
    spirv, chance = compile_glsl({"seed": SOURCE})["seed"], random.Random(0)
    assert run(spirv).all()
    return [mutant(spirv, chance) for _ in range(500)]


def test_the_reader_reads_a_mutant_or_refuses_it(mutants):
    read = 0
    for spirv in mutants:
        with contextlib.suppress(UnreadableModule):
            module = Module(spirv)
            reflect(module, {})
            lint(module, {})
            read += 1
    assert 100 < read < 450


def test_the_sanitizer_judges_each_mutant_that_is_still_valid(mutants, tmp_path):
    for number, spirv in enumerate(mutants):
        (tmp_path / f"{number}.spv").write_bytes(spirv[: len(spirv) // 4 * 4] or MAGIC)
    command = [program("spirv-val"), "--target-env", "vulkan1.1", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    invalid = {int(each) for each in re.findall(r"(\d+)\.spv", done.stdout + done.stderr)}
    outcomes = []
    for spirv in (each for number, each in enumerate(mutants) if number not in invalid):
        try:
            run(spirv, most_work=2e4)
            outcomes.append("clean")
        except (Finding, NotSanitized, TooLarge) as error:
            outcomes.append(type(error).__name__)
    assert len(outcomes) > 50 and {"clean", "Finding"} <= {*outcomes}
