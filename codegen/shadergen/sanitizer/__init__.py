"""An interpreter of SPIR-V compute shaders that watches memory.

`session.py` is the way in. All the invocations of a dispatch run together, each as one lane of a
NumPy array, so a run costs by the instruction rather than by the invocation.
"""
