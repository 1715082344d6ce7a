"""Pipelines on wgpu, and dispatches that are bound once and encoded for each submission."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import wgpu

from shadergen.pack.manifest import Pass
from shadergen.runtime.shared.device import DeviceError, Dispatch, OutOfMemoryError, pack_params
from shadergen.runtime.webgpu import native

# A query set holds 4,096 timestamps, and a section takes two.
_SECTIONS_A_SET = 2048
_WORKGROUP_VARIABLE = re.compile(r"\bworkgroup\b")


@contextlib.contextmanager
def wgpu_errors() -> Iterator[None]:
    """Raise what wgpu raises as one of shadergen's own errors."""
    try:
        yield
    except wgpu.GPUError as error:
        notes = str(error.message).strip().splitlines()
        if isinstance(error, MemoryError):
            raise OutOfMemoryError("out of device memory", notes=notes) from None
        raise DeviceError("wgpu failed", notes=notes) from None


def slots_of(step: Pass) -> list[tuple[int, int, str]]:
    """The group, binding and type of each buffer, and then of the params."""
    slots = [
        (each.set, each.binding, "read-only-storage" if each.access == "read" else "storage")
        for each in step.bindings
    ]
    return slots + ([(step.params.set, step.params.binding, "uniform")] if step.params else [])


class WebGPUPipeline:
    """A pass as a wgpu compute pipeline."""

    def __init__(self, device: Any, step: Pass, code: str) -> None:
        self._device, self._slots = device, slots_of(step)
        # An automatic layout would drop the bindings that the shader does not use.
        self._layouts = [
            device.create_bind_group_layout(
                entries=[
                    {"binding": number, "visibility": "COMPUTE", "buffer": {"type": kind}}
                    for group, number, kind in self._slots
                    if group == index
                ]
            )
            for index in range(max((group for group, _, _ in self._slots), default=-1) + 1)
        ]
        module = device.create_shader_module(code=code)
        if step.zero_workgroup_memory and _WORKGROUP_VARIABLE.search(code):
            # Few shaders need this, and it imports the translator. It counts on valid WGSL, which
            # wgpu has just checked.
            from shadergen.runtime.webgpu.workgroup_zeroing import with_zeroing

            module = device.create_shader_module(code=with_zeroing(code))
        self.handle = device.create_compute_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=self._layouts),
            compute={"module": module, "constants": step.overrides},
        )

    def bind(self, ranges: Sequence[tuple[Any, int, int]]) -> list[Any]:
        """The bind groups that give each slot a buffer, an offset and a size."""
        entries: list[list[dict[str, Any]]] = [[] for _ in self._layouts]
        for (group, number, _), (buffer, offset, size) in zip(self._slots, ranges, strict=True):
            resource = {"buffer": buffer, "offset": offset, "size": size}
            entries[group].append({"binding": number, "resource": resource})
        return [
            self._device.create_bind_group(layout=layout, entries=own)
            for layout, own in zip(self._layouts, entries, strict=True)
        ]


class WebGPURecording:
    """WebGPU has no command buffer that can be submitted twice, and places its own barriers."""

    def __init__(
        self,
        device: Any,
        pipeline_of: Callable[[Pass], WebGPUPipeline],
        sections: Sequence[Sequence[Dispatch]],
        timed: bool,
    ) -> None:
        self._device = device
        # Commands name wgpu's objects by their handles, which last only as long as these do.
        self._objects: list[Any] = []
        distinct = dict.fromkeys(itertools.chain.from_iterable(sections))
        params = self._upload_params(list(distinct))
        commands = {
            each: self._bind(each, pipeline_of(each.launch.step), params) for each in distinct
        }
        # Each submission is a list of compute passes. A timed recording has one for each section.
        self.submissions: list[list[list[native.Command]]] = [[]]
        for section in sections:
            if section and section[0].cut:
                self.submissions.append([])
            if timed or not self.submissions[-1]:
                self.submissions[-1].append([])
            self.submissions[-1][-1] += (call for each in section for call in commands[each])
        self._query_sets: list[Any] = []
        for first in range(0, len(sections) if timed else 0, _SECTIONS_A_SET):
            count = 2 * min(_SECTIONS_A_SET, len(sections) - first)
            self._query_sets.append(device.create_query_set(type="timestamp", count=count))
        self._encoded: Any = None
        self._is_reused = False

    @wgpu_errors()
    def submit(self) -> None:
        encoded, self._encoded = self._encoded, None
        for commands in encoded or self._encode():
            self._device.queue.submit([commands])
        # Once a recording is seen to be reused, the host encodes it while the device works.
        if self._is_reused and not self._query_sets:
            self._encoded = list(self._encode())
        self._is_reused = True

    @wgpu_errors()
    def times(self) -> list[float]:
        device = self._device
        ticks: list[int] = []
        for queries in self._query_sets:
            buffer = device.create_buffer(size=8 * queries.count, usage="QUERY_RESOLVE|COPY_SRC")
            # A timestamp that is resolved before its pass has ended may be stale.
            device.queue.on_submitted_work_done_sync()
            encoder = device.create_command_encoder()
            encoder.resolve_query_set(queries, 0, queries.count, buffer, 0)
            device.queue.submit([encoder.finish()])
            ticks += device.queue.read_buffer(buffer).cast("Q")
        period = native.seconds_per_tick(device)
        return [(end - start) * period for start, end in zip(ticks[::2], ticks[1::2], strict=True)]

    def close(self) -> None:
        self._encoded = None
        for held in (self.submissions, self._objects, self._query_sets):
            held.clear()

    def _upload_params(self, dispatches: Sequence[Dispatch]) -> dict[bytes, tuple[Any, int, int]]:
        alignment = self._device.limits["min-uniform-buffer-offset-alignment"]
        data, places = pack_params(dispatches, alignment)
        if not places:
            return {}
        uniform = self._device.create_buffer_with_data(data=data, usage="UNIFORM")
        self._objects.append(uniform)
        return {params: (uniform, *place) for params, place in places.items()}

    def _bind(
        self,
        dispatch: Dispatch,
        pipeline: WebGPUPipeline,
        params: Mapping[bytes, tuple[Any, int, int]],
    ) -> list[native.Command]:
        launch, step = dispatch.launch, dispatch.launch.step
        regions = [dispatch.regions[binding.name] for binding in step.bindings]
        ranges = [(each.memory.handle, each.offset, each.size) for each in regions]
        groups = pipeline.bind(ranges + ([params[launch.params]] if step.params else []))
        self._objects += groups
        commands = native.bind_commands(pipeline.handle, groups)
        if not step.indirect:
            return [*commands, native.dispatch_command(launch.grid)]
        grid = dispatch.regions[step.indirect]
        self._objects.append(grid.memory.handle)
        return [*commands, native.indirect_dispatch_command(grid.memory.handle, grid.offset)]

    def _encode(self) -> Iterator[Any]:
        """A command buffer for each submission."""
        numbers = itertools.count()
        for passes in self.submissions:
            encoder = self._device.create_command_encoder()
            for commands in passes:
                compute = encoder.begin_compute_pass(timestamp_writes=self._stamps(next(numbers)))
                native.encode(compute, commands)
                compute.end()
            yield encoder.finish()

    def _stamps(self, section: int) -> dict[str, Any] | None:
        if not self._query_sets:
            return None
        which, index = divmod(section, _SECTIONS_A_SET)
        return {
            "query_set": self._query_sets[which],
            "beginning_of_pass_write_index": 2 * index,
            "end_of_pass_write_index": 2 * index + 1,
        }
