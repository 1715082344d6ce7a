"""The private names of cffi and wgpu still do what shadergen uses them for."""

import cffi
import pytest
import wgpu

from shadergen.runtime.webgpu.native import parse_types_quickly, subgroup_sizes

HEADER = """
#define SIDES 3
typedef unsigned short Word;
typedef enum Kind { FIRST, SECOND } Kind;
typedef struct Pair { Word first; Kind kind; double weight; } Pair;
typedef struct Hidden *Handle;
typedef Pair Triangle[SIDES];
"""
NAMES = [
    "Pair *",
    "struct Pair * ",
    "Word[SIDES]",
    "enum Kind",
    "Handle[]",
    "Triangle",
    "uint8_t []",
    "void(*)(Handle const *, Kind, Pair, void *)",
]


def declared(quickly):
    ffi = cffi.FFI()
    ffi.cdef(HEADER)
    if quickly:
        parse_types_quickly(ffi)
    return ffi


@pytest.mark.parametrize("name", NAMES)
def test_a_name_gives_the_type_that_it_did(name):
    plain, quick = declared(False), declared(True)
    assert quick.typeof(name).cname == plain.typeof(name).cname


def test_a_struct_is_one_type_however_it_is_named():
    ffi = declared(True)
    assert ffi.typeof("struct Pair *") is ffi.typeof("Pair *")
    assert ffi.typeof("Triangle").item is ffi.typeof("Pair")
    assert ffi.sizeof("Triangle") == 48


def test_the_parser_sees_only_the_typedefs_that_a_name_mentions(monkeypatch):
    ffi, parsed, parser = declared(True), [], cffi.cparser._get_parser()
    parse = parser.parse
    monkeypatch.setattr(parser, "parse", lambda text: parsed.append(text) or parse(text))
    ffi.new("Pair *")
    (text,) = parsed
    assert "Pair" in text and "Triangle" not in text


def test_wgpus_handles_give_an_adapters_sizes_and_timed_dispatches(webgpu):
    adapters = wgpu.gpu.enumerate_adapters_sync()
    least, most = subgroup_sizes(next(a for a in adapters if a.info["backend_type"] == "Vulkan"))
    assert (least, most) == (0, 0) or 4 <= least <= most <= 128
    program = webgpu.program()
    ones = program.add("ones", n=5)["y"]
    (step,) = program.profile()
    assert 0 < step.seconds < 60
    assert ones.read().tolist() == [1] * 5
