"""Small projects for the generator's tests, and the commands on them."""

import textwrap

from shadergen.build.needs import needs_of
from shadergen.build.options import BuildOptions
from shadergen.build.records import FileStore, variant_record
from shadergen.build.reflection_check import declared_interface
from shadergen.build.rendering import RenderedPass
from shadergen.build.validation import ValidatedPass, ValidatedVariant
from shadergen.spec.load import load
from shadergen.spec.matrix import expand
from shadergen.spec.resolve import resolve
from support import write
from support.inprocess import invoke, report
from support.manifests import expanded

BARE = {
    "wgsl": "@compute @workgroup_size(1)\nfn main() {}\n",
    "glsl": "layout(local_size_x = 1) in;\nvoid main() {}\n",
}

SCALE = {
    "specs/scale.yaml": """
        name: scale
        axes:
          dtype: [f32, f16]
          hasBias: [false, true]
        attributes:
          factor: {type: f32, default: 1e-5}
        inputs:
          x: {dtype: dtype, shape: [n]}
          bias: {dtype: dtype, shape: [n], if: hasBias}
        outputs:
          y: {dtype: dtype, shape: [n]}
        template: scale
        tunables:
          workgroupSize: [64]
        reads: [x, bias]
        writes: [y]
        params: {n: n, factor: factor}
        workgroups: ceilDiv(n, workgroupSize)
        """,
    "templates/scale.wgsl.jinja": """
        {% from "parts/outer.jinja" import scaled %}
        {{ env.wgsl.resourceDeclarations }}

        @compute @workgroup_size({{ workgroupSize }})
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {
            let i = id.x;
            if (i < params.n) {
                var value = {{ scaled("x[i]" | cast(dtype, "f32")) }};
        {% if hasBias %}
                value += {{ "bias[i]" | cast(dtype, "f32") }};
        {% endif %}
                y[i] = {{ "value" | cast("f32", dtype) }};
            }
        }
        """,
    "templates/scale.glsl.jinja": """
        {% from "parts/outer.jinja" import scaled %}
        {{ env.glsl.resourceDeclarations }}

        layout(local_size_x = {{ workgroupSize }}) in;
        void main() {
            uint i = gl_GlobalInvocationID.x;
            if (i < params.n) {
                float value = {{ scaled("x[i]" | cast(dtype, "f32")) }};
        {% if hasBias %}
                value += {{ "bias[i]" | cast(dtype, "f32") }};
        {% endif %}
                y[i] = {{ "value" | cast("f32", dtype) }};
            }
        }
        """,
    "templates/parts/outer.jinja": """
        {% from "parts/inner.jinja" import factor %}
        {% macro scaled(value) %}{{ value }} * {{ factor() }}{% endmacro %}
        """,
    "templates/parts/inner.jinja": """
        {% macro factor() %}params.factor{% endmacro %}
        """,
}


def only(language, files):
    """The files of a project, without the other language's templates."""
    other = {"wgsl": ".glsl.", "glsl": ".wgsl."}[language]
    return {name: text for name, text in files.items() if other not in name}


class Project:
    def __init__(self, folder, files=None):
        self.folder = folder
        self.out = folder / "out"
        self.write(files or {})

    def write(self, files):
        write(self.folder, files)
        return self

    def op(self, spec="", **templates):
        """The op `op` from the rest of its spec, with the template `t` in the given languages."""
        spec = textwrap.dedent(spec).lstrip("\n")
        files = {f"specs/t.{name}.jinja": text for name, text in (templates or BARE).items()}
        return self.write({"specs/op.yaml": f"name: op\n{spec}", **files})

    def edit(self, name, old, new):
        path = self.folder / name
        text = path.read_text("utf-8")
        assert old in text
        path.write_text(text.replace(old, new), "utf-8")

    def run(self, *arguments, **options):
        return invoke(*arguments, cwd=self.folder, **options)

    def report(self, *arguments, **options):
        return report(*arguments, cwd=self.folder, **options)

    def build(self, *arguments, **options):
        return self.report("build", *arguments, **options)

    def error(self, *arguments):
        """What a command that must fail prints."""
        return self.run(*arguments, status=1).stderr

    def ids(self, *arguments):
        return [variant["id"] for variant in self.report("list", *arguments)["variants"]]

    def render(self, language, *arguments, spec="specs/op.yaml"):
        return self.run("render", spec, "--lang", language, *arguments).stdout

    def manifest(self):
        return expanded(self.out)

    def built_variants(self):
        """The manifest's variants, as JSON, of a pack that has one op."""
        (op,) = self.manifest()["ops"].values()
        return op["variants"]

    def variants(self, spec="specs/op.yaml"):
        """The variants as their spec describes them, with no compiler."""
        configs = expand(load(self.folder / spec), BuildOptions().request)
        resolved = filter(None, (resolve(config, BuildOptions().layout) for config in configs))
        return [_without_shaders(variant) for variant in resolved]


def _without_shaders(variant):
    passes = [
        ValidatedPass(RenderedPass(step, {}), {}, declared_interface(step), None, False)
        for step in variant.passes
    ]
    validated = ValidatedVariant(variant, passes)
    return variant_record(validated, needs_of(validated), FileStore("op"))


# A twin by hand for the starter project's template, for tests of what only GLSL can get wrong.
SCALE_ADD_GLSL = """\
layout(local_size_x = {{ workgroupSize }}) in;

{{ env.glsl.resourceDeclarations }}

void main() {
    // A large grid is folded into x and y.
    uint group = gl_WorkGroupID.x + gl_WorkGroupID.y * {{ DISPATCH_FOLD_WIDTH }}u;
    uint i = group * {{ workgroupSize }}u + gl_LocalInvocationIndex;
    if (i >= params.n) {
        return;
    }
    float value = {{ "x[i]" | cast(dtype, "f32") }} * params.scale;
{% if hasBias %}
    value += {{ "bias[i]" | cast(dtype, "f32") }};
{% endif %}
    y[i] = {{ "value" | cast("f32", dtype) }};
}
"""
