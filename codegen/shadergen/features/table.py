"""The table of device features: how a shader shows that it needs one, and how a host turns it on.

A need that has no row here still reaches the manifest, under its own name in SPIR-V or WGSL.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shadergen.features.feature import Feature, VulkanSupport


def _vulkan(
    structure: str, members: str, core: tuple[int, int] | None = None, extension: str | None = None
) -> VulkanSupport:
    return VulkanSupport(structure, tuple(members.split()), core, extension)


def _row(
    name: str, vulkan: VulkanSupport, spirv: str = "", glsl: str = "", wgpu: str | None = None
) -> Feature:
    """A feature of Vulkan. `spirv` and `glsl` are lists of names, with spaces between them."""
    return Feature(name, vulkan, tuple(spirv.split()), tuple(glsl.split()), wgpu=wgpu)


def _subgroup_class(name: str, bit: str) -> Feature:
    support = VulkanSupport(subgroup_operations=(bit,))
    extension = f"GL_KHR_shader_subgroup_{bit.lower()}"
    return _row(f"subgroup{name}", support, f"GroupNonUniform{name}", extension)


def _float_atomics(name: str, member: str, generation: str = "") -> Feature:
    structure = f"ShaderAtomicFloat{generation}FeaturesEXT"
    support = _vulkan(structure, member, extension=f"VK_EXT_shader_atomic_float{generation}")
    wgpu = "shader-float32-atomic" if name in ("f32Atomics", "f32AtomicAdd") else None
    return _row(name, support, glsl=f"GL_EXT_shader_atomic_float{generation}", wgpu=wgpu)


def float_control_feature(mode: str, bits: int | str = "") -> str:
    """The feature of a mode of floats: at one width or, with none, at some width."""
    return f"{mode[0].lower()}{mode[1:]}{bits}"


def _float_controls(mode: str) -> Iterator[Feature]:
    members = {bits: f"shader{mode}Float{bits}" for bits in (16, 32, 64)}
    some = replace(_FLOAT_CONTROLS, float_controls=tuple(members.values()))
    yield _row(float_control_feature(mode), some, mode)
    for bits, member in members.items():
        yield _row(float_control_feature(mode, bits), replace(some, float_controls=(member,)))


def _dynamic_indexing(resource: str) -> Feature:
    capability = f"{resource}ArrayDynamicIndexing"
    support = _vulkan("Features", f"shader{capability}", _1_0)
    return _row(capability[0].lower() + capability[1:], support, capability)


def _bf16(name: str, capability: str, spirv: str = "", glsl: str = "") -> Feature:
    member = f"shaderBFloat16{capability}"
    support = _vulkan("ShaderBfloat16FeaturesKHR", member, extension="VK_KHR_shader_bfloat16")
    return _row(name, support, f"BFloat16{capability}KHR {spirv}", glsl)


def _wgsl_extension(name: str, extension: str, *, in_naga: bool = True) -> Feature:
    return Feature(name, wgsl=("requires", extension), in_naga=in_naga)


FLOAT_CONTROLS = (
    *("DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve"),
    *("RoundingModeRTE", "RoundingModeRTZ"),
)

_1_0, _1_1, _1_2, _1_3, _1_4 = ((1, minor) for minor in range(5))
_EXPLICIT = "GL_EXT_shader_explicit_arithmetic_types"
_STORAGE_8 = ("8BitStorageFeatures", _1_2, "VK_KHR_8bit_storage")
_NARROW = ("ShaderFloat16Int8Features", _1_2, "VK_KHR_shader_float16_int8")
_INT64_ATOMICS = ("ShaderAtomicInt64Features", _1_2, "VK_KHR_shader_atomic_int64")
_FLOAT_CONTROLS = VulkanSupport(core=_1_2, extension="VK_KHR_shader_float_controls")
_MEMORY_MODEL = ("VulkanMemoryModelFeatures", _1_2, "VK_KHR_vulkan_memory_model")


def _member(source: tuple[str, tuple[int, int], str], members: str) -> VulkanSupport:
    structure, core, extension = source
    return _vulkan(structure, members, core, extension)


_ROWS = (
    Feature(
        "f16",
        _vulkan("16BitStorageFeatures", "storageBuffer16BitAccess", _1_1),
        spirv=("StorageBuffer16BitAccess",),
        glsl=("GL_EXT_shader_16bit_storage",),
        wgsl=("enable", "f16"),
        webgpu="shader-f16",
        wgpu="shader-f16",
    ),
    Feature(
        "subgroups",
        VulkanSupport(subgroup_operations=("BASIC", "ARITHMETIC")),
        spirv=("GroupNonUniform", "GroupNonUniformArithmetic"),
        glsl=("GL_KHR_shader_subgroup_basic", "GL_KHR_shader_subgroup_arithmetic"),
        wgsl=("enable", "subgroups"),
        webgpu="subgroups",
        wgpu="subgroup",
    ),
    _row("f16Arithmetic", _member(_NARROW, "shaderFloat16"), "Float16", f"{_EXPLICIT}_float16"),
    _row("f64", _vulkan("Features", "shaderFloat64", _1_0), "Float64", wgpu="shader-f64"),
    _row(
        "i64",
        _vulkan("Features", "shaderInt64", _1_0),
        "Int64",
        f"{_EXPLICIT}_int64",
        wgpu="shader-int64",
    ),
    _row("i16", _vulkan("Features", "shaderInt16", _1_0), "Int16", f"{_EXPLICIT}_int16"),
    _row("i8", _member(_NARROW, "shaderInt8"), "Int8", f"{_EXPLICIT}_int8"),
    _row(
        "i8Storage",
        _member(_STORAGE_8, "storageBuffer8BitAccess"),
        "StorageBuffer8BitAccess SPV_KHR_8bit_storage",
        "GL_EXT_shader_8bit_storage",
    ),
    # The versions of Vulkan. SPIR-V 1.6 gives a workgroup's size in a way that needs maintenance4.
    _row("vulkan1_2", VulkanSupport(core=_1_2)),
    _row("vulkan1_3", _vulkan("Maintenance4Features", "maintenance4", _1_3)),
    _row("vulkan1_4", _vulkan("Maintenance4Features", "maintenance4", _1_4)),
    # Narrow types outside storage buffers.
    _row(
        "f16Uniform",
        _vulkan("16BitStorageFeatures", "uniformAndStorageBuffer16BitAccess", _1_1),
        "UniformAndStorageBuffer16BitAccess",
    ),
    _row(
        "f16PushConstants",
        _vulkan("16BitStorageFeatures", "storagePushConstant16", _1_1),
        "StoragePushConstant16",
    ),
    _row(
        "i8Uniform",
        _member(_STORAGE_8, "uniformAndStorageBuffer8BitAccess"),
        "UniformAndStorageBuffer8BitAccess SPV_KHR_8bit_storage",
    ),
    _row(
        "i8PushConstants",
        _member(_STORAGE_8, "storagePushConstant8"),
        "StoragePushConstant8 SPV_KHR_8bit_storage",
    ),
    # Subgroups. WGSL's one feature covers all the classes that it has.
    _subgroup_class("Vote", "VOTE"),
    _subgroup_class("Ballot", "BALLOT"),
    _subgroup_class("Shuffle", "SHUFFLE"),
    _subgroup_class("ShuffleRelative", "SHUFFLE_RELATIVE"),
    _subgroup_class("Clustered", "CLUSTERED"),
    _subgroup_class("Quad", "QUAD"),
    _row(
        "subgroupExtendedTypes",
        _vulkan(
            "ShaderSubgroupExtendedTypesFeatures",
            "shaderSubgroupExtendedTypes",
            _1_2,
            "VK_KHR_shader_subgroup_extended_types",
        ),
    ),
    _row(
        "subgroupUniformControlFlow",
        _vulkan(
            "ShaderSubgroupUniformControlFlowFeaturesKHR",
            "shaderSubgroupUniformControlFlow",
            extension="VK_KHR_shader_subgroup_uniform_control_flow",
        ),
        "SPV_KHR_subgroup_uniform_control_flow",
        "GL_EXT_subgroup_uniform_control_flow",
    ),
    _row(
        "subgroupRotate",
        _vulkan(
            "ShaderSubgroupRotateFeatures",
            "shaderSubgroupRotate shaderSubgroupRotateClustered",
            _1_4,
            "VK_KHR_shader_subgroup_rotate",
        ),
        "GroupNonUniformRotateKHR SPV_KHR_subgroup_rotate",
        "GL_KHR_shader_subgroup_rotate",
    ),
    _row(
        "maximalReconvergence",
        _vulkan(
            "ShaderMaximalReconvergenceFeaturesKHR",
            "shaderMaximalReconvergence",
            extension="VK_KHR_shader_maximal_reconvergence",
        ),
        "SPV_KHR_maximal_reconvergence",
        "GL_EXT_maximal_reconvergence",
    ),
    # Floats: bfloat16 as a type of its own, and control of rounding and subnormals.
    _bf16("bf16Type", "Type", "SPV_KHR_bfloat16", "GL_EXT_bfloat16"),
    _bf16("bf16DotProduct", "DotProduct"),
    _bf16("bf16Matrix", "CooperativeMatrix"),
    _row("floatControls", _FLOAT_CONTROLS, "SPV_KHR_float_controls"),
    *(row for mode in FLOAT_CONTROLS for row in _float_controls(mode)),
    _row(
        "floatControls2",
        _vulkan(
            "ShaderFloatControls2Features",
            "shaderFloatControls2",
            _1_4,
            "VK_KHR_shader_float_controls2",
        ),
        "FloatControls2 SPV_KHR_float_controls2",
    ),
    # Hints to the compiler, debugging and profiling.
    _row(
        "expectAssume",
        _vulkan(
            "ShaderExpectAssumeFeatures", "shaderExpectAssume", _1_4, "VK_KHR_shader_expect_assume"
        ),
        "ExpectAssumeKHR SPV_KHR_expect_assume",
        "GL_EXT_expect_assume",
    ),
    _row(
        "nonSemanticInfo",
        VulkanSupport(core=_1_3, extension="VK_KHR_shader_non_semantic_info"),
        "SPV_KHR_non_semantic_info",
    ),
    _row(
        "shaderClock",
        _vulkan(
            "ShaderClockFeaturesKHR",
            "shaderSubgroupClock",
            extension="VK_KHR_shader_clock",
        ),
        "ShaderClockKHR SPV_KHR_shader_clock",
        "GL_ARB_shader_clock GL_EXT_shader_realtime_clock",
    ),
    _row(
        "shaderDeviceClock",
        _vulkan("ShaderClockFeaturesKHR", "shaderDeviceClock", extension="VK_KHR_shader_clock"),
        glsl="GL_EXT_shader_realtime_clock",
    ),
    # Arrays of resources.
    *map(_dynamic_indexing, ("UniformBuffer", "StorageBuffer", "SampledImage", "StorageImage")),
    # Matrices and dot products.
    _row(
        "cooperativeMatrix",
        VulkanSupport(
            "CooperativeMatrixFeaturesKHR",
            ("cooperativeMatrix",),
            extension="VK_KHR_cooperative_matrix",
            full_subgroups=True,
        ),
        "CooperativeMatrixKHR SPV_KHR_cooperative_matrix",
        "GL_KHR_cooperative_matrix GL_KHR_memory_scope_semantics",
    ),
    Feature(
        "subgroupMatrix",
        wgsl=("enable", "chromium_experimental_subgroup_matrix"),
        webgpu="chromium-experimental-subgroup-matrix",
    ),
    _row(
        "integerDotProduct",
        _vulkan(
            "ShaderIntegerDotProductFeatures",
            "shaderIntegerDotProduct",
            _1_3,
            "VK_KHR_shader_integer_dot_product",
        ),
        "DotProduct DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked "
        "SPV_KHR_integer_dot_product",
        "GL_EXT_integer_dot_product",
    ),
    # Atomics. Vulkan has a feature for each storage class, which no capability tells apart.
    _row(
        "i64Atomics",
        _member(_INT64_ATOMICS, "shaderBufferInt64Atomics"),
        wgpu="shader-int64-atomic-all-ops",
    ),
    _row("i64SharedAtomics", _member(_INT64_ATOMICS, "shaderSharedInt64Atomics")),
    *(
        _float_atomics(
            f"f{bits}{'' if place == 'Buffer' else place}{operation}",
            f"shader{place}Float{bits}{operation}",
            "2" if bits == 16 or operation == "AtomicMinMax" else "",
        )
        for bits in (16, 32, 64)
        for place in ("Buffer", "Shared")
        for operation in ("Atomics", "AtomicAdd", "AtomicMinMax")
    ),
    # Memory: its model, pointers to it, and its layout.
    _row(
        "vulkanMemoryModel",
        _member(_MEMORY_MODEL, "vulkanMemoryModel"),
        "VulkanMemoryModel SPV_KHR_vulkan_memory_model",
    ),
    _row(
        "vulkanMemoryModelDeviceScope",
        _member(_MEMORY_MODEL, "vulkanMemoryModelDeviceScope"),
        "VulkanMemoryModelDeviceScope",
    ),
    _row(
        "variablePointers",
        _vulkan("VariablePointersFeatures", "variablePointers variablePointersStorageBuffer", _1_1),
        "VariablePointers",
    ),
    _row(
        "variablePointersStorageBuffer",
        _vulkan("VariablePointersFeatures", "variablePointersStorageBuffer", _1_1),
        "VariablePointersStorageBuffer",
    ),
    _row(
        "bufferDeviceAddress",
        _vulkan(
            "BufferDeviceAddressFeatures",
            "bufferDeviceAddress",
            _1_2,
            "VK_KHR_buffer_device_address",
        ),
        "PhysicalStorageBufferAddresses SPV_KHR_physical_storage_buffer",
        "GL_EXT_buffer_reference",
    ),
    _row(
        "scalarBlockLayout",
        _vulkan(
            "ScalarBlockLayoutFeatures", "scalarBlockLayout", _1_2, "VK_EXT_scalar_block_layout"
        ),
        glsl="GL_EXT_scalar_block_layout",
    ),
    _row(
        "uniformStandardLayout",
        _vulkan(
            "UniformBufferStandardLayoutFeatures",
            "uniformBufferStandardLayout",
            _1_2,
            "VK_KHR_uniform_buffer_standard_layout",
        ),
    ),
    _row(
        "sharedMemoryBlocks",
        _vulkan(
            "WorkgroupMemoryExplicitLayoutFeaturesKHR",
            "workgroupMemoryExplicitLayout workgroupMemoryExplicitLayout8BitAccess "
            "workgroupMemoryExplicitLayout16BitAccess",
            extension="VK_KHR_workgroup_memory_explicit_layout",
        ),
        "WorkgroupMemoryExplicitLayoutKHR WorkgroupMemoryExplicitLayout8BitAccessKHR "
        "WorkgroupMemoryExplicitLayout16BitAccessKHR SPV_KHR_workgroup_memory_explicit_layout",
        "GL_EXT_shared_memory_block",
    ),
    _row(
        "zeroedSharedMemory",
        _vulkan(
            "ZeroInitializeWorkgroupMemoryFeatures",
            "shaderZeroInitializeWorkgroupMemory",
            _1_3,
            "VK_KHR_zero_initialize_workgroup_memory",
        ),
        glsl="GL_EXT_null_initializer",
    ),
    # WGSL's language extensions, which `navigator.gpu.wgslLanguageFeatures` lists.
    _wgsl_extension("packedDotProduct", "packed_4x8_integer_dot_product"),
    _wgsl_extension("pointerCompositeAccess", "pointer_composite_access"),
    _wgsl_extension("subgroupId", "subgroup_id"),
    _wgsl_extension("linearIndexing", "linear_indexing", in_naga=False),
    _wgsl_extension("unrestrictedPointers", "unrestricted_pointer_parameters", in_naga=False),
)

FEATURES = {feature.name: feature for feature in _ROWS}

# The features that mean the same in WGSL as in SPIR-V. Any other is needed by one language alone.
SHARED_FEATURES = frozenset(name for name, row in FEATURES.items() if row.wgsl and row.vulkan)

# What a Vulkan host turns on to choose a pipeline's subgroup size, and to ask for full subgroups.
SUBGROUP_SIZE_CONTROL = _vulkan(
    "SubgroupSizeControlFeatures",
    "subgroupSizeControl computeFullSubgroups",
    _1_3,
    "VK_EXT_subgroup_size_control",
)
