"""Random WGSL expressions of a given type, whose values are the same on any right implementation.

A type is a pair of a scalar and a width. No expression is constant, so none is a compile-time
error. Floats are small multiples of 1/16, on which the operations used here are exact.
"""

SCALARS = ["u32", "i32", "f32", "bool"]
INTEGERS = ["u32", "i32"]
_EDGES = {
    "u32": [
        "0u",
        "1u",
        "7",
        "31u",
        "0x80000000u",
        "0xffffffffu",
        "WHOLE",
        "(WHOLE * 2 + 1)",
        "TUNED",
    ],
    "i32": ["0", "1i", "-1", "-7", "2147483647", "(-2147483647 - 1)", "WHOLE", "(7 / -2)"],
    "f32": ["0.0", "2", "-1.5", "0x1.8p1", ".25f", "1e1", "WHOLE", "HALF", "(7 / 2)", "(1.0 / 4)"],
    "bool": ["true", "false", "(WHOLE > 2)"],
}
_UNARY = {
    "u32": "~ abs countOneBits reverseBits countLeadingZeros countTrailingZeros firstLeadingBit",
    "i32": "- ~ abs sign countOneBits countLeadingZeros firstLeadingBit firstTrailingBit",
    "f32": "- abs sign floor ceil round trunc fract saturate quantizeToF16",
    "bool": "!",
}
_PACKED = {
    ("u32", 1): [
        ("pack4xU8", ("u32", 4)),
        ("pack4xI8", ("i32", 4)),
        ("pack4xU8Clamp", ("u32", 4)),
        ("pack4xI8Clamp", ("i32", 4)),
        ("dot4U8Packed", ("u32", 1), ("u32", 1)),
        ("dot", ("u32", 3), ("u32", 3)),
    ],
    ("i32", 1): [("dot4I8Packed", ("u32", 1), ("u32", 1)), ("dot", ("i32", 2), ("i32", 2))],
    ("u32", 4): [("unpack4xU8", ("u32", 1))],
    ("i32", 4): [("unpack4xI8", ("u32", 1))],
    ("bool", 1): [("all", ("bool", 3)), ("any", ("bool", 2)), ("any", ("bool", 1))],
}


def spell(type):
    scalar, width = type
    return scalar if width == 1 else f"vec{width}<{scalar}>"


def splat(type, text):
    return text if type[1] == 1 else f"{spell(type)}({text})"


def small(type, text):
    """A float as a multiple of 1/4 within 8 of zero. Other types stay as they are."""
    if type[0] != "f32":
        return text
    return f"(trunc(clamp({text}, {splat(type, '-8.0')}, {splat(type, '8.0')}) * 4) / 4)"


class Expressions:
    """A subclass gives `places(type)`, the variables of a type, and `calls(type, depth)`."""

    def __init__(self, random):
        self.random = random

    def any_type(self):
        return self.random.choice(SCALARS), self.random.choice([1, 1, 1, 2, 3, 4])

    def index(self, count, depth=1):
        if self.random.random() < 0.3:
            return str(self.random.randrange(count))
        found = f"{self.expression(('u32', 1), depth)} % {count}u"
        return f"i32({found})" if self.random.random() < 0.3 else found

    def operand(self, type, depth):
        """An expression, or now and then a constant."""
        if self.random.random() < 0.3:
            return splat(type, self.random.choice(_EDGES[type[0]]))
        return self.expression(type, depth)

    def expression(self, type, depth=3):
        if depth <= 0:
            return self.leaf(type)
        forms = [self.unary, self.binary, self.binary, self.select, self.convert, self.compose]
        forms += [self.calls, self.calls, self.builtin]
        return self.random.choice(forms)(type, depth - 1) or self.leaf(type)

    def leaf(self, type):
        if (places := self.places(type)) and self.random.random() < 0.8:
            return self.random.choice(places)
        scalar, width = type
        if width > 1:
            return f"vec{width}({', '.join(self.leaf((scalar, 1)) for _ in range(width))})"
        word = f"x[lane + {self.random.randrange(48)}]"
        return {
            "u32": word,
            "i32": f"bitcast<i32>({word})",
            "f32": f"(f32({word} % 64) / 4 - 8)",
            "bool": f"({word} % 3 == 0)",
        }[scalar]

    def unary(self, type, depth):
        operator = self.random.choice(_UNARY[type[0]].split())
        operand = self.expression(type, depth)
        if operator.isalnum():
            return f"{operator}({small(type, operand)})"
        return f"({operator}{operand})"

    def binary(self, type, depth):
        scalar, width = type
        choose = self.random.choice
        if scalar == "bool" and self.random.random() < 0.6:
            compared = choose(SCALARS[:3]), width
            operator = choose(["<", "<=", ">", ">=", "==", "!="])
            return (
                f"(({self.expression(compared, depth)}) {operator} {self.operand(compared, depth)})"
            )
        operators = {"bool": "& | == !=" + " && ||" * (width == 1), "f32": "+ - * / %"}
        operator = choose(operators.get(scalar, "+ - * / % & | ^ << >>").split())
        left = self.expression(type, depth)
        left = small(type, left) if operator in "*/" else left
        return f"({left} {operator} {self.right_operand(type, operator, depth)})"

    def right_operand(self, type, operator, depth):
        scalar, width = type
        if operator in ("<<", ">>"):
            count = "u32", width
            return self.random.choice([self.expression(count, depth), splat(count, "5u")])
        if operator in "+-*/%" and self.random.random() < 0.3:
            type = scalar, 1
        if operator in "/%" and scalar == "f32":
            return splat(type, self.random.choice(["2", "-4.0", "0.5"]))
        if operator in "/%":
            return f"({self.expression(type, depth)} | {splat(type, '1')})"
        if operator == "*" and scalar == "f32":
            return small(type, self.expression(type, depth))
        return self.operand(type, depth)

    def select(self, type, depth):
        condition = self.expression(("bool", self.random.choice([1, type[1]])), depth)
        return f"select({self.expression(type, depth)}, {self.operand(type, depth)}, {condition})"

    def convert(self, type, depth):
        scalar, width = type
        source = self.random.choice(SCALARS), width
        operand = self.expression(source, depth)
        if scalar in INTEGERS and source[0] in INTEGERS and self.random.random() < 0.5:
            return f"bitcast<{spell(type)}>({operand})"
        if scalar in INTEGERS and source[0] == "f32" and self.random.random() < 0.5:
            operand = f"{operand} * 1073741824.0"
        if scalar == "f32" and source[0] in INTEGERS:
            operand = f"{operand} % 9"
        return f"{spell(type)}({operand})"

    def compose(self, type, depth):
        scalar, width = type
        form = self.random.randrange(4)
        if form == 0:
            letters = self.random.choices(self.random.choice(["xyz", "rgb"]), k=width)
            return f"{self.expression((scalar, 3), depth)}.{''.join(letters)}"
        if form == 1:
            items = f"{self.expression(type, depth)}, {self.operand(type, depth)}"
            return f"array({items})[{self.index(2, depth)}]"
        if width == 1:
            return f"{self.expression((scalar, 4), depth)}[{self.index(4, depth)}]"
        first = self.random.randrange(1, width)
        parts = (
            self.expression((scalar, first), depth),
            self.operand((scalar, width - first), depth),
        )
        return f"{spell(type)}({', '.join(parts)})"

    def builtin(self, type, depth):
        scalar, width = type

        def some(type=type):
            return small(type, self.expression(type, depth))

        form = self.random.randrange(4)
        if form == 0 and type in _PACKED:
            name, *parameters = self.random.choice(_PACKED[type])
            return f"{name}({', '.join(map(some, parameters))})"
        if scalar == "bool":
            return None
        if form == 1 and scalar in INTEGERS:
            field = self.random.choice(
                [f"{some(('u32', 1))} % 40, {some(('u32', 1))} % 40", "4, 9"]
            )
            name = self.random.choice(["extractBits(", f"insertBits({some()}, "])
            return f"{name}{some()}, {field})"
        if form == 1 and width > 1:
            column = "f32", width
            matrix = f"mat2x{width}({some(column)}, {some(column)})"
            pair = some(("f32", 2))
            return self.random.choice([f"({matrix} * {pair})", f"({pair} * transpose({matrix}))"])
        if form == 2 and scalar in INTEGERS:
            return f"clamp({some()}, {some()}, {some()})"
        if form == 2:
            return self.random.choice(
                [
                    f"fma({some()}, {some()}, {some()})",
                    f"step({some()}, {some()})",
                    f"modf({some()}).fract",
                ]
            )
        return f"{self.random.choice(['min', 'max'])}({some()}, {self.operand(type, depth)})"
