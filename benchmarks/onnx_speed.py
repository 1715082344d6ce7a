"""Time examples/onnx_backend beside ONNX Runtime's WebGPU provider and PyTorch.

    python benchmarks/onnx_speed.py out [MODEL...] [--sides ours,ort,torch] [--profile]

It needs an NVIDIA GPU, torch, torchvision, transformers, onnxruntime and onnxruntime-ep-webgpu.
Both sides of a comparison make the same copies: on WebGPU, of the input in and the output out,
and on Vulkan and in PyTorch's CUDA graph none. An error is against PyTorch in f32, over the
largest of its values.
"""

import argparse
import collections
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx_models
import onnxruntime
import onnxruntime_ep_webgpu
import torch

from shadergen.runtime import Runtime

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from examples.onnx_backend import prepare  # noqa: E402

TYPES = {"f32": torch.float32, "f16": torch.float16}
# The provider's best settings are the fastest of these, for each model.
ORT_SETTINGS = [
    {},
    {"validationMode": "disabled"},
    {"validationMode": "disabled", "enableGraphCapture": "1"},
]


def milliseconds(run):
    """The median of 15 runs, after 4 that warm up."""
    times = []
    for _ in range(19):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[4:])


def ours(gpu, path, x, copies, profile):
    session = prepare(path, pack=gpu)
    session.run([x])
    [recording] = session.recordings.values()
    assert not recording.reads
    if profile:
        report(recording.last)
    if copies:
        return milliseconds(lambda: session.run([x])), session.run([x])[0]
    return milliseconds(lambda: (recording.last.run(), gpu.wait())), recording.outputs[0].read()


def report(program):
    """Print the time of each variant in a program."""
    program.profile()
    totals = collections.defaultdict(list)
    for step in program.profile():
        totals[step.variant].append(step.seconds * 1e6)
    for variant, times in sorted(totals.items(), key=lambda each: -sum(each[1]))[:12]:
        print(f"    {sum(times):8.0f} us in {len(times):3} calls of {variant}")


def on_ort(path, x, settings):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    name = onnxruntime_ep_webgpu.get_ep_name()
    device = next(each for each in onnxruntime.get_ep_devices() if each.ep_name == name)
    options.add_provider_for_devices([device], settings)
    session = onnxruntime.InferenceSession(path, options)
    if "enableGraphCapture" not in settings:
        return milliseconds(lambda: session.run(None, {"x": x})), session.run(None, {"x": x})[0]
    shapes = x.shape, session.get_outputs()[0].shape
    given, result = (
        session.create_ortvalue_from_shape_and_type(s, x.dtype, "webgpu") for s in shapes
    )
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", given)
    binding.bind_ortvalue_output("y", result)

    def run():
        given.update_inplace(x)
        session.run_with_iobinding(binding)
        return result.numpy()

    return milliseconds(run), run()


def best_of_ort(path, x):
    results = []
    for settings in ORT_SETTINGS:
        try:
            results.append(on_ort(path, x, settings))
        except Exception as error:  # it raises its own kinds, which it does not export
            print(f"    ONNX Runtime fails with {settings}: {str(error)[:150]}")
    return min(results, key=lambda each: each[0])


def in_cuda_graph(model, x):
    model = model.to(memory_format=torch.channels_last)
    for _ in range(3):
        model(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = model(x)
    return milliseconds(lambda: (graph.replay(), torch.cuda.synchronize())), y.cpu().numpy()


def measure(name, gpus, sides, profile):
    """Each side's milliseconds and error, for one model."""
    model, x = onnx_models.made(name)
    exact, given = onnx_models.converted(model, x, torch.float32, "cuda")
    wanted, row = exact(given).cpu().numpy(), {}
    for kind, dtype in TYPES.items():
        own, given = onnx_models.converted(model, x, dtype, "cuda")
        with tempfile.TemporaryDirectory() as folder:
            onnx_models.export(own, given, path := f"{folder}/model.onnx")
            array, results = given.cpu().numpy(), {}
            for backend, gpu in gpus.items() if "ours" in sides else ():
                print(f"  {backend} {kind}") if profile else None
                results[backend] = ours(gpu, path, array, backend == "webgpu", profile)
            # ONNX Runtime leaves part of these two to the CPU.
            if "ort" in sides and name not in ("vit_base", "bert_base"):
                results["ort"] = best_of_ort(path, array)
        if "torch" in sides:
            results["torch"] = in_cuda_graph(own, given)
        for side, (took, y) in results.items():
            error = float(np.abs(y - wanted).max() / np.abs(wanted).max())
            row[f"{side} {kind}"] = {"ms": round(took, 3), "error": error}
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pack")
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(onnx_models.MODELS))
    parser.add_argument("--sides", default="ours,ort,torch")
    parser.add_argument("--profile", action="store_true", help="also time each variant")
    parser.add_argument("--json", type=Path, help="also write the results here")
    options = parser.parse_args()

    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    onnxruntime.register_execution_provider_library(
        "webgpu", onnxruntime_ep_webgpu.get_library_path()
    )
    gpus = {
        name: Runtime(options.pack, name, specs=ROOT / "specs") for name in ("webgpu", "vulkan")
    }
    print(f"{torch.cuda.get_device_name()}, ONNX Runtime {onnxruntime.__version__}; ms (error)")
    rows = {}
    for name in options.models or onnx_models.MODELS:
        rows[name] = measure(name, gpus, options.sides.split(","), options.profile)
        cells = (f"{side} {c['ms']:.2f} ({c['error']:.0e})" for side, c in rows[name].items())
        print(name, *cells, sep=" | ", flush=True)
        if options.json:
            options.json.write_text(
                json.dumps({"device": torch.cuda.get_device_name(), "rows": rows})
            )


if __name__ == "__main__":
    main()
