"""Write each library op's reference page from its spec: `python docs/ops/generate.py`."""

import sys
from collections.abc import Iterable
from pathlib import Path

from shadergen.pack.manifest import spell_value
from shadergen.spec import schema
from shadergen.spec.load import OpSpec, load
from shadergen.spec.matrix import expand
from shadergen.spec.request import VariantRequest

HERE = Path(__file__).resolve().parent
NOTICE = "<!-- Written by generate.py from the specs. Do not edit. -->"


def table(headings: list[str], rows: Iterable[list[str]]) -> list[str]:
    body = [f"| {' | '.join(row)} |" for row in rows]
    return (
        [f"| {' | '.join(headings)} |", "| --- " * len(headings) + "|", *body, ""] if body else []
    )


def code(items: Iterable[object]) -> str:
    return ", ".join(f"`{item}`" for item in items)


def tensor_row(name: str, role: str, tensor: schema.Tensor, op: OpSpec) -> list[str] | None:
    if tensor.condition in op.spec.derive and op.spec.derive[tensor.condition] == "false":
        return None
    notes = [f"only with `{tensor.condition}`"] if tensor.condition else []
    if isinstance(tensor, schema.Output) and tensor.alias:
        notes.append(f"with `{tensor.alias_if}`, overwrites `{tensor.alias}`")
    view = tensor.view if isinstance(tensor, schema.Argument) else None
    if view == "any":
        notes.append("may be [any view](../any-rank.md)")
    elif condition := view.condition if isinstance(view, schema.View) else view:
        note = "may be a [view](../tensors.md#views)"
        notes.append(note if condition == "true" else f"with `{condition}`, {note}")
    kind = op.spec.derive.get(tensor.dtype, tensor.dtype)
    return [f"`{name}`", role, f"`{kind}`", f"`[{', '.join(tensor.shape)}]`", "; ".join(notes)]


def page(op: OpSpec) -> list[str]:
    spec, tests = op.spec, op.spec.tests
    assert spec.description and tests
    lines = [f"# {op.name}", "", NOTICE, "", f"{spec.summary}", "", spec.description]
    tensors = [tensor_row(name, "input", each, op) for name, each in spec.inputs.items()]
    tensors += [tensor_row(name, "output", each, op) for name, each in spec.outputs.items()]
    lines += table(["Tensor", "Role", "Type", "Shape", "Notes"], filter(None, tensors))
    lines += table(
        ["Attribute", "Type", "Default"],
        (
            [
                f"`{name}`",
                f"`{each.type}`" + (f", a list of {each.count}" if each.count else ""),
                "required" if each.default is None else str(each.default).lower(),
            ]
            for name, each in spec.attributes.items()
        ),
    )
    lines += table(
        ["Axis", "Values, the default first"],
        ([f"`{name}`", code(map(spell_value, values))] for name, values in spec.axes.items()),
    )
    # An op with one kernel holds that kernel's rules too, which are not part of its contract.
    rules = {
        "Never built": spec.exclude,
        "Built on request": spec.on_request,
        "Requires": [
            each.test if isinstance(each, schema.Requirement) else each for each in spec.requires
        ],
    }
    for title, entries in rules.items():
        own = [entry for entry in entries if not any(name in entry for name in spec.tunables)]
        lines += [f"{title}: {code(own)}.", ""] if own else []
    # An op may include a kernel whose rules exclude all of its variants.
    possible = {config.kernel.name for config in expand(op, VariantRequest(everything=True))}
    kernels = [kernel for kernel in op.kernels if kernel.name in possible]
    lines += ["## Kernels", ""]
    lines += table(
        ["Kernel", "Passes", "Tunables"],
        ([f"`{k.name}`", code(k.passes), code(k.spec.tunables)] for k in kernels),
    )
    lines += ["## Tests", ""]
    if tolerance := tests.tolerance:
        bounds = [["Relative", f"`{tolerance.relative}`"], ["Absolute", f"`{tolerance.absolute}`"]]
        lines += table(["[Tolerance](../testing.md#tolerances)", "Bound"], bounds)
    else:
        lines += ["Results are exact.", ""]
    lines += ["Besides random inputs, `shadergen test` runs these cases of the spec:", ""]
    return [*lines, *(f"- {case.name}" for case in tests.cases)]


def index(ops: list[OpSpec]) -> list[str]:
    rows = ([f"[{op.name}]({op.name}.md)", str(op.spec.summary)] for op in ops)
    return [
        *("# The op library", "", NOTICE, ""),
        *table(["Op", "What it does"], rows),
        "These hold for every op:",
        "",
        "- f16 is only for storage, except in a kernel on cooperative matrices. Arithmetic is in",
        "  f32, and a result is rounded once.",
        "  A result past 65,504 becomes infinity, or on some drivers 65,504.",
        "  `shadergen test` accepts either.",
        "- Any shape that meets the op's requirements works, even an empty one, up to 2^31-1",
        "  elements a tensor.",
        "- There is a kernel of at most 128 invocations, within WebGPU's default limits,",
        "  that uses no subgroup operations.",
        "- The same input gives the same bits every time on one device.",
        "- NaN and infinity are right on [the drivers tested](../testing.md#drivers-tested),",
        "  unless an op's page says otherwise.",
    ]


def main(folder: Path) -> None:
    ops = [load(path) for path in sorted((HERE.parents[1] / "specs").glob("*.yaml"))]
    pages = {str(op.name): page(op) for op in ops} | {"README": index(ops)}
    for name, lines in pages.items():
        (folder / f"{name}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE)
