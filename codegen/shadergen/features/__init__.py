"""Device features: what a shader needs of a device, by the names that a manifest gives them."""

from shadergen.features.families import (
    MATRIX_TYPES,
    matrix_feature,
    subgroup_size_feature,
    target_env_of,
    version_feature,
)
from shadergen.features.feature import Feature, VulkanSupport
from shadergen.features.table import (
    FEATURES,
    FLOAT_CONTROLS,
    SHARED_FEATURES,
    SUBGROUP_SIZE_CONTROL,
    float_control_feature,
)

__all__ = [
    "FEATURES",
    "FLOAT_CONTROLS",
    "MATRIX_TYPES",
    "SHARED_FEATURES",
    "SUBGROUP_SIZE_CONTROL",
    "Feature",
    "VulkanSupport",
    "float_control_feature",
    "matrix_feature",
    "subgroup_size_feature",
    "target_env_of",
    "version_feature",
]
