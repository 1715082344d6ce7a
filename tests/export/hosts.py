"""Building a program around a vendored folder, under each language's strictest checks."""

import dataclasses
from pathlib import Path

import jinja2

from export import tools
from export.calls import NAMES, VENDORS, Device
from shadergen.export import c, names, rust, typescript

PREFIX = "my"
TSC = [
    *("--strict", "--target", "es2020", "--module", "es2020", "--verbatimModuleSyntax"),
    *("--noUnusedLocals", "--noUnusedParameters", "--noUncheckedIndexedAccess"),
    "--erasableSyntaxOnly",
]

_DRIVERS = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "drivers"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_DRIVERS.globals.update(
    c=c.CSpelling(PREFIX),
    ts=typescript,
    rust=rust,
    constant=names.constant,
    NAMES=NAMES,
    VENDORS=VENDORS,
    DEVICE=[field.name for field in dataclasses.fields(Device)],
)


def driver(host, folder, ops, form, features):
    """The command of a program that plans calls with `folder/ops`."""
    extension, build = _HOSTS[host]
    template = _DRIVERS.get_template(f"main.{extension}.jinja")
    text = template.render(ops=ops, spirv=form == "spirv", FEATURES=features)
    (folder / f"main.{extension}").write_text(text, encoding="utf-8")
    return build(folder)


def _c(folder, compiler=("gcc", "-std=c11")):
    sources = ["main.c", *sorted(folder.glob("ops/*.c"))]
    flags = [*tools.WARNINGS, "-Iops"]
    tools.run(*compiler, *flags, *sources, "-lm", "-o", "main", cwd=folder)
    return [folder / "main"]


def _cpp(folder):
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    return _c(folder, ("g++", "-std=c++17", *checks, "-x", "c++"))


def _typescript(folder):
    (folder / "package.json").write_text('{"type": "module"}')
    tools.tsc(*TSC, "main.ts", "ops/shadergen-webgpu.ts", cwd=folder)
    script = """
        import { readFileSync } from "node:fs";
        import { answer } from "./main.js";
        process.stdout.write(answer(readFileSync(0, "utf8")));
    """
    return [tools.node(), "--input-type=module", "--eval", script]


def _rust(folder):
    tools.run("clippy-driver", "--edition", "2021", "-D", "warnings", "main.rs", cwd=folder)
    return [folder / "main"]


_HOSTS = {"c": ("c", _c), "c++": ("c", _cpp), "ts": ("ts", _typescript), "rust": ("rs", _rust)}
