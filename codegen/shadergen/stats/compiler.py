"""One GPU's compiler, run in processes of its own, with a cache before it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TypeVar

import msgspec

from shadergen.cache import Cache, key_of
from shadergen.diagnostics import ShadergenError
from shadergen.stats.messages import DEVICE, REQUEST, Compiled, Device, Job, Request
from shadergen.toolchain import process
from shadergen.toolchain.gpus import GPUS
from shadergen.toolchain.termination import unwinding_on_termination
from shadergen.validate.runner import Progress, batched

T = TypeVar("T")

# A process takes as long to start as ten shaders take to compile. Mesa's shim of AMD's kernel
# driver crashes after about 500 pipelines.
_BATCH_SIZES = (10, 100)


class Compiler:
    """The driver of the absent `gpu` or, with None, of this machine's `device`."""

    def __init__(self, gpu: str | None, device: str | None, cache: Cache) -> None:
        self._launcher = GPUS[gpu].launcher() if gpu else []
        self._wanted, self._cache = device, cache
        self._cancel = threading.Event()
        self.device = self._run([])[0]
        self.name = gpu or self.device.name
        self.fresh = 0

    @unwinding_on_termination()
    def compile(self, jobs: Sequence[Job], processes: int, progress: Progress) -> list[Compiled]:
        keys = [self._key(job) for job in jobs]
        known = {key: found for key in set(keys) if (found := self._cache.get(key, Compiled))}
        missing = {key: job for key, job in zip(keys, jobs, strict=True) if key not in known}
        batches = map(dict, batched(list(missing.items()), _BATCH_SIZES, processes))
        pool = ThreadPoolExecutor(processes)
        try:
            for future in as_completed(pool.submit(self._batch, each) for each in batches):
                known |= future.result()
                self.fresh += len(future.result())
                progress(f"compiling for {self.name}", self.fresh, len(missing))
        except BaseException:
            self._cancel.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return [known[key] for key in keys]

    def _key(self, job: Job) -> str:
        step = job.step
        pipeline = step.bindings, step.constants, step.workgroup_size, step.subgroup_size
        params = step.params and msgspec.structs.replace(step.params, fields=[])
        device = self.device.name, self.device.driver
        return key_of("stats", device, job.code, job.entry_point, pipeline, params)

    def _batch(self, jobs: dict[str, Job]) -> dict[str, Compiled]:
        waiting, results = list(jobs.values()), list[Compiled]()
        while len(results) < len(waiting) and not self._cancel.is_set():
            results += self._run(waiting[len(results) :])[1]
        done = dict(zip(jobs, results, strict=False))
        for key, compiled in done.items():
            # A failure may be the machine's, so it is never remembered.
            if not compiled.failure:
                self._cache.put(key, compiled)
        return done

    def _run(self, jobs: list[Job]) -> tuple[Device, list[Compiled]]:
        """The results of one process. If it ended early, the last is the failure that ended it."""
        command = [*self._launcher, sys.executable, "-m", "shadergen.stats.driver_process"]
        with process.scratch_folder() as folder:
            (folder / REQUEST).write_bytes(msgspec.msgpack.encode(Request(self._wanted, jobs)))
            try:
                done = process.run(command, folder, cancel=self._cancel)
                ending, output = f"exited with status {done.status}", done.output
            except process.ToolFault as fault:
                ending, output = fault.what, fault.output
            if not (folder / DEVICE).exists():
                notes = output.strip().splitlines()[-5:] or [f"its process {ending}"]
                raise ShadergenError("could not get statistics from the driver", notes=notes)
            paths = [folder / str(index) for index in range(len(jobs))]
            results = [_read(path, Compiled) for path in paths if path.exists()]
            if len(results) < len(jobs):
                results.append(Compiled(failure=ending))
            return _read(folder / DEVICE, Device), results


def _read(path: Path, kind: type[T]) -> T:
    return msgspec.msgpack.decode(path.read_bytes(), type=kind)
