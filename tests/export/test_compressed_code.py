"""`vendor --compress`: the C gives back every word, and the option is kept like the others."""

import random
import struct
from pathlib import Path

from export import tools
from export.project import edited
from shadergen.export.compression import SLOTS
from shadergen.files import sha256
from support.inprocess import invoke, report


def module(instructions):
    words = [0x07230203, 0x10300, 0, 99, 0]
    for opcode, *operands in instructions:
        words += [(len(operands) + 1) << 16 | opcode, *operands]
    return struct.pack(f"<{len(words)}I", *words)


def with_modules(scale_pack, folder, modules):
    """A copy of the pack whose variants have these modules, and each module by its variant's id."""
    placed = {}

    def change(data):
        for variant, code in zip(data["ops"]["scale"]["variants"], modules, strict=True):
            file = variant["passes"][0]["files"]["spirv"]
            (folder / file["path"]).write_bytes(code)
            file["sha256"], placed[variant["id"]] = sha256(code), code

    return edited(scale_pack, folder, change), placed


def test_every_word_comes_back(scale_pack, library_pack, tmp_path):
    generator = random.Random(1)
    ends = [0, 1, 127, 128, 2**31 - 1, 2**31, 2**32 - 1]
    awkward = [
        # These opcodes share a slot of the decoder, and the lengths cross the four low bits.
        (generator.choice([0, SLOTS, 2 * SLOTS, 0xFFFF]), *generator.choices(ends, k=length))
        for length in generator.choices([0, 1, 2, 14, 15, 16, 300], k=400)
    ]
    repeated = [(1, *[7] * 0xFFFE), *((2, i, i + 1) for i in range(500))]
    real = max(library_pack.glob("spirv/softmax/*"), key=lambda path: path.stat().st_size)
    modules = [module([]), module(awkward), module(repeated), real.read_bytes()]
    pack, placed = with_modules(scale_pack, tmp_path / "pack", modules)
    invoke("vendor", pack, "ops", "--lang", "c", "--compress", cwd=tmp_path)
    sources = [Path(__file__).parent / "mains/expand.c", *tmp_path.glob("ops/*.c")]
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", *tools.WARNINGS]
    tools.run("gcc", "-std=c11", *checks, "-Iops", *sources, "-o", "expand", cwd=tmp_path)
    tools.run(tmp_path / "expand", cwd=tmp_path, ASAN_OPTIONS="detect_leaks=0")
    assert {name: (tmp_path / name).read_bytes() for name in placed} == placed


def test_a_module_that_is_cut_short_is_refused(scale_pack, tmp_path):
    pack, _ = with_modules(scale_pack, tmp_path / "pack", [module([(1, 2, 3)])[:-4]] * 4)
    answer = report("vendor", pack, "ops", "--lang", "c", "--compress", cwd=tmp_path, status=1)
    assert "an instruction of its SPIR-V has a wrong length" in answer["diagnostics"][0]["message"]


def test_the_option_stands_until_it_is_dropped(scale_pack, tmp_path):
    for options, compressed in [
        (["--lang", "c", "--compress"], True),
        ([], True),
        (["--no-compress"], False),
    ]:
        invoke("vendor", scale_pack, "ops", *options, cwd=tmp_path)
        assert ("uint32_t *code;" in (tmp_path / "ops/shadergen.h").read_text()) != compressed
