"""Copies of the programs under examples/, and what it takes to open one that is a web page."""

import contextlib
import functools
import http.server
import re
import shlex
import shutil
import threading

from support import ROOT
from support.inprocess import invoke

LEFTOVERS = shutil.ignore_patterns("build", "third_party", "ops", "target", "dist", "node_modules")


def vendored_example(name, pack, tmp_path):
    """A copy of an example, into which the command in its README has vendored the pack."""
    folder = shutil.copytree(ROOT / "examples" / name, tmp_path / name, ignore=LEFTOVERS)
    readme = (folder / "README.md").read_text().replace("\\\n", "")
    [arguments] = re.findall(r"^shadergen vendor \.\./\.\./out (.*)", readme, re.MULTILINE)
    invoke("vendor", pack, *shlex.split(arguments), cwd=folder)
    return folder


@contextlib.contextmanager
def served(folder):
    """The address at which a folder is served."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def chromium():
    found = shutil.which("chromium")
    assert found, "there is no chromium on PATH; run tests/install-heavy.sh"
    return found
