#version 450
#ifdef WIDE
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif
layout(local_size_x = 64) in;
layout(constant_id = 0) const float GAIN = 1.0;
layout(constant_id = 2) const int OFFSET = 0;
layout(constant_id = 7) const bool ENABLED = false;
layout(binding = 0) buffer Data { float x[]; };
layout(push_constant) uniform Params { uint n; };

void main() {
    uint i = gl_GlobalInvocationID.x;
#ifdef WIDE
    i = uint(uint64_t(i) * uint64_t(n) / uint64_t(n));
#endif
    if (ENABLED && i < n) x[i] = x[i] * GAIN + float(OFFSET);
}
