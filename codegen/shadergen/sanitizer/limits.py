"""What the sanitizer will run at most. docs/sanitizer.md states these for users."""

# A dispatch past one of these is too large, and a smaller call may still run.
MOST_INVOCATIONS = 1 << 16
# In the units of `Machine.work`, so about ten seconds.
MOST_WORK = 1e7
# All the workgroup memory of a dispatch, whose shadow is several times larger still.
MOST_WORKGROUP_BYTES = 1 << 25
# One private variable, in all the invocations of a dispatch.
MOST_PRIVATE_BYTES = 1 << 28

# A shader past one of these is not sanitized.
MOST_VALUE_BYTES = 1 << 18
MOST_CALL_DEPTH = 100
