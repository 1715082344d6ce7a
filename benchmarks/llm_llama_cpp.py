"""llama.cpp as a peer: its logits and its rates."""

import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np


class LlamaCpp:
    """An installed llama.cpp: a folder with bin/, lib/ and include/, as conda-forge makes."""

    def __init__(self, prefix):
        self.prefix = Path(prefix).absolute()
        self._scratch = tempfile.TemporaryDirectory()

    def close(self):
        self._scratch.cleanup()

    def run(self, program, *arguments, **environment):
        """The standard output of a program in bin/, or of one at a whole path."""
        command = [self.prefix / "bin" / program, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True)
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stderr.decode(errors='replace')[-3000:]}")
        return done.stdout

    @functools.cached_property
    def _logits_program(self):
        program, lib = Path(self._scratch.name, "llm_logits"), self.prefix / "lib"
        command = ["cc", Path(__file__).with_name("llm_logits.c"), "-o", program]
        command += [f"-I{self.prefix / 'include'}", f"-L{lib}", f"-Wl,-rpath,{lib}"]
        subprocess.run([*command, "-lllama", "-lggml"], check=True)
        return program

    def logits(self, path, tokens):
        """The logits that follow each token, on the CPU and with an f32 cache."""
        return self._logits(path, "cpu", "all", [tokens]).reshape(len(tokens), -1)

    def last_logits(self, path, prompts):
        """The logits that follow each prompt, on the GPU if there is one."""
        return self._logits(path, "gpu", "last", prompts).reshape(len(prompts), -1)

    def _logits(self, path, device, which, prompts):
        lists = [",".join(map(str, prompt)) for prompt in prompts]
        return np.frombuffer(self.run(self._logits_program, path, device, which, *lists), "f4")

    def bench(self, path, prefill, decode, depth, repeats, **environment):
        """llama-bench's rates after its warm-up, by `prefill` and `decode`, unless that is 0."""
        counts = "-p", prefill, "-n", decode, "-d", depth, "-r", repeats
        options = "-m", path, "-fa", 1, "-ngl", 99, "-o", "json", *counts
        return {
            "prefill" if row["n_prompt"] else "decode": {
                "device": row["gpu_info"] or row["cpu_info"],
                "build": row["build_number"],
                "rates": row["samples_ts"],
            }
            for row in json.loads(self.run("llama-bench", *options, **environment))
        }

    def batched_bench(self, path, prompt, decode, counts):
        """Rates of decoding, by the count of sequences. A first round compiles the pipelines."""
        context = max(counts) * -(-(prompt + decode) // 256) * 256
        rounds = ",".join(map(str, counts * 2))
        options = "-m", path, "-fa", "on", "-ngl", 99, "-c", context, "-fit", "off"
        work = "-npp", prompt, "-ntg", decode, "-npl", rounds, "--output-format", "jsonl"
        lines = self.run("llama-batched-bench", *options, *work).splitlines()
        rows = [json.loads(line) for line in lines if line.startswith(b"{")]
        return {row["pl"]: row["speed_tg"] for row in rows[len(counts) :]}
