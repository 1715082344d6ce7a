"""Tests of examples/llm and examples/web-llm, which are imported as from the project's root."""

import sys

from support import ROOT

sys.path.append(str(ROOT))
