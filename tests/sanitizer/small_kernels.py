"""Running a few lines of GLSL straight through the interpreter."""

import textwrap

import numpy as np

from shadergen.sanitizer.globals import Bindings
from shadergen.sanitizer.lanes import Subgroups
from shadergen.sanitizer.memory import WatchedMemory
from shadergen.sanitizer.session import Kernel, Session

EXTENSIONS = [
    *(f"KHR_shader_subgroup_{each}" for each in ("arithmetic", "ballot", "clustered", "quad")),
    *(f"KHR_shader_subgroup_{each}" for each in ("rotate", "shuffle", "shuffle_relative", "vote")),
    "KHR_cooperative_matrix",
    "KHR_memory_scope_semantics",
    "EXT_integer_dot_product",
    "EXT_shader_atomic_float",
    "EXT_shader_atomic_int64",
    "EXT_shader_explicit_arithmetic_types",
]
HEADER = "#version 460\n" + "".join(f"#extension GL_{each} : require\n" for each in EXTENSIONS)
COUNT = 128


def shader(body):
    """Two workgroups of 64. `x` counts from 0, `y` is the output, and `t` is unwritten scratch.

    The body starts at line 1. Declarations go before a line of three dashes.
    """
    declarations, _, code = textwrap.dedent(body).rpartition("---\n")
    return f"""{HEADER}
layout(local_size_x = 64) in;
layout(binding = 0) buffer X {{ uint x[]; }};
layout(binding = 1) coherent buffer Y {{ uint y[]; }};
layout(binding = 2) coherent buffer T {{ uint t[]; }};
shared uint s[64];
{declarations}
void main() {{
uint l = gl_LocalInvocationIndex, g = gl_GlobalInvocationID.x;
#line 1
{code}
}}
"""


def run(spirv, subgroups=None, most_work=1e6, constants=None):
    """The output of a module that was made from `shader`. Raises what the sanitizer raises."""
    x = WatchedMemory(np.arange(COUNT, dtype=np.uint32).view(np.uint8))
    y = WatchedMemory(np.zeros(4 * COUNT, np.uint8), written=False, output=True)
    t = WatchedMemory(np.zeros(4 * COUNT, np.uint8), written=False)
    bindings = Bindings({(0, 0): x, (0, 1): y, (0, 2): t})
    kernel = Kernel("main", spirv, constants)
    Session(most_work).dispatch(kernel, (2, 1, 1), bindings, subgroups or Subgroups(8))
    return y.data.view(np.uint32)
