"""Each command's JSON report has the keys that the docs give it."""

import pytest

from support import ROOT
from support.inprocess import report

FIXTURES = ROOT / "tests" / "stored" / "66f5fae"


def keys_of(value, prefix=""):
    """Every key of a JSON value, after those of the objects that hold it: `a.b`."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix)}
    if not isinstance(value, dict):
        return set()
    return {k for key in value for k in (prefix + key, *keys_of(value[key], f"{prefix}{key}."))}


WIDEN = "../specs/widen.yaml --pack ../pack --backend vulkan --set strided=false"
REPORTS = {
    "check . --baseline baseline.json --deny signed-modulo": """
        ok checked validated failed packs specs includeOnly excluded notChecked.file
        notChecked.reason remarks.remark remarks.files settings baseline.file baseline.known
        baseline.gone tools skipped diagnostics.severity diagnostics.message diagnostics.file
        diagnostics.line diagnostics.notes diagnostics.name diagnostics.shaders""",
    f"test {WIDEN} --variant widen-workgroupSize16 -j 1": """
        sample cached devices.vulkan
        results.op results.variant results.backend results.language results.status
        results.calls results.message results.sanitizer.status results.sanitizer.calls
        results.sanitizer.message results.sanitizer.finding""",
    f"bench {WIDEN} --quick": """
        devices.vulkan.name devices.vulkan.driver devices.vulkan.copyGBps
        devices.vulkan.emptyMicroseconds results.op results.case results.axes results.call
        results.backend results.variant results.bytes results.microseconds results.GBps
        results.shareOfCopy results.correct results.flops results.TFLOPps results.copies""",
    f"tune {WIDEN} --quick -o TEMPORARY/tuning.yaml": """
        device winners.op winners.axes winners.when winners.kernel winners.tunables
        winners.microseconds winners.tried winners.TFLOPps""",
    "explain widen --pack ../pack --backend vulkan --input w=bytes4[2,4] --input bias=f16[2] "
    "--set strided=true": """
        device variant reason passes.name passes.grid passes.workgroupSize passedOver
        buffers.w.dtype buffers.w.shape buffers.w.bytes buffers.w.encoding buffers.y.view.axis
        buffers.y.view.offset buffers.y.view.stride""",
    "explain histogram --pack ../pack --backend vulkan --input ids=u32[2] --input weights=u32[2] "
    "--input grid=u32[3]": "passes.indirect",
    "toolchain status": "folder tools.wesl.name tools.wesl.version tools.wesl.path",
}


@pytest.mark.parametrize("command", REPORTS, ids=lambda command: command.split(" -")[0])
def test_the_keys_of_a_json_report(tmp_path, command):
    words = [word.replace("TEMPORARY", str(tmp_path)) for word in command.split()]
    answer = report(*words, cwd=FIXTURES / "checked", status=None)
    assert set(REPORTS[command].split()) - keys_of(answer) == set()
