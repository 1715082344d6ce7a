"""Every row of the tables of types, features and languages, wherever it is read."""

import numpy as np
import pytest

from shadergen.dtypes import DTYPES, SCALAR_TYPES, fits, pack_scalar
from shadergen.features import FEATURES
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import File, Files
from shadergen.pack.reader import Pack
from shadergen.runtime import Runtime
from support.projects import Project

COPY = """
    axes: {dtype: TYPES}
    inputs: {x: {dtype: dtype, shape: [n]}}
    outputs: {y: {dtype: dtype, shape: [n]}}
    template: t
    translate: true
    reads: [x]
    writes: [y]
    workgroups: [n, 1, 1]
    """.replace("TYPES", str(list(DTYPES)))
COPY_WGSL = """
    {% import "lib/elements.wgsl.jinja" as elements with context %}
    {{ env.wgsl.resourceDeclarations }}
    {{ elements.declare_store("y") }}
    @compute @workgroup_size(1)
    fn main(@builtin(workgroup_id) id: vec3<u32>) {
        store_y(id.x, {{ elements.load("x", "id.x") }});
    }
    """


def test_every_type_goes_through_a_build_and_both_back_ends(tmp_path):
    project = Project(tmp_path).op(COPY, wgsl=COPY_WGSL)
    project.build()
    for variant in Pack(project.out).op("op").variants:
        feature = DTYPES[variant.axes["dtype"]].feature
        assert variant.features == ([feature] if feature else [])
    for backend in ("webgpu", "vulkan"):
        with Runtime(project.out, backend) as gpu:
            for dtype in DTYPES.values():
                x = np.array([-1.5, 3] if dtype.kind == "float" else dtype.range, dtype.packing)
                assert gpu.run("op", x=x)["y"].tolist() == x.tolist()


@pytest.mark.parametrize("name", SCALAR_TYPES)
def test_a_scalar_packs_as_numpy_holds_it(name):
    dtype = DTYPES[name]
    least, greatest = (-3e38, 3e38) if dtype.kind == "float" else dtype.range
    for value in (least, greatest):
        assert fits(value, name)
        assert pack_scalar(value, name) == np.array(value, dtype.packing).tobytes()
    assert not fits(2 * greatest, name)


def test_every_feature_that_a_kernel_can_declare_compiles_and_is_recorded(tmp_path):
    glsl = [name for name, row in FEATURES.items() if row.vulkan]
    wgsl = [name for name, row in FEATURES.items() if row.wgsl]
    kernels = [f"  - {{name: g_{n}, template: t, dialects: [glsl], features: [{n}]}}" for n in glsl]
    kernels += [
        f"  - {{name: w_{n}, template: t, dialects: [tint], features: [{n}]}}" for n in wgsl
    ]
    project = Project(tmp_path).op("kernels:\n" + "\n".join(kernels))
    project.build()
    variants = Pack(project.out).op("op").variants
    assert len(variants) == len(glsl) + len(wgsl)
    for variant in variants:
        language = Language.SPIRV if variant.kernel[0] == "g" else Language.WGSL
        assert variant.kernel[2:] in variant.features_for(language, Dialect.TINT)


def test_each_consumer_gets_the_file_of_its_language_and_dialect():
    wgsl, naga, tint, spirv = (File(name, "0" * 64) for name in ("both", "naga", "tint", "spirv"))

    def chosen(files):
        return [files.get(Language.WGSL, dialect) for dialect in (Dialect.TINT, Dialect.NAGA)]

    assert chosen(Files(wgsl=wgsl)) == [wgsl, wgsl]
    assert chosen(Files(wgsl=wgsl, wgsl_naga=naga)) == [wgsl, naga]
    assert chosen(Files(wgsl_naga=naga)) == [None, naga]
    assert chosen(Files(wgsl_tint=tint)) == [tint, None]
    assert [Files(spirv=spirv).get(language) for language in Language] == [None, None, spirv]
