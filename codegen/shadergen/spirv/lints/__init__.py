"""Warnings about what compilers accept and drivers do not, judged on the SPIR-V.

Each module here is one warning: a function from a module to the instructions at fault.
"""
