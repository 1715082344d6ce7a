"""A spec as it is written, format 1. These types check it, and are its JSON Schema."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, field

from shadergen.features import FEATURES
from shadergen.languages import TARGET_ENVS
from shadergen.makers import MAKERS
from shadergen.pack.manifest import Value
from shadergen.spec.convert import Expr, PlainText, Section, Word

if TYPE_CHECKING:
    FeatureName = str
    MakerName = str
    TargetEnv = str
else:
    FeatureName, TargetEnv = Literal[tuple(FEATURES)], Literal[TARGET_ENVS]
    MakerName = Literal[tuple(MAKERS)]


def _doc(text: str) -> Meta:
    return Meta(description=text)


class Encoding(Section, kw_only=True):
    """A way to store a tensor's last axis in blocks. Shaders see the blocks as words."""

    values: Annotated[int, _doc("The elements in a block.")]
    bytes: Annotated[int, _doc("The bytes of a block.")]


class Tensor(Section, kw_only=True):
    """A buffer that an op reads or writes."""

    dtype: Annotated[Word, _doc("A type or an encoding, or a build-time value that holds one.")]
    shape: Annotated[
        list[Expr], _doc("In an input, a bare name binds a dimension. NAME... is 0 to 6 axes.")
    ]
    condition: Expr | None = field(name="if", default=None)
    packed: Annotated[Expr | None, _doc("Bind f16 as words, so that it needs no feature.")] = None
    atomic: Annotated[Expr | None, _doc("Declare it atomic in the passes that write it.")] = None
    init: Annotated[Expr | None, _doc("A value to fill it with before the first pass.")] = None


class View(Section, kw_only=True):
    """A view whose stride is that of `axis`, in the variants where its condition holds."""

    axis: int = 0
    condition: Expr | None = field(name="if", default=None)


class Argument(Tensor, kw_only=True):
    """A buffer that the caller gives."""

    view: Annotated[
        Expr | View | None, _doc("Take a stride from the call, or with `any`, one for each axis.")
    ] = None

    @property
    def is_strided(self) -> bool:
        return self.view == "any"

    @property
    def takes_rows(self) -> bool:
        """Whether it is, in some variant, a view whose rows lie a stride apart."""
        return self.view is not None and not self.is_strided


class Output(Argument, kw_only=True):
    """A buffer that an op writes."""

    alias: Annotated[Word | None, _doc("An input whose buffer this output overwrites.")] = None
    alias_if: Expr | None = None


class Attribute(Section, kw_only=True):
    """A run-time scalar, or a list of them. With no default, every call must give it."""

    type: Annotated[Word, _doc("f32, i32, u32, i64, bool, or a build-time value that is a type.")]
    default: float | bool | list[float | bool] | None = None
    count: Annotated[int | None, _doc("The length of a list.")] = None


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


class Indirect(Section, kw_only=True):
    """A grid that the device reads from a tensor of three u32."""

    indirect: Word


class Matrix(Section, kw_only=True):
    """The cooperative-matrix multiply that a kernel needs."""

    shape: Annotated[list[Expr], _doc("[m, n, k]: an m-by-k matrix times a k-by-n one.")]
    input: Word
    accumulator: Word


class PassKeys(Section, kw_only=True):
    """The keys of a pass, which may also stand on its kernel, or on an op that has one kernel."""

    template: Annotated[Word | None, _doc("Finds NAME.wgsl.jinja and NAME.glsl.jinja.")] = None
    source: Annotated[Word | None, _doc("A plain shader file. It may hold {{ }}.")] = None
    prelude: Annotated[Word | list[Word], _doc("Files to put before a `source`.")] = []
    defines: Annotated[dict[Word, Expr], _doc("Macros for a `source`. A name may hold {{ }}.")] = {}
    constants: Annotated[dict[Word, Expr], _doc("Specialization constants or overrides.")] = {}
    reads: Annotated[list[Word], _doc("The buffers that it reads; `*` is every input.")] = []
    writes: Annotated[list[Word], _doc("The buffers that it writes; `*` is every output.")] = []
    bindings: Annotated[list[Word], _doc("The order of the buffers and `params`.")] = []
    vectorize: Annotated[dict[Word, Expr], _doc("Bind a buffer as vectors of 2 or 4.")] = {}
    params: dict[Word, Expr | Param] = {}
    workgroups: Annotated[
        Expr | list[Expr] | Indirect | None, _doc("One count, [x, y, z], or a tensor.")
    ] = None
    workgroup_size: Expr | list[Expr] | None = None


class Definitions(PassKeys, kw_only=True):
    """The keys that an op, a kernel or a pass may have, and that hold for all that is in it."""

    derive: Annotated[dict[Word, Expr], _doc("Build-time values, in order.")] = {}
    let: Annotated[dict[Word, Expr], _doc("Run-time values, in order.")] = {}
    translate: Annotated[bool | None, _doc("Make the GLSL from the WGSL.")] = None
    zero_workgroup_memory: Annotated[
        bool | None, _doc("Whether translated GLSL zeroes workgroup memory, as WGSL does.")
    ] = None
    guard_division: Annotated[
        bool | None, _doc("Whether translated GLSL defines an unsigned division by zero.")
    ] = None
    target_env: Annotated[TargetEnv | None, _doc("The Vulkan to compile GLSL for.")] = None
    dialects: Annotated[
        list[Literal["tint", "naga", "glsl"]] | None, _doc("The only compilers that it serves.")
    ] = None


class Pass(Definitions, kw_only=True):
    """One dispatch of a kernel."""

    name: Word | None = None
    condition: Expr | None = field(name="if", default=None)


class KernelKeys(Definitions, kw_only=True):
    """The keys of a kernel, which may also stand on an op that has only one."""

    include: Annotated[
        Word | list[Word] | None, _doc("YAML files to start from, found as templates are.")
    ] = None
    tunables: Annotated[dict[Word, list[Value]], _doc("Values that selection chooses.")] = {}
    tunings: Annotated[
        list[dict[Word, Value]], _doc("The tunables' values that a plain build makes.")
    ] = []
    exclude: Annotated[list[Expr], _doc("Combinations that are never built.")] = []
    on_request: Annotated[list[Expr], _doc("Combinations that only `--set` builds.")] = []
    features: Annotated[list[FeatureName], _doc("Features whose directives a template gets.")] = []
    subgroup_size: Annotated[Expr | None, _doc("The subgroup size that it must run at.")] = None
    matrix: Matrix | None = None
    optional: Annotated[Expr | None, _doc("Keep it in the pack even past the profile.")] = None
    requires: Annotated[list[Expr | Requirement], _doc("Where it is correct.")] = []
    when: Annotated[list[Expr], _doc("Where it is fast.")] = []
    makers: Annotated[list[MakerName] | Expr, _doc("Whose GPUs it is meant for; else all.")] = []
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
Call = dict[Word, float | bool | list[float | bool]]


class Tolerance(Section, kw_only=True):
    """The error allowed in f32 arithmetic. An f16 output is allowed one step more."""

    relative: Expr | None = None
    absolute: Expr | None = None


class Case(Section, kw_only=True):
    """A call to test, with data of its own."""

    name: Word
    where: Annotated[Expr | None, _doc("The variants that it applies to.")] = None
    call: Annotated[Call, _doc("Its dimensions and attributes.")]
    data: Annotated[dict[Word, Data], _doc("Inputs, repeated to size; others are random.")] = {}
    expect: Annotated[dict[Word, Data], _doc("Outputs, known to four digits.")] = {}
    tolerance: Tolerance | None = None


class Benchmark(Section, kw_only=True):
    """A call to time."""

    name: Word
    call: Annotated[Call, _doc("Its dimensions and attributes.")]
    axes: Annotated[dict[Word, list[Value]], _doc("Values to time in this case alone.")] = {}
    bytes: Annotated[Expr | None, _doc("The least traffic; else all inputs and outputs.")] = None
    flops: Annotated[Expr | None, _doc("Its floating-point operations.")] = None
    data: Annotated[dict[Word, Data], _doc("Inputs, repeated to size; others are random.")] = {}
    quick: Annotated[Call, _doc("What `--quick` changes in the call.")] = {}


class Benchmarks(Section, kw_only=True):
    """What `shadergen bench` times."""

    axes: Annotated[dict[Word, list[Value]], _doc("The values to time; else the default.")] = {}
    flops: Annotated[Expr | None, _doc("A call's floating-point operations.")] = None
    uncached: Annotated[list[Word], _doc("Inputs that must never be timed from the cache.")] = []
    cases: list[Benchmark] = []


class Tests(Section, kw_only=True):
    """How `shadergen test` exercises the op."""

    calls: Annotated[list[Call], _doc("Calls from which to vary the sizes.")] = []
    random: Annotated[dict[Word, Uniform], _doc("The range of an input's values.")] = {}
    inputs: Annotated[Word | None, _doc("FILE.py:FUNCTION, which makes some inputs.")] = None
    tolerance: Tolerance | None = None
    cases: list[Case] = []


class NamedVariant(Section, kw_only=True):
    """A value of the axis `variant`, with what sets it apart."""

    name: Word
    source: Annotated[Word | None, _doc("In place of the op's.")] = None
    defines: Annotated[dict[Word, PlainText | None], _doc("More macros, as plain text.")] = {}
    values: Annotated[dict[Word, Value], _doc("Build-time values; false where left out.")] = {}
    constants: Annotated[dict[Word, Expr], _doc("More constants or overrides.")] = {}
    target_env: Annotated[TargetEnv | None, _doc("In place of the op's.")] = None


class Spec(KernelKeys, kw_only=True):
    """A shadergen op."""

    format: Literal[1] = 1
    name: Word
    summary: Word | None = None
    description: Annotated[Word | None, _doc("The op's contract, for its reference page.")] = None
    axes: Annotated[dict[Word, list[Value]], _doc("The first value is the default.")] = {}
    variants: Annotated[list[NamedVariant], _doc("Named variants, for what is no product.")] = []
    attributes: dict[Word, Attribute] = {}
    encodings: dict[Word, Encoding] = {}
    inputs: dict[Word, Argument] = {}
    outputs: dict[Word, Output] = {}
    kernels: list[Kernel] = []
    reference: Annotated[Word | None, _doc("FILE.py:FUNCTION, beside the spec.")] = None
    tests: Tests | None = None
    benchmarks: Benchmarks | None = None
