"""The layers that architectures share.

Each takes its weights from a file when it is made, and adds its calls to a step in `record`.
"""
