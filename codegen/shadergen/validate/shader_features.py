"""The features that a shader needs of a device, by their names in the manifest.

A need takes its short name from the table of features, or else keeps its own. None is dropped.
"""

from __future__ import annotations

import functools
import re

from shadergen.features import FEATURES, float_control_feature, matrix_feature
from shadergen.languages import Dialect
from shadergen.render.comments import without_wgsl_comments
from shadergen.spirv.needs import AtomicUse, MatrixShape
from shadergen.spirv.reflection import Reflection
from shadergen.validate.dialects import extensions

# What every Vulkan 1.1 device allows.
ALWAYS_ALLOWED = frozenset(
    """
    Matrix Shader InputAttachment Sampled1D Image1D SampledBuffer ImageBuffer ImageQuery
    DerivativeControl StorageImageExtendedFormats DeviceGroup
    SPV_KHR_16bit_storage SPV_KHR_storage_buffer_storage_class SPV_KHR_variable_pointers
    SPV_KHR_device_group
    """.split()  # noqa: SIM905
)

_BY_SPIRV_NAME = {need: name for name, row in FEATURES.items() for need in row.spirv}
_BY_WGSL_NAME = {row.wgsl[1]: name for name, row in FEATURES.items() if row.wgsl}
_BLOCK_LAYOUTS = {"scalar": "scalarBlockLayout", "std430 uniform": "uniformStandardLayout"}
_EXTENDED_SUBGROUP_TYPES = {"i8", "u8", "i16", "u16", "i64", "u64", "f16"}
_ATOMIC_EXTENSIONS = [f"SPV_EXT_shader_atomic_float{end}" for end in ("_add", "16_add", "_min_max")]
_ATOMIC_OPERATIONS = {"basic": "Atomics", "add": "AtomicAdd", "minmax": "AtomicMinMax"}

# WGSL can use these with no directive.
_WGSL_USES = {
    "subgroups": re.compile(r"builtin\s*\(\s*subgroup_(?:size|invocation_id)\s*\)"),
    "subgroupId": re.compile(r"builtin\s*\(\s*(?:subgroup_id|num_subgroups)\s*\)"),
    "linearIndexing": re.compile(r"builtin\s*\(\s*(?:global_invocation|workgroup)_index\s*\)"),
    "packedDotProduct": re.compile(r"(?:dot4[IU]8Packed|pack4x[IU]8(?:Clamp)?)\s*\("),
    "f32AtomicAdd": re.compile(r"atomic\s*<\s*f32\b"),
}


def spirv_features(reflection: Reflection) -> set[str]:
    atomics = {_atomic_feature(each) for each in reflection.atomics} - {""}
    needs = {*reflection.capabilities, *reflection.extensions} - ALWAYS_ALLOWED
    if atomics and all(each.memory != "image" for each in reflection.atomics):
        # The features of buffers and workgroup memory say more than these capabilities do.
        needs -= {*map(_atomic_capability, reflection.atomics), *_ATOMIC_EXTENSIONS}
    found = {_BY_SPIRV_NAME.get(need) or _identifier(need) for need in needs} | atomics
    found |= set(map(_matrix_feature, reflection.matrices))
    found |= {float_control_feature(mode, bits) for mode, bits in reflection.float_controls}
    if "Device" in reflection.clocks:
        found.add("shaderDeviceClock")
    if reflection.zeroes_workgroup_memory:
        found.add("zeroedSharedMemory")
    if reflection.block_layout:
        found.add(_BLOCK_LAYOUTS[reflection.block_layout])
    if _EXTENDED_SUBGROUP_TYPES.intersection(reflection.subgroup_types):
        found.add("subgroupExtendedTypes")
    return found


def wgsl_features(text: str, dialect: Dialect) -> set[str]:
    found = _wgsl_features(text)
    built_in = {name for name in found if name in FEATURES and FEATURES[name].in_naga}
    return found - built_in if dialect == Dialect.NAGA else set(found)


@functools.lru_cache(maxsize=16)
def _wgsl_features(text: str) -> set[str]:
    code = without_wgsl_comments(text)
    # Directives come before every declaration, and so before the first brace.
    names = extensions(code.partition("{")[0])
    found = {_BY_WGSL_NAME.get(name) or _identifier(name) for name in names}
    return found | {name for name, use in _WGSL_USES.items() if use.search(code)}


def _atomic_feature(use: AtomicUse) -> str:
    """The feature of a kind of atomic. Every device has those of 32-bit integers, which give ""."""
    if use.type in ("i32", "u32") or use.memory == "image":
        return ""
    place = "Shared" if use.memory == "shared" else ""
    return f"{use.type.replace('u', 'i')}{place}{_ATOMIC_OPERATIONS[use.operation]}"


def _atomic_capability(use: AtomicUse) -> str:
    if use.type in ("i64", "u64"):
        return "Int64Atomics"
    return f"AtomicFloat{use.type[1:]}{'Add' if use.operation == 'add' else 'MinMax'}EXT"


def _matrix_feature(shape: MatrixShape) -> str:
    sizes, types = (shape.m, shape.n, shape.k), (shape.a, shape.b, shape.c, shape.result)
    return matrix_feature(*sizes, *types, saturating=shape.saturating, scope=shape.scope)


def _identifier(name: str) -> str:
    """A need's own name, in the form that every reader of a manifest accepts."""
    return re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W", "_", name, flags=re.ASCII))[:64]
