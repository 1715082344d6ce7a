"""Each kind of finding, beside a sound twin that differs from it by one edit."""

MATRIX = "coopmat<uint, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;"
ROWS = "gl_CooperativeMatrixLayoutRowMajor"
SPOILT = "uint bad = s[l];"
CLEAR = "if (l == 0) s[0] = 0; barrier();"
RELAXED = "gl_ScopeWorkgroup, 0, 0"


def load(place):
    return f"atomicLoad({place}, {RELAXED})"


def store(place, value):
    return f"atomicStore({place}, uint({value}), {RELAXED})"


# In the code, «sound|faulty» marks the edit. Then come the message, and the line of each event.
CASES = {
    "read after write": (
        "s[l] = x[g];\n«barrier();|»\ny[g] = s[l ^ 1];",
        r"race: `s\[1\]` is read and written with no barrier",
        [1, 3, 3],
    ),
    "write after read": (
        "s[l] = l; barrier();\nuint v = s[l ^ 1];\n«barrier();|»\ns[l] = 0;\ny[g] = v;",
        r"race: `s\[1\]` is read and written",
        [2, 4, 5],
    ),
    "write after write": (
        "s[l] = 1;\n«barrier();|»\ns[63 - l] = 2;",
        r"race: `s\[63\]` is written twice",
        [1, 3],
    ),
    "one store by two lanes": ("y[«g|g / 2»] = l;", r"race: `y\[0\]` is written twice", [1, 1]),
    "two workgroups": (
        "y[«g|l»] = 1;",
        r"race: `y\[0\]` is written twice by different workgroups",
        [1, 1],
    ),
    "a barrier does not reach another workgroup": (
        "t[g] = l;\nmemoryBarrierBuffer(); barrier(); memoryBarrierBuffer();\n"
        "y[g] = t[g ^ «1|64»];",
        r"race: `t\[64\]` is read and written by different workgroups",
        [1, 3, 3],
    ),
    "a barrier for the wrong memory": (
        "t[g] = l;\n«memoryBarrierBuffer();|» barrier(); memoryBarrierBuffer();\ny[g] = t[g ^ 1];",
        r"race: `t\[1\]`",
        [1, 3, 3],
    ),
    "a fence with no barrier": (
        "s[l] = l;\nmemoryBarrierShared(); «barrier();|»\ny[g] = s[l ^ 1];",
        "race",
        [1, 3, 3],
    ),
    "a subgroup barrier": (
        "s[l] = l;\nsubgroupBarrier();\ny[g] = s[l ^ «7|8»];",
        r"race: `s\[8\]`",
        [1, 3, 3],
    ),
    "a subgroup barrier that the reader missed": (
        "s[l] = l;\nif («l < 64|l % 2 == 1») subgroupBarrier();\nif (l % 2 == 0) y[g] = s[l + 1];",
        r"race: `s\[1\]`",
        [1, 3, 3],
    ),
    "a racing read that is discarded": (
        "s[l] = l;\nuint v = s[l ^ 1];\ny[g] = mix(0u, v, x[g] > «999|9»);",
        r"race: `s\[11\]`",
        [1, 2, 3],
    ),
    "in place": (
        "uint first = x[g & ~63u];\n«memoryBarrierBuffer();|» barrier();\nx[g] = 1;\ny[g] = first;",
        r"race: `x\[0\]` is read and written",
        [1, 3, 4],
    ),
    "a component": (
        "shared uvec4 v[64];\n---\nv[«l|l / 4»][l % 4] = l;",
        r"race: `v\[0\]\[0\]` is written twice",
        [1, 1],
    ),
    "halves of a word": (
        "shared float16_t h[64];\n---\nh[«l|l & ~1u»] = float16_t(l);",
        r"race: `h\[0\]`",
        [1, 1],
    ),
    "two views of a buffer": (
        "layout(binding = 2) buffer B { uint8_t b[]; };\n---\n"
        "t[g] = 0;\nb[4 * g + «3|4» - (g / 127)] = uint8_t(1);",
        r"race: `b\[4\]`",
        [1, 2],
    ),
    "an atomic and a read": (
        "if (l == 0) s[0] = 0; barrier();\natomicAdd(s[0], 1);\n«barrier();|»\n"
        "if (l == 63) y[g] = s[0];",
        r"race: `s\[0\]`",
        [2, 4, 4],
    ),
    "a store and an atomic": (
        "if (l == 0) s[0] = 0;\n«barrier();|»\natomicAdd(s[0], 1);",
        r"race: `s\[0\]` is written twice",
        [1, 3],
    ),
    "the last workgroup reads the others' results": (
        "if (l == 0) { t[g] = g;\n«memoryBarrierBuffer();|»\n"
        "if (atomicAdd(x[0], 1) == 1) { memoryBarrierBuffer(); y[0] = t[0] + t[64]; } }",
        r"race: `t\[0\]` is read and written by different",
        [1, 3, 3],
    ),
    "a reader with no fence after the barrier": (
        "t[g] = l;\nmemoryBarrierBuffer(); barrier(); «memoryBarrierBuffer();|»\ny[g] = t[g ^ 1];",
        r"race: `t\[1\]` is read and written in order, but the reader has no fence",
        [1, 3, 3],
    ),
    "the last workgroup reads a buffer that is not coherent": (
        "layout(binding = 2) «coherent|» buffer P { uint p[]; };\n---\n"
        "if (l == 0) { p[g] = g; memoryBarrierBuffer();\n"
        "if (atomicAdd(x[0], 1) == 1) { memoryBarrierBuffer(); y[0] = p[0] + p[64]; } }",
        r"race: `p\[0\]` is read and written by different workgroups, and .* not `coherent`",
        [1, 2, 2],
    ),
    "an atomic that is cleared while others add": (
        f"if (l == 0) {store('s[0]', 0)};\n«barrier();|»\n"
        "atomicAdd(s[0], 1); barrier();\ny[g] = s[0];",
        r"race: `s\[0\]` is written twice by atomics whose order matters",
        [1, 3, 4],
    ),
    "an atomic load after others' adds": (
        f"{CLEAR}\natomicAdd(s[0], 1);\n«barrier();|»\nif (l == 0) y[g] = {load('s[0]')};",
        r"race: `s\[0\]` is read and written by atomics",
        [2, 4, 4],
    ),
    "an atomic load before others' adds": (
        f"{CLEAR}\nuint before = {load('s[0]')};\n«barrier();|»\n"
        "atomicAdd(s[0], 1);\ny[g] = before;",
        r"race: `s\[0\]` is read and written by atomics",
        [2, 4, 5],
    ),
    "a counter that hands out slots": (
        f"{CLEAR}\ny[g - l + atomicAdd(s[0], 1)] = l;\n«barrier();|»\n"
        f"uint count = {load('s[0]')};\nmemoryBarrierBuffer(); barrier(); "
        "if (l == 0) y[g] = count;",
        r"race: `s\[0\]` is read and written by atomics",
        [2, 4, 5],
    ),
    "a counter that its last user resets": (
        f"{CLEAR}\nif (atomicAdd(s[0], 1) == «63|0») {store('s[0]', 0)};\nbarrier(); y[g] = s[0];",
        r"race: `s\[0\]` is written twice by atomics",
        [2, 2, 3],
    ),
    "a maximum that skips needless updates": (
        f"{CLEAR}\nif (l > {load('s[0]')}) atomicMax(s[0], l);\n"
        "«|if (l == 1) atomicAdd(s[0], 1);»\n"
        "barrier(); y[g] = s[0];",
        r"race: `s\[0\]` is written twice by atomics",
        [2, 3, 4],
    ),
    "a flag that many set": (
        f"{CLEAR}\n{store('s[0]', '«1|l»')};\nbarrier(); y[g] = s[0];",
        r"race: `s\[0\]` is written twice by atomics",
        [2, 2, 3],
    ),
    "a value that is published with its flag": (
        f"{CLEAR}\nif (l == 0) {store('s[0]', 7)};\nuint v = {load('s[0]')};\n"
        "«if (v != 0)|» y[g] = v;",
        r"race: `s\[0\]` is read and written by atomics",
        [2, 3, 4],
    ),
    "a discarded read past a buffer": (
        "uint v = x[g + «0|1»];\ny[g] = 0;",
        r"out-of-bounds: `x\[128\]` is outside `x`, which has 128 elements",
        [1],
    ),
    "a store before a buffer": ("y[int(g) - «0|1»] = 0;", r"out-of-bounds: `y\[-1\]`", [1]),
    "past a shared array": ("s[l + «0|1»] = 0;", r"out-of-bounds: `s\[64\]` is outside `s`", [1]),
    "past an inner array": (
        "shared uint a[9][8];\n---\na[l / 8][l % «8|9»] = 0;",
        r"out-of-bounds: `a\[1\]\[8\]` is outside `a\[1\]`",
        [1],
    ),
    "past a local array": (
        "uint a[4] = {1, 2, 3, 4};\ny[g] = a[l % «4|5»];",
        r"out-of-bounds: `a\[4\]`",
        [2],
    ),
    "a block larger than its binding": (
        "layout(binding = 0) buffer F { uint f[256]; };\n---\ny[g] = f[g + «0|1»];",
        r"out-of-bounds: `f\[128\]` is outside its binding of 512 bytes",
        [1],
    ),
    "a matrix past its buffer": (
        f"{MATRIX}\ncoopMatLoad(m, x, «64|65», 8, {ROWS});",
        r"out-of-bounds: a matrix at `x\[65\]` reaches element 128",
        [2],
    ),
    "a matrix stored by every subgroup": (
        f"{MATRIX} coopMatLoad(m, x, 0, 8, {ROWS});\n"
        f"«if (gl_SubgroupID == 0)|» coopMatStore(m, y, g / 64 * 64, 8, {ROWS});",
        r"race: the matrix at `y\[0\]` is written twice",
        [2, 2],
    ),
    "a matrix in part of a subgroup": (
        f"{MATRIX}\nif (l < «8|4») coopMatLoad(m, x, 0, 8, {ROWS});",
        "undefined: a cooperative matrix is used by only some",
        [2],
    ),
    "unwritten shared memory": (
        "if (l < «64|63») s[l] = l;\nbarrier();\ny[g] = s[63 - l];",
        r"uninitialized: `s\[63\]` is read before",
        [3, 3],
    ),
    "by way of memory": (
        f"«s[l] = 0;|»\n{SPOILT}\nt[g] = bad;\ny[g] = t[g];",
        r"uninitialized: `s\[0\]`",
        [2, 4],
    ),
    "as an address": (f"«s[l] = 0;|»\n{SPOILT}\nuint v = x[bad & 1];", "uninitialized", [2, 3]),
    "in a branch": (f"«s[l] = 0;|»\n{SPOILT}\nif (bad > 0) y[g] = 1;", "uninitialized", [2, 3]),
    "behind a false condition": (
        f"{SPOILT}\nbool a = l > «64|8», b = bad > 0;\nif (a && b) y[g] = 1;",
        r"uninitialized: `s\[9\]`",
        [1, 3],
    ),
    "under a mask of zeros": (
        f"{SPOILT}\ny[g] = (bad & l / 64) + bad * (l / «64|63»);",
        r"uninitialized: `s\[63\]`",
        [1, 2],
    ),
    "in one component": (
        f"{SPOILT}\nuvec2 v = uvec2(l, bad) * 3;\ny[g] = v.«x|y»;",
        "uninitialized",
        [1, 3],
    ),
    "through a subgroup": (
        "if (l % 8 < 7) s[l] = 1;\nuint sum = subgroup«Exclusive|Inclusive»Add(s[l]);\ny[g] = sum;",
        r"uninitialized: `s\[7\]`",
        [2, 3],
    ),
    "an output that is added to": ("y[g] «=|+=» 1;", r"uninitialized: `y\[0\]`", [1, 1]),
    "an output that is counted in": (
        "«y[g] = 0;|»\natomicAdd(y[g], 1);",
        r"uninitialized: `y\[0\]`",
        [2, 2],
    ),
    "a local variable": (
        "uint v;\nif (l < «64|9») v = 1;\ny[g] = v;",
        "uninitialized: `v` is used before it is given a value",
        [3, 3],
    ),
    "a barrier in an if": (
        "if («g < 64|l < 32»)\nbarrier();",
        "divergent-barrier: a barrier is reached by 32 of the 64 invocations of workgroup 0",
        [2],
    ),
    "a barrier after a return": (
        "if (g >= «64|100») return;\nbarrier();",
        "divergent-barrier: a barrier is reached by 36 of the 64 invocations of workgroup 1",
        [2],
    ),
    "a barrier in a ragged loop": (
        "for (uint i = l; i < «128|100»; i += 64)\nbarrier();",
        "divergent-barrier",
        [2],
    ),
    "a zero divisor": (
        "uint q = 9 / x[g];\ny[g] = mix(q, 0u, g «==|>» 0);",
        "undefined: an integer is divided by zero",
        [1, 2],
    ),
    "a long shift": ("y[g] = 1u << (l % «32|33»);", "undefined: a shift", [1, 1]),
    "a negative remainder": ("y[g] = (int(l) - «0|1») % 3;", "undefined: `%`", [1, 1]),
    "a float that does not fit": ("y[g] = uint(l - «0.5|1.5»);", "undefined: a float", [1, 1]),
    "a long bit field": (
        "y[g] = bitfieldExtract(g, int(l % 8), «25|26»);",
        "undefined: a bit field",
        [1, 1],
    ),
    "a negative base": ("y[g] = uint(pow(l - «0.0|1.0», 2.0));", "undefined: `pow`", [1, 1]),
    "crossed bounds": ("y[g] = clamp(g, l, «63u|62u»);", "undefined: `clamp`", [1, 1]),
    "a shuffle from an idle lane": (
        "if (l < «8|7»)\ny[g] = subgroupShuffleXor(g, 1);",
        "undefined: a value is taken from a lane",
        [2, 2],
    ),
    "a loop that never ends": (
        "for (uint i = 8; i «>|>=» 0; i--)\nfor (uint j = 0; j < 2; j++) x[g] += i;",
        r"endless-loop: a loop has not ended after [\d,]+ rounds",
        [1],
    ),
}
