"""Time the examples and llama.cpp's Vulkan back end on the same files of random weights.

    python -m benchmarks.llm_speed --pack out --llama-bench PATH --web-llm DIR --json speed.json

Both are timed by the wall clock, with the host's share, and both hosts get every token. The logits
of our last timed run are checked against float64: in CuPy if it is installed, else in NumPy, which
takes many minutes for an 8B model. docs/performance.md has the method and the results.
"""

import argparse
import collections
import importlib
import importlib.util
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from benchmarks.llm_dawn import DAWN, decode_on_dawn
from benchmarks.llm_random import SHAPES, q4_k_m, random_tensors, write_model
from benchmarks.llm_reference import Reference, logit_error
from examples.llm.checkpoint import Checkpoint
from examples.llm.model import Model

from shadergen.harness.timing.clocks import timed_device
from shadergen.runtime import Runtime

MODELS = ["8b-q4_0", "8b-q4_k_m", "1b-q4_0"]
# In standard deviations of the logits. It leaves room for the kernels that round to f16.
TOLERANCE = 0.05


@dataclass(frozen=True)
class Workload:
    """What a row times: `prefill` tokens at once or `decode` one by one, after `depth` untimed."""

    name: str
    depth: int = 0
    prefill: int = 0
    decode: int = 0
    on_dawn: bool = False  # whether the TypeScript example is timed as well


def time_llama_cpp(options, path, work, **environment):
    """Tokens a second in each repetition, after llama-bench's own warm-up."""
    counts = {"-p": work.prefill, "-n": work.decode, "-d": work.depth, "-r": options.repeats}
    command = [options.llama_bench, "-m", path, "-fa", "1", "-ngl", "99", "-o", "json"]
    command += [str(word) for pair in counts.items() for word in pair]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"llama-bench failed:\n{done.stderr}")
    [row] = json.loads(done.stdout)
    return {
        "device": row["gpu_info"] or row["cpu_info"],
        "build": row["build_number"],
        "rates": row["samples_ts"],
    }


def time_python(model, work, repeats):
    """Tokens a second in each repetition, and the tokens that the last one read."""
    random = np.random.default_rng(1)
    given = random.integers(0, model.checkpoint.vocabulary, work.depth + (work.prefill or 1))
    before, timed = given[: work.depth].tolist(), given[work.depth :].tolist()
    model.position, rates = 0, []
    if before:
        model.prefill(before)
    for _ in range(1 + repeats):  # the first records the program
        model.position = work.depth
        began = time.perf_counter()
        model.prefill(timed)
        # The stream runs a step ahead, so the last token is read here, with no step after it.
        picked = [*itertools.islice(model.stream(), max(0, work.decode - 1)), model.picked()]
        rates.append((work.prefill or work.decode) / (time.perf_counter() - began))
    return rates[1:], [*before, *timed, *picked[:-1]]


def time_typescript(options, path, work, reference):
    """Our half of a row, for a decode by examples/web-llm on Dawn."""
    prompt = [1]
    runs = 1 + options.repeats  # the first compiles the pipelines
    result = decode_on_dawn(options.web_llm, path, prompt, work.decode, runs, options.dawn)
    return {
        "workload": f"{work.name}, TypeScript on Dawn",
        "shadergen": {"device": result["device"], "rates": result["rates"][1:]},
        "error": error_after(reference, prompt + result["tokens"], result["logits"]),
    }


def error_after(reference, tokens, logits):
    return logit_error(logits, reference.logits(tokens, first=len(tokens) - 1)[0])


def profile(model, work):
    """The time of the last program's steps, each run alone, summed by their place in a layer."""
    program = model.program(min(work.prefill or 1, model.batch), model.reach(model.position))
    began = time.perf_counter()
    program.run()
    model.gpu.wait()
    whole = time.perf_counter() - began
    times = collections.defaultdict(list)
    fastest = min((program.profile() for _ in range(3)), key=lambda s: sum(t.seconds for t in s))
    ops = [None, *(step.op for step in fastest), "the end"]
    for previous, step, following in zip(ops, fastest, ops[2:], strict=False):
        # One variant can serve several products of a layer, so their neighbours tell them apart.
        place = "after attention" if previous == "attention" else f"before {following}"
        times[step.variant, place].append(step.seconds)
    steps = [
        {"variant": variant, "place": place, "calls": len(each), "seconds": sum(each)}
        for (variant, place), each in times.items()
    ]
    return {"seconds": whole, "steps": sorted(steps, key=lambda each: -each["seconds"])}


def measure(options, name, workloads, folder):
    """A row for each workload on one model."""
    size, mix = name.split("-")
    formats = q4_k_m if mix == "q4_k_m" else lambda _: mix
    tensors = random_tensors(SHAPES[size], formats, alike_layers=True)
    path = write_model(folder / "model.gguf", SHAPES[size], tensors)
    xp = importlib.import_module("cupy") if importlib.util.find_spec("cupy") else np
    reference = Reference(path, xp)
    with Runtime(options.pack, options.backend, options.device) as gpu:
        context = max(work.depth + work.prefill + work.decode for work in workloads)
        model = Model(gpu, Checkpoint(path), context)
        for work in workloads:
            row = {"model": name, "workload": work.name}
            row["llama.cpp"] = time_llama_cpp(options, path, work)
            if work.prefill:
                row["Khronos"] = time_llama_cpp(options, path, work, GGML_VK_DISABLE_COOPMAT2="1")
            rates, tokens = time_python(model, work, options.repeats)
            ours = {"device": gpu.device_name, "rates": rates}
            logits, steps = model.logits.read()[0], profile(model, work)
            error = error_after(reference, tokens, logits)
            yield row | {"shadergen": ours, "error": error, "profile": steps}
            if work.on_dawn:
                yield row | time_typescript(options, path, work, reference)


def report(row):
    ours = statistics.median(row["shadergen"]["rates"])
    verdict = "right" if row["error"] < TOLERANCE else "WRONG"
    print(f"\n{row['model']}, {row['workload']}: logits {verdict}, within {row['error']:.2g} sd")
    for engine in filter(row.get, ("shadergen", "llama.cpp", "Khronos")):
        rate = statistics.median(row[engine]["rates"])
        print(f"  {engine:10} {rate:10,.1f} tokens/s {ours / rate:6.2f}x  {row[engine]['device']}")
    if "profile" in row:
        report_profile(row["profile"])
    sys.stdout.flush()


def report_profile(profile):
    print(f"  one program: {profile['seconds'] * 1e6:,.0f} µs; its steps, each run alone:")
    for step in profile["steps"]:
        total = step["seconds"] * 1e6
        times = f"{total:9,.0f} µs = {step['calls']:3} x {total / step['calls']:7,.1f}"
        print(f"  {times}  {step['variant']}, {step['place']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=MODELS, help=f"by default, {MODELS}")
    parser.add_argument("--pack", default="out")
    parser.add_argument("--backend", default="vulkan")
    parser.add_argument("--device")
    parser.add_argument("--llama-bench", default="llama-bench", help="the program's path")
    parser.add_argument("--web-llm", help="a built examples/web-llm; for the first model only")
    parser.add_argument("--dawn", default=DAWN, help="the folder of the npm package `webgpu`")
    parser.add_argument("--json", type=Path, help="a file that is rewritten after each row")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--decode", type=int, default=128, help="tokens")
    parser.add_argument("--prefill", type=int, default=512, help="tokens")
    parser.add_argument("--depth", type=int, default=8192, help="tokens; for the first model only")
    options = parser.parse_args()
    decode = Workload(f"decode {options.decode}", decode=options.decode)
    prefill = Workload(f"prefill {options.prefill}", prefill=options.prefill)
    deep = replace(decode, name=f"decode at depth {options.depth}", depth=options.depth)
    if not options.web_llm:
        print("Without --web-llm, the TypeScript example is not timed.")
    first = [replace(decode, on_dawn=bool(options.web_llm)), deep, prefill]
    rows = []
    # The open device keeps the card at its working clock, for llama-bench too.
    with timed_device(options.backend, options.device), tempfile.TemporaryDirectory() as folder:
        for index, name in enumerate(options.models):
            for row in measure(options, name, [decode, prefill] if index else first, Path(folder)):
                report(row)
                rows.append(row)
                if options.json:
                    options.json.write_text(json.dumps(rows, indent=1) + "\n")
    return 0 if all(row["error"] < TOLERANCE for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
