"""The docs say what the product does, and their links lead somewhere."""

import json
import re
import runpy

from support import ROOT, shadergen, write

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def trimmed_to(example, actual):
    """`actual`, without the keys and the last items of lists that `example` leaves out."""
    if isinstance(example, dict):
        return {key: trimmed_to(value, actual[key]) for key, value in example.items()}
    if isinstance(example, list):
        return list(map(trimmed_to, example, actual))
    return actual


def test_the_readmes_spec_generates_the_documented_shader_and_manifest(tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL))
    write(tmp_path, {"specs/scale.yaml": blocks["yaml"], "specs/scale.wgsl.jinja": blocks["jinja"]})
    shadergen("build", "specs/", cwd=tmp_path)
    assert (tmp_path / "out/wgsl/scale/scale-f16.wgsl").read_text() == blocks["wgsl"]
    page = (ROOT / "docs" / "pack.md").read_text("utf-8")
    example = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    assert trimmed_to(example, json.loads((tmp_path / "out/manifest.json").read_bytes())) == example


def test_the_table_of_features_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate.py"))
    page = (ROOT / "docs" / "devices.md").read_text("utf-8")
    assert generator["current_page"]() == page, "run: python docs/generate.py"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_has_a_target():
    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
