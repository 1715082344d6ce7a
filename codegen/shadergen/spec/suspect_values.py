"""Values in a spec that are valid, and almost surely not what was meant."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path

from shadergen.diagnostics import SUSPECT_VALUE, Diagnostic, Location, Text
from shadergen.dtypes import DTYPES
from shadergen.expressions.comparisons import compared, never_equal
from shadergen.expressions.expression import Expression
from shadergen.files import library_folder
from shadergen.pack.manifest import Value
from shadergen.spec import schema
from shadergen.spec.groups import sizes_of
from shadergen.spec.load import KernelSpec, OpSpec

_FALSE_WORDS = ("no", "off", "n", "false")
_TRUE_WORDS = ("yes", "on", "y", "true")

_Choices = Mapping[str, tuple[Text, list[Value]]]
# Names, each with a string that it is compared with, and the line.
_Comparisons = Sequence[tuple[str, str, int]]


def suspect_values(op: OpSpec, templates: Mapping[Path, _Comparisons]) -> list[Diagnostic]:
    """`templates` has what each of the op's templates compares with a string."""
    found: list[Diagnostic] = []
    everywhere: dict[str, tuple[Text, list[Value]]] = {}
    for kernel in op.kernels:
        listed = op.spec.axes | kernel.spec.tunables
        choices = {str(name): (name, values) for name, values in listed.items()}
        found += _boolean_words(choices)
        for source in filter(None, _expressions(op.spec, kernel)):
            found += _never_equal(source, choices)
        for name, (declared, values) in choices.items():
            everywhere.setdefault(name, (declared, []))[1].extend(values)
    for path, comparisons in templates.items():
        found += _in_template(path, comparisons, everywhere)
    return list(dict.fromkeys(found))


def _expressions(spec: schema.Spec, kernel: KernelSpec) -> Iterator[Text | None]:
    """Every expression that decides something about a kernel's variants."""
    for method in (spec, kernel.spec):
        yield from (*method.exclude, *method.on_request)
        for rule in method.requires:
            yield from (
                (rule.test, rule.condition) if isinstance(rule, schema.Requirement) else [rule]
            )
    yield from (*kernel.spec.when, kernel.spec.optional, kernel.spec.subgroup_size)
    for scope in (spec, kernel.spec, *kernel.passes.values()):
        yield from (*scope.derive.values(), *scope.let.values())
    for tensor in (*spec.inputs.values(), *spec.outputs.values(), *kernel.spec.scratch.values()):
        yield from (tensor.condition, tensor.packed, tensor.atomic, tensor.init, *sizes_of(tensor))
        if isinstance(tensor, schema.Argument):
            yield tensor.view.condition if isinstance(tensor.view, schema.View) else tensor.view
        if isinstance(tensor, schema.Output):
            yield tensor.alias_if
    for step in kernel.passes.values():
        yield step.condition
        for values in (step.defines, step.constants, step.vectorize):
            yield from values.values()
        for param in step.params.values():
            yield from (
                (param.value, param.condition) if isinstance(param, schema.Param) else [param]
            )
        for sizes in (step.workgroups, step.workgroup_size):
            if not isinstance(sizes, schema.Indirect):
                yield from sizes if isinstance(sizes, list) else [sizes]


def _boolean_words(choices: _Choices) -> Iterator[Diagnostic]:
    """YAML 1.1 took `no` and `yes` for booleans. Here they are strings, and both count as true."""
    for name, values in choices.values():
        words = [value.lower() for value in values if isinstance(value, str)]
        false = [word for word in words if word in _FALSE_WORDS]
        if false and all(word in _FALSE_WORDS + _TRUE_WORDS for word in words):
            message = (
                f"`{false[0]}` is a string, which `if {name}` takes as true; "
                f"write false and true, with no quotes ({SUSPECT_VALUE})"
            )
            yield Diagnostic(message, name.where)


def _never_equal(source: Text, choices: _Choices) -> Iterator[Diagnostic]:
    """Comparisons of an axis or tunable with a string that it never is."""
    if '"' not in source and "'" not in source:
        return
    for name, word, _ in compared(Expression(source).root.node):
        if name not in choices or word in choices[name][1]:
            continue
        declared, values = choices[name]
        words = [value for value in values if isinstance(value, str)]
        # An included rule may speak of values that this spec has dropped.
        if declared.where.path == source.where.path or word.lower() in map(str.lower, words):
            yield never_equal(name, word, words, source.where)


def _in_template(path: Path, found: _Comparisons, choices: _Choices) -> Iterator[Diagnostic]:
    """A template may serve several ops, and name values that only another has. So it is suspect
    only for a string that looks like a misspelling."""
    is_shipped = path.is_relative_to(library_folder() / "templates")
    for name, word, line in found:
        if name in choices and word not in choices[name][1]:
            words = [value for value in choices[name][1] if isinstance(value, str)]
            near = not is_shipped and word not in DTYPES and get_close_matches(word, words, 1, 0.75)
            if near or word.lower() in map(str.lower, words):
                yield never_equal(name, word, words, Location(path, line))
