"""A spec as it is written, format 1. These types check it, and are its JSON Schema."""

from typing import Annotated, Literal

from msgspec import Meta, field

from shadergen.pack.manifest import Value
from shadergen.spec.convert import Expr, Section, Word


def _doc(text: str) -> Meta:
    return Meta(description=text)


class Tensor(Section, kw_only=True):
    """A buffer that an op reads or writes."""

    dtype: Annotated[Word, _doc("f32, f16, i32, u32, i64, or a build-time value that holds one.")]
    shape: Annotated[list[Expr], _doc("In an input, a bare name binds a run-time dimension.")]
    condition: Expr | None = field(name="if", default=None)


class Output(Tensor, kw_only=True):
    """A buffer that an op writes."""

    alias: Annotated[Word | None, _doc("An input whose buffer this output overwrites.")] = None
    alias_if: Expr | None = None


class Attribute(Section, kw_only=True):
    """A run-time scalar. With no default, every call must give it."""

    type: Annotated[Word, _doc("f32, i32, u32, i64, or a build-time value that holds one.")]
    default: float | None = None


class Requirement(Section, kw_only=True):
    """A run-time precondition, and what to tell a caller who breaks it."""

    test: Expr
    message: Word | None = None
    condition: Expr | None = field(name="if", default=None)


class Param(Section, kw_only=True):
    """A field of a pass's params."""

    value: Expr
    type: Word | None = None
    condition: Expr | None = field(name="if", default=None)


class PassKeys(Section, kw_only=True):
    """The keys of a pass, which may also stand on a kernel or an op that has only one."""

    template: Annotated[Word | None, _doc("Finds NAME.wgsl.jinja and NAME.glsl.jinja.")] = None
    source: Annotated[Word | None, _doc("A plain shader file, instead of a template.")] = None
    defines: Annotated[dict[Word, Expr], _doc("Macros for a GLSL `source`.")] = {}
    constants: Annotated[dict[Word, Expr], _doc("Specialization constants or overrides.")] = {}
    reads: list[Word] = []
    writes: list[Word] = []
    bindings: Annotated[list[Word], _doc("The order of the buffers and `params`.")] = []
    vectorize: Annotated[dict[Word, Expr], _doc("Bind a buffer as vectors of 2 or 4.")] = {}
    params: dict[Word, Expr | Param] = {}
    workgroups: Annotated[Expr | list[Expr] | None, _doc("One count, or [x, y, z].")] = None
    workgroup_size: Expr | list[Expr] | None = None


class Definitions(PassKeys, kw_only=True):
    """The named values that an op, a kernel or a pass may define."""

    derive: Annotated[dict[Word, Expr], _doc("Build-time values, in order.")] = {}
    let: Annotated[dict[Word, Expr], _doc("Run-time values, in order.")] = {}


class Pass(Definitions, kw_only=True):
    """One dispatch of a kernel."""

    name: Word | None = None
    condition: Expr | None = field(name="if", default=None)


class KernelKeys(Definitions, kw_only=True):
    """The keys of a kernel, which may also stand on an op that has only one."""

    include: Annotated[Word | None, _doc("A YAML file to start from, found as templates are.")] = (
        None
    )
    tunables: Annotated[dict[Word, list[Value]], _doc("Values that selection chooses.")] = {}
    tunings: Annotated[
        list[dict[Word, Value]], _doc("The tunables' values that a plain build makes.")
    ] = []
    exclude: Annotated[list[Expr], _doc("Combinations that are never built.")] = []
    on_request: Annotated[list[Expr], _doc("Combinations that only `--set` builds.")] = []
    features: list[Literal["f16", "subgroups"]] = []
    requires: Annotated[list[Expr | Requirement], _doc("Where it is correct.")] = []
    when: Annotated[list[Expr], _doc("Where it is fast.")] = []
    scratch: dict[Word, Tensor] = {}
    passes: list[Pass] = []


class Kernel(KernelKeys, kw_only=True):
    """One way to compute the op."""

    name: Word | None = None


class Uniform(Section, kw_only=True):
    """Random values from `low` to `high`; integers are `step` apart."""

    low: Expr
    high: Expr
    step: Expr | None = None


class Pattern(Section, kw_only=True):
    """`fill`, repeated to the tensor's size, but for the flat indices under `at`."""

    fill: list[float]
    at: dict[Word, float] = {}


Data = list[float] | Pattern


class Tolerance(Section, kw_only=True):
    """The error allowed in f32 arithmetic. An f16 output is allowed one step more."""

    relative: Expr | None = None
    absolute: Expr | None = None


class Case(Section, kw_only=True):
    """A call to test, with data of its own."""

    name: Word
    where: Annotated[Expr | None, _doc("The variants that it applies to.")] = None
    call: Annotated[dict[Word, float], _doc("Its dimensions and attributes.")]
    data: Annotated[dict[Word, Data], _doc("Inputs, repeated to size; others are random.")] = {}
    expect: Annotated[dict[Word, Data], _doc("Outputs, known to four digits.")] = {}
    tolerance: Tolerance | None = None


class Benchmark(Section, kw_only=True):
    """A call to time."""

    name: Word
    call: Annotated[dict[Word, float], _doc("Its dimensions and attributes.")]
    axes: Annotated[dict[Word, list[Value]], _doc("Values to time in this case alone.")] = {}
    bytes: Annotated[Expr | None, _doc("The least traffic; else all inputs and outputs.")] = None
    quick: Annotated[dict[Word, float], _doc("What `--quick` changes in the call.")] = {}


class Benchmarks(Section, kw_only=True):
    """What `shadergen bench` times."""

    axes: Annotated[dict[Word, list[Value]], _doc("The values to time; else the default.")] = {}
    cases: list[Benchmark] = []


class Tests(Section, kw_only=True):
    """How `shadergen test` exercises the op."""

    calls: Annotated[list[dict[Word, float]], _doc("Calls from which to vary the sizes.")] = []
    random: Annotated[dict[Word, Uniform], _doc("The range of an input's values.")] = {}
    tolerance: Tolerance | None = None
    cases: list[Case] = []


class Spec(KernelKeys, kw_only=True):
    """A shadergen op."""

    format: Literal[1] = 1
    name: Word
    summary: Word | None = None
    description: Annotated[Word | None, _doc("The op's contract, for its reference page.")] = None
    axes: Annotated[dict[Word, list[Value]], _doc("The first value is the default.")] = {}
    attributes: dict[Word, Attribute] = {}
    inputs: dict[Word, Tensor] = {}
    outputs: dict[Word, Output] = {}
    kernels: list[Kernel] = []
    reference: Annotated[Word | None, _doc("FILE.py:FUNCTION, beside the spec.")] = None
    tests: Tests | None = None
    benchmarks: Benchmarks | None = None
