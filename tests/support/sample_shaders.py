"""The smallest shaders that pass a check, pass a limit, or get a warning."""

COMPUTE = "#version 450\nlayout(local_size_x = 1) in;\nvoid main() {}\n"
# It is past the default profile.
WIDE = COMPUTE.replace("= 1", "= 512")
# It gets the warning `writeonly-read`, on line 4.
RISKY = """\
#version 450
layout(binding = 0) writeonly buffer Sums { float sums[]; };
void main() {
    sums[0] += 1.0;
}
"""
