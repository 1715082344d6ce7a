"""The Vulkan back end in a process of its own, under Khronos's validation layer."""

import json
import os
import subprocess
import sys
import textwrap

from shadergen.toolchain.pins import DRIVER
from support import COMMAND, SPECS


def under_validation(folder, *command):
    """What a command prints, and what Khronos's validation layer says of it."""
    log = folder / "layer.log"
    settings = {
        # NumPy loads the system's C++ library, which may be too old for the layer.
        "LD_LIBRARY_PATH": str(DRIVER.prefix / "lib"),
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
        "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "true",
        "VK_KHRONOS_VALIDATION_DEBUG_ACTION": "VK_DBG_LAYER_ACTION_LOG_MSG",
        "VK_KHRONOS_VALIDATION_REPORT_FLAGS": "error,warn",
        "VK_KHRONOS_VALIDATION_LOG_FILENAME": str(log),
    }
    done = subprocess.run(
        list(map(str, command)), env=os.environ | settings, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    greeting, _, printed = done.stdout.partition("\n")
    assert str(log) in greeting, "the layer was not loaded"
    return printed, log.read_text()


def script(text):
    imports = "import sys\nimport numpy as np\nfrom shadergen.runtime import Runtime\n"
    return sys.executable, "-c", imports + textwrap.dedent(text)


SPLIT_K = "gpu.run('reduce', x=np.ones((1, 200_000, 1), 'f4'))['y'].item()"


def test_vulkan_is_valid_synchronised_and_frees_everything(library_pack, custom_pack, tmp_path):
    calls = script(f"""
        with Runtime(sys.argv[1], "vulkan") as gpu:
            print({SPLIT_K})
            gpu.run("rms_norm", x=np.ones((1, 4096), "f2"), gamma=np.ones(4096, "f2"))
            gpu.run("rms_norm", x=np.ones((0, 8), "f4"))
    """)
    assert under_validation(tmp_path, *calls, library_pack) == ("200000.0\n", "")
    never_closed = script("""
        gpu = Runtime(sys.argv[1], "vulkan")
        print(gpu.run("rms_norm", x=np.ones((1, 1), "f4"), epsilon=0, inPlace=True)["y"].item())
    """)
    assert under_validation(tmp_path, *never_closed, custom_pack) == ("1.0\n", "")


def test_timed_runs_are_valid_and_synchronised(library_pack, tmp_path):
    bench = [*COMMAND, "bench", SPECS / "reduce.yaml", "--pack", library_pack, "--quick"]
    bench += ["--backend", "vulkan", "--set", "dtype=f32", "--set", "op=sum", "--format", "json"]
    printed, complaints = under_validation(
        tmp_path, *bench, "--call", "outer=1,size=200000,inner=1"
    )
    assert [row["correct"] for row in json.loads(printed)["results"]] == [True]
    assert complaints == ""


def test_the_layer_notices_a_missing_barrier_between_passes_and_a_leak(library_pack, tmp_path):
    faulty = script(f"""
        with Runtime(sys.argv[1], "vulkan") as gpu:
            from shadergen.runtime.vulkan import device, recording

            recording.dispatch_barrier = lambda *_: None
            device.VulkanDevice.free = lambda *_: None
            {SPLIT_K}
    """)
    _, complaints = under_validation(tmp_path, *faulty, library_pack)
    assert "SYNC-HAZARD-READ-AFTER-WRITE" in complaints
    assert "vkCmdDispatch" in complaints
    assert "VUID-vkDestroyDevice-device" in complaints
