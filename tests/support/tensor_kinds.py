"""A small op for each kind of tensor: views, encodings, packed f16, atomics and `init`."""

from shadergen.languages import Language
from shadergen.pack.plan import Target
from shadergen.validate.profiles import PROFILES
from support.projects import Project

DEVICE = Target(Language.SPIRV, frozenset({"f16"}), PROFILES["webgpu"].limits, 1 << 40)
ENTRY = """
{{ env.wgsl.resourceDeclarations }}
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let i = id.x;
    BODY
}
"""

DOUBLE = """
    name: double
    axes: {strided: [false, true], inPlace: [false, true]}
    inputs:
      x: {dtype: f32, shape: [rows, width], view: strided}
    outputs:
      y: {dtype: f32, shape: [rows, width], view: strided, alias: x, aliasIf: inPlace}
    requires: [rows <= 9, width <= 12, width % 2 == 0]
    template: double
    translate: true
    reads: [x]
    writes: [y]
    vectorize: {x: 2, y: 2}
    params: {width: width}
    workgroups: [rows, 1, 1]
    reference: ops.py:double
    tests: {calls: [{rows: 3, width: 6}]}
    """
DOUBLE_BODY = """
    {% set x = "y" if inPlace else "x" %}
    {% if strided %}
    let source = (params.{{ x }}Offset + i * params.{{ x }}Stride) / 2u;
    let sink = (params.yOffset + i * params.yStride) / 2u;
    {% else %}
    let source = i * params.width / 2u;
    let sink = source;
    {% endif %}
    for (var j = 0u; j < params.width / 2u; j++) { y[sink + j] = 2.0 * {{ x }}[source + j]; }
    """
SPECS = {
    "double": (DOUBLE, DOUBLE_BODY),
    "widen": (
        """
        name: widen
        include: lib/encodings.yaml
        axes: {type: [f16, bf16]}
        inputs:
          x: {dtype: type, shape: [n], packed: true}
        outputs:
          y: {dtype: f32, shape: [n]}
        requires: [n <= 40]
        template: widen
        translate: true
        reads: [x]
        writes: [y]
        workgroups: [n, 1, 1]
        reference: ops.py:widen
        tests: {calls: [{n: 7}], inputs: "ops.py:halves"}
        """,
        """
        let bits = x[i / 2u] >> (16u * (i % 2u));
        y[i] = {{ "bitcast<f32>(bits << 16u)" if type == "bf16" else "unpack2x16float(bits).x" }};
        """,
    ),
    "histogram": (
        """
        name: histogram
        attributes: {bins: {type: u32}}
        inputs:
          ids: {dtype: u32, shape: [n]}
          weights: {dtype: u32, shape: [bins]}
        outputs:
          counts: {dtype: u32, shape: [bins], atomic: true, init: 7}
        requires: [n <= 40, 0 < bins <= 9]
        template: histogram
        translate: true
        reads: [ids, weights]
        writes: [counts]
        workgroups: [n, 1, 1]
        reference: ops.py:histogram
        tests: {calls: [{n: 30, bins: 4}], random: {ids: {low: 0, high: bins - 1}}}
        """,
        "atomicAdd(&counts[ids[i]], weights[ids[i]]);",
    ),
    "first": (
        """
        name: first
        axes: {dtype: [f32, f16, i64]}
        derive: {start: -5000000000 if dtype == "i64" else -2.5}
        inputs:
          x: {dtype: dtype, shape: [rows]}
        outputs:
          y: {dtype: dtype, shape: [rows, 3], view: true, init: start}
          floor: {dtype: f32, shape: [2], init: -.inf}
        requires: [0 < rows <= 9]
        template: first
        translate: true
        reads: [x]
        writes: [y, floor]
        workgroups: [rows, 1, 1]
        reference: ops.py:first
        """,
        "y[params.yOffset + i * params.yStride] = x[i]; if (i == 0u) { floor[0] = 1.0; }",
    ),
    "scaled": (
        """
        name: scaled
        attributes: {gain: {type: f32, default: 3}}
        inputs:
          x: {dtype: f32, shape: [D]}
        outputs:
          y: {dtype: f32, shape: [D]}
        requires: [D <= 40]
        template: scaled
        translate: true
        reads: [x]
        writes: [y]
        params:
          scale: 1 / D ** 0.5
          shift: {type: f32, value: -gain / (D - 40)}
        workgroups: [D, 1, 1]
        reference: ops.py:scaled
        tests: {calls: [{D: 16, gain: 0.1}]}
        """,
        "y[i] = x[i] * params.scale + params.shift;",
    ),
    "evens": (
        """
        name: evens
        inputs:
          x: {dtype: i32, shape: [n]}
        outputs:
          y: {dtype: i32, shape: [n]}
        requires: [n <= 40]
        template: evens
        translate: true
        reads: [x]
        writes: [y]
        workgroups: [n, 1, 1]
        reference: ops.py:evens
        """,
        "if (i % 2u == 0u) { y[i] = x[i]; }",
    ),
}
PYTHON = """
    import numpy as np

    def double(x):
        return 2 * x

    def halves(rng, type, n):
        if type == "f16":
            return {}
        bits = rng.standard_normal(n, np.float32).view("<u4") >> 16
        return {"x": bits.astype("<u2").view("u1")}

    def widen(x, type):
        return x if type == "f16" else (x.view("<u2").astype("<u4") << 16).view("<f4")

    def histogram(ids, weights, bins):
        return 7 + np.bincount(ids, minlength=bins) * weights

    def first(x, start):
        y = np.stack([x, *[np.full(len(x), start)] * 2], axis=1)
        return {"y": y, "floor": [1, -np.inf]}

    def scaled(x, D, gain):
        return x / np.sqrt(D) - gain / (D - 40)

    def evens(x, n):
        return np.ma.masked_array(x, np.arange(n) % 2)
    """


def project_of(folder, *names):
    files = {"specs/ops.py": PYTHON}
    for name in names:
        spec, body = SPECS[name]
        files |= {
            f"specs/{name}.yaml": spec,
            f"specs/{name}.wgsl.jinja": ENTRY.replace("BODY", body),
        }
    return Project(folder, files)
