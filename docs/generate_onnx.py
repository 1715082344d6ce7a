"""Write the table of ONNX's nodes into onnx.md: `python docs/generate_onnx.py`."""

import re
import sys
from pathlib import Path

import onnx

PAGE = Path(__file__).resolve().parent / "onnx.md"
TABLE = re.compile(r"(?<=written by docs/generate_onnx.py -->\n).*?(?=<!-- end -->)", re.DOTALL)
sys.path.insert(0, str(PAGE.parents[1]))

from examples.onnx_backend.table import HANDLERS  # noqa: E402


def is_defined(name):
    schema = onnx.defs.get_schema(name)
    return name != "Bernoulli" and (schema.has_function or schema.has_context_dependent_function)


def limits(name, handler):
    """What a handler refuses, of the types that ONNX allows and of the values of attributes."""
    parts = []
    if onnx.defs.has(name) and (inputs := onnx.defs.get_schema(name).inputs):
        names = {"i32": "tensor(int32)", "i64": "tensor(int64)", "bool": "tensor(bool)"}
        lacking = [
            n for n, own in names.items() if own in inputs[0].types and n not in handler.types
        ]
        parts += [f"a first input of {' or '.join(lacking)}"] * bool(lacking)
    for attribute, values in handler.only.items():
        other = " other than " + ", ".join(map(str, values))
        parts.append(
            f"`{attribute}`"
            + (" other than the usual" if attribute == "activations" else other * bool(values))
        )
    return "; ".join(parts)


def current_page():
    standard = {each.name for each in onnx.defs.get_all_schemas() if not each.domain}
    others = sorted(standard - HANDLERS.keys() - {"Constant"})
    limited = {}
    for name, handler in sorted(HANDLERS.items()):
        limited.setdefault(limits(name, handler), []).append(name)
    rows = [
        ("Have a handler", limited.pop("")),
        *((f"Have one, but not for {text}", names) for text, names in limited.items()),
        ("Run by their definitions, if all in those can run", filter(is_defined, others)),
        ("**Refused**", (name for name in others if not is_defined(name))),
    ]
    table = "| Status | Nodes |\n| --- | --- |\n"
    table += "".join(f"| {status} | {', '.join(names)} |\n" for status, names in rows)
    return TABLE.sub(lambda _: table, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
