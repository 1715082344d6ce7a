"""The Vulkan queue: transfers, submissions and waits.

A decode loop comes through here for every token, so this calls `vk.lib` directly. Writes wait in
a command buffer that goes with the next submission, and only a read makes the host wait.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import vulkan as vk
from vulkan import ffi, lib

from shadergen.rounding import round_up
from shadergen.runtime.shared.device import TRANSFER_BYTES, Bytes
from shadergen.runtime.vulkan.context import Context, require_success
from shadergen.runtime.vulkan.memory import Allocator

# A thread that sleeps on a fence wakes late, so the host polls a GPU for this long first.
_POLL_SECONDS = 0.02
# What may pile up before the host waits, so that a caller who never reads uses bounded memory.
_MOST_BATCHES, _MOST_TRANSFERS = 64, 4096

_DEVICE = (
    vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
    | vk.VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT
    | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
)
_ALL_WRITES = vk.VkMemoryBarrier(
    srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
    dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
)


def barrier(commands: Any, before: int, after: int, access: Any) -> None:
    pointer = ffi.addressof(access)
    lib.vkCmdPipelineBarrier(commands, before, after, 0, 1, pointer, 0, ffi.NULL, 0, ffi.NULL)


def full_barrier(commands: Any) -> None:
    """Each transfer and each recording ends with this, so none need know what came before it."""
    barrier(commands, _DEVICE, _DEVICE | vk.VK_PIPELINE_STAGE_HOST_BIT, _ALL_WRITES)


class Queue:
    """A device's compute queue, and the work that is in flight on it."""

    def __init__(self, context: Context, allocator: Allocator) -> None:
        self._device, cleanup = context.device, context.cleanup
        self._queue = vk.vkGetDeviceQueue(self._device, context.family, 0)
        self._poll_seconds = 0 if context.is_cpu else _POLL_SECONDS
        self._staging, mapped = allocator.staging(TRANSFER_BYTES)
        self._window = np.frombuffer(mapped, np.uint8)
        info = vk.VkCommandPoolCreateInfo(queueFamilyIndex=context.family)
        self._pool = vk.vkCreateCommandPool(self._device, info, None)
        cleanup.callback(vk.vkDestroyCommandPool, self._device, self._pool, None)
        request = vk.VkCommandBufferAllocateInfo(
            commandPool=self._pool, commandBufferCount=_MOST_BATCHES
        )
        self._batches = vk.vkAllocateCommandBuffers(self._device, request)
        self._fence, self._read_fence = _new_fence(context), _new_fence(context)
        once = vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
        self._begin = vk.VkCommandBufferBeginInfo(flags=once)
        self._submitted = ffi.new("VkCommandBuffer[2]")
        self._submission = ffi.new("VkSubmitInfo*", vk.VkSubmitInfo())
        self._submission.pCommandBuffers = self._submitted
        # The batch of transfers that is being recorded, and what is in use since the last wait.
        self._open: Any = None
        self._busy = False
        self._staged = self._batches_used = self._transfers = 0
        # The read that was started and is not finished: its array, and its bytes in staging.
        self._reading: tuple[Bytes, Bytes] | None = None
        self.retired: list[Callable[[], None]] = []

    def write(self, buffer: Any, offset: int, data: Bytes) -> None:
        for start in range(0, len(data), TRANSFER_BYTES):
            part = data[start : start + TRANSFER_BYTES]
            commands, place = self._transfer(len(part))
            self._window[place : place + len(part)] = part
            _copy(commands, self._staging, place, buffer, offset + start, len(part))

    def read(self, buffer: Any, offset: int, size: int) -> Bytes:
        data = np.empty(size, np.uint8)
        for start in range(0, size, TRANSFER_BYTES):
            part = data[start : start + TRANSFER_BYTES]
            commands, place = self._transfer(len(part))
            _copy(commands, buffer, offset + start, self._staging, place, len(part))
            self.wait()
            part[:] = self._window[place : place + len(part)]
        return data

    def start_read(self, buffer: Any, offset: int, size: int) -> Callable[[], Bytes]:
        """Submit a copy of at most `TRANSFER_BYTES`. The result waits for that copy alone."""
        self._finish_read()
        commands, place = self._transfer(size)
        _copy(commands, buffer, offset, self._staging, place, size)
        self.submit(fence=self._read_fence[0])
        data = np.empty(size, np.uint8)
        reading = self._reading = data, self._window[place : place + size]

        def result() -> Bytes:
            if self._reading is reading:
                self._finish_read()
            return data

        return result

    def copy(self, source: Any, target: Any, size: int) -> None:
        _copy(self._transfer()[0], source, 0, target, 0, size)

    def clear(self, buffer: Any, size: int) -> None:
        commands, _ = self._transfer()
        lib.vkCmdFillBuffer(commands, buffer, 0, size, 0)
        full_barrier(commands)

    def submit(self, commands: Any = None, fence: Any = ffi.NULL) -> None:
        """Submit the transfers that are waiting, and then a recorded command buffer."""
        transfers, self._open = self._open, None
        if transfers:
            require_success(lib.vkEndCommandBuffer(transfers))
        count = 0
        for each in (transfers, commands):
            if each:
                self._submitted[count] = each
                count += 1
        self._submission.commandBufferCount = count
        self._busy = True
        require_success(lib.vkQueueSubmit(self._queue, 1, self._submission, fence))

    def wait(self) -> None:
        if not self._busy:
            return
        self.submit(fence=self._fence[0])
        self._wait_for(self._fence)
        self._finish_read()
        self._recycle()

    def retire(self, release: Callable[[], None]) -> None:
        """Release something as soon as no queued work can be using it."""
        if self._busy:
            self.retired.append(release)
        else:
            release()

    def close(self) -> None:
        """Drop the transfers that were never submitted. This works on a lost device too."""
        lib.vkDeviceWaitIdle(self._device)
        self._open = self._reading = None
        self._recycle()

    def _wait_for(self, fence: Any) -> None:
        """Wait for a fence that was submitted, and reset it."""
        try:
            self._poll(fence)
        finally:
            # Ctrl-C must not leave the fence in use.
            try:
                result = lib.vkWaitForFences(self._device, 1, fence, True, 2**64 - 1)
            finally:
                lib.vkResetFences(self._device, 1, fence)
        require_success(result)

    def _poll(self, fence: Any) -> None:
        deadline = time.perf_counter() + self._poll_seconds
        while lib.vkGetFenceStatus(self._device, fence[0]) > 0 and time.perf_counter() < deadline:
            pass

    def _finish_read(self) -> None:
        """Wait for the read that was started, if any, and take its bytes out of staging."""
        if self._reading:
            (data, staged), fence = self._reading, self._read_fence
            self._poll(fence)
            require_success(lib.vkWaitForFences(self._device, 1, fence, True, 2**64 - 1))
            data[:] = staged
            self._reading = None
            lib.vkResetFences(self._device, 1, fence)

    def _recycle(self) -> None:
        lib.vkResetCommandPool(self._device, self._pool, 0)
        self._busy = False
        self._staged = self._batches_used = self._transfers = 0
        while self.retired:
            self.retired.pop()()

    def _transfer(self, size: int = 0) -> tuple[Any, int]:
        """The command buffer for one more transfer, and the offset of its bytes in staging."""
        if (
            self._staged + size > TRANSFER_BYTES
            or self._batches_used == _MOST_BATCHES
            or self._transfers == _MOST_TRANSFERS
        ):
            self.wait()
        if not self._open:
            commands = self._batches[self._batches_used]
            self._batches_used += 1
            require_success(lib.vkBeginCommandBuffer(commands, ffi.addressof(self._begin)))
            self._open, self._busy = commands, True
        place = self._staged
        self._staged += round_up(size, 64)
        self._transfers += 1
        return self._open, place


def _new_fence(context: Context) -> Any:
    """A fence, in an array of one as Vulkan takes it. It lasts as long as the device."""
    fence = ffi.new("VkFence[1]", [vk.vkCreateFence(context.device, vk.VkFenceCreateInfo(), None)])
    context.cleanup.callback(vk.vkDestroyFence, context.device, fence[0], None)
    return fence


def _copy(commands: Any, source: Any, start: int, target: Any, offset: int, size: int) -> None:
    lib.vkCmdCopyBuffer(commands, source, target, 1, [(start, offset, size)])
    full_barrier(commands)
