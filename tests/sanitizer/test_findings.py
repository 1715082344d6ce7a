"""What the sanitizer finds, and what it refuses to run."""

import re

import numpy as np
import pytest
from fault_cases import CASES
from small_kernels import COUNT, run, shader

from shadergen.sanitizer.findings import Finding, NotSanitized, TooLarge
from shadergen.sanitizer.lanes import Subgroups
from support.glsl_tools import compile_glsl


def calls(depth, body):
    functions = (f"void f{n + 1}() {{ {body.format(n)} }}" for n in range(depth))
    return f"void f0() {{}} {' '.join(functions)}\n---\nf{depth}();"


OTHERS = {
    "called": "uint peek(uint i) {\n#line 50\nreturn s[i]; }\n---\ns[l] = l;\ny[g] = peek(l ^ 1);",
    "image": "layout(binding = 3, r32ui) uniform uimage1D i;\n---\n"
    "if (l > 99) y[g] = imageLoad(i, 0).x;",
    "long": "for (uint i = 0; i < 1000; i++) for (uint j = 0; j < 1000; j++) y[g] = j;",
    "call tree": calls(40, "f{0}(); f{0}();"),
    "deep calls": calls(100, "f{0}();"),
    "huge array": "uint a[1 << 28];\na[l] = 1;",
    "huge buffer": "layout(binding = 0) buffer F { uint a[1 << 28]; };\n---\ny[g] = a[g];",
    "sized": "layout(constant_id = 4) const int N = 2; shared uint a[N * 32];\n---\na[l] = 0;",
}


@pytest.fixture(scope="module")
def modules():
    sources = {name: shader(code) for name, code in OTHERS.items()}
    for name, (code, _, _) in CASES.items():
        for side in (1, 2):
            sources[f"{name} {side}"] = shader(re.sub("«(.*?)[|](.*?)»", rf"\{side}", code))
    return compile_glsl(sources, "-g")


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_found_and_its_twin_passes(modules, name):
    _, message, lines = CASES[name]
    run(modules[f"{name} 1"])
    with pytest.raises(Finding) as caught:
        run(modules[f"{name} 2"])
    assert re.match(message, f"{caught.value.kind}: {caught.value.message}")
    assert [event.stack[0].line for event in caught.value.events] == lines


def test_a_race_names_both_invocations_and_the_calls_that_led_to_it(modules):
    with pytest.raises(Finding) as caught:
        run(modules["called"])
    write, read, _ = caught.value.events
    assert write.text == "invocation 1 of workgroup 0 writes it"
    assert read.text == "invocation 0 of workgroup 0 reads it"
    assert [(frame.function, frame.line) for frame in read.stack] == [("peek", 50), ("main", 2)]


def test_neighbours_need_not_share_a_subgroup(modules):
    sound = modules["a subgroup barrier 1"]
    assert np.array_equal(run(sound, Subgroups(16)), np.arange(COUNT) % 64 ^ 7)
    for subgroups in (Subgroups(4), Subgroups(8, shuffled=True)):
        with pytest.raises(Finding, match="no barrier"):
            run(sound, subgroups)


def test_an_unknown_instruction_is_no_pass_even_where_it_does_not_run(modules):
    with pytest.raises(NotSanitized, match="the instruction OpImageRead"):
        run(modules["image"])


def test_loops_that_end_are_too_large_rather_than_endless(modules):
    with pytest.raises(TooLarge):
        run(modules["long"], most_work=1e5)


def test_limits_stop_a_shader_that_has_no_loop(modules):
    with pytest.raises(TooLarge):
        run(modules["call tree"], most_work=1e4)
    with pytest.raises(NotSanitized, match="calls that nest more than 100 deep"):
        run(modules["deep calls"])
    with pytest.raises(NotSanitized, match="a variable or value of over 256 KiB"):
        run(modules["huge array"])
    assert np.array_equal(run(modules["huge buffer"]), np.arange(COUNT))


def test_specialization_constants_size_arrays(modules):
    run(modules["sized"])
    with pytest.raises(Finding, match=r"`a\[32\]` is outside `a`, which has 32"):
        run(modules["sized"], constants={"4": 1})
