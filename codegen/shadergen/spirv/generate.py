"""The script that writes enums.py and grammar.json from Khronos's machine-readable grammar.

python -m shadergen.spirv.generate SPIRV-Headers/include/spirv/unified1
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_ENUMS = (
    "BuiltIn",
    "Capability",
    "CooperativeMatrixLayout",
    "CooperativeMatrixOperands",
    "CooperativeMatrixUse",
    "Decoration",
    "ExecutionMode",
    "ExecutionModel",
    "FPEncoding",
    "GroupOperation",
    "MemoryAccess",
    "MemorySemantics",
    "Scope",
    "StorageClass",
)
_LETTERS = {
    "IdResultType": "t",
    "IdResult": "r",
    "PairIdRefIdRef": "i",
    "LiteralString": "s",
}


def _enum(name: str, base: str, members: Iterable[tuple[str, int]]) -> str:
    lines = "".join(f"    {member} = {value}\n" for member, value in sorted(members, key=_value))
    return f"\n\nclass {name}({base}):\n{lines}"


def _value(member: tuple[str, int]) -> int:
    return member[1]


def _signature(instruction: dict[str, Any]) -> str:
    letters = ""
    for operand in instruction.get("operands", []):
        kind = operand["kind"]
        letters += _LETTERS.get(kind, "i" if kind.startswith("Id") else "n")
        letters += "*" * (operand.get("quantifier") == "*")
    return letters


def _table(rows: dict[str, Any]) -> str:
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
    return f"{{\n{lines}\n}}"


def generate(headers: Path, into: Path) -> None:
    core = json.loads((headers / "spirv.core.grammar.json").read_bytes())
    glsl = json.loads((headers / "extinst.glsl.std.450.grammar.json").read_bytes())
    kinds = {kind["kind"]: kind for kind in core["operand_kinds"]}
    opcodes = {each["opname"].removeprefix("Op"): each for each in core["instructions"]}
    text = (
        '"""SPIR-V\'s numbers, by the names that Khronos gives them. generate.py writes this.\n\n'
        f"They come from revision {core['revision']} of the SPIR-V {core['major_version']}."
        f"{core['minor_version']} grammar in KhronosGroup/SPIRV-Headers, which is\n"
        'copyright The Khronos Group Inc., under the MIT licence.\n"""\n\n'
        "from enum import IntEnum, IntFlag\n"
    )
    text += _enum("Op", "IntEnum", ((name, each["opcode"]) for name, each in opcodes.items()))
    text += _enum("Glsl", "IntEnum", ((i["opname"], i["opcode"]) for i in glsl["instructions"]))
    for name in _ENUMS:
        bits = kinds[name]["category"] == "BitEnum"
        members = [(e["enumerant"], int(str(e["value"]), 0)) for e in kinds[name]["enumerants"]]
        base = "IntFlag" if bits else "IntEnum"
        text += _enum(name, base, (member for member in members if member[1] or not bits))
    (into / "enums.py").write_text(text, encoding="utf-8")
    instructions = {name: [each["class"], _signature(each)] for name, each in opcodes.items()}
    capabilities = {
        each["enumerant"]: [each.get("capabilities", []), each.get("extensions", [])]
        for each in kinds["Capability"]["enumerants"]
    }
    tables = f'{{"instructions": {_table(instructions)}, "capabilities": {_table(capabilities)}}}\n'
    (into / "grammar.json").write_text(tables, encoding="utf-8")


if __name__ == "__main__":
    generate(Path(sys.argv[1]), Path(__file__).parent)
