"""Remembering the tasks that passed, so that they run again only when something has changed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

import msgspec

from shadergen.cache import Cache, key_of
from shadergen.files import file_sha256
from shadergen.harness import files_read
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.tasks import Report, Setup, Task
from shadergen.pack.manifest import Variant
from shadergen.runtime.shared.device import Device
from shadergen.toolchain.locate import program

# The environment variables with which loaders, layers and drivers are configured.
_DRIVER_VARIABLE = re.compile(
    "(VK|WGPU|MESA|LP|GALLIVM|NIR|RADV|ACO|AMD|ANV|INTEL|TU|MVK|__GL|__NV)_"
)


class _Passed(msgspec.Struct):
    """What a task reported, and the hash of each file that its reference and its inputs read."""

    calls: int
    too_large: int
    refused: tuple[str, ...]
    lax: tuple[str, ...]
    device: str
    files: dict[bytes, str | None]


class PassedTasks:
    """The cache of passes. Neither a failure nor a skip is ever stored."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._cache = setup, Cache()

    def reuse_or_run(
        self,
        tested: OpUnderTest,
        variant: Variant,
        task: Task,
        device: Device | None,
        run: Callable[[], Report],
    ) -> Report:
        """A task's report. The sanitizer's tasks have no `device`."""
        # A variant's record has its shaders' hashes, and every key has that of shadergen's code.
        key = key_of(
            "passed",
            ascii((task, self._setup.seed)),
            tested.spec_digest,
            variant,
            ascii(_driver(device) if device else _naga()),
            files_read.installed_packages(),
        )
        if self._setup.reuse and (known := self._cache.get(key, _Passed)) and _is_current(known):
            for file in (each for step in variant.passes for each in step.files.present()):
                # A damaged pack must fail, whatever its manifest says.
                tested.pack.read(file)
            return Report(
                "passed",
                calls=known.calls,
                too_large=known.too_large,
                refused=known.refused,
                lax=known.lax,
                device=known.device,
                cached=True,
            )
        report = run()
        if report.status == "passed":
            functions = filter(None, [tested.reference, tested.input_maker])
            read = files_read.DIGESTS | {str(each.path): each.digest for each in functions}
            files = {os.fsencode(path): digest for path, digest in read.items()}
            counts = report.calls, report.too_large, report.refused, report.lax
            self._cache.put(key, _Passed(*counts, report.device, files))
        elif report.status == "failed":
            # A variant that fails only now and then must not go back to passing unseen.
            self._cache.remove(key)
        return report


def _is_current(passed: _Passed) -> bool:
    return all(file_sha256(os.fsdecode(path)) == digest for path, digest in passed.files.items())


def _driver(device: Device) -> object:
    target = device.target
    variables = sorted(each for each in os.environ.items() if _DRIVER_VARIABLE.match(each[0]))
    offers = sorted(target.features), target.limits, target.binding_bytes, target.workgroups
    return device.name, device.driver, device.unvalidated, offers, variables


def _naga() -> object:
    """The sanitizer's only outside tool, which compiles its WGSL."""
    path = program("naga")
    return path and (path, path.stat().st_size, path.stat().st_mtime_ns)
