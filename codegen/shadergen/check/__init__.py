"""Validating shaders that shadergen did not render: loose files, folders and packs."""
