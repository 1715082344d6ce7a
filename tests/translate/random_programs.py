"""Random WGSL compute shaders. Each invocation keeps a digest of what it computes, in order."""

import contextlib
from random import Random

from random_expressions import Expressions, small, spell

LANES = 16
RECORDS = 4
KINDS = ["read-only-storage", "storage", "read-only-storage", "uniform"]
# Many are GLSL's keywords and functions. They are few, so that they often shadow one another.
NAMES = "a b c input output mix half2 float int main_ uint gl_x a__b flat lessThan é Pair2 buffer"
_FIXED = f"""
const WHOLE = 3;
const HALF = 0.5;
@id(3) override TUNED: u32 = 5;
alias Word = u32;
@group(0) @binding(0) var<storage> x: array<Word>;
@group(0) @binding(1) var<storage, read_write> y: array<array<u32, {RECORDS}>>;
@group(0) @binding(2) var<storage> stored: Outer;
@group(0) @binding(3) var<uniform> settings: Settings;
var<private> lane: u32;
var<private> digest: u32 = 1;
var<private> saved: u32;
var<private> state: Pair;
var<workgroup> tile: array<Pair, {LANES}>;
var<workgroup> counters: array<atomic<i32>, 2>;
struct Pair {{ first: i32, out: vec2<u32>, }}
// Each step can be undone, so a word that differs changes every later digest.
fn record(word: u32) {{
    digest = (digest ^ word) * 0x9e3779b1;
    digest ^= digest >> 15;
}}
// lavapipe is slow to compile a store, so there are few of them.
fn save_digest() {{
    let slot = &y[lane][saved % {RECORDS}];
    *slot += digest;
    saved++;
}}
"""


def program(seed):
    return _Program(Random(seed)).text()


class _Program(Expressions):
    def __init__(self, random):
        super().__init__(random)
        # Each scope maps a name to its places: (text, type, whether it can be assigned).
        self.scopes = [
            {"state": [("state.first", ("i32", 1), True), ("state.out", ("u32", 2), True)]}
        ]
        self.functions = []
        self.count = 0

    def text(self):
        pieces = [_FIXED, self.layouts(), *(self.function() for _ in range(3)), self.entry()]
        self.random.shuffle(pieces)
        return "enable subgroups;\n" + "\n".join(pieces)

    def layouts(self):
        """Structs in buffers, with their members at random offsets."""
        lines, places = [], []
        for struct, paths in [("Inner", ["stored.inner[1]"]), ("Settings", ["settings"])]:
            lines.append(f"struct {struct} {{")
            for member in range(4):
                type = self.random.choice(["u32", "i32"]), self.random.randint(1, 4)
                attribute = self.random.choice(["", "", "@align(16) ", "@align(32) ", "@size(20) "])
                lines.append(f"    {attribute}m{member}: {spell(type)}, // member {member}")
                places += [(f"{path}.m{member}", type, False) for path in paths]
                if self.random.random() < 0.2:
                    shape = self.random.choice(["2x2", "3x2", "2x3", "4x4"])
                    lines.append(f"    matrix{member}: mat{shape}<f32>,")
            lines.append("}")
        # naga leaves `@align` out of a struct's own alignment, so it is stated again here.
        inner = "@align(32) inner: array<Inner, 2>"
        lines.append(f"struct Outer {{ head: u32, {inner}, tail: array<vec3<i32>> }}")
        places += [("stored.tail[1]", ("i32", 3), False), ("arrayLength(&x)", ("u32", 1), False)]
        self.scopes[0]["buffers"] = places
        return "\n".join(lines)

    def visible(self):
        merged = {name: places for scope in self.scopes for name, places in scope.items()}
        return [place for places in merged.values() for place in places]

    def places(self, type):
        return [text for text, own, _ in self.visible() if own == type]

    @contextlib.contextmanager
    def scope(self, names=None):
        self.scopes.append(names or {})
        yield
        self.scopes.pop()

    def name(self):
        self.count += 1
        free = [name for name in NAMES.split() if name not in self.scopes[-1]]
        return self.random.choice(free) if free else f"v{self.count}"

    def calls(self, type, depth):
        fitting = [each for each in self.functions if each[1] == type]
        locals = [t for t, own, assignable in self.visible() if assignable and own == ("u32", 1)]
        locals = [text for text in locals if text.isidentifier()]
        if not fitting or not locals:
            return None
        name, _, parameter = self.random.choice(fitting)
        argument = small(parameter, self.operand(parameter, depth))
        return f"{name}({argument}, &{self.random.choice(locals)})"

    def function(self):
        name = ["inverse", "texture", "bitCount"][len(self.functions)]
        result, parameter = (self.random.choice(["u32", "i32"]), 1), self.any_type()
        given = {"given": [("given", parameter, False)], "cell": [("(*cell)", ("u32", 1), True)]}
        with self.scope(given):
            body = self.statements(3, 1)
            ending = f"*cell += 1; state.first -= 1; return {self.expression(result, 2)};"
        self.functions.append((name, result, parameter))
        parameters = f"given: {spell(parameter)}, cell: ptr<function, u32>"
        return f"fn {name}({parameters}) -> {spell(result)} {{\n{body}\n{ending}\n}}"

    def entry(self):
        with self.scope({"own": [("own", ("u32", 1), True)]}):
            body = self.statements(10, 2)
            word, number = self.expression(("u32", 1), 1), self.expression(("i32", 1), 1)
        choose = self.random.choice
        across = choose(["Add", "Max", "Xor", "InclusiveAdd", "ExclusiveMul", "BroadcastFirst"])
        moved = choose(
            ["subgroupShuffleXor(own, 1u)", "subgroupBroadcast(own, 1u)", "quadSwapX(own)"]
        )
        update = choose(["Add", "Sub", "Max", "Min", "And", "Or", "Xor"])
        return f"""
@compute @workgroup_size({LANES // 2}, 2)
fn entry(@builtin(local_invocation_index) place: u32) {{
    lane = place;
    var own = x[place];
    if place < 2 {{ atomicStore(&counters[place], 1); }}
    workgroupBarrier();
{body}
    save_digest();
    tile[place] = Pair({number}, vec2({word}));
    atomic{update}(&counters[place % 2], i32(own));
    record(workgroupUniformLoad(&tile[3]).out.y);
    record(u32(tile[(place + 5) % {LANES}].first ^ atomicLoad(&counters[1])));
    save_digest();
    record(subgroup{across}(own) + {moved} + subgroupBallot(own % 2 == 0).x);
    save_digest();
}}"""

    def statements(self, count, depth, in_loop=False):
        simple = [self.declaration] * 3 + [self.assignment] * 3 + [self.output] * 2 + [self.pointer]
        nested = [self.branch, self.counted_loop, self.loop, self.switch] if depth else []
        lines = []
        for _ in range(count):
            form = self.random.choice(simple + nested)
            lines.append(form(depth - 1, in_loop) if form in nested else form())
            if in_loop and self.random.random() < 0.4:
                jump = self.random.choice(["break", "continue", "continue"])
                lines.append(f"if {self.expression(('bool', 1), 1)} {{ {jump}; }} /* a /* b */ */")
        own = [place for places in self.scopes[-1].values() for place in places]
        return "\n".join([*lines, *(self.output(text, type) for text, type, _ in own)])

    def block(self, depth, in_loop):
        with self.scope():
            return f"{{\n{self.statements(2, depth, in_loop)}\n}}"

    def output(self, text=None, type=None):
        scalar, width = type = type or self.any_type()
        text = text or self.expression(type)
        text = f"{spell(('i32', width))}({text} * 16)" if scalar == "f32" else text
        words = f"{spell(('u32', width))}({text})"
        weights = f"vec{width}({', '.join(['1u', '257', '65537', '16777259'][:width])})"
        return f"record({words if width == 1 else f'dot({words}, {weights})'});"

    def declaration(self):
        name, type = self.name(), self.any_type()
        keyword = self.random.choice(["let", "var", "var"])
        value = small(type, self.expression(type))
        places = [(name, type, keyword == "var")]
        if self.random.random() < 0.25:
            value = f"array<{spell(type)}, 2>({value}, {spell(type)}())"
            places = [(f"{name}[{index}]", type, keyword == "var") for index in ("0", "lane % 2")]
        elif type[1] > 1:
            places.append((f"{name}.y", (type[0], 1), keyword == "var"))
        self.scopes[-1][name] = places
        return f"{keyword} {name} =\n    {value};"

    def assignment(self):
        target, type, _ = self.random.choice([place for place in self.visible() if place[2]])
        operators = {"f32": "", "bool": "& |"}.get(type[0], "+ - * / % & | ^ << >> ++")
        operator = self.random.choice(["", *operators.split()])
        if operator == "++":
            return f"{target}++;" if type[1] == 1 else f"_ = {self.expression(type)};"
        if not operator:
            return f"{target} = {small(type, self.expression(type))};"
        # naga reads the target after the right side, and WGSL before it. So that calls nothing.
        return f"{target} {operator}= {self.right_operand(type, operator, 0)};"

    def pointer(self):
        self.count += 1
        array, name, type = f"array{self.count}", self.name(), self.any_type()
        index = self.index(3)
        values = ", ".join(small(type, self.expression(type, 1)) for _ in range(3))
        self.scopes[-1][array] = [(f"{array}[1]", type, True)]
        self.scopes[-1][name] = [(f"(*{name})", type, True)]
        return f"var {array} = array({values});\nlet {name} = &{array}[{index}];"

    def branch(self, depth, in_loop):
        arms = [
            f"if {self.expression(('bool', 1), 2)} {self.block(depth, in_loop)}"
            for _ in range(self.random.randint(1, 2))
        ]
        return " else ".join([*arms, self.block(depth, in_loop)][: self.random.randint(1, 3)])

    def counted_loop(self, depth, _):
        with self.scope():
            name = self.name()
            self.scopes[-1][name] = [(name, ("i32", 1), False)]
            limit = self.expression(("i32", 1), 1)
            return (
                f"for (var {name} = -1; {name} < {limit} % 3; {name}++) {self.block(depth, True)}"
            )

    def loop(self, depth, _):
        self.count += 1
        counter = f"round{self.count}"
        if self.random.random() < 0.3:
            body = self.block(depth, True)
            return f"var {counter} = 0;\nwhile {counter} < 2 {{ {counter}++; {body} }}"
        with self.scope():
            early = self.declaration()
            body = self.block(depth, True)
            ending = f"{counter}++; {self.block(0, False)}\nbreak if {counter} > 2;"
        return f"var {counter} = 0;\nloop {{\n{early}\n{body}\ncontinuing {{ {ending} }} }}"

    def switch(self, depth, in_loop):
        scalar = self.random.choice(["u32", "i32"])
        labels = ["case 0, WHOLE:", "case 1", self.random.choice(["default", "case 2, default:"])]
        self.random.shuffle(labels)
        cases = "\n".join(f"{label} {self.block(depth, in_loop)}" for label in labels)
        return f"switch {self.expression((scalar, 1), 1)} % 5 {{\n{cases}\n}}"
