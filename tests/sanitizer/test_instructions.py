"""The interpreter's arithmetic, against a real driver's, on plain and on optimised SPIR-V."""

import numpy as np
import pytest
from small_kernels import HEADER, run, shader

from shadergen.runtime import Runtime
from shadergen.sanitizer.globals import Bindings
from shadergen.sanitizer.lanes import Subgroups
from shadergen.sanitizer.memory import WatchedMemory
from shadergen.sanitizer.session import Kernel, Session
from support import write
from support.glsl_tools import compile_glsl
from support.inprocess import invoke

LANES = 64

# Each has the random words a, b and c, the same as signed i, j and k, and the lane l.
INTEGERS = """
    a + b * c - (a ^ ~b | c & a)
    a / (b % 97 + 1) + a % (c | 1)
    i / 7 - abs(i >> 1) / -(abs(k >> 20) + 1) + abs(j >> 1) % 13
    (a << l % 32) + (b >> l % 32) + uint(k >> l % 32)
    min(i, j) + max(j, k) + clamp(i, -9999, 9999) + sign(i) + min(a, b) + clamp(c, 9u, 1u << 30)
    uint(i < j) + 2 * uint(a < b) + 4 * uint(j >= k) + 8 * uint(b >= c) + 16 * uint(i > k)
    bitCount(a) + 64 * findLSB(b << l % 32) + 4096 * findMSB(c >> l % 32) + findLSB(a & 0)
    findMSB(i >> l % 32) + bitfieldReverse(b)
    bitfieldInsert(a, b, int(l % 16), int(c % 17)) + bitfieldInsert(a, b, 0, 32)
    bitfieldExtract(a, int(l % 16), int(c % 17)) + bitfieldExtract(j, int(l % 16), int(c % 17))
    carries(a, b)
    uint((uint64_t(a) * b + c) >> 29) + uint((int64_t(i) * j) / 1001 >> 7)
    uint(int8_t(a) * int16_t(b)) + uint(uint8_t(a) + uint8_t(b)) + uint(int16_t(c) >> 3)
    pack32(unpack8(a).wzxy) + unpack16(b).y + unpack32(pack64(uvec2(a, c)) >> 9).x
    dotPacked4x8EXT(a, b) + 3 * dotPacked4x8EXT(i, j) + 5 * dotPacked4x8EXT(i, b)
    dotPacked4x8AccSatEXT(a, b, c | 0xffff0000u) + dotPacked4x8AccSatEXT(i, j, k | 0x7fff0000)
    dotEXT(unpack8(i), unpack8(j))
    packUnorm4x8(unpackUnorm4x8(a).yzwx) + packSnorm4x8(unpackSnorm4x8(b).yzwx)
    packUnorm2x16(unpackUnorm2x16(a).yx) + packSnorm2x16(unpackSnorm2x16(b).yx)
    packHalf2x16(unpackHalf2x16(a & 0xbfffbfffu | 0x04000400u).yx)
    uint(u * 100 + 100) + 256 * int(v * 100) + uint(isnan(u)) + uint(isinf(1 / (u - u)))
    uint(any(lessThan(p, q))) + 2 * uint(all(notEqual(p, q))) + 4 * uint(u <= v != v > w)
    uvec4(a, b, c, l)[a % 4] + uint[](5, 7, 9)[b % 3]
    local_arrays(a, b, l)
    branches(a % 7, b % 5)
    left_in_a_loop(a, b % 9)
    shared_structs(a, l)
    atomics(a, l)
    subgroupAdd(a) + subgroupInclusiveMul(b) + subgroupExclusiveAdd(c) + subgroupXor(a)
    subgroupMin(i) + subgroupExclusiveMax(j) + subgroupExclusiveMin(a) + subgroupExclusiveAnd(b)
    subgroupClusteredMax(a, 4) + subgroupClusteredOr(b, 2) + subgroupInclusiveAdd(uvec2(a, b)).y
    subgroupShuffle(a, b % gl_SubgroupSize) + subgroupShuffleXor(uvec2(b, c), 3).y
    subgroupBroadcast(a, 2) + subgroupQuadBroadcast(b, 1) + subgroupQuadSwapVertical(c)
    neighbours(a)
    votes(a, b)
    gl_SubgroupLtMask.x + 3 * gl_SubgroupGeMask.x + gl_SubgroupID + 64 * gl_NumSubgroups
"""
# Each has the floats u, v and w, from -1 to 1, and the vectors p and q.
FLOATS = """
    fma(u, v, w) - u / (v + 2) + mod(u * 9, w + 2) + float(i) / 1e9 + float(a) / 1e9
    floor(u * 9) + ceil(v * 9) + trunc(w * 9) + roundEven(u * 7) + fract(v * 5) + sign(w)
    sin(u) + cos(v) + tan(w) + atan(u, v) + atan(w) + radians(u) + degrees(v) / 50
    asin(u) + acos(v) + sinh(w) + cosh(u) + tanh(v) + asinh(w) + acosh(u + 2) + atanh(v / 2)
    exp(u) + exp2(v) + log(w + 2) + log2(u + 2) + pow(v + 2, w) + sqrt(u + 1) + inversesqrt(v + 2)
    mix(u, v, w) + step(u, v) + smoothstep(-0.5, 0.5, w) + clamp(u, -0.5, 0.25) + max(u, abs(v))
    dot(p, q) + length(p) + distance(p, q) + normalize(q).y + cross(p, q).z + length(u)
    reflect(p, q).x + refract(normalize(p), normalize(q), 0.5).y + faceforward(p, q, p).z
    (mat2x3(p, q) * vec2(v, u)).z + (q * mat2x3(p, q)).x + (outerProduct(p, q.xy) * u)[1][2]
    (transpose(mat2x3(p, q)) * mat3(p, q, p.zxy))[2][1] + determinant(mat3(p, q, p.zxy))
    inverse(mat2(u + 3, v, w, u - 3))[0][1] + ldexp(u, int(l % 4)) + parts(u * 9)
    float(float16_t(u) * float16_t(0.5)) + float(double(v) * 3.0lf)
    (by_rows * p).y + by_rows[l % 3][1] + (by_columns * q).x + by_columns[1][l % 2]
    subgroupAdd(u) + subgroupMax(v) + subgroupInclusiveMin(p).z
"""
FUNCTIONS = """
struct Pair { uvec3 v; bool odd; uint16_t half_word[2]; };
shared Pair pairs[64];
shared uint bins[8];
shared int least;
shared uint64_t total;
uint carries(uint a, uint b) {
    uint carry, borrow, high, low; int signed_high, signed_low;
    uint sum = uaddCarry(a, b, carry) + 3 * usubBorrow(a, b, borrow);
    umulExtended(a, b, high, low);
    imulExtended(int(a), int(b), signed_high, signed_low);
    return sum + carry + 2 * borrow + high + low + 5 * signed_high + signed_low;
}
uint local_arrays(uint a, uint b, uint l) {
    uvec2 grid[3][2];
    for (uint n = 0; n < 6; n++) grid[n / 2][n % 2] = uvec2(n, a);
    if (l % 3 > 0) grid[a % 3][b % 2][l % 2] = b;
    uvec2 row[2] = grid[b % 3];
    return row[l % 2].x + grid[a % 3][1][b % 2];
}
uint branches(uint a, uint b) {
    uint sum = 0;
    for (uint n = 0; n < a; n++) {
        switch (n + b) {
            case 0: sum += 1;
            case 1: sum += 10; break;
            case 3: continue;
            case 7: return sum + 5000;
            default: sum += 100;
        }
        do { sum *= 3; } while (sum % 4 == 1);
    }
    return sum;
}
uint left_in_a_loop(uint a, uint rounds) {
    uint other = 1;
    for (uint n = 0; ; n++) {
        uint next = a * 31 + other;
        other = a; a = next;
        if (n >= rounds) break;
    }
    return a ^ other;
}
uint shared_structs(uint a, uint l) {
    pairs[l] = Pair(uvec3(a, l, 3), a % 2 == 1, uint16_t[](uint16_t(a), uint16_t(l)));
    barrier();
    Pair other = pairs[63 - l];
    return other.v.x + other.v.y + uint(other.odd) + pairs[l ^ 5].half_word[a % 2];
}
uint atomics(uint a, uint l) {
    if (l < 8) bins[l] = l == 3 ? ~0u : 0;
    if (l == 0) { least = 0; total = 0; }
    barrier();
    uint ticket = atomicAdd(bins[a % 2], 1);
    atomicMax(bins[2], a); atomicAnd(bins[3], a | 0xfff0fff0u); atomicXor(bins[4], a);
    atomicMin(least, int(a)); atomicAdd(total, uint64_t(a));
    for (uint seen = 0, found; (found = atomicCompSwap(bins[5], seen, seen + a)) != seen; )
        seen = found;
    atomicAdd(bins[6], ticket * ticket);
    atomicAdd(bins[6], atomicExchange(bins[7], 9));
    barrier();
    return bins[l % 8] + least + uint(total >> 8);
}
uint neighbours(uint a) {
    uint up = subgroupShuffleUp(a, 1), down = subgroupShuffleDown(a, 2);
    uint at = gl_SubgroupInvocationID;
    return (at > 0 ? up : 0) + (at + 2 < gl_SubgroupSize ? down : 0);
}
uint votes(uint a, uint b) {
    if (a % 4 == 0) return 0;
    uvec4 set = subgroupBallot(b % 2 == 0 || subgroupElect());
    uint flags = uint(subgroupAny(b % 9 == 0)) + 2 * uint(subgroupAll(b % 9 > 0))
        + 4 * uint(subgroupAllEqual(b % 9 > 0)) + 8 * uint(subgroupInverseBallot(set))
        + 16 * uint(subgroupBallotBitExtract(set, 2));
    return set.x + 256 * flags + subgroupBroadcastFirst(a) + subgroupBallotBitCount(set)
        + 3 * subgroupBallotExclusiveBitCount(set) + 5 * subgroupBallotInclusiveBitCount(set)
        + 7 * subgroupBallotFindLSB(set) + 11 * subgroupBallotFindMSB(set) + subgroupAdd(b);
}
float parts(float value) {
    float whole; int exponent;
    float fractions = modf(value, whole) + frexp(value, exponent);
    return fractions + 2 * whole + exponent;
}
"""
EXPRESSIONS = [line.strip() for line in (INTEGERS + FLOATS).split("\n") if line.strip()]
STORES = "".join(
    f"y[{row * LANES} + l] = {'floatBitsToUint' if text in FLOATS else 'uint'}({text});\n"
    for row, text in enumerate([*EXPRESSIONS, "gl_SubgroupSize"])
)
SOURCE = f"""{HEADER}
layout(local_size_x = 8, local_size_y = 4, local_size_z = 2) in;
layout(binding = 0) readonly buffer X {{ uint x[]; }};
layout(binding = 1) readonly buffer F {{
    layout(row_major) mat3x2 by_rows; mat3x2 by_columns; float f[];
}};
layout(binding = 2) writeonly buffer Y {{ uint y[]; }};
{FUNCTIONS}
void main() {{
    uvec3 id = gl_GlobalInvocationID;
    uint l = id.x + 8 * id.y + 32 * id.z, a = x[l], b = x[l + 64], c = x[x.length() - 1 - l];
    int i = int(a), j = int(b), k = int(c);
    float u = f[l], v = f[l + 64], w = f[l + 100];
    vec3 p = vec3(u, v, w), q = vec3(w, u * v, 0.5);
    {STORES}
}}
"""
SPEC = f"""
    name: each
    inputs: {{x: {{dtype: u32, shape: [192]}}, f: {{dtype: f32, shape: [192]}}}}
    outputs: {{y: {{dtype: u32, shape: [{len(EXPRESSIONS) + 1}, {LANES}]}}}}
    source: each.comp
    reads: [x, f]
    writes: [y]
    workgroups: 1
    """


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    """The driver's results, and the interpreter's from plain and from optimised SPIR-V."""
    folder = write(tmp_path_factory.mktemp("each"), {"each.yaml": SPEC, "each.comp": SOURCE})
    invoke("build", "each.yaml", cwd=folder)
    random = np.random.default_rng(1)
    x = random.integers(0, 2**32, 192, np.uint32)
    f = random.uniform(-1, 1, 192).astype(np.float32)
    with Runtime(folder / "out", backend="vulkan", device="cpu") as gpu:
        expected = gpu.run("each", x=x, f=f)["y"]
    results = []
    for flags in ([], ["-O"]):
        y = WatchedMemory(np.zeros(expected.nbytes, np.uint8), written=False, output=True)
        buffers = {
            (0, 0): WatchedMemory(x.view(np.uint8)),
            (0, 1): WatchedMemory(f.view(np.uint8)),
            (0, 2): y,
        }
        kernel = Kernel("each", compile_glsl({"each": SOURCE}, *flags)["each"])
        Session().dispatch(kernel, (1, 1, 1), Bindings(buffers), Subgroups(int(expected[-1, 0])))
        results.append(y.data.view(np.uint32).reshape(expected.shape))
    return expected, results


@pytest.mark.parametrize("row", range(len(EXPRESSIONS)), ids=[text[:40] for text in EXPRESSIONS])
def test_the_interpreter_agrees_with_the_driver(computed, row):
    expected, results = computed
    for result in results:
        if EXPRESSIONS[row] in FLOATS:
            got, want = result[row].view(np.float32), expected[row].view(np.float32)
            np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-3)
        else:
            np.testing.assert_array_equal(result[row], expected[row])


MATRICES = """
    layout(constant_id = 0) const uint M = 8;
    layout(constant_id = 1) const uint N = 8;
    layout(constant_id = 2) const uint K = 8;
    shared uvec4 h[32];
    ---
    if (g >= 64) return;
    #define PAIR(n) packHalf2x16(vec2((8 * l + n) % 7, (8 * l + n + 1) % 7))
    if (l < 32) h[l] = uvec4(PAIR(0), PAIR(2), PAIR(4), PAIR(6));
    barrier();
    coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
    coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> b;
    coopMatLoad(a, h, 0, K / 8, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b, h, 0, K / 8, gl_CooperativeMatrixLayoutColumnMajor);
    #define TOTALS(type) coopmat<type, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
    TOTALS(float) c = coopMatMulAdd(a, b, TOTALS(float)(1.0)) * 2.0;
    for (int n = 0; n < c.length(); n++) c[n] += 3.0;
    if (gl_SubgroupID == 0)
        coopMatStore(TOTALS(uint)(c), y, 0, N, gl_CooperativeMatrixLayoutRowMajor);
"""
ROTATE = "y[g] = subgroupRotate(g, 3) + 1000 * subgroupClusteredRotate(g, 1, 4);"
RAGGED = """
    y[g] = subgroupAdd(1) + 1000 * subgroupBallotBitCount(subgroupBallot(true)) * gl_NumSubgroups;
"""


@pytest.fixture(scope="module")
def modules():
    ragged = shader(RAGGED).replace("local_size_x = 64", "local_size_x = 40")
    return compile_glsl({"matrices": shader(MATRICES), "ragged": ragged, "rotate": shader(ROTATE)})


@pytest.mark.parametrize("shape", [(8, 8, 8), (16, 8, 16), (8, 16, 8), (4, 16, 16)])
@pytest.mark.parametrize("subgroups", [Subgroups(4), Subgroups(32, True), Subgroups(64)], ids=str)
def test_cooperative_matrices_of_any_shape(modules, shape, subgroups):
    m, n, k = shape
    values = np.arange(256) % 7
    expected = (values[: m * k].reshape(m, k) @ values[: n * k].reshape(n, k).T + 1) * 2 + 3
    got = run(modules["matrices"], subgroups, constants=dict(zip("MNK", shape, strict=True)))
    np.testing.assert_array_equal(got[: m * n].reshape(m, n), expected)


@pytest.mark.parametrize(
    ("size", "expected"), [(16, [48016] * 32 + [24008] * 8), (128, [40040] * 40)]
)
def test_a_workgroups_last_subgroup_may_be_ragged(modules, size, expected):
    assert run(modules["ragged"], Subgroups(size))[:80].tolist() == expected * 2


def test_rotations(modules):
    rolled = [np.roll(np.arange(128).reshape(-1, n), -by, 1).ravel() for n, by in ((8, 3), (4, 1))]
    np.testing.assert_array_equal(run(modules["rotate"]), rolled[0] + 1000 * rolled[1])
