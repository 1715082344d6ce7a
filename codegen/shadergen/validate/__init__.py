"""A module for each validator, reflection of SPIR-V, and device limits."""
