"""The commands in docs/guides/ work, in order, in an empty folder."""

import os
import subprocess
import sysconfig

import pytest
from markdown_it import MarkdownIt

from support import ROOT

# The others run `test` several times over.
SHORT = ("validate-in-ci", "vendor-an-op")
GUIDES = [
    pytest.param(path, marks=[pytest.mark.heavy] * (path.stem not in SHORT))
    for path in sorted(ROOT.glob("docs/guides/*.md"))
]


@pytest.mark.parametrize("guide", GUIDES, ids=lambda p: p.stem)
def test_a_guides_commands_succeed(guide, tmp_path):
    tokens = MarkdownIt().parse(guide.read_text(encoding="utf-8"))
    blocks = [token.content for token in tokens if token.type == "fence" and token.info == "sh"]
    assert blocks
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-exc", "".join(blocks)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
