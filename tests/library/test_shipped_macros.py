"""The documented macros and the row skeleton, as a user's own templates use them."""

from support import shadergen, write

FOLDS = {
    "folds.yaml": """
        name: folds
        axes:
          fold: [narrow, wide, subgroup, strided]
        inputs: {x: {dtype: f32, shape: [3, 64]}}
        outputs: {y: {dtype: f32, shape: [3, 64]}}
        features: [subgroups]
        template: folds
        reads: [x]
        writes: [y]
        workgroups: 1
        reference: folds.py:reference
        tests:
          calls: [{}]
          random: {x: {low: 0, high: 100, step: 1}}
    """,
    "folds.py": """
        import numpy as np

        def reference(x, fold):
            lanes = 16 if fold == "narrow" else 64
            y = np.repeat(x.reshape(3, -1, lanes).sum(axis=-1), lanes, axis=-1)
            return y * (np.arange(64) == 0) if fold == "strided" else y
    """,
    "declare.jinja": """
        {% set type = "f32" | type %}
        {% if fold == "subgroup" %}
        {{ folds.subgroup_fold("sum_of", "sum", type, 64) }}
        {% elif fold == "strided" %}
        {{ folds.strided_fold("sum_of", "sum", type, 64) }}
        {% else %}
        {{ folds.workgroup_fold("sum_of", "sum", type, 64, 16 if fold == "narrow" else 64) }}
        {% endif %}
    """,
    "folds.wgsl.jinja": """
        {% import "lib/fold.wgsl.jinja" as folds %}
        {{ env.wgsl.resourceDeclarations }}
        {% include "declare.jinja" %}
        {% set rest = {"subgroup": "group, groups, member", "strided": "i, i, 64u, 1u"} %}

        @compute @workgroup_size(64)
        fn main(
            @builtin(local_invocation_index) i: u32, @builtin(subgroup_id) group: u32,
            @builtin(num_subgroups) groups: u32, @builtin(subgroup_invocation_id) member: u32,
        ) {
            for (var row = 0u; row < 3u; row++) {
                let total = sum_of(x[row * 64u + i], {{ rest.get(fold, "i") }});
                y[row * 64u + i] = total * f32({{ "i == 0u" if fold == "strided" else "true" }});
            }
        }
    """,
    "folds.glsl.jinja": """
        {% import "lib/fold.glsl.jinja" as folds %}
        layout(local_size_x = 64) in;
        {{ env.glsl.resourceDeclarations }}
        {% include "declare.jinja" %}

        void main() {
            uint i = gl_LocalInvocationIndex;
            for (uint row = 0u; row < 3u; row++) {
                float total = sum_of(x[row * 64u + i]{{ ", i, 64u, 1u" if fold == "strided" }});
                y[row * 64u + i] = total * float({{ "i == 0u" if fold == "strided" else "true" }});
            }
        }
    """,
}

FLOATS = {
    "floats.yaml": """
        name: floats
        axes:
          activation: [silu, gelu, gelu_tanh]
        inputs: {x: {dtype: f32, shape: [n, 4]}}
        outputs: {y: {dtype: f32, shape: [n, 4, 4]}}
        requires: [n <= 100]
        template: floats
        reads: [x]
        writes: [y]
        vectorize: {x: 4, y: 4}
        workgroups: n
        reference: floats.py:reference
        tests:
          calls: [{n: 5}]
          random: {x: {low: -4, high: 4}}
    """,
    "floats.py": """
        import math
        import numpy as np

        def reference(x, activation):
            share = {
                "silu": 1 / (1 + np.exp(-x)),
                "gelu": np.vectorize(math.erfc, "d")(-x / 2**0.5) / 2,
                "gelu_tanh": (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
            }[activation]
            special = [-np.inf, np.nan, np.finfo("f4").max, 1] + 0 * x
            return np.stack([x * share, np.log(x), special, (x < 0) + abs(x)], axis=1)
    """,
    "floats.glsl.jinja": """
        {% from "lib/activation.glsl.jinja" import declare_activation %}
        {% import "lib/float.glsl.jinja" as float %}
        {% from "lib/grid.glsl.jinja" import workgroup_index %}
        layout(local_size_x = 1) in;
        {{ env.glsl.resourceDeclarations }}
        {{ declare_activation(activation, 4) }}
        {{ float.declare_exact_log(4) }}

        void main() {
            uint i = {{ workgroup_index() }};
            y[4u * i] = activate(x[i]);
            y[4u * i + 1u] = exact_log(x[i]);
            y[4u * i + 2u] = vec4({{ float.infinity(1, true) }}, {{ float.nan() }},
                {{ float.LARGEST }}, {{ float.splat("1.0", "f32", 2) }}.y);
            y[4u * i + 3u] = vec4({{ float.is_nan("exact_log(x[i])", 4) }})
                + uintBitsToFloat({{ float.magnitude_bits("x[i]") }});
        }
    """,
}

ROWS = {
    "rows.yaml": """
        name: rows
        axes: {dtype: [f16]}
        inputs:
          x: {dtype: dtype, shape: [rows, width]}
          gain: {dtype: dtype, shape: [width]}
        outputs:
          y: {dtype: dtype, shape: [rows, width]}
          copy: {dtype: dtype, shape: [rows, width]}
        requires: [rows <= 300]
        kernels:
          - include: row/split.yaml
            passes:
              - name: measure
                derive: {mode: '"measure"'}
                template: rows
                reads: [x]
                writes: [partials]
                vectorize: &vectors {x: vector, gain: vector, y: vector, copy: vector, partials: 4}
                params: &params {rows: rows, width: width, parts: parts}
                workgroups: rowWorkgroups
              - name: apply
                derive: {mode: '"apply"'}
                template: rows
                reads: [x, gain, partials]
                writes: [y, copy]
                vectorize: *vectors
                params: *params
                workgroups: rowWorkgroups
          - include: row/kernels.yaml
            template: rows
            reads: [x, gain]
            writes: [y, copy]
            vectorize: {x: vector, gain: vector, y: vector, copy: vector}
            params: {rows: rows, width: width}
            workgroups: rowWorkgroups
        translate: true
        reference: rows.py:reference
        tests:
          calls: [{rows: 3, width: 20}]
    """,
    "rows.py": """
        import numpy as np

        def reference(x, gain):
            peak = x.max(axis=-1, keepdims=True, initial=-1)
            return {"y": (x - peak) * gain + np.arange(len(x))[:, None] % 2, "copy": x}
    """,
    "rows.wgsl.jinja": """
        {% extends "row/skeleton.wgsl.jinja" %}
        {% from "row/sweep.wgsl.jinja" import declare_sweep, read, sweep with context %}
        {% from "lib/combine.jinja" import combine %}
        {% block summary %}// Subtracts each row's peak.{% endblock %}
        {% block row_fields %}odd: f32,{% endblock %}
        {% block batch_stores %}{{ vector == 1 }}{% endblock %}
        {% block helpers %}
        struct Stats { peak: f32 }
        struct Weights { gain: Chunk }
        {{ declare_sweep("peak", "max") }}
        fn peak_of(v: Chunk) -> f32 {
            return {{ combine("max", ["v.x", "v.y", "v.z", "v.w"]) if vector == 4 else "v" }};
        }
        {% endblock %}
        {% block open_row %}
        let chunks = params.width / {{ vector }}u;
        return Row(index * chunks, chunks, f32(index % 2u));
        {% endblock %}
        {% block load %}return {{ read("x", "row.start + column") }};{% endblock %}
        {% block weights %}return Weights({{ read("gain", "column") }});{% endblock %}
        {% block statistics %}
        {% call(each) sweep("peak", "max") -%}
        {{ each ~ ".x" if mode == "apply" else "peak_of(%s)" % each }}
        {%- endcall %}
        {% if mode == "measure" %}
        if (local == 0u) { partials[part] = vec4(peak); }
        {% endif %}
        let stats = Stats(peak);
        {% endblock %}
        {% block finish %}return (value - stats.peak) * weights.gain + row.odd;{% endblock %}
        {% block keep %}
        copy[row.start + column] = {{ "value" | cast("f32", dtype, vector) }};
        {% endblock %}
    """,
}


def passes(folder, *arguments):
    return shadergen("test", ".", "-j", 1, *arguments, cwd=folder).stdout


def test_a_fold_may_be_called_in_a_loop(tmp_path):
    assert "8 passed" in passes(
        write(tmp_path, FOLDS), "--backend", "webgpu", "--backend", "vulkan"
    )


def test_the_glsl_macros_for_floats_compute_right(tmp_path):
    assert "3 passed" in passes(write(tmp_path, FLOATS), "--backend", "vulkan")


def test_a_template_extends_the_row_skeleton_in_every_mode(tmp_path):
    vectors = 'kernel in ["split", "subgroup"] and vector == 4 and workgroupSize == 256'
    vectors += ' and depth == (8 if kernel == "split" else 4)'
    scalars = 'vector == 1 and workgroupSize == 128 and (kernel == "streamed"'
    scalars += ' or kernel == "held" and lanes == 32 and depth == 4)'
    few = f"{vectors} or {scalars}"
    assert "4 passed" in passes(write(tmp_path, ROWS), "--backend", "vulkan", "--where", few)
