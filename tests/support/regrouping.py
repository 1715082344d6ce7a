"""A stand-in for a compiler that regroups float sums, as fast-math ones such as Metal's may."""

import array
import hashlib
import subprocess

from shadergen.spirv.enums import Op
from shadergen.toolchain.locate import program

HEADER_WORDS, BOUND = 5, 3
SIGNS = {Op.FAdd: 1, Op.FSub: -1}
OPCODES = {sign: opcode for opcode, sign in SIGNS.items()}


def regrouped(code, direction):
    """Optimised SPIR-V with the brackets of each `(a ± b) ± c` moved `right`, or back `left`."""
    words = array.array("I", code).tolist()
    result, position, sums = words[:HEADER_WORDS], HEADER_WORDS, {}

    def emit(kind, first, sign, second, name=None):
        if name is None:
            name = result[BOUND]
            result[BOUND] += 1
        result.extend([5 << 16 | OPCODES[sign], kind, name, first, second])
        return name

    while position < len(words):
        instruction = words[position : position + (words[position] >> 16)]
        position += len(instruction)
        sign = SIGNS.get(instruction[0] & 0xFFFF)
        if sign is None:
            result += instruction
            continue
        kind, name, first, second = instruction[1:]
        sums[name] = first, sign, second
        if direction == "right" and first in sums:
            a, inner, b = sums[first]
            emit(kind, a, inner, emit(kind, b, inner * sign, second), name)
        elif direction == "left" and second in sums:
            b, inner, c = sums[second]
            emit(kind, emit(kind, first, sign, b), sign * inner, c, name)
        else:
            result += instruction
    return array.array("I", result).tobytes()


def regroup_pack(folder, direction):
    """Inline each shader of a pack, as a driver does, and regroup it. Returns how many changed."""
    manifest, changed = folder / "manifest.json", 0
    text = manifest.read_text("utf-8")
    for path in folder.rglob("*.spv"):
        before = path.read_bytes()
        inlined = subprocess.check_output([program("spirv-opt"), "-O", path, "-o", "-"])
        after = regrouped(inlined, direction)
        path.write_bytes(after)
        text = text.replace(hashlib.sha256(before).hexdigest(), hashlib.sha256(after).hexdigest())
        changed += after != inlined
    manifest.write_text(text, "utf-8")
    return changed
