"""Products of vectors and small matrices. A matrix's axes are its columns, rows and lanes."""

from __future__ import annotations

import numpy as np

from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.instructions.forms import componentwise, mixing
from shadergen.spirv.enums import Op


def _times_scalar(context: Context, instruction: Instruction) -> Step:
    form = componentwise if context.types[instruction.type].matrix else mixing
    return form(np.multiply)(context, instruction)


BUILDERS: dict[Op, Builder] = {
    Op.Dot: mixing(lambda a, b: (a * b).sum(0)),
    Op.Transpose: mixing(lambda m: m.swapaxes(0, 1)),
    Op.OuterProduct: mixing(lambda column, row: row[:, None] * column),
    Op.MatrixTimesScalar: _times_scalar,
    Op.MatrixTimesVector: mixing(lambda m, v: (m * v[:, None]).sum(0)),
    Op.VectorTimesMatrix: mixing(lambda v, m: (m * v).sum(1)),
    Op.MatrixTimesMatrix: mixing(lambda a, b: (a * b[:, :, None]).sum(1)),
}
