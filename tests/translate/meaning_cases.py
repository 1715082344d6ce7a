"""Shaders where plain GLSL would mean something else, each with the words that WGSL gives.

A body passes its results to `put`. `i`, `u` and `f` hide a number from constant folding.
"""

from typing import NamedTuple

LEAST = -(2**31)
PRELUDE = """
@group(0) @binding(0) var<storage, read_write> out: array<u32>;
@group(0) @binding(1) var<storage> zeros: array<u32>;
var<private> count: u32;
fn put(word: u32) { out[count] = word; count++; }
fn puti(number: i32) { put(u32(number)); }
fn putf(number: f32) { put(bitcast<u32>(number)); }
fn u(number: u32) -> u32 { return number + zeros[0]; }
fn i(number: i32) -> i32 { return number + i32(zeros[0]); }
fn f(number: f32) -> f32 { return number + f32(zeros[0]); }
"""


class Case(NamedTuple):
    """`data` is bound as storage at binding 2 and as a uniform at 3. Its word n holds n, and
    a case that stores to it gives the words that it then starts with."""

    body: str
    expected: list
    declarations: str = ""
    directives: str = ""
    size: str = "1"
    constants: dict | None = None
    data: tuple = ()

    @property
    def wgsl(self):
        head = f"@compute @workgroup_size({self.size})"
        main = f"fn main(@builtin(local_invocation_index) lane: u32) {{\n{self.body}\n}}"
        return "\n".join([self.directives, PRELUDE, head, main, self.declarations])


BUMP = "var<private> n = 1; fn bump() -> i32 { n *= 10; return n; }"
CASES = {
    "signed remainder": Case(
        """puti(i(-7) % i(3)); puti(i(7) % i(-3)); puti(i(-7) % -3); puti(-7 % 3); puti(-7i % 3i);
        puti(i(-2147483648) % i(-1)); var v = vec2(i(-7), 8); v %= 3; puti(v.x); puti(v.y);""",
        [-1, 1, -1, -1, -1, 0, -1, 2],
    ),
    "signed division": Case(
        """puti(i(-7) / i(2)); puti(i(7) / -2); puti(i(-2147483648) / i(-1)); puti(-7 / 2);
        let v = vec2(i(-2147483648), 9) / vec2(i(-1)); puti(v.x); puti(v.y);""",
        [-3, -3, LEAST, -3, LEAST, -9],
    ),
    "division by zero": Case(
        """put(u(7) / u(0)); put(u(7) % u(0)); puti(i(-7) / i(0)); puti(i(-7) % i(0));
        var v = vec2(u(7), 8); v /= vec2(u(0), 2); put(v.x); put(v.y); v %= u(0); put(v.y);
        let w = vec3(i(-7), 8, -2147483648); let d = vec3(i(0), 3, -1);
        puti((w / d).x); puti((w % d).x); puti((w % d).y); puti((w / d).z); put(9 / (u(8) % 4));""",
        [7, 0, -7, 0, 7, 4, 0, -7, 0, 2, LEAST, 9],
    ),
    "integers wrap": Case(
        """puti(i(2147483647) + 1); puti(-i(-2147483648)); puti(abs(i(-2147483648))); put(u(0) - 1);
        puti(i(65536) * 65536); puti(i32(u(0xffffffff))); put(u32(bool(f(-0.5))));""",
        [LEAST, LEAST, LEAST, -1, 0, -1, 1],
    ),
    "constants are folded in f32": Case(
        """put(u32(0.1f + 0.2f == 0.3f)); putf(16777216f + 1f - 16777216f);
        putf(floor(0.99999999f));
        const third = 1f / 3f; put(u32(third * 3f == 1f)); putf(f32(16777217u) - 16777216f);
        putf((vec2(1e8f) + 1f - 1e8f).x); put(u32(0.1 + 0.2 == 0.3));""",
        [1, 0.0, 1.0, 1, 0.0, 0.0, 0],
    ),
    "a member named length": Case(
        "var s = S(u(3), 4); s.length += 1; put(s.length + s.length_);putf(length(vec2(f(3), 4)));",
        [8, 5.0],
        "struct S { length: u32, length_: u32 }",
    ),
    "a store keeps the padding": Case(
        """data.items[u(1)] = Item(u(70), vec2(71, 72)); data.items[0] = data.items[1];
        fill(&data.rest); put(data.items[0].b.y);""",
        [72],
        """struct Item { @size(16) a: u32, b: vec2u } struct Wide { @size(8) a: u32 }
        struct Data { items: array<Item, 2>, rest: array<Wide, 2> }
        @group(0) @binding(2) var<storage, read_write> data: Data;
        fn fill(p: ptr<storage, array<Wide, 2>, read_write>) { *p = array(Wide(80), Wide(81)); }""",
        data=[70, 1, 2, 3, 71, 72, 70, 7, 8, 9, 71, 72, 80, 13, 81, 15],
    ),
    "two signs are no decrement": Case(
        "var a = i(5); puti(a--1); puti(--a); puti(a * 2--a); a--; puti(a);", [6, 5, 15, 4]
    ),
    "float remainder": Case("putf(f(-7.5) % f(2)); putf((7.5 % vec2(f(-2))).y);", [-1.5, 1.5]),
    "shift counts": Case(
        """put(u(1) << u(33)); puti(i(-8) >> u(34)); var w = 256u; w >>= u(36); put(w);
        put((vec2(1u) << vec2(u(32), u(63))).y); puti(1 << u(35)); put(u(1) << (u(95) % 64));""",
        [2, -2, 16, 2**31, 8, 2**31],
    ),
    "shift counts that only look small": Case(
        """put(u(1) << (24 - u(4) % 5 * 8)); put(u(1) << select(0u, 33u, u(0) == 0));
        put(u(1) << (u(9) % 16 * 0x20000000 + 1)); put(u(1) << ((u(31) & 31) + u32(u(0) == 0)));""",
        [2**24, 2, 2, 1],
    ),
    "select takes false first, and evaluates both": Case(
        """puti(select(1, 2, i(1) == 1)); puti(select(bump(), bump(), false)); puti(n);
        let v = select(vec2(1u), vec2(2u), vec2(u(0), u(1)) == vec2(1u)); put(v.x); put(v.y);
        put(select(vec2(3u), vec2(u(4)), u(0) == 0).y);""",
        [2, 10, 100, 1, 2, 4],
        BUMP,
    ),
    "abstract literals": Case(
        """putf(1 / 2); putf(f(1) / 2); put(0xffffffff); put(u(0) + (1 << 40) / (1 << 10));
        putf(1e38 * 100 / 1e39); putf(16777217.0 - 16777216.0); put(u(7) / 2); putf(0x1p-2);
        puti(-2147483648); putf(3f); put(u32(2.9)); putf(sqrt(16)); put(max(u(1), 4000000000));""",
        [0.0, 0.5, 2**32 - 1, 2**30, 10.0, 1.0, 3, 0.25, LEAST, 3.0, 2, 4.0, 4000000000],
    ),
    "abstract constants take each use's type": Case(
        """put(u(9) / TWO); putf(f(9) / TWO); puti(TWO); put(BIG); put(HUGE >> 33); putf(BIG);
        putf(TABLE[1]); puti(TABLE[u(2)]); putf((PAIR * f(0.5)).y); const local = TWO * 2;
        putf(local / 8.0); var sized: array<u32, TWO * local>; sized[7] = local; put(sized[7]);
        put(min(u(5), TWO)); putf(TWO / 4); put(u(1) << TWO); putf(TWO * TWO * f(0.5));""",
        [4, 4.5, 2, 2**32 - 2**8, 128, 2.0**32 - 2**8, 20.0, 30, 1.5, 0.5, 4, 2, 0.0, 4, 2.0],
        """const TWO = 2; const BIG = 0xffffff00; const HUGE = 1 << 40;
        const TABLE = array(10, 20, 30); const PAIR = vec2(1, 3);""",
    ),
    "constants of built-ins": Case(
        "putf(ROOT); put(PACKED); puti(REST); putf(TURNED[0].y); put(AFTER);",
        [3.0, 0x04030201, -1, 7.0, 0x04030202],
        """const ROOT = sqrt(9.0f); const PACKED = pack4xU8(vec4(1u, 2, 3, 4));
        const REST = -7i % 3;
        const TURNED = transpose(mat2x2(1, 2, 3, 4) * mat2x2(1, 0, 1, 2));
        const AFTER = PACKED + 1;""",
    ),
    "variables start as zeros, in each round": Case(
        """for (var round = 0; round < 2; round++) {
            var a: i32; var s: Mixed; var wide: array<array<vec2u, 9>, 11>;
            a++; s.m[1].y += 1; wide[10][u(8)].y += 3; large[99] += 2;
            puti(a); putf(s.m[1].y); put(wide[10][8].y); put(u32(s.flag)); puti(large[99]);
        }""",
        [1, 1.0, 3, 0, 2, 1, 1.0, 3, 0, 4],
        "struct Mixed { flag: bool, m: mat2x2f } var<private> large: array<i32, 100>;",
    ),
    "floats saturate to integers": Case(
        """put(u32(f(-1))); put(u32(f(1e20))); puti(i32(f(-1e20))); puti(i32(f(3e9)));
        puti(i32(f(-2.9))); put(vec2u(vec2(f(-5), 5)).x); put(u32(-3.0f));""",
        [0, 4294967040, LEAST, 2147483520, -2, 0, 0],
    ),
    "names that only resemble GLSL's": Case(
        "put(unpack(pack(image(u(1)))));",
        [4],
        " ".join(
            f"fn {name}(a: u32) -> u32 {{ return a + 1; }}" for name in ("pack", "unpack", "image")
        ),
    ),
    "names that GLSL reserves": Case(
        """let input = 1u; let input_ = 2u; let gl_Position = 3u; let a__b = 4u; let größe = 5u;
        let mix = 6u; let float = sample(7, 8); let sample = float;
        put(input); put(input_); put(gl_Position); put(a__b); put(größe);
        put(select(u(0), mix, true)); put(sample.half + sample.half_); put(inverse(texture));""",
        [1, 2, 3, 4, 5, 6, 15, 10],
        """struct sample { half: u32, half_: u32 } const texture = 9u;
        fn inverse(uniform: u32) -> u32 { return uniform + 1; }""",
    ),
    "shadowing": Case(
        """let a = 1; { let a = a + 1; puti(a); } puti(a);
        for (var k = 5; k < 6; k++) { let k = k * 2; puti(k); }
        let Pair = 3; let made = pair(); puti(made.x + Pair); let vec2 = 4; put(u32(vec2 < 5));""",
        [2, 1, 10, 11, 1],
        "fn pair() -> Pair { return Pair(EIGHT); } struct Pair { x: i32 } const EIGHT = 8;",
    ),
    "operands go from left to right": Case(
        """puti(n + bump()); puti(sub(n, bump())); n += bump(); puti(n);
        n = 1; var a = array(0, 0); a[n] = bump(); puti(a[1]); puti(vec2(n, bump()).x);
        n = 0; var grid = array(array(1, 2), array(3, 4)); puti(grid[n][next()]);
        n = 0; a[next()] %= 4; puti(a[1] + n);""",
        [11, -90, 1100, 10, 10, 2, 3],
        BUMP
        + "fn sub(a: i32, b: i32) -> i32 { return a - b; } fn next() -> i32 { n++; return n; }",
    ),
    "& and | on bools evaluate both sides": Case(
        """put(u32((u(0) == 1) & (bump() > 0))); puti(n); put(u32(u(0) == 1 && bump() > 0));
        puti(n);
        let v = !(vec2(u(1), 2) < vec2(2u)) | vec2(false); put(u32(v.x)); put(u32(v.y));
        put(u32((vec2(u(1), 2) == vec2(1u)).x));""",
        [0, 10, 0, 10, 0, 1, 1],
        BUMP,
    ),
    "continuing and break if": Case(
        """var k = 0;
        loop {
            let twice = 2 * k;
            switch k { case 1: { continue; } default: {} }
            if k == 3 { break; }
            puti(k);
            continuing { k++; puti(100 + twice); break if k == 9; }
        }
        loop { continuing { k++; break if k == 5; } } puti(k);""",
        [0, 100, 102, 2, 104, 5],
    ),
    "switch does not fall through": Case(
        """for (var k = 0u; k < 4; k++) {
            switch k { case 0, TWO { put(1); } case 1, default { put(2); if k == 1 { break;
            } put(3); } }
        }""",
        [1, 2, 1, 2, 3],
        "const TWO = 2;",
    ),
    "pointers keep their place": Case(
        """var a = array(1, 2, 3); var k = 0; let p = &a[k]; k = 2;
        { let a = 50; *p += a; } double(&a[1]); let q = &a; puti(a[0]); puti(q[1]);
        puti(peek(q));""",
        [51, 4, 3],
        """fn double(p: ptr<function, i32>) { *p *= 2; }
        fn peek(p: ptr<function, array<i32, 3>>) -> i32 { return (*p)[2]; }""",
    ),
    "pointers to shared memory are not copies": Case(
        """fill(&tile[1], lane); fill(&other, lane); workgroupBarrier();
        if lane == 0 { put(tile[1][3] + other[2]); put(last(&zeros)); add(&out[0]); }""",
        [106, 64],
        """var<workgroup> tile: array<array<u32, 4>, 2>; var<workgroup> other: array<u32, 4>;
        fn fill(p: ptr<workgroup, array<u32, 4>>, tile: u32) { assign(&p[tile], tile); }
        fn assign(p: ptr<workgroup, u32>, value: u32) { *p = value; }
        fn last(p: ptr<storage, array<u32>>) -> u32 { return arrayLength(p); }
        fn add(p: ptr<storage, u32, read_write>) { *p += 101; }""",
        size="4",
    ),
    "round goes to even": Case("putf(round(f(2.5))); putf(round(f(-3.5)));", [2.0, -4.0]),
    "bounds in either order": Case(
        "puti(clamp(i(5), i(9), i(2))); putf(smoothstep(f(4), f(0), 1)); putf(saturate(f(3)));",
        [2, 0.84375, 1.0],
    ),
    "bits": Case(
        """put(extractBits(u(0xf0000000), u(28), u(9))); puti(extractBits(i(0xf0), 4, 4));
        put(insertBits(u(0), 0xff, u(30), u(8))); put(extractBits(u(7), u(40), u(1)));
        put(countLeadingZeros(u(0))); puti(countLeadingZeros(i(-1))); put(countTrailingZeros(u(0)));
        put(firstLeadingBit(u(0))); puti(firstLeadingBit(i(-2))); put(abs(u(0xffffffff)));""",
        [15, -1, 0xC0000000, 0, 32, 0, 32, -1, 0, -1],
    ),
    "packing": Case(
        """putf(unpack2x16float(u(0xc0003c00)).y); put(pack2x16float(vec2(f(1), -2)));
        put(pack4x8unorm(vec4(f(1), 0, 0, 1))); putf(unpack2x16snorm(u(0x7fff)).x);
        put(pack4xI8Clamp(vec4(i(-300), 300, 1, -1))); puti(unpack4xI8(u(0xff0000)).z);
        puti(dot4I8Packed(u(0xff02), 0x0305)); put(dot4U8Packed(u(0xff02), 0x0305));""",
        [-2.0, 0xC0003C00, 0xFF0000FF, 1.0, 0xFF017F80, -1, 7, 775],
    ),
    "the device's packed dot product": Case(
        "puti(dot4I8Packed(u(0xff02), 0x0305)); put(dot4U8Packed(u(0xff02), 0x0305));",
        [7, 775],
        directives="requires packed_4x8_integer_dot_product;",
    ),
    "float built-ins": Case(
        """let r = frexp(f(12)); putf(r.fract); puti(r.exp); putf(modf(vec2(f(-1.25))).fract.x);
        putf(ldexp(f(3), 2)); putf(quantizeToF16(f(1.00001))); putf(round(atan2(f(1), -1) * 100));
        putf(round(inverseSqrt(f(0.25)))); putf(mix(vec2(f(0)), vec2(8.0), 0.25).x);
        putf(cross(vec3(f(1), 0, 0), vec3(0, 2, 0)).z);
        putf(round(distance(vec2(f(3), 4), vec2())));
        putf(faceForward(vec2(f(1)), vec2(1), vec2(1)).x);
        putf(reflect(vec2(f(1)), vec2(0, 1)).y);""",
        [0.75, 4, -0.25, 12.0, 1.0, 236.0, 2.0, 2.0, 2.0, 5.0, -1.0, -1.0],
    ),
    "matrices": Case(
        """var m = mat2x3(f(1), 2, 3, 4, 5, 6); putf((m * vec2(1, 10)).z);
        putf((vec3(1, 0, 1) * m).y);
        m *= mat2x2(0, 1, 1, 0); putf(m[0].x); putf(determinant(transpose(m) * m));
        putf(mat2x2f()[0].x); putf((2 * m - m)[1][2]);""",
        [63.0, 10.0, 4.0, 54.0, 0.0, 3.0],
    ),
    "an array of one array of matrices": Case(
        """var sums: array<array<mat2x2f, 2>, 1>; putf(sums[0][u(1)][0].x);
        putf(kept[0][u(1)][0].x); putf(TABLE[0][u(1)][1].x); putf(CORNER);""",
        [0.0, 0.0, 7.0, 8.0],
        """const TABLE = array(array(mat2x2(1, 2, 3, 4), mat2x2(5, 6, 7, 8)));
        const CORNER = TABLE[0][1][1].y; var<private> kept: array<array<mat2x2f, 2>, 1>;""",
    ),
    "@align and @size in storage": Case(
        """put(data.head); put(data.items[1].a); put(data.items[1].b.y); put(data.tail[1].x);
        put(arrayLength(&data.tail)); let copy = data.items[0];
        put(copy.b.x + Item(1, vec2(2)).b.x);""",
        [0, 24, 33, 44, 6, 18],
        """struct Item { @size(12) a: u32, @align(32) b: vec2u }
        struct Data { head: u32, items: array<Item, 2>, tail: array<vec3u> }
        @group(0) @binding(2) var<storage> data: Data;""",
    ),
    "a uniform that std140 can express": Case(
        "let all = data; put(all.a.z); put(all.b); put(data.c); put(data.d[u(1)].x);",
        [2, 3, 8, 16],
        """struct Data { a: vec3u, b: u32, @align(32) c: u32, d: array<vec4u, 2> }
        @group(0) @binding(3) var<uniform> data: Data;""",
    ),
    "a uniform that it cannot": Case(
        "put(bitcast<u32>(data.m[u(2)].y)); put(data.after); put(data.inner.x);",
        [7, 8, 12],
        """struct Inner { x: u32 }
        struct Data { before: u32, m: mat3x2f, after: u32, @align(16) inner: Inner }
        @group(0) @binding(3) var<uniform> data: Data;""",
    ),
    "atomics": Case(
        """atomicAdd(&total, 5); atomicSub(&total, 2); atomicMax(&data[0], lane); storageBarrier();
        workgroupBarrier();
        if lane == 0 {
            puti(atomicLoad(&total)); put(atomicExchange(&data[0], 9)); atomicStore(&total, 4);
            let missed = atomicCompareExchangeWeak(&total, i(3), 7); put(u32(missed.exchanged));
            let hit = atomicCompareExchangeWeak(&total, 4, 7); puti(hit.old_value);
            put(u32(hit.exchanged));
        }""",
        [24, 7, 0, 4, 1],
        """var<workgroup> total: atomic<i32>;
        @group(0) @binding(2) var<storage, read_write> data: array<atomic<u32>>;""",
        size="8",
    ),
    "overrides": Case(
        """tile[lane] = lane; rest[REST - 1] = 1; let last = workgroupUniformLoad(&tile[LANES - 1]);
        if lane == 0 { put(last); put(SLOTS); putf(DOUBLE); put(u32(FLAG)); puti(REST);
        put(KEPT);
        put(tile[5] + sized[4]); }""",
        [5, 12, 3.0, 1, 2, 7, 5],
        """override LANES: u32 = 2; @id(0) override SCALE: f32; override FLAG = false;
        override KEPT = 7u; override SLOTS = max(LANES * 2, 4); override DOUBLE = SCALE * 2;
        override REST = i32(LANES) % 4; var<workgroup> sized: array<u32, LANES>;
        var<workgroup> tile: array<u32, SLOTS>; var<workgroup> rest: array<u32, REST>;""",
        size="LANES",
        constants={1: 6, 0: 0x3FC00000, 2: 1},
    ),
    "f16 that is only stored": Case(
        """let h = data[u(2)]; data[0] = vec2(f16(f(2048)), 1.5); data[1] = data[0];
        let pair = select(data[1].yx, -data[1], u(0) == 0); var kept = f16(f(0.1));
        kept = abs(kept);
        putf(f32(h.x) * 16777216); putf(f32(pair.x)); putf(f32(kept)); puti(i32(pair.y));""",
        [2.0, -2048.0, 0.0999755859375, -1],
        "@group(0) @binding(2) var<storage, read_write> data: array<vec2h>;",
        "enable f16;",
    ),
    "f16 arithmetic": Case(
        """var h = f16(f(2048)); h += 1; putf(f32(h)); tile[0] = vec2(h, 0.5) * 2;
        put(bitcast<u32>(tile[0]));
        putf(f32(bitcast<vec4h>(vec2(u(0), 0x3c000000)).w)); put(u32(-h));
        putf(f32(subgroupAdd(h % 5)));""",
        [2048.0, 0x3C006C00, 1.0, 0, 3.0],
        "var<workgroup> tile: array<vec2h, 2>;",
        "enable f16, subgroups;",
    ),
    "subgroups": Case(
        """let all = array(subgroupAdd(lane), subgroupShuffle(lane, i(3)),
        subgroupShuffleDown(lane, 1),
            subgroupBroadcast(lane, 2), subgroupBallot(lane != 1).x, u32(subgroupAll(lane == 0)),
            u32(subgroupAny(lane == 3)), quadSwapDiagonal(lane), u32(subgroupElect()),
            subgroupOr(lane));
        if lane == 0 { for (var k = 0; k < 10; k++) { put(all[k]); } }""",
        [6, 3, 1, 2, 13, 0, 1, 3, 1, 3],
        directives="enable subgroups;",
        size="4",
    ),
    "comments stay comments": Case(
        "// a path: C:\\\nput(1); /* outer /* inner */ put(2); */ put(3); // \u2028 put(4);",
        [1, 3, 4],
    ),
}
