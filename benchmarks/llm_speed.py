"""Time the examples and llama.cpp's Vulkan back end on the same files of random weights.

    python -m benchmarks.llm_speed --llama-bench PREFIX/bin/llama-bench --profile --json speed.json

Both are timed warm, by the wall clock, with the host's share, and both hosts get every token. The
logits of our last timed run are checked against llama.cpp's, which needs `cc` and PREFIX/include.
docs/performance.md has the method and the results.
"""

import argparse
import collections
import contextlib
import importlib
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from benchmarks.llm_dawn import DAWN, decode_on_dawn
from benchmarks.llm_llama_cpp import LlamaCpp
from benchmarks.llm_models import MODELS, written
from benchmarks.llm_reference import Reference, logit_error
from examples.llm.checkpoint import Checkpoint
from examples.llm.model import SPECS, Model
from examples.llm.sampling import Sampling
from examples.llm.weights import Weights

from shadergen.harness.timing.clocks import timed_device
from shadergen.runtime import Runtime, ShadergenError

DEFAULT_MODELS = ["8b-q4_0", "qwen3.5-9b", "gpt-oss-20b", "qwen3-30b-a3b"]
ROWS = ["decode", "sampled", "depth", "prefill", "sequences"]
# The largest error, in standard deviations of the logits. Unrelated logits differ by about 6.
# float64's leaves room for the kernels that round to f16. llama.cpp rounds activations to 8 bits,
# and so sends some tokens to other experts.
TOLERANCES = {"float64": 0.05, "llama.cpp": 0.5}


@dataclass(frozen=True)
class Workload:
    """What a row times: `prefill` tokens at once or `decode` one by one, after `depth` untimed."""

    name: str
    depth: int = 0
    prefill: int = 0
    decode: int = 0
    sequences: int = 1
    sampling: Sampling | None = None


def workloads(options, rows):
    steps, depth = options.decode, options.depth
    sampling = Sampling(temperature=1, top_k=40, top_p=0.95, seed=0)
    known = {
        "decode": [Workload(f"decode {steps}", decode=steps)],
        "sampled": [Workload(f"decode {steps}, sampled", decode=steps, sampling=sampling)],
        "depth": [Workload(f"decode at depth {depth}", depth, decode=steps)],
        "prefill": [Workload(f"prefill {options.prefill}", prefill=options.prefill)],
        "sequences": [
            Workload(f"decode {count} sequences", options.prompt, decode=steps, sequences=count)
            for count in options.sequences
        ],
    }
    return [work for row in ROWS if row in rows for work in known[row]]


def read_all(model, sequences, tokens):
    for sequence, own in zip(sequences, tokens, strict=True):
        for first in range(0, len(own), model.batch):
            model.read({sequence: own[first : first + model.batch].tolist()})


def time_once(model, work):
    """Tokens a second, and the tokens that the last of the sequences read."""
    shape = work.sequences, work.depth + (work.prefill or 1)
    given = np.random.default_rng(1).integers(model.checkpoint.vocabulary, size=shape)
    sequences = [model.cache.open(model.context, number) for number in range(work.sequences)]
    read_all(model, sequences, given[:, : work.depth])
    model.gpu.wait()
    tokens, began = given[-1].tolist(), time.perf_counter()
    if work.prefill:
        read_all(model, sequences, given[:, work.depth :])
    else:
        model.read(dict(zip(sequences, given[:, -1:].tolist(), strict=True)))
    for _ in range(work.decode - 1):  # a step ahead, as the example's scheduler runs
        picked = model.start_read()
        model.decode()
        tokens.append(int(picked()[-1]))
    model.start_read()()
    rate = work.sequences * (work.prefill or work.decode) / (time.perf_counter() - began)
    for sequence in sequences:
        model.cache.close(sequence)
    return rate, tokens


def profile(model):
    """The time of the last program's steps, each run alone, by variant and place in a layer."""
    program = model.last_program
    began = time.perf_counter()
    program.run()
    model.gpu.wait()
    whole = time.perf_counter() - began
    times = collections.defaultdict(list)
    fastest = min((program.profile() for _ in range(3)), key=lambda s: sum(t.seconds for t in s))
    ops = ["the start", *(step.op for step in fastest), "the end"]
    for previous, step, following in zip(ops, fastest, ops[2:], strict=False):
        # One variant can serve several products of a layer, so their neighbours tell them apart.
        place = f"before {following}" if following != "matmul" else f"after {previous}"
        times[step.variant, place].append(step.seconds)
    steps = [
        {"variant": variant, "place": place, "calls": len(each), "seconds": sum(each)}
        for (variant, place), each in times.items()
    ]
    return {"seconds": whole, "steps": sorted(steps, key=lambda each: -each["seconds"])}


def time_ours(options, path, works):
    """Each workload, with our half of its row, and the tokens and logits of its last run."""
    checkpoint = Checkpoint(path)
    with Runtime(options.pack or None, options.backend, options.device, specs=SPECS) as gpu:
        weights = Weights(gpu, gpu.binding_bytes)
        for work in works:
            how = {"sequences": work.sequences, "sampling": work.sampling, "weights": weights}
            model = Model(gpu, checkpoint, work.depth + work.prefill + work.decode, **how)
            runs = [time_once(model, work) for _ in range(1 + options.repeats)]
            rates = [rate for rate, _ in runs[1:]]  # the first records the programs
            row = {"workload": work.name, "shadergen": {"device": gpu.device_name, "rates": rates}}
            logits = model.logits()[-1]
            yield (
                work,
                row | ({"profile": profile(model)} if options.profile else {}),
                runs[-1][1],
                logits,
            )


def time_typescript(options, path, work):
    """The same, for a decode by examples/web-llm on Dawn."""
    prompt, runs = [1], 1 + options.repeats  # the first compiles the pipelines
    result = decode_on_dawn(options.web_llm, path, prompt, work.decode, runs, options.dawn)
    ours = {"device": result["device"], "rates": result["rates"][1:]}
    row = {"workload": f"{work.name}, TypeScript on Dawn", "shadergen": ours}
    return work, row, prompt + result["tokens"], result["logits"]


def time_llama_cpp(peer, options, path, works):
    """Each workload's other half of a row. Each start loads the model, so there are few."""
    halves = collections.defaultdict(dict)
    for depth in {work.depth for work in works if work.sequences == 1}:
        group = [work for work in works if (work.sequences, work.depth) == (1, depth)]
        prefill, decode = max(w.prefill for w in group), max(w.decode for w in group)
        rates = peer.bench(path, prefill, decode, depth, options.repeats)
        for work in group:
            halves[work]["llama.cpp"] = rates["prefill" if work.prefill else "decode"]
            if work.prefill and options.khronos:
                held = peer.bench(
                    path, prefill, 0, 0, options.repeats, GGML_VK_DISABLE_COOPMAT2="1"
                )
                halves[work]["Khronos"] = held["prefill"]
    if group := {work.sequences: work for work in works if work.sequences > 1}:
        rates = peer.batched_bench(path, options.prompt, options.decode, list(group))
        for count, work in group.items():
            halves[work]["llama.cpp"] = {"device": "llama-batched-bench", "rates": [rates[count]]}
    return halves


def right_logits(peer, options, path, prompts):
    """The name of an oracle, and its logits after each prompt."""
    if options.float64 and Checkpoint(path).architecture == "llama":
        xp = importlib.import_module("cupy") if importlib.util.find_spec("cupy") else np
        reference = Reference(path, xp)
        return "float64", [reference.logits(each, first=len(each) - 1)[0] for each in prompts]
    return "llama.cpp", peer.last_logits(path, prompts)


def measure(peer, options, name, path, is_first):
    """A row for each workload on one model. Our own rates are printed as they come."""
    works = workloads(options, options.rows or (ROWS if is_first else ["decode", "prefill"]))
    results = []
    for result in time_ours(options, path, works):
        results.append(result)
        report_ours(name, result[1])
    if is_first and options.web_llm and "decode" in (options.rows or ROWS):
        results.insert(1, time_typescript(options, path, works[0]))
    if peer:
        halves = time_llama_cpp(peer, options, path, works)
        oracle, wanted = right_logits(peer, options, path, [each[2] for each in results])
        for (work, row, _, logits), right in zip(results, wanted, strict=True):
            row |= halves[work] | {"oracle": oracle, "error": logit_error(logits, right)}
    return [{"model": name} | row for _, row, _, _ in results]


def is_right(row):
    return "error" not in row or row["error"] < TOLERANCES[row["oracle"]]


def report_ours(name, row):
    rate = statistics.median(row["shadergen"]["rates"])
    print(f"{name}, {row['workload']}: {rate:,.1f} tokens/s on {row['shadergen']['device']}")
    if "profile" in row:
        print(f"  one program: {row['profile']['seconds'] * 1e6:,.0f} µs; its steps, each alone:")
        for step in row["profile"]["steps"]:
            total = step["seconds"] * 1e6
            times = f"{total:9,.0f} µs = {step['calls']:3} x {total / step['calls']:7,.1f}"
            print(f"  {times}  {step['variant']}, {step['place']}")
    sys.stdout.flush()


def report(rows):
    for row in rows:
        ours = statistics.median(row["shadergen"]["rates"])
        line = f"{row['model']:14} {row['workload']:22} {ours:9,.1f} tokens/s"
        for engine in filter(row.get, ("llama.cpp", "Khronos")):
            theirs = statistics.median(row[engine]["rates"])
            line += f"; {ours / theirs:5.2f}x {engine}'s {theirs:8,.1f}"
        if "error" in row:
            verdict = "right" if is_right(row) else "WRONG"
            line += f"; logits {verdict}, within {row['error']:.2g} sd of {row['oracle']}'s"
        print(line if "error" in row else f"{line}; logits not checked", flush=True)
    for device in {row["llama.cpp"]["device"] for row in rows[:1] if "llama.cpp" in row}:
        print(f"llama.cpp ran on {device}")


def read_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("models", nargs="*", default=DEFAULT_MODELS, help=f"of {', '.join(MODELS)}")
    add("--rows", nargs="+", choices=ROWS, help="by default, decode and prefill; all for the first")
    add("--pack", default="out", help="with '', each variant is built when it is first called")
    add("--backend", default="vulkan")
    add("--device")
    add("--llama-bench", type=Path, help="PREFIX/bin/llama-bench; without it, only we are timed")
    add("--khronos", action="store_true", help="also prefill with only Khronos's matrices")
    add("--float64", action="store_true", help="check a Llama against CuPy, or slowly NumPy")
    add("--profile", action="store_true", help="print the time of each variant")
    add("--web-llm", help="a built examples/web-llm; for the first model only")
    add("--dawn", default=DAWN, help="the folder of the npm package `webgpu`")
    add("--folder", type=Path, help="where the models' files are kept for later runs: 39 GB")
    add("--json", type=Path, help="a file that is rewritten after each model")
    add("--layers", type=int, help="in place of each model's own count")
    add("--repeats", type=int, default=3)
    add("--decode", type=int, default=128, help="tokens")
    add("--prefill", type=int, default=512, help="tokens")
    add("--depth", type=int, default=8192, help="tokens")
    add("--sequences", type=int, nargs="+", default=[8, 32])
    add("--prompt", type=int, default=128, help="the tokens that each of those starts with")
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"there is no model {', '.join(unknown)}")
    return options


def main():
    options, rows, failed, began = read_options(), [], False, time.perf_counter()
    with contextlib.ExitStack() as stack:
        folder = options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        # The later files are written while the first is timed.
        writers = stack.enter_context(ProcessPoolExecutor(len(options.models)))
        paths = [writers.submit(written, name, folder, options.layers) for name in options.models]
        peer = options.llama_bench and LlamaCpp(options.llama_bench.absolute().parents[1])
        if peer:
            stack.callback(peer.close)
        # The open device keeps the card at its working clock, for llama.cpp too.
        stack.enter_context(timed_device(options.backend, options.device))
        for name, path in zip(options.models, paths, strict=True):
            path.result()
            print(f"\n{name}, {time.perf_counter() - began:.0f} s from the start", flush=True)
            try:
                own = measure(peer, options, name, path.result(), name == options.models[0])
            except (ShadergenError, RuntimeError, subprocess.CalledProcessError):
                traceback.print_exc()  # the other models are still worth their time
                failed = True
                continue
            report(own)
            rows += own
            if options.json:
                options.json.write_text(json.dumps(rows, indent=1) + "\n")
    if len(options.models) > 1:
        print(f"\nAll the rows, after {time.perf_counter() - began:.0f} s")
        report(rows)
    return 0 if not failed and all(map(is_right, rows)) else 1


if __name__ == "__main__":
    sys.exit(main())
