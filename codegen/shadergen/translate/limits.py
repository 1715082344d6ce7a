"""Bounds on the WGSL that the translator takes. docs/translation.md states them for users."""

# Blocks, brackets and operators inside one another. A flat chain such as `a + b + c` counts once.
NESTING = 127
TOKEN_LENGTH = 1_000
DECLARATIONS = 4_096
# The tokens of one declaration.
TOKENS = 200_000
# The variables that one expression reads, or writes, with the functions that it calls.
VARIABLES = 1_024
TYPE_DEPTH = 32
# The members of a struct, with those of the structs inside it.
STRUCT_MEMBERS = 4_096
# The bytes that `@align` and `@size` may leave empty in one struct.
PADDING_BYTES = 4_096
# The scalars in one constant, and those that one declaration may compute or spell out in all.
CONSTANT_SCALARS = 16_384
DECLARATION_SCALARS = 1 << 18
# The copies of functions that are made for pointers into buffers and workgroup memory.
SPECIALIZATIONS = 256
