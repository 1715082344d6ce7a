"""Vulkan buffers, cut from a few large blocks: a device may allow only 4,096 allocations."""

from __future__ import annotations

import bisect
import contextlib
from dataclasses import dataclass
from typing import Any

import vulkan as vk

from shadergen.rounding import round_up
from shadergen.runtime.shared.device import out_of_memory
from shadergen.runtime.vulkan.context import OUT_OF_MEMORY, Context

_SMALLEST_BLOCK, _LARGEST_BLOCK = 2 << 20, 256 << 20
_TRANSFER = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
_ANY_USE = (
    _TRANSFER
    | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT
)
_VISIBLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_ORDINARY = _LOCAL | _VISIBLE | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
# A buffer starts on a cache line of any GPU, even where the driver asks for less.
_ALIGNMENT = 256


class MemoryBlock:
    """One allocation of device memory. `gaps` are its free ranges, as (start, end), in order."""

    def __init__(self, memory: Any, size: int, heap: int = 0) -> None:
        self.memory, self.size, self.heap = memory, size, heap
        self.gaps = [(0, size)]

    def take(self, size: int, alignment: int) -> int | None:
        """The offset of the first free range of this size, which is then no longer free."""
        for index, (start, end) in enumerate(self.gaps):
            offset = round_up(start, alignment)
            if offset + size <= end:
                around = [(start, offset), (offset + size, end)]
                self.gaps[index : index + 1] = [gap for gap in around if gap[0] < gap[1]]
                return offset
        return None

    def give_back(self, start: int, end: int) -> None:
        first = last = bisect.bisect(self.gaps, (start, end))
        if first and self.gaps[first - 1][1] == start:
            first -= 1
            start = self.gaps[first][0]
        if last < len(self.gaps) and self.gaps[last][0] == end:
            end = self.gaps[last][1]
            last += 1
        self.gaps[first:last] = [(start, end)]


@dataclass(frozen=True)
class Allocation:
    """A buffer, and the range of a block that it lies in."""

    buffer: Any
    block: MemoryBlock
    start: int
    end: int


class Allocator:
    """The allocator of a Vulkan device's buffers."""

    def __init__(self, context: Context) -> None:
        self._context, self._device = context, context.device
        self._memory = vk.vkGetPhysicalDeviceMemoryProperties(context.physical)
        self._largest: int = context.offer.properties("Maintenance3").maxMemoryAllocationSize
        self.blocks: list[MemoryBlock] = []

    def allocate(self, size: int) -> Allocation:
        """A buffer in the fastest memory that has room."""
        if size > self._largest:
            raise out_of_memory(size, f"the device's largest buffer is {self._largest:,} bytes")
        with contextlib.ExitStack() as undo:
            buffer, needs = self._buffer(size, _ANY_USE, undo)
            length = round_up(needs.size, _ALIGNMENT)
            for block in reversed(self.blocks):
                if (start := block.take(length, max(needs.alignment, _ALIGNMENT))) is not None:
                    break
            else:
                block, start = self._grow(size, length, needs), 0
                block.take(length, 1)
            undo.pop_all()
        vk.vkBindBufferMemory(self._device, buffer, block.memory, start)
        return Allocation(buffer, block, start, start + length)

    def free(self, allocation: Allocation) -> None:
        block = allocation.block
        vk.vkDestroyBuffer(self._device, allocation.buffer, None)
        block.give_back(allocation.start, allocation.end)
        if block.gaps == [(0, block.size)]:
            self.blocks.remove(block)
            vk.vkFreeMemory(self._device, block.memory, None)

    def staging(self, size: int) -> tuple[Any, Any]:
        """A buffer in the host's memory, and its bytes. It lasts as long as the context."""
        cleanup = self._context.cleanup
        buffer, needs = self._buffer(size, _TRANSFER, cleanup)
        kind = self._type(needs, _VISIBLE | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, _VISIBLE)
        memory = self._allocate(needs.size, kind)
        cleanup.callback(vk.vkFreeMemory, self._device, memory, None)
        vk.vkBindBufferMemory(self._device, buffer, memory, 0)
        return buffer, vk.vkMapMemory(self._device, memory, 0, size, 0)

    def _buffer(self, size: int, usage: int, cleanup: contextlib.ExitStack) -> tuple[Any, Any]:
        buffer = vk.vkCreateBuffer(
            self._device, vk.VkBufferCreateInfo(size=size, usage=usage), None
        )
        cleanup.callback(vk.vkDestroyBuffer, self._device, buffer, None)
        return buffer, vk.vkGetBufferMemoryRequirements(self._device, buffer)

    def _grow(self, size: int, length: int, needs: Any) -> MemoryBlock:
        """A new block. Blocks grow with the memory in use, and a large buffer gets its own."""
        # Buffers of one usage all take the same memory types, so any block serves any of them.
        kinds, held = self._heaps(needs), sum(block.size for block in self.blocks)
        shared = min(round_up(held // 4 + 1, _SMALLEST_BLOCK), _LARGEST_BLOCK)
        for heap, kind in kinds.items():
            taken = sum(block.size for block in self.blocks if block.heap == heap)
            for wanted in [shared, length] if 2 * length <= shared else [length]:
                with contextlib.suppress(*OUT_OF_MEMORY):
                    if taken + wanted <= self._memory.memoryHeaps[heap].size:
                        self.blocks.append(MemoryBlock(self._allocate(wanted, kind), wanted, heap))
                        return self.blocks[-1]
        total = sum(self._memory.memoryHeaps[heap].size for heap in kinds)
        raise out_of_memory(size, f"the device has {total:,} bytes, and {held:,} are held here")

    def _heaps(self, needs: Any) -> dict[int, int]:
        """A type of memory for each heap that can hold a buffer, with the device's own first.

        An integrated GPU's own heap may be small, and the host's is the same memory. A discrete GPU
        would reach the host's over the bus, tens of times more slowly, so it gets an error instead.
        """
        kinds: dict[int, int] = {}
        for flags in (_LOCAL,) if self._context.is_discrete else (_LOCAL, 0):
            for index in range(self._memory.memoryTypeCount):
                kind = self._memory.memoryTypes[index]
                usable = needs.memoryTypeBits >> index & 1 and not kind.propertyFlags & ~_ORDINARY
                if usable and kind.propertyFlags & flags == flags:
                    kinds.setdefault(kind.heapIndex, index)
        return kinds

    def _allocate(self, size: int, kind: int) -> Any:
        info = vk.VkMemoryAllocateInfo(allocationSize=size, memoryTypeIndex=kind)
        return vk.vkAllocateMemory(self._device, info, None)

    def _type(self, needs: Any, *choices: int) -> int:
        """The first type of memory that has the flags of the first choice that any has."""
        return next(
            index
            for flags in choices
            for index in range(self._memory.memoryTypeCount)
            if needs.memoryTypeBits >> index & 1
            and self._memory.memoryTypes[index].propertyFlags & flags == flags
        )
