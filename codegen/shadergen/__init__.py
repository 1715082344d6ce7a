"""Expand op specs into validated, tested WGSL and GLSL shader variants."""

__version__ = "0.1.0"
